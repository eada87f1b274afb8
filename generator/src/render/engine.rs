//! Runs one pack's templates and expressions, and turns their errors into places in the pack.

use std::ops::Range;
use std::sync::Arc;

use minijinja::{Environment, Error, ErrorKind, Expression, Template, Value};

use super::{Scope, undefined};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::path::RelPath;
use crate::base::source::{Place, Source};
use crate::pack::{self, Pack, builtin, template};

pub(super) struct Engine<'a> {
    pub pack: &'a Pack,
    pub environment: &'a Environment<'a>,
}

/// One entry of a manifest's `outputs`, in one scope.
pub(super) struct OutputSpec<'a> {
    engine: &'a Engine<'a>,
    pub output: &'a pack::Output,
    /// Its index among the manifest's outputs.
    index: String,
    /// The manifest's key for the path in this scope: `path` or `user`.
    path_key: &'static str,
    path_template: &'a str,
    /// It is the pack's first file for each role, which is the one that the host loads.
    pub is_role_file: bool,
}

/// An output's `when` and path, compiled once for all roles.
pub(super) struct PathRule<'a> {
    spec: &'a OutputSpec<'a>,
    when: Option<Condition<'a>>,
    path: Template<'a, 'a>,
}

pub(super) struct Condition<'a> {
    expression: Expression<'a, 'a>,
    text: &'a str,
    place: Place,
}

impl<'a> Engine<'a> {
    /// The outputs that have a path in this scope.
    pub fn output_specs(&'a self, scope: Scope<'_>) -> Vec<OutputSpec<'a>> {
        let role_file = self.pack.role_file();
        let mut specs = Vec::new();
        for (index, output) in self.pack.manifest.outputs.iter().enumerate() {
            let (path_key, template) = match scope {
                Scope::Project => ("path", &output.path),
                Scope::User(_) => ("user", &output.user),
            };
            let Some(path_template) = template else { continue };
            let is_role_file = role_file.is_some_and(|role_file| std::ptr::eq(role_file, output));
            specs.push(OutputSpec {
                engine: self,
                output,
                index: index.to_string(),
                path_key,
                path_template,
                is_role_file,
            });
        }
        specs
    }

    /// Renders a template that stands in the manifest at the key path `key`.
    pub fn inline(&self, template: &str, key: &[&str], values: Value) -> Result<String> {
        let rendered = self.environment.render_str(template, values.clone());
        Ok(rendered.map_err(|error| self.blame_run(&error, template, key, &values))?)
    }

    pub fn condition(&'a self, text: &'a str, key: &[&str]) -> Result<Condition<'a>> {
        let expression =
            self.environment.compile_expression(text).map_err(|error| self.blame(&error, key))?;
        Ok(Condition { expression, text, place: self.pack.place(key) })
    }

    /// Points at the template file if the error is in one, and else at `key` in the manifest.
    fn blame(&self, error: &Error, key: &[&str]) -> Diagnostic {
        let cause = template::cause(error);
        let place = match cause.name().and_then(|name| self.source(name)) {
            Some(source) => Place::span(&source, range_of(cause, &source.text)),
            None => self.pack.place(key),
        };
        template::explain(error).at(place)
    }

    /// The same for an error in rendering with `values`. `inline` is the template, if the manifest has it.
    fn blame_run(&self, error: &Error, inline: &str, key: &[&str], values: &Value) -> Diagnostic {
        let problem = self.blame(error, key);
        let cause = template::cause(error);
        if cause.kind() != ErrorKind::UndefinedError {
            return problem;
        }
        let source = cause.name().and_then(|name| self.source(name));
        let failing = match &source {
            Some(source) => source.text.get(range_of(cause, &source.text)).unwrap_or_default(),
            None => inline,
        };
        match undefined::explain(failing, values) {
            Some(better) => Diagnostic { place: problem.place, ..better },
            None => problem,
        }
    }

    fn source(&self, name: &str) -> Option<Arc<Source>> {
        match self.pack.template(name) {
            Some(source) => Some(source.clone()),
            None => builtin::template_source(name),
        }
    }
}

