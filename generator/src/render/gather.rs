//! Gathers the packs' outputs into one for each path.

use std::collections::HashMap;
use std::collections::btree_map::Entry;

use super::output::{Desired, Output};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::{self, RelPath};
use crate::base::text;
use crate::pack::Pack;

pub(super) struct Outputs<'a> {
    pub desired: Desired,
    /// The last pack to name each path, by the path in lower case, as some file systems see it.
    authors: HashMap<String, &'a str>,
    pub problems: Diagnostics,
}

impl<'a> Outputs<'a> {
    pub fn new(problems: Diagnostics) -> Self {
        Outputs { desired: Desired::new(), authors: HashMap::new(), problems }
    }

    pub fn add_all(&mut self, pack: &'a Pack, rendered: Result<Vec<(RelPath, Output)>>) {
        for (path, output) in self.problems.keep(rendered).unwrap_or_default() {
            self.add(pack, path, output);
        }
    }

    pub fn add(&mut self, pack: &'a Pack, path: RelPath, output: Output) {
        let folded = path.as_str().to_lowercase();
        if folded == path::LOCK || folded.split('/').next() == Some(path::VENDOR) {
            let message = format!("the pack `{}` would write over {path}", pack.name);
            self.problems.push(Diagnostic::error(Code::OutputClash, message));
            return;
        }
        let earlier = self.authors.insert(folded, &pack.name);
        let combined = match self.desired.entry(path.clone()) {
            Entry::Vacant(entry) if earlier.is_none() => {
                entry.insert(output);
                Ok(())
            }
            Entry::Vacant(_) => Err("paths that differ only in letter case".to_owned()),
            Entry::Occupied(mut entry) => entry.get_mut().combine(output),
        };
        if let Err(clash) = combined {
            let authors = match earlier {
                Some(earlier) if earlier != pack.name => text::names(&[earlier, &pack.name]),
                _ => text::names(&[&pack.name]),
            };
            let message = format!("two outputs of {authors} claim {path}, with {clash}");
            self.problems
                .push(Diagnostic::error(Code::OutputClash, message).help("give one of them another path"));
        }
    }
}
