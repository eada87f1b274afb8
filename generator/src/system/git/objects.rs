//! Reads a repository's objects through one `git cat-file`, which runs for as long as they are needed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::process::{Child, ChildStdout, Stdio};

use super::{Repository, common_dir};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::MAX_BYTES;

pub struct Objects {
    git: Child,
    answers: BufReader<ChildStdout>,
    /// Git's standard error. A pipe could fill up while nothing reads it.
    complaints: File,
}

pub struct Object {
    pub id: String,
    /// `None` if it is past the limit of an input.
    pub content: Option<Vec<u8>>,
}

/// One name in a folder of a commit.
#[derive(Clone)]
pub struct Entry {
    pub kind: Kind,
    pub id: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File { executable: bool },
    Folder,
    Link,
    Submodule,
}

impl Repository {
    pub fn objects(&self) -> Result<Objects, Diagnostic> {
        let start = || -> io::Result<Objects> {
            let complaints = tempfile::tempfile()?;
            let mut command = self.command();
            // Without this, git would take a repository further up for one that is damaged.
            command.args(["--git-dir=.git", "cat-file", "--batch"]);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?);
            let mut git = command.spawn()?;
            let answers = BufReader::new(git.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
            Ok(Objects { git, answers, complaints })
        };
        start().map_err(|error| {
            Diagnostic::io("run", "git", &error).help("only git can read a revision: put it on PATH")
        })
    }

    /// Whether the clone lacks the older part of its history.
    pub fn is_shallow(&self) -> bool {
        common_dir(&self.root).join("shallow").exists()
    }
}

impl Objects {
    /// The object with a name such as `HEAD~1`, which must be on one line. Git never takes it for an option.
    pub fn get(&mut self, name: &str) -> Result<Option<Object>, Diagnostic> {
        self.ask(name).map_err(|error| {
            let mut reason = String::new();
            _ = self.complaints.rewind().and_then(|()| self.complaints.read_to_string(&mut reason));
            let reason = reason.lines().last().map_or(error.to_string(), |line| line.replace("fatal: ", ""));
            Diagnostic::error(Code::Io, format!("git cannot read `{name}`: {reason}"))
        })
    }

    fn ask(&mut self, name: &str) -> io::Result<Option<Object>> {
        let questions = self.git.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        let asked = questions.write_all(format!("{name}\n").as_bytes());
        // Git has given its reason by the time that it closes its output, so that is waited for in any case.
        let mut header = String::new();
        if self.answers.read_line(&mut header)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        asked?;
        // The answer is `ID KIND SIZE`, or else the name with `missing` or `ambiguous`.
        let [id, _, size] = header.split_whitespace().collect::<Vec<_>>()[..] else { return Ok(None) };
        let Ok(size) = size.parse::<usize>() else { return Ok(None) };
        let mut content = None;
        if size <= MAX_BYTES {
            self.answers.read_exact(content.insert(vec![0; size]))?;
        } else {
            io::copy(&mut self.answers.by_ref().take(size as u64), &mut io::sink())?;
        }
        self.answers.skip_until(b'\n')?;
        Ok(Some(Object { id: id.to_owned(), content }))
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // This closes git's input, which ends it.
        _ = self.git.wait();
    }
}

impl Object {
    /// What a tree holds. Each entry is `MODE NAME`, a zero and the bytes of an id.
    pub fn entries(&self) -> BTreeMap<String, Entry> {
        let id_bytes = self.id.len() / 2;
        let mut entries = BTreeMap::new();
        let mut rest = self.content.as_deref().unwrap_or_default();
        while let Some(zero) = memchr::memchr(0, rest)
            && let Some((id, after)) = rest[zero + 1..].split_at_checked(id_bytes)
            && let Some((mode, name)) = String::from_utf8_lossy(&rest[..zero]).split_once(' ')
        {
            let kind = match mode {
                "40000" | "040000" => Kind::Folder,
                "120000" => Kind::Link,
                "160000" => Kind::Submodule,
                mode => Kind::File { executable: mode == "100755" },
            };
            let id = id.iter().map(|byte| format!("{byte:02x}")).collect();
            entries.insert(name.to_owned(), Entry { kind, id });
            rest = after;
        }
        entries
    }
}
