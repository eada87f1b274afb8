//! The templates that a project's pack takes from the packs beside it, as `../PACK/FILE`.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::{MANIFEST, Manifest, read_folder};
use crate::base::diagnostic::Result;
use crate::base::inputs::Inputs;
use crate::base::path;
use crate::base::source::Source;

/// Adds to `files` the templates of each pack that the manifest or one of the templates names.
pub(super) fn add_templates(
    folder: &str,
    manifest: &Manifest,
    files: &mut BTreeMap<String, Arc<Source>>,
    inputs: &dyn Inputs,
) -> Result<()> {
    let mut pending: Vec<String> = manifest.outputs.iter().map(|output| output.template.clone()).collect();
    for source in files.values() {
        pending.extend(quoted_texts(&source.text));
    }
    let mut seen = HashSet::new();
    while let Some(name) = pending.pop() {
        let Some(lender) = folder_of_lender(&name) else { continue };
        if !seen.insert(lender.to_owned()) {
            continue;
        }
        let lenders_folder = path::beside_in_reach(&format!("{folder}/{MANIFEST}"), lender)?;
        for (file, source) in read_folder(&lenders_folder, inputs)? {
            if file != MANIFEST {
                pending.extend(quoted_texts(&source.text));
                files.insert(format!("{lender}/{file}"), source);
            }
        }
    }
    Ok(())
}

/// What the template at `parent` means by `file`. A borrowed one names the files of its own pack.
pub(super) fn path_from(parent: &str, file: &str) -> String {
    match folder_of_lender(parent) {
        Some(lender) if !file.starts_with("../") => format!("{lender}/{file}"),
        _ => file.to_owned(),
    }
}

/// `../other` for `../other/role.j2`.
fn folder_of_lender(name: &str) -> Option<&str> {
    let (pack, file) = name.strip_prefix("../")?.split_once('/')?;
    if pack.is_empty() || pack.starts_with('.') || !file.ends_with(".j2") {
        return None;
    }
    Some(&name[.."../".len() + pack.len()])
}

/// The engine asks for an included template only while it renders, when no file can be read any more.
fn quoted_texts(template: &str) -> Vec<String> {
    template.split(['"', '\'']).filter(|text| text.starts_with("../")).map(str::to_owned).collect()
}
