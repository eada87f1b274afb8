//! Decides which of the files that a project's pack names are opened.
//!
//! A pack could call any login file its settings. So outside the project only Markdown is opened, and
//! what Rolecast has installed. Inside it, a file that is named like a store of secrets is left alone.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::words;
use crate::base::diagnostic::Result;
use crate::host::probe::Probe;
use crate::host::probe::setup::Subject;
use crate::host::view::{DiskReader, Reader, SeenFile};
use crate::render::output::Output;
use crate::system::Tree;

const MARKDOWN_ENDINGS: [&str; 2] = ["md", "mdc"];

/// A host may run a file with any other ending.
const DATA_ENDINGS: [&str; 6] = ["json", "jsonc", "toml", "txt", "yaml", "yml"];

const PRIVATE_FOLDERS: [&str; 5] = [".aws", ".git", ".gnupg", ".rolecast", ".ssh"];

pub struct StrictReader<'a> {
    subject: Subject<'a>,
    disk: DiskReader<'static>,
    /// `None` for a user-wide installation, and for a project that holds the user's home.
    project: Option<&'a Path>,
    /// The user's settings and hooks, where a built-in pack vouches for their names.
    known_files: Vec<PathBuf>,
    unopened: Mutex<BTreeSet<PathBuf>>,
}

impl<'a> StrictReader<'a> {
    /// `host_home` is the host's user-wide folder.
    pub fn new(subject: Subject<'a>, probe: &Probe, host_home: &Path) -> StrictReader<'a> {
        let home = env::home_dir().map(|home| Tree::real_folder(&home));
        let holds_home = |folder: &Path| home.as_ref().is_some_and(|home| home.starts_with(folder));
        let mut project = None;
        if subject.cwd.is_some() {
            project =
                [subject.tree.root(), subject.tree.dir()].into_iter().find(|folder| !holds_home(folder));
        }
        let mut known_files = Vec::new();
        if let Some(spec) = probe.original.as_ref().and_then(|pack| pack.spec()) {
            known_files
                .extend(spec.settings.user.iter().chain(&spec.hooks.user).map(|name| host_home.join(name)));
        }
        StrictReader {
            subject,
            disk: DiskReader::anywhere(),
            project,
            known_files,
            unopened: Mutex::default(),
        }
    }

    /// The files that are there and were asked for in vain.
    pub fn unopened(&self) -> BTreeSet<PathBuf> {
        self.unopened.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// A link is judged by both of its ends.
    fn may_open(&self, path: &Path, real: &Path) -> bool {
        let tree = self.subject.tree;
        let output = self.subject.desired.get(tree.relative(path).as_str());
        let is_role = matches!(output, Some(Output::File(file)) if file.role.is_some());
        if is_private(real) || !is_role && (is_named_for_secrets(path) || is_named_for_secrets(real)) {
            return false;
        }
        if self.known_files.iter().any(|known| known == path) {
            return true;
        }
        if has_ending(path, &MARKDOWN_ENDINGS) && has_ending(real, &MARKDOWN_ENDINGS) {
            return true;
        }
        if output.is_some() && real == path {
            return path.extension().is_none() || has_ending(path, &DATA_ENDINGS);
        }
        let is_text = |path| has_ending(path, &DATA_ENDINGS) || has_ending(path, &MARKDOWN_ENDINGS);
        self.project.is_some_and(|project| real.starts_with(project)) && is_text(path) && is_text(real)
    }
}

impl Reader for StrictReader<'_> {
    fn read(&self, path: &Path) -> Option<Arc<SeenFile>> {
        let real = dunce::canonicalize(path).ok()?;
        if self.may_open(path, &real) {
            return self.disk.read(path);
        }
        if real.is_file() {
            self.unopened.lock().unwrap_or_else(PoisonError::into_inner).insert(path.to_owned());
        }
        None
    }

    fn list(&self, folder: &Path) -> Result<Vec<String>> {
        self.disk.list(folder)
    }

    fn folders(&self, folder: &Path) -> Vec<String> {
        self.disk.folders(folder)
    }

    fn real(&self, path: &Path) -> PathBuf {
        self.disk.real(path)
    }
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known))
}

fn is_private(path: &Path) -> bool {
    path.iter().any(|part| PRIVATE_FOLDERS.iter().any(|name| part == *name))
}

/// A page such as `auth-review.md` is about secrets, while `passwords.md` may hold some.
fn is_named_for_secrets(path: &Path) -> bool {
    let words = words::of(&path.file_stem().unwrap_or_default().to_string_lossy());
    let secret_words = words.iter().filter(|word| words::is_secret(word)).count();
    secret_words > 0 && (secret_words == words.len() || !has_ending(path, &MARKDOWN_ENDINGS))
}
