//! What one git repository ignores and tracks.
//!
//! Ignore rules are read here. Only git can read its index, so the user's own `git` is asked, and
//! only when an answer depends on it.

mod fetch;
mod objects;
mod revisions;
mod snapshot;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::io::{Seek, Write};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use ignore::gitignore::{self, Gitignore, GitignoreBuilder};

pub use self::fetch::Fetched;
pub use self::revisions::Status;
pub use self::snapshot::Snapshot;
use super::tree::with_slashes;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};

pub struct Repository {
    root: PathBuf,
    /// For each folder that was asked about, the `.gitignore` files in and above it, the nearest first.
    shared_rules: RwLock<HashMap<OsString, Vec<Arc<Gitignore>>>>,
    /// `info/exclude`, and the user's own ignore file.
    personal_rules: OnceLock<Gitignore>,
    usual_personal_rules: OnceLock<Gitignore>,
    /// A twin that reads the rules in any letter case, if git does so in this checkout.
    in_any_case: OnceLock<Box<Repository>>,
    ignores_case: bool,
    /// The index below each top-level name, so that a large repository is never listed whole.
    index: Mutex<HashMap<String, Arc<Index>>>,
    /// It is listed whole after all, since it will be asked about all over.
    lists_whole_index: bool,
}

/// By the path in the repository.
type Index = BTreeMap<String, Tracked>;

#[derive(Clone, Copy, PartialEq)]
enum Tracked {
    File,
    Link,
    Submodule,
    /// Git does not look at the file on the disk. A sparse checkout leaves such a file out, and a
    /// user can mark one so to keep an edit of it local.
    SkipWorktree,
    /// The other mark by which users keep an edit local.
    AssumeUnchanged,
}

/// The kind of rule that ignores a path.
#[derive(Clone, Debug, PartialEq)]
pub enum IgnoredBy {
    /// The `.gitignore` in this folder.
    File(PathBuf),
    /// A rule that other checkouts do not have.
    PersonalRule,
}

/// The ignore rules for the names in one folder.
pub struct Rules<'a> {
    /// The nearest `.gitignore` is first.
    shared: Vec<Arc<Gitignore>>,
    personal: &'a Gitignore,
}

impl Rules<'_> {
    pub fn is_empty(&self) -> bool {
        self.shared.is_empty() && self.personal.is_empty()
    }

    pub fn ignore(&self, path: &Path, is_dir: bool) -> Option<IgnoredBy> {
        for rules in &self.shared {
            match rules.matched(path, is_dir) {
                ignore::Match::Ignore(_) => return Some(IgnoredBy::File(rules.path().to_owned())),
                ignore::Match::Whitelist(_) => return None,
                ignore::Match::None => {}
            }
        }
        if self.personal.matched(path, is_dir).is_ignore() { Some(IgnoredBy::PersonalRule) } else { None }
    }
}

pub fn is_repository(dir: &Path) -> bool {
    dir.join(".git").exists()
}

/// The main checkout of the repository, if `root` is a linked worktree of it.
pub fn main_checkout(root: &Path) -> Option<PathBuf> {
    let git_dir = dunce::canonicalize(git_dir(root)).ok()?;
    let worktrees = git_dir.parent()?;
    if !worktrees.ends_with(".git/worktrees") {
        return None;
    }
    Some(worktrees.parent()?.parent()?.to_owned())
}

/// The roots of all the checkouts of the repository in `root`. Git also lists a linked worktree that
/// has been deleted, until it is pruned.
pub fn checkouts(root: &Path) -> Vec<PathBuf> {
    let mut roots = vec![root.to_owned()];
    roots.extend(main_checkout(root));
    let Ok(worktrees) = fs::read_dir(common_dir(root).join("worktrees")) else { return roots };
    for worktree in worktrees.flatten() {
        let Ok(pointer) = fs::read_to_string(worktree.path().join("gitdir")) else { continue };
        if let Some(linked) = worktree.path().join(pointer.trim()).parent() {
            // The path may be relative.
            roots.push(dunce::canonicalize(linked).unwrap_or_else(|_| linked.to_owned()));
        }
    }
    roots
}

/// In a worktree or a submodule, `.git` is a file that names the folder.
fn git_dir(root: &Path) -> PathBuf {
    let pointer = fs::read_to_string(root.join(".git")).unwrap_or_default();
    root.join(pointer.strip_prefix("gitdir:").map_or(".git", str::trim))
}

