//! Where work can go after a failure, and whether it can go round for ever.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::{HUMAN, MAIN, Recovery, Routing, SKIP};

/// A way for the work to pass from one role to another that no `max` limits.
pub(super) struct Hop<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub outcome: &'a str,
    pub row: &'a Recovery,
    /// A role in another stage that only helps; when it succeeds, the work is back with `to`.
    pub through: Option<&'a str>,
}

impl Routing {
    /// For each role and `main`, the outcomes that its work can have: its own, the verdicts on its
    /// stages, and the verdicts on the work that it takes over if it is in no stage.
    pub(super) fn outcomes_of_work(&self) -> IndexMap<&str, IndexSet<&str>> {
        let workers = self.parts.keys().map(String::as_str).chain([MAIN]);
        let mut verdicts: IndexMap<&str, IndexSet<&str>> =
            workers.map(|role| (role, IndexSet::new())).collect();
        for stage in &self.stages {
            let given: IndexSet<_> = self.verdicts(&stage.name).collect();
            for row in &stage.rows {
                verdicts.get_mut(row.role.as_str()).into_iter().for_each(|own| own.extend(&given));
            }
        }
        let staged = self.first_stages();
        let judges = |role: &str| self.parts.get(role).is_some_and(|part| part.judges.is_some());
        let takes_over = |row: &&Recovery| !staged.contains_key(row.to.as_str()) && !judges(&row.to);
        let mut pending: Vec<_> =
            verdicts.iter().filter(|(_, given)| !given.is_empty()).map(|(&role, _)| role).collect();
        while let Some(role) = pending.pop() {
            let given = verdicts[role].clone();
            let outcomes = self.own_outcomes(role).chain(given.iter().copied());
            for row in outcomes.flat_map(|outcome| self.rows_for(role, outcome)).filter(takes_over) {
                if let Some(own) = verdicts.get_mut(row.to.as_str()).filter(|own| !given.is_subset(own)) {
                    own.extend(&given);
                    pending.push(&row.to);
                }
            }
        }
        verdicts
            .into_iter()
            .map(|(role, given)| (role, self.own_outcomes(role).chain(given).collect()))
            .collect()
    }

    /// The first stage that each role has a row in.
    fn first_stages(&self) -> HashMap<&str, usize> {
        let rows = self
            .stages
            .iter()
            .enumerate()
            .rev()
            .flat_map(|(at, stage)| stage.rows.iter().map(move |row| (at, row)));
        rows.filter(|(_, row)| row.role != SKIP && row.role != HUMAN)
            .map(|(at, row)| (row.role.as_str(), at))
            .collect()
    }

    /// A cycle of hops, if there is one. Bounded rows run out, so an endless goal uses only these.
    pub(super) fn endless_loop(&self) -> Option<Vec<Hop<'_>>> {
        let hops = self.unbounded_hops();
        let mut leaving: HashMap<&str, Vec<usize>> = HashMap::new();
        hops.iter().enumerate().for_each(|(index, hop)| leaving.entry(hop.from).or_default().push(index));
        // A depth-first search with its own stack, since a ladder may be thousands of roles long.
        for start in hops.iter().map(|hop| hop.from) {
            let mut trail: IndexMap<&str, usize> = IndexMap::new();
            let mut here = start;
            loop {
                if let Some(hop) = leaving.get_mut(here).and_then(Vec::pop) {
                    trail.insert(here, hop);
                    here = hops[hop].to;
                    if let Some(first) = trail.get_index_of(here) {
                        let mut hops: Vec<_> = hops.into_iter().map(Some).collect();
                        return trail[first..].values().map(|&hop| hops[hop].take()).collect();
                    }
                } else if let Some((back, _)) = trail.pop() {
                    here = back;
                } else {
                    break;
                }
            }
        }
        None
    }

    fn unbounded_hops(&self) -> Vec<Hop<'_>> {
        let staged = self.first_stages();
        let mut hops = Vec::new();
        for (from, outcomes) in self.outcomes_of_work() {
            // Outside the stages the main agent only decides what to do, as a person would.
            if from == MAIN && !staged.contains_key(MAIN) {
                continue;
            }
            for outcome in outcomes.into_iter().filter(|outcome| !self.is_success(outcome)) {
                let last_resort = self.rows_for(from, outcome).find(|row| row.max.is_none());
                let Some(row) = last_resort.filter(|row| row.to != HUMAN) else { continue };
                let hop = |to, through| Hop { from, to, outcome, row, through };
                hops.push(hop(&row.to, None));
                if self.comes_back(from, outcome, &row.to, &staged) {
                    hops.push(hop(from, Some(&row.to)));
                }
            }
        }
        hops
    }

    /// Whether `from`'s work can end in `outcome` again once `helper` has succeeded: the stages
    /// resume before it, or the same work is judged again.
    fn comes_back(&self, from: &str, outcome: &str, helper: &str, staged: &HashMap<&str, usize>) -> bool {
        let verdict = !self.own_outcomes(from).any(|own| own == outcome);
        if let Some(part) = self.parts.get(helper).filter(|part| part.judges.is_some()) {
            return part.returns.iter().any(|again| again == outcome);
        }
        let together = self.stages.iter().any(|stage| stage.has(from) && stage.has(helper));
        match (staged.get(helper), staged.get(from)) {
            (Some(helping), Some(working)) if helper != MAIN && !together => helping < working || verdict,
            _ => false,
        }
    }
}
