//! A folder that stands in for the project and the home, and the host started in it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use serde_json::Value;

use super::setup::{self, HostFile, Setup, USER};
use super::{Above, redact};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::system::process::{self, ProcessOutput, Question, Watch};

/// Everything in it is removed when it is dropped.
pub struct Scratch<'a> {
    _folder: tempfile::TempDir,
    root: PathBuf,
    /// The copy of each of the setup's layers, beside the original.
    layers: Vec<(PathBuf, PathBuf)>,
    /// Where the host starts.
    pub cwd: PathBuf,
    /// The stand-in's address.
    pub url: String,
    program: &'a Path,
    title: String,
    watch: &'a Watch<'a>,
}

/// The only variables that a host inherits. It needs them to start at all.
const INHERITED: [&str; 4] = ["PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC"];

impl<'a> Scratch<'a> {
    pub fn new(
        setup: &Setup<'_>,
        program: &'a Path,
        url: String,
        watch: &'a Watch<'a>,
    ) -> Result<Scratch<'a>> {
        let failed = |error| Diagnostic::io("make", "a scratch folder", &error);
        let folder = tempfile::Builder::new().prefix("rolecast-verify-").tempdir().map_err(failed)?;
        let root = dunce::canonicalize(folder.path()).map_err(failed)?;
        let home =
            root.join("home").join(setup.program_spec().home.as_ref().map_or("", |home| &home.default));
        let (project, mut layers) = (root.join("project"), vec![(home, setup.layers[USER].clone())]);
        let mut cwd = project.clone();
        for (depth, dir) in setup.layers[1..].iter().enumerate() {
            cwd.extend(dir.file_name().filter(|_| depth > 0));
            layers.push((cwd.clone(), dir.clone()));
        }
        fs::create_dir_all(&cwd).map_err(failed)?;
        if setup.profile.above == Above::Roles && setup.in_project() {
            cwd.clone_from(&layers[setup.own_layer].0);
        }
        // A repository's root ends every host's search for files above.
        let git = project.join(".git");
        let folders = [&layers[USER].0, &root.join("tmp"), &git.join("objects"), &git.join("refs")];
        folders.into_iter().try_for_each(fs::create_dir_all).map_err(failed)?;
        fs::write(git.join("HEAD"), "ref: refs/heads/main\n").map_err(failed)?;
        let title = setup.title().to_owned();
        Ok(Scratch { _folder: folder, root, layers, cwd, url, program, title, watch })
    }

    /// The copy of a layer's folder.
    pub fn layer(&self, layer: usize) -> &Path {
        &self.layers[layer].0
    }

    pub fn path_of(&self, file: &HostFile) -> PathBuf {
        self.layer(file.layer).iter().chain(file.name.split('/').map(AsRef::as_ref)).collect()
    }

    /// Gives a file's copy this text, or leaves it out. A link stays one, since hosts trip on them.
    pub fn copy(&self, file: &HostFile, text: Option<String>) -> Result<()> {
        let (path, Some(text)) = (self.path_of(file), text) else { return Ok(()) };
        self.write(&path, &text)?;
        #[cfg(unix)]
        if file.linked && !path.is_symlink() {
            let link = || {
                let target = tempfile::tempdir_in(&self.root)?.keep().join("target");
                fs::rename(&path, &target).and_then(|()| std::os::unix::fs::symlink(&target, &path))
            };
            link().map_err(|error| Diagnostic::io("link", path.display(), &error))?;
        }
        Ok(())
    }

    pub fn write(&self, path: &Path, text: &str) -> Result<()> {
        let write = || -> io::Result<()> {
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(path, text)
        };
        Ok(write().map_err(|error| Diagnostic::io("write", path.display(), &error))?)
    }

    /// Sets top-level keys in a file of the host's scratch home.
    pub fn amend(&self, name: &str, more: Value) -> Result<()> {
        let path = self.layer(USER).join(name);
        let mut keys = setup::record(&path);
        keys.extend(more.as_object().cloned().unwrap_or_default());
        self.write(&path, &redact::write(name, &keys))
    }

    /// The host, with nothing of the user's environment but the way to its programs.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.program);
        command.args(arguments).current_dir(&self.cwd).env_clear().env("PWD", &self.cwd);
        command.envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.envs(
            ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|name| (name, self.root.join("home"))),
        );
        command.envs(["TMPDIR", "TEMP", "TMP"].map(|name| (name, self.root.join("tmp"))));
        // Whatever else it asks of the network, such as an update, the stand-in refuses.
        command
            .envs(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|name| (name, &self.url)));
        command.envs(["NO_PROXY", "no_proxy"].map(|name| (name, "127.0.0.1")));
        command
    }

    /// Runs a command to its end. What it says names the user's files, not their copies.
    pub fn run(&self, command: Command, started: &dyn Fn() -> usize) -> Result<ProcessOutput> {
        let ProcessOutput { stdout, stderr } = self.watch.run(&self.title, command, None, started)?;
        let originals = |text: String| {
            let name = |path: &PathBuf| path.to_string_lossy().into_owned();
            self.layers
                .iter()
                .take(2)
                .fold(text, |text, (copy, original)| text.replace(&name(copy), &name(original)))
        };
        Ok(ProcessOutput { stdout: originals(stdout), stderr: originals(stderr) })
    }

    /// Runs a command that starts no session.
    pub fn ask(&self, command: Command) -> Result<ProcessOutput> {
        self.run(command, &|| 0)
    }

    /// Starts a server, and stops it once it has answered.
    pub fn query(&self, command: Command, question: &Question<'_>) -> Result<ProcessOutput> {
        self.watch.run(&self.title, command, Some(question), &|| 0)
    }

    pub fn version(&self) -> Result<String> {
        let said = self.ask(self.command(&["--version"]))?;
        let is_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
        let version = said.stdout.split_whitespace().find(is_version).ok_or_else(|| {
            Diagnostic::error(
                Code::HostFailed,
                format!("{} gives no version in a scratch home", self.program.display()),
            )
            .help(process::last_words(&said.errors()))
        })?;
        Ok(version.trim_end_matches('.').to_owned())
    }
}
