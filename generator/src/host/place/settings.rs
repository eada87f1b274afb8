//! Puts keys and hooks into the files in which the user keeps theirs.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Placer, Target};
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::format::Format;
use crate::host::view::{HOOKS_KEY, Overlay, Reader, SeenFile, SettingsFile};
use crate::render::output::{Desired, Key, Keys, Output, Want};

impl Placer<'_> {
    /// Where a host takes its settings from several files, a key goes to the strongest that has it
    /// already. There a value of the user's is a conflict, and not overruled in silence.
    pub(super) fn place_keys(&self, target: &Target<'_>, desired: &mut Desired) {
        let Some(usual) = usual_settings_file(target) else { return };
        let Some(main_file) = self.settings_file(target) else { return };
        if main_file == usual && self.users_settings(target).len() <= 1 {
            return;
        }
        let Some(Output::Keys(Keys { keys, strict_json })) = desired.remove(&usual) else { return };
        let holders = self.possible_holders(target);
        for key in keys {
            let holder = holders.iter().rfind(|(_, file)| file.get(&key.path).is_some());
            let path = holder.map_or(&main_file, |(path, _)| path);
            keys_in(desired, path, strict_json).push(key);
        }
    }

    /// The settings files in which to look for a key, with the best claim last. A key of the user's
    /// comes before one of ours, which stays where it is: it may fill a list that the user left empty.
    pub(super) fn possible_holders(&self, target: &Target<'_>) -> Vec<(RelPath, SettingsFile)> {
        let mut files = settings_among_outputs(target, self.now);
        files.extend(self.users_settings(target));
        files
    }

    pub(super) fn place_hooks(&self, target: &Target<'_>, desired: &mut Desired) {
        let facts = &target.spec().hooks;
        if !facts.one_form {
            return;
        }
        let Some(settings_path) = self.settings_file(target) else { return };
        let policy_has_hooks = desired.get(&settings_path).is_some_and(|output| {
            output.keys().iter().any(|key| key.path.is_within(HOOKS_KEY) && key.path.len() == 2)
        });
        let settings_have_hooks = self.users_settings(target).iter().any(|(_, file)| file.has_hooks());
        if !policy_has_hooks && !settings_have_hooks {
            return;
        }
        let hook_files = target.view(self.users).hook_files();
        if hook_files.iter().any(|file| file.has_hooks() && target.relative(&file.path).is_some()) {
            return;
        }
        for name in if target.in_home { &facts.user } else { &facts.project } {
            let Some(Output::Keys(hooks)) = desired.remove(name.as_str()) else { continue };
            for key in hooks.keys {
                add_key(keys_in(desired, &settings_path, false), key);
            }
        }
    }

    /// The file for a key that the user has in none: the pack's own, unless the user has only others.
    pub(super) fn settings_file(&self, target: &Target<'_>) -> Option<RelPath> {
        let usual = usual_settings_file(target)?;
        // A file that has nothing of the user's left still keeps its place, for want of a better one.
        for reader in [self.users, self.now] {
            let mut paths: Vec<_> =
                settings_among_outputs(target, reader).into_iter().map(|(path, _)| path).collect();
            paths.retain(|path| !self.is_beaten_by_borrowed(target, path));
            if paths.contains(&usual) {
                break;
            }
            if let Some(strongest) = paths.pop() {
                return Some(strongest);
            }
        }
        Some(usual)
    }

    /// Whether the host also reads a stronger file, into which another target's keys go.
    fn is_beaten_by_borrowed(&self, target: &Target<'_>, path: &RelPath) -> bool {
        let facts = &target.spec().settings;
        let stronger = facts.project.iter().skip_while(|name| *name != path.as_str());
        for name in stronger.filter(|name| !target.in_home && facts.borrowed.contains(name)) {
            if self.targets.iter().filter_map(usual_settings_file).any(|usual| usual.as_str() == name) {
                return true;
            }
        }
        false
    }

    /// The user's settings files among the target's outputs, weakest first.
    pub(super) fn users_settings(&self, target: &Target<'_>) -> Vec<(RelPath, SettingsFile)> {
        settings_among_outputs(target, self.users)
    }

    /// The user's files, with the keys that are wanted in the hosts' settings.
    pub(super) fn with_wanted_settings(&self, desired: &Desired) -> Overlay<'_> {
        let mut overlay = Overlay::over(self.users);
        for target in self.rendered {
            let facts = &target.spec().settings;
            for name in if target.in_home { &facts.user } else { &facts.project } {
                if let Some((path, output)) = desired.get_key_value(name.as_str()) {
                    let file = with_keys(&overlay, target, path, output.keys());
                    overlay.put(file);
                }
            }
        }
        overlay
    }
}

