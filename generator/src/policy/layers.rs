//! `extends`: a policy laid over others, and the way back from a key to the file that set it.

use std::sync::Arc;

use serde_json::Value;

use super::overlay::{self, merges};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::Inputs;
use crate::base::source::{Origin, Place, Places, Source};
use crate::base::text;
use crate::format::yaml::{self, Budget};
use crate::pack::builtin;

const MAX_DEPTH: usize = 32;

pub struct Layers {
    /// The layers that extend another, topmost first, each with the keys that it sets.
    upper: Vec<(Arc<Source>, Value)>,
    /// The lowest layer. Its tree is not kept, since whatever no upper layer sets comes from here.
    base: Arc<Source>,
}

impl Places for Layers {
    fn place(&self, path: &[&str]) -> Place {
        Layers::place(self, path)
    }
}

impl Layers {
    /// Reads `top` and all that it extends, and merges them into one tree.
    pub(super) fn read(
        top: Arc<Source>,
        inputs: &dyn Inputs,
        budget: &Budget,
        problems: &mut Diagnostics,
    ) -> Result<(Layers, Value)> {
        let mut layers = Layers { upper: Vec::new(), base: top };
        let mut tree = parse_layer(&layers.base, budget)?;
        while let Some(name) = child(&tree, "extends").and_then(Value::as_str) {
            let source = layers.base.clone();
            let place = Place::value(&source, &["extends"]);
            layers.base = read_parent(&source, name, inputs).map_err(|problems| problems.or_at(&place))?;
            layers.upper.push((source, tree));
            layers.require_an_end().map_err(|problem| problem.at(place))?;
            tree = parse_layer(&layers.base, budget)?;
        }
        for (source, upper) in layers.upper.iter().rev() {
            warn_of_merged_roles(&tree, upper, source, problems);
            for path in overlay::lay(&mut tree, upper) {
                let message = format!("`{path}` is given twice, in different letter case");
                let place = Place::value(source, &path).key();
                problems.push(Diagnostic::error(Code::Duplicate, message).at(place));
            }
        }
        Ok((layers, tree))
    }

    /// Refuses a chain of `extends` that has come round to itself, or is too long.
    fn require_an_end(&self) -> std::result::Result<(), Diagnostic> {
        if self.upper.iter().any(|(seen, _)| seen.origin == self.base.origin) {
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
            Some((source, _)) => source,
            None => &self.base,
        }
    }

    /// The name of that file.
    pub fn name(&self) -> String {
        self.top().origin.to_string()
    }

    /// Where the value at a key path was written.
    pub fn place(&self, path: &[&str]) -> Place {
        for (source, tree) in &self.upper {
            if sets(tree, path) {
                return Place::value(source, path);
            }
        }
        Place::value(&self.base, path)
    }
}

fn parse_layer(source: &Arc<Source>, budget: &Budget) -> Result<Value> {
    let tree = yaml::parse(source, budget)?;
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
fn sets(tree: &Value, path: &[&str]) -> bool {
    match path.split_first() {
        Some((key, rest)) if merges(tree) => child(tree, key).is_some_and(|value| sets(value, rest)),
        _ => true,
    }
}

/// Warns of each role that `upper` writes as if it were new, though `base` has a role of that name.
fn warn_of_merged_roles(base: &Value, upper: &Value, source: &Arc<Source>, warnings: &mut Diagnostics) {
    let (Some(base_roles), Some(Value::Object(roles))) = (child(base, "roles"), child(upper, "roles")) else {
        return;
    };
    for (id, role) in roles {
        if child(role, "description").is_none() || child(role, "instructions").is_none() {
            continue;
        }
        let Some(Value::Object(base_role)) = child(base_roles, id) else { continue };
        let kept: Vec<_> = base_role.keys().filter(|key| child(role, key).is_none()).collect();
        let mut message = if child(base, "routing").is_some() {
            format!("the base has a role `{id}` too, so this one takes its place in the routing")
        } else {
            format!("the base has a role `{id}` too, and the two are merged")
        };
        if !kept.is_empty() {
            message += &format!(", with its {}", text::names(&kept));
        }
        let help =
            format!("rename yours if they are different roles; else add `{}` to `allow`", Code::RoleMerged);
        let place = Place::value(source, &["roles", id]).key();
        warnings.push(Diagnostic::warning(Code::RoleMerged, message).at(place).help(help).about([id]));
    }
}
