//! Fetches one commit of another repository with the user's own git. It goes into a temporary bare
//! repository and is never checked out, so none of its hooks, filters or submodules runs.

use std::collections::{BTreeMap, HashSet};
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::git_command;
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::policy::remote::{self, Remote};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Where a fetch puts the one commit.
const FETCHED_REF: &str = "refs/layer";

const SHA1_DIGITS: usize = 40;
const SHA256_DIGITS: usize = 64;
const FEWEST_DIGITS: usize = 7;

/// These keep the user's own settings from running a hook or a command, or leaving a process behind.
const SETTINGS: [&str; 6] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "protocol.ext.allow=never",
    "protocol.fd.allow=never",
    "maintenance.auto=false",
    "gc.auto=0",
];

/// How the names of the settings start that say how to reach a server.
const TRANSPORT_KEYS: [&str; 8] =
    ["url.", "credential.", "http.", "protocol.", "ssh.", "core.sshcommand", "core.askpass", "core.gitproxy"];

/// The repository is deleted when this is dropped.
pub struct Fetched {
    /// The repository is its `.git`.
    folder: TempDir,
    pub commit: String,
}

impl Fetched {
    /// `project` is the policy's folder.
    pub fn new(remote: &Remote, project: &Path) -> Result<Fetched> {
        let folder =
            tempfile::tempdir().map_err(|error| Diagnostic::io("create", "a temporary folder", &error))?;
        let git_dir = folder.path().join(".git");
        let mut fetch = Fetch { remote, project, git_dir, project_settings: Vec::new() };
        fetch.init("sha1")?;
        fetch.project_settings = fetch.project_settings()?;
        let commit = fetch.commit()?;
        Ok(Fetched { folder, commit })
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }
}

struct Fetch<'a> {
    remote: &'a Remote,
    project: &'a Path,
    git_dir: PathBuf,
    project_settings: Vec<(String, String)>,
}

/// The object of each of a repository's refs, by its full name. For an annotated tag it is the commit.
type Refs = BTreeMap<String, String>;

