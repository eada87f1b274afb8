//! How the pure core asks for the files that a policy names.

use super::diagnostic::Result;
use super::folder_glob::FolderGlob;

/// Paths use `/` and are relative to the policy's folder.
pub trait Inputs {
    /// The content of a file, or `None` if there is none.
    fn read(&self, path: &str) -> Result<Option<File>>;
    /// The files below a folder, relative to it and sorted.
    fn list(&self, folder: &str) -> Result<Vec<String>>;
    /// The files that a mirror with this glob copies.
    fn originals(&self, glob: &FolderGlob) -> Result<Originals>;
    /// Whether there is such a file. Unlike reading it, this does not make it a source of the policy.
    fn exists(&self, path: &str) -> bool;
    /// Whether the files are those of an earlier commit. Such a policy is only compared, and nobody can mend
    /// it, so it loads whatever version it `requires`.
    fn is_past_revision(&self) -> bool {
        false
    }
}

/// For a policy that names no files, such as a preset.
pub struct NoInputs;

impl Inputs for NoInputs {
    fn read(&self, _: &str) -> Result<Option<File>> {
        Ok(None)
    }

    fn exists(&self, _: &str) -> bool {
        false
    }

    fn list(&self, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn originals(&self, _: &FolderGlob) -> Result<Originals> {
        Ok(Originals::default())
    }
}

/// A file as it lies on disk.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub executable: bool,
    /// It was reached through a symbolic link of its own name.
    pub linked: bool,
    /// Its mode lets nobody write to it.
    pub read_only: bool,
}

/// What is known of a file before it is read.
#[derive(Clone, Copy)]
pub struct Attributes {
    pub is_regular_file: bool,
    pub size: u64,
    pub executable: bool,
    pub read_only: bool,
}

/// What the disk holds for a glob. Paths are relative to the glob's root, and sorted.
#[derive(Default)]
pub struct Originals {
    pub files: Vec<Original>,
    /// What was left out though no ignore rule names it: links to private files, files that
    /// git does not track and only their owner can read, and files that a filter of git's hides.
    pub private: Vec<String>,
    /// Whether the glob's root is private as a whole.
    pub root_is_private: bool,
}

#[derive(Clone)]
pub struct Original {
    pub path: String,
    pub ignored: Option<Ignored>,
    /// The content in git's index, if git has been told to overlook what is on the disk.
    pub staged: Option<Vec<u8>>,
}

/// How a `.gitignore` matches a file that git tracks all the same. Git does not track the file's
/// copies yet, so the same rule would keep them out of every clone. Both numbers count the parts of
/// the file's path from its end.
#[derive(Clone, Copy)]
pub struct Ignored {
    /// Where the part that the rule matches stands: 1 for the file's name, 2 for its folder.
    pub parts: usize,
    /// How many parts lie below the folder of the `.gitignore`.
    pub parts_below_rule: usize,
}
