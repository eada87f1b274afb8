//! A random repository and home, as data. Paths are relative to the project.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use fastrand::Rng;

use super::host::Host;
use super::marker;
use crate::support::{Run, Sandbox};

pub const HOME: &str = "../home";

/// Each is set in some layouts, to a place in the home.
const PLACE_VARIABLES: [(&str, &str); 10] = [
    ("CODEX_HOME", "moved/codex"),
    ("CLAUDE_CONFIG_DIR", "moved/claude"),
    ("XDG_CONFIG_HOME", "moved/config"),
    ("OPENCODE_CONFIG_DIR", "moved/opencode"),
    ("OPENCODE_CONFIG", "moved/opencode.json"),
    ("GEMINI_CLI_HOME", "moved/gemini"),
    ("COPILOT_HOME", "moved/copilot"),
    ("KILO_CONFIG_DIR", "moved/kilo"),
    ("KILO_CONFIG", "moved/kilo.json"),
    ("QWEN_HOME", "moved/qwen"),
];
const SWITCHES: [&str; 6] = [
    "KILO_DISABLE_CLAUDE_CODE",
    "KILO_DISABLE_CLAUDE_CODE_PROMPT",
    "KILO_DISABLE_CLAUDE_CODE_SKILLS",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT",
    "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS",
];

#[derive(PartialEq)]
pub enum Entry {
    File(Vec<u8>),
    /// It holds the target as the link spells it.
    Link(String),
}

pub struct Layout {
    pub random: Rng,
    /// Where the host and Rolecast are started: `""`, or a folder that ends in a slash.
    pub start: &'static str,
    pub is_repository: bool,
    /// The variables that name a place.
    pub places: BTreeMap<&'static str, String>,
    /// The variables that are set to 1.
    pub switches: Vec<&'static str>,
    /// The file for which each marker was made.
    pub origins: BTreeMap<String, String>,
    /// The main models that some settings name, as a host would send them.
    pub models: BTreeSet<String>,
    entries: BTreeMap<String, Entry>,
    /// How full the layout is, in percent. In a sparse one a single piece decides the result.
    density: u32,
}

