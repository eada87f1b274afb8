//! `extends`: a policy laid over others, and the way back from a key to the file that set it.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::additions::{Additions, JoinedValues, Part};
use super::layer::Layer;
use super::overlay::merges;
use super::requires;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::Inputs;
use crate::base::key_path::KeyPath;
use crate::base::source::{Origin, Place, Places, Source};
use crate::format::yaml::Budget;
use crate::pack::builtin;

const MAX_DEPTH: usize = 32;

pub struct Layers {
    /// The layers that are laid over another, topmost first.
    upper: Vec<Layer>,
    /// The lowest layer. Its tree is not kept, since whatever no upper layer sets comes from here. If it
    /// has `include`, `defaults` or additions it is also the last of `upper`, laid over nothing.
    base: Arc<Source>,
    /// The values that no layer has and that were taken from elsewhere, each with its key path.
    supplied: Vec<(KeyPath, Place)>,
    /// The values that `append` or `prepend` has added to.
    joined: JoinedValues,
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
        let (mut layers, mut tree) = Layers::follow_extends(top, inputs, budget)?;
        let mut additions = Additions::default();
        for layer in layers.upper.iter_mut().rev() {
            layer.read_files(inputs, budget, problems)?;
            layer.lay_over(&mut tree, &mut additions, budget, problems)?;
        }
        layers.joined = additions.join(&mut tree, &layers, problems);
        Ok((layers, tree))
    }

    /// The same for a caller who needs no role, and so no role's file.
    pub(super) fn read_without_roles(top: Arc<Source>, inputs: &dyn Inputs) -> Result<(Layers, Value)> {
        let (mut layers, mut tree) = Layers::follow_extends(top, inputs, &Budget::default())?;
        let mut additions = Additions::default();
        for layer in layers.upper.iter_mut().rev() {
            layer.lay_keys(&mut tree, &mut additions, &mut Diagnostics::default());
        }
        layers.joined = additions.join(&mut tree, &layers, &mut Diagnostics::default());
        Ok((layers, tree))
    }

    /// The layers, and the tree that the upper ones are to be laid over.
    fn follow_extends(top: Arc<Source>, inputs: &dyn Inputs, budget: &Budget) -> Result<(Layers, Value)> {
        let mut layers = Layers { upper: Vec::new(), base: top, supplied: Vec::new(), joined: JoinedValues::default() };
        let mut tree = parse_layer(&layers.base, inputs, budget)?;
        while let Some(name) = child(&tree, "extends").and_then(Value::as_str) {
            let source = layers.base.clone();
            let place = Place::value(&source, &["extends"]);
            layers.base = read_parent(&source, name, inputs).map_err(|problems| problems.or_at(&place))?;
            layers.upper.push(Layer::new(source, tree));
            layers.require_an_end().map_err(|problem| problem.at(place))?;
            tree = parse_layer(&layers.base, inputs, budget)?;
        }
        if !Layer::is_plain(&tree) {
            layers.upper.push(Layer::new(layers.base.clone(), tree));
            tree = Value::Object(Map::new());
        }
        Ok((layers, tree))
    }

    /// Refuses a chain of `extends` that has come round to itself, or is too long.
    fn require_an_end(&self) -> std::result::Result<(), Diagnostic> {
        if self.upper.iter().any(|seen| seen.source.origin == self.base.origin) {
            let message = format!("`{}` ends up extending itself", self.base.origin);
            return Err(Diagnostic::error(Code::BadValue, message));
        }
        if self.upper.len() == MAX_DEPTH {
            return Err(Diagnostic::error(Code::PastLimit, format!("past the limit of {MAX_DEPTH} layers")));
        }
        Ok(())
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

    /// Whether the value at a key path was taken from elsewhere, for want of one in the layers.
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
        let place = match parts.iter().find(|part| part.value.as_str().is_some_and(|text| text.contains(words))) {
            Some(part) => part.place.clone(),
            None => self.place(path),
        };
        place.find(words).unwrap_or(place)
    }

    /// Where the value at a key path was written.
    pub fn place(&self, path: &[&str]) -> Place {
        if let Some((_, place)) = self.supplied.iter().find(|(supplied, _)| **supplied == *path) {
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

fn parse_layer(source: &Arc<Source>, inputs: &dyn Inputs, budget: &Budget) -> Result<Value> {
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

/// The layer that `extends: NAME` in `child` means. A bare word is a preset.
fn read_parent(child: &Source, name: &str, inputs: &dyn Inputs) -> Result<Arc<Source>> {
    if !name.contains(['/', '\\', '.']) {
        let (name, text) = builtin::preset(name)?;
        return Ok(Source::new(Origin::Preset(name), text));
    }
    let path = child.origin.resolve(name);
    match inputs.read(&path)? {
        Some(file) => Source::decode(&path, file.bytes),
        None => Err(Diagnostic::error(Code::MissingFile, format!("there is no file {path}")).into()),
    }
}

/// The value of a map's key, in any letter case.
pub(super) fn child<'a>(tree: &'a Value, key: &str) -> Option<&'a Value> {
    let map = tree.as_object()?;
    if let Some(value) = map.get(key) {
        return Some(value);
    }
    let (_, value) = map.iter().find(|(written, _)| written.eq_ignore_ascii_case(key))?;
    Some(value)
}

/// Whether a layer gives the value at `path`. What is not a map replaces all below it.
pub(super) fn sets(tree: &Value, path: &[&str]) -> bool {
    match path.split_first() {
        Some((key, rest)) if merges(tree) => child(tree, key).is_some_and(|value| sets(value, rest)),
        _ => true,
    }
}
