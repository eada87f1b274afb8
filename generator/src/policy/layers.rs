//! `extends`: a policy laid over others, and the way back from a key to the file that set it.

use std::sync::Arc;

use serde_json::Value;

use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::pack::builtin;
use crate::path;
use crate::source::{Inputs, Place, Source};
use crate::yaml::{self, Budget};

const MAX_DEPTH: usize = 32;

pub struct Layers {
    /// The layers that extend another, topmost first, each with the keys that it sets.
    upper: Vec<(Arc<Source>, Value)>,
    /// It needs no tree of its own: whatever no other layer sets, it did.
    base: Arc<Source>,
}

impl Layers {
    /// Reads `top` and all that it extends, and merges them into one tree.
    pub(super) fn read(top: Arc<Source>, inputs: &dyn Inputs, budget: &Budget) -> Result<(Layers, Value)> {
        let mut layers = Layers { upper: Vec::new(), base: top };
        let mut tree = loop {
            let source = layers.base.clone();
            let tree = yaml::parse(&source, budget)?;
            if !tree.is_object() {
                let problem = Diagnostic::error("a policy is a map with `version`, `targets` and `roles`");
                return Err(problem.at(Place::span(&source, 0..0)).help("`rolecast init` writes one").into());
            }
            let Some(name) = child(&tree, "extends").and_then(Value::as_str) else { break tree };
            let place = Place::value(&source, &["extends"]);
            layers.base = parent(&source, name, inputs).map_err(|problems| problems.or_at(&place))?;
            layers.upper.push((source, tree));
            if layers.upper.iter().any(|(seen, _)| seen.name == layers.base.name) {
                return Err(Diagnostic::error(format!("`{}` ends up extending itself", layers.base.name))
                    .at(place)
                    .into());
            }
            if layers.upper.len() == MAX_DEPTH {
                return Err(Diagnostic::error(format!("past the limit of {MAX_DEPTH} layers"))
                    .at(place)
                    .into());
            }
        };
        layers.upper.iter().rev().for_each(|(_, upper)| lay(&mut tree, upper));
        Ok((layers, tree))
    }

    /// The file that the user named.
    pub fn top(&self) -> &Arc<Source> {
        self.upper.first().map_or(&self.base, |(source, _)| source)
    }

    /// Where the value at a key path was written.
    pub fn place(&self, path: &[&str]) -> Place {
        let setter = self.upper.iter().find(|(_, tree)| sets(tree, path)).map(|(source, _)| source);
        Place::value(setter.unwrap_or(&self.base), path)
    }

    /// Where to point for a key that is missing: at the topmost mention of the map that lacks it.
    pub(super) fn gap(&self, path: &[&str]) -> Place {
        self.place(path).key()
    }
}

fn parent(child: &Source, name: &str, inputs: &dyn Inputs) -> Result<Arc<Source>> {
    if !name.contains(['/', '\\', '.']) {
        let (name, text) = builtin::preset(name)?;
        return Ok(Source::new(format!("<preset>/{name}.yaml"), text));
    }
    let file = path::beside(&child.name, name);
    let missing = || Diagnostics::from(Diagnostic::error(format!("there is no file {file}")));
    Source::decode(&file, inputs.read(&file)?.ok_or_else(missing)?.bytes)
}

fn child<'a>(tree: &'a Value, key: &str) -> Option<&'a Value> {
    let map = tree.as_object()?;
    map.get(key).or_else(|| map.iter().find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|(_, value)| value))
}

/// Whether a layer gives the value at `path`. What is not a map replaces all below it.
fn sets(tree: &Value, path: &[&str]) -> bool {
    match path.split_first() {
        Some((key, rest)) if merges(tree) => child(tree, key).is_some_and(|value| sets(value, rest)),
        _ => true,
    }
}

/// `{ file: … }` and `{ template: … }` are text, and replace like any other.
fn merges(value: &Value) -> bool {
    let is_text = |key: &String| key == "file" || key == "template";
    value.as_object().is_some_and(|map| {
        !(map.len() == 1 && map.iter().all(|(key, value)| is_text(key) && value.is_string()))
    })
}

fn lay(base: &mut Value, upper: &Value) {
    let mergeable = merges(base) && merges(upper);
    let (Value::Object(map), Value::Object(changes), true) = (&mut *base, upper, mergeable) else {
        return base.clone_from(upper);
    };
    let spellings: std::collections::HashMap<_, _> =
        map.keys().map(|key| (key.to_lowercase(), key.clone())).collect();
    let mut removed = std::collections::HashSet::new();
    for (key, change) in changes {
        let own = if map.contains_key(key) { key } else { spellings.get(&key.to_lowercase()).unwrap_or(key) };
        match map.get_mut(own) {
            Some(_) if change.is_null() => drop(removed.insert(own)),
            Some(value) => lay(value, change),
            None => drop(map.insert(key.clone(), change.clone())),
        }
    }
    map.retain(|key, _| !removed.contains(key));
}
