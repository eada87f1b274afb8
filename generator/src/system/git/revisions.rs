//! How the work tree differs from a commit, and what a commit holds.

use std::collections::BTreeMap;

use super::{Repository, input_of};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};

pub struct Status {
    /// The commit that is checked out, unless there is none yet.
    pub commit: Option<String>,
    /// The files that differ from it or that git does not track, but for those that it ignores.
    pub dirty: Vec<String>,
}

impl Repository {
    pub fn status(&self) -> Result<Status> {
        // Git would pass a file that looks changed through its filter, which is a program that the
        // repository names. The guard runs outside the sandbox of an agent that could have put it there.
        let mut arguments = Vec::new();
        let filters =
            self.git(&["config", "-z", "--name-only", "--get-regexp", r"^filter\."]).unwrap_or_default();
        for key in filters.split_terminator('\0') {
            if key.contains('=') {
                return Err(
                    Diagnostic::error(Code::Io, format!("git's `{key}` cannot be switched off")).into()
                );
            }
            arguments.extend(["-c".to_owned(), format!("{key}=")]);
        }
        let mut arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        arguments.extend(["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"]);
        arguments.extend(["--untracked-files=all", "--ignore-submodules=dirty"]);
        let listing = self.git(&arguments)?;

        let mut status = Status { commit: None, dirty: Vec::new() };
        for entry in listing.split('\0') {
            if let Some(commit) = entry.strip_prefix("# branch.oid ").filter(|commit| is_object_id(commit)) {
                status.commit = Some(commit.to_owned());
            }
            // The kind of an entry says how many fields stand before its path.
            let fields = match entry.as_bytes().first() {
                Some(b'?') => 1,
                Some(b'1') => 8,
                Some(b'u') => 10,
                _ => continue,
            };
            status.dirty.extend(entry.splitn(fields + 1, ' ').nth(fields).map(str::to_owned));
        }
        Ok(status)
    }

    /// The files that differ between two commits. With no `old` one, these are all that `new` has.
    pub fn changed_between(&self, old: Option<&str>, new: &str) -> Result<Vec<String>> {
        let listing = match old.filter(|old| is_object_id(old)) {
            Some(old) => self.git(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new])?,
            None => self.git(&["ls-tree", "-r", "-z", "--name-only", new])?,
        };
        Ok(listing.split_terminator('\0').map(str::to_owned).collect())
    }

    /// Those of the paths that a commit has, each with its content unless that is past `max_bytes`.
    pub fn files_at(
        &self,
        commit: &str,
        paths: &[&String],
        max_bytes: u64,
    ) -> Result<BTreeMap<String, Option<Vec<u8>>>> {
        let mut files = BTreeMap::new();
        if paths.is_empty() || !is_object_id(commit) {
            return Ok(files);
        }
        // A command line on Windows holds 32,767 characters.
        const PATHS_AT_ONCE: usize = 100;
        let mut listing = String::new();
        for some_paths in paths.chunks(PATHS_AT_ONCE) {
            let mut arguments = vec!["ls-tree", "-z", "--long", commit, "--"];
            arguments.extend(some_paths.iter().map(|path| path.as_str()));
            listing += &self.git(&arguments)?;
        }

        // Each entry is `MODE TYPE OBJECT SIZE<tab>PATH`.
        let mut wanted = Vec::new();
        let mut objects = String::new();
        for (details, path) in listing.split('\0').filter_map(|entry| entry.split_once('\t')) {
            files.insert(path.to_owned(), None);
            if let [_, "blob", object, size] = details.split_whitespace().collect::<Vec<_>>()[..]
                && let Ok(size) = size.parse::<usize>()
                && size as u64 <= max_bytes
            {
                wanted.push((path, size));
                objects += &format!("{object}\n");
            }
        }
        if wanted.is_empty() {
            return Ok(files);
        }

        // With an empty format, each object comes between two line breaks.
        let contents = self.git_bytes(&["cat-file", "--batch="], input_of(&objects)?)?;
        let mut start = 1;
        for (path, size) in wanted {
            files.insert(path.to_owned(), contents.get(start..start + size).map(<[u8]>::to_vec));
            start += size + 2;
        }
        Ok(files)
    }
}

fn is_object_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
