//! Where a view gets its files from. Paths are absolute, and name a file as its host would.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde_json::{Map, Value};

use crate::base::diagnostic::Result;
use crate::format::Format;
use crate::format::document::{self, Document, Malformed};
use crate::system::{Tree, with_slashes};

pub trait Reader: Sync {
    /// `None` if there is no such file.
    fn read(&self, path: &Path) -> Option<Arc<SeenFile>>;

    /// The files below a folder, relative to it and sorted. Links are followed.
    fn list(&self, folder: &Path) -> Result<Vec<String>>;

    /// The names of the folders in a folder, sorted.
    fn folders(&self, folder: &Path) -> Vec<String>;

    /// Where links lead a path, which need not exist.
    fn real(&self, path: &Path) -> PathBuf;
}

pub struct SeenFile {
    /// The same for every name of one file.
    pub real: PathBuf,
    /// The path's own last part is a link.
    pub is_link: bool,
    /// Empty if the file cannot be read. Bytes that are not UTF-8 are replaced, as the hosts do.
    pub text: String,
    /// Why it cannot be read. It still counts as being there.
    pub failure: Option<String>,
    document: OnceLock<std::result::Result<Document, Malformed>>,
}

impl SeenFile {
    pub fn new(real: PathBuf, text: String) -> SeenFile {
        SeenFile { real, is_link: false, text, failure: None, document: OnceLock::new() }
    }

    /// A file of settings that is not written yet, and so has only keys.
    pub fn of_keys(real: PathBuf, keys: Map<String, Value>) -> SeenFile {
        let document = OnceLock::from(Ok(Document { keys, body: String::new() }));
        SeenFile { document, ..SeenFile::new(real, String::new()) }
    }

    pub fn has_frontmatter(&self) -> bool {
        self.text.trim_start_matches('\u{feff}').starts_with("---")
    }

    /// It is parsed once, so every caller must give the same format.
    pub fn document(&self, format: Format) -> std::result::Result<&Document, &Malformed> {
        self.document.get_or_init(|| document::parse(format, &self.text)).as_ref()
    }
}

/// The files as they are. Each is read once.
pub struct DiskReader<'a> {
    /// Its files are read as Rolecast writes them, also through a link that git checked out as text.
    project: Option<&'a Tree>,
    /// Whether anything outside the project's repository is read.
    may_leave: bool,
    files: Memo<Option<Arc<SeenFile>>>,
    listings: Memo<Result<Vec<String>>>,
    real_paths: Memo<PathBuf>,
    /// The folders outside the project.
    other_trees: Memo<Result<Arc<Tree>>>,
}