impl Fetch<'_> {
    fn init(&self, object_format: &str) -> Result<()> {
        let format = format!("--object-format={object_format}");
        self.git(&["init", "--quiet", "--bare", "--template=", &format])?;
        Ok(())
    }

    /// The mirrors and credentials that git has in the project and would lack elsewhere: those in the
    /// repository's own settings, where CI puts them, and those behind an `includeIf`.
    fn project_settings(&self) -> Result<Vec<(String, String)>> {
        let list = ["config", "--null", "--list"];
        let everywhere = self.git(&list)?;
        let everywhere: HashSet<_> = everywhere.split('\0').collect();
        let in_project = self.run(git_command(self.project).args(list))?;
        let mut settings = Vec::new();
        for entry in in_project.split('\0').filter(|entry| !everywhere.contains(entry)) {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            if TRANSPORT_KEYS.iter().any(|start| key.starts_with(start)) {
                settings.push((key.to_owned(), value.to_owned()));
            }
        }
        Ok(settings)
    }

    /// Fetches the commit, and gives its id.
    fn commit(&self) -> Result<String> {
        let refs = self.refs()?;
        let name = self.full_name(&refs)?;
        if refs.values().any(|id| id.len() == SHA256_DIGITS) {
            std::fs::remove_dir_all(&self.git_dir)
                .map_err(|error| Diagnostic::io("remove", "a temporary folder", &error))?;
            self.init("sha256")?;
        }
        let mut revision = FETCHED_REF;
        if self.fetch(&["--depth=1"], &format!("+{name}:{FETCHED_REF}")).is_err() {
            // No server knows a shortened id, and some give no single commit, so the whole history is needed.
            self.fetch(&[], "+refs/*:refs/all/*")?;
            revision = refs.get(&name).unwrap_or(&name);
        }
        let commit = format!("{revision}^{{commit}}");
        match self.git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &commit]) {
            Ok(id) => Ok(id.trim().to_owned()),
            Err(_) => {
                let message = format!("`{name}` names no single commit of {}", self.remote.url());
                Err(Diagnostic::error(Code::UnknownName, message)
                    .help("name a branch, a tag or a commit's whole id"))
            }
        }
    }

    fn refs(&self) -> Result<Refs> {
        let mut refs = Refs::new();
        for line in self.git(&["ls-remote", "--", &self.url()])?.lines() {
            if let Some((id, name)) = line.split_once('\t') {
                refs.insert(name.trim_end_matches("^{}").to_owned(), id.to_owned());
            }
        }
        Ok(refs)
    }

    /// The full name of the ref that the policy means, or else the id of a commit.
    fn full_name(&self, refs: &Refs) -> Result<String> {
        let url = self.remote.url();
        let Some(name) = self.remote.reference() else {
            if refs.contains_key("HEAD") {
                return Ok("HEAD".to_owned());
            }
            let problem =
                Diagnostic::error(Code::UnknownName, format!("{url} has no commit on its default branch"));
            return Err(problem.help("name a branch, a tag or a commit under `ref`"));
        };
        let may_be_id = name.len() >= FEWEST_DIGITS && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        // A whole id is the one way to name what cannot change, so no branch of that name may stand in for it.
        if may_be_id && [SHA1_DIGITS, SHA256_DIGITS].contains(&name.len()) || refs.contains_key(name) {
            return Ok(name.to_owned());
        }
        let branch = format!("refs/heads/{name}");
        let tag = format!("refs/tags/{name}");
        match (refs.get(&branch), refs.get(&tag)) {
            (Some(one), Some(other)) if one != other => {
                let message = format!("{url} has both a branch and a tag `{name}`");
                Err(Diagnostic::error(Code::Duplicate, message).help(format!("write `{branch}` or `{tag}`")))
            }
            (_, Some(_)) => Ok(tag),
            (Some(_), None) => Ok(branch),
            (None, None) if may_be_id => Ok(name.to_owned()),
            (None, None) => {
                let names: Vec<_> = refs.keys().filter_map(|full_name| short_name(full_name)).collect();
                let help = match text::nearest(name, &names) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None if names.is_empty() => "it has no commit yet".to_owned(),
                    None => format!("it has {}", text::names(&names)),
                };
                Err(Diagnostic::error(Code::UnknownName, format!("{url} has no branch or tag `{name}`"))
                    .help(help))
            }
        }
    }

    fn fetch(&self, options: &[&str], refspec: &str) -> Result<()> {
        let start = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        self.git(&[&start, options, &["--", &self.url(), refspec]].concat())?;
        Ok(())
    }

    /// A bare word could be the name of a remote in the user's settings.
    fn url(&self) -> String {
        let url = self.remote.url();
        if self.remote.is_relative() && !url.starts_with('.') { format!("./{url}") } else { url.to_owned() }
    }

    /// The output of a command in the temporary repository.
    fn git(&self, arguments: &[&str]) -> Result<String> {
        let mut command = git_command(self.project);
        command.env("GIT_DIR", &self.git_dir);
        // Other users can read a program's arguments, so the settings go through the environment.
        let mut count =
            env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0usize);
        for (key, value) in &self.project_settings {
            command
                .env(format!("GIT_CONFIG_KEY_{count}"), key)
                .env(format!("GIT_CONFIG_VALUE_{count}"), value);
            count += 1;
        }
        command.env("GIT_CONFIG_COUNT", count.to_string());
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        self.run(command.args(arguments))
    }

    /// Git asks for a password on the terminal itself.
    fn run(&self, command: &mut Command) -> Result<String> {
        let output = command.stdin(Stdio::null()).output().map_err(|error| {
            Diagnostic::io("run", "git", &error).help("a layer is fetched with your own git: put it on PATH")
        })?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let reason = without_credentials(String::from_utf8_lossy(&output.stderr).trim());
        let problem = Diagnostic::error(Code::FetchFailed, format!("git could not fetch {}", self.remote));
        Err(if reason.is_empty() { problem } else { problem.help(reason) })
    }
}

fn short_name(full_name: &str) -> Option<&str> {
    full_name.strip_prefix("refs/heads/").or_else(|| full_name.strip_prefix("refs/tags/"))
}

/// The user's settings may have rewritten the URL to one that holds a token, and git quotes that.
fn without_credentials(complaint: &str) -> String {
    let mut text = complaint.to_owned();
    for word in complaint.split(|c: char| c.is_whitespace() || c == '\'') {
        for secret in remote::credentials(word).into_iter().filter(|secret| !secret.is_empty()) {
            text = text.replace(secret, "***");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_token_in_gits_complaint_is_blotted_out() {
        assert_eq!(
            super::without_credentials(
                "fatal: could not read Password for 'https://t0ken@example.com': no tty"
            ),
            "fatal: could not read Password for 'https://***@example.com': no tty"
        );
    }
}
