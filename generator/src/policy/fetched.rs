//! Reads all that the layers from git name, which is what `update` copies.
//!
//! Loading a policy reads less: it passes over a text that a higher layer replaces, or that is for a host
//! which is no target. A project must be able to change its mind about those with no new fetch.

use std::sync::Arc;

use serde_json::Value;

use super::extends::{self, Fetch, Parsed, texts_in};
use super::layers::child;
use super::{include, load};
use crate::base::diagnostic::{Diagnostics, Result};
use crate::base::folder_glob::FolderGlob;
use crate::base::inputs::Inputs;
use crate::base::source::{Origin, Source};
use crate::format::yaml::Budget;
use crate::pack;
use crate::pack::probe::PROBE_FILE;

/// Calls `fetch` for each repository below the policy in `top`, and reads what its layers name. A name
/// that leads nowhere is no failure here, since loading the policy reports those that matter.
pub fn read_git_layers(top: Arc<Source>, inputs: &dyn Inputs, fetch: Fetch<'_>) -> Result<()> {
    let budget = Budget::default();
    for Parsed { source, keys, .. } in extends::follow(top, inputs, &budget, Some(fetch))?.layers {
        if !source.origin.is_fetched() {
            continue;
        }
        let layer = NamingFile { origin: &source.origin, inputs };
        layer.read_texts(&keys);
        for target in child(&keys, "targets").map(texts_in).unwrap_or_default() {
            _ = layer.read_pack(target);
        }
        for glob in child(&keys, "mirrors").map(texts_in).unwrap_or_default() {
            _ = layer.read_folders(glob);
        }
        let role_files = include::read(&source, &keys, inputs, &budget, &mut Diagnostics::default());
        for file in role_files.unwrap_or_default().values() {
            NamingFile { origin: file.origin(), inputs }.read_texts(&file.role());
        }
    }
    Ok(())
}

/// A layer or a role's file, from which the paths in it start.
struct NamingFile<'a> {
    origin: &'a Origin,
    inputs: &'a dyn Inputs,
}

impl NamingFile<'_> {
    /// Reads the file of each `{ file: PATH }`.
    fn read_texts(&self, value: &Value) {
        match value {
            Value::Array(items) => {
                for item in items {
                    self.read_texts(item);
                }
            }
            Value::Object(map) => {
                if map.len() == 1
                    && let Some(Value::String(file)) = child(value, "file")
                    && let Ok(path) = self.origin.resolve(file)
                {
                    _ = self.inputs.read(&path);
                }
                for (key, below) in map {
                    // These hold a host's own keys, in which `file` means something else.
                    if !["extra", "ignored", "settings"].iter().any(|native| key.eq_ignore_ascii_case(native))
                    {
                        self.read_texts(below);
                    }
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => {}
        }
    }

    fn read_pack(&self, target: &str) -> Result<()> {
        if pack::is_folder(target) {
            let pack = load::read_target(target, self.origin, self.inputs)?;
            self.inputs.read(&pack.source.origin.resolve(PROBE_FILE)?)?;
        }
        Ok(())
    }

    fn read_folders(&self, glob: &str) -> Result<()> {
        let glob = FolderGlob::new(self.origin, glob)?;
        for original in self.inputs.originals(&glob)?.files {
            self.inputs.read(&glob.path_of(&original.path))?;
        }
        Ok(())
    }
}
