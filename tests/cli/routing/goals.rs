//! Properties of a goal's state machine, on the presets and on random routings that pass the proofs.

use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use rolecast::internals::routing::{
    Destination, Event, Facts, GoalState, Misfit, Next, Start, Table, Writes,
};
use rolecast::internals::{NoInputs, Source, policy};
use serde_json::{Value, json};

const PRESETS: [&str; 4] = [
    "extends: contract-loop",
    "extends: contract-loop\nroles: { implementer_cheap: { enabled: false }, implementer_deep: { enabled: false } }",
    "extends: harness",
    "extends: task-aware",
];

/// A policy that lacks only its recovery rows. `spare` and `advisor` are in no stage.
const SKELETON: &str = "
version: 1
targets: [base-md]
roles:
  planner: { description: x, instructions: x, access: read-only, returns: [OK, STUCK] }
  cheap: { description: x, instructions: x, access: write, returns: [OK, STUCK] }
  strong: { description: x, instructions: x, access: write, returns: [OK, STUCK] }
  spare: { description: x, instructions: x, access: write, returns: [OK, STUCK] }
  advisor: { description: x, instructions: x, access: read-only, returns: [OK, UNSURE] }
  runner: { description: x, instructions: x, access: run, returns: [OK, STUCK] }
  junior: { description: x, instructions: x, access: read-only, judges: work, returns: [PASS, FAIL, UNSURE] }
  senior: { description: x, instructions: x, access: read-only, judges: work, returns: [PASS, FAIL] }
routing:
  facts: { unplanned: {}, risky: {}, docs: { default: false }, noisy: { default: false } }
  stages:
    plan: [{ role: planner, when: { unplanned: true } }, { role: skip }]
    work:
      - &unplanned { role: skip, when: { unplanned: true } }
      - { role: strong, when: { risky: true } }
      - { role: main, when: { docs: true } }
      - { role: cheap }
    check: [*unplanned, { role: runner, when: { noisy: true } }, { role: main }]
    review: [*unplanned, { role: senior, when: { risky: true } }, { role: skip, when: { docs: true } }, { role: junior }]
  success: [OK, PASS]
";

/// The presets count several times, since they matter most.
static ROUTINGS: LazyLock<Vec<Routing>> = LazyLock::new(|| {
    let mut routings = Vec::new();
    for preset in PRESETS {
        routings.extend(vec![Routing::load(preset.to_owned()).unwrap(); 4]);
    }
    let mut rng = Rng::with_seed(1);
    for _ in 0..50 {
        routings.push(Routing::random(&mut rng));
    }
    routings
});

#[derive(Clone)]
struct Routing {
    table: Arc<Table>,
    /// The policy's text, for the message of a failure.
    policy: String,
}

impl Routing {
    fn load(policy: String) -> Option<Routing> {
        let (loaded, _) = policy::load(Source::file("", &policy), &NoInputs).ok()?;
        Some(Routing { table: loaded.common.routing.clone(), policy })
    }

    /// Tries random recovery rows one by one, and keeps each with which the policy still loads.
    fn random(rng: &mut Rng) -> Routing {
        let with_rows = |rows: &[Value]| Routing::load(format!("{SKELETON}  recovery: {}\n", json!(rows)));
        let workers = ["main", "planner", "cheap", "cheap", "strong", "spare", "advisor", "runner"];
        let destinations = ["main", "planner", "cheap", "strong", "spare", "advisor", "runner", "senior"];
        let mut rows = vec![json!({ "outcome": ["STUCK", "FAIL", "UNSURE"], "to": "human" })];
        for _ in 0..12 {
            let outcome = rng.choice(["STUCK", "FAIL", "UNSURE"]);
            let mut row = json!({ "outcome": outcome, "to": rng.choice(destinations) });
            if rng.bool() {
                row["from"] = json!(rng.choice(workers));
            }
            if rng.u8(..3) == 0 {
                row["max"] = json!(rng.u8(1..3));
            }
            let position = rng.usize(..rows.len());
            rows.insert(position, row);
            if with_rows(&rows).is_none() {
                rows.remove(position);
            }
        }
        with_rows(&rows).unwrap()
    }
}

/// Gives each fact with no default a value, and some of the others. The first value is the likeliest,
/// since it tends to mean that the work is ready.
fn random_facts(table: &Table, rng: &mut Rng) -> Facts {
    let mut facts = Facts::default();
    for fact in &table.facts {
        if fact.default.is_none() || rng.u8(..4) == 0 {
            let value = if rng.u8(..3) == 0 { 0 } else { rng.usize(..fact.values.len()) };
            facts.set(table, &fact.name, &fact.values[value]).unwrap();
        }
    }
    facts
}

/// Each way in which the step that is next can end, if a role or the main agent has it.
fn ends_of_step(table: &Table, next: &Next) -> Vec<Event> {
    let mut events = Vec::new();
    if let Some(role) = next.to.role() {
        for outcome in &table.parts[role].returns {
            events.push(Event::Ended { role: role.to_owned(), outcome: Some(outcome.clone()) });
        }
        events.push(Event::Crashed { role: role.to_owned() });
    } else {
        events.push(Event::Reported { outcome: table.success[0].clone() });
    }
    events
}

