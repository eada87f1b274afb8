//! A project's files as one commit has them. Nothing is checked out, and only what is asked for is read.

use std::cell::RefCell;
use std::collections::hash_map::Entry as Slot;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::rc::Rc;

use super::objects::{Entry, Kind, Object, Objects};
use super::{Repository, is_repository};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::folder_glob::FolderGlob;
use crate::base::inputs::{File, Inputs, Original, Originals};
use crate::base::path::file_name;
use crate::base::source::MAX_BYTES;
use crate::base::text;
use crate::policy::mirror;
use crate::system::{Tree, with_slashes};

/// As many as Linux follows in one path.
const MAX_LINKS: usize = 40;

const LFS_POINTER_START: &[u8] = b"version https://git-lfs";

pub struct Snapshot<'a> {
    /// The same project on the disk.
    tree: &'a Tree,
    root: Node,
    /// By the repository's folder, which is empty for the project's own. A submodule has its own git.
    objects: RefCell<HashMap<String, Objects>>,
    /// The entries of each folder that was opened, by its id.
    folders: RefCell<HashMap<String, Rc<BTreeMap<String, Entry>>>>,
}

/// A file or a folder of the commit.
#[derive(Clone)]
struct Node {
    /// From the repository's root, with no link in it.
    path: String,
    /// The folder of the repository that has the object.
    repository: String,
    entry: Entry,
}