/// The part of git's folder that all worktrees of a repository share.
pub(super) fn common_dir(root: &Path) -> PathBuf {
    let git_dir = git_dir(root);
    let pointer = fs::read_to_string(git_dir.join("commondir")).unwrap_or_default();
    git_dir.join(pointer.trim())
}

/// Git writes this line itself when it makes a repository on macOS or Windows.
fn is_set_to_ignore_case(root: &Path) -> bool {
    let config = fs::read_to_string(common_dir(root).join("config")).unwrap_or_default();
    config.lines().any(|line| line.trim().eq_ignore_ascii_case("ignorecase = true"))
}

impl Repository {
    /// A folder that is no repository serves too: its `.gitignore` files count, and nothing is tracked.
    pub fn at(root: PathBuf) -> Repository {
        Repository {
            root,
            shared_rules: RwLock::default(),
            personal_rules: OnceLock::new(),
            usual_personal_rules: OnceLock::new(),
            in_any_case: OnceLock::new(),
            ignores_case: false,
            index: Mutex::default(),
            lists_whole_index: false,
        }
    }

    /// The same for many projects at once, which then share one run of git.
    pub fn shared(root: PathBuf) -> Arc<Repository> {
        Arc::new(Repository { lists_whole_index: true, ..Repository::at(root) })
    }

    /// The rule that ignores this very name. The folders above it are the caller's to ask about.
    pub fn ignores(&self, path: &Path, is_dir: bool) -> Option<IgnoredBy> {
        let personal = self.personal_rules.get_or_init(|| {
            let configured = self.git(&["config", "--path", "--get", "core.excludesFile"]).ok();
            let users_file = configured.map(|path| self.root.join(path.trim_end()));
            if is_set_to_ignore_case(&self.root) {
                let mut twin = Repository { ignores_case: true, ..Repository::at(self.root.clone()) };
                twin.personal_rules = OnceLock::from(twin.read_personal_rules(users_file.clone()));
                self.in_any_case.get_or_init(|| Box::new(twin));
            }
            self.read_personal_rules(users_file)
        });
        if let Some(rule) = self.rules_for(path, personal).ignore(path, is_dir) {
            return Some(rule);
        }
        // Such a match does not hold in a checkout on Linux, so no output may depend on its rule.
        self.in_any_case.get()?.ignores(path, is_dir)?;
        Some(IgnoredBy::PersonalRule)
    }

