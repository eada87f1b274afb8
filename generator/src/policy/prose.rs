//! Text in a policy: literal, read from a file, or filled in from a template.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind, context};

use super::syntax::{self, Text};
use super::values::TemplateValues;
use super::{Layers, Role};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::Inputs;
use crate::base::key_path::KeyPath;
use crate::base::source::Source;
use crate::format::yaml::Budget;
use crate::pack::template;

pub(super) struct Prose<'a> {
    written: &'a syntax::Policy,
    layers: &'a Layers,
    inputs: &'a dyn Inputs,
    budget: &'a Budget,
    /// It is set up when the first template needs it.
    engine: OnceCell<Environment<'static>>,
    /// By the key that names the file, so that each use is read and counted once for all hosts.
    files: HashMap<KeyPath, Arc<str>>,
    /// Once a limit is hit, the remaining texts are not worth the wait.
    is_past_limit: bool,
}

impl<'a> Prose<'a> {
    pub fn new(
        written: &'a syntax::Policy,
        layers: &'a Layers,
        inputs: &'a dyn Inputs,
        budget: &'a Budget,
    ) -> Self {
        Prose {
            written,
            layers,
            inputs,
            budget,
            engine: OnceCell::new(),
            files: HashMap::new(),
            is_past_limit: false,
        }
    }

    /// The text that is written at `path`.
    pub fn resolve(&mut self, text: &Text, path: &[&str], values: &TemplateValues) -> Result<Arc<str>> {
        match text {
            Text::Literal(text) => Ok(text.clone()),
            // The limit has been reported already.
            _ if self.is_past_limit => Err(Diagnostics::default()),
            Text::File { file } => self.file(file, &[path, &["file"]].concat()),
            Text::Template { template } => self.template(template, &[path, &["template"]].concat(), values),
            Text::Parts(parts) => {
                let mut joined = String::new();
                for (index, part) in parts.iter().enumerate() {
                    let part = self.resolve(part, &[path, &[&index.to_string()]].concat(), values)?;
                    add_paragraph(&mut joined, &part);
                }
                Ok(joined.into())
            }
        }
    }

    /// The instructions, then the limits that the role must keep by itself, then how to reply.
    pub fn prompt(&self, role: &Role) -> Result<Arc<str>> {
        let stated = role.stated_limits();
        if role.returns.is_empty() && stated.is_empty() {
            return Ok(role.instructions.clone());
        }
        let grants = &role.grants;
        let values = context! {
            stated => Serde(stated),
            access => grants.access.map(|access| access.as_str()),
            mcp => Serde(&grants.mcp),
            skills => Serde(&grants.skills),
            turns => grants.turns,
            delegate => grants.may_delegate(),
            delegates_to => Serde(grants.delegate.names()),
            returns => Serde(&role.returns),
        };
        let reply = self.engine().get_template("shared/reply.md.j2").and_then(|reply| reply.render(values));
        let reply = reply.map_err(|error| template::explain(&error))?;
        let mut prompt = role.instructions.to_string();
        add_paragraph(&mut prompt, &reply);
        Ok(prompt.into())
    }

    fn engine(&self) -> &Environment<'static> {
        self.engine
            .get_or_init(|| template::environment(self.written.language, &[], self.written.roles.len()))
    }

    fn file(&mut self, file: &str, path: &[&str]) -> Result<Arc<str>> {
        let key: KeyPath = path.iter().collect();
        if let Some(text) = self.files.get(&key) {
            return Ok(text.clone());
        }
        let place = self.layers.place(path);
        let name = place.source.origin.resolve(file).map_err(|problem| problem.at(place.clone()))?;
        let text = self.read(&name).map_err(|problems| problems.or_at(&place))?;
        self.files.insert(key, text.clone());
        Ok(text)
    }

    fn read(&mut self, name: &str) -> Result<Arc<str>> {
        let Some(file) = self.inputs.read(name)? else {
            let problem = Diagnostic::error(Code::MissingFile, format!("there is no file {name}"));
            return Err(problem.help("the path is relative to the file that names it").into());
        };
        self.spend(file.bytes.len())?;
        Ok(Source::decode(name, file.bytes)?.text.as_str().into())
    }

    fn template(&mut self, template: &str, path: &[&str], values: &TemplateValues) -> Result<Arc<str>> {
        let error = match self.engine().render_str(template, values.0.clone()) {
            Ok(text) => {
                let growth = text.len().saturating_sub(template.len());
                self.spend(growth).map_err(|problem| problem.at(self.layers.place(path)))?;
                return Ok(text.into());
            }
            Err(error) => error,
        };
        self.is_past_limit |= error.kind() == ErrorKind::OutOfFuel;
        // The engine's offsets are in the text as YAML has unfolded it, so the words are looked for.
        let mut place = self.layers.place(path);
        if let Some(words) = error.range().and_then(|range| template.get(range))
            && let Some(found) = place.find(words)
        {
            place = found;
        }
        Err(template::explain(&error).at(place).into())
    }

    fn spend(&mut self, bytes: usize) -> std::result::Result<(), Diagnostic> {
        let spent = self.budget.spend(bytes);
        self.is_past_limit |= spent.is_err();
        spent
    }
}

/// Appends `part` after one blank line.
fn add_paragraph(text: &mut String, part: &str) {
    if part.trim().is_empty() {
        return;
    }
    if !text.is_empty() {
        text.truncate(text.trim_end_matches('\n').len());
        text.push_str("\n\n");
    }
    text.push_str(part);
}
