//! The text that a main agent reads on every turn, whose place depends on the files that are there.

use minijinja::context;
use minijinja::value::Serde;
use serde_json::{Map, Value};

use super::context::Imported;
use super::engine::OutputSpec;
use super::output::Desired;
use super::singles::Single;
use crate::base::diagnostic::Result;
use crate::base::path::RelPath;
use crate::pack::Kind;

/// How one host gets the text.
#[derive(Clone, Debug, PartialEq)]
pub struct TextPlace {
    pub host: String,
    pub path: RelPath,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Block,
    /// A file of Rolecast's own. Frontmatter can keep it from a host that has the text already.
    File { frontmatter: Map<String, Value> },
    /// A file that only imports the one with the text. `way` leads there from this file's folder.
    Import { way: String, target: RelPath, frontmatter: Map<String, Value> },
}

/// Chooses the places. It is given all other outputs, which it may change, and the paths of the
/// standing texts that cannot move.
pub type Arrange<'a> = &'a dyn Fn(&mut Desired, &[RelPath]) -> Result<Vec<TextPlace>>;

pub(super) fn fixed_paths(texts: &[Single<'_>]) -> Vec<RelPath> {
    texts.iter().filter(|text| !text.spec.output.movable).map(|text| text.path.clone()).collect()
}

/// `texts` with the movable ones at their places. A host that has no place keeps its pack's.
pub(super) fn arranged<'a>(texts: &[Single<'a>], places: &[TextPlace]) -> Vec<Single<'a>> {
    let mut arranged = Vec::new();
    for text in texts {
        let mut has_place = false;
        for place in places.iter().filter(|place| text.spec.output.movable && place.host == text.reader.name) {
            has_place = true;
            let spec = spec_for(place, text, texts);
            arranged.push(Single { path: place.path.clone(), spec, reader: text.reader, form: Some(place.form.clone()) });
        }
        if !has_place {
            arranged.push(text.clone());
        }
    }
    arranged
}

/// A host that shares a file of another kind than its own goes by the output of a pack that has that kind.
fn spec_for<'a>(place: &TextPlace, own: &Single<'a>, texts: &[Single<'a>]) -> &'a OutputSpec<'a> {
    let kind = if place.form == Form::Block { Kind::Block } else { Kind::File };
    if own.spec.output.kind == kind {
        return own.spec;
    }
    match texts.iter().find(|other| other.spec.output.kind == kind) {
        Some(other) => other.spec,
        None => own.spec,
    }
}

impl Form {
    /// The context with what the template needs to know of the form.
    pub(super) fn added_to(&self, values: minijinja::Value) -> minijinja::Value {
        match self {
            Form::Block => values,
            Form::File { frontmatter } => context! { frontmatter => Serde(frontmatter), ..values },
            Form::Import { way, target, frontmatter } => context! {
                frontmatter => Serde(frontmatter),
                imported => Serde(Imported { path: target.as_str(), way }),
                ..values
            },
        }
    }
}
