//! Finds a way for work to go round the recovery table for ever.
//!
//! A row with a `max` runs out of uses, so an endless goal ends up using only rows that have none.
//! Those rows and the successes make a graph of the places that a goal can be in, whatever its facts,
//! and an endless loop is a cycle in it.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::handover::Handover;
use super::{Destination, Table};

pub(super) struct EndlessLoop {
    /// The way round, with its first agent again at the end.
    pub steps: Vec<String>,
    /// The highest index of the recovery rows on the way.
    pub last_row: usize,
}

/// A place that a goal can be in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node<'a> {
    /// The goal has come to a stage, and any of its rows may win.
    Entering { stage: usize },
    /// An agent does a stage's work.
    Working { stage: usize, worker: &'a Destination },
    /// That work is judged: by this judge, or else by any.
    Judged { stage: usize, worker: &'a Destination, judge: Option<&'a Destination> },
}

/// A step from one place to another.
#[derive(Clone, Copy)]
struct Edge<'a> {
    to: Node<'a>,
    /// It is `None` where the step follows a success.
    failure: Option<Failure<'a>>,
}

#[derive(Clone, Copy)]
struct Failure<'a> {
    outcome: &'a str,
    /// The index of the recovery row, and its destination.
    row: usize,
    sent_to: &'a Destination,
}

struct Graph<'a> {
    table: &'a Table,
    /// The verdicts on each stage's work.
    verdicts: Vec<IndexSet<&'a str>>,
}

impl Table {
    pub(super) fn endless_loop(&self) -> Option<EndlessLoop> {
        if self.recovery.iter().all(|row| row.max.is_some() || row.to == Destination::Human) {
            return None;
        }
        let roles: Vec<Destination> = self.parts.keys().map(|role| Destination::named(role)).collect();
        let mut starts = Vec::new();
        for (stage, rows) in self.stages.iter().enumerate() {
            starts.extend(rows.rows.iter().map(|row| Node::Working { stage, worker: &row.role }));
        }
        // The main agent can also start a role that is in no stage.
        let first_stages = self.first_stages();
        let work_stage = self.work_stage();
        for worker in roles.iter().filter(|role| !first_stages.contains_key(role)) {
            starts.push(Node::Working { stage: work_stage, worker });
        }

        let verdicts = self.stages.iter().map(|stage| self.verdicts_on(stage)).collect();
        let cycle = Graph { table: self, verdicts }.find_cycle(&starts)?;
        Some(describe(&cycle))
    }
}

