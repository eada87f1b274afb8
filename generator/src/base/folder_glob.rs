//! A glob that names folders, such as `skills/*`.

use glob::{MatchOptions, Pattern};

use super::code::Code;
use super::diagnostic::Diagnostic;
use super::path;
use super::source::Origin;

const OPTIONS: MatchOptions =
    MatchOptions { require_literal_separator: true, require_literal_leading_dot: true, case_sensitive: true };

#[derive(Clone)]
pub struct FolderGlob {
    /// The part before the first wildcard, relative to the policy's folder.
    pub root: String,
    /// The rest. A glob with no wildcard has none, and names its root.
    pattern: Option<Pattern>,
    /// The rest again, part by part, as far as the first `**`.
    leading_parts: Vec<Pattern>,
}

impl FolderGlob {
    /// `glob` as it is written in the file `written_in`.
    pub fn new(written_in: &Origin, glob: &str) -> Result<FolderGlob, Diagnostic> {
        let normal = path::beside("", glob);
        let parts: Vec<&str> = normal.split('/').collect();
        let fixed = parts.iter().take_while(|part| !part.contains(['*', '?', '['])).count();
        let compile = |pattern: &str| {
            Pattern::new(pattern).map_err(|error| {
                Diagnostic::error(Code::BadValue, format!("`{normal}` is not a valid glob: {}", error.msg))
            })
        };
        let (fixed, wild) = parts.split_at(fixed);
        let pattern = if wild.is_empty() { None } else { Some(compile(&wild.join("/"))?) };
        let mut leading_parts = Vec::new();
        for part in wild.iter().take_while(|&&part| part != "**") {
            leading_parts.push(compile(part)?);
        }
        Ok(FolderGlob { root: written_in.resolve(&fixed.join("/")), pattern, leading_parts })
    }

    /// The matching folder that a path below the root lies in, as a prefix of that path.
    pub fn folder_of<'a>(&self, path: &'a str) -> Option<&'a str> {
        let Some(pattern) = &self.pattern else { return Some("") };
        path::folders_of(path).find(|folder| pattern.matches_with(folder, OPTIONS))
    }

    /// Whether a path below the root can be a match, lie in one or lead to one.
    pub fn may_reach(&self, path: &str) -> bool {
        let parts = path.split('/').filter(|part| !part.is_empty());
        parts.zip(&self.leading_parts).all(|(part, pattern)| pattern.matches_with(part, OPTIONS))
    }

    /// A path below the root, made relative to the policy's folder.
    pub fn path_of(&self, below: &str) -> String {
        if self.root.is_empty() || below.is_empty() {
            format!("{}{below}", self.root)
        } else {
            format!("{}/{below}", self.root)
        }
    }
}
