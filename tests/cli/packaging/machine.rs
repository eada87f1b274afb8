//! The packages of the binary under test, and a machine that has neither Rolecast nor Rust.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use packages::{Platform, Release, Written};

use crate::support::{Run, Sandbox};

pub const BINARY: &str = env!("CARGO_BIN_EXE_rolecast");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

pub static RELEASE: LazyLock<Release> = LazyLock::new(|| {
    let binary = Path::new(BINARY);
    Release::new(Platform::current().unwrap(), binary, binary).unwrap()
});

pub static PACKAGES: LazyLock<Written> =
    LazyLock::new(|| RELEASE.write_all(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("packages")).unwrap());

/// Every machine has these. Their own folders stay off the PATH, since Rust may be there too.
const BASIC_TOOLS: &str = "awk bash cat cut dirname env git grep gzip head mkdir sed sh tar tr wc";

pub struct Machine {
    pub sandbox: Sandbox,
    /// The folders of its PATH.
    pub path: Vec<PathBuf>,
}

impl Machine {
    /// The project is a repository with no commit.
    pub fn with(more_tools: &[&str]) -> Machine {
        let sandbox = Sandbox::new();
        let tools = sandbox.root.join("tools");
        fs::create_dir(&tools).unwrap();
        for name in BASIC_TOOLS.split(' ').chain(more_tools.iter().copied()) {
            let program = which::which(name).unwrap_or_else(|_| panic!("this test needs `{name}` on PATH"));
            symlink(program, tools.join(name)).unwrap();
        }
        sandbox.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
        let machine = Machine { sandbox, path: vec![tools] };
        machine.run("git init --quiet --initial-branch main").exits(0);
        machine
    }

    /// A line of bash, to run in the project.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.sandbox.program("bash");
        command.args(["-e", "-c", line]).env("PATH", std::env::join_paths(&self.path).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// The line has these paths as `$1`, `$2` and so on.
    pub fn run_with(&self, line: &str, paths: &[&Path]) -> Run {
        Run::of(self.command(line).arg("bash").args(paths))
    }

    /// Puts a folder at the front of the PATH. It is relative to the project.
    pub fn add_to_path(&mut self, folder: &str) {
        self.path.insert(0, self.sandbox.project.join(folder));
    }

    pub fn add_script(&self, name: &str, script: &str) {
        let file = self.sandbox.root.join("tools").join(name);
        fs::write(&file, format!("#!/bin/sh\n{script}")).unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }
}
