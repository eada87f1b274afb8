//! A pack's `probe.yaml`, which says how `verify` runs its host offline. Nothing else parses it.

mod syntax;
mod validate;

use std::sync::Arc;

use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value};

pub use self::syntax::*;
pub use self::validate::is_fixed_variable;
use super::{Language, builtin, template};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::source::{Origin, Place, Source};
use crate::format::yaml::{self, Budget};

pub const PROBE_FILE: &str = "probe.yaml";

/// A probe whose keys, templates and expressions are all well formed.
pub struct ProbeFile {
    pub spec: ProbeSpec,
    source: Arc<Source>,
    /// The file as it is written, in which a failing template is looked up.
    tree: serde_json::Value,
    environment: Environment<'static>,
}

/// The text of a built-in pack's probe, if it has one.
pub fn builtin_source(pack: &str) -> Option<Arc<Source>> {
    let path = format!("{pack}/{PROBE_FILE}");
    let text = builtin::file(&path)?;
    Some(Source::new(Origin::BuiltIn(path), text))
}

impl ProbeFile {
    pub fn parse(source: Arc<Source>) -> Result<ProbeFile> {
        let tree = yaml::parse(&source, &Budget::default())?;
        let spec = yaml::shape(tree.clone(), &|path| Place::value(&source, path))?;
        let file = ProbeFile { spec, source, tree, environment: environment() };
        validate::mistakes(&file).stop_on_error()?;
        Ok(file)
    }

    pub fn place(&self, path: &[&str]) -> Place {
        Place::value(&self.source, path)
    }

    /// Where a text of the probe is first written.
    pub fn place_of(&self, text: &str) -> Place {
        Place::value(&self.source, &path_to(text, &self.tree).unwrap_or_default())
    }

    /// Renders one of the probe's templates.
    pub fn fill(&self, template: &str, values: &Value) -> std::result::Result<String, Diagnostic> {
        self.environment.render_str(template, values.clone()).map_err(|error| self.blame(&error, template))
    }

    /// Works out one of the probe's expressions.
    pub fn evaluate(&self, expression: &str, values: &Value) -> std::result::Result<Value, Diagnostic> {
        let compiled = self.environment.compile_expression(expression);
        compiled
            .and_then(|compiled| compiled.eval(values.clone()))
            .map_err(|error| self.blame(&error, expression))
    }

    fn blame(&self, error: &Error, text: &str) -> Diagnostic {
        template::explain(error).at(self.place_of(text))
    }
}

/// A request's shape differs from one model to the next, so a key that it lacks is no error. A
/// misspelt name is still caught, when the file is parsed.
fn environment() -> Environment<'static> {
    let mut environment = template::environment(Language::En, &[], 0);
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    environment.add_filter("from_json", from_json);
    environment
}

fn from_json(text: &Value) -> std::result::Result<Value, Error> {
    if text.is_undefined() {
        return Ok(Value::UNDEFINED);
    }
    let Some(text) = text.as_str() else {
        return Err(Error::new(ErrorKind::InvalidOperation, "this filter takes text"));
    };
    match serde_json::from_str::<serde_json::Value>(text) {
        Ok(data) => Ok(minijinja::value::Serde(data).into()),
        Err(_) => Ok(Value::UNDEFINED),
    }
}

fn path_to(text: &str, value: &serde_json::Value) -> Option<Vec<String>> {
    let children: Vec<(String, &serde_json::Value)> = match value {
        serde_json::Value::String(written) if written == text => return Some(Vec::new()),
        serde_json::Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        serde_json::Value::Object(keys) => keys.iter().map(|(key, item)| (key.clone(), item)).collect(),
        _ => return None,
    };
    for (key, child) in children {
        if let Some(mut path) = path_to(text, child) {
            path.insert(0, key);
            return Some(path);
        }
    }
    None
}
