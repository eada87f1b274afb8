//! A folder that stands in for the project and the home, and the host started in it.

#[cfg(unix)]
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use serde_json::Value;
use tempfile::TempDir;

use super::redact;
use super::setup::{self, HostFile, Setup, USER_LAYER};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::system::process::{self, ProcessOutput, Purpose, Supervisor};
use crate::system::{if_present, with_slashes};

/// Everything in it is removed when it is dropped.
pub struct Scratch<'a> {
    /// Where the host starts.
    pub cwd: PathBuf,
    /// The stand-in's address.
    pub url: String,
    /// Held only to be dropped.
    _folder: TempDir,
    /// The real path of that folder.
    root: PathBuf,
    /// One for each of the setup's layers.
    layers: Vec<LayerCopy>,
    program: &'a Path,
    title: String,
    supervisor: &'a Supervisor<'a>,
}

struct LayerCopy {
    original: PathBuf,
    copy: PathBuf,
}

// The folders in the root.
const HOME: &str = "home";
const PROJECT: &str = "project";
const TEMPORARY: &str = "tmp";

/// The only variables that a host inherits. It needs them to start at all.
const INHERITED_VARIABLES: [&str; 4] = ["PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC"];

impl<'a> Scratch<'a> {
    /// Makes the folders, with none of the setup's files in them yet.
    pub fn new(
        setup: &Setup<'_>,
        program: &'a Path,
        url: String,
        supervisor: &'a Supervisor<'a>,
    ) -> Result<Scratch<'a>> {
        let failed = |error| Diagnostic::io("make", "a scratch folder", &error);
        let folder = tempfile::Builder::new().prefix("rolecast-verify-").tempdir().map_err(failed)?;
        let root = dunce::canonicalize(folder.path()).map_err(failed)?;
        let layers = layer_copies(setup, &root);
        make_folders(&root, &layers).map_err(failed)?;