/// The part of a template's text that an error is about.
fn range_of(error: &Error, text: &str) -> Range<usize> {
    let lines_above = error.line().unwrap_or(1) - 1;
    let line_start: usize = text.split_inclusive('\n').take(lines_above).map(str::len).sum();
    let mut range = error.range().unwrap_or(line_start..line_start);

    // The engine blames the filter that was handed an undefined value. The misspelt name stands before
    // that filter, so the range is widened to the start of the tag.
    if error.kind() == ErrorKind::UndefinedError
        && error.detail().is_none()
        && let Some(before) = text.get(line_start..range.start)
        && let Some(tag) = before.rfind(['{', '%'])
    {
        range.start = line_start + tag + "{ ".len();
    }
    range
}

impl Condition<'_> {
    pub fn holds(&self, values: &Value) -> Result<bool> {
        let undefined = |plain| undefined::explain(self.text, values).unwrap_or(plain);
        let problem = match self.expression.eval(values.clone()) {
            Ok(value) if value.is_undefined() => {
                undefined(Diagnostic::error(Code::BadTemplate, "undefined value"))
            }
            Ok(value) => return Ok(value.is_true()),
            Err(error) if error.kind() == ErrorKind::UndefinedError => undefined(template::explain(&error)),
            Err(error) => template::explain(&error),
        };
        Err(problem.at(self.place.clone()).into())
    }
}

impl<'a> OutputSpec<'a> {
    pub fn pack(&self) -> &'a Pack {
        self.engine.pack
    }

    /// Whether it is the pack's first output with its `each`.
    pub fn is_first_of_its_kind(&self) -> bool {
        let first = self.pack().manifest.outputs.iter().find(|output| output.each == self.output.each);
        first.is_some_and(|first| std::ptr::eq(first, self.output))
    }

    fn key_path<'s>(&'s self, key: &'s str) -> [&'s str; 3] {
        ["outputs", &self.index, key]
    }

    /// A key of this output in the manifest.
    pub fn place(&self, key: &str) -> Place {
        self.pack().place(&self.key_path(key))
    }

    fn blame(&self, error: &Error, key: &str) -> Diagnostic {
        self.engine.blame(error, &self.key_path(key))
    }

    pub fn condition(&self, expression: &'a str, key: &str) -> Result<Condition<'a>> {
        self.engine.condition(expression, &self.key_path(key))
    }

    pub fn path_rule(&'a self) -> Result<PathRule<'a>> {
        let when = match &self.output.when {
            Some(expression) => Some(self.condition(expression, "when")?),
            None => None,
        };
        let path = self.engine.environment.template_from_str(self.path_template);
        Ok(PathRule { spec: self, when, path: path.map_err(|error| self.blame(&error, self.path_key))? })
    }

    fn template(&self) -> std::result::Result<Template<'a, 'a>, Error> {
        self.engine.environment.get_template(self.pack().template_name(&self.output.template))
    }

    pub fn render(&self, values: &Value) -> Result<String> {
        let rendered = self.template().and_then(|template| template.render(values.clone()));
        Ok(rendered.map_err(|error| self.engine.blame_run(&error, "", &self.key_path("template"), values))?)
    }

    /// The part of a template that wrote the byte at `offset` of the output.
    pub fn place_that_wrote(&self, values: &Value, offset: usize) -> Option<Place> {
        let template = self.template().ok()?;
        let (_, spans) = template.render_with_spans(values.clone()).ok()?;
        let span = spans.iter().rfind(|span| span.output_range().start <= offset)?;
        let source = self.engine.source(span.name())?;
        let mut range = span.source_range();
        // Literal text is copied byte for byte, so the very spot is known.
        if span.kind() != minijinja::OutputSpanKind::Expression {
            range.start = range.end.min(range.start + offset - span.output_range().start);
            range.end = range.start;
        }
        Some(Place::span(&source, range))
    }
}

impl PathRule<'_> {
    /// The output's path, or `None` if its `when` does not hold.
    pub fn path(&self, values: &Value) -> Result<Option<RelPath>> {
        if let Some(when) = &self.when
            && !when.holds(values)?
        {
            return Ok(None);
        }
        let spec = self.spec;
        let blame =
            |error| spec.engine.blame_run(&error, spec.path_template, &spec.key_path(spec.path_key), values);
        let path = self.path.render(values.clone()).map_err(blame)?;
        let path = RelPath::new(&path).map_err(|problem| problem.at(spec.place(spec.path_key)))?;
        Ok(Some(path))
    }
}
