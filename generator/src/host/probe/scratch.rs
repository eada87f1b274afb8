//! A folder that stands in for the project and the home, and the host started in it.

#[cfg(unix)]
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, io};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use tempfile::TempDir;

use super::launch::{Launch, RunFacts};
use super::mocks::Mocks;
use super::setup::{self, HostFile, Setup, USER_LAYER};
use super::{Probe, copy, launched, redact, strict};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::format::Format;
use crate::format::document::lay_over;
use crate::pack::probe::is_fixed_variable;
use crate::render;
use crate::system::process::{self, Job, ProcessOutput, Purpose, Supervisor, fence};
use crate::system::{if_present, with_slashes};

/// Everything in it is removed when it is dropped.
pub struct Scratch<'a> {
    /// Where the host starts.
    pub cwd: PathBuf,
    /// The stand-in's address.
    pub url: String,
    pub launch: Launch,
    pub mocks: Mocks,
    /// What `rolecast launch` adds to a session, for a variant of the policy.
    launched: render::launch::Command,
    /// Held only to be dropped.
    _folder: TempDir,
    /// The real path of that folder.
    root: PathBuf,
    /// One for each of the setup's layers.
    layers: Vec<LayerCopy>,
    probe: Arc<Probe>,
    title: String,
    runner: Runner<'a>,
}

/// How a host's program is started.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub program: &'a Path,
    pub supervisor: &'a Supervisor<'a>,
    /// Called before each command of a probe that is not built in.
    pub announce: &'a (dyn Fn(&Announcement<'_>) + Sync),
}

