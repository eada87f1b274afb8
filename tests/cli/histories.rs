//! Plays random histories of a lived-in repository and home. After every step, all that the user
//! wrote is still there, no secret has been copied, and what was just written checks clean.
//!
//! `HISTORIES=2000 cargo test --test cli histories` plays more of them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::support::{Run, Sandbox};

const STEPS: usize = 30;
const SECRET: &str = "hunter2";

const SKILL_PLACES: [&str; 4] =
    [".claude/skills", ".codex/skills", "../home/.claude/skills", "../home/.codex/skills"];
const INSTRUCTION_FILES: [&str; 4] =
    ["AGENTS.md", "GEMINI.md", "../home/.codex/AGENTS.md", "../home/.gemini/GEMINI.md"];

fn no_history_loses_or_leaks_what_is_the_users() {
    let count = std::env::var("HISTORIES").map_or(24, |count| count.parse().unwrap());
    let seeds: Vec<u64> = (0..count).collect();
    std::thread::scope(|scope| {
        for share in seeds.chunks(seeds.len().div_ceil(2)) {
            scope.spawn(move || {
                for &seed in share {
                    World::new(seed).play();
                }
            });
        }
    });
}

/// How Rolecast may treat a file of the user's.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// It stays exactly as it is.
    Own,
    /// Rolecast may add a block to it.
    Shared,
    /// It is where a mirror's copy belongs. It is never deleted, but may follow its original once
    /// its bytes are safe elsewhere.
    Twin,
    /// Its bytes may be nowhere else.
    Secret,
}

struct World {
    sandbox: Sandbox,
    random: Rng,
    /// The user's files, by their real path.
    files: BTreeMap<PathBuf, (Kind, String)>,
    /// What has happened, for the message of a failure.
    story: Vec<String>,
}

impl World {
    fn new(seed: u64) -> World {
        let sandbox = Sandbox::new();
        Run::of(sandbox.program("git").args(["init", "-q"])).exits(0);
        sandbox.write(".gitignore", ".env\n");
        sandbox.write(".git/info/exclude", "token.txt\n");
        let story = vec![format!("seed {seed}")];
        let mut world = World { sandbox, random: Rng::with_seed(seed), files: BTreeMap::new(), story };
        world.add("skills/a/SKILL.md", Kind::Own);
        world.add("skills/b/SKILL.md", Kind::Own);
        world.add("../home/dotfiles/AGENTS.md", Kind::Shared);
        world.edit_policy();
        world
    }

