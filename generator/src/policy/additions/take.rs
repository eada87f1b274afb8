//! Takes the additions out of what a layer has written.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::keys::{self, Kind};
use super::{Addition, End, find, is_addition, parts_of};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::key_path::KeyPath;
use crate::base::source::{Place, Source};

/// Keys that are laid over a tree at one time: a layer's own, its `defaults`, or a role file's.
pub struct Sheet<'a> {
    pub source: &'a Arc<Source>,
    /// Where they stand in that source.
    pub written_at: &'a [&'a str],
    /// Where they go in the tree.
    pub laid_at: &'a [&'a str],
}

/// Whether there is a key called `append` or `prepend` in a value. In most policies there is none.
pub fn has_any(value: &Value) -> bool {
    let Value::Object(map) = value else { return false };
    map.iter().any(|(key, value)| is_end(key) || has_any(value))
}

/// Whether a key is one of the two. A setting's key may be dotted.
pub fn is_end(key: &str) -> bool {
    End::of(key.rsplit('.').next().unwrap_or(key)).is_some()
}

impl Sheet<'_> {
    /// `tree` is what the keys are about to be laid over.
    pub fn take(&self, keys: &mut Value, tree: &Value, problems: &mut Diagnostics) -> Vec<Addition> {
        let mut taker = Taker { tree, taken: Vec::new(), problems };
        if has_any(keys) {
            taker.search(keys, &self.laid_at.iter().collect(), &Place::value(self.source, self.written_at));
        }
        taker.taken
    }
}

struct Taker<'a> {
    tree: &'a Value,
    taken: Vec<Addition>,
    problems: &'a mut Diagnostics,
}

impl Taker<'_> {
    fn search(&mut self, value: &mut Value, path: &KeyPath, place: &Place) {
        let Value::Object(map) = value else { return };
        if keys::is_native_map(path) {
            self.search_native(map, path, place);
            return;
        }
        map.retain(|key, value| {
            if !has_any(value) {
                return true;
            }
            let (path, place) = (path.child(key), place.below(&[key]));
            match keys::kind_at(&path) {
                Some(Kind::Conditions) if is_one_condition(value) => true,
                Some(kind) if is_addition(value) => {
                    self.take_both_ends(value, kind, &path, &place);
                    false
                }
                _ => {
                    self.search(value, &path, &place);
                    true
                }
            }
        });
    }

    fn take_both_ends(&mut self, form: &mut Value, kind: Kind, path: &KeyPath, place: &Place) {
        for (key, value) in form.as_object_mut().into_iter().flatten() {
            let place = place.below(&[key]);
            let Some(end) = End::of(key) else {
                let message = format!("`{key}` cannot stand beside `append` or `prepend`");
                let help = "put what is to be added below one of those two keys";
                self.problems.push(Diagnostic::error(Code::UnknownKey, message).at(place.key()).help(help));
                continue;
            };
            if kind == Kind::Line && !value.is_string() && !value.is_null() {
                let message = format!("`{path}` is plain text, so only plain text can be added to it");
                self.problems.push(Diagnostic::error(Code::BadValue, message).at(place));
                continue;
            }
            self.add(path.clone(), kind, end, value.take(), place);
        }
    }

    fn add(&mut self, path: KeyPath, kind: Kind, end: End, value: Value, place: Place) {
        let parts = if value.is_null() { Vec::new() } else { parts_of(value, &place) };
        self.taken.push(Addition { path, kind, end, place, parts });
    }

    /// A host may have a key that is called `append`, so the word is Rolecast's only right below a list
    /// that is inherited.
    fn search_native(&mut self, map: &mut Map<String, Value>, path: &KeyPath, place: &Place) {
        let has_dotted_keys = keys::is_settings(path);
        map.retain(|key, value| {
            let path: KeyPath = if has_dotted_keys {
                path.iter().chain(KeyPath::dotted(key).iter()).collect()
            } else {
                path.child(key)
            };
            let place = place.below(&[key]);
            let parent = path.parent();
            if let Some(end) = End::of(&path[parent.len()])
                && !keys::is_native_map(parent)
            {
                let inherited = find::inherited(self.tree, parent);
                if inherited.is_some_and(Value::is_array) {
                    self.add(parent.iter().collect(), Kind::NativeList, end, value.take(), place);
                    return false;
                }
                if inherited.map_or(value.is_array(), |inherited| !inherited.is_object()) {
                    self.problems.push(written_as_a_key(&path, place.clone()));
                }
            }
            match value {
                Value::Object(inner) if !inner.is_empty() => {
                    self.search_native(inner, &path, &place);
                    !inner.is_empty()
                }
                _ => true,
            }
        });
    }
}

/// Whether `when: { append: … }` is about a fact of that name. An addition has maps where a fact has words.
fn is_one_condition(when: &Value) -> bool {
    let has_maps = |value: &Value| value.is_object() || value[0].is_object();
    !when.as_object().is_some_and(|map| map.values().any(has_maps))
}

fn written_as_a_key(path: &KeyPath, place: Place) -> Diagnostic {
    let native: KeyPath = path[keys::own_length(path)..].iter().collect();
    let list: KeyPath = native.parent().iter().collect();
    let message = format!("no list is inherited at `{list}`, so the host gets a key `{native}`");
    let help = "if a list is meant, write the list itself";
    Diagnostic::warning(Code::NativeAppend, message).at(place.key()).help(help).about([list])
}