/// Answers that are worked out once for each path.
pub struct Memo<T>(Mutex<HashMap<OsString, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Memo<T> {
        Memo(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    pub fn get(&self, path: &Path, work_out: impl FnOnce() -> T) -> T {
        if let Some(known) = self.0.lock().unwrap_or_else(PoisonError::into_inner).get(path.as_os_str()) {
            return known.clone();
        }
        let answer = work_out();
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(path.into(), answer.clone());
        answer
    }
}

impl<'a> DiskReader<'a> {
    pub fn within(project: &'a Tree) -> DiskReader<'a> {
        DiskReader { may_leave: false, ..DiskReader::around(project) }
    }

    pub fn around(project: &'a Tree) -> DiskReader<'a> {
        DiskReader { project: Some(project), ..DiskReader::anywhere() }
    }

    pub fn anywhere() -> DiskReader<'a> {
        DiskReader {
            project: None,
            may_leave: true,
            files: Memo::default(),
            listings: Memo::default(),
            real_paths: Memo::default(),
            other_trees: Memo::default(),
        }
    }

    /// Calls `use_tree` with a tree that reaches `path`, and the path relative to that.
    fn reach<T>(&self, path: &Path, use_tree: impl Fn(&Tree, &str) -> Result<T>) -> Result<T> {
        if let Some(tree) = self.project {
            let result = use_tree(tree, &tree.relative(path));
            if result.is_ok() || !self.may_leave {
                return result;
            }
        }
        let folder = path.parent().unwrap_or(path);
        let tree = self.other_trees.get(folder, || Tree::open(folder).map(Arc::new))?;
        use_tree(&tree, &path.file_name().unwrap_or_default().to_string_lossy())
    }

    fn read_from_disk(&self, path: &Path) -> Option<SeenFile> {
        let read = self.reach(path, |tree, relative| {
            let location = tree.locate(relative)?;
            if !location.metadata.as_ref().is_some_and(|metadata| metadata.is_file()) {
                return Ok(None);
            }
            let Some(file) = tree.peek_at(&location, relative)? else { return Ok(None) };
            let text = String::from_utf8_lossy(&file.bytes).into_owned();
            Ok(Some(SeenFile { is_link: file.linked, ..SeenFile::new(location.real, text) }))
        });
        match read {
            Ok(file) => file,
            Err(problems) => {
                // A link out of the repository is there in every checkout. What lies below it is not.
                let parent = path.parent()?;
                self.reach(parent, |tree, relative| tree.locate(relative)).ok()?;
                path.symlink_metadata().ok()?;
                let failure = Some(problems.0[0].message.clone());
                Some(SeenFile { failure, ..SeenFile::new(path.to_owned(), String::new()) })
            }
        }
    }
}

impl Reader for DiskReader<'_> {
    fn read(&self, path: &Path) -> Option<Arc<SeenFile>> {
        self.files.get(path, || self.read_from_disk(path).map(Arc::new))
    }

    fn list(&self, folder: &Path) -> Result<Vec<String>> {
        self.listings.get(folder, || self.reach(folder, Tree::files))
    }

    fn folders(&self, folder: &Path) -> Vec<String> {
        self.reach(folder, Tree::folders_in).unwrap_or_default()
    }

    fn real(&self, path: &Path) -> PathBuf {
        self.real_paths.get(path, || match self.reach(path, Tree::locate) {
            Ok(location) => location.real,
            Err(_) => path.to_owned(),
        })
    }
}

/// Another reader's files, with some of them written or deleted.
#[derive(Clone)]
pub struct Overlay<'a> {
    base: &'a dyn Reader,
    /// By real path. `None` stands for a deleted file.
    changes: HashMap<PathBuf, Option<Arc<SeenFile>>>,
}

impl<'a> Overlay<'a> {
    pub fn over(base: &'a dyn Reader) -> Overlay<'a> {
        Overlay { base, changes: HashMap::new() }
    }

    pub fn write(&mut self, path: &Path, text: String) {
        self.put(Arc::new(SeenFile::new(self.base.real(path), text)));
    }

    pub fn put(&mut self, file: Arc<SeenFile>) {
        self.changes.insert(file.real.clone(), Some(file));
    }

    pub fn delete(&mut self, path: &Path) {
        self.changes.insert(self.base.real(path), None);
    }
}

impl Reader for Overlay<'_> {
    fn read(&self, path: &Path) -> Option<Arc<SeenFile>> {
        if self.changes.is_empty() {
            return self.base.read(path);
        }
        match self.changes.get(&self.base.real(path)) {
            Some(changed) => changed.clone(),
            None => self.base.read(path),
        }
    }

    fn list(&self, folder: &Path) -> Result<Vec<String>> {
        let mut files = BTreeSet::from_iter(self.base.list(folder)?);
        let real_folder = self.base.real(folder);
        for (real, change) in &self.changes {
            let Ok(below) = real.strip_prefix(&real_folder) else { continue };
            if change.is_some() {
                files.insert(with_slashes(below));
            } else {
                files.remove(&with_slashes(below));
            }
        }
        Ok(files.into_iter().collect())
    }

    fn folders(&self, folder: &Path) -> Vec<String> {
        let mut names = BTreeSet::from_iter(self.base.folders(folder));
        let real_folder = self.base.real(folder);
        for real in self.changes.keys() {
            if let Some(parent) = real.parent()
                && let Ok(below) = parent.strip_prefix(&real_folder)
                && let Some(name) = below.iter().next()
            {
                names.insert(name.to_string_lossy().into_owned());
            }
        }
        names.into_iter().collect()
    }

    fn real(&self, path: &Path) -> PathBuf {
        self.base.real(path)
    }
}
