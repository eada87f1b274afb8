//! Follows `extends` from a policy to every layer below it, and puts them in the order to lay them.

use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::Value;

use super::FILE_NAME;
use super::layers::child;
use super::remote::{self, Remote};
use super::requires;
use super::syntax::{Base, GitBase};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::Inputs;
use crate::base::path;
use crate::base::source::{Origin, Place, Source};
use crate::format::yaml::{self, Budget};
use crate::pack::builtin;

const MAX_LAYERS: usize = 32;

/// A policy with all that it extends.
#[derive(Default)]
pub(super) struct Lineage {
    /// Each once, the lowest first. The policy itself is the last.
    pub layers: Vec<Parsed>,
    /// Each once, in the order in which they are first named.
    pub remotes: Vec<Remote>,
    pub warnings: Diagnostics,
}

#[derive(Clone)]
pub(super) struct Parsed {
    pub source: Arc<Source>,
    /// As they are written, but for `extends`.
    pub keys: Value,
    /// The positions of the layers that it names, in its own order.
    pub bases: Vec<usize>,
}

impl Lineage {
    /// Each layer by which a git repository is entered, after all that it extends. They are in the order
    /// that the layer would give them by itself, which the layers around it can change.
    pub fn git_layers(&self) -> Vec<Vec<Parsed>> {
        let folder_of = |layer: &Parsed| path::vendor_folder(layer.source.origin.file()?).map(str::to_owned);
        let mut entries = IndexSet::new();
        for layer in self.layers.iter().rev() {
            for &position in &layer.bases {
                let folder = folder_of(&self.layers[position]);
                if folder.is_some() && folder != folder_of(layer) {
                    entries.insert(position);
                }
            }
        }
        let mut lineages = Vec::new();
        for entry in entries {
            let mut positions = IndexSet::new();
            self.add_with_bases(entry, &mut positions);
            lineages.push(positions.into_iter().map(|position| self.layers[position].clone()).collect());
        }
        lineages
    }

    fn add_with_bases(&self, position: usize, positions: &mut IndexSet<usize>) {
        if !positions.contains(&position) {
            for &base in &self.layers[position].bases {
                self.add_with_bases(base, positions);
            }
            positions.insert(position);
        }
    }
}

/// Makes a repository's files appear in its folder. Only `update` has one.
pub type Fetch<'a> = &'a dyn Fn(&Remote) -> Result<()>;

pub(super) fn follow(
    top: Arc<Source>,
    inputs: &dyn Inputs,
    budget: &Budget,
    fetch: Option<Fetch<'_>>,
) -> Result<Lineage> {
    let mut walk = Walk { inputs, budget, fetch, trail: Vec::new(), lineage: Lineage::default() };
    walk.add(top)?;
    Ok(walk.lineage)
}

struct Walk<'a> {
    inputs: &'a dyn Inputs,
    budget: &'a Budget,
    fetch: Option<Fetch<'a>>,
    /// The layers whose bases are being added.
    trail: Vec<Arc<Source>>,
    lineage: Lineage,
}