/// Half of these follow the routing, so that goals get somewhere. The others are anything at all.
fn random_event(table: &Table, next: &Next, rng: &mut Rng) -> Event {
    let (role, part) = rng.choice(&table.parts).unwrap();
    let role = role.clone();
    let outcome = rng.choice(&part.returns).unwrap().clone();
    match rng.u8(..20) {
        0 => Event::Facts(random_facts(table, rng)),
        1 => Event::FilesChanged,
        2 => Event::Answered,
        3 => Event::Crashed { role },
        4 => Event::Ended { role, outcome: None },
        5 => Event::Reported { outcome },
        6 | 7 => Event::Started { role },
        8 | 9 => Event::Ended { role, outcome: Some(outcome) },
        _ if next.to == Destination::Human => Event::Answered,
        10..=12 => rng.choice(ends_of_step(table, next)).unwrap(),
        _ => ends_of_step(table, next).remove(0),
    }
}

/// Keeps its own account of who has passed the files as they are now.
#[derive(Default)]
struct Witness {
    has_changes: bool,
    /// The judges that are running, each with whether the files have changed since it began.
    reviews: Vec<(String, bool)>,
    passed_by: Vec<String>,
}

impl Witness {
    /// `next` is what was due before the event.
    fn see(&mut self, table: &Table, next: &Next, event: &Event) {
        match event {
            Event::FilesChanged => self.see_change(),
            Event::Started { role } | Event::Ended { role, .. } | Event::Crashed { role }
                if table.parts[role].writes == Writes::Yes =>
            {
                self.see_change();
            }
            Event::Started { role } => self.reviews.push((role.clone(), false)),
            Event::Crashed { role } => self.see_end(table, role, None),
            Event::Ended { role, outcome } => self.see_end(table, role, outcome.as_deref()),
            Event::Reported { outcome } => {
                let is_at_work = next.stage.as_ref() == Some(&table.stages[table.work_stage()].name);
                if is_at_work && next.to == Destination::Main && table.is_success(outcome) {
                    self.see_change();
                }
            }
            Event::Facts(_) | Event::Answered | Event::Recorded(_) => {}
        }
    }

    fn see_change(&mut self) {
        self.has_changes = true;
        self.passed_by.clear();
        for (_, is_outdated) in &mut self.reviews {
            *is_outdated = true;
        }
    }

    fn see_end(&mut self, table: &Table, role: &str, outcome: Option<&str>) {
        let position = self.reviews.iter().rposition(|(running, _)| running == role);
        let is_outdated = position.is_some_and(|position| self.reviews.remove(position).1);
        let (Some(outcome), Some(_)) = (outcome, &table.parts[role].judges) else { return };
        if !table.is_success(outcome) {
            self.passed_by.clear();
        } else if !is_outdated {
            self.passed_by.push(role.to_owned());
        }
    }

    /// Whether the files have had the review that the facts call for. The review is the last stage.
    fn is_satisfied(&self, table: &Table, facts: &Facts) -> bool {
        let assignee = |stage: usize| table.decide(&table.stages[stage], facts).ok().map(|row| &row.role);
        let is_higher_judge = |judge: &String| table.recovery.iter().any(|row| row.to.as_str() == judge);
        let has_higher_pass = self.passed_by.iter().any(is_higher_judge);
        match assignee(table.stages.len() - 1) {
            Some(Destination::Role(judge)) => self.passed_by.contains(judge) || has_higher_pass,
            Some(_) if assignee(table.work_stage()) != Some(&Destination::Skip) => true,
            // Facts that skip the work itself are out of date, so they may be those of the riskiest work.
            Some(_) => {
                let rows = &table.stages[table.stages.len() - 1].rows;
                let strongest = rows.iter().find_map(|row| row.role.role()).unwrap();
                !self.has_changes || has_higher_pass || self.passed_by.iter().any(|judge| judge == strongest)
            }
            None => !self.has_changes || !self.passed_by.is_empty(),
        }
    }
}

fn no_history_is_done_without_the_review_that_its_facts_call_for() {
    let mut rng = Rng::with_seed(2);
    let mut reviewed_goals = 0;
    for Routing { table, policy } in ROUTINGS.iter() {
        if !table.is_judged(table.work_stage()) {
            continue;
        }
        for _ in 0..60 {
            let mut goal = GoalState::new(table);
            let mut next = goal.next(table).unwrap();
            let mut witness = Witness::default();
            let mut history = Vec::new();
            for step in 0..25 {
                let event = if step == 0 && rng.u8(..5) > 0 {
                    Event::Facts(random_facts(table, &mut rng))
                } else {
                    random_event(table, &next, &mut rng)
                };
                witness.see(table, &next, &event);
                history.push(event.clone());
                next = goal.step(table, event).unwrap();
                if next.to == Destination::Done {
                    assert!(witness.is_satisfied(table, goal.facts()), "{}\n{policy}", json!(history));
                    assert_eq!(goal.awaits_judge(table), Ok(false), "{}\n{policy}", json!(history));
                    reviewed_goals += witness.passed_by.len().min(1);
                }
            }
        }
    }
    assert!(reviewed_goals > 1000, "only {reviewed_goals} goals got as far as a pass");
}

