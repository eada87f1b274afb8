//! The routing that is left when some roles are disabled.

use indexmap::{IndexMap, IndexSet};

use super::{Example, HUMAN, Part, Recovery, Routing};

type Outcomes<'a> = IndexMap<&'a str, IndexSet<&'a str>>;

impl Routing {
    /// The routing among `parts` alone. Stage rows of the other roles fall away, and a recovery
    /// row that leads to one leads on to where that role's own failure would.
    pub fn among(&self, parts: IndexMap<String, Part>) -> Routing {
        let mut left = Routing {
            parts,
            recovery: Vec::new(),
            examples: Vec::new(),
            by_worker: Default::default(),
            ..self.clone()
        };
        let gone = |role: &str| self.parts.contains_key(role) && !left.parts.contains_key(role);
        let returned: IndexSet<&String> = left.parts.values().flat_map(|part| &part.returns).collect();
        left.success.retain(|outcome| returned.contains(outcome));
        left.stages.iter_mut().for_each(|stage| stage.rows.retain(|row| !gone(&row.role)));

        let outcomes = self.outcomes_of_work();
        for row in &self.recovery {
            let from = row
                .from
                .as_ref()
                .map(|from| from.iter().filter(|role| !gone(role)).cloned().collect::<Vec<_>>());
            if from.as_ref().is_some_and(Vec::is_empty) {
                continue;
            }
            let mut ends: IndexMap<_, Vec<String>> = IndexMap::new();
            for outcome in row.outcomes.iter().filter(|outcome| returned.contains(outcome)) {
                ends.entry(self.onward(row, outcome, &outcomes, &gone)).or_default().push(outcome.clone());
            }
            left.recovery.extend(ends.into_iter().map(|((to, max), outcomes)| {
                // The reason was written for the old destination.
                let why = row.why.clone().filter(|_| to == row.to);
                Recovery { from: from.clone(), outcomes, to: to.to_owned(), max, why, ..row.clone() }
            }));
        }
        let applies = |example: &&Example| !self.involves(example, &gone, &returned);
        left.examples = self.examples.iter().filter(applies).cloned().collect();
        left
    }

    /// Where a row ends up once it has passed over the roles that are gone, and the tightest bound
    /// on the way.
    fn onward<'a>(
        &'a self,
        mut row: &'a Recovery,
        outcome: &str,
        outcomes: &Outcomes<'_>,
        gone: &dyn Fn(&str) -> bool,
    ) -> (&'a str, Option<u32>) {
        let mut max = row.max;
        let mut passed = IndexSet::new();
        while gone(&row.to) {
            let role = row.to.as_str();
            passed.insert(role);
            let failures = outcomes[role].iter().filter(|failure| !self.is_success(failure));
            let rows = self.recovery.iter().filter(|next| !passed.contains(next.to.as_str()));
            let candidates = rows.flat_map(|next| failures.clone().map(move |failure| (next, failure)));
            // The same outcome is the best guide; after that, a row written for this very role.
            let best = candidates.filter(|(next, failure)| next.matches(role, failure)).min_by_key(
                |(next, failure)| (**failure != outcome, next.from.is_none() && **failure != outcome),
            );
            let Some((next, _)) = best else { return (HUMAN, max) };
            max = max.into_iter().chain(next.max).min();
            row = next;
        }
        (&row.to, max)
    }

    /// Whether an example speaks of a role that is gone, or of a route or outcome that went with one.
    fn involves(&self, example: &Example, gone: &dyn Fn(&str) -> bool, returned: &IndexSet<&String>) -> bool {
        let lost_route = |(stage, wanted): &(String, String)| {
            let rows = self.stage(stage).into_iter().flat_map(|stage| &stage.rows);
            gone(wanted) || rows.filter(|row| row.route == *wanted).any(|row| gone(&row.role))
        };
        example.expect.iter().any(lost_route)
            || example.after.iter().any(|(role, outcome)| gone(role) || !returned.contains(outcome))
            || example.next.as_deref().is_some_and(gone)
    }
}
