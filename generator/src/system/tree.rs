//! A folder that paths are relative to, with a fence that no path or link may cross.

mod inputs;
mod listing;

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

use super::git::{Repository, is_repository};
use super::privacy::Privacy;
use super::{Sources, portable};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::inputs::{Attributes, File};
use crate::base::source::MAX_BYTES;
use crate::plan::lock::Hash;

/// Outputs hold a policy's text several times over, so they get more room than inputs.
const MAX_OUTPUT_BYTES: usize = 8 * MAX_BYTES;

/// A link that git checked out as text is followed up to this size. To look into every larger file
/// as well would mean reading most files twice.
const MAX_FOLLOWED_LINK_BYTES: u64 = 128;

/// No system has a longer path.
const MAX_LINK_BYTES: usize = 4096;

pub struct Tree {
    /// Absolute, with no link in it.
    dir: PathBuf,
    /// `None` in a host's home, where the links are the user's own.
    fence: Option<PathBuf>,
    privacy: Privacy,
    /// Where each relative folder really is, so that a thousand files in one cost one look.
    folders: RwLock<HashMap<String, PathBuf>>,
    sources: Mutex<Sources>,
}

/// Where a relative path leads.
pub struct Location {
    /// The name itself, in its real folder.
    pub entry: PathBuf,
    /// The same, unless the name is a link.
    pub real: PathBuf,
    /// `None` if nothing is there.
    pub metadata: Option<Metadata>,
    /// Nothing is there because a file stands where the path needs a folder.
    pub is_below_file: bool,
}

impl Tree {
    fn new(dir: PathBuf, fence: Option<PathBuf>) -> Tree {
        let privacy = Privacy::new(dir.clone(), fence.as_ref().unwrap_or(&dir).clone());
        let sources = Mutex::new(Sources { folder: dir.clone(), ..Sources::default() });
        Tree { dir, fence, privacy, folders: RwLock::default(), sources }
    }

    /// A tree that stays inside `fence`. Both paths are canonical.
    pub fn fenced(dir: PathBuf, fence: PathBuf) -> Tree {
        Tree::new(dir, Some(fence))
    }

    /// A fenced tree for each of these folders below `root`. If that is a repository, they share what is
    /// learned of it. All paths are canonical.
    pub fn of_projects(root: &Path, folders: Vec<PathBuf>) -> Vec<Tree> {
        if !is_repository(root) {
            return folders.into_iter().map(|dir| Tree::fenced(dir.clone(), dir)).collect();
        }
        let repository = Repository::shared(root.to_owned());
        let mut trees = Vec::new();
        for dir in folders {
            let mut tree = Tree::fenced(dir, root.to_owned());
            tree.privacy.outermost = repository.clone();
            trees.push(tree);
        }
        trees
    }

    /// A tree that follows links wherever they lead. It need not exist yet.
    pub fn open(dir: &Path) -> Result<Tree> {
        let dir = std::path::absolute(dir)
            .and_then(|dir| resolve(&dir))
            .map_err(|error| Diagnostic::io("find", dir.display(), &error))?;
        Ok(Tree::new(dir, None))
    }

