//! What rules and commands have in common: a name, the hosts that get them, and native keys.

use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::resolve::{Resolver, Written};
use super::values::TemplateValues;
use super::{Layers, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::path::RelPath;
use crate::base::text;

/// Gives each name under `only` its host's own spelling. `known` are the names that a host can have.
pub(super) fn respell_only(
    written: &mut syntax::Policy,
    known: &IndexSet<String>,
    layers: &Layers,
    problems: &mut Diagnostics,
) {
    let of_rules = written.rules.iter_mut().map(|(id, rule)| (["rules", id], &mut rule.only));
    let of_commands = written.commands.iter_mut().map(|(id, command)| (["commands", id], &mut command.only));
    for ([table, id], only) in of_rules.chain(of_commands) {
        let Some(names) = only else { continue };
        if names.is_empty() {
            let problem = Diagnostic::error(Code::BadValue, "`only` names no host");
            let help = format!("name one, or remove `only`; `{id}: null` removes an inherited entry");
            problems.push(problem.at(layers.place(&[table, id, "only"])).help(help));
        }
        for (index, name) in names.iter_mut().enumerate() {
            match text::pick("host", name, known) {
                Ok(spelling) => *name = spelling.to_owned(),
                Err(unknown) => {
                    problems.push(unknown.at(layers.place(&[table, id, "only", &index.to_string()])));
                }
            }
        }
    }
}

pub(super) fn is_for(only: Option<&[String]>, host: &str) -> bool {
    only.is_none_or(|names| names.iter().any(|name| name == host))
}

/// A key of `extra` takes the place of the one with its name, and a null removes that.
pub(super) fn with_extra(mut keys: Map<String, Value>, extra: &Map<String, Value>) -> Map<String, Value> {
    keys.extend(extra.clone());
    keys.retain(|_, value| !value.is_null());
    keys
}

impl Resolver<'_> {
    /// The text of a rule or a command, with LF line endings. It cannot be blank.
    pub(super) fn prompt_text(
        &mut self,
        written: &Written<'_, syntax::Text>,
        values: &TemplateValues,
    ) -> Arc<str> {
        let Some(resolved) = self.text(written, values) else { return Arc::default() };
        if resolved.trim().is_empty() {
            self.report(&written.path, Diagnostic::error(Code::BadValue, "this text is blank"));
        }
        text::lf(&resolved).into()
    }

    /// The `path` that is written at `key`, if there is a sound one.
    pub(super) fn own_path(&mut self, path: Option<&String>, key: &[&str]) -> Option<RelPath> {
        match RelPath::new(path?) {
            Ok(path) => Some(path),
            Err(problem) => {
                self.report(key, problem);
                None
            }
        }
    }
}
