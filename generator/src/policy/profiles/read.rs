//! Reads the personal layer, and refuses in it and in every profile what is no model and no effort.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::LOCAL_FILE;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::source::{Place, Places, Source};
use crate::format::yaml::{self, Budget};
use crate::policy::layers::child;
use crate::policy::load::VERSION;
use crate::policy::syntax::{Local, Profile};

const REASON: &str = "only tiers and an agent's `model` and `effort` can change here, \
                      so that every session has the reviewed instructions, limits and routing";

pub(super) struct LocalFile {
    pub source: Arc<Source>,
    pub default_profile: Option<String>,
    pub profiles: IndexMap<String, Profile>,
    /// What it changes under every profile, and under none.
    pub own: Profile,
}

impl Places for LocalFile {
    fn place(&self, path: &[&str]) -> Place {
        Place::value(&self.source, path)
    }
}

impl LocalFile {
    pub fn read(source: &Arc<Source>, budget: &Budget) -> Result<LocalFile> {
        let place = |path: &[&str]| Place::value(source, path);
        let tree = yaml::parse(source, budget)?;
        let mut problems = Diagnostics::default();
        let mut local = Local::default();
        // A file that has only comments is no mistake.
        if !tree.is_null() {
            refuse_nulls(&tree, &mut Vec::new(), &place, &mut problems);
            refuse_bad_names(&tree, &place, &mut problems);
            match yaml::shape(tree, &place) {
                Ok(shaped) => local = shaped,
                Err(mistakes) => problems.extend(reword(mistakes, LOCAL_FILE, |_| true)),
            }
        }
        if let Some(version) = local.version
            && u64::from(version) != VERSION
        {
            let message = format!("this Rolecast reads policies of version {VERSION}, not {version}");
            let problem = Diagnostic::error(Code::Version, message).at(place(&["version"]));
            problems.push(problem.help("upgrade Rolecast"));
        }
        problems.stop_on_error()?;

        let Local { profile, profiles, models, main, roles, delegation, .. } = local;
        let own = Profile { models, main, roles, delegation };
        Ok(LocalFile { source: source.clone(), default_profile: profile, profiles, own })
    }
}

/// The mistakes in a policy's profiles that their types let through.
pub fn refuse_in_policy(tree: &Value, layers: &dyn Places) -> Diagnostics {
    let mut problems = Diagnostics::default();
    if let Some(profiles) = child(tree, "profiles") {
        let place = |path: &[&str]| layers.place(path);
        refuse_nulls(profiles, &mut vec!["profiles"], &place, &mut problems);
        refuse_bad_names(tree, &place, &mut problems);
    }
    problems
}

/// Gives the reason for each key of a policy that is refused for standing in a profile.
pub fn explain_refusals(problems: Diagnostics) -> Diagnostics {
    reword(problems, "a profile", |path| path.len() > 2 && path[0].eq_ignore_ascii_case("profiles"))
}

fn reword(mut problems: Diagnostics, subject: &str, is_meant: fn(&[String]) -> bool) -> Diagnostics {
    for problem in &mut problems.0 {
        let Some(path) = problem.place.as_ref().and_then(Place::path) else { continue };
        let Some(key) = path.last() else { continue };
        if problem.code != Code::UnknownKey || !is_meant(path) {
            continue;
        }
        match &mut problem.help {
            Some(help) if help.starts_with("did you mean") => *help += &format!("\n{REASON}"),
            _ => {
                problem.message = format!("{subject} cannot set `{key}`");
                problem.help = Some(REASON.to_owned());
            }
        }
    }
    problems
}

/// In a policy's layer a null removes a value, and elsewhere an empty key counts as absent. Here it could
/// mean either.
fn refuse_nulls<'a>(
    tree: &'a Value,
    path: &mut Vec<&'a str>,
    place: &dyn Fn(&[&str]) -> Place,
    problems: &mut Diagnostics,
) {
    for (key, value) in tree.as_object().into_iter().flatten() {
        path.push(key);
        if value.is_null() && (key.eq_ignore_ascii_case("model") || key.eq_ignore_ascii_case("effort")) {
            let problem = Diagnostic::error(Code::BadValue, format!("`{key}` has no value"))
                .help("say `inherit` for the parent's, or leave the key out for the policy's");
            problems.push(problem.at(place(path).key()));
        }
        refuse_nulls(value, path, place, problems);
        path.pop();
    }
}

/// A profile's name goes on command lines, into a variable and into the ledger.
fn refuse_bad_names(tree: &Value, place: &dyn Fn(&[&str]) -> Place, problems: &mut Diagnostics) {
    let Some(Value::Object(profiles)) = child(tree, "profiles") else { return };
    let mut seen = HashSet::new();
    for name in profiles.keys() {
        let is_word = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let problem = if !is_word {
            Diagnostic::error(Code::BadName, format!("`{name}` cannot name a profile"))
                .help("start with a letter or a digit, and go on with those, `-`, `_` and `.`")
        } else if !seen.insert(name.to_lowercase()) {
            Diagnostic::error(Code::Duplicate, format!("`{name}` is given twice, in different letter case"))
        } else {
            continue;
        };
        problems.push(problem.at(place(&["profiles", name]).key()));
    }
}