impl<'a> Snapshot<'a> {
    /// `None` for `HEAD` in a repository that has no commit yet.
    pub fn at(tree: &'a Tree, revision: &str) -> Result<Option<Snapshot<'a>>> {
        if !is_repository(tree.root()) {
            let problem =
                Diagnostic::error(Code::Usage, "the policy is in no git repository, so it has no revisions");
            return Err(problem.help("`git init` starts one").into());
        }
        if revision.is_empty() || revision.starts_with('-') || revision.contains(char::is_control) {
            return Err(no_revision(revision)
                .help("name a commit, a branch or a tag, such as `HEAD~1`")
                .into());
        }
        let mut objects = tree.repository().objects()?;
        let Some(named) = objects.get(revision)? else {
            if revision == "HEAD" {
                return Ok(None);
            }
            return Err(no_revision(revision).help(how_to_find(revision, tree.repository())).into());
        };
        let Some(top) = objects.get(&format!("{}^{{commit}}^{{tree}}", named.id))? else {
            let problem = Diagnostic::error(Code::Usage, format!("`{revision}` is no commit"));
            return Err(problem.help("name a commit, a branch or a tag; `--policy` names the file").into());
        };
        let entry = Entry { kind: Kind::Folder, id: top.id };
        Ok(Some(Snapshot {
            tree,
            root: Node { path: String::new(), repository: String::new(), entry },
            objects: RefCell::new(HashMap::from([(String::new(), objects)])),
            folders: RefCell::default(),
        }))
    }

    /// The file or folder that a path from the policy's folder leads to, with every link followed.
    fn locate(&self, path: &str) -> Result<Option<Node>> {
        let outside = || {
            Diagnostic::error(Code::BadPath, format!("{path} leads outside the project"))
                .help("a project's inputs stay in its repository, also through symbolic links")
        };
        if path.starts_with('/') {
            return Err(outside().into());
        }
        let folder = with_slashes(self.tree.dir().strip_prefix(self.tree.root()).unwrap_or(Path::new("")));
        // The next part is the last.
        let mut parts: Vec<String> = format!("{folder}/{path}").rsplit('/').map(str::to_owned).collect();
        let mut trail: Vec<Node> = Vec::new();
        let mut links = 0;
        while let Some(part) = parts.pop() {
            if part.is_empty() || part == "." {
                continue;
            }
            if part == ".." {
                trail.pop().ok_or_else(outside)?;
                continue;
            }
            let Some(node) = self.child(trail.last().unwrap_or(&self.root), &part)? else { return Ok(None) };
            if node.entry.kind != Kind::Link {
                trail.push(node);
                continue;
            }
            links += 1;
            if links > MAX_LINKS {
                return Err(
                    Diagnostic::error(Code::BadPath, format!("{path} has too many levels of links")).into()
                );
            }
            let mut target = String::from_utf8_lossy(&self.content(&node)?).into_owned();
            if Path::new(&target).has_root() {
                target =
                    with_slashes(Path::new(&target).strip_prefix(self.tree.root()).map_err(|_| outside())?);
                trail.clear();
            }
            parts.extend(target.rsplit('/').map(str::to_owned));
        }
        Ok(Some(trail.pop().unwrap_or_else(|| self.root.clone())))
    }

    fn child(&self, folder: &Node, name: &str) -> Result<Option<Node>> {
        let Some(entry) = self.entries(folder)?.get(name).cloned() else { return Ok(None) };
        let path = if folder.path.is_empty() { name.to_owned() } else { format!("{}/{name}", folder.path) };
        let repository = if entry.kind == Kind::Submodule { &path } else { &folder.repository };
        Ok(Some(Node { repository: repository.clone(), path, entry }))
    }

    /// A file has none.
    fn entries(&self, folder: &Node) -> Result<Rc<BTreeMap<String, Entry>>> {
        let id = &folder.entry.id;
        if !folder.is_folder() {
            return Ok(Rc::default());
        }
        if let Some(known) = self.folders.borrow().get(id) {
            return Ok(known.clone());
        }
        let entries = Rc::new(self.object(folder, &format!("{id}^{{tree}}"))?.entries());
        self.folders.borrow_mut().insert(id.clone(), entries.clone());
        Ok(entries)
    }

    fn content(&self, file: &Node) -> Result<Vec<u8>> {
        let Some(content) = self.object(file, &file.entry.id)?.content else {
            let message = format!("{} is past the limit of {} MiB", file.path, MAX_BYTES >> 20);
            return Err(Diagnostic::error(Code::PastLimit, message).into());
        };
        Ok(content)
    }

    fn object(&self, node: &Node, name: &str) -> Result<Object> {
        let lacking = || {
            let help = if node.repository.is_empty() {
                "a partial clone leaves old files out, and Rolecast fetches nothing: clone without `--filter`"
            } else {
                "it is in a submodule: run `git submodule update --init`, and fetch that commit there"
            };
            Diagnostic::error(Code::MissingSource, format!("this clone lacks that revision's {}", node.path))
                .help(help)
        };
        let mut all_objects = self.objects.borrow_mut();
        let objects = match all_objects.entry(node.repository.clone()) {
            Slot::Occupied(running) => running.into_mut(),
            Slot::Vacant(slot) => {
                let root = Tree::real_folder(&self.tree.root().join(&node.repository));
                if !root.starts_with(self.tree.root()) || !is_repository(&root) {
                    return Err(lacking().into());
                }
                slot.insert(Repository::at(root).objects()?)
            }
        };
        // Git stops with an error if an object is only to be had by a fetch.
        match objects.get(name) {
            Ok(Some(object)) => Ok(object),
            Ok(None) | Err(_) => Err(lacking().into()),
        }
    }

    /// The files below a folder, relative to it and sorted. With a glob, only those that it takes.
    pub fn files(&self, folder: &str, glob: Option<&FolderGlob>) -> Result<Vec<String>> {
        let mut walk = Walk { snapshot: self, base: folder, glob, trail: Vec::new(), files: Vec::new() };
        if let Some(node) = self.locate(folder)? {
            walk.folder("", &node)?;
        }
        walk.files.sort();
        Ok(walk.files)
    }

    pub fn is_lfs_pointer(content: &[u8]) -> bool {
        content.starts_with(LFS_POINTER_START)
    }

    /// Git LFS commits a pointer in the place of a file. The file on the disk serves if it is that one.
    fn behind_lfs_pointer(&self, path: &str, pointer: &[u8]) -> Option<Vec<u8>> {
        let on_disk = self.tree.peek(path).ok()??.bytes;
        if String::from_utf8_lossy(pointer).contains(&text::sha256(&on_disk)) { Some(on_disk) } else { None }
    }
}

struct Walk<'a> {
    snapshot: &'a Snapshot<'a>,
    base: &'a str,
    glob: Option<&'a FolderGlob>,
    /// The real folders that lead to the one at hand. A link back to one of them would never end.
    trail: Vec<String>,
    files: Vec<String>,
}

