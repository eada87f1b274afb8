//! Mirrors: folders, skills above all, that are copied to each host's place for them.

use std::collections::BTreeMap;
use std::sync::Arc;

use glob::{MatchOptions, Pattern};
use indexmap::{IndexMap, IndexSet};

use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::pack::Pack;
use crate::path;
use crate::policy::{Layers, syntax};
use crate::source::Inputs;

/// The most that all mirrored folders may hold together.
const MAX_BYTES: usize = 512 << 20;

/// Litter that differs between checkouts, and would show as drift on every other machine.
const LITTER: [&str; 5] = [".git", ".DS_Store", "Thumbs.db", "__pycache__", "node_modules"];

pub struct Mirror {
    /// Such as `skills`. A host's pack says where each kind goes.
    pub kind: String,
    shared: Folders,
    variants: IndexMap<String, Folders>,
}

/// By the folder's own name.
type Folders = BTreeMap<String, Folder>;

pub struct Folder {
    /// Relative to the policy's folder.
    pub path: String,
    pub files: Vec<Copied>,
}

pub struct Copied {
    /// Relative to the folder.
    pub path: String,
    pub bytes: Arc<[u8]>,
    pub executable: bool,
}

impl Mirror {
    /// The folders that a host gets, by name: its variants, and the shared ones that have none.
    pub fn folders(&self, host: &str) -> BTreeMap<&String, &Folder> {
        self.shared.iter().chain(self.variants.get(host).into_iter().flatten()).collect()
    }
}

pub fn read(
    written: &IndexMap<String, syntax::Mirror>,
    hosts: &[Arc<Pack>],
    layers: &Layers,
    inputs: &dyn Inputs,
    problems: &mut Diagnostics,
) -> Vec<Mirror> {
    let facts = hosts.iter().filter_map(|pack| pack.manifest.host.as_ref());
    let kinds: IndexSet<_> = facts.flat_map(|facts| facts.mirrors.keys()).collect();
    let mut reader = Reader { layers, inputs, problems, bytes: 0 };
    let mut mirrors = Vec::new();
    for (name, mirror) in written {
        let kind = crate::text::pick("kind of mirror", name, kinds.iter().copied());
        let placed = |unknown: Diagnostic| unknown.at(layers.place(&["mirrors", name]).key());
        let Some(kind) = reader.problems.keep(kind.map_err(placed)) else { continue };
        let shared = reader.folders(&mirror.from, &["mirrors", name, "from"]);
        let variants = mirror
            .hosts
            .iter()
            .map(|(host, globs)| (host.clone(), reader.folders(globs, &["mirrors", name, "hosts", host])));
        mirrors.push(Mirror { kind: kind.to_owned(), shared, variants: variants.collect() });
    }
    mirrors
}

struct Reader<'a> {
    layers: &'a Layers,
    inputs: &'a dyn Inputs,
    problems: &'a mut Diagnostics,
    bytes: usize,
}

impl Reader<'_> {
    fn folders(&mut self, globs: &[String], at: &[&str]) -> Folders {
        let mut folders = Folders::new();
        for (index, glob) in globs.iter().enumerate() {
            let place = self.layers.place(&[at, &[&index.to_string()]].concat());
            let added = self.add(&path::beside(&place.source.name, ""), glob, &mut folders);
            if self.problems.keep(added.map_err(|problems| problems.or_at(&place))) == Some(0) {
                let warning = Diagnostic::warning(format!("`{glob}` matches no folder with files in it"));
                self.problems
                    .push(warning.at(place).help("a glob names the folders to copy, as in `skills/*`"));
            }
        }
        folders
    }

    /// Adds the folders that match `glob` below `base`, and says how many files they have.
    fn add(&mut self, base: &str, glob: &str, folders: &mut Folders) -> Result<usize> {
        let glob = path::beside("", glob);
        let parts: Vec<&str> = glob.split('/').collect();
        let fixed = parts.iter().take_while(|part| !part.contains(['*', '?', '['])).count();
        let root =
            path::beside(&format!("{base}/-")[usize::from(base.is_empty())..], &parts[..fixed].join("/"));
        let pattern = Pattern::new(&parts[fixed..].join("/"))
            .map_err(|error| Diagnostic::error(format!("`{glob}` is not a valid glob: {}", error.msg)))?;
        let options = MatchOptions {
            require_literal_separator: true,
            require_literal_leading_dot: true,
            case_sensitive: true,
        };
        let below = |tail: &str| {
            [root.as_str(), tail].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
        };

        let mut count = 0;
        for file in self.inputs.list(&root)? {
            let mut ends = file.match_indices('/').map(|(at, _)| at);
            let end = if fixed == parts.len() {
                Some(0)
            } else {
                ends.find(|&at| pattern.matches_with(&file[..at], options))
            };
            let Some(end) = end.filter(|_| !file.split('/').any(|part| LITTER.contains(&part))) else {
                continue;
            };
            let path = below(&file[..end]);
            let name = path.rsplit('/').next().unwrap_or_default().to_owned();
            let folder =
                folders.entry(name).or_insert_with(|| Folder { path: path.clone(), files: Vec::new() });
            if folder.path != path {
                return Err(Diagnostic::error(format!(
                    "{} and {path} would be copied to the same place",
                    folder.path
                ))
                .into());
            }
            let content = self.inputs.read(&below(&file))?.unwrap_or_default();
            self.bytes += content.bytes.len();
            if self.bytes > MAX_BYTES {
                return Err(Diagnostic::error(format!(
                    "past the limit of {} MiB of mirrored files",
                    MAX_BYTES >> 20
                ))
                .into());
            }
            let path = file[end..].trim_start_matches('/').to_owned();
            folder.files.push(Copied { path, bytes: content.bytes.into(), executable: content.executable });
            count += 1;
        }
        Ok(count)
    }
}
