//! From a name in a pack or a setting to the paths that it stands for.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::HostView;

/// Where to look for the matches of a glob in the user's settings.
#[derive(Clone, Copy)]
pub enum Search<'a> {
    Everywhere,
    /// Such a glob can span a whole repository, and often only a few files are in question.
    Among(&'a [PathBuf]),
}

/// `name` is relative to `folder`, absolute, or starts with `~/`.
pub(super) fn expand(view: &HostView<'_>, folder: &Path, name: &str, search: Search<'_>) -> Vec<PathBuf> {
    let Some(wildcard) = name.find(['*', '?']) else {
        return view.site.resolve(folder, name).into_iter().collect();
    };
    let (base, glob) = name.split_at(name[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
    let Some(base) = view.site.resolve(folder, base) else { return Vec::new() };
    let mut paths = match search {
        Search::Among(paths) => paths.to_vec(),
        Search::Everywhere => {
            let files = view.reader.list(&base).unwrap_or_default();
            files.iter().map(|file| base.join(file)).collect()
        }
    };
    paths.retain(|path| path.strip_prefix(&base).is_ok_and(|below| matches(glob, below)));
    paths
}

/// Whether a glob matches a path. The glob may have `{a,b}` in it, which the library does not know.
pub fn matches(glob: &str, path: &Path) -> bool {
    if let Some((head, after)) = glob.split_once('}')
        && let Some((before, choices)) = head.rsplit_once('{')
    {
        return choices.split(',').any(|choice| matches(&format!("{before}{choice}{after}"), path));
    }
    let Ok(pattern) = Pattern::new(glob) else { return false };
    pattern.matches_path_with(path, MatchOptions { require_literal_separator: true, ..MatchOptions::new() })
}

/// The path without `.` and `..`, as a host spells it out before it asks the disk.
pub(super) fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}
