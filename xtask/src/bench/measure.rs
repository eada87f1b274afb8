//! Times one command as a whole process, in a scratch project with a scratch home.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, fs, io};

const FEWEST_RUNS: usize = 5;
const MOST_RUNS: usize = 200;

pub struct Bench {
    scratch: PathBuf,
    path: OsString,
    copies: Cell<usize>,
    /// Runs are repeated until they have taken this long, within the two bounds on their number.
    enough: Duration,
}

pub struct Case<'a> {
    project: &'a Path,
    command: &'a str,
    /// Each run gets a new copy of the project and its home.
    anew: bool,
    input: &'a str,
    /// A file of the project that is written before each run, with its content.
    file: Option<(&'a str, &'a [u8])>,
    exit: i32,
}

pub struct Timing {
    median: Duration,
    /// `None` without GNU time.
    peak_kilobytes: Option<u64>,
}

impl<'a> Case<'a> {
    pub fn again(project: &'a Path, command: &'a str) -> Case<'a> {
        Case { project, command, anew: false, input: "", file: None, exit: 0 }
    }

    pub fn anew(project: &'a Path, command: &'a str) -> Case<'a> {
        Case { anew: true, ..Case::again(project, command) }
    }

    pub fn fed(self, input: &'a str) -> Case<'a> {
        Case { input, ..self }
    }

    pub fn with_file(self, path: &'a str, content: &'a [u8]) -> Case<'a> {
        Case { file: Some((path, content)), ..self }
    }

    pub fn exits(self, exit: i32) -> Case<'a> {
        Case { exit, ..self }
    }
}

/// The home that goes with a project.
pub fn home(project: &Path) -> PathBuf {
    project.with_file_name("home")
}

impl Bench {
    /// `folders` hold the programs. No host is among them, or a competing tool would start it.
    pub fn new(scratch: &Path, mut folders: Vec<PathBuf>, enough: Duration) -> io::Result<Bench> {
        folders.extend(["/usr/bin", "/bin"].map(PathBuf::from));
        Ok(Bench {
            scratch: scratch.join("runs"),
            path: env::join_paths(folders).map_err(io::Error::other)?,
            copies: Cell::new(0),
            enough,
        })
    }

    pub fn clear(&self) -> io::Result<()> {
        fs::remove_dir_all(&self.scratch)
    }

    fn new_place(&self, name: &str) -> PathBuf {
        self.copies.set(self.copies.get() + 1);
        self.scratch.join(format!("{name}-{}", self.copies.get()))
    }

    /// A repository with these files.
    pub fn project(&self, name: &str, files: &[(String, String)]) -> io::Result<PathBuf> {
        let project = self.new_place(name).join("project");
        fs::create_dir_all(&project)?;
        fs::create_dir_all(home(&project))?;
        for (path, text) in files {
            let path = project.join(path);
            fs::create_dir_all(path.parent().unwrap_or(&project))?;
            fs::write(path, text)?;
        }
        self.run(&project, "git init --quiet --template=")?;
        Ok(project)
    }

    fn copy(&self, project: &Path) -> io::Result<PathBuf> {
        let place = self.new_place("copy");
        let status = Command::new("cp").arg("-a").args(project.parent()).arg(&place).status()?;
        if status.success() { Ok(place.join("project")) } else { Err(io::Error::other("cp failed")) }
    }

    /// A copy of `project` in which `command` has run.
    pub fn after(&self, project: &Path, command: &str) -> io::Result<PathBuf> {
        let copy = self.copy(project)?;
        self.run(&copy, command)?;
        Ok(copy)
    }

    pub fn run(&self, project: &Path, command: &str) -> io::Result<()> {
        self.once(project, &Case::again(project, command), &[])?;
        Ok(())
    }

    pub fn time(&self, case: Case<'_>) -> io::Result<Timing> {
        // Copies stay until `clear`: on ext4, files made just after a deletion are much slower to make.
        let run = |wrapper: &[&str]| {
            let project = if case.anew { self.copy(case.project)? } else { case.project.to_owned() };
            self.once(&project, &case, wrapper)
        };
        // The first run is not timed. It warms the caches, and finds the peak of memory.
        let report = self.scratch.join("peak").display().to_string();
        if cfg!(target_os = "linux") && Path::new("/usr/bin/time").exists() {
            run(&["/usr/bin/time", "--quiet", "--format=%M", "--output", &report])?;
        } else {
            run(&[])?;
        }
        let peak_kilobytes = fs::read_to_string(&report).ok().and_then(|text| text.trim().parse().ok());

        let mut times = Vec::new();
        let start = Instant::now();
        while times.len() < FEWEST_RUNS || times.len() < MOST_RUNS && start.elapsed() < self.enough {
            times.push(run(&[])?);
        }
        times.sort();
        Ok(Timing { median: times[times.len() / 2], peak_kilobytes })
    }

    fn once(&self, project: &Path, case: &Case<'_>, wrapper: &[&str]) -> io::Result<Duration> {
        let words: Vec<_> = wrapper.iter().copied().chain(case.command.split(' ')).collect();
        let input = self.scratch.join("stdin");
        let errors = self.scratch.join("stderr");
        fs::write(&input, case.input)?;
        if let Some((path, content)) = case.file {
            fs::write(project.join(path), content)?;
        }
        let program = which::which_in(words[0], Some(&self.path), project)
            .map_err(|_| io::Error::other(format!("no {}", words[0])))?;
        let mut command = Command::new(program);
        command
            .args(&words[1..])
            .current_dir(project)
            .env_clear()
            .env("PATH", &self.path)
            .env("HOME", home(project));
        command.stdin(fs::File::open(&input)?).stdout(Stdio::null()).stderr(fs::File::create(&errors)?);
        let start = Instant::now();
        let status = command.status()?;
        let elapsed = start.elapsed();
        if status.code() == Some(case.exit) {
            return Ok(elapsed);
        }
        Err(io::Error::other(format!(
            "`{}` ended with {status}:\n{}",
            case.command,
            fs::read_to_string(errors)?
        )))
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let milliseconds = self.median.as_secs_f64() * 1000.0;
        let decimals = if milliseconds < 100.0 { 1 } else { 0 };
        write!(f, "{milliseconds:.decimals$}")?;
        if let Some(peak) = self.peak_kilobytes {
            write!(f, " ({})", peak.div_ceil(1024))?;
        }
        Ok(())
    }
}
