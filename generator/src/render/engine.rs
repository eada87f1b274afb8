//! Runs one pack's templates and expressions, and turns their errors into places in the pack.

use std::sync::Arc;

use minijinja::{Environment, Error, ErrorKind, Expression, Template, Value};

use super::Scope;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::path::RelPath;
use crate::base::source::{Place, Source};
use crate::pack::{self, Each, Kind, Pack, builtin, template};

pub(super) struct Engine<'a> {
    pub pack: &'a Pack,
    pub environment: &'a Environment<'a>,
}

/// One entry of a manifest's `outputs`, in one scope.
pub(super) struct Spec<'a> {
    engine: &'a Engine<'a>,
    pub output: &'a pack::Output,
    index: String,
    /// The key for the scope, `path` or `user`, and its template.
    path: (&'static str, &'a str),
    /// It is the pack's first file for each role, which is the one that the host loads.
    pub is_role_file: bool,
}

/// A spec's `when` and path, ready for thousands of roles.
pub(super) struct Compiled<'a> {
    spec: &'a Spec<'a>,
    when: Option<Condition<'a>>,
    path: Template<'a, 'a>,
}

pub(super) struct Condition<'a> {
    expression: Expression<'a, 'a>,
    place: Place,
}

impl<'a> Engine<'a> {
    /// The outputs that have a path in this scope.
    pub fn specs(&'a self, scope: Scope<'_>) -> impl Iterator<Item = Spec<'a>> + use<'a> {
        let outputs = &self.pack.manifest.outputs;
        let role_file =
            outputs.iter().position(|output| output.each == Some(Each::Role) && output.kind == Kind::File);
        let in_project = scope.is_project();
        outputs.iter().enumerate().filter_map(move |(index, output)| {
            let path = if in_project {
                ("path", output.path.as_deref()?)
            } else {
                ("user", output.user.as_deref()?)
            };
            Some(Spec {
                engine: self,
                output,
                index: index.to_string(),
                path,
                is_role_file: role_file == Some(index),
            })
        })
    }

    /// Renders a template that stands in the manifest at `at`.
    pub fn inline(&self, template: &str, at: &[&str], values: Value) -> Result<String> {
        Ok(self.environment.render_str(template, values).map_err(|error| self.blame(&error, at))?)
    }

    pub fn condition(&'a self, expression: &'a str, at: &[&str]) -> Result<Condition<'a>> {
        let expression =
            self.environment.compile_expression(expression).map_err(|error| self.blame(&error, at))?;
        Ok(Condition { expression, place: self.pack.place(at) })
    }

    /// Points at the template file if the error is in one, and else at `at` in the manifest.
    fn blame(&self, error: &Error, at: &[&str]) -> Diagnostic {
        let cause = template::cause(error);
        let in_file = cause.name().and_then(|name| self.source(name)).map(|source| {
            let line: usize =
                source.text.split_inclusive('\n').take(cause.line().unwrap_or(1) - 1).map(str::len).sum();
            let mut range = cause.range().unwrap_or(line..line);
            // A filter that was handed an undefined value gets the blame, and the slip is before it.
            if cause.kind() == ErrorKind::UndefinedError && cause.detail().is_none() {
                let tag = source.text.get(line..range.start).and_then(|before| before.rfind(['{', '%']));
                range.start = tag.map_or(range.start, |at| line + at + "{ ".len());
            }
            Place::span(&source, range)
        });
        template::explain(error).at(in_file.unwrap_or_else(|| self.pack.place(at)))
    }

    fn source(&self, name: &str) -> Option<Arc<Source>> {
        let shared = || builtin::shared_source(name);
        self.pack.template(name).cloned().or_else(shared)
    }
}

impl Condition<'_> {
    pub fn holds(&self, values: &Value) -> Result<bool> {
        let problem = match self.expression.eval(values.clone()) {
            Ok(value) if value.is_undefined() => Diagnostic::error(Code::BadTemplate, "undefined value"),
            Ok(value) => return Ok(value.is_true()),
            Err(error) => template::explain(&error),
        };
        Err(problem.at(self.place.clone()).into())
    }
}

impl<'a> Spec<'a> {
    pub fn pack(&self) -> &'a Pack {
        self.engine.pack
    }

    fn at<'s>(&'s self, key: &'s str) -> [&'s str; 3] {
        ["outputs", &self.index, key]
    }

    /// A key of this output in the manifest.
    pub fn place(&self, key: &str) -> Place {
        self.pack().place(&self.at(key))
    }

    pub fn condition(&self, expression: &'a str, key: &str) -> Result<Condition<'a>> {
        self.engine.condition(expression, &self.at(key))
    }

    pub fn compile(&'a self) -> Result<Compiled<'a>> {
        let when = self.output.when.as_deref().map(|when| self.condition(when, "when")).transpose()?;
        let path = self.engine.environment.template_from_str(self.path.1);
        Ok(Compiled {
            spec: self,
            when,
            path: path.map_err(|error| self.engine.blame(&error, &self.at(self.path.0)))?,
        })
    }

    fn template(&self) -> std::result::Result<Template<'a, 'a>, Error> {
        self.engine.environment.get_template(self.pack().template_name(&self.output.template))
    }

    pub fn render(&self, values: &Value) -> Result<String> {
        let template = self.template();
        let rendered = template.and_then(|template| template.render(values.clone()));
        Ok(rendered.map_err(|error| self.engine.blame(&error, &self.at("template")))?)
    }

    /// The part of a template that wrote the byte at `offset` of the output.
    pub fn author(&self, values: &Value, offset: usize) -> Place {
        let find = || {
            let template = self.template().ok()?;
            let (_, spans) = template.render_with_spans(values.clone()).ok()?;
            let span = spans.iter().rfind(|span| span.output_range().start <= offset)?;
            let (source, mut range) = (self.engine.source(span.name())?, span.source_range());
            // Literal text is copied byte for byte, so the very spot is known.
            if span.kind() != minijinja::OutputSpanKind::Expression {
                range.start = range.end.min(range.start + offset - span.output_range().start);
                range.end = range.start;
            }
            Some(Place::span(&source, range))
        };
        find().unwrap_or_else(|| self.place("template"))
    }
}

impl Compiled<'_> {
    /// The output's path, or `None` if its `when` does not hold.
    pub fn path(&self, values: &Value) -> Result<Option<RelPath>> {
        if !self.when.as_ref().map_or(Ok(true), |when| when.holds(values))? {
            return Ok(None);
        }
        let (spec, key) = (self.spec, self.spec.path.0);
        let path =
            self.path.render(values.clone()).map_err(|error| spec.engine.blame(&error, &spec.at(key)))?;
        Ok(Some(RelPath::new(&path).map_err(|problem| problem.at(spec.place(key)))?))
    }
}