    fn play(mut self) {
        for _ in 0..STEPS {
            match self.random.u8(..20) {
                0..=1 => self.add_a_file(),
                2 => self.add_a_twin(),
                3 => self.add_a_secret(),
                4..=6 => self.add_a_link(),
                7 => self.edit_an_original(),
                8..=10 => self.edit_policy(),
                11 => self.lose_state(),
                12..=15 => self.write("generate", "check"),
                16..=18 => self.write("install", "check --user"),
                _ => self.uninstall(),
            }
            self.require_nothing_lost();
            self.require_nothing_leaked();
        }
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    fn path(&self, path: &str) -> PathBuf {
        self.sandbox.project.join(path)
    }

    #[track_caller]
    fn require(&self, holds: bool, fault: &str) {
        assert!(holds, "{fault}\n\nafter:\n{}", self.story.join("\n"));
    }

    fn add(&mut self, path: &str, kind: Kind) {
        let word = if kind == Kind::Secret { SECRET } else { "Mine" };
        self.add_text(path, kind, format!("{word} {}: {path}\n", self.story.len()));
    }

    /// Does nothing where something is in the way.
    fn add_text(&mut self, path: &str, kind: Kind, text: String) {
        let file = self.path(path);
        if file.symlink_metadata().is_ok() || fs::create_dir_all(file.parent().unwrap()).is_err() {
            return;
        }
        fs::write(&file, &text).unwrap();
        self.files.insert(file.canonicalize().unwrap(), (kind, text));
        self.story.push(format!("add {path}"));
    }

    fn add_a_file(&mut self) {
        let place = self.pick(&SKILL_PLACES);
        let instructions = self.pick(&INSTRUCTION_FILES);
        match self.random.u8(..5) {
            0 => self.add("skills/a/notes.txt", Kind::Own),
            1 => self.add(&format!("{place}/own/SKILL.md"), Kind::Own),
            2 => self.add(&format!("{place}/b/added.txt"), Kind::Own),
            3 => self.add(".claude/agents/mine.md", Kind::Own),
            _ => self.add(instructions, Kind::Shared),
        }
    }

    /// A copy that the user made by hand. The lock could not tell it from one that it lists.
    fn add_a_twin(&mut self) {
        let place = self.pick(&SKILL_PLACES);
        let lock =
            self.path(place.strip_suffix("skills").filter(|home| home.starts_with("..")).unwrap_or(""));
        if !fs::read_to_string(lock.join("rolecast.lock")).unwrap_or_default().contains("skills/a/") {
            let text = self.sandbox.read("skills/a/SKILL.md");
            self.add_text(&format!("{place}/a/SKILL.md"), Kind::Twin, text);
        }
    }

    fn add_a_secret(&mut self) {
        match self.random.u8(..4) {
            0 => self.add("skills/a/.env", Kind::Secret),
            1 => self.add("skills/b/token.txt", Kind::Secret),
            2 => {
                self.add("skills/a/key.pem", Kind::Secret);
                fs::set_permissions(self.path("skills/a/key.pem"), fs::Permissions::from_mode(0o600))
                    .unwrap();
            }
            _ => {
                self.add(".env", Kind::Secret);
                self.link("skills/b/settings", ".env");
            }
        }
    }

    fn add_a_link(&mut self) {
        let (place, other) = (self.pick(&SKILL_PLACES), self.pick(&SKILL_PLACES));
        let instructions = self.pick(&INSTRUCTION_FILES);
        let is_in_home = |path: &str| path.starts_with("..");
        match self.random.u8(..4) {
            0 => self.link(place, "skills"),
            1 => self.link(&format!("{place}/a"), "skills/a"),
            2 if is_in_home(place) == is_in_home(other) => self.link(place, other),
            _ if is_in_home(instructions) => self.link(instructions, "../home/dotfiles/AGENTS.md"),
            _ => self.link("GEMINI.md", "AGENTS.md"),
        }
    }

    /// Puts a link in the place of whatever is there, unless that is the user's or holds the target.
    fn link(&mut self, path: &str, target: &str) {
        let link = self.path(path);
        let Ok(target_file) = self.path(target).canonicalize() else { return };
        if link.is_symlink() || fs::create_dir_all(link.parent().unwrap()).is_err() {
            return;
        }
        if let Ok(real) = link.canonicalize() {
            if target_file.starts_with(&real) || self.files.keys().any(|file| file.starts_with(&real)) {
                return;
            }
            fs::remove_dir_all(&link).or_else(|_| fs::remove_file(&link)).unwrap();
        }
        symlink(target_file, link).unwrap();
        self.story.push(format!("link {path} to {target}"));
    }

    fn edit_an_original(&mut self) {
        let file = self.path("skills/a/SKILL.md");
        let (_, text) = self.files.get_mut(&file).unwrap();
        text.push_str("More.\n");
        fs::write(file, text).unwrap();
        self.story.push("edit skills/a/SKILL.md".to_owned());
    }

    fn edit_policy(&mut self) {
        let targets = self.pick(&["codex, claude", "codex, claude, gemini", "claude", "codex, gemini"]);
        let enforce = self.random.bool();
        let role = self.pick(&["scout", "reviewer"]);
        let mirrors = self.pick(&[
            "",
            "skills: { from: skills/* }",
            "skills: { from: skills/* }",
            "skills: { from: skills/b }",
        ]);
        let policy = format!(
            "{{ version: 1, targets: [{targets}], enforce: {enforce}, mirrors: {{ {mirrors} }}, \
             roles: {{ {role}: {{ description: Looks., instructions: Look., returns: [DONE] }} }} }}"
        );
        self.sandbox.write("rolecast.yaml", &policy);
        self.story.push(policy);
    }

    fn lose_state(&mut self) {
        let file = self.pick(&[
            "rolecast.lock",
            "rolecast.lock",
            "../home/.claude/rolecast.lock",
            "../home/.codex/rolecast.lock",
            "../home/.claude/.rolecast/install.json",
            "../home/.codex/.rolecast/install.json",
        ]);
        if fs::remove_file(self.path(file)).is_ok() {
            self.story.push(format!("delete {file}"));
            // The record was the only place for the bytes of a twin that has followed its original.
            let lost: Vec<_> = self.files.keys().filter(|file| !self.has_its_bytes(file)).cloned().collect();
            self.files.retain(|path, _| !file.ends_with("install.json") || !lost.contains(path));
        }
    }

    fn run(&mut self, command: &str) -> Run {
        let run = self.sandbox.run(command);
        self.story.push(format!("rolecast {command}: exit {}\n{}{}", run.code, run.stdout, run.stderr));
        self.require(!run.stdout.contains(SECRET) && !run.stderr.contains(SECRET), "a secret was printed");
        self.require((0..=2).contains(&run.code), "it crashed");
        run
    }

    fn write(&mut self, command: &str, check: &str) {
        if self.run(command).code != 0 {
            return;
        }
        let checked = self.run(check);
        self.require(checked.code == 0, "what was just written does not check clean");
        if command == "generate" && self.sandbox.read("rolecast.yaml").contains("enforce: false") {
            let hooks = fs::read_to_string(self.path(".codex/hooks.json")).unwrap_or_default();
            let is_target = self.sandbox.read("rolecast.yaml").contains("codex");
            self.require(!(is_target && hooks.contains("rolecast guard")), "a hook has outlived its rules");
        }
    }

    fn uninstall(&mut self) {
        let run = self.run("uninstall");
        self.require(run.code == 0, "uninstall failed");
        for file in regular_files(&self.sandbox.home).filter(|file| !is_private_state(file)) {
            let text = fs::read_to_string(&file).unwrap();
            let is_ours =
                ["Generated by Rolecast", "rolecast:begin", "rolecast guard"].map(|sign| text.contains(sign));
            self.require(!is_ours.contains(&true), &format!("{} is left behind", file.display()));
        }
    }

    fn has_its_bytes(&self, file: &Path) -> bool {
        let (kind, text) = &self.files[file];
        let Ok(now) = fs::read_to_string(file) else { return false };
        match kind {
            Kind::Own | Kind::Secret => now == *text,
            Kind::Shared => now.contains(text),
            Kind::Twin => {
                let in_record = serde_json::to_string(text).unwrap();
                let mut copies = regular_files(&self.sandbox.root).filter(|file| is_private_state(file));
                now == *text
                    || copies.any(|copy| {
                        fs::read_to_string(copy).is_ok_and(|copy| copy == *text || copy.contains(&in_record))
                    })
            }
        }
    }

    fn require_nothing_lost(&self) {
        for file in self.files.keys() {
            self.require(self.has_its_bytes(file), &format!("{} is lost or changed", file.display()));
        }
    }

    fn require_nothing_leaked(&self) {
        for file in regular_files(&self.sandbox.root) {
            let has_secret = String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(SECRET);
            self.require(
                !has_secret || self.files.contains_key(&file),
                &format!("{} has a secret", file.display()),
            );
        }
    }
}

fn regular_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = walkdir::WalkDir::new(folder).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    entries.flatten().filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

fn is_private_state(file: &Path) -> bool {
    file.iter().any(|part| part == ".rolecast")
}

crate::tests! {
    no_history_loses_or_leaks_what_is_the_users,
}
