//! Whether a routing still claims all that one of its bases claimed in an invariant.

use std::fmt;

use super::resolve::invariant_in;
use super::solve::Solver;
use super::{Assignees, Invariant, Row, Table, syntax};
use crate::base::source::Places;

pub enum Weakening {
    Removed,
    /// The original names a fact, a value, a stage or a role that the routing no longer has.
    NamesWhatIsGone,
    /// It no longer applies to these facts.
    FewerFacts(String),
    /// Under `expect` or `never`, it lets a stage go to more than it did.
    Claim {
        key: &'static str,
        stage: String,
    },
    /// It names a route, and holds only because this row gives that name another meaning.
    Route {
        stage: String,
        row: usize,
        role: String,
    },
}

impl Table {
    /// The first way in which the invariant `name` claims less here than in `base`, which `places` is about.
    pub fn weakening_of(&self, name: &str, base: &syntax::Routing, places: &dyn Places) -> Option<Weakening> {
        let Some(kept) = self.invariants.iter().find(|kept| is_same(&kept.name, name)) else {
            return Some(Weakening::Removed);
        };
        let Some(original) = invariant_in(self, name, &base.invariants[name], places) else {
            return Some(Weakening::NamesWhatIsGone);
        };
        let mut solver = Solver::default();
        let covered: Vec<_> = kept.when.iter().collect();
        match solver.reach(&self.whole_domain(), &original.when, &covered) {
            Ok(None) => {}
            Ok(Some(facts)) => return Some(Weakening::FewerFacts(self.describe(&facts))),
            Err(_) => {
                return Some(Weakening::FewerFacts("all its facts, as far as can be proved".to_owned()));
            }
        }
        for claim in &original.expect {
            if !kept.expect.iter().any(|kept| kept.is_within(claim)) {
                return Some(Weakening::Claim { key: "expect", stage: claim.stage.clone() });
            }
        }
        for claim in &original.never {
            if !kept.never.iter().any(|kept| claim.is_within(kept)) {
                return Some(Weakening::Claim { key: "never", stage: claim.stage.clone() });
            }
        }
        self.route_with_new_meaning(&original, base, &mut solver)
    }

    /// A row can take any route's name, as in `{ route: strong_review, role: skip }`.
    fn route_with_new_meaning(
        &self,
        invariant: &Invariant,
        base: &syntax::Routing,
        solver: &mut Solver,
    ) -> Option<Weakening> {
        for (claims, is_expected) in [(&invariant.expect, true), (&invariant.never, false)] {
            for claim in claims {
                let Ok(stage) = self.stage(&claim.stage) else { continue };
                let base_stage = base.stages.iter().find(|(name, _)| is_same(name, &stage.name));
                let base_rows = base_stage.map(|(_, rows)| rows.as_slice()).unwrap_or_default();
                for (position, row) in stage.rows.iter().enumerate() {
                    let slips_through = if is_expected {
                        self.borrows_a_name(row, claim, base_rows)
                    } else {
                        sheds_a_name(row, claim, base_rows)
                    };
                    if slips_through
                        && !matches!(self.where_row_wins_under(invariant, stage, position, solver), Ok(None))
                    {
                        let (stage, role) = (stage.name.clone(), row.role.to_string());
                        return Some(Weakening::Route { stage, row: row.index, role });
                    }
                }
            }
        }
        None
    }

    /// Whether the row meets the claim by its route alone, with a role that the base did not mean.
    fn borrows_a_name(&self, row: &Row, claim: &Assignees, base_rows: &[syntax::Row]) -> bool {
        if !claim.has(&row.route) || claim.has(row.role.as_str()) {
            return false;
        }
        // A base that has no rows for the stage says nothing of what a route stands for.
        if base_rows.is_empty() {
            return self.parts.contains_key(&row.route);
        }
        !base_rows.iter().any(|base| is_same(&base.role, row.role.as_str()) && claim.has_route_of(base))
    }
}

/// Whether the row has a role that the base had only under the routes which the claim forbids.
fn sheds_a_name(row: &Row, claim: &Assignees, base_rows: &[syntax::Row]) -> bool {
    let with_role: Vec<_> = base_rows.iter().filter(|base| is_same(&base.role, row.role.as_str())).collect();
    !claim.names(row) && !with_role.is_empty() && with_role.iter().all(|base| claim.has_route_of(base))
}

impl Assignees {
    fn has(&self, name: &str) -> bool {
        self.routes_or_roles.iter().any(|listed| is_same(listed, name))
    }

    fn has_route_of(&self, row: &syntax::Row) -> bool {
        row.route.as_ref().is_some_and(|route| self.has(route))
    }

    fn is_within(&self, other: &Assignees) -> bool {
        self.stage == other.stage && self.routes_or_roles.iter().all(|name| other.has(name))
    }
}

fn is_same(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

/// The end of a sentence that starts with the invariant.
impl fmt::Display for Weakening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Weakening::Removed => f.write_str("is removed"),
            Weakening::NamesWhatIsGone => f.write_str("is rewritten, and something that it named is gone"),
            Weakening::FewerFacts(facts) => write!(f, "no longer covers {facts}"),
            Weakening::Claim { stage, .. } => write!(f, "lets `{stage}` go to more than it did"),
            Weakening::Route { stage, role, .. } => {
                write!(f, "lets `{stage}` go to `{role}`, only because of this row's `route`")
            }
        }
    }
}
