//! Sets the recorded goals of each policy, or of each profile, side by side.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::estimate::{Estimate, Purchase};
use super::goals::{Goal, Source};
use super::period::Time;
use super::share::Share;

/// What the goals that ran with no profile are listed under.
const NO_PROFILE: &str = "(none)";

/// What goals are compared by.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    /// The hash of the policy under which they began.
    Policy,
    /// The profile under which they ran.
    Profile,
}

/// The cost of an accepted change under each policy or profile.
#[derive(Serialize, JsonSchema)]
pub struct Comparison {
    /// What the goals are grouped by.
    pub by: Grouping,
    /// The groups of each host, in order of first use. That with no profile comes first.
    pub groups: Vec<Group>,
    /// How many goals are left out because they were inferred, so that their policy is not known.
    pub inferred_goals: usize,
}

/// The recorded goals of one policy or profile on one host.
#[derive(Serialize, JsonSchema)]
pub struct Group {
    /// The host's name in the policy.
    pub host: String,
    /// The policy's hash, or the profile's name, or `(none)`.
    pub name: String,
    /// Whether some of its goals ran under the policy as that is now.
    pub current: bool,
    /// When its first goal began.
    pub first: Time,
    /// When its last goal began.
    pub last: Time,
    /// How many goals it has.
    pub goals: usize,
    /// How many of them were accepted.
    pub accepted: usize,
    /// How many of them have all their tokens in the logs. The estimates rest on these alone.
    pub measured: usize,
    /// Those that were accepted with no failure, out of those for which that is known.
    pub first_pass: Share,
    /// Those in which the routing was followed.
    pub followed: Share,
    /// The tokens of the measured goals, failed ones too, over the number that were accepted.
    pub tokens_per_accepted: Option<Estimate>,
    /// The same for their cost. It is null if one of their models has no price.
    pub cost_per_accepted: Option<Estimate>,
    /// How it differs from the host's previous policy, or from its first profile.
    pub change: Option<Change>,
}

/// How the price of an accepted change differs between two groups.
#[derive(Serialize, JsonSchema)]
pub struct Change {
    /// The name of the other group.
    pub against: String,
    /// What is compared. That is the cost where both groups have one.
    pub measure: Measure,
    /// This group's figure over the other's.
    pub ratio: Estimate,
    /// What the ratio's interval allows to be said.
    pub finding: Finding,
}

/// What a change is measured in.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Cost,
    Tokens,
}

/// Whether a difference is more than chance explains.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Finding {
    /// The whole interval is below 1.
    Lower,
    /// The whole interval is above 1.
    Higher,
    /// The interval holds 1, or there are too few goals for one.
    Unclear,
}

/// `goals` must be oldest first.
pub fn compare(goals: &[Goal], by: Grouping) -> Comparison {
    let mut goals_by_group: IndexMap<(&str, &str), Vec<&Goal>> = IndexMap::new();
    for goal in goals.iter().filter(|goal| goal.source == Source::Recorded) {
        let name = match by {
            Grouping::Policy => &goal.policy,
            Grouping::Profile => &goal.profile,
        };
        goals_by_group.entry((&goal.host, name.as_deref().unwrap_or(NO_PROFILE))).or_default().push(goal);
    }
    goals_by_group.sort_by_key(|&(host, name), _| (host, name != NO_PROFILE));

    let mut groups: Vec<Group> = Vec::new();
    for ((host, name), goals) in goals_by_group {
        let mut group = Group::new(host, name, &goals);
        let mut of_host =
            groups.iter().filter(|other| other.host == host && other.tokens_per_accepted.is_some());
        let other = match by {
            Grouping::Policy => of_host.next_back(),
            Grouping::Profile => of_host.next(),
        };
        group.change = other.and_then(|other| group.change_from(other));
        groups.push(group);
    }
    let inferred_goals = goals.iter().filter(|goal| goal.source == Source::Inferred).count();
    Comparison { by, groups, inferred_goals }
}

impl Group {
    /// There must be at least one goal.
    fn new(host: &str, name: &str, goals: &[&Goal]) -> Group {
        let mut in_tokens = Vec::new();
        let mut in_money = Vec::new();
        for goal in goals {
            let tokens = goal.figures.total_tokens();
            let (Some(tokens), false) = (tokens.known, tokens.has_gaps) else { continue };
            let is_accepted = goal.accepted == Some(true);
            in_tokens.push(Purchase { spent: tokens as f64, is_accepted });
            if let Some(spent) = goal.figures.cost.if_complete() {
                in_money.push(Purchase { spent, is_accepted });
            }
        }
        let is_priced = in_money.len() == in_tokens.len();
        Group {
            host: host.to_owned(),
            name: name.to_owned(),
            current: goals.iter().any(|goal| goal.is_current),
            first: goals[0].started,
            last: goals[goals.len() - 1].started,
            goals: goals.len(),
            accepted: goals.iter().filter(|goal| goal.accepted == Some(true)).count(),
            measured: in_tokens.len(),
            first_pass: Share::of(goals.iter().filter_map(|goal| goal.first_pass)),
            followed: Share::of(goals.iter().filter_map(|goal| goal.followed)),
            tokens_per_accepted: Estimate::per_accepted(&in_tokens),
            cost_per_accepted: if is_priced { Estimate::per_accepted(&in_money) } else { None },
            change: None,
        }
    }

    fn change_from(&self, other: &Group) -> Option<Change> {
        let (measure, ratio) = match (self.cost_per_accepted, other.cost_per_accepted) {
            (Some(cost), Some(other_cost)) => (Measure::Cost, cost.over(other_cost)),
            _ => (Measure::Tokens, self.tokens_per_accepted?.over(other.tokens_per_accepted?)),
        };
        let finding = match (ratio.low, ratio.high) {
            (_, Some(high)) if high < 1.0 => Finding::Lower,
            (Some(low), _) if low > 1.0 => Finding::Higher,
            _ => Finding::Unclear,
        };
        Some(Change { against: other.name.clone(), measure, ratio, finding })
    }
}
