//! Writes the lines of a `.gitignore` that let a file through.

use std::collections::BTreeMap;

/// Exceptions for some files, which leave all else as ignored as it was.
#[derive(Default)]
pub struct Exceptions {
    /// By path, which puts a folder's lines before those of the files in it.
    lines: BTreeMap<String, String>,
}

impl Exceptions {
    /// `path` is relative to the `.gitignore`, and may end in a `*` pattern. `ignored_part` is the index
    /// of its first part that is ignored.
    pub fn add(&mut self, path: &str, ignored_part: usize) {
        // `[` is the only character that is special in a pattern and allowed in an output's path.
        let path = path.replace('[', "\\[");
        let parts: Vec<_> = path.split('/').collect();
        for end in ignored_part + 1..parts.len() {
            // Git looks for exceptions only in folders that it does not ignore.
            let folder = parts[..end].join("/");
            self.lines.insert(folder.clone(), format!("!/{folder}/\n/{folder}/*\n"));
        }
        self.lines.insert(path.clone(), format!("!/{path}\n"));
    }

    pub fn text(&self) -> String {
        self.lines.values().map(String::as_str).collect()
    }
}