        let cwd =
            if setup.in_project() { layers[setup.run_layer()].copy.clone() } else { root.join(PROJECT) };
        let title = setup.title().to_owned();
        Ok(Scratch { cwd, url, _folder: folder, root, layers, program, title, supervisor })
    }

    /// The copy of a layer's folder.
    pub fn layer(&self, layer: usize) -> &Path {
        &self.layers[layer].copy
    }

    /// The copy of the host's user-wide folder.
    pub fn host_home(&self) -> &Path {
        self.layer(USER_LAYER)
    }

    /// Where a file's copy goes.
    pub fn path_of(&self, file: &HostFile) -> PathBuf {
        setup::join(self.layer(file.layer), &file.name)
    }

    /// The same in any scratch folder, relative to that.
    pub fn path_below_root(setup: &Setup<'_>, file: &HostFile) -> String {
        with_slashes(&setup::join(&layer_copies(setup, Path::new(""))[file.layer].copy, &file.name))
    }

    /// Copies the part of each of the setup's files that is safe to copy.
    pub fn copy_files(&self, setup: &Setup<'_>) -> Result<()> {
        for file in &setup.files {
            let Some(text) = redact::text_of_copy(setup, file) else { continue };
            let path = self.path_of(file);
            self.write(&path, &text)?;
            // Some hosts trip on a link, and the run must show that.
            #[cfg(unix)]
            if file.is_link && !path.is_symlink() {
                self.turn_into_link(&path).map_err(|error| Diagnostic::io("link", path.display(), &error))?;
            }
        }
        Ok(())
    }

    /// Writes a file in the scratch folder, with the folders that it needs.
    pub fn write(&self, path: &Path, text: &str) -> Result<()> {
        let failed = |error| Diagnostic::io("write", path.display(), &error);
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder).map_err(failed)?;
        }
        fs::write(path, text).map_err(failed)?;
        Ok(())
    }

    /// Removes a file from the scratch folder, if it is there.
    pub fn remove(&self, path: &Path) -> Result<()> {
        if_present(fs::remove_file(path))
            .map_err(|error| Diagnostic::io("remove", path.display(), &error))?;
        Ok(())
    }

    /// Sets the top-level keys of the object `new_keys` in a file of the host's scratch home.
    pub fn set_in_home(&self, file_name: &str, new_keys: Value) -> Result<()> {
        let path = self.host_home().join(file_name);
        let mut keys = setup::read_keys(&path);
        if let Value::Object(new_keys) = new_keys {
            keys.extend(new_keys);
        }
        self.write(&path, &redact::serialize(file_name, &keys))
    }

    /// The host's program, with nothing of the user's environment but the way to its programs.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.program);
        command.args(arguments);
        command.current_dir(&self.cwd);
        command.env_clear();
        command.env("PWD", &self.cwd);
        for name in INHERITED_VARIABLES {
            inherit_variable(&mut command, name);
        }
        for name in ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"] {
            command.env(name, self.root.join(HOME));
        }
        for name in ["TMPDIR", "TEMP", "TMP"] {
            command.env(name, self.root.join(TEMPORARY));
        }
        // With the stand-in as its proxy, whatever else the host asks of the network is refused.
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
            command.env(name, &self.url);
        }
        for name in ["NO_PROXY", "no_proxy"] {
            command.env(name, "127.0.0.1");
        }
        command
    }

    /// Runs a command that starts no session.
    pub fn run(&self, command: Command) -> Result<ProcessOutput> {
        let output = self.supervisor.run(&self.title, command, Purpose::Command)?;
        Ok(self.with_original_paths(output))
    }

    /// Runs a session to its end.
    pub fn run_session(
        &self,
        command: Command,
        children_started: &dyn Fn() -> usize,
    ) -> Result<ProcessOutput> {
        let output = self.supervisor.run(&self.title, command, Purpose::Session { children_started })?;
        Ok(self.with_original_paths(output))
    }

    /// Starts a server, gives it `input`, and stops it once it has answered.
    pub fn ask_server(
        &self,
        command: Command,
        input: &str,
        is_answered: &dyn Fn(&ProcessOutput) -> bool,
    ) -> Result<ProcessOutput> {
        self.supervisor.run(&self.title, command, Purpose::Question { input, is_answered })
    }

    /// Asks the host for its version.
    pub fn version(&self) -> Result<String> {
        let output = self.run(self.command(&["--version"]))?;
        for word in output.stdout.split_whitespace() {
            if word.starts_with(|first: char| first.is_ascii_digit()) && word.contains('.') {
                // The version may end a sentence.
                return Ok(word.trim_end_matches('.').to_owned());
            }
        }
        let message = format!("{} gives no version in a scratch home", self.program.display());
        let help = process::failure_help(&output.error_lines());
        Err(Diagnostic::error(Code::HostFailed, message).help(help).into())
    }

    /// Makes the output name the user's files, and not their copies.
    fn with_original_paths(&self, mut output: ProcessOutput) -> ProcessOutput {
        // The first two layers are the home and the project's top, which holds all the others.
        for layer in self.layers.iter().take(2) {
            let copy = layer.copy.to_string_lossy();
            let original = layer.original.to_string_lossy();
            output.stdout = output.stdout.replace(&*copy, &original);
            output.stderr = output.stderr.replace(&*copy, &original);
        }
        output
    }

    /// Moves a file out of the host's folders, and leaves a link to it in its place.
    #[cfg(unix)]
    fn turn_into_link(&self, path: &Path) -> io::Result<()> {
        let folder = tempfile::tempdir_in(&self.root)?.keep();
        let target = folder.join("target");
        fs::rename(path, &target)?;
        symlink(&target, path)
    }
}

/// Passes a variable of the user's environment on to a host, if it is set.
pub fn inherit_variable(command: &mut Command, name: &str) {
    if let Some(value) = env::var_os(name) {
        command.env(name, value);
    }
}

/// Where each layer's copy goes. The project's folders keep their names below its top.
fn layer_copies(setup: &Setup<'_>, root: &Path) -> Vec<LayerCopy> {
    let mut host_home = root.join(HOME);
    if let Some(home) = &setup.program_spec().home {
        host_home.push(&home.default);
    }
    let mut layers = vec![LayerCopy { original: setup.host_home().to_owned(), copy: host_home }];

    let mut copy = root.join(PROJECT);
    for (depth, original) in setup.layers[USER_LAYER + 1..].iter().enumerate() {
        if depth > 0
            && let Some(name) = original.file_name()
        {
            copy.push(name);
        }
        layers.push(LayerCopy { original: original.clone(), copy: copy.clone() });
    }
    layers
}

fn make_folders(root: &Path, layers: &[LayerCopy]) -> io::Result<()> {
    for layer in layers {
        fs::create_dir_all(&layer.copy)?;
    }
    fs::create_dir_all(root.join(TEMPORARY))?;

    // The project is made an empty repository, since a repository's root ends every host's search
    // for files above.
    let git = root.join(PROJECT).join(".git");
    fs::create_dir_all(git.join("objects"))?;
    fs::create_dir_all(git.join("refs"))?;
    fs::write(git.join("HEAD"), "ref: refs/heads/main\n")
}
