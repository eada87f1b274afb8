//! All of a policy that it takes to follow a session's goals. It is rendered into the guard's rules, so
//! that no hook has to load the policy.

use std::num::NonZeroU32;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::syntax::Hold;
use super::{Table, Writes};

#[derive(Debug, Deserialize, Serialize)]
pub struct Charter {
    /// The hash of all that the policy gives this host's agents. The ledger tells policies apart by it.
    pub policy: String,
    /// The profile with which the policy was installed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    pub hold: Hold,
    /// How many children that write may run at once. A limit of none would be a refusal that nothing lifts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub writers: Option<NonZeroU32>,
    /// Whether the policy has a handoff, which a role that writes should then be given.
    pub has_handoff: bool,
    /// By a role's id, the name that the host knows it by, where that is another.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub names: IndexMap<String, String>,
    pub table: Table,
}

impl Charter {
    /// What the host calls a role.
    pub fn name_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.names.get(id).map_or(id, String::as_str)
    }

    /// Whether a role has `access: write`.
    pub fn is_writer(&self, id: &str) -> bool {
        self.table.parts.get(id).is_some_and(|part| part.writes == Writes::Yes)
    }

    /// The id of the role that the host starts for `agent`. `is_alias` takes a name that is not the same.
    pub fn role_called(&self, agent: &str, is_alias: impl Fn(&str) -> bool) -> Option<&str> {
        let ids = || self.table.parts.keys().map(String::as_str);
        ids().find(|id| self.name_of(id) == agent).or_else(|| ids().find(|id| is_alias(self.name_of(id))))
    }
}
