//! Diagnostics as text in the manner of rustc, and as GitHub annotations. Each form holds
//! all of them.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use indexmap::IndexMap;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::base::path;
use crate::base::source::Position;
use crate::format::quote;

/// Of the diagnostics that have one code, this many come with their source line and their help.
const IN_FULL: usize = 3;

/// A message that is repeated names this many of its places.
const PLACES_NAMED: usize = 5;

/// Like diagnostics stand together, so that many of one kind do not bury the one that differs. The
/// text has colour codes, which the terminal strips where they are not wanted.
pub fn human(diagnostics: &Diagnostics) -> String {
    let mut groups: IndexMap<(Severity, &Code), Vec<&Diagnostic>> = IndexMap::new();
    for diagnostic in diagnostics.errors_first() {
        groups.entry((diagnostic.severity, &diagnostic.code)).or_default().push(diagnostic);
    }
    let mut text = String::new();
    for group in groups.values() {
        let shown = if group.len() > 2 * IN_FULL { IN_FULL } else { group.len() };
        for diagnostic in &group[..shown] {
            text += &in_full(diagnostic);
        }
        if shown < group.len() {
            text += &in_brief(&group[shown..], &group[shown - 1].help);
        }
    }
    text
}

fn level(severity: Severity) -> Level<'static> {
    match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    }
}

fn in_full(diagnostic: &Diagnostic) -> String {
    let title = format!("{} [{}]", quote::visible(&diagnostic.message), diagnostic.code);
    let mut group = Group::with_title(level(diagnostic.severity).primary_title(title));
    if let Some(place) = &diagnostic.place {
        let snippet = Snippet::source(&place.source.text)
            .path(quote::visible(&place.source.origin.to_string()))
            .annotation(AnnotationKind::Primary.span(place.range()));
        group = group.element(snippet);
    }
    if let Some(help) = &diagnostic.help {
        group = group.element(Level::HELP.message(quote::visible(help)));
    }
    let gap = if diagnostic.place.is_some() { "\n\n" } else { "\n" };
    // The renderer replaces most control characters in a source line, but not those past ASCII.
    let rendered = Renderer::styled().render(&[group]);
    rendered.replace(|c: char| c.is_control() && !c.is_ascii(), "\u{fffd}") + gap
}

/// A line for each different message among diagnostics of one code. Help that was just shown is
/// not repeated.
fn in_brief(rest: &[&Diagnostic], shown_help: &Option<String>) -> String {
    let mut by_message: IndexMap<String, Vec<Position>> = IndexMap::new();
    for diagnostic in rest {
        let message = match &diagnostic.help {
            Some(help) if diagnostic.help != *shown_help => {
                format!("{} ({})", diagnostic.message, quote::line(help))
            }
            _ => diagnostic.message.clone(),
        };
        let positions = by_message.entry(message).or_default();
        if let Some(position) = diagnostic.position() {
            positions.push(position);
        }
    }
    let title = format!("{} more of the same kind [{}]", rest.len(), rest[0].code);
    let heading = Group::with_title(level(rest[0].severity).primary_title(title));
    let mut lines = String::new();
    for (message, positions) in by_message {
        let mut places: Vec<_> = positions.iter().take(PLACES_NAMED).map(Position::to_string).collect();
        if positions.len() > PLACES_NAMED {
            places.push(format!("and {} more", positions.len() - PLACES_NAMED));
        }
        if places.is_empty() {
            lines += &format!("  {message}\n");
        } else {
            lines += &format!("  {}: {message}\n", places.join(", "));
        }
    }
    format!("{}\n{}\n", Renderer::styled().render(&[heading]), quote::visible(&lines))
}

/// `folder` is the policy's, relative to the repository, with a closing `/` unless it is empty.
pub fn github(diagnostics: &Diagnostics, folder: &str) -> String {
    let mut text = String::new();
    for diagnostic in diagnostics.errors_first() {
        let position = match &diagnostic.place {
            Some(place) if place.source.origin.file().is_some() => Some(place.position()),
            // A preset or a built-in pack is no file of the repository.
            _ => None,
        };
        let mut message = diagnostic.message.clone();
        if let Some(help) = &diagnostic.help {
            message += &format!("\nhelp: {help}");
        }
        let title = format!("rolecast: {}", diagnostic.code);
        text += &annotation(diagnostic.severity, folder, position, &title, &message);
    }
    text
}

/// One workflow command of GitHub Actions.
pub fn annotation(
    severity: Severity,
    folder: &str,
    position: Option<Position>,
    title: &str,
    message: &str,
) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let place = match position {
        Some(Position { file, line, column }) => {
            format!("file={},line={line},col={column},", property(&path::beside(folder, &file)))
        }
        None => String::new(),
    };
    format!("::{command} {place}title={}::{}\n", property(title), data(message))
}
