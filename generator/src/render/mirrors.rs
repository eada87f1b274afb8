//! The copies that a policy's mirrors make for one host.

use std::sync::Arc;

use super::Scope;
use super::output::{Block, Output, WholeFile};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::{self, RelPath};
use crate::base::text;
use crate::format::gitignore::Exceptions;
use crate::pack::Pack;
use crate::policy::Policy;
use crate::policy::mirror::{Copied, Mirror};

pub(super) fn copies(
    policy: &Policy,
    pack: &Pack,
    scope: Scope<'_>,
    warnings: &mut Diagnostics,
) -> Result<Vec<(RelPath, Output)>> {
    let mut outputs = Vec::new();
    let Some(spec) = pack.spec() else { return Ok(outputs) };
    for mirror in &policy.mirrors {
        let folder = match (spec.mirrors.get(&mirror.kind), scope) {
            (Some(folders), Scope::Project) => folders.path.as_ref(),
            (Some(folders), Scope::User(_)) => folders.user.as_ref(),
            (None, _) => None,
        };
        let Some(folder) = folder else {
            let message = format!("{} has no place for `{}`, and gets no copies", spec.title, mirror.kind);
            let place = policy.layers.place(&["mirrors", &mirror.kind]).key();
            warnings.push(Diagnostic::note(Code::UnusedEntry, message).at(place));
            continue;
        };
        outputs.extend(copies_in(folder, mirror, pack, scope, warnings)?);
    }
    Ok(outputs)
}

fn copies_in(
    place: &str,
    mirror: &Mirror,
    pack: &Pack,
    scope: Scope<'_>,
    warnings: &mut Diagnostics,
) -> Result<Vec<(RelPath, Output)>> {
    let mut outputs = Vec::new();
    let mut exceptions = IgnoreExceptions::default();
    for (name, folder) in mirror.folders(&pack.name) {
        // The originals may live in one host's own place.
        if scope.is_project() && path::beside("", &format!("{place}/{name}")) == folder.path {
            continue;
        }
        for file in &folder.files {
            let copy = WholeFile {
                bytes: Arc::clone(&file.bytes),
                executable: Some(file.executable),
                is_copy: true,
                ..WholeFile::default()
            };
            outputs.push((RelPath::new(&format!("{place}/{name}/{}", file.path))?, Output::File(copy)));
            if scope.is_project() {
                exceptions.add(name, file);
            }
        }
    }
    let text = exceptions.lines.text();
    if !text.is_empty() {
        let block = Block { text, ..Block::default() };
        outputs.push((RelPath::new(&format!("{place}/.gitignore"))?, Output::Block(block)));
    }
    if !exceptions.out_of_reach.is_empty() {
        let paths: Vec<_> = exceptions.out_of_reach.iter().map(|path| format!("{place}/{path}")).collect();
        let message = format!(
            "the folder's own .gitignore ignores {}, though git tracks the original",
            text::names(&paths)
        );
        let help =
            "`git add --force` the copy, or a clone will lack it; or make that .gitignore let it through";
        warnings.push(Diagnostic::warning(Code::IgnoredCopy, message).help(help).about(paths));
    }
    Ok(outputs)
}

/// The `.gitignore` lines that let git see the copies of files that it tracks against a rule.
#[derive(Default)]
struct IgnoreExceptions {
    lines: Exceptions,
    /// The copies that no line here can help, since a `.gitignore` nearer to them wins.
    out_of_reach: Vec<String>,
}

impl IgnoreExceptions {
    fn add(&mut self, folder: &str, file: &Copied) {
        let Some(ignored) = file.ignored else { return };
        let path = format!("{folder}/{}", file.path);
        let parts = path.split('/').count();
        if ignored.parts_below_rule < parts {
            self.out_of_reach.push(path);
            return;
        }
        // A rule for a folder above the mirrored one is about that place, and does not follow the copy.
        if let Some(ignored_part) = parts.checked_sub(ignored.parts) {
            self.lines.add(&path, ignored_part);
        }
    }
}