fn settings_among_outputs(target: &Target<'_>, reader: &dyn Reader) -> Vec<(RelPath, SettingsFile)> {
    let mut files = Vec::new();
    for file in target.view(reader).settings {
        if let Some(path) = target.relative(&file.path)
            && file.keys().is_some()
            && (target.in_home || !target.spec().settings.borrowed.iter().any(|name| name == path.as_str()))
        {
            files.push((path, file));
        }
    }
    files
}

/// The settings file that the pack itself writes to.
fn usual_settings_file(target: &Target<'_>) -> Option<RelPath> {
    let path = target.path_of(target.host.pack.manifest.outputs.iter().find(|output| output.settings)?)?;
    let facts = &target.spec().settings;
    let names = if target.in_home { &facts.user } else { &facts.project };
    if names.iter().any(|name| name == path.as_str()) { Some(path) } else { None }
}

/// The keys that are wanted in a file, which becomes an output if it is none yet.
pub(super) fn keys_in<'d>(desired: &'d mut Desired, path: &RelPath, strict_json: bool) -> &'d mut Vec<Key> {
    let output = desired.entry(path.clone()).or_insert(Output::Keys(Keys { keys: Vec::new(), strict_json }));
    match output {
        Output::Keys(keys) => &mut keys.keys,
        _ => unreachable!(
            "rendering refuses a path with outputs of two kinds, and this one is a settings file"
        ),
    }
}

/// Where the policy sets a whole list, an entry for it joins that value.
pub(super) fn add_key(keys: &mut Vec<Key>, key: Key) {
    if let Want::Entry(entry) = &key.want
        && let Some(other) = keys.iter_mut().find(|other| other.path == key.path)
        && let Want::Value(Value::Array(entries)) = &mut other.want
    {
        entries.push(entry.clone());
    } else if !keys.contains(&key) {
        keys.push(key);
    }
}

/// A settings file as it would be with these keys.
pub(super) fn with_keys(
    reader: &dyn Reader,
    target: &Target<'_>,
    path: &RelPath,
    keys: &[Key],
) -> Arc<SeenFile> {
    let absolute = target.absolute(path);
    let mut root = Map::new();
    if let Some(file) = reader.read(&absolute)
        && let Ok(document) = file.document(Format::of(path.as_str()))
    {
        root = document.keys.clone();
    }
    for key in keys {
        let Some(slot) = slot(&mut root, &key.path) else { continue };
        match (&key.want, slot) {
            (Want::Value(value) | Want::Imposed(value), slot) => *slot = value.clone(),
            (Want::Entry(entry), Value::Array(entries)) => entries.push(entry.clone()),
            (Want::Entry(entry), slot) => *slot = Value::Array(vec![entry.clone()]),
            (Want::Amendment(_) | Want::Absent | Want::Refused, _) => {}
        }
    }
    Arc::new(SeenFile::of_keys(reader.real(&absolute), root))
}

/// The place of a key, with the tables that it needs. `None` if something else stands in their place.
fn slot<'m>(root: &'m mut Map<String, Value>, path: &KeyPath) -> Option<&'m mut Value> {
    let mut table = root;
    for key in path.parent() {
        table = table.entry(key).or_insert_with(|| Map::new().into()).as_object_mut()?;
    }
    Some(table.entry(path.last()?).or_insert(Value::Null))
}
