//! Gathers the packs' outputs into one for each path.

use std::collections::HashMap;
use std::collections::btree_map::Entry;

use super::output::{Desired, Output};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::RelPath;
use crate::pack::Pack;
use crate::plan::lock;

pub(super) struct Outputs<'a> {
    pub desired: Desired,
    /// The last pack to name each path, by the path in lower case, as some file systems see it.
    pub authors: HashMap<String, &'a str>,
    pub problems: Diagnostics,
}

impl<'a> Outputs<'a> {
    pub fn add(&mut self, pack: &'a Pack, rendered: Result<Vec<(RelPath, Output)>>) {
        for (path, output) in self.problems.keep(rendered).unwrap_or_default() {
            self.add_one(pack, path, output);
        }
    }

    fn add_one(&mut self, pack: &'a Pack, path: RelPath, output: Output) {
        let folded = path.as_str().to_lowercase();
        if folded == lock::FILE_NAME {
            return self.problems.push(Diagnostic::error(
                Code::OutputClash,
                format!("the pack `{}` would write over {path}", pack.name),
            ));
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
            let authors: indexmap::IndexSet<_> = earlier.into_iter().chain([pack.name.as_str()]).collect();
            let authors = crate::base::text::names(&Vec::from_iter(authors));
            self.problems.push(
                Diagnostic::error(
                    Code::OutputClash,
                    format!("two outputs of {authors} claim {path}, with {clash}"),
                )
                .help("give one of them another path"),
            );
        }
    }
}
