//! What a role may use, in no host's words.
//!
//! A policy states [`Grants`]. `write` turns them into a host's native keys and `read` turns native
//! keys back, both by the facts in the host's pack. Whatever asks what a role can do goes through here.

mod names;
mod read;
mod rules;
#[cfg(test)]
mod tests;
mod wider;
mod write;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::names::{ToolUse, tool_names};
pub use self::read::{Reading, narrowest_access};
pub use self::rules::Rules;
pub use self::wider::is_part_of;
use super::Promise;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Grants {
    /// `None` is the parent's.
    pub access: Option<Access>,
    /// `None` leaves it to the host.
    pub web: Option<bool>,
    /// `None` is all that the parent has.
    pub mcp: Option<Vec<McpGrant>>,
    /// `None` leaves it to the host.
    pub skills: Option<Vec<String>>,
    pub delegate: Delegate,
    pub turns: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    ReadOnly,
    Run,
    Edit,
    Write,
    /// Only in what is written: a resolved role has `None` for it.
    #[schemars(description = "")]
    Inherit,
}

/// Which agents a role may start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Delegate {
    #[default]
    No,
    /// By the names that the host knows. The list is never empty.
    Only(Vec<String>),
    Any,
}

/// An MCP server, or one of its tools.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct McpGrant {
    pub server: String,
    pub tool: Option<String>,
}

impl Access {
    pub fn of(may_edit: bool, may_run: bool) -> Access {
        match (may_edit, may_run) {
            (false, false) => Access::ReadOnly,
            (false, true) => Access::Run,
            (true, false) => Access::Edit,
            (true, true) => Access::Write,
        }
    }

    pub fn may_edit(self) -> bool {
        !matches!(self, Access::ReadOnly | Access::Run)
    }

    pub fn may_run(self) -> bool {
        !matches!(self, Access::ReadOnly | Access::Edit)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Access::ReadOnly => "read-only",
            Access::Run => "run",
            Access::Edit => "edit",
            Access::Write => "write",
            Access::Inherit => "inherit",
        }
    }
}

impl Grants {
    /// The limits that grants can set, in the order in which people are told of them.
    pub const LIMITS: [Promise; 7] = [
        Promise::Access,
        Promise::Web,
        Promise::Mcp,
        Promise::Skills,
        Promise::NoDelegation,
        Promise::DelegationList,
        Promise::Turns,
    ];

    /// All that the parent has.
    pub fn unlimited() -> Grants {
        Grants { delegate: Delegate::Any, ..Grants::default() }
    }

    pub fn may_edit(&self) -> bool {
        self.access.is_none_or(Access::may_edit)
    }

    pub fn may_run(&self) -> bool {
        self.access.is_none_or(Access::may_run)
    }

    pub fn may_delegate(&self) -> bool {
        self.delegate != Delegate::No
    }

    /// Whether editing or running is withheld.
    pub fn has_narrow_access(&self) -> bool {
        !self.may_edit() || !self.may_run()
    }

    /// What `mcp` is where a policy does not say. An MCP tool may do anything, so a narrow access has none.
    pub fn default_mcp(&self) -> Option<Vec<McpGrant>> {
        if self.has_narrow_access() { Some(Vec::new()) } else { None }
    }

    pub fn allows(&self, tool_use: &ToolUse) -> bool {
        match tool_use {
            ToolUse::Read | ToolUse::Skill => true,
            ToolUse::Edit => self.may_edit(),
            ToolUse::Shell => self.may_run(),
            ToolUse::Web => self.web != Some(false),
            ToolUse::Spawn => self.may_delegate(),
            ToolUse::Mcp(used) => {
                self.mcp.as_ref().is_none_or(|grants| grants.iter().any(|grant| grant.covers(used)))
            }
            ToolUse::EveryMcpTool => self.mcp.is_none(),
            ToolUse::Unknown => !self.has_narrow_access(),
        }
    }

    pub fn sets(&self, limit: Promise) -> bool {
        !self.is_kept_by(limit, &Grants::unlimited())
    }