    /// The rules for the names in the folder of `path`, found without starting git. They lack an ignore
    /// file that only the repository's settings or an included file names.
    pub fn usual_rules_for(&self, path: &Path) -> Rules<'_> {
        self.rules_for(path, self.usual_personal_rules.get_or_init(|| self.read_personal_rules(None)))
    }

    fn rules_for<'a>(&self, path: &Path, personal: &'a Gitignore) -> Rules<'a> {
        Rules { shared: self.shared_rules_around(path), personal }
    }

    fn shared_rules_around(&self, path: &Path) -> Vec<Arc<Gitignore>> {
        let Some(folder) = path.parent() else { return Vec::new() };
        if let Some(rules) =
            self.shared_rules.read().unwrap_or_else(PoisonError::into_inner).get(folder.as_os_str())
        {
            return rules.clone();
        }
        if !folder.starts_with(&self.root) {
            return Vec::new();
        }
        let mut rules = self.shared_rules_around(folder);
        let file = folder.join(".gitignore");
        // Git does not follow a link here either.
        if file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            rules.insert(0, Arc::new(self.read_rules(folder, [file])));
        }
        self.shared_rules
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(folder.into(), rules.clone());
        rules
    }

    fn read_personal_rules(&self, users_file: Option<PathBuf>) -> Gitignore {
        let users_file = users_file.or_else(gitignore::gitconfig_excludes_path);
        let checkouts_file = common_dir(&self.root).join("info/exclude");
        self.read_rules(&self.root, users_file.into_iter().chain([checkouts_file]))
    }

    /// The later file wins, and one that is not there adds nothing.
    fn read_rules(&self, folder: &Path, files: impl IntoIterator<Item = PathBuf>) -> Gitignore {
        let mut builder = GitignoreBuilder::new(folder);
        _ = builder.case_insensitive(self.ignores_case);
        for file in files {
            builder.add(file);
        }
        builder.build().unwrap_or_else(|_| Gitignore::empty())
    }

    /// Whether git tracks this file, or anything in this folder.
    pub fn tracks(&self, path: &Path) -> Result<bool> {
        let name = self.name_of(path);
        let index = self.index_around(&name)?;
        Ok(index.contains_key(&name) || entries_below(&index, &name).next().is_some())
    }

    /// Whether git has a symbolic link here, whatever is on the disk.
    pub fn tracks_link(&self, path: &Path) -> Result<bool> {
        let name = self.name_of(path);
        Ok(self.index_around(&name)?.get(&name) == Some(&Tracked::Link))
    }

    /// Whether git has been told to overlook changes to this file.
    pub fn overlooks(&self, path: &Path) -> Result<bool> {
        let name = self.name_of(path);
        let index = self.index_around(&name)?;
        Ok(matches!(index.get(&name), Some(Tracked::SkipWorktree | Tracked::AssumeUnchanged)))
    }

    /// The content that git's index has for a file.
    pub fn staged_content(&self, path: &Path) -> Result<Vec<u8>> {
        let object = format!(":0:{}", self.name_of(path));
        Ok(self.git_bytes(&["cat-file", "blob", &object], Stdio::null())?)
    }

    /// For each path, the filter that git passes its content through on the way into a commit. That is
    /// how git-crypt and its kin encrypt. Git LFS hides nothing, and does not count.
    pub fn filters(&self, paths: &[PathBuf]) -> Result<Vec<Option<String>>> {
        if !self.may_filter(paths) {
            return Ok(vec![None; paths.len()]);
        }
        let names: String = paths.iter().map(|path| self.name_of(path) + "\0").collect();
        let answer = self.git_bytes(&["check-attr", "-z", "--stdin", "filter"], input_of(&names)?)?;

        // Each path is answered with its name, the attribute's name and the value.
        let mut filters = Vec::new();
        for value in String::from_utf8_lossy(&answer).split('\0').skip(2).step_by(3) {
            if ["unspecified", "unset", "lfs"].contains(&value) {
                filters.push(None);
            } else {
                filters.push(Some(value.to_owned()));
            }
        }
        Ok(filters)
    }

    /// Whether an attributes file that applies to one of these paths speaks of a filter. Few do, and
    /// git need not be started for the rest.
    fn may_filter(&self, paths: &[PathBuf]) -> bool {
        let mut files = BTreeSet::from([common_dir(&self.root).join("info/attributes")]);
        for path in paths {
            for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root)) {
                if !files.insert(folder.join(".gitattributes")) {
                    break;
                }
            }
        }
        let names_filter = |file: &PathBuf| {
            fs::read_to_string(file).is_ok_and(|rules| rules.replace("filter=lfs", "").contains("filter="))
        };
        is_repository(&self.root) && files.iter().any(names_filter)
    }

    /// Whether the repository has a way to leave tracked files off the disk.
    pub fn may_be_partial(&self) -> bool {
        self.root.join(".gitmodules").exists() || git_dir(&self.root).join("info/sparse-checkout").exists()
    }

    /// What git tracks in or around a folder and has not checked out, each with the reason.
    pub fn absent_around(&self, folder: &Path) -> Result<Vec<(PathBuf, Absence)>> {
        let name = self.name_of(folder);
        let index = self.index_around(&name)?;
        let ends = name.match_indices('/').map(|(end, _)| end).chain([name.len()]);
        let above = ends.filter_map(|end| index.get_key_value(&name[..end]));
        let mut absent = Vec::new();
        for (name, tracked) in above.chain(entries_below(&index, &name)) {
            let path = self.root.join(name);
            if *tracked == Tracked::Submodule && is_empty_or_absent(&path) {
                absent.push((path, Absence::Submodule));
            } else if *tracked == Tracked::SkipWorktree && !path.exists() {
                absent.push((path, Absence::SparseCheckout));
            }
        }
        Ok(absent)
    }

    fn name_of(&self, path: &Path) -> String {
        with_slashes(path.strip_prefix(&self.root).unwrap_or(path))
    }

    /// The part of the index that has the same top-level name as `name`.
    fn index_around(&self, name: &str) -> Result<Arc<Index>> {
        let top = match name.split('/').next() {
            Some(top) if !top.is_empty() && !self.lists_whole_index => top,
            _ => ".",
        };
        let mut known = self.index.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = known.get(top) {
            return Ok(index.clone());
        }
        let mut index = Index::new();
        if git_dir(&self.root).join("index").exists() {
            let listing = self.git(&["ls-files", "-z", "-v", "--stage", "--", top])?;
            index.extend(listing.split('\0').filter_map(parse_entry));
        } else if self.root.join(".gitmodules").is_file() {
            // An unpacked archive has no index, and still says which of its folders are submodules.
            let arguments = ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$"];
            for entry in self.git(&arguments).unwrap_or_default().split('\0') {
                if let Some((_, path)) = entry.split_once('\n') {
                    index.insert(path.to_owned(), Tracked::Submodule);
                }
            }
        }
        let index = Arc::new(index);
        known.insert(top.to_owned(), index.clone());
        Ok(index)
    }

    /// The output of a git command that only reads.
    fn git(&self, arguments: &[&str]) -> std::result::Result<String, Diagnostic> {
        let output = self.git_bytes(arguments, Stdio::null())?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    /// Git, for a command that only reads.
    fn command(&self) -> Command {
        let mut command = git_command(&self.root);
        // A repository's settings could make these commands run a monitor, a hook on a refreshed index, or
        // a fetch. With those off, a checkout that belongs to another user, as is usual in CI, is safe to read.
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_ALLOW_PROTOCOL", "");
        command.args(["-c", "core.fsmonitor=false", "-c", "safe.directory=*", "--literal-pathspecs"]);
        command
    }

    fn git_bytes(&self, arguments: &[&str], input: Stdio) -> std::result::Result<Vec<u8>, Diagnostic> {
        let output = self.command().stdin(input).args(arguments).output().map_err(|error| {
            Diagnostic::io("run", "git", &error)
                .help("only git can tell which files it tracks: put it on PATH")
        })?;
        if !output.status.success() {
            let reason = String::from_utf8_lossy(&output.stderr);
            return Err(Diagnostic::error(
                Code::Io,
                format!("git {} failed: {}", arguments[0], reason.trim()),
            ));
        }
        Ok(output.stdout)
    }
}