impl Walk<'_> {
    /// Adds the bases of a layer, and then the layer. Gives its position.
    fn add(&mut self, source: Arc<Source>) -> Result<usize> {
        let mut keys = parse_layer(&source, self.inputs, self.budget)?;
        let written = child(&keys, "extends").cloned().unwrap_or_default();
        let mut bases = Vec::new();
        if !written.is_null() {
            self.trail.push(source.clone());
            bases = self.add_bases(&source, written)?;
            self.trail.pop();
            remove_extends(&mut keys);
        }
        self.lineage.layers.push(Parsed { source, keys, bases });
        Ok(self.lineage.layers.len() - 1)
    }

    /// Gives their positions.
    fn add_bases(&mut self, source: &Arc<Source>, written: Value) -> Result<Vec<usize>> {
        refuse_credentials(source, &written)?;
        let is_list = written.is_array();
        // A lone base is read as a list of one, but has no index in the file.
        let place = |path: &[&str]| {
            let below = if is_list { path } else { path.get(1..).unwrap_or_default() };
            Place::value(source, &[&["extends"], below].concat())
        };
        let bases: Vec<Base> = yaml::shape(written, &place)?;

        let mut highest = 0;
        let mut positions = Vec::new();
        for (index, base) in bases.iter().enumerate() {
            let index = index.to_string();
            let found = match base {
                Base::Named(name) => self.read_named(source, name),
                Base::Git(git) => self.read_fetched(source, git, &|key| place(&[&index, key])),
            };
            let found = found.map_err(|problems| problems.or_at(&place(&[&index])))?;
            self.require_an_end(&found).map_err(|problem| problem.at(place(&[&index])))?;
            let position = match self.position_of(&found) {
                Some(position) => position,
                None => self.add(found)?,
            };
            if position < highest {
                self.warn_of_order(position, highest, place(&[&index]));
            }
            highest = highest.max(position);
            positions.push(position);
        }
        Ok(positions)
    }

    fn position_of(&self, source: &Source) -> Option<usize> {
        self.lineage.layers.iter().position(|layer| layer.source.origin == source.origin)
    }

    /// Refuses a base that has come round to itself, or is one too many.
    fn require_an_end(&self, base: &Source) -> std::result::Result<(), Diagnostic> {
        if let Some(start) = self.trail.iter().position(|seen| seen.origin == base.origin) {
            let message = format!("{} ends up extending itself", self.name_of(&base.origin));
            let mut names: Vec<_> =
                self.trail[start..].iter().map(|layer| self.name_of(&layer.origin)).collect();
            names.push(self.name_of(&base.origin));
            let help = format!("{} extends {}", names[0], names[1..].join(", which extends "));
            return Err(Diagnostic::error(Code::BadValue, message).help(help));
        }
        if self.trail.len() + self.lineage.layers.len() >= MAX_LAYERS && self.position_of(base).is_none() {
            return Err(Diagnostic::error(Code::PastLimit, format!("past the limit of {MAX_LAYERS} layers")));
        }
        Ok(())
    }

    fn warn_of_order(&mut self, lower: usize, higher: usize, place: Place) {
        let lower = &self.lineage.layers[lower].source.origin;
        let higher = &self.lineage.layers[higher].source.origin;
        let message = format!("`{lower}` is listed after `{higher}`, and does not win over it");
        let help =
            "an earlier base extends it, and a layer is laid only once; list it first, or leave it out";
        let warning = Diagnostic::warning(Code::UnusedEntry, message).help(help).about([lower]);
        self.lineage.warnings.push(warning.at(place));
    }

    /// The layer that `extends: NAME` in `child` means. A bare word is a preset.
    fn read_named(&self, child: &Source, name: &str) -> Result<Arc<Source>> {
        if !name.contains(['/', '\\', '.']) {
            let (name, text) = builtin::preset(name)?;
            return Ok(Source::new(Origin::Preset(name), text));
        }
        let path = child.origin.resolve(name)?;
        if let Some(file) = self.inputs.read(&path)? {
            return Source::decode(&path, file.bytes);
        }
        let problem = Diagnostic::error(Code::MissingFile, format!("there is no file {path}"));
        if name.contains("://") || name.ends_with(".git") {
            return Err(problem
                .help("for a layer from git, write `{ git: URL, ref: REF, path: FILE }`")
                .into());
        }
        Err(problem.into())
    }

    /// The copy of a layer from git. `place` says where one of the entry's keys is written.
    fn read_fetched(
        &mut self,
        child: &Source,
        base: &GitBase,
        place: &dyn Fn(&str) -> Place,
    ) -> Result<Arc<Source>> {
        let parent = self.remote_of(&child.origin);
        let mut remote =
            Remote::new(&base.git, &child.origin, parent).map_err(|problem| problem.at(place("git")))?;
        if let Some(reference) = &base.reference {
            remote = remote.at(reference).map_err(|problem| problem.at(place("ref")))?;
        }
        let folder = remote.folder();
        let file = base.path.as_deref().unwrap_or(FILE_NAME);
        let path = path::beside_in_reach(&format!("{folder}/{FILE_NAME}"), file)
            .map_err(|problem| problem.at(place("path")))?;

        if !self.lineage.remotes.iter().any(|known| known.folder() == folder) {
            if let Some(fetch) = self.fetch {
                fetch(&remote)?;
            }
            self.lineage.remotes.push(remote.clone());
        }
        let Some(copy) = self.inputs.read(&path)? else {
            if self.fetch.is_some() {
                let problem = Diagnostic::error(Code::MissingFile, format!("{remote} has no file {file}"));
                return Err(problem.help("`path` names the layer's file, from the repository's root").into());
            }
            let problem =
                Diagnostic::error(Code::NotFetched, format!("there is no copy of {file} from {remote}"));
            return Err(problem.help("`rolecast update` fetches it").into());
        };
        Source::decode(&path, copy.bytes)
    }

    /// A layer from git is called by its repository, and not by its copy.
    fn name_of(&self, origin: &Origin) -> String {
        match (self.remote_of(origin), origin.file()) {
            (Some(remote), Some(file)) => format!("`{}` of {remote}", &file[remote.folder().len() + 1..]),
            _ => format!("`{origin}`"),
        }
    }

    /// Where a layer was fetched from.
    fn remote_of(&self, origin: &Origin) -> Option<&Remote> {
        let folder = path::vendor_folder(origin.file()?)?;
        self.lineage.remotes.iter().find(|remote| remote.folder() == folder)
    }
}

