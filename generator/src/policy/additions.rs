//! `append` and `prepend`: a layer adds to a text or a list that it inherits.
//!
//! Additions are taken out of a layer before it is laid over the others, and wait here. A higher layer that
//! replaces the value drops them. Once all layers are laid, each value is joined from its parts, and every
//! part keeps the place where it is written.

mod find;
pub mod keys;
mod take;

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::Value;

use self::keys::Kind;
pub(super) use self::take::{Sheet, has_any, is_end};
use super::layers::child;
use super::resolve::INHERIT;
use super::syntax::Limit;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::key_path::KeyPath;
use crate::base::source::{Place, Places};

const APPEND: &str = "append";
const PREPEND: &str = "prepend";

#[derive(Clone, Copy, PartialEq)]
enum End {
    Append,
    Prepend,
}

/// One `append` or `prepend`.
#[derive(Clone)]
pub(super) struct Addition {
    /// Of the value that it adds to.
    path: KeyPath,
    kind: Kind,
    end: End,
    place: Place,
    parts: Vec<Part>,
}

/// An item of a list, or a piece of a text.
#[derive(Clone)]
pub struct Part {
    pub value: Value,
    pub place: Place,
}

/// The additions of the layers so far, from the lowest on, by [`keys::folded`] path.
#[derive(Default)]
pub(super) struct Additions(IndexMap<Vec<String>, Vec<Addition>>);

/// The values that were joined, by [`keys::folded`] path.
#[derive(Default)]
pub(super) struct JoinedValues(HashMap<Vec<String>, Joined>);

struct Joined {
    /// Of the highest layer's addition. It stands for the value as a whole.
    place: Place,
    parts: Vec<Part>,
}

impl End {
    fn of(key: &str) -> Option<End> {
        if key.eq_ignore_ascii_case(APPEND) {
            Some(End::Append)
        } else if key.eq_ignore_ascii_case(PREPEND) {
            Some(End::Prepend)
        } else {
            None
        }
    }

    fn as_str(self) -> &'static str {
        match self {
            End::Append => APPEND,
            End::Prepend => PREPEND,
        }
    }
}

/// Whether the value of a key that can be added to is written as an addition.
pub fn is_addition(value: &Value) -> bool {
    value.as_object().is_some_and(|map| map.keys().any(|key| End::of(key).is_some()))
}

/// Gives better help for the mistakes that come from an addition to a key that takes none.
pub(super) fn explain_misplaced(mut problems: Diagnostics) -> Diagnostics {
    for problem in problems.0.iter_mut().filter(|problem| problem.code == Code::BadValue) {
        let Some(place) = &problem.place else { continue };
        if place.path().is_some()
            && [APPEND, PREPEND].iter().any(|end| place.below(&[end]).key().is_written())
        {
            let help = "`append` and `prepend` add to a whole text or list that is inherited; write this value itself";
            problem.help = Some(help.to_owned());
        }
    }
    problems
}

impl Addition {
    /// The same addition of `defaults` for one role.
    pub fn for_role(&self, id: &str) -> Addition {
        let below = self.path[2..].iter().map(String::as_str);
        Addition { path: ["roles", id].into_iter().chain(below).collect(), ..self.clone() }
    }

    pub fn bytes(&self) -> usize {
        self.parts.iter().map(|part| part.value.to_string().len()).sum()
    }

    fn problem(&self, what_is_wrong: &str, help: &str) -> Diagnostic {
        let message = format!("cannot {} to `{}`: {what_is_wrong}", self.end.as_str(), self.path);
        Diagnostic::error(Code::BadValue, message).at(self.place.clone().key()).help(help)
    }
}

impl Additions {
    /// Notes that `upper`, out of which `taken` was taken, is about to be laid over `tree`.
    pub fn note(&mut self, tree: &Value, upper: &Value, taken: Vec<Addition>) {
        self.0.retain(|_, additions| find::value(upper, &additions[0].path).is_none());
        for addition in &taken {
            for path in paths_for_single_hosts(tree, addition) {
                if find::value(upper, &path).is_none() {
                    self.push(Addition { path, ..addition.clone() });
                }
            }
        }
        for addition in taken {
            self.push(addition);
        }
    }

    fn push(&mut self, addition: Addition) {
        self.0.entry(keys::folded(&addition.path)).or_default().push(addition);
    }