/// The user's git, to be run in `folder`. A hook is told where the parts of its own repository are, and
/// this may be another, so those variables are left out.
fn git_command(folder: &Path) -> Command {
    const PLACES: [&str; 11] = [
        "GIT_DIR",
        "GIT_COMMON_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_QUARANTINE_PATH",
        "GIT_SHALLOW_FILE",
        "GIT_GRAFT_FILE",
        "GIT_NAMESPACE",
        "GIT_PREFIX",
    ];
    let mut command = Command::new("git");
    command.current_dir(folder);
    for variable in PLACES {
        command.env_remove(variable);
    }
    command
}

/// A pipe could fill up while git waits for its output to be read, and a file cannot.
fn input_of(text: &str) -> std::result::Result<Stdio, Diagnostic> {
    let write = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(text.as_bytes())?;
        file.rewind()?;
        Ok(file)
    };
    write().map(Stdio::from).map_err(|error| Diagnostic::io("write", "a list for git", &error))
}

fn is_empty_or_absent(folder: &Path) -> bool {
    match fs::read_dir(folder) {
        Ok(mut entries) => entries.next().is_none(),
        Err(_) => true,
    }
}

/// Why something that git tracks is not on the disk.
#[derive(Clone, Copy)]
pub enum Absence {
    Submodule,
    SparseCheckout,
}

/// Reads `TAG MODE OBJECT STAGE<tab>PATH`.
fn parse_entry(entry: &str) -> Option<(String, Tracked)> {
    let (details, path) = entry.split_once('\t')?;
    let mut details = details.split(' ');
    let tracked = match (details.next()?, details.next()?) {
        ("S" | "s", _) => Tracked::SkipWorktree,
        (_, "120000") => Tracked::Link,
        (_, "160000") => Tracked::Submodule,
        ("h", _) => Tracked::AssumeUnchanged,
        _ => Tracked::File,
    };
    Some((path.to_owned(), tracked))
}

fn entries_below<'a>(
    index: &'a Index,
    folder: &str,
) -> impl Iterator<Item = (&'a String, &'a Tracked)> + use<'a> {
    let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    let from_prefix = index.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
    from_prefix.take_while(move |(name, _)| name.starts_with(&prefix))
}
