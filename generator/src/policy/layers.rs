//! `extends`: a policy laid over others, and the way back from a key to the file that set it.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::additions::{Additions, JoinedValues, Part};
use super::extends::{self, Lineage, Parsed};
use super::layer::Layer;
use super::overlay::merges;
use super::remote::Remote;
use crate::base::diagnostic::{Diagnostics, Result};
use crate::base::inputs::Inputs;
use crate::base::key_path::KeyPath;
use crate::base::source::{Place, Places, Source};
use crate::format::yaml::Budget;

pub struct Layers {
    /// The layers that are laid over another, topmost first.
    upper: Vec<Layer>,
    /// The lowest layer. Its tree is not kept, since whatever no upper layer sets comes from here. If it
    /// has `include`, `defaults` or additions it is also the last of `upper`, laid over nothing.
    base: Arc<Source>,
    /// The values that were taken from elsewhere, such as a profile, each with its key path. The last counts.
    supplied: Vec<(KeyPath, Place)>,
    /// The repositories that layers were fetched from.
    remotes: Vec<Remote>,
    /// The values that `append` or `prepend` has added to.
    joined: JoinedValues,
    /// Each layer from git after all that it extends, until the policy has been held to its bounds.
    pub(super) git_layers: Vec<Vec<Parsed>>,
}

impl Places for Layers {
    fn place(&self, path: &[&str]) -> Place {
        Layers::place(self, path)
    }
}

impl Layers {
    /// Reads `top` with all that it extends and includes, and merges them into one tree.
    pub(super) fn read(
        top: Arc<Source>,
        inputs: &dyn Inputs,
        budget: &Budget,
        problems: &mut Diagnostics,
    ) -> Result<(Layers, Value)> {
        let lineage = extends::follow(top, inputs, budget, None)?;
        let git_layers = lineage.git_layers();
        let Lineage { layers, remotes, warnings } = lineage;
        problems.extend(warnings);
        let (layers, tree) = Layers::of_lineage(layers, inputs, budget, problems)?;
        Ok((Layers { remotes, git_layers, ..layers }, tree))
    }

    /// The same for layers that are parsed already, the lowest first.
    pub(super) fn of_lineage(
        lineage: Vec<Parsed>,
        inputs: &dyn Inputs,
        budget: &Budget,
        problems: &mut Diagnostics,
    ) -> Result<(Layers, Value)> {
        let has_git_layer = lineage.iter().any(|layer| layer.source.origin.is_fetched());
        if has_git_layer {
            // The lowest layer may not be among the upper ones.
            Layer::new(lineage[0].source.clone(), lineage[0].keys.clone()).refuse_twins()?;
        }
        let (mut layers, mut tree) = Layers::stack(lineage);
        let mut additions = Additions::default();
        for layer in layers.upper.iter_mut().rev() {
            layer.read_files(inputs, budget, problems)?;
            if has_git_layer {
                layer.refuse_twins()?;
            }
            layer.lay_over(&mut tree, &mut additions, budget, problems)?;
        }
        layers.joined = additions.join(&mut tree, &layers, problems);
        Ok((layers, tree))
    }

    /// Reads them for a caller who needs no role, and so no role's file.
    pub(super) fn read_without_roles(top: Arc<Source>, inputs: &dyn Inputs) -> Result<(Layers, Value)> {
        let lineage = extends::follow(top, inputs, &Budget::default(), None)?;
        let (mut layers, mut tree) = Layers::stack(lineage.layers);
        let mut additions = Additions::default();
        for layer in layers.upper.iter_mut().rev() {
            layer.lay_keys(&mut tree, &mut additions, &mut Diagnostics::default());
        }
        layers.joined = additions.join(&mut tree, &layers, &mut Diagnostics::default());
        Ok((layers, tree))
    }

