//! What a role may use on one host: the native keys that say so, and who holds each limit.

pub(super) mod elsewhere;
pub(super) mod names;
mod unheld;

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::Role;
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::pack::{Access, Grants, HostSpec, Promise, Reading};

/// What keeps a role within one of its limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Holder {
    /// The host gives the role no way past it.
    Host,
    /// `rolecast guard` refuses the call.
    Guard,
    /// The role's instructions say so, and nothing more.
    Stated,
    /// Nothing does.
    Lost,
}

#[derive(Debug, Default)]
pub struct Holding {
    /// The keys that the role's file gets for its grants, less those that its `extra` replaces.
    pub keys: Map<String, Value>,
    /// Each limit that the role has.
    pub holders: Vec<(Promise, Holder)>,
    /// The one among them that the host states by itself, so that the instructions need not.
    stated_by_host: Option<Promise>,
}

/// One host, as far as a role's grants depend on it.
#[derive(Clone, Copy)]
pub(super) struct Ground<'a> {
    pub spec: &'a HostSpec,
    pub servers: &'a [String],
    pub enforce: bool,
    /// There is no guard, and a role is told of each limit that it would hold.
    pub detached: bool,
}

/// All else that decides how a role's grants are held. Roles that agree on it share the work.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Wording {
    /// The policy has an `mcp` for the role, so that limit does not just follow from its access.
    pub names_mcp: bool,
    /// The role is told how to reply, and with that its access and that it may not delegate.
    pub has_returns: bool,
    /// A role with no instructions keeps the host's own, which any sentence would replace.
    pub has_instructions: bool,
}

impl Holding {
    pub fn holder(&self, limit: Promise) -> Option<Holder> {
        self.holders.iter().find(|(held, _)| *held == limit).map(|&(_, holder)| holder)
    }
}