/// The main agent follows the routing, and each child ends in a way that keeps the goal going, if it can.
fn every_history_ends_with_the_goal_done_or_a_person_next() {
    let has_ended = |next: &Next| matches!(next.to, Destination::Done | Destination::Human);
    let mut rng = Rng::with_seed(3);
    let mut longest = 0;
    for Routing { table, policy } in ROUTINGS.iter() {
        for _ in 0..20 {
            let mut goal = GoalState::new(table);
            let mut history = vec![Event::Facts(random_facts(table, &mut rng))];
            let mut next = goal.step(table, history[0].clone()).unwrap();
            while !has_ended(&next) {
                assert!(history.len() < 300, "{}\n{policy}", json!(history[..40]));
                if let Some(role) = next.to.role() {
                    assert_eq!(
                        goal.if_started(table, role),
                        Ok(Start::InTurn),
                        "{}\n{policy}",
                        json!(history)
                    );
                    goal.step(table, Event::Started { role: role.to_owned() }).unwrap();
                }
                let mut events = ends_of_step(table, &next);
                if next.stage.as_deref() == Some("facts") {
                    events = vec![Event::Facts(random_facts(table, &mut rng))];
                }
                rng.shuffle(&mut events);
                let goes_on =
                    |event: &&Event| !has_ended(&goal.clone().step(table, (*event).clone()).unwrap());
                let event = events.iter().find(goes_on).unwrap_or(&events[0]).clone();
                history.push(event.clone());
                next = goal.step(table, event).unwrap();
            }
            assert!(goal.followed(), "{}\n{policy}", json!(history));
            longest = longest.max(history.len());
        }
    }
    assert!(longest > 25, "the longest history had only {longest} events");
}

fn a_pass_does_not_count_if_a_writer_was_at_work_during_the_review() {
    let table = &ROUTINGS[0].table;
    let started = |role: &str| Event::Started { role: role.to_owned() };
    let ended =
        |role: &str, outcome: &str| Event::Ended { role: role.to_owned(), outcome: Some(outcome.to_owned()) };
    let crashed = Event::Crashed { role: "implementer".to_owned() };
    for (end_of_writer, expected) in [(ended("implementer", "COMPLETE"), "main"), (crashed, "implementer")] {
        let facts = Facts::parse(table, &["status=ready", "risk=normal", "freedom=local"]).unwrap();
        let mut goal = GoalState::new(table);
        for event in [Event::Facts(facts), started("implementer"), started("test_reviewer"), end_of_writer] {
            goal.step(table, event).unwrap();
        }
        let next = goal.step(table, ended("test_reviewer", "PASS")).unwrap();
        assert_eq!((next.to.as_str(), goal.awaits_judge(table)), (expected, Ok(true)));
    }
}

fn a_stored_table_and_state_give_the_same_answers() {
    let mut rng = Rng::with_seed(4);
    for Routing { table, policy } in ROUTINGS.iter() {
        let stored_table: Table = serde_json::from_value(json!(**table)).unwrap();
        let mut goal = GoalState::new(table);
        let mut next = goal.next(table).unwrap();
        for _ in 0..60 {
            let mut stored_goal: GoalState = serde_json::from_str(&json!(goal).to_string()).unwrap();
            let event = random_event(table, &next, &mut rng);
            next = goal.step(table, event.clone()).unwrap();
            assert_eq!(stored_goal.step(&stored_table, event).as_ref(), Ok(&next), "{policy}");
            assert_eq!(stored_goal, goal, "{policy}");
        }
    }
}

fn a_state_that_does_not_fit_its_table_says_so() {
    let table = &ROUTINGS[0].table;
    let goal = GoalState::new(table);
    let other_table = &ROUTINGS.last().unwrap().table;
    assert_eq!(goal.next(other_table), Err(Misfit::OtherTable));
    let other_facts = Facts::parse(other_table, &["risky"]).unwrap();
    assert_eq!(goal.clone().step(table, Event::Facts(other_facts)), Err(Misfit::UnknownFact));

    let damages = [
        ("stage", json!(99)),
        ("detour", json!({ "row": 99 })),
        ("facts", json!({ "risk": "MEDIUM" })),
        ("holders", json!({ "2": "nobody" })),
        ("passes", json!({ "99": null })),
    ];
    for (key, value) in damages {
        let mut state = json!(goal);
        state[key] = value;
        let mut damaged: GoalState = serde_json::from_str(&state.to_string()).unwrap();
        assert_eq!(damaged.step(table, Event::Answered), Err(Misfit::Damaged), "{key}");
    }
}

crate::tests! {
    no_history_is_done_without_the_review_that_its_facts_call_for,
    every_history_ends_with_the_goal_done_or_a_person_next,
    a_pass_does_not_count_if_a_writer_was_at_work_during_the_review,
    a_stored_table_and_state_give_the_same_answers,
    a_state_that_does_not_fit_its_table_says_so,
}
