//! One file of a policy, with the role files that it includes and the `defaults` for its new roles.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::additions::{self, Addition, Additions, Sheet};
use super::layers::{child, sets};
use super::role_file::{RoleFile, gives};
use super::{include, overlay, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::Inputs;
use crate::base::key_path::KeyPath;
use crate::base::source::{Place, Source};
use crate::base::text;
use crate::format::yaml::{self, Budget};

pub(super) struct Layer {
    pub source: Arc<Source>,
    /// As they are written.
    keys: Value,
    /// By the lower case of their ids.
    files: IndexMap<String, RoleFile>,
    /// The lower case of the ids of its roles that no lower layer has.
    introduced: HashSet<String>,
}

impl Layer {
    pub fn new(source: Arc<Source>, keys: Value) -> Layer {
        Layer { source, keys, files: IndexMap::new(), introduced: HashSet::new() }
    }

    /// Whether a layer's keys are all there is to it.
    pub fn is_plain(keys: &Value) -> bool {
        child(keys, "include").is_none() && child(keys, "defaults").is_none() && !additions::has_any(keys)
    }

    pub fn read_files(
        &mut self,
        inputs: &dyn Inputs,
        budget: &Budget,
        warnings: &mut Diagnostics,
    ) -> Result<()> {
        self.files = include::read(&self.source, &self.keys, inputs, budget, warnings)?;
        Ok(())
    }

    /// A higher layer that sets one of two such names is taken to have set both. A path in the other would
    /// then start at that layer's folder, and a layer from git could name the project's files that way.
    pub fn refuse_twins(&self) -> Result<()> {
        let mut problems = Diagnostics::default();
        for path in overlay::twins(&mut Vec::new(), &self.keys) {
            problems.push(given_twice(&path).at(Place::value(&self.source, &path).key()));
        }
        for (id, file) in &self.files {
            for path in overlay::twins(&mut vec!["roles".to_owned(), id.clone()], &file.role()) {
                let keys: Vec<_> = path.iter().map(String::as_str).collect();
                problems.push(given_twice(&path).at(file.place(&keys).key()));
            }
        }
        problems.stop_on_error()
    }

    /// Lays the defaults over `tree`, then the role files, and then the layer's own keys.
    pub fn lay_over(
        &mut self,
        tree: &mut Value,
        additions: &mut Additions,
        budget: &Budget,
        problems: &mut Diagnostics,
    ) -> Result<()> {
        let default_additions = self.take_default_additions(problems);
        let clears_roles = child(&self.keys, "roles").is_some_and(Value::is_null);
        if clears_roles {
            self.lay_keys(tree, additions, problems);
        }
        self.review_roles(tree, problems);
        self.introduce_roles(tree, &default_additions, additions, budget, problems)?;
        if !self.files.is_empty() {
            self.lay_files(tree, additions, problems);
        }
        if !clears_roles {
            self.lay_keys(tree, additions, problems);
        }
        Ok(())
    }

    /// They are for a role that is called `*`, until there are roles to give them to.
    fn take_default_additions(&mut self, problems: &mut Diagnostics) -> Vec<Addition> {
        let mut keys = self.keys.as_object_mut().into_iter().flatten();
        let Some((_, defaults)) = keys.find(|(key, _)| key.eq_ignore_ascii_case("defaults")) else {
            return Vec::new();
        };
        let sheet = Sheet { source: &self.source, written_at: &["defaults"], laid_at: &["roles", "*"] };
        sheet.take(defaults, &Value::Null, problems)
    }

    fn lay_files(&mut self, tree: &mut Value, additions: &mut Additions, problems: &mut Diagnostics) {
        let mut taken = Vec::new();
        let mut roles = Map::new();
        for file in self.files.values_mut() {
            taken.extend(file.take_additions(tree, problems));
            roles.insert(file.id.clone(), file.role());
        }
        let upper = Value::Object(Map::from_iter([("roles".to_owned(), Value::Object(roles))]));
        additions.note(tree, &upper, taken);
        self.lay(tree, &upper, problems);
    }

    pub fn lay_keys(&mut self, tree: &mut Value, additions: &mut Additions, problems: &mut Diagnostics) {
        let sheet = Sheet { source: &self.source, written_at: &[], laid_at: &[] };
        let taken = sheet.take(&mut self.keys, tree, problems);
        additions.note(tree, &self.keys, taken);
        self.lay(tree, &self.keys, problems);
    }

    fn lay(&self, tree: &mut Value, upper: &Value, problems: &mut Diagnostics) {
        for path in overlay::lay(tree, upper) {
            let keys: Vec<_> = path.iter().map(String::as_str).collect();
            let place = self.place(&keys).unwrap_or_else(|| Place::value(&self.source, &keys));
            problems.push(given_twice(&path).at(place.key()));
        }
    }

    /// What the layer has under `roles`.
    fn written_roles(&self) -> impl Iterator<Item = (&String, &Value)> {
        child(&self.keys, "roles").and_then(Value::as_object).into_iter().flatten()
    }

    /// Notes which roles are new, and gives each of them the defaults.
    fn introduce_roles(
        &mut self,
        tree: &mut Value,
        default_additions: &[Addition],
        additions: &mut Additions,
        budget: &Budget,
        problems: &mut Diagnostics,
    ) -> Result<()> {
        let known = lower_case_ids(tree);
        let written = self.written_roles().filter(|(_, role)| !role.is_null()).map(|(id, _)| id);
        let mut introduced = HashSet::new();
        let mut new_ids = Vec::new();
        for id in self.files.values().map(|file| &file.id).chain(written) {
            let lower = id.to_lowercase();
            if !known.contains(&lower) && introduced.insert(lower) {
                new_ids.push(id.clone());
            }
        }
        self.introduced = introduced;

        let Some(defaults) = self.defaults() else { return Ok(()) };
        // A slip is reported here, and not again for each role.
        let place = |path: &[&str]| Place::value(&self.source, &[&["defaults"], path].concat());
        yaml::shape::<syntax::Role>(defaults.clone(), &place).map_err(additions::explain_misplaced)?;
        if new_ids.is_empty() {
            let help =
                "they are for the roles that this file and its includes introduce, and for no other layer's";
            let warning = Diagnostic::warning(Code::UnusedEntry, "these defaults reach no role").help(help);
            problems.push(warning.at(place(&[]).key()).about(["defaults"]));
            return Ok(());
        }
        let added_bytes: usize = default_additions.iter().map(Addition::bytes).sum();
        let bytes = (defaults.to_string().len() + added_bytes).saturating_mul(new_ids.len());
        budget.spend(bytes).map_err(|problem| problem.at(place(&[]).key()))?;
        let written: HashMap<_, _> =
            self.written_roles().map(|(id, role)| (id.to_lowercase(), role)).collect();
        let mut roles = Map::new();
        let mut taken = Vec::new();
        for id in new_ids {
            let lower = id.to_lowercase();
            let says = |key: &str| {
                self.files.get(&lower).is_some_and(|file| file.gives(key))
                    || written.get(&lower).is_some_and(|role| gives(role, key))
            };
            taken.extend(default_additions.iter().map(|addition| addition.for_role(&id)));
            roles.insert(id, defaults_beside(defaults, &says));
        }
        let upper = json!({ "roles": roles });
        additions.note(tree, &upper, taken);
        overlay::lay(tree, &upper);
        Ok(())
    }

    fn defaults(&self) -> Option<&Value> {
        child(&self.keys, "defaults").filter(|defaults| !defaults.is_null())
    }

    pub fn has_defaults(&self) -> bool {
        self.defaults().is_some()
    }

    /// Reports each role that is written as if it were new, though there is one of that name.
    fn review_roles(&self, base: &Value, problems: &mut Diagnostics) {
        let base_ids = lower_case_ids(base);
        for file in self.files.values().filter(|file| base_ids.contains(&file.id.to_lowercase())) {
            let role = file.role();
            if looks_new(&role) {
                problems.push(self.merged_role(base, &file.id, &role));
            }
        }
        for (id, role) in self.written_roles() {
            if looks_new(role) && base_ids.contains(&id.to_lowercase()) {
                problems.push(self.merged_role(base, id, role));
            }
        }
        for (id, role) in self.written_roles() {
            if looks_new(role)
                && let Some(file) = self.files.get(&id.to_lowercase())
            {
                let message = format!("the role `{id}` is defined here and in {}", file.origin());
                let help =
                    "remove or rename one of the two; here you can also change single keys of a file's role";
                let place = Place::value(&self.source, &["roles", id]).key();
                problems.push(Diagnostic::error(Code::Duplicate, message).help(help).at(place));
            }
        }
    }

    fn merged_role(&self, base: &Value, id: &str, role: &Value) -> Diagnostic {
        let base_role = child(base, "roles").and_then(|roles| child(roles, id)).and_then(Value::as_object);
        let kept: Vec<_> =
            base_role.into_iter().flat_map(Map::keys).filter(|key| child(role, key).is_none()).collect();
        let mut message = if child(base, "routing").is_some() {
            format!("the base has a role `{id}` too, so this one takes its place in the routing")
        } else {
            format!("the base has a role `{id}` too, and the two are merged")
        };
        if !kept.is_empty() {
            message += &format!(", with its {}", text::names(&kept));
        }
        let help = "rename yours if they are different roles";
        let place = self.role_place(id, &[]).key();
        Diagnostic::warning(Code::RoleMerged, message).at(place).help(help).about([id])
    }

    /// Where the layer gives the value at a key path. `None` if that is left to the layers below.
    pub fn place(&self, path: &[&str]) -> Option<Place> {
        let ["roles", id, below @ ..] = path else {
            return if sets(&self.keys, path) { Some(Place::value(&self.source, path)) } else { None };
        };
        let lower = id.to_lowercase();
        let file = self.files.get(&lower);
        let has_roles = child(&self.keys, "roles").is_some_and(|roles| !roles.is_null());
        if has_roles && sets(&self.keys, path) && (file.is_none() || !below.is_empty()) {
            return Some(Place::value(&self.source, path));
        }
        if let Some(file) = file
            && file.sets(below)
        {
            return Some(file.place(below));
        }
        if !self.introduced.contains(&lower) {
            return None;
        }
        if self.defaults().is_some_and(|defaults| sets(defaults, below)) {
            return Some(Place::value(&self.source, &[&["defaults"], below].concat()));
        }
        Some(self.role_place(id, below))
    }

    /// A place in one of the layer's own roles, whether or not the key is written.
    fn role_place(&self, id: &str, below: &[&str]) -> Place {
        match self.files.get(&id.to_lowercase()) {
            Some(file) => file.place(below),
            None => Place::value(&self.source, &[&["roles", id], below].concat()),
        }
    }
}

/// The defaults for one role. What it `says` for all hosts beats a default for one of them.
fn defaults_beside(defaults: &Value, says: &dyn Fn(&str) -> bool) -> Value {
    let mut defaults = defaults.clone();
    for (key, hosts) in defaults.as_object_mut().into_iter().flatten() {
        if !key.eq_ignore_ascii_case("hosts") {
            continue;
        }
        for section in hosts.as_object_mut().into_iter().flat_map(Map::values_mut) {
            if let Value::Object(section) = section {
                section.retain(|key, _| !says(key));
            }
        }
    }
    defaults
}

fn given_twice(path: &KeyPath) -> Diagnostic {
    Diagnostic::error(Code::Duplicate, format!("`{path}` is given twice, in different letter case"))
}

fn looks_new(role: &Value) -> bool {
    gives(role, "description") && gives(role, "instructions")
}

fn lower_case_ids(tree: &Value) -> HashSet<String> {
    let roles = child(tree, "roles").and_then(Value::as_object);
    roles.into_iter().flat_map(Map::keys).map(|id| id.to_lowercase()).collect()
}