    /// Where links lead a folder, which need not exist.
    pub fn real_folder(folder: &Path) -> PathBuf {
        std::path::absolute(folder).and_then(|folder| resolve(&folder)).unwrap_or_else(|_| folder.to_owned())
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The repository's root, or the folder itself outside a repository.
    pub fn root(&self) -> &Path {
        self.fence.as_deref().unwrap_or(&self.dir)
    }

    pub(super) fn repository(&self) -> &Repository {
        &self.privacy.outermost
    }

    /// What has been asked for as an input of the policy so far.
    pub fn sources(&self) -> MutexGuard<'_, Sources> {
        self.sources.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The real file behind a path, or `None` if the path cannot be followed.
    pub fn real(&self, path: &str) -> Option<PathBuf> {
        self.locate(path).ok().map(|location| location.real)
    }

    /// Identifies where links lead `path`, in a way that is the same in every checkout. `None` if
    /// there is no link on the way.
    pub fn via(&self, path: &str, real: &Path) -> Option<Hash> {
        if real.strip_prefix(&self.dir).is_ok_and(|below| below == Path::new(path)) {
            return None;
        }
        Some(Hash::of(self.relative(real).as_bytes()))
    }

    /// An absolute path as the user is shown it: relative if it is in the repository.
    pub fn show(&self, path: &Path) -> String {
        if path.starts_with(self.root()) { self.relative(path) } else { path.display().to_string() }
    }

    /// The way from the tree's folder to an absolute path.
    pub fn relative(&self, path: &Path) -> String {
        let shared = self.dir.iter().zip(path).take_while(|(one, other)| one == other).count();
        // On Windows no relative path leads to another drive.
        if shared == 0 && path.is_absolute() {
            return path.display().to_string();
        }
        let up = "../".repeat(self.dir.iter().count() - shared);
        let down = with_slashes(&path.iter().skip(shared).collect::<PathBuf>());
        format!("{up}{down}")
    }

    pub fn locate(&self, path: &str) -> Result<Location> {
        if path.starts_with('/') || Path::new(path).is_absolute() {
            return Err(Diagnostic::error(Code::BadPath, format!("{path} is an absolute path"))
                .help("use a path relative to the policy")
                .into());
        }
        let location = self.follow(path).map_err(|error| Diagnostic::io("read", path, &error))?;
        let Some(fence) = &self.fence else { return Ok(location) };
        if is_inside(&location.entry, fence)
            && (location.real == location.entry || is_inside(&location.real, fence))
        {
            return Ok(location);
        }
        Err(Diagnostic::error(Code::BadPath, format!("{path} leads outside the project"))
            .help("a project's inputs and outputs stay in its repository and out of .git, also through symbolic links")
            .into())
    }

    fn follow(&self, path: &str) -> io::Result<Location> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let mut entry = self.folder(folder)?;
        match name {
            "" | "." => {}
            ".." => {
                entry.pop();
            }
            // On Windows a name such as `C:x` would replace the whole path, and `.git.` is `.git`.
            name if cfg!(windows) && (name.contains([':', '\\']) || name.ends_with(['.', ' '])) => {
                return Err(ErrorKind::InvalidFilename.into());
            }
            name => entry.push(name),
        }
        let entry_metadata = entry.symlink_metadata();
        let is_below_file =
            entry_metadata.as_ref().is_err_and(|error| portable::is_below_file(&entry, error));
        let entry_metadata = if_present(entry_metadata)?;
        let real = match &entry_metadata {
            Some(metadata) if metadata.is_symlink() => resolve(&entry)?,
            Some(metadata)
                if metadata.is_file()
                    && metadata.len() <= MAX_FOLLOWED_LINK_BYTES
                    && self.fence.is_some() =>
            {
                self.follow_text_links(&entry)?
            }
            _ => entry.clone(),
        };
        let metadata = if real == entry { entry_metadata } else { if_present(real.metadata())? };
        Ok(Location { entry, real, metadata, is_below_file })
    }

    /// With `core.symlinks` off, as is usual on Windows, git writes a link as a file that holds the
    /// target's path. Writing to that file would corrupt the link for everyone else.
    fn follow_text_links(&self, file: &Path) -> io::Result<PathBuf> {
        const MAX_LINKS: usize = 8;
        let mut real = file.to_owned();
        for _ in 0..MAX_LINKS {
            let is_small = real.metadata().is_ok_and(|metadata| metadata.len() <= MAX_FOLLOWED_LINK_BYTES);
            let text = if is_small { fs::read_to_string(&real).unwrap_or_default() } else { String::new() };
            if !may_be_path(text.as_bytes()) {
                return Ok(real);
            }
            let is_link = self.privacy.repository_of(&real).and_then(|git| git.tracks_link(&real));
            let is_link = is_link.map_err(|problems| io::Error::other(problems.0[0].message.clone()))?;
            if !is_link {
                return Ok(real);
            }
            real = resolve(&real.with_file_name(text))?;
        }
        Err(io::Error::other("too many levels of links"))
    }

    fn folder(&self, folder: &str) -> io::Result<PathBuf> {
        if folder.is_empty() {
            return Ok(self.dir.clone());
        }
        if let Some(known) = self.folders.read().unwrap_or_else(PoisonError::into_inner).get(folder) {
            return Ok(known.clone());
        }
        let real = self.follow(folder)?.real;
        self.folders.write().unwrap_or_else(PoisonError::into_inner).insert(folder.to_owned(), real.clone());
        Ok(real)
    }

    /// A file that is not an input of the policy, or `None` if there is none.
    pub fn peek(&self, path: &str) -> Result<Option<File>> {
        self.peek_at(&self.locate(path)?, path)
    }