impl<'a> Graph<'a> {
    /// This is a depth-first search. It keeps its own stack, since a ladder may be thousands of roles long.
    fn find_cycle(&self, starts: &[Node<'a>]) -> Option<Vec<(Node<'a>, Edge<'a>)>> {
        let mut seen = HashSet::new();
        for &start in starts {
            // The places on the way from the start, each with the edges that are left. The last is being tried.
            let mut trail: IndexMap<Node<'a>, Vec<Edge<'a>>> = IndexMap::new();
            if seen.insert(start) {
                trail.insert(start, self.edges(start));
            }
            while let Some((_, edges)) = trail.last() {
                let Some(&edge) = edges.last() else {
                    trail.pop();
                    continue;
                };
                if let Some(first) = trail.get_index_of(&edge.to) {
                    let on_cycle = trail[first..].iter();
                    return on_cycle.map(|(&node, edges)| Some((node, *edges.last()?))).collect();
                }
                if seen.insert(edge.to) {
                    trail.insert(edge.to, self.edges(edge.to));
                } else if let Some((_, edges)) = trail.last_mut() {
                    edges.pop();
                }
            }
        }
        None
    }

    fn edges(&self, node: Node<'a>) -> Vec<Edge<'a>> {
        let table = self.table;
        let onward = |to| Edge { to, failure: None };
        let mut edges = Vec::new();
        match node {
            Node::Entering { stage } => {
                let Some(rows) = table.stages.get(stage) else { return edges };
                edges.push(onward(Node::Entering { stage: stage + 1 }));
                edges.extend(rows.rows.iter().map(|row| onward(Node::Working { stage, worker: &row.role })));
            }
            Node::Working { stage, worker } => {
                // In a stage that has no row for it, the main agent decides what to do as a person would.
                let decides_freely = *worker == Destination::Main && !table.stage_has(stage, worker);
                if decides_freely || !worker.is_agent() || table.stage_judged_by(worker).is_some() {
                    return edges;
                }
                if self.can_succeed(worker) {
                    edges.push(onward(Node::Entering { stage: stage + 1 }));
                }
                if self.can_succeed(worker) || table.stage_has(stage, worker) {
                    edges.push(onward(Node::Judged { stage, worker, judge: None }));
                }
                for outcome in table.own_outcomes(worker) {
                    self.add_failure(node, outcome, &mut edges);
                }
            }
            Node::Judged { stage, judge, .. } => {
                let part = judge.and_then(|judge| table.part(judge));
                for &verdict in self.verdicts.get(stage).into_iter().flatten() {
                    if part.is_none_or(|part| part.returns.iter().any(|returned| returned == verdict)) {
                        self.add_failure(node, verdict, &mut edges);
                    }
                }
            }
        }
        edges
    }

    /// An agent with no `returns` succeeds by ending.
    fn can_succeed(&self, worker: &Destination) -> bool {
        let outcomes = self.table.own_outcomes(worker);
        outcomes.is_empty() || outcomes.iter().any(|outcome| self.table.is_success(outcome))
    }

    /// Adds the edges for an outcome at `node`, if it is a failure that has a row with no `max`.
    fn add_failure(&self, node: Node<'a>, outcome: &'a str, edges: &mut Vec<Edge<'a>>) {
        let (Node::Working { stage, worker } | Node::Judged { stage, worker, .. }) = node else { return };
        if self.table.is_success(outcome) {
            return;
        }
        let rows = self.table.rows_for(worker, outcome);
        let Some(row) = rows.into_iter().find(|row| row.max.is_none()) else { return };
        let failure = Some(Failure { outcome, row: row.index, sent_to: &row.to });
        let mut lead_to = |to| edges.push(Edge { to, failure });
        match self.table.handover(stage, row) {
            Handover::Person => {}
            Handover::Revision => lead_to(Node::Working { stage, worker }),
            Handover::TakeOver => lead_to(Node::Working { stage, worker: &row.to }),
            Handover::SecondOpinion { .. } => lead_to(Node::Judged { stage, worker, judge: Some(&row.to) }),
            Handover::OtherStage { stage: other } => {
                lead_to(Node::Working { stage: other, worker: &row.to });
                // After a later stage, the same work is still to be judged.
                if other > stage {
                    lead_to(Node::Judged { stage, worker, judge: None });
                }
            }
        }
    }
}

/// Names each failure on a cycle, and each agent that only passes the work on.
fn describe(cycle: &[(Node<'_>, Edge<'_>)]) -> EndlessLoop {
    let mut failures = Vec::new();
    for (node, edge) in cycle {
        if let (Node::Working { worker, .. } | Node::Judged { worker, .. }, Some(failure)) =
            (node, edge.failure)
        {
            failures.push((*worker, failure));
        }
    }

    let mut endless = EndlessLoop { steps: Vec::new(), last_row: 0 };
    for (index, (worker, failure)) in failures.iter().enumerate() {
        endless.steps.push(format!("{worker}:{}", failure.outcome));
        endless.last_row = endless.last_row.max(failure.row);
        let (next_worker, _) = failures[(index + 1) % failures.len()];
        if failure.sent_to != next_worker {
            endless.steps.push(failure.sent_to.to_string());
        }
        if index + 1 == failures.len() {
            endless.steps.push(next_worker.to_string());
        }
    }
    endless
}
