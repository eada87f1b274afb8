//! How the rules of a project and of the user's home add up.

use std::path::PathBuf;

use super::rules::{Rule, Rules};

/// The host's folders that bear on a call, the nearest first.
pub struct Layers(pub Vec<Layer>);

/// One folder of the host's, in a project or in the user's home.
pub struct Layer {
    pub file: RulesFile,
    /// Whether the host takes the agent of the given name from there. It is a function so that the
    /// disk is asked only about a role that a farther folder's rules have.
    pub has_agent: Box<dyn Fn(&str) -> bool>,
}

pub enum RulesFile {
    Absent,
    Read(Rules),
    Unreadable(Unreadable),
}

pub struct Unreadable {
    pub path: PathBuf,
    pub cause: String,
    /// The command that writes the file afresh.
    pub repair: &'static str,
}

/// A role, as one of the rules files has it.
pub struct GuardedRole<'a> {
    pub name: &'a str,
    pub rule: &'a Rule,
    /// All of that file.
    pub rules: &'a Rules,
}

impl Layer {
    pub fn has_rules_file(&self) -> bool {
        !matches!(self.file, RulesFile::Absent)
    }
}

impl Layers {
    /// The nearest rules file that cannot be read.
    pub fn unreadable(&self) -> Option<&Unreadable> {
        for layer in &self.0 {
            if let RulesFile::Unreadable(unreadable) = &layer.file {
                return Some(unreadable);
            }
        }
        None
    }

    /// The nearest rules file, if it can be read. A child without a role comes under it.
    pub fn nearest(&self) -> Option<&Rules> {
        let layer = self.0.iter().find(|layer| layer.has_rules_file())?;
        match &layer.file {
            RulesFile::Read(rules) => Some(rules),
            RulesFile::Absent | RulesFile::Unreadable(_) => None,
        }
    }

    /// Whether the nearest rules, or a role that is in force, limit how a child may be started.
    pub fn limit_spawns(&self) -> bool {
        if self.nearest().is_some_and(|rules| rules.role_required) {
            return true;
        }
        for layer in &self.0 {
            let RulesFile::Read(rules) = &layer.file else { continue };
            let is_fixed = |name: &String| self.role(name).is_some_and(|role| !role.rule.fixed.is_empty());
            if rules.roles.keys().any(is_fixed) {
                return true;
            }
        }
        false
    }

    /// The role of exactly this name.
    pub fn role(&self, name: &str) -> Option<GuardedRole<'_>> {
        self.role_or_alias(name, |_| false)
    }

    /// The role of this name, or else one whose name `is_alias` accepts. As in the host, a nearer
    /// agent replaces a farther one of the same name, even if the nearer is in no policy.
    pub fn role_or_alias(&self, name: &str, is_alias: impl Fn(&str) -> bool) -> Option<GuardedRole<'_>> {
        for (index, layer) in self.0.iter().enumerate() {
            let rules = match &layer.file {
                RulesFile::Absent => continue,
                RulesFile::Unreadable(_) => return None,
                RulesFile::Read(rules) => rules,
            };
            let mut found = rules.roles.get_key_value(name);
            if found.is_none() {
                found = rules.roles.iter().find(|(other, _)| is_alias(other));
            }
            let Some((role, rule)) = found else { continue };
            let replaces =
                |nearer: &Layer| (nearer.has_agent)(name) || role != name && (nearer.has_agent)(role);
            if self.0[..index].iter().any(replaces) {
                return None;
            }
            return Some(GuardedRole { name: role, rule, rules });
        }
        None
    }
}