impl Layout {
    /// A layout with its start folder and its variables, and no files yet.
    pub fn new(seed: u64) -> Layout {
        let mut random = Rng::with_seed(seed);
        let mut layout = Layout {
            start: "",
            is_repository: true,
            places: BTreeMap::new(),
            switches: Vec::new(),
            origins: BTreeMap::new(),
            models: BTreeSet::new(),
            entries: BTreeMap::new(),
            density: random.u32(30..150),
            random,
        };
        match layout.random.u32(..12) {
            0 => layout.is_repository = false,
            1 | 2 => layout.start = "sub/",
            3 => layout.start = "sub/deep/",
            _ => {}
        }
        for (name, place) in PLACE_VARIABLES {
            if layout.chance(15) {
                layout.places.insert(name, format!("{HOME}/{place}"));
            }
        }
        for name in SWITCHES {
            if layout.chance(3) {
                layout.switches.push(name);
            }
        }
        layout
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    /// Whether to add a piece that `percent` of the layouts of usual density have.
    pub fn wants(&mut self, percent: u32) -> bool {
        self.chance(percent * self.density / 100)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// A new marker for the file at `path`.
    pub fn marker(&mut self, path: &str) -> String {
        let marker = marker::numbered(self.origins.len());
        self.origins.insert(marker.clone(), path.to_owned());
        marker
    }

    /// A host's user-wide folder.
    pub fn home_of(&self, host: Host) -> String {
        let (variable, below) = match host {
            Host::Codex => ("CODEX_HOME", ""),
            Host::Claude => ("CLAUDE_CONFIG_DIR", ""),
            Host::OpenCode => ("XDG_CONFIG_HOME", "/opencode"),
            Host::Gemini => ("GEMINI_CLI_HOME", "/.gemini"),
            Host::Copilot => ("COPILOT_HOME", ""),
            Host::Kilo => ("XDG_CONFIG_HOME", "/kilo"),
            Host::Qwen => ("QWEN_HOME", ""),
        };
        match self.places.get(variable) {
            Some(place) => format!("{place}{below}"),
            None => default_home(host),
        }
    }

    /// The prefixes at which a user may keep a host's own files. The default home is among them even
    /// if a variable has moved it, since files get left behind.
    pub fn homes_of(&self, host: Host) -> BTreeSet<String> {
        let mut homes = vec![self.home_of(host), default_home(host)];
        match host {
            Host::OpenCode => homes.extend(self.places.get("OPENCODE_CONFIG_DIR").cloned()),
            Host::Kilo => homes.extend(self.places.get("KILO_CONFIG_DIR").cloned()),
            _ => {}
        }
        homes.into_iter().map(|home| home + "/").collect()
    }

    /// The prefixes of the project's folders, each with how likely a file is there, as a share in
    /// percent of its likelihood in the root. Some lie below the start and one above the repository.
    pub fn folders(&self) -> Vec<(&'static str, u32)> {
        match self.start {
            "" => vec![("", 100), ("sub/", 10), ("../", 10)],
            "sub/" => vec![("", 100), ("sub/", 60), ("../", 10)],
            _ => vec![("", 100), ("sub/", 50), ("sub/deep/", 50), ("../", 10)],
        }
    }

    /// A random choice among a host's homes and the project's folders called `own_folder`.
    pub fn some_prefixes(&mut self, host: Host, own_folder: &str, percent: u32) -> Vec<String> {
        let mut chosen = Vec::new();
        for (folder, share) in self.folders() {
            if self.wants(percent * share / 100) {
                chosen.push(format!("{folder}{own_folder}"));
            }
        }
        for home in self.homes_of(host) {
            if self.wants(percent) {
                chosen.push(home);
            }
        }
        chosen
    }

    /// Whether nothing is at `path` or below it, and no file or link is in the place of a parent.
    pub fn is_free(&self, path: &str) -> bool {
        let is_within = |inner: &str, outer: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
        !self.entries.keys().any(|taken| is_within(path, taken) || is_within(taken, path))
    }

    /// Adds a file, unless its place is taken.
    pub fn add(&mut self, path: &str, text: &str) {
        if self.is_free(path) {
            self.entries.insert(path.to_owned(), Entry::File(text.into()));
        }
    }

    /// Adds a file, now and then with the line ends of Windows.
    pub fn save(&mut self, path: &str, text: &str) {
        if self.chance(6) {
            self.add(path, &text.replace('\n', "\r\n"));
        } else {
            self.add(path, text);
        }
    }

    /// Adds a relative link to `target`, unless its place is taken.
    pub fn link(&mut self, path: &str, target: &str) {
        if self.is_free(path) {
            self.entries.insert(path.to_owned(), Entry::Link(relative(path, target)));
        }
    }

    /// Keeps the text in another folder and links to it, as a manager of dotfiles does.
    pub fn save_behind_link(&mut self, path: &str, text: &str) {
        let folder = if path.starts_with(HOME) { "../home/dotfiles" } else { "shared" };
        let (_, extension) = path.rsplit_once('.').unwrap();
        let target = format!("{folder}/{}.{extension}", self.entries.len());
        self.save(&target, text);
        self.link(path, &target);
    }

    pub fn build(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        if self.is_repository {
            Run::of(sandbox.program("git").args(["init", "-q"])).exits(0);
        } else {
            fs::remove_dir(sandbox.project.join(".git")).unwrap();
        }
        fs::create_dir_all(sandbox.project.join(self.start)).unwrap();
        for (path, entry) in &self.entries {
            let path = sandbox.project.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match entry {
                Entry::File(bytes) => fs::write(path, bytes).unwrap(),
                Entry::Link(target) => symlink(target, path).unwrap(),
            }
        }
        sandbox
    }

    /// Gives a command the user's folder and variables.
    pub fn enter(&self, sandbox: &Sandbox, command: &mut Command) {
        let start = sandbox.project.join(self.start);
        command.current_dir(&start).env("PWD", start.components().as_path());
        for (name, place) in &self.places {
            command.env(name, sandbox.root.join(from_root(place)));
        }
        for name in &self.switches {
            command.env(name, "1");
        }
    }
}

fn default_home(host: Host) -> String {
    match host {
        Host::OpenCode | Host::Kilo => format!("{HOME}/.config/{}", host.name()),
        _ => format!("{HOME}/.{}", host.name()),
    }
}

/// A path of the layout, relative to the sandbox's root.
fn from_root(path: &str) -> String {
    match path.strip_prefix("../") {
        Some(outside) => outside.to_owned(),
        None => format!("project/{path}"),
    }
}

/// The way from the folder of the file `from` to `to`.
pub fn relative(from: &str, to: &str) -> String {
    let (from, to) = (from_root(from), from_root(to));
    let mut folder: Vec<&str> = from.split('/').collect();
    folder.pop();
    let target: Vec<&str> = to.split('/').collect();
    let shared = folder.iter().zip(&target).take_while(|(left, right)| left == right).count();
    "../".repeat(folder.len() - shared) + &target[shared..].join("/")
}