impl Walk<'_> {
    /// `prefix` is the folder's path below the base, with a closing `/` unless it is empty.
    fn folder(&mut self, prefix: &str, folder: &Node) -> Result<()> {
        if self.trail.contains(&folder.path) {
            return Ok(());
        }
        self.trail.push(folder.path.clone());
        for (name, entry) in self.snapshot.entries(folder)?.iter() {
            let path = format!("{prefix}{name}");
            if mirror::is_litter(name) || self.glob.is_some_and(|glob| !glob.may_reach(&path)) {
                continue;
            }
            let is_taken = self.glob.is_none_or(|glob| glob.takes(&path));
            let node = if entry.kind == Kind::Link {
                match self.snapshot.locate(&format!("./{}/{path}", self.base)) {
                    Err(_) if !is_taken || self.glob.is_none() => None,
                    located => located?,
                }
            } else {
                self.snapshot.child(folder, name)?
            };
            match node {
                Some(node) if node.is_folder() => self.folder(&format!("{path}/"), &node)?,
                Some(_) if is_taken => self.files.push(path),
                _ => {}
            }
        }
        self.trail.pop();
        Ok(())
    }
}

impl Node {
    fn is_folder(&self) -> bool {
        matches!(self.entry.kind, Kind::Folder | Kind::Submodule)
    }
}

impl Inputs for Snapshot<'_> {
    fn read(&self, path: &str) -> Result<Option<File>> {
        let Some(node) = self.locate(path)? else { return Ok(None) };
        let Kind::File { executable } = node.entry.kind else {
            return Err(Diagnostic::error(Code::BadPath, format!("{path} is not a regular file")).into());
        };
        let mut bytes = self.content(&node)?;
        if Snapshot::is_lfs_pointer(&bytes) {
            bytes = self.behind_lfs_pointer(path, &bytes).unwrap_or(bytes);
        }
        // Elsewhere no file on the disk is executable, whatever the commit says.
        Ok(Some(File { bytes, executable: executable && cfg!(unix), ..File::default() }))
    }

    fn exists(&self, path: &str) -> bool {
        matches!(self.locate(path), Ok(Some(node)) if !node.is_folder())
    }

    fn is_past_revision(&self) -> bool {
        true
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.files(folder, None)
    }

    fn originals(&self, glob: &FolderGlob) -> Result<Originals> {
        let files = self.files(&glob.root, Some(glob))?;
        // As on the disk, a file is private if git passes it through a filter that its copy would not get.
        let mut paths = Vec::new();
        for file in &files {
            let original = self.locate(&glob.path_of(file))?.map(|node| node.path).unwrap_or_default();
            let copy = self.tree.dir().join("copy").join(file_name(&original));
            paths.extend([self.tree.root().join(original), copy]);
        }
        let filters = self.tree.repository().filters(&paths)?;
        let mut originals = Originals::default();
        for (path, filters) in files.into_iter().zip(filters.chunks(2)) {
            if filters[0].is_some() && filters[0] != filters[1] {
                originals.private.push(path);
            } else {
                originals.files.push(Original { path, ignored: None, staged: None });
            }
        }
        Ok(originals)
    }
}

fn no_revision(revision: &str) -> Diagnostic {
    Diagnostic::error(Code::UnknownName, format!("git has no revision `{}`", revision.escape_debug()))
}

fn how_to_find(revision: &str, repository: &Repository) -> &'static str {
    if revision.contains("..") {
        "name one commit, which is compared with the work tree; `git merge-base` finds where a branch began"
    } else if repository.is_shallow() {
        "this clone is shallow: fetch that revision, or all of them with `git fetch --unshallow`"
    } else {
        "name a commit, a branch or a tag; a remote's branch needs its remote, as in `origin/main`"
    }
}