impl Ground<'_> {
    /// Without an `mcp` of its own, the role is given the MCP tools that `extra` names. The errors are
    /// about `extra`.
    pub fn hold(
        self,
        grants: &mut Grants,
        extra: &Map<String, Value>,
        wording: Wording,
    ) -> (Holding, Vec<Diagnostic>) {
        let keys = self.spec.keys_for(grants, self.servers);
        // A role may be granted a server that this host gets from elsewhere.
        let mut servers = self.servers.to_vec();
        servers.extend(grants.mcp.iter().flatten().map(|grant| grant.server.clone()));
        Ground { servers: &servers, ..self }.hold_by(keys, grants, extra, wording)
    }

    fn hold_by(
        self,
        mut keys: Map<String, Value>,
        grants: &mut Grants,
        extra: &Map<String, Value>,
        wording: Wording,
    ) -> (Holding, Vec<Diagnostic>) {
        let as_written = self.spec.read_grants(&keys, self.servers);
        let mut reading = as_written.clone();
        if !extra.is_empty() {
            keys.retain(|key, _| !extra.contains_key(key));
            reading = self.read(&keys, extra);
            if !grants.may_delegate()
                && reading.possible.may_delegate()
                && let Some((key, denial)) = self.spec.denial_of_delegation()
                && !extra.contains_key(&key)
            {
                keys.insert(key, denial);
                reading = self.read(&keys, extra);
            }
        }
        if !wording.names_mcp
            && keeps(grants, Promise::Mcp, &as_written)
            && !keeps(grants, Promise::Mcp, &reading)
        {
            grants.mcp.clone_from(&reading.possible.mcp);
        }

        let mut holding = Holding { keys, ..Holding::default() };
        let mut problems = Vec::new();
        for limit in Grants::LIMITS.into_iter().filter(|&limit| grants.sets(limit)) {
            let is_kept = keeps(grants, limit, &reading);
            // A pack that can be stricter about delegation has a check of its own for that.
            if !is_kept
                && keeps(grants, limit, &as_written)
                && limit != Promise::NoDelegation
                && self.goes_by_keys()
            {
                problems.push(self.conflict(grants, limit, extra));
            }
            if is_kept && limit == Promise::Turns && self.only_asks_for_turns() {
                holding.stated_by_host = Some(limit);
                holding.holders.push((limit, Holder::Stated));
            } else {
                holding.holders.push((limit, self.holder(grants, limit, is_kept, wording)));
            }
        }
        (holding, problems)
    }

    fn read(self, keys: &Map<String, Value>, extra: &Map<String, Value>) -> Reading {
        self.spec.read_grants(&with_extra(keys, extra), self.servers)
    }

    /// Whether the keys of a role's file are known to decide what it can do.
    fn goes_by_keys(self) -> bool {
        self.spec.agents.as_ref().is_some_and(|agents| agents.says_how_to_grant())
            && !self.spec.tools.always_offered
    }

    fn only_asks_for_turns(self) -> bool {
        let facts = self.spec.agents.as_ref().and_then(|agents| agents.grants.as_ref());
        facts.is_some_and(|facts| facts.turns_only_asked)
    }

    fn holder(self, grants: &Grants, limit: Promise, is_kept: bool, wording: Wording) -> Holder {
        // A template that writes the keys itself may know nothing of `edit`.
        let is_held_by_template = self.spec.holds.contains(&limit)
            && !(limit == Promise::Access && grants.access == Some(Access::Edit));
        if self.goes_by_keys() && is_kept || is_held_by_template {
            return Holder::Host;
        }
        let is_for_guard = self.enforce && self.spec.guards.contains(&limit);
        if is_for_guard && !self.detached {
            return Holder::Guard;
        }
        // A role is told of no limit that it only has by default, unless it is told how to reply anyway.
        let is_stated = match limit {
            _ if is_for_guard => true,
            Promise::Access => wording.has_returns || self.enforce && self.spec.says_what_it_holds(),
            Promise::NoDelegation => wording.has_returns,
            Promise::Mcp => wording.names_mcp,
            _ => true,
        };
        if is_stated && (wording.has_instructions || wording.has_returns) {
            Holder::Stated
        } else {
            Holder::Lost
        }
    }

    fn conflict(self, grants: &Grants, limit: Promise, extra: &Map<String, Value>) -> Diagnostic {
        let key = limit.key();
        let message = match limit {
            Promise::Access => "these keys let the role write, against its `access`".to_owned(),
            _ => format!("these keys give the role more than its `{key}` does"),
        };
        let mut help = format!("narrow them, or widen `{key}` beside `extra`");
        let beyond = self.spec.tools_beyond(grants, limit, extra, self.servers);
        if !beyond.is_empty() {
            help = format!("remove {}, or widen `{key}` beside `extra`", text::names(&beyond));
        }
        if limit == Promise::Access {
            help += "; any command can write, and a tool that the pack does not know counts as able to";
        }
        Diagnostic::error(Code::AccessConflict, message).help(help)
    }
}

/// A skill that forks an agent is a side door, which does not count as delegating.
fn keeps(grants: &Grants, limit: Promise, reading: &Reading) -> bool {
    grants.is_kept_by(limit, if limit == Promise::NoDelegation { &reading.sure } else { &reading.possible })
}

pub(super) fn with_extra(keys: &Map<String, Value>, extra: &Map<String, Value>) -> Map<String, Value> {
    let mut keys = keys.clone();
    keys.extend(extra.clone());
    keys.retain(|_, value| !value.is_null());
    keys
}

impl Role {
    /// The limits that only the role's instructions hold.
    pub fn stated_limits(&self) -> Vec<Promise> {
        let mut limits = Vec::new();
        for &(limit, holder) in &self.holding.holders {
            if holder == Holder::Stated && self.holding.stated_by_host != Some(limit) {
                limits.push(limit);
            }
        }
        limits
    }
}

impl Holder {
    pub fn as_str(self) -> &'static str {
        match self {
            Holder::Host => "host",
            Holder::Guard => "guard",
            Holder::Stated => "stated",
            Holder::Lost => "lost",
        }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Holder::Host => "held by the host",
            Holder::Guard => "held by the guard",
            Holder::Stated => "only stated",
            Holder::Lost => "lost",
        })
    }
}
