//! Finds the homes that Rolecast may have installed in.
//!
//! A built-in pack says where its host's home is. A pack of the user's own says so only while it is
//! at hand, so its home is also noted in `~/.rolecast/homes.json` for as long as it is in use.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Home, Origin};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::pack::{Pack, builtin};
use crate::system::{self, State, Tree};

const REGISTER: &str = "homes.json";

/// By the host's name.
type Register = BTreeMap<String, Registered>;

#[derive(PartialEq, Serialize, Deserialize)]
struct Registered {
    title: String,
    dir: PathBuf,
}

pub fn builtin_homes() -> Result<Vec<Home>> {
    let mut homes = Vec::new();
    for name in builtin::packs() {
        homes.extend(Home::of(&*Pack::builtin(name)?)?);
    }
    Ok(homes)
}

/// The homes of `packs`, then of the other built-in hosts, then of any other pack that was installed.
pub fn all_homes(packs: &[Arc<Pack>]) -> Result<Vec<Home>> {
    let mut homes: Vec<Home> = Vec::new();
    for pack in packs {
        let Some(home) = Home::of(pack)? else { continue };
        require_own_folder(&home, &homes)?;
        homes.push(home);
    }
    for home in builtin_homes()? {
        // A pack of the user's may stand in for a built-in one, under that name or another.
        let is_replaced =
            |own: &Home| own.host == home.host || !own.is_builtin && own.tree.dir() == home.tree.dir();
        if !homes.iter().any(is_replaced) {
            require_own_folder(&home, &homes)?;
            homes.push(home);
        }
    }

    let mut others = Vec::new();
    if let Some(tree) = users_home()? {
        for (host, Registered { title, dir }) in read_register(&tree)? {
            others.push(Home::at(&host, &title, &dir)?);
        }
    }
    // The register can be lost, and the policy of any other installation may still name the pack.
    let mut policies: Vec<_> = homes.iter().filter_map(|home| Some(&home.request.as_ref()?.origin)).collect();
    policies.dedup();
    for origin in policies {
        let Origin::Policy(file) = origin else { continue };
        for pack in
            crate::ops::project::packs_of(file).unwrap_or_default().iter().filter(|pack| !pack.is_builtin())
        {
            others.extend(Home::of(pack)?);
        }
    }
    for home in others {
        if !homes.iter().any(|known| known.host == home.host || known.tree.dir() == home.tree.dir()) {
            homes.push(home);
        }
    }
    Ok(homes)
}

fn require_own_folder(home: &Home, others: &[Home]) -> Result<()> {
    let Some(other) = others.iter().find(|other| other.tree.dir() == home.tree.dir()) else { return Ok(()) };
    let message =
        format!("{} and {} have the same home, {}", other.title, home.title, home.tree.dir().display());
    Err(Diagnostic::error(Code::LinkClash, message).help("give each host a folder of its own").into())
}

fn users_home() -> Result<Option<Tree>> {
    std::env::home_dir().map(|dir| Tree::open(&dir)).transpose()
}

fn read_register(tree: &Tree) -> Result<Register> {
    let path = system::private(REGISTER);
    let Some(file) = tree.peek(&path)? else { return Ok(Register::new()) };
    serde_json::from_slice(&file.bytes).map_err(|error| {
        let message = format!("{} cannot be read: {error}", tree.dir().join(path).display());
        let help = "delete it; `uninstall --policy FILE` then finds the homes of that policy's own packs";
        Diagnostic::error(Code::BadState, message).help(help).into()
    })
}

impl Home {
    /// Notes the home of a pack that is not built in.
    pub(super) fn register(&self) -> Result<()> {
        if self.is_builtin {
            return Ok(());
        }
        self.set_registered(Some(Registered { title: self.title.clone(), dir: self.tree.dir().to_owned() }))
    }

    pub(super) fn unregister(&self) -> Result<()> {
        self.set_registered(None)
    }

    fn set_registered(&self, entry: Option<Registered>) -> Result<()> {
        let Some(tree) = users_home()? else { return Ok(()) };
        if read_register(&tree)?.get(&self.host) == entry.as_ref() {
            return Ok(());
        }
        let state = State::acquire(&tree)?;
        let mut register = read_register(&tree)?;
        match entry {
            Some(entry) => register.insert(self.host.clone(), entry),
            None => register.remove(&self.host),
        };
        if register.is_empty() {
            state.remove(REGISTER)?;
            return state.remove_if_unused().map(drop);
        }
        let json = serde_json::to_vec_pretty(&register).map_err(|error| {
            Diagnostic::error(Code::Io, format!("cannot record the installation: {error}"))
        })?;
        state.keep(REGISTER, &json)
    }
}