    /// Whether `other` goes no further than these grants, as far as one limit is concerned.
    pub fn is_kept_by(&self, limit: Promise, other: &Grants) -> bool {
        match limit {
            Promise::Access => (self.may_edit() || !other.may_edit()) && (self.may_run() || !other.may_run()),
            Promise::Web => self.web != Some(false) || other.web == Some(false),
            Promise::Mcp => match &other.mcp {
                Some(grants) => grants.iter().all(|grant| self.allows(&ToolUse::Mcp(grant.clone()))),
                None => self.mcp.is_none(),
            },
            Promise::Skills => match (&self.skills, &other.skills) {
                (Some(allowed), Some(used)) => used.iter().all(|skill| allowed.contains(skill)),
                (allowed, _) => allowed.is_none(),
            },
            Promise::NoDelegation => self.may_delegate() || !other.may_delegate(),
            Promise::DelegationList => match (&self.delegate, &other.delegate) {
                (Delegate::Only(allowed), Delegate::Only(used)) => {
                    used.iter().all(|name| allowed.contains(name))
                }
                (Delegate::Only(_), Delegate::Any) => false,
                _ => true,
            },
            Promise::Turns => self.turns.is_none_or(|most| other.turns.is_some_and(|turns| turns <= most)),
            _ => true,
        }
    }

    /// What both allow.
    pub fn narrowed_by(&self, other: &Grants) -> Grants {
        let mut access =
            Some(Access::of(self.may_edit() && other.may_edit(), self.may_run() && other.may_run()));
        if access == Some(Access::Write) && (self.access.is_none() || other.access.is_none()) {
            access = None;
        }
        let web = match (self.web, other.web) {
            (Some(false), _) | (_, Some(false)) => Some(false),
            (Some(true), Some(true)) => Some(true),
            _ => None,
        };
        let mut mcp: Option<Vec<McpGrant>> = None;
        for grants in [&self.mcp, &other.mcp].into_iter().flatten() {
            let common = mcp.get_or_insert_default();
            for grant in grants {
                let tool_use = ToolUse::Mcp(grant.clone());
                if self.allows(&tool_use) && other.allows(&tool_use) && !common.contains(grant) {
                    common.push(grant.clone());
                }
            }
        }
        let skills = match (&self.skills, &other.skills) {
            (Some(one), Some(other)) => Some(in_both(one, other)),
            (one, other) => one.clone().or_else(|| other.clone()),
        };
        let delegate = match (&self.delegate, &other.delegate) {
            (Delegate::Only(one), Delegate::Only(other)) => Delegate::only(in_both(one, other)),
            (Delegate::No, _) | (_, Delegate::No) => Delegate::No,
            (Delegate::Any, narrower) | (narrower, Delegate::Any) => narrower.clone(),
        };
        let turns = self.turns.into_iter().chain(other.turns).min();
        Grants { access, web, mcp, skills, delegate, turns }
    }

    /// The value of a limit's key, as a policy writes it.
    pub fn written(&self, limit: Promise) -> serde_json::Value {
        use serde_json::json;
        let written = match limit {
            Promise::Access => json!(self.access),
            Promise::Web => json!(self.web),
            Promise::Mcp => json!(self.mcp),
            Promise::Skills => json!(self.skills),
            Promise::Turns => json!(self.turns),
            _ => match &self.delegate {
                Delegate::Only(names) => json!(names),
                delegate => json!(*delegate == Delegate::Any),
            },
        };
        if written.is_null() { Access::Inherit.as_str().into() } else { written }
    }
}

fn in_both(one: &[String], other: &[String]) -> Vec<String> {
    one.iter().filter(|name| other.contains(name)).cloned().collect()
}

impl Delegate {
    pub fn only(names: Vec<String>) -> Delegate {
        if names.is_empty() { Delegate::No } else { Delegate::Only(names) }
    }

    pub fn names(&self) -> Option<&[String]> {
        if let Delegate::Only(names) = self { Some(names) } else { None }
    }
}

impl McpGrant {
    /// From `SERVER` or `SERVER/TOOL`.
    pub fn parse(text: &str) -> McpGrant {
        match text.split_once('/') {
            Some((server, "*")) => McpGrant { server: server.to_owned(), tool: None },
            Some((server, tool)) => McpGrant { server: server.to_owned(), tool: Some(tool.to_owned()) },
            None => McpGrant { server: text.to_owned(), tool: None },
        }
    }

    /// A tool that was read from a native list may end in `*`.
    pub fn covers(&self, other: &McpGrant) -> bool {
        if self.server != other.server {
            return false;
        }
        let Some(tool) = &self.tool else { return true };
        let Some(other_tool) = &other.tool else { return false };
        tool == other_tool || tool.strip_suffix('*').is_some_and(|start| other_tool.starts_with(start))
    }
}

impl fmt::Display for McpGrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.tool {
            Some(tool) => write!(f, "{}/{tool}", self.server),
            None => f.write_str(&self.server),
        }
    }
}

impl Serialize for McpGrant {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
