//! Keeps what git ignores out of the inputs. Such a file is not in other checkouts, where its copy
//! would be drift, and it may be a secret, which its copy would not keep out of git.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;

/// `files` are relative to `folder`, which lies in `repository`. That the folder itself is ignored
/// does not count, since the policy names it.
pub(super) fn drop_ignored(files: &mut Vec<String>, folder: &Path, repository: &Path) {
    let mut rules: HashMap<PathBuf, Gitignore> = HashMap::new();
    let mut is_ignored = |path: &Path, is_dir: bool| {
        let owners = path.ancestors().skip(1).take_while(|owner| owner.starts_with(repository));
        let mut verdicts = owners.map(|owner| {
            let rules = rules.entry(owner.to_owned()).or_insert_with(|| {
                // Git does not follow a link here either.
                let file = Some(owner.join(".gitignore"))
                    .filter(|file| file.symlink_metadata().is_ok_and(|found| found.is_file()));
                file.map_or_else(Gitignore::empty, |file| Gitignore::new(file).0)
            });
            rules.matched(path, is_dir).map(drop)
        });
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|nearest| nearest.is_ignore())
    };
    files.retain(|file| {
        let path = folder.join(file);
        !path.ancestors().take_while(|part| *part != folder).any(|part| is_ignored(part, part != path))
    });
}
