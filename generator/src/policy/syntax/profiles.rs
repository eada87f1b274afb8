//! A profile, and the personal layer. Both can only choose other models and efforts.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// Other model ids for the policy's tiers, by host. A new tier must be one that the profile uses.
    pub models: IndexMap<String, IndexMap<String, String>>,
    /// Another model or effort for the main agent.
    pub main: ProfileAgent,
    /// The same for the policy's roles, by name.
    pub roles: IndexMap<String, ProfileAgent>,
    /// The same for a child without a role.
    pub delegation: ProfileDelegation,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProfileAgent {
    /// A tier, or `inherit`. It also replaces what the policy gives the agent on single hosts.
    pub model: Option<String>,
    /// A reasoning effort, or `inherit`. It replaces those of single hosts likewise.
    pub effort: Option<String>,
    /// Either of the two again, for one host.
    pub hosts: IndexMap<String, TierAndEffort>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProfileDelegation {
    /// What a child without a role runs on.
    pub unnamed: TierAndEffort,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TierAndEffort {
    /// A tier, or `inherit`.
    pub model: Option<String>,
    /// A reasoning effort, or `inherit`.
    pub effort: Option<String>,
}

/// `rolecast.local.yaml`: the keys of a profile, and three more.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Local {
    pub version: Option<u32>,
    /// The profile to use where a command names none.
    pub profile: Option<String>,
    pub profiles: IndexMap<String, Profile>,
    pub models: IndexMap<String, IndexMap<String, String>>,
    pub main: ProfileAgent,
    pub roles: IndexMap<String, ProfileAgent>,
    pub delegation: ProfileDelegation,
}
