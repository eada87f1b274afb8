//! Which probe a pack has.

use std::path::Path;
use std::sync::Arc;

use crate::base::diagnostic::Result;
use crate::base::source::Source;
use crate::pack::probe::{self, PROBE_FILE};
use crate::pack::{Pack, builtin};
use crate::system::Tree;

pub enum ProbeChoice {
    None,
    /// That of the built-in pack with this name.
    BuiltIn(&'static str),
    /// A file of the project's, which nothing has parsed yet.
    Own(Arc<Source>),
}

impl ProbeChoice {
    /// `folder` is that of the policy that names the pack.
    pub fn of(pack: &Pack, folder: &Path) -> Result<ProbeChoice> {
        if let Some(source) = own_source(pack, folder)? {
            let is_same =
                |name: &&str| probe::builtin_source(name).is_some_and(|own| own.text == source.text);
            return Ok(match builtin::packs().find(is_same) {
                Some(name) => ProbeChoice::BuiltIn(name),
                None => ProbeChoice::Own(source),
            });
        }
        let driver = pack.spec().and_then(|spec| spec.driver.as_deref());
        match builtin::packs().find(|&name| Some(name) == driver) {
            Some(name) if probe::builtin_source(name).is_some() => Ok(ProbeChoice::BuiltIn(name)),
            _ => Ok(ProbeChoice::None),
        }
    }
}

fn own_source(pack: &Pack, folder: &Path) -> Result<Option<Arc<Source>>> {
    if pack.is_builtin() {
        return Ok(None);
    }
    let path = pack.source.origin.resolve(PROBE_FILE)?;
    match Tree::open(folder)?.peek(&path)? {
        Some(file) => Ok(Some(Source::decode(&path, file.bytes)?)),
        None => Ok(None),
    }
}
