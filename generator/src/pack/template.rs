//! The template engine, set up strictly: an undefined name, a `none` or a bare list in the output
//! is an error, and so is a template that does not end.

mod filters;

use std::sync::Arc;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Value, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior};

use super::{Language, Pack, builtin};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;

/// Steps for one render, plus a share for each role, since a template may list them all. Text
/// costs a step for every 64 bytes.
const FUEL: u64 = 4_000_000;
const FUEL_FOR_A_ROLE: u64 = 2_000;

/// An engine that finds the shared templates, and those of `packs` by [`Pack::template_name`]. The
/// packs have one between them, so that a shared template is compiled once.
pub fn environment(language: Language, packs: &[Arc<Pack>], roles: usize) -> Environment<'static> {
    let mut environment = Environment::new();
    let syntax =
        SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
    environment.set_syntax(syntax.expect("the default delimiters are valid"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    // Without this a release build does not name the undefined expression.
    environment.set_debug(true);
    environment.set_fuel(Some(FUEL + FUEL_FOR_A_ROLE * roles as u64));
    let (loadable, includers) = (packs.to_vec(), packs.to_vec());
    environment.set_loader(move |name| {
        let own = loadable.iter().find_map(|pack| pack.template(name));
        Ok(own.map(|source| source.text.as_str()).or_else(|| builtin::shared(name)).map(str::to_owned))
    });
    environment.set_path_join_callback(move |file, parent| {
        let pack = includers.iter().find(|pack| pack.template(parent).is_some());
        pack.map_or(file.into(), |pack| pack.template_name(file).to_owned().into())
    });
    environment.set_formatter(|out, _, value| match value.kind() {
        ValueKind::Bool => Ok(out.write_str(if value.is_true() { "true" } else { "false" })?),
        ValueKind::String => Ok(out.write_str(value.as_str().unwrap_or_default())?),
        ValueKind::Number => Ok(write!(out, "{value}")?),
        ValueKind::Undefined if value.to_string().is_empty() => Ok(()),
        ValueKind::None => Err(invalid("this value is none; test it with `is not none` first")),
        _ => Err(invalid(
            "a list or map cannot be printed as it is; use a filter such as `join`, `toml` or `yaml`",
        )),
    });
    filters::add(&mut environment);
    environment.add_function("t", move |phrase: &str, values: Kwargs| translate(language, phrase, &values));
    environment
}

fn invalid(message: &'static str) -> Error {
    Error::new(ErrorKind::InvalidOperation, message)
}

/// The phrase with each `{name}` filled in.
fn translate(language: Language, phrase: &str, values: &Kwargs) -> Result<String, Error> {
    let mut pieces = language.phrase(phrase).split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}').ok_or_else(|| invalid("a `{` in a phrase is not closed"))?;
        filled += &values.get::<Value>(name)?.to_string();
        filled += rest;
    }
    Ok(filled)
}

/// The error in the innermost template, where includes and macros have wrapped it.
pub fn cause(error: &Error) -> &Error {
    let chain = std::iter::successors(Some(error), |error| {
        std::error::Error::source(*error)?.downcast_ref::<Error>()
    });
    chain.filter(|error| error.name().is_some()).last().unwrap_or(error)
}

/// What went wrong in a template. The caller knows where.
pub fn explain(error: &Error) -> Diagnostic {
    let error = cause(error);
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => {
            Diagnostic::error(Code::PastLimit, "this template is past the limit on steps")
                .help("look for a loop that does not end")
        }
        (ErrorKind::InvalidOperation, Some(detail)) => Diagnostic::error(Code::BadTemplate, detail),
        (kind, Some(detail)) => Diagnostic::error(Code::BadTemplate, format!("{kind}: {detail}")),
        (kind, None) => Diagnostic::error(Code::BadTemplate, kind.to_string()),
    }
}
