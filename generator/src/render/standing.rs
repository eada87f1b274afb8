//! The text that a main agent reads on every turn, whose place depends on the files that are there.

use minijinja::context;
use minijinja::value::Serde;
use serde_json::{Map, Value};

use super::context::Imported;
use super::engine::OutputSpec;
use super::output::Desired;
use super::singles::Single;
use crate::base::diagnostic::Result;
use crate::base::path::{RelPath, folders_of};
use crate::pack::Kind;

/// How one host gets the text.
#[derive(Clone, Debug, PartialEq)]
pub struct TextPlace {
    pub host: String,
    pub path: RelPath,
    pub form: Form,
    /// A file of the host's own that imports `path`, where the host would not always find that.
    pub importer: Option<RelPath>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Block,
    /// A file of Rolecast's own. Frontmatter can keep it from a host that has the text already.
    File {
        frontmatter: Map<String, Value>,
    },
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
        let place = places.iter().find(|place| text.spec.output.movable && place.host == text.reader.name);
        let Some((place, spec)) = place.and_then(|place| Some((place, spec_for(place, text, texts)?))) else {
            arranged.push(text.clone());
            continue;
        };
        let additions = match &place.form {
            Form::Block => None,
            Form::File { frontmatter } => Some(context! { frontmatter => Serde(frontmatter) }),
        };
        arranged.push(Single { path: place.path.clone(), spec, reader: text.reader, additions });
        if let Some(importer) = &place.importer {
            let path = place.path.as_str();
            let way = "../".repeat(folders_of(importer.as_str()).count()) + path;
            let additions = Some(context! { imported => Serde(Imported { path, way: &way }) });
            arranged.push(Single { path: importer.clone(), additions, ..*text });
        }
    }
    arranged
}

/// A host that shares a file of another kind than its own goes by the output of a pack that has that kind.
fn spec_for<'a>(place: &TextPlace, own: &Single<'a>, texts: &[Single<'a>]) -> Option<&'a OutputSpec<'a>> {
    let kind = if place.form == Form::Block { Kind::Block } else { Kind::File };
    if own.spec.output.kind == kind {
        return Some(own.spec);
    }
    // Another host's limit on the file's size comes with that host, if it reads the file too.
    let specs = texts.iter().map(|other| other.spec).filter(|spec| spec.output.kind == kind);
    specs.min_by_key(|spec| spec.output.within.is_some())
}