    /// The layers, and the tree that the upper ones are to be laid over.
    fn stack(mut layers: Vec<Parsed>) -> (Layers, Value) {
        let base = layers[0].source.clone();
        let tree =
            if Layer::is_plain(&layers[0].keys) { layers.remove(0).keys } else { Value::Object(Map::new()) };
        let upper =
            layers.into_iter().rev().map(|Parsed { source, keys, .. }| Layer::new(source, keys)).collect();
        let layers = Layers {
            upper,
            base,
            supplied: Vec::new(),
            remotes: Vec::new(),
            joined: JoinedValues::default(),
            git_layers: Vec::new(),
        };
        (layers, tree)
    }

    /// The repositories that layers were fetched from.
    pub fn remotes(&self) -> &[Remote] {
        &self.remotes
    }

    /// The file that the user named.
    pub fn top(&self) -> &Arc<Source> {
        match self.upper.first() {
            Some(layer) => &layer.source,
            None => &self.base,
        }
    }

    /// The name of that file.
    pub fn name(&self) -> String {
        self.top().origin.to_string()
    }

    /// Whether one line can stand for a key of many roles.
    pub(super) fn has_defaults(&self) -> bool {
        self.upper.iter().any(Layer::has_defaults)
    }

    pub(super) fn note_supplied(&mut self, path: &[&str], place: Place) {
        self.supplied.push((path.iter().collect(), place));
    }

    /// Forgets afterwards which values `work` has noted as supplied.
    pub(super) fn with_temporary_places<T>(&mut self, work: impl FnOnce(&mut Layers) -> T) -> T {
        let count = self.supplied.len();
        let result = work(self);
        self.supplied.truncate(count);
        result
    }

    /// Whether the value at a key path was taken from elsewhere, and not from the layers.
    pub fn is_supplied(&self, path: &KeyPath) -> bool {
        self.supplied.iter().any(|(supplied, _)| supplied == path)
    }

    /// The items or the pieces of the value at a key path, if `append` or `prepend` has added to it.
    pub fn parts(&self, path: &[&str]) -> Option<&[Part]> {
        self.joined.parts(path)
    }

    /// Where some words stand in the text or the list at a key path. Failing that, where that value is.
    pub fn place_of_words(&self, path: &[&str], words: &str) -> Place {
        let parts = self.parts(path).unwrap_or_default();
        let place =
            match parts.iter().find(|part| part.value.as_str().is_some_and(|text| text.contains(words))) {
                Some(part) => part.place.clone(),
                None => self.place(path),
            };
        place.find(words).unwrap_or(place)
    }

    /// Where the value at a key path was written.
    pub fn place(&self, path: &[&str]) -> Place {
        if let Some((_, place)) = self.supplied.iter().rfind(|(supplied, _)| **supplied == *path) {
            return place.clone();
        }
        if let Some(place) = self.joined.place(path) {
            return place;
        }
        for layer in &self.upper {
            if let Some(place) = layer.place(path) {
                return place;
            }
        }
        Place::value(&self.base, path)
    }
}

/// The value of a map's key, in any letter case.
pub(super) fn child<'a>(tree: &'a Value, key: &str) -> Option<&'a Value> {
    let map = tree.as_object()?;
    if let Some(value) = map.get(key) {
        return Some(value);
    }
    // Names match as they do when layers are laid, or a value would be credited to the wrong file.
    let is_key = |written: &str| {
        if written.is_ascii() && key.is_ascii() {
            written.eq_ignore_ascii_case(key)
        } else {
            written.to_lowercase() == key.to_lowercase()
        }
    };
    let (_, value) = map.iter().find(|(written, _)| is_key(written))?;
    Some(value)
}

/// Whether a layer gives the value at `path`. What is not a map replaces all below it.
pub(super) fn sets(tree: &Value, path: &[&str]) -> bool {
    match path.split_first() {
        Some((key, rest)) if merges(tree) => child(tree, key).is_some_and(|value| sets(value, rest)),
        _ => true,
    }
}
