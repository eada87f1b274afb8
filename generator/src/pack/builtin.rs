//! The contents of `packs/`, as embedded by the build script.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock};

use serde_json::Value;

use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Origin, Source};
use crate::base::text;
use crate::format::yaml::{self, Budget};

static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/packs.rs"));

/// The preset that `init` writes unless it is given another.
pub const DEFAULT_PRESET: &str = "contract-loop";

/// The files below a folder of `packs/`, as `(path in it, text)`.
pub fn files(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
    FILES.iter().filter_map(move |&(path, text)| Some((path.strip_prefix(folder)?.strip_prefix('/')?, text)))
}

/// A file by its path below `packs/`.
pub fn file(path: &str) -> Option<&'static str> {
    let index = FILES.binary_search_by_key(&path, |&(path, _)| path).ok()?;
    Some(FILES[index].1)
}

/// The names of the built-in packs.
pub fn packs() -> impl Iterator<Item = &'static str> + Clone {
    FILES.iter().filter_map(|(path, _)| path.strip_suffix("/pack.yaml")).filter(|name| !name.contains('/'))
}

/// A built-in pack's manifest, as the build script has converted it.
pub fn manifest_as_json(pack: &str) -> &'static str {
    file(&format!("{pack}.json")).unwrap_or_default()
}

/// The presets, as `(name, text)`.
pub fn presets() -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
    files("presets").filter_map(|(file, text)| Some((file.strip_suffix(".yaml")?, text)))
}

/// A preset's name as it is spelled, and its text.
pub fn preset(name: &str) -> Result<(&'static str, &'static str), Diagnostic> {
    let name = text::pick("preset", name, presets().map(|(name, _)| name))?;
    Ok((name, file(&format!("presets/{name}.yaml")).unwrap_or_default()))
}

/// The keys of a preset, by its name as it is spelled. Each is parsed once in a process.
pub fn preset_keys(name: &'static str) -> &'static Value {
    static KEYS: LazyLock<HashMap<&str, (&str, OnceLock<Value>)>> =
        LazyLock::new(|| presets().map(|(name, text)| (name, (text, OnceLock::new()))).collect());
    let (text, keys) = &KEYS[name];
    keys.get_or_init(|| {
        yaml::parse(&Source::new(Origin::Preset(name), *text), &Budget::default()).expect("a preset is YAML")
    })
}

/// A file that every pack may use, by a name that starts with `shared/`.
pub fn shared(name: &str) -> Option<&'static str> {
    if name.starts_with("shared/") { file(name) } else { None }
}

/// A template of a built-in pack or a shared one, by its path below `packs/`.
pub fn template(name: &str) -> Option<&'static str> {
    if name.ends_with(".j2") && !name.starts_with("starter/") { file(name) } else { shared(name) }
}

/// The same, as a source to point into.
pub fn template_source(name: &str) -> Option<Arc<Source>> {
    Some(Source::new(Origin::BuiltIn(name.to_owned()), template(name)?))
}

/// The names that [`template`] knows.
pub fn templates() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|&(path, _)| path).filter(|path| path.ends_with(".j2") && template(path).is_some())
}

/// A number that rises whenever the built-in packs' output changes. `cargo xtask generate` keeps it.
pub fn revision() -> u32 {
    let number = file("revision").and_then(|text| text.split(' ').next()?.parse().ok());
    number.expect("packs/revision starts with a number")
}