fn parse_layer(source: &Arc<Source>, inputs: &dyn Inputs, budget: &Budget) -> Result<Value> {
    if let Origin::Preset(name) = source.origin {
        return Ok(builtin::preset_keys(name).clone());
    }
    let tree = requires::parse(source, inputs, budget)?;
    if !tree.is_object() {
        let problem =
            Diagnostic::error(Code::BadValue, "a policy is a map with `version`, `targets` and `roles`")
                .at(Place::span(source, 0..0))
                .help("`rolecast init` writes one");
        return Err(problem.into());
    }
    Ok(tree)
}

/// `extends` belongs to its own layer, and is not inherited. If it is there twice, in different letter
/// case, both stay and are reported as any such key is.
fn remove_extends(keys: &mut Value) {
    let Value::Object(map) = keys else { return };
    let is_extends = |key: &String| key.eq_ignore_ascii_case("extends");
    if map.keys().filter(|key| is_extends(key)).count() == 1 {
        map.retain(|key, _| !is_extends(key));
    }
}

/// This comes before any other complaint about `extends`, which would quote the line.
fn refuse_credentials(source: &Arc<Source>, written: &Value) -> Result<()> {
    let mut secrets = Vec::new();
    for text in texts_in(written) {
        secrets.extend(remote::credentials(text).into_iter().map(str::to_owned));
    }
    if secrets.is_empty() {
        return Ok(());
    }
    let message = format!("a URL under `extends` in {} holds a credential", source.origin);
    let help = "take it out, and revoke it if it was committed; git gets yours from a credential helper or an SSH key";
    let mut problem = Diagnostic::error(Code::Credential, message).help(help);
    // A secret that is written with escapes cannot be blotted out, and then no line is shown.
    if secrets.iter().all(|secret| source.text.contains(secret))
        && let Some(mut place) = Place::value(source, &["extends"]).key().find(&secrets[0])
    {
        place.mask(&secrets);
        problem = problem.at(place);
    }
    Err(problem.into())
}

/// Every text in a value, however deep.
pub(super) fn texts_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(map) => map.values().flat_map(texts_in).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}
