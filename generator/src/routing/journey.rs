//! The way of one goal through the stages and the recovery table.

use std::collections::HashMap;

use super::{DONE, Facts, HUMAN, MAIN, Recovery, Routing, Row, SKIP, Stage, Undecided};

pub struct Journey<'a> {
    routing: &'a Routing,
    uses: HashMap<usize, u32>,
    /// The stage that the last outcome was about.
    stage: usize,
    /// The stage that the last success led on to.
    resumed: usize,
    /// Who has taken a stage over by recovery. Work that comes back to the stage goes to them.
    holders: HashMap<usize, &'a str>,
}

/// What follows an outcome.
#[derive(Clone, Copy, Debug)]
pub enum Next<'a> {
    /// A recovery row, with the number of this use of it.
    Recover(&'a Recovery, u32),
    /// No row has uses left, so a person decides.
    UsedUp,
    /// A success: the work goes on with the first stage from this index that is not skipped.
    Onward(usize),
}

impl<'a> Journey<'a> {
    pub fn new(routing: &'a Routing) -> Journey<'a> {
        Journey { routing, uses: HashMap::new(), stage: 0, resumed: 0, holders: HashMap::new() }
    }

    /// Takes the outcome of `worker`'s work, and counts the use of the row that handles it.
    pub fn after(&mut self, worker: &str, outcome: &str) -> Next<'a> {
        let routing = self.routing;
        let judged = |stage: &Stage| routing.verdicts(&stage.name).any(|verdict| verdict == outcome);
        let own = routing.own_outcomes(worker).any(|own| own == outcome)
            || worker == MAIN && !routing.stages.iter().any(judged);
        let stages = routing
            .stages
            .iter()
            .enumerate()
            .filter(|(_, stage)| stage.has(worker) && (own || judged(stage)));
        // A role in several stages is in the first that is still ahead; one in none has taken over the last.
        self.stage =
            stages.map(|(index, _)| index).min_by_key(|&index| index < self.resumed).unwrap_or(self.stage);
        if routing.is_success(outcome) {
            self.resumed = 1 + if own { self.stage } else { self.judging_stage() };
            return Next::Onward(self.resumed);
        }
        self.resumed = self.stage;
        for row in routing.rows_for(worker, outcome) {
            let uses = self.uses.entry(row.index).or_default();
            if row.max.is_none_or(|max| *uses < max) {
                *uses += 1;
                let judges = routing.parts.get(&row.to).is_some_and(|part| part.judges.is_some());
                let taken = routing
                    .stages
                    .iter()
                    .enumerate()
                    .filter(|(_, stage)| stage.has(&row.to) && (judges || stage.has(worker)));
                self.holders.extend(
                    taken
                        .filter(|_| row.to != MAIN && row.to != HUMAN)
                        .map(|(index, _)| (index, row.to.as_str())),
                );
                return Next::Recover(row, *uses);
            }
        }
        Next::UsedUp
    }

    /// The stage in which the current one's work is judged.
    fn judging_stage(&self) -> usize {
        let Routing { stages, parts, .. } = self.routing;
        let name = stages.get(self.stage).map(|stage| &stage.name);
        let judges = |row: &Row| parts.get(&row.role).is_some_and(|part| part.judges.as_ref() == name);
        (self.stage..stages.len()).find(|&index| stages[index].rows.iter().any(judges)).unwrap_or(self.stage)
    }

    /// Who is next: a role, `main`, `human` or `done`.
    pub fn who(&self, next: Next<'a>, facts: &Facts) -> Result<&'a str, Undecided> {
        let from = match next {
            Next::Recover(row, _) => return Ok(&row.to),
            Next::UsedUp => return Ok(HUMAN),
            Next::Onward(from) => from,
        };
        let mut ahead = self.routing.stages.iter().enumerate().skip(from);
        for (index, stage) in ahead.clone() {
            match self.routing.decide(stage, facts)?.role.as_str() {
                SKIP => {}
                HUMAN => return Ok(HUMAN),
                role => return Ok(self.holders.get(&index).copied().unwrap_or(role)),
            }
        }
        // If the facts skip the very work that is to be judged, they are still those from before
        // the success, and the main agent has to settle them anew.
        let work_left = ahead.any(|(_, stage)| self.routing.verdicts(&stage.name).next().is_some());
        Ok(if work_left { MAIN } else { DONE })
    }
}
