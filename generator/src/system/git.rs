//! One git repository, and the way to ask the user's own `git` about it.

mod fetch;
mod folders;
mod ignoring;
mod index;
mod objects;
mod revisions;
mod snapshot;

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

pub use self::fetch::Fetched;
pub(super) use self::folders::common_dir;
pub use self::folders::{checkouts, is_repository, main_checkout};
pub use self::ignoring::IgnoredBy;
use self::ignoring::Ignoring;
pub use self::index::Absence;
use self::index::Index;
pub use self::revisions::Status;
pub use self::snapshot::Snapshot;
use super::tree::with_slashes;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};

pub struct Repository {
    root: PathBuf,
    ignoring: Ignoring,
    /// The index below each top-level name, so that a large repository is never listed whole.
    index: Mutex<HashMap<String, Arc<Index>>>,
    /// It is listed whole after all, since it will be asked about all over.
    lists_whole_index: bool,
}

impl Repository {
    /// A folder that is no repository serves too: its `.gitignore` files count, and nothing is tracked.
    pub fn at(root: PathBuf) -> Repository {
        Repository {
            ignoring: Ignoring::at(root.clone()),
            root,
            index: Mutex::default(),
            lists_whole_index: false,
        }
    }

    /// The same for many projects at once, which then share one run of git.
    pub fn shared(root: PathBuf) -> Arc<Repository> {
        Arc::new(Repository { lists_whole_index: true, ..Repository::at(root) })
    }

    /// For each path, the filter that git passes its content through on the way into a commit. That is
    /// how git-crypt and its kin encrypt. Git LFS hides nothing, and does not count.
    pub fn filters(&self, paths: &[PathBuf]) -> Result<Vec<Option<String>>> {
        if !self.may_filter(paths) {
            return Ok(vec![None; paths.len()]);
        }
        let names: String = paths.iter().map(|path| self.name_of(path) + "\0").collect();
        let answer = self.git_bytes(&["check-attr", "-z", "--stdin", "filter"], input_of(&names)?)?;

        // Each path is answered with its name, the attribute's name and the value.
        let mut filters = Vec::new();
        for value in String::from_utf8_lossy(&answer).split('\0').skip(2).step_by(3) {
            if ["unspecified", "unset", "lfs"].contains(&value) {
                filters.push(None);
            } else {
                filters.push(Some(value.to_owned()));
            }
        }
        Ok(filters)
    }

    /// Whether an attributes file that applies to one of these paths speaks of a filter. Few do, and
    /// git need not be started for the rest.
    fn may_filter(&self, paths: &[PathBuf]) -> bool {
        let mut files = BTreeSet::from([common_dir(&self.root).join("info/attributes")]);
        for path in paths {
            for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root)) {
                if !files.insert(folder.join(".gitattributes")) {
                    break;
                }
            }
        }
        let names_filter = |file: &PathBuf| {
            fs::read_to_string(file).is_ok_and(|rules| rules.replace("filter=lfs", "").contains("filter="))
        };
        is_repository(&self.root) && files.iter().any(names_filter)
    }

    fn name_of(&self, path: &Path) -> String {
        with_slashes(path.strip_prefix(&self.root).unwrap_or(path))
    }

    /// The output of a git command that only reads.
    fn git(&self, arguments: &[&str]) -> std::result::Result<String, Diagnostic> {
        let output = self.git_bytes(arguments, Stdio::null())?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    /// Git, for a command that only reads.
    fn command(&self) -> Command {
        let mut command = git_command(&self.root);
        // A repository's settings could make these commands run a monitor, a hook on a refreshed index, or
        // a fetch. With those off, a checkout that belongs to another user, as is usual in CI, is safe to read.
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_ALLOW_PROTOCOL", "");
        command.args(["-c", "core.fsmonitor=false", "-c", "safe.directory=*", "--literal-pathspecs"]);
        command
    }

    fn git_bytes(&self, arguments: &[&str], input: Stdio) -> std::result::Result<Vec<u8>, Diagnostic> {
        let output = self.command().stdin(input).args(arguments).output().map_err(|error| {
            Diagnostic::io("run", "git", &error)
                .help("only git can tell which files it tracks: put it on PATH")
        })?;
        if !output.status.success() {
            let reason = String::from_utf8_lossy(&output.stderr);
            return Err(Diagnostic::error(
                Code::Io,
                format!("git {} failed: {}", arguments[0], reason.trim()),
            ));
        }
        Ok(output.stdout)
    }
}

/// The user's git, to be run in `folder`. A hook is told where the parts of its own repository are, and
/// this may be another, so those variables are left out.
fn git_command(folder: &Path) -> Command {
    const PLACES: [&str; 11] = [
        "GIT_DIR",
        "GIT_COMMON_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_QUARANTINE_PATH",
        "GIT_SHALLOW_FILE",
        "GIT_GRAFT_FILE",
        "GIT_NAMESPACE",
        "GIT_PREFIX",
    ];
    let mut command = Command::new("git");
    command.current_dir(folder);
    for variable in PLACES {
        command.env_remove(variable);
    }
    command
}

/// A pipe could fill up while git waits for its output to be read, and a file cannot.
fn input_of(text: &str) -> std::result::Result<Stdio, Diagnostic> {
    let write = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(text.as_bytes())?;
        file.rewind()?;
        Ok(file)
    };
    write().map(Stdio::from).map_err(|error| Diagnostic::io("write", "a list for git", &error))
}
