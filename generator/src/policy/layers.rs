//! `extends`: a policy laid over others, and the way back from a key to the file that set it.

use std::sync::Arc;

use serde_json::Value;

use super::overlay::{self, merges};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::Inputs;
use crate::base::source::{Origin, Place, Places, Source};
use crate::format::yaml::{self, Budget};
use crate::pack::builtin;

const MAX_DEPTH: usize = 32;

pub struct Layers {
    /// The layers that extend another, topmost first, each with the keys that it sets.
    upper: Vec<(Arc<Source>, Value)>,
    /// It needs no tree of its own: whatever no other layer sets, it did.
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
        let mut tree = loop {
            let source = layers.base.clone();
            let tree = yaml::parse(&source, budget)?;
            if !tree.is_object() {
                let problem = Diagnostic::error(
                    Code::BadValue,
                    "a policy is a map with `version`, `targets` and `roles`",
                );
                return Err(problem.at(Place::span(&source, 0..0)).help("`rolecast init` writes one").into());
            }
            let Some(name) = child(&tree, "extends").and_then(Value::as_str) else { break tree };
            let place = Place::value(&source, &["extends"]);
            layers.base = parent(&source, name, inputs).map_err(|problems| problems.or_at(&place))?;
            layers.upper.push((source, tree));
            if layers.upper.iter().any(|(seen, _)| seen.origin == layers.base.origin) {
                return Err(Diagnostic::error(
                    Code::BadValue,
                    format!("`{}` ends up extending itself", layers.base.origin),
                )
                .at(place)
                .into());
            }
            if layers.upper.len() == MAX_DEPTH {
                return Err(Diagnostic::error(
                    Code::PastLimit,
                    format!("past the limit of {MAX_DEPTH} layers"),
                )
                .at(place)
                .into());
            }
        };
        for (source, upper) in layers.upper.iter().rev() {
            warn_of_merged_roles(&tree, upper, source, problems);
            for path in overlay::lay(&mut tree, upper) {
                let message = format!("`{}` is given twice, in different letter case", path.join("."));
                problems
                    .push(Diagnostic::error(Code::Duplicate, message).at(Place::value(source, &path).key()));
            }
        }
        Ok((layers, tree))
    }

    /// The file that the user named.
    pub fn top(&self) -> &Arc<Source> {
        self.upper.first().map_or(&self.base, |(source, _)| source)
    }

    /// The name of that file.
    pub fn name(&self) -> String {
        self.top().origin.to_string()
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
        return Ok(Source::new(Origin::Preset(name), text));
    }
    let file = child.origin.resolve(name);
    let missing =
        || Diagnostics::from(Diagnostic::error(Code::MissingFile, format!("there is no file {file}")));
    Source::decode(&file, inputs.read(&file)?.ok_or_else(missing)?.bytes)
}

pub(super) fn child<'a>(tree: &'a Value, key: &str) -> Option<&'a Value> {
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
        let mut message =
            format!("the base has a role `{id}` too, so this one takes its place in the routing");
        if child(base, "routing").is_none() {
            message = format!("the base has a role `{id}` too, and the two are merged");
        }
        if !kept.is_empty() {
            message += &format!(", with its {}", crate::base::text::names(&kept));
        }
        let help =
            format!("rename yours if they are different roles; else add `{}` to `allow`", Code::RoleMerged);
        let place = Place::value(source, &["roles", id]).key();
        warnings.push(Diagnostic::warning(Code::RoleMerged, message).at(place).help(help).about([id]));
    }
}