    /// The same for a path that has been located already.
    pub fn peek_at(&self, location: &Location, path: &str) -> Result<Option<File>> {
        self.read_at(location, path, MAX_OUTPUT_BYTES)
    }

    /// The same with what a plan knows of the path.
    pub(super) fn peek_located(
        &self,
        path: &str,
        real: &Path,
        attributes: Option<Attributes>,
        is_link: bool,
    ) -> Result<Option<File>> {
        let Some(attributes) = attributes else { return Ok(None) };
        self.read_file(path, real, attributes, is_link, MAX_OUTPUT_BYTES)
    }

    fn read_at(&self, location: &Location, name: &str, limit: usize) -> Result<Option<File>> {
        let Some(metadata) = &location.metadata else { return Ok(None) };
        self.read_file(name, &location.real, attributes(metadata), location.entry != location.real, limit)
    }

    fn read_file(
        &self,
        name: &str,
        real: &Path,
        attributes: Attributes,
        linked: bool,
        limit: usize,
    ) -> Result<Option<File>> {
        let Attributes { is_regular_file, size, executable, read_only } = attributes;
        if !is_regular_file {
            return Err(Diagnostic::error(Code::BadPath, format!("{name} is not a regular file")).into());
        }
        if size > limit as u64 {
            let message = format!("{name} is past the limit of {} MiB", limit >> 20);
            return Err(Diagnostic::error(Code::PastLimit, message).into());
        }
        // The size is known, and `take` keeps the standard library from asking for it again.
        let mut bytes = Vec::with_capacity(size as usize + 1);
        let read = fs::File::open(real).and_then(|file| file.take(limit as u64).read_to_end(&mut bytes));
        if if_present(read).map_err(|error| Diagnostic::io("read", name, &error))?.is_none() {
            return Ok(None);
        }
        let file = File { bytes, executable, linked, read_only };
        if self.fence.is_some()
            && may_be_path(&file.bytes)
            && self.privacy.repository_of(real)?.tracks_link(real)?
        {
            let message = format!("{name} is a link that git checked out as text, and too long to follow");
            let help =
                "turn on `core.symlinks` and check the file out again, or give the link a shorter path";
            return Err(Diagnostic::error(Code::BadPath, message).help(help).into());
        }
        Ok(Some(file))
    }

    /// Whether the user keeps a file, the link to it or its content on the disk to themselves.
    pub fn is_private(&self, path: &str) -> Result<bool> {
        let Location { entry, real, .. } = self.locate(path)?;
        let repository = self.privacy.repository_of(&real)?;
        let is_filtered = repository.filters(std::slice::from_ref(&real))?.iter().any(Option::is_some);
        if is_filtered || repository.overlooks(&real)? {
            return Ok(true);
        }
        for name in [entry, real] {
            if let Ok(metadata) = name.symlink_metadata()
                && self.privacy.of(&name, &metadata)?.is_private()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether a path is in the repository at `fence`, and not in git's own folder.
fn is_inside(path: &Path, fence: &Path) -> bool {
    let Ok(below) = path.strip_prefix(fence) else { return false };
    // The second is the short name that Windows gives the folder.
    !below.iter().any(|part| part.eq_ignore_ascii_case(".git") || part.eq_ignore_ascii_case("git~1"))
}

pub(super) fn attributes(metadata: &Metadata) -> Attributes {
    Attributes {
        is_regular_file: metadata.is_file(),
        size: metadata.len(),
        executable: is_executable(metadata),
        read_only: metadata.permissions().readonly(),
    }
}

/// Whether a file's content could be the target of a link. Nearly every real file has a line break.
fn may_be_path(content: &[u8]) -> bool {
    (1..=MAX_LINK_BYTES).contains(&content.len()) && memchr::memchr3(b'\n', b'\0', b'{', content).is_none()
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> bool {
    false
}

/// A relative path as every system writes it.
pub fn with_slashes(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// Only "not found" means absent. A path that goes on below a file leads to nothing as well.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// Like `canonicalize`, for a path whose end, or whose link's target, does not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    if let Some(real) = if_present(dunce::canonicalize(path))? {
        return Ok(real);
    }
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(ErrorKind::NotFound.into());
    };
    match path.read_link() {
        Ok(target) => resolve(&parent.join(target)),
        Err(_) => Ok(resolve(parent)?.join(name)),
    }
}
