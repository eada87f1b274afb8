//! A glob that names folders, such as `skills/*`, or the Markdown files in them, such as `roles/*.md`.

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
    /// Set if it names files.
    files: Option<Files>,
}

#[derive(Clone)]
struct Files {
    written_in: Origin,
    exceptions: Vec<FolderGlob>,
}

pub fn is_markdown(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("md"))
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
        Ok(FolderGlob { root: written_in.resolve(&fixed.join("/"))?, pattern, leading_parts, files: None })
    }

    /// A glob for Markdown files, less those that the `exceptions` name or hold.
    pub fn of_markdown(
        written_in: &Origin,
        glob: &str,
        exceptions: Vec<FolderGlob>,
    ) -> Result<FolderGlob, Diagnostic> {
        let files = Some(Files { written_in: written_in.clone(), exceptions });
        Ok(FolderGlob { files, ..FolderGlob::new(written_in, glob)? })
    }

    /// For a glob that names files: the text that it is written in.
    pub fn files_for(&self) -> Option<&Origin> {
        Some(&self.files.as_ref()?.written_in)
    }

    pub fn has_wildcard(&self) -> bool {
        self.pattern.is_some()
    }

    /// Whether a path below the root is a file that the glob names, or lies in a folder that it names.
    pub fn takes(&self, path: &str) -> bool {
        let Some(files) = &self.files else { return self.folder_of(path).is_some() };
        if !is_markdown(path) || !self.matches(path) {
            return false;
        }
        let whole_path = self.path_of(path);
        !files.exceptions.iter().any(|exception| exception.covers(&whole_path))
    }

    fn matches(&self, path: &str) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.matches_with(path, OPTIONS))
    }

    /// Whether the glob names a path that is relative to the policy's folder, or a folder above it.
    fn covers(&self, path: &str) -> bool {
        if path == self.root {
            return !self.has_wildcard();
        }
        let below =
            if self.root.is_empty() { Some(path) } else { path.strip_prefix(&format!("{}/", self.root)) };
        below.is_some_and(|below| self.matches(below) || self.folder_of(below).is_some())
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