    /// Puts each whole value into the merged tree. `places` knows where the inherited values are written.
    pub fn join(mut self, tree: &mut Value, places: &dyn Places, problems: &mut Diagnostics) -> JoinedValues {
        // What one host gets may build on what all get.
        self.0.sort_by_key(|path, _| path.len());
        let mut joined = JoinedValues::default();
        for (folded, additions) in self.0 {
            let (lowest, highest) = (&additions[0], &additions[additions.len() - 1]);
            let Some(mut parts) = problems.keep(inherited_parts(lowest, tree, places, &joined)) else {
                continue;
            };
            for addition in &additions {
                let index = if addition.end == End::Append { parts.len() } else { 0 };
                parts.splice(index..index, addition.parts.iter().cloned());
            }
            find::set(tree, &lowest.path, whole_value(lowest.kind, &parts));
            joined.0.insert(folded, Joined { place: highest.place.clone(), parts });
        }
        joined
    }
}

/// An addition for all hosts also reaches what a lower layer gives to one of them in place of that value.
fn paths_for_single_hosts(tree: &Value, addition: &Addition) -> Vec<KeyPath> {
    let Some((key, agent)) = addition.path.split_last() else { return Vec::new() };
    let hosts_path = KeyPath::from_iter(agent).child("hosts");
    let hosts = find::inherited(tree, &hosts_path).and_then(Value::as_object);
    let mut paths = Vec::new();
    for (host, overrides) in hosts.into_iter().flatten() {
        let path = hosts_path.child(host).child(key);
        if keys::for_all_hosts(&path).is_some()
            && child(overrides, key).is_some_and(|value| !value.is_null() && can_grow(addition.kind, value))
        {
            paths.push(path);
        }
    }
    paths
}

fn inherited_parts(
    addition: &Addition,
    tree: &Value,
    places: &dyn Places,
    joined: &JoinedValues,
) -> Result<Vec<Part>, Diagnostic> {
    let mut path = addition.path.clone();
    if find::inherited(tree, &path).is_none()
        && let Some(for_all_hosts) = keys::for_all_hosts(&path)
    {
        path = for_all_hosts;
    }
    if let Some(parts) = joined.parts(&path) {
        return Ok(parts.to_vec());
    }
    let Some(found) = find::value(tree, &path).filter(find::Found::is_there) else {
        let end = addition.end.as_str();
        let help = format!("write the value itself, without `{end}`, or name a key that a base has");
        return Err(addition.problem("nothing is inherited there", &help));
    };
    if !can_grow(addition.kind, found.value) {
        let wanted = if addition.kind == Kind::Line { "text" } else { "a list" };
        let inherited = match found.value {
            Value::Object(_) => "a map".to_owned(),
            Value::Array(_) => "a list".to_owned(),
            Value::String(word) => format!("`{word}`"),
            other => format!("`{other}`"),
        };
        return Err(
            addition.problem(&format!("it is {inherited}, and not {wanted}"), "write the whole value")
        );
    }
    let path: Vec<_> = found.keys.iter().map(String::as_str).collect();
    Ok(parts_of(found.value.clone(), &places.place(&path)))
}

/// A lone value serves as a list of one, unless it is a word that stands in the place of a list.
fn can_grow(kind: Kind, inherited: &Value) -> bool {
    match (kind, inherited) {
        (Kind::Text | Kind::List | Kind::Conditions, _) => true,
        (Kind::Line, _) => inherited.is_string(),
        (Kind::NativeList, _) => inherited.is_array(),
        (Kind::Limit, Value::String(word)) => {
            !word.eq_ignore_ascii_case(INHERIT) && bool::of_word(word).is_none()
        }
        (Kind::Limit, _) => inherited.is_array(),
    }
}

fn parts_of(value: Value, place: &Place) -> Vec<Part> {
    let Value::Array(items) = value else { return vec![Part { value, place: place.clone() }] };
    let mut parts = Vec::new();
    for (index, value) in items.into_iter().enumerate() {
        parts.push(Part { value, place: place.below(&[index.to_string()]) });
    }
    parts
}

fn whole_value(kind: Kind, parts: &[Part]) -> Value {
    if kind != Kind::Line {
        return parts.iter().map(|part| part.value.clone()).collect();
    }
    let pieces: Vec<_> = parts.iter().filter_map(|part| part.value.as_str()).map(str::trim).collect();
    pieces.join(" ").trim().into()
}

impl JoinedValues {
    pub fn parts(&self, path: &[impl AsRef<str>]) -> Option<&[Part]> {
        if self.0.is_empty() {
            return None;
        }
        Some(&self.0.get(&keys::folded(path))?.parts)
    }

    /// Where the value at a key path is written, if it is one of these or inside one.
    pub fn place(&self, path: &[&str]) -> Option<Place> {
        if self.0.is_empty() {
            return None;
        }
        let folded = keys::folded(path);
        for length in 1..=path.len() {
            let Some(joined) = self.0.get(&folded[..length]) else { continue };
            if let [index, below @ ..] = &path[length..]
                && let Ok(index) = index.parse::<usize>()
                && let Some(part) = joined.parts.get(index)
            {
                return Some(part.place.below(below));
            }
            return Some(joined.place.clone());
        }
        None
    }
}
