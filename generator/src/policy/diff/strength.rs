//! Whether one agent may be less able than another. What is not known to be as able counts as less.

use super::Side;
use crate::base::text;
use crate::policy::{Choice, Role};

/// What an agent runs on, once it has inherited what it does not name.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Strength<'a> {
    /// A model id, or a tier where there is no host.
    pub model: Option<&'a str>,
    pub effort: Option<&'a str>,
}

impl Choice {
    pub(super) fn model_or_tier(&self) -> Option<&str> {
        self.model.as_deref().or(self.tier.as_deref())
    }
}

impl<'a> Side<'a> {
    pub(super) fn strength(self, role: &'a Role) -> Strength<'a> {
        let mut choices = vec![&role.choice];
        let agents = self.host.and_then(|host| host.spec().agents.as_ref());
        if agents
            .is_some_and(|agents| agents.defaults.unnamed && !(role.inherit && agents.defaults.inherit_wins))
        {
            choices.push(&self.team.unnamed);
        }
        choices.push(&self.team.main.choice);
        Strength {
            model: choices.iter().find_map(|choice| choice.model_or_tier()),
            effort: choices.iter().find_map(|choice| choice.effort.as_deref()),
        }
    }

    /// Whether a role judges, or works in a stage of review.
    pub(super) fn is_reviewer(self, role: &Role) -> bool {
        role.judges.is_some() || self.team.routing.works_in_review(&role.id)
    }

    /// Ask this of the old side, so that a change cannot move the scale by which it is measured.
    pub(super) fn is_weaker_model(self, from: Option<&str>, to: Option<&str>) -> bool {
        // Several tiers may have one model.
        let highest = from.and_then(|model| self.tiers_with(model).pop());
        let lowest = to.and_then(|model| self.tiers_with(model).first().copied());
        from != to && is_lower(highest, lowest)
    }

    /// The positions of the tiers that have a model, from the weakest on.
    fn tiers_with(self, model: &str) -> Vec<usize> {
        let mut positions = Vec::new();
        for (position, (tier, ids)) in self.policy.tiers.iter().enumerate() {
            let id = self.host.map_or(Some(tier), |host| ids.get(&host.name));
            if id.is_some_and(|id| id.trim().eq_ignore_ascii_case(model)) {
                positions.push(position);
            }
        }
        positions
    }

    pub(super) fn is_weaker_effort(self, from: Option<&str>, to: Option<&str>) -> bool {
        let efforts = self.host.map_or(&[][..], |host| host.spec().listed_efforts());
        let rank = |effort: &str| text::position(effort, efforts);
        from != to && is_lower(from.and_then(rank), to.and_then(rank))
    }

    pub(super) fn is_weaker(self, from: Strength<'_>, to: Strength<'_>) -> bool {
        self.is_weaker_model(from.model, to.model) || self.is_weaker_effort(from.effort, to.effort)
    }
}

fn is_lower(from: Option<usize>, to: Option<usize>) -> bool {
    match (from, to) {
        (Some(from), Some(to)) => to < from,
        _ => true,
    }
}
