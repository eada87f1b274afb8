//! The template engine, set up strictly: an undefined name, a `none` or a bare list in the output
//! is an error, and so is a template that does not end.

mod filters;

use std::sync::Arc;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Value, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Output, UndefinedBehavior};

use super::{Language, Pack, builtin};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;

/// Steps for one render, plus a share for each role, since a template may list them all. Text
/// costs a step for every 64 bytes.
const FUEL: u64 = 4_000_000;
const FUEL_FOR_A_ROLE: u64 = 2_000;

/// An engine that finds the built-in templates, and those of `packs` by [`Pack::template_name`]. The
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
    find_templates_in(packs, &mut environment);
    environment.set_formatter(|out, _, value| print(out, value));
    filters::add(&mut environment);
    environment.add_function("t", move |phrase: &str, values: Kwargs| translate(language, phrase, &values));
    environment
}

fn find_templates_in(packs: &[Arc<Pack>], environment: &mut Environment<'static>) {
    let loadable = packs.to_vec();
    environment.set_loader(move |name| {
        for pack in &loadable {
            if let Some(source) = pack.template(name) {
                return Ok(Some(source.text.clone()));
            }
        }
        Ok(builtin::template(name).map(str::to_owned))
    });

    // A template names another by its path in the same pack.
    let including = packs.to_vec();
    environment.set_path_join_callback(move |file, parent| {
        for pack in &including {
            if let Some(name) = pack.included_name(file, parent) {
                return name.to_owned().into();
            }
        }
        // The parent may be a built-in pack's template that another pack has borrowed.
        let sibling = format!("{}/{file}", parent.split('/').next().unwrap_or_default());
        let is_borrowed = builtin::template(parent).is_some();
        if is_borrowed && builtin::template(&sibling).is_some() { sibling.into() } else { file.into() }
    });
}

/// Prints the value of `{{ … }}`, if it has one plain form.
fn print(out: &mut Output<'_>, value: &Value) -> Result<(), Error> {
    match value.kind() {
        ValueKind::Bool => out.write_str(if value.is_true() { "true" } else { "false" })?,
        ValueKind::String => out.write_str(value.as_str().unwrap_or_default())?,
        ValueKind::Number => write!(out, "{value}")?,
        // This is what `{{ a if b }}` gives when `b` is false.
        ValueKind::Undefined if value.to_string().is_empty() => {}
        ValueKind::None => return Err(invalid("this value is none; test it with `is not none` first")),
        _ => {
            return Err(invalid(
                "a list or map cannot be printed as it is; use a filter such as `join`, `toml` or `yaml`",
            ));
        }
    }
    Ok(())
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
    let mut innermost = error;
    let mut current = error;
    while let Some(inner) =
        std::error::Error::source(current).and_then(|source| source.downcast_ref::<Error>())
    {
        if inner.name().is_some() {
            innermost = inner;
        }
        current = inner;
    }
    innermost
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
