//! Keeps a personal file out of git by the repository's own `info/exclude`, which no commit has.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::git::{common_dir, is_repository};
use super::{Tree, if_present, with_slashes};
use crate::base::diagnostic::{Diagnostic, Result};

/// Whether git would commit a file.
pub enum Exclusion {
    /// Git ignored it already, or there is no repository.
    NotNeeded,
    Added,
    Tracked,
    /// A `.gitignore` has an exception for it, which beats `info/exclude`.
    Overruled,
}

impl Tree {
    /// Has git ignore the file of this name in the tree's folder.
    pub fn exclude_from_git(&self, name: &str) -> Result<Exclusion> {
        if !is_repository(self.root()) {
            return Ok(Exclusion::NotNeeded);
        }
        let file = self.dir().join(name);
        let repository = self.repository();
        if repository.tracks(&file)? {
            return Ok(Exclusion::Tracked);
        }
        let mut on_the_way = file.ancestors().take_while(|path| *path != self.root());
        if on_the_way.any(|path| repository.usual_rules_for(path).ignore(path, path != file).is_some()) {
            return Ok(Exclusion::NotNeeded);
        }

        let list = common_dir(self.root()).join("info").join("exclude");
        let below_root = with_slashes(file.strip_prefix(self.root()).unwrap_or(&file));
        let is_new = add_line(&list, &pattern_for(&below_root))
            .map_err(|error| Diagnostic::io("write", list.display(), &error))?;
        Ok(if is_new { Exclusion::Added } else { Exclusion::Overruled })
    }
}

fn pattern_for(path: &str) -> String {
    let mut pattern = "/".to_owned();
    for c in path.chars() {
        if "\\*?[".contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}

/// Returns false if the file has the line already.
fn add_line(list: &Path, line: &str) -> io::Result<bool> {
    let old = if_present(fs::read(list))?.unwrap_or_default();
    if String::from_utf8_lossy(&old).lines().any(|old_line| old_line == line) {
        return Ok(false);
    }
    fs::create_dir_all(list.parent().unwrap_or(list))?;
    let gap = if old.is_empty() || old.ends_with(b"\n") { "" } else { "\n" };
    fs::File::options()
        .append(true)
        .create(true)
        .open(list)?
        .write_all(format!("{gap}{line}\n").as_bytes())?;
    Ok(true)
}
