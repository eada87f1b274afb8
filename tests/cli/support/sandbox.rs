//! A scratch repository with a scratch home beside it, and the binary run in it with no other
//! environment.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const BINARY: &str = env!("CARGO_BIN_EXE_rolecast");

pub struct Sandbox {
    _scratch: tempfile::TempDir,
    /// Holds `project` and `home`.
    pub root: PathBuf,
    pub project: PathBuf,
    pub home: PathBuf,
}

/// A finished process.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Sandbox {
        let scratch = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(scratch.path()).unwrap();
        let project = root.join("project");
        let home = root.join("home");
        fs::create_dir_all(project.join(".git")).unwrap();
        fs::create_dir(&home).unwrap();
        Sandbox { _scratch: scratch, root, project, home }
    }

    pub fn with_policy(policy: &str) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write("rolecast.yaml", policy);
        sandbox
    }

    /// `path` is relative to the project; the home is `../home`.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Replaces the first `old`, which must be there.
    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} has no {old:?}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// Every file below a folder with its bytes, less git's and Rolecast's private state.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let base = self.project.join(folder);
        let walk = walkdir::WalkDir::new(&base).into_iter();
        let entries =
            walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != ".rolecast");
        let name = |path: &Path| path.strip_prefix(&base).unwrap().to_string_lossy().replace('\\', "/");
        let files = entries.flatten().filter(|entry| entry.path().is_file());
        files.map(|entry| (name(entry.path()), fs::read(entry.path()).unwrap())).collect()
    }

    /// A program to run in the project. Its PATH has the binary and the system's tools.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).stdin(Stdio::null()).env_clear();
        command.env("HOME", &self.home).env("USERPROFILE", &self.home).env("PATH", path());
        command
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        command
    }

    /// Runs a line of bash, and gives the exit code of each part of it that failed.
    pub fn shell(&self, line: &str) -> (Run, Vec<i32>) {
        let log = tempfile::NamedTempFile::new().unwrap();
        let script = format!("set -o pipefail; trap 'echo $? >> \"$FAILURES\"' ERR\n{line}");
        let run = Run::of(self.program("bash").args(["-c", &script]).env("FAILURES", log.path()));
        let logged = fs::read_to_string(log.path()).unwrap();
        let mut failures: Vec<i32> = logged.lines().map(|code| code.parse().unwrap()).collect();
        // The trap does not see a failure on the left of `&&`.
        if run.code != 0 && failures.last() != Some(&run.code) {
            failures.push(run.code);
        }
        // A program that `head` cuts short ends with this code, or is done before that. It is a matter of timing.
        failures.retain(|&code| code != 141);
        (run, failures)
    }

    /// The binary, with arguments split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(shlex::split(arguments).unwrap());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }
}

/// Not the caller's PATH, which may hold a host of this machine's.
fn path() -> OsString {
    let tools = ["sh", "git"].map(|tool| {
        which::which_in(tool, Some("/usr/bin:/bin"), ".").or_else(|_| which::which(tool)).unwrap()
    });
    let programs = [Path::new(BINARY)].into_iter().chain(tools.iter().map(PathBuf::as_path));
    std::env::join_paths(programs.filter_map(Path::parent).chain([Path::new("/bin")])).unwrap()
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        let output = command.output().unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Run {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Run {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Either stream has `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Run {
        let found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(found, "no {text:?} in\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in:\n{}{}", self.stdout, self.stderr))
    }
}
