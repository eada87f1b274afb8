//! Finds the homes that Rolecast may have installed in.
//!
//! A built-in pack says where its host's home is. A pack of the user's own says so only while it is
//! at hand, so its home is also noted in `~/.rolecast/homes.json` for as long as it is in use.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Home, Origin, record};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::ops::project;
use crate::pack::{Pack, builtin};
use crate::system::{self, State, Tree};

const REGISTER: &str = "homes.json";

#[derive(PartialEq, Serialize, Deserialize)]
struct Registered {
    host: String,
    title: String,
    dir: PathBuf,
}

pub fn builtin_homes() -> Result<Vec<Home>> {
    let mut homes = Vec::new();
    for name in builtin::packs() {
        if let Some(home) = Home::of(&Pack::builtin(name)?)? {
            homes.push(home);
        }
    }
    Ok(homes)
}

/// The homes of `packs`, then of the other built-in hosts, then of any other pack that was installed.
pub fn all_homes(packs: &[Arc<Pack>]) -> Result<Vec<Home>> {
    let mut homes: Vec<Home> = Vec::new();
    for pack in packs {
        let Some(mut home) = Home::of(pack)? else { continue };
        require_own_folder(&home, &homes)?;
        home.share_policy_with(&homes);
        homes.push(home);
    }
    for mut home in builtin_homes()? {
        // A pack of the user's may stand in for a built-in one, under that name or another.
        let is_replaced =
            homes.iter().any(|other| other.host == home.host || !other.is_builtin() && other.is(&home));
        if !is_replaced {
            require_own_folder(&home, &homes)?;
            home.share_policy_with(&homes);
            homes.push(home);
        }
    }
    for home in homes_of_installed_packs(&homes)? {
        if !homes.iter().any(|known| known.is(&home)) {
            homes.push(home);
        }
    }
    Ok(homes)
}

fn homes_of_installed_packs(known: &[Home]) -> Result<Vec<Home>> {
    let mut homes = Vec::new();
    // The register can be lost, and the policy of another installation may still name the pack.
    let mut origins: Vec<_> = known.iter().filter_map(|home| Some(&home.request.as_ref()?.origin)).collect();
    origins.dedup();
    for origin in origins {
        let Origin::Policy(file) = origin else { continue };
        for pack in project::packs_of(file).unwrap_or_default() {
            let is_known = pack.is_builtin() || known.iter().any(|home| home.host == pack.name);
            if !is_known && let Some(home) = Home::of(&pack)? {
                homes.push(home);
            }
        }
    }
    if let Some(tree) = users_home()? {
        for Registered { host, title, dir } in read_register(&tree)? {
            homes.push(Home::at(&host, &title, &dir)?);
        }
    }
    Ok(homes)
}

fn require_own_folder(home: &Home, others: &[Home]) -> Result<()> {
    let Some(other) = others.iter().find(|other| other.is(home)) else { return Ok(()) };
    let message =
        format!("{} and {} have the same home, {}", other.title, home.title, home.tree.dir().display());
    Err(Diagnostic::error(Code::LinkClash, message).help("give each host a folder of its own").into())
}

fn users_home() -> Result<Option<Tree>> {
    env::home_dir().map(|dir| Tree::open(&dir)).transpose()
}

fn read_register(tree: &Tree) -> Result<Vec<Registered>> {
    let path = system::private(REGISTER);
    let Some(file) = tree.peek(&path)? else { return Ok(Vec::new()) };
    serde_json::from_slice(&file.bytes).map_err(|error| {
        let message = format!("{} cannot be read: {error}", tree.dir().join(path).display());
        let help = "delete it; `uninstall --policy FILE` then finds the homes of that policy's own packs";
        Diagnostic::error(Code::BadState, message).help(help).into()
    })
}

impl Home {
    /// Notes the home of a pack that is not built in.
    pub(super) fn register(&self) -> Result<()> {
        if self.is_builtin() {
            return Ok(());
        }
        let dir = self.tree.dir().to_owned();
        self.set_registered(Some(Registered { host: self.host.clone(), title: self.title.clone(), dir }))
    }

    pub(super) fn unregister(&self) -> Result<()> {
        self.set_registered(None)
    }

    fn set_registered(&self, entry: Option<Registered>) -> Result<()> {
        let Some(tree) = users_home()? else { return Ok(()) };
        if read_register(&tree)?.iter().find(|other| other.dir == self.tree.dir()) == entry.as_ref() {
            return Ok(());
        }
        let state = State::acquire(&tree)?;
        let mut register = read_register(&tree)?;
        register.retain(|other| other.dir != self.tree.dir());
        if let Some(entry) = entry {
            register.push(entry);
        }
        if register.is_empty() {
            state.remove(REGISTER)?;
            state.remove_if_unused()?;
            return Ok(());
        }
        record::store(&state, REGISTER, &register)
    }
}
