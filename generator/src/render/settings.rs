//! Which of `hosts.<host>.settings` go into a user-wide file. There they reach every project, so a
//! key passes only if its pack knows it to be harmless, or the user gave the flag for it.

use indexmap::IndexMap;
use serde_json::Value;

use super::Flags;
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::base::text;
use crate::pack::{self, Settings};

pub(super) struct Gate<'a> {
    pub settings: &'a Settings,
    pub output: &'a pack::Output,
    pub flags: Flags,
}

/// A flag of `install`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Flag {
    SetMain,
    FullAccess,
    AllSettings,
}

/// The dotted keys that were left out, by the flag that lets them through.
#[derive(Default)]
pub(super) struct Withheld(IndexMap<Flag, Vec<String>>);

impl Gate<'_> {
    /// Takes the keys that may not pass out of the tree of settings at `path`.
    pub fn sift(&self, path: &KeyPath, tree: &mut Value, withheld: &mut Withheld) {
        let Value::Object(map) = tree else { return };
        map.retain(|key, value| {
            let path = path.child(key);
            // A null writes nothing: it only keeps Rolecast from writing the key.
            if value.is_object() || value.is_null() {
                self.sift(&path, value, withheld);
                return true;
            }
            let Some(flag) = self.missing_flag(&path) else { return true };
            withheld.add(flag, path.to_string());
            false
        });
    }

    fn missing_flag(&self, path: &KeyPath) -> Option<Flag> {
        // The pack's own expression decides about a key that it lists under `withhold`.
        let is_left_to_pack = self.output.withhold.keys().any(|key| path.is_within(key));
        let (flag, is_given) = if self.settings.is_main(path) {
            (Flag::SetMain, self.flags.set_main)
        } else if self.settings.is_access(path) {
            (Flag::FullAccess, self.flags.full_access)
        } else if self.settings.is_harmless(path) || is_left_to_pack {
            return None;
        } else {
            (Flag::AllSettings, self.flags.all_settings)
        };
        if is_given { None } else { Some(flag) }
    }
}

impl Flag {
    fn as_str(self) -> &'static str {
        match self {
            Flag::SetMain => "--set-main",
            Flag::FullAccess => "--full-access",
            Flag::AllSettings => "--all-settings",
        }
    }
}

impl Withheld {
    pub fn add(&mut self, flag: Flag, key: String) {
        self.0.entry(flag).or_default().push(key);
    }

    pub fn warning(&self, path: &RelPath) -> Option<Diagnostic> {
        let keys: Vec<_> = self.0.values().flatten().collect();
        if keys.is_empty() {
            return None;
        }
        let message = format!("{path} does not get {} from the policy", text::names(&keys));
        let mut help = "a user-wide setting reaches every project".to_owned();
        for (flag, keys) in &self.0 {
            help += &format!("\n`{}` installs {}", flag.as_str(), text::names(keys));
        }
        Some(Diagnostic::warning(Code::WithheldSetting, message).help(help).about(keys))
    }
}