/// A command that is about to start, with all that its probe gives it.
pub struct Announcement<'a> {
    pub title: &'a str,
    pub program: &'a Path,
    pub arguments: Vec<String>,
    /// Without those that Rolecast sets for every host.
    pub variables: Vec<(String, String)>,
    pub input: Option<&'a str>,
    /// What the probe has put into the scratch home.
    pub files: Option<&'a IndexMap<String, Value>>,
    /// Whether the system keeps it from writing outside the scratch folder.
    pub is_fenced: bool,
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
    pub fn new(setup: &Setup<'_>, runner: Runner<'a>, url: String) -> Result<Scratch<'a>> {
        let failed = |error| Diagnostic::io("make", "a scratch folder", &error);
        let folder = tempfile::Builder::new().prefix("rolecast-verify-").tempdir().map_err(failed)?;
        let root = dunce::canonicalize(folder.path()).map_err(failed)?;
        let layers = layer_copies(setup, &root);
        make_folders(&root, &layers).map_err(failed)?;

        let cwd =
            if setup.in_project() { layers[setup.run_layer()].copy.clone() } else { root.join(PROJECT) };
        let team = &setup.subject.host.team;
        let choices = setup.roles().map(|role| &role.choice).chain([&team.main.choice]);
        let models: IndexSet<&str> = choices.filter_map(|choice| choice.model.as_deref()).collect();
        let probe = Arc::clone(&setup.probe);
        let mocks = Mocks::of(setup);
        let launch = probe.launch(&RunFacts {
            url: &url,
            home: &layers[USER_LAYER].copy,
            project: &cwd,
            main_model: team.main.choice.model.as_deref(),
            models: models.into_iter().collect(),
            servers: mocks.servers.iter().map(|server| server.name.as_str()).collect(),
        });
        if !probe.is_builtin() {
            let mut real_folders: Vec<&Path> = setup.layers.iter().map(PathBuf::as_path).collect();
            real_folders.extend(setup.site.users_home.as_deref());
            strict::require_scratch_paths(&probe, &launch, &root, &real_folders)?;
        }
        let launched = launched::command(setup, &layers[setup.output_layer].copy, &launch.session_args)?;
        let title = setup.title().to_owned();
        Ok(Scratch { cwd, url, launch, mocks, launched, _folder: folder, root, layers, probe, title, runner })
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
            let Some(text) = copy::text_of_copy(setup, file) else { continue };
            let path = self.path_of(file);
            self.write(&path, &text)?;
            // Some hosts trip on a link, and the run must show that.
            #[cfg(unix)]
            if file.is_link && !path.is_symlink() {
                self.turn_into_link(&path).map_err(|error| Diagnostic::io("link", path.display(), &error))?;
            }
        }
        for (path, text) in &self.launched.files {
            self.write(Path::new(path), text)?;
        }
        Ok(())
    }

    /// Writes the probe's own files, over the copies.
    pub fn write_probes_files(&self) -> Result<()> {
        for (name, content) in &self.launch.files {
            let path = match name.strip_prefix("~/") {
                Some(below) => setup::join(&self.root.join(HOME), below),
                None => setup::join(self.host_home(), name),
            };
            let format = Format::of(name);
            match content {
                Value::String(text) if format == Format::Text && !setup::is_yaml(name) => {
                    self.write(&path, text)?
                }
                Value::String(text) => {
                    let place = self.probe.file.place(&["offline", "files", name]);
                    let document =
                        setup::parse(format, text).map_err(|malformed| malformed.in_file(name).at(place))?;
                    self.merge_into(&path, document.keys.into())?;
                }
                keys => self.merge_into(&path, keys.clone())?,
            }
        }
        Ok(())
    }

    /// Writes a file in the scratch folder, with the folders that it needs.
    pub fn write(&self, path: &Path, text: &str) -> Result<()> {
        let failed = |error| Diagnostic::io("write", path.display(), &error);
        self.require_inside(path)?;
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder).map_err(failed)?;
        }
        fs::write(path, text).map_err(failed)?;
        Ok(())
    }

    /// Removes a file from the scratch folder, if it is there.
    pub fn remove(&self, path: &Path) -> Result<()> {
        self.require_inside(path)?;
        if_present(fs::remove_file(path))
            .map_err(|error| Diagnostic::io("remove", path.display(), &error))?;
        Ok(())
    }

    /// Lays the object `new_keys` over a file of the host's scratch home, table by table.
    pub fn set_in_home(&self, file_name: &str, new_keys: Value) -> Result<()> {
        self.merge_into(&setup::join(self.host_home(), file_name), new_keys)
    }

    /// The host's program, with nothing of the user's environment but the way to its programs.
    pub fn command(&self, arguments: &[impl AsRef<str>]) -> Command {
        let mut command = Command::new(self.runner.program);
        command.args(arguments.iter().map(AsRef::as_ref));
        command.current_dir(&self.cwd);
        command.env_clear();
        command.envs(self.launch.variables.iter().cloned());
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
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"] {
            command.env(name, &self.url);
        }
        for name in ["NO_PROXY", "no_proxy"] {
            command.env(name, "127.0.0.1");
        }
        command
    }

    /// Runs a command that starts no session.
    pub fn run(&self, command: Command) -> Result<ProcessOutput> {
        Ok(self.with_original_paths(self.start(command, None, Purpose::Command)?))
    }

    /// Runs the probe's session to its end. `is_over` says whether the main agent has ended.
    pub fn run_session(
        &self,
        children_started: &dyn Fn() -> usize,
        is_over: &dyn Fn() -> bool,
    ) -> Result<ProcessOutput> {
        self.run_session_with(None, children_started, is_over)
    }

    /// The same, started by the policy's command of that name.
    pub fn run_session_with(
        &self,
        command_name: Option<&str>,
        children_started: &dyn Fn() -> usize,
        is_over: &dyn Fn() -> bool,
    ) -> Result<ProcessOutput> {
        let spec = self.probe.spec();
        let opening = self.probe.opening(&self.launch, command_name);
        let mut command = self.command(&[self.launched.args.as_slice(), &opening.args].concat());
        for (name, value) in &self.launched.variables {
            // What keeps the run offline and in its folder has the last word.
            if !is_fixed_variable(name) && !self.launch.variables.iter().any(|(taken, _)| taken == name) {
                command.env(name, value);
            }
        }
        command.args(&self.launch.offline_args);
        command.envs(self.mocks.variables());
        for name in spec.session.inherit.iter().chain(&spec.models.main_variable) {
            inherit_variable(&mut command, name);
        }
        let is_over = if spec.session.stays_open { Some(is_over) } else { None };
        let purpose = Purpose::Session { children_started, is_over };
        Ok(self.with_original_paths(self.start(command, opening.stdin.as_deref(), purpose)?))
    }

    /// Starts a server, gives it `input`, and stops it once it has answered.
    pub fn ask_server(
        &self,
        command: Command,
        input: &str,
        is_answered: &dyn Fn(&ProcessOutput) -> bool,
    ) -> Result<ProcessOutput> {
        self.start(command, Some(input), Purpose::Question { is_answered })
    }

    /// Asks the host for its version, if the probe has a way.
    pub fn version(&self) -> Result<Option<String>> {
        let arguments = &self.probe.spec().version_args;
        if arguments.is_empty() {
            return Ok(None);
        }
        let output = self.run(self.command(arguments))?;
        for word in output.stdout.split([' ', '\t', '\r', '\n', '/']) {
            let word = word.strip_prefix('v').unwrap_or(word);
            if word.starts_with(|first: char| first.is_ascii_digit()) && word.contains('.') {
                // The version may end a sentence.
                return Ok(Some(word.trim_end_matches(['.', ',']).to_owned()));
            }
        }
        let message = format!("{} gives no version in a scratch home", self.runner.program.display());
        let mut help = process::failure_help(&output.error_lines());
        if !self.probe.is_builtin() {
            help += "\nthe probe's `version_args` says how to ask it, and `[]` that it is not asked";
        }
        Err(Diagnostic::error(Code::HostFailed, message).help(help).into())
    }

    /// Every start of the program goes through here.
    fn start(&self, command: Command, input: Option<&str>, purpose: Purpose<'_>) -> Result<ProcessOutput> {
        self.probe.require_sound()?;
        let mut job = Job { title: &self.title, command, input, purpose, fence: None };
        if !self.probe.is_builtin() {
            if fence::is_available() {
                job.fence = Some(&self.root);
            }
            (self.runner.announce)(&self.announcement(&job));
        }
        self.runner.supervisor.run(job)
    }

    fn announcement<'j>(&'j self, job: &Job<'j>) -> Announcement<'j> {
        let mut variables = Vec::new();
        for (name, value) in job.command.get_envs() {
            let name = name.to_string_lossy();
            if !is_fixed_variable(&name) {
                variables.push((name.into_owned(), value.unwrap_or_default().to_string_lossy().into_owned()));
            }
        }
        Announcement {
            title: &self.title,
            program: self.runner.program,
            arguments: job
                .command
                .get_args()
                .map(|argument| argument.to_string_lossy().into_owned())
                .collect(),
            variables,
            input: job.input,
            files: if matches!(job.purpose, Purpose::Session { .. }) {
                Some(&self.launch.files)
            } else {
                None
            },
            is_fenced: job.fence.is_some(),
        }
    }

    /// The same for any file in the scratch folder.
    pub fn merge_into(&self, path: &Path, new_keys: Value) -> Result<()> {
        self.require_inside(path)?;
        let mut keys = setup::read_keys(path);
        if let Value::Object(new_keys) = new_keys {
            lay_over(&mut keys, new_keys);
        }
        self.write(path, &redact::serialize(&path.to_string_lossy(), &keys))
    }

    /// A pack's paths may climb, and a program that has already run may have left a link.
    fn require_inside(&self, path: &Path) -> Result<()> {
        let mut reached = PathBuf::new();
        for part in path.components() {
            if part == Component::ParentDir {
                reached.pop();
            } else {
                reached.push(part);
            }
            if reached.is_symlink() {
                reached = dunce::canonicalize(&reached).unwrap_or_default();
            }
            if !reached.starts_with(&self.root) && !self.root.starts_with(&reached) {
                break;
            }
        }
        if reached.starts_with(&self.root) {
            return Ok(());
        }
        let name = path.strip_prefix(&self.root).unwrap_or(path).display();
        Err(Diagnostic::error(Code::UnsafeProbe, format!("{name} leads out of the scratch folder")).into())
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
fn inherit_variable(command: &mut Command, name: &str) {
    if let Some(value) = env::var_os(name) {
        command.env(name, value);
    }
}

/// Where each layer's copy goes. The project's folders keep their names below its top.
fn layer_copies(setup: &Setup<'_>, root: &Path) -> Vec<LayerCopy> {
    let mut host_home = root.join(HOME);
    if let Some(home) = &setup.program_spec().home {
        host_home = setup::join(&host_home, &home.default);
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
