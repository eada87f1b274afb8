//! Warns of a recovery row that hands a stage's work to a weaker role.

use std::collections::HashSet;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::policy::{Policy, Role, Team};
use crate::routing::Recovery;

/// Warns once of each such row, however many hosts it is weaker on.
pub fn escalations(policy: &Policy, problems: &mut Diagnostics) {
    let mut rankings = Vec::new();
    for host in policy.hosts.values() {
        rankings.push(Ranking { policy, team: &host.team, efforts: host.spec().listed_efforts() });
    }
    if rankings.is_empty() {
        rankings.push(Ranking { policy, team: &policy.common, efforts: &[] });
    }

    let mut warned_rows = HashSet::new();
    for ranking in rankings {
        for row in &ranking.team.routing.recovery {
            if let Some((from, to)) = ranking.step_down(row)
                && warned_rows.insert(row.index)
            {
                problems.push(warning(policy, row, from, to));
            }
        }
    }
}

/// The roles of one host, with what it takes to compare them.
struct Ranking<'a> {
    policy: &'a Policy,
    team: &'a Team,
    /// The host's efforts, weakest first.
    efforts: &'a [String],
}

/// The positions of a role's tier and effort, counted from the weakest.
#[derive(Clone, Copy, PartialEq)]
struct Strength {
    tier: usize,
    /// An effort that is inherited, or that the host does not list, ranks below every other.
    effort: Option<usize>,
}

impl Strength {
    /// Whether it has less of tier or effort, and more of neither.
    fn is_below(self, other: Strength) -> bool {
        self != other && self.tier <= other.tier && self.effort <= other.effort
    }
}

impl<'a> Ranking<'a> {
    /// A role whose work the row hands to a weaker role of the same stage, and that weaker role.
    fn step_down(&self, row: &Recovery) -> Option<(&'a Role, &'a Role)> {
        let routing = &self.team.routing;
        let to = self.team.roles.get(row.to.role()?)?;
        let new_strength = self.strength(to)?;
        for stage in routing.stages.iter().filter(|stage| stage.has(&row.to)) {
            for peer in &stage.rows {
                if row.outcomes.iter().any(|outcome| routing.can_take(row, &peer.role, outcome))
                    && let Some(id) = peer.role.role()
                    && let Some(from) = self.team.roles.get(id)
                    && let Some(old_strength) = self.strength(from)
                    && new_strength.is_below(old_strength)
                {
                    return Some((from, to));
                }
            }
        }
        None
    }

    /// A role that inherits its model has no strength that can be compared.
    fn strength(&self, role: &Role) -> Option<Strength> {
        let tier = self.policy.tiers.get_index_of(role.choice.tier.as_ref()?)?;
        let effort = self.efforts.iter().position(|effort| Some(effort) == role.choice.effort.as_ref());
        Some(Strength { tier, effort })
    }
}

fn warning(policy: &Policy, row: &Recovery, from: &Role, to: &Role) -> Diagnostic {
    let message = format!(
        "this row escalates from `{}` ({}) to the weaker `{}` ({})",
        from.id, from.choice, to.id, to.choice
    );
    let help = "tiers are listed weakest first; check the order and the two roles";
    let place = policy.layers.place(&["routing", "recovery", &row.index.to_string()]);
    Diagnostic::warning(Code::WeakerEscalation, message).help(help).at(place)
}
