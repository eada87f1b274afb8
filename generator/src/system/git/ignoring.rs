//! What a repository ignores. The rules are read here, so that git need not be started for each path.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use ignore::gitignore::{self, Gitignore, GitignoreBuilder};

use super::{Repository, common_dir};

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

/// A repository's rules, each file of which is read when it is first needed.
pub struct Ignoring {
    files: RuleFiles,
    /// The personal rules, as far as they can be found without starting git.
    usual: OnceLock<Gitignore>,
    configured: OnceLock<Configured>,
}

/// What follows from git's settings for this checkout.
struct Configured {
    personal: Gitignore,
    /// All rules once more, if git matches them in any letter case.
    in_any_case: Option<(RuleFiles, Gitignore)>,
}

/// Reads the files of rules below a root.
struct RuleFiles {
    root: PathBuf,
    ignores_case: bool,
    /// For each folder that was asked about, the `.gitignore` files in and above it, the nearest first.
    by_folder: RwLock<HashMap<OsString, Vec<Arc<Gitignore>>>>,
}

impl Ignoring {
    pub fn at(root: PathBuf) -> Ignoring {
        let files = RuleFiles { root, ignores_case: false, by_folder: RwLock::default() };
        Ignoring { files, usual: OnceLock::new(), configured: OnceLock::new() }
    }
}

impl Repository {
    /// The rule that ignores this very name. The folders above it are the caller's to ask about.
    pub fn ignores(&self, path: &Path, is_dir: bool) -> Option<IgnoredBy> {
        let Ignoring { files, configured, .. } = &self.ignoring;
        let Configured { personal, in_any_case } = configured.get_or_init(|| self.read_configured_rules());
        if let Some(rule) = files.rules_for(path, personal).ignore(path, is_dir) {
            return Some(rule);
        }
        // Such a match does not hold in a checkout on Linux, so no output may depend on its rule.
        let (files, personal) = in_any_case.as_ref()?;
        files.rules_for(path, personal).ignore(path, is_dir)?;
        Some(IgnoredBy::PersonalRule)
    }

    /// The rules for the names in the folder of `path`, found without starting git. They lack an ignore
    /// file that only the repository's settings or an included file names.
    pub fn usual_rules_for(&self, path: &Path) -> Rules<'_> {
        let Ignoring { files, usual, .. } = &self.ignoring;
        files.rules_for(path, usual.get_or_init(|| files.read_personal(None)))
    }

    fn read_configured_rules(&self) -> Configured {
        let configured = self.git(&["config", "--path", "--get", "core.excludesFile"]).ok();
        let users_file = configured.map(|path| self.root.join(path.trim_end()));
        let mut in_any_case = None;
        if is_set_to_ignore_case(&self.root) {
            let files =
                RuleFiles { root: self.root.clone(), ignores_case: true, by_folder: RwLock::default() };
            let personal = files.read_personal(users_file.clone());
            in_any_case = Some((files, personal));
        }
        Configured { personal: self.ignoring.files.read_personal(users_file), in_any_case }
    }
}

impl RuleFiles {
    fn rules_for<'a>(&self, path: &Path, personal: &'a Gitignore) -> Rules<'a> {
        Rules { shared: self.shared_around(path), personal }
    }

    fn shared_around(&self, path: &Path) -> Vec<Arc<Gitignore>> {
        let Some(folder) = path.parent() else { return Vec::new() };
        if let Some(rules) =
            self.by_folder.read().unwrap_or_else(PoisonError::into_inner).get(folder.as_os_str())
        {
            return rules.clone();
        }
        if !folder.starts_with(&self.root) {
            return Vec::new();
        }
        let mut rules = self.shared_around(folder);
        let file = folder.join(".gitignore");
        // Git does not follow a link here either.
        if file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            rules.insert(0, Arc::new(self.read(folder, [file])));
        }
        self.by_folder.write().unwrap_or_else(PoisonError::into_inner).insert(folder.into(), rules.clone());
        rules
    }

    /// The user's own ignore file, and `info/exclude`.
    fn read_personal(&self, users_file: Option<PathBuf>) -> Gitignore {
        let users_file = users_file.or_else(gitignore::gitconfig_excludes_path);
        let checkouts_file = common_dir(&self.root).join("info/exclude");
        self.read(&self.root, users_file.into_iter().chain([checkouts_file]))
    }

    /// The later file wins, and one that is not there adds nothing.
    fn read(&self, folder: &Path, files: impl IntoIterator<Item = PathBuf>) -> Gitignore {
        let mut builder = GitignoreBuilder::new(folder);
        _ = builder.case_insensitive(self.ignores_case);
        for file in files {
            builder.add(file);
        }
        builder.build().unwrap_or_else(|_| Gitignore::empty())
    }
}

/// Git writes this line itself when it makes a repository on macOS or Windows.
fn is_set_to_ignore_case(root: &Path) -> bool {
    let config = fs::read_to_string(common_dir(root).join("config")).unwrap_or_default();
    config.lines().any(|line| line.trim().eq_ignore_ascii_case("ignorecase = true"))
}
