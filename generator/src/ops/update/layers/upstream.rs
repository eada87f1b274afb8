//! A project's files, with each folder of `rolecast.vendor/` read from the commit that was just fetched.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::folder_glob::FolderGlob;
use crate::base::inputs::{File, Inputs, Originals};
use crate::base::path::{self, RelPath};
use crate::plan::lock::{Copies, Pins};
use crate::policy::mirror;
use crate::policy::remote::Remote;
use crate::system::{Fetched, Snapshot, Tree};

pub struct Upstream<'a> {
    tree: &'a Tree,
    /// By their folders.
    repositories: RefCell<HashMap<String, Rc<Repository>>>,
    /// Every file that has been read from one of them.
    copies: RefCell<Copies>,
}

struct Repository {
    remote: Remote,
    /// It comes first, so that its git has ended by the time that the repository is deleted.
    files: Snapshot<'static>,
    fetched: Fetched,
}

impl<'a> Upstream<'a> {
    pub fn new(tree: &'a Tree) -> Upstream<'a> {
        Upstream { tree, repositories: RefCell::default(), copies: RefCell::default() }
    }

    pub fn fetch(&self, remote: &Remote) -> Result<()> {
        let fetched = Fetched::new(remote, self.tree.dir())?;
        let root = Tree::real_folder(fetched.root());
        // A snapshot borrows its tree. There are a few at most, and the process ends soon after.
        let tree = Box::leak(Box::new(Tree::fenced(root.clone(), root)));
        let files = Snapshot::at(tree, &fetched.commit)?.expect("only `HEAD` can be without a commit");
        let repository = Repository { remote: remote.clone(), files, fetched };
        self.repositories.borrow_mut().insert(remote.folder(), Rc::new(repository));
        Ok(())
    }

    /// What has been read, and the pins for it.
    pub fn finish(self) -> Result<(Copies, Pins)> {
        let copies = self.copies.into_inner();
        let mut spellings = HashMap::new();
        for path in copies.keys().flat_map(|file| path::folders_of(file).chain([file.as_str()])) {
            if let Some(other) = spellings.insert(path.to_lowercase(), path)
                && other != path
            {
                let message =
                    format!("{other} and {path} differ only in letter case, and some systems make them one");
                let help = "rename one of them in the layer's repository";
                return Err(Diagnostic::error(Code::BadPath, message).help(help).into());
            }
        }
        let mut pins = Pins::default();
        for repository in self.repositories.into_inner().values() {
            pins.add(&repository.remote, &repository.fetched.commit, &copies);
        }
        Ok((copies, pins))
    }

    /// Asks the repository whose copy `path` lies in, with the path from its root. A folder that belongs to
    /// none is empty, since this run deletes it.
    fn ask<T: Default>(
        &self,
        path: &str,
        question: impl FnOnce(&Snapshot<'_>, &str) -> Result<T>,
    ) -> Result<T> {
        let folder = path::vendor_folder(path).unwrap_or_default();
        let Some(repository) = self.repositories.borrow().get(folder).cloned() else {
            return Ok(T::default());
        };
        let inside = path[folder.len()..].trim_start_matches('/');
        question(&repository.files, inside).map_err(|problems| reworded(problems, inside, &repository.remote))
    }
}

impl Inputs for Upstream<'_> {
    fn read(&self, path: &str) -> Result<Option<File>> {
        if !path::is_vendored(path) {
            return self.tree.read(path);
        }
        if let Some(known) = self.copies.borrow().get(path) {
            return Ok(Some(known.clone()));
        }
        let Some(file) = self.ask(path, read_copy)? else { return Ok(None) };
        self.copies.borrow_mut().insert(path.to_owned(), file.clone());
        Ok(Some(file))
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        if !path::is_vendored(folder) {
            return self.tree.list(folder);
        }
        self.ask(folder, |files, folder| files.list(folder))
    }

    fn originals(&self, glob: &FolderGlob) -> Result<Originals> {
        if !path::is_vendored(&glob.root) {
            return self.tree.originals(glob);
        }
        let files = self.ask(&glob.root, |files, root| files.files(root, Some(glob)))?;
        Ok(mirror::fetched_originals(files, glob))
    }

    fn exists(&self, path: &str) -> bool {
        if path::is_vendored(path) { matches!(self.read(path), Ok(Some(_))) } else { self.tree.exists(path) }
    }
}

/// Refuses a file that no faithful copy can be made of.
fn read_copy(files: &Snapshot<'_>, path: &str) -> Result<Option<File>> {
    let Some(file) = files.read(path)? else { return Ok(None) };
    RelPath::new(path).map_err(|problem| problem.help("rename it in that repository"))?;
    if Snapshot::is_lfs_pointer(&file.bytes) {
        let problem =
            Diagnostic::error(Code::FetchFailed, format!("{path} is kept in Git LFS, which is not fetched"));
        return Err(problem.help("commit it there as a plain file").into());
    }
    Ok(Some(file))
}

/// A snapshot speaks of the user's own clone, and gives advice that cannot be followed here.
fn reworded(mut problems: Diagnostics, path: &str, remote: &Remote) -> Diagnostics {
    for problem in &mut problems.0 {
        if problem.code == Code::MissingSource {
            problem.message = format!("{path} needs a submodule, which is not fetched");
            problem.help = Some("extend the submodule's repository as a layer of its own".to_owned());
        } else if let Some(link) = problem.message.strip_suffix(" leads outside the project") {
            let link = link.trim_start_matches("./").trim_start_matches('/');
            problem.message = format!("{link} leads outside the repository by a link");
            problem.help = Some("a layer from git can name only its own files".to_owned());
        }
        problem.message = format!("in {remote}: {}", problem.message);
    }
    problems
}
