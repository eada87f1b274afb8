//! Random sessions, with events that come twice, late or never.

use std::cell::Cell;

use serde_json::json;

use super::*;
use crate::routing::{Destination, Facts};

const ROLES: [&str; 4] = ["builder", "strong", "judge", "scout"];
const WORDS: [&str; 4] = ["DONE", "PASS", "FAIL", "nonsense"];

#[derive(Default)]
struct FakeWorld {
    seconds: Cell<i64>,
    edits: Cell<u32>,
}

impl World for FakeWorld {
    fn now(&self) -> Timestamp {
        Timestamp::from_second(self.seconds.get()).unwrap()
    }

    fn origin(&self) -> Origin {
        Origin { host: "host".to_owned(), session: "session".to_owned(), profile: None }
    }

    fn names_match(&self, _asked: &str, _name: &str) -> bool {
        false
    }

    fn spawns_one_at_a_time(&self) -> bool {
        false
    }

    fn log_length(&self, _path: &str) -> u64 {
        0
    }

    fn has_ended(&self, _log: &ChildLog) -> bool {
        false
    }

    fn take_baseline(&self, _from: Baseline) {}

    fn changed_outside(&self, _: &Terms) -> Vec<String> {
        Vec::new()
    }

    fn fingerprint(&self, _ignored: &[String]) -> Option<String> {
        Some(self.edits.get().to_string())
    }
}

fn charter(hold: &str) -> Charter {
    let row = |role: &str| json!({ "role": role, "when": [{}] });
    let table = json!({
        "facts": [],
        "stages": [{ "name": "work", "rows": [row("builder")] }, { "name": "review", "rows": [row("judge")] }],
        "success": ["DONE", "PASS"],
        "recovery": [
            { "id": 0, "from": ["builder"], "outcomes": ["FAIL"], "to": "builder", "max": 1 },
            { "id": 1, "from": ["builder"], "outcomes": ["FAIL"], "to": "strong" },
            { "id": 2, "outcomes": ["FAIL"], "to": "human" },
        ],
        "roles": {
            "builder": { "returns": ["DONE"], "writes": "yes" },
            "strong": { "returns": ["DONE"], "writes": "yes" },
            "judge": { "returns": ["PASS", "FAIL"], "judges": "work", "writes": "no" },
            "scout": { "writes": "no" },
        },
    });
    serde_json::from_value(
        json!({ "policy": "0", "hold": hold, "writers": 1, "has_handoff": true, "table": table }),
    )
    .unwrap()
}

fn spawn(role: &str, call: String) -> Moment {
    Moment::Spawn { call, agent: role.to_owned(), handle: None, parent: None }
}

/// `number` gives each call and each prompt an id of its own. A child's id says which role it has.
fn random_moment(random: &mut fastrand::Rng, number: usize) -> Moment {
    let agent = ROLES[random.usize(..ROLES.len())].to_owned();
    let id = format!("{agent}-{}", random.u8(..3));
    let earlier_call = random.usize(number.saturating_sub(3)..=number).to_string();
    match random.u8(..14) {
        0 => Moment::Prompt { id: Some(number.to_string()) },
        1..=3 => spawn(&agent, number.to_string()),
        4 | 5 => Moment::ChildStarts { id, agent, log: None },
        6..=8 => Moment::ChildEnds { id, agent, word: Some(WORDS[random.usize(..WORDS.len())].to_owned()) },
        9 => Moment::FollowUp { call: number.to_string(), target: id },
        10 => Moment::Returned { call: Some(earlier_call), child: None, over: Vec::new() },
        11 => [Moment::ChildCrashes { id }, Moment::Failed { call: earlier_call }][random.usize(..2)].clone(),
        _ => Moment::Stop { running: random.bool().then(Vec::new) },
    }
}

#[test]
fn no_session_is_trapped() {
    let (mut refusals, mut reminders) = (0, 0);
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let charter = charter(if seed % 2 == 0 { "advise" } else { "strict" });
        let world = FakeWorld::default();
        let mut session = Session::default();
        let take = |session: &mut Session, moment| Follower::new(session, &charter, &world).take(moment);
        let mut was_reminded = false;
        for number in 0..60 {
            world.seconds.set(world.seconds.get() + random.i64(0..10));
            match random.u8(..12) {
                0 => world.edits.set(world.edits.get() + 1),
                1 => Follower::new(&mut session, &charter, &world)
                    .start_goal(Facts::default(), Terms::default()),
                _ => {}
            }
            let moment = random_moment(&mut random, number);
            let reply = take(&mut session, moment.clone());

            let mut again = session.clone();
            take(&mut again, moment.clone());
            assert_eq!(again, session, "seed {seed}: a second {moment:?} has changed something");

            was_reminded &= !matches!(moment, Moment::Prompt { .. });
            match reply {
                Some(Reply::Remind(_)) => {
                    assert!(!was_reminded, "seed {seed}: held twice for one prompt");
                    was_reminded = true;
                    reminders += 1;
                }
                Some(Reply::Refuse(reason)) => {
                    assert_ne!(moment.new_agent(), Some("scout"), "seed {seed}: {reason}");
                    take(&mut again, Moment::Prompt { id: None });
                    assert_eq!(
                        take(&mut again, moment.clone()),
                        None,
                        "seed {seed}: a prompt does not lift {reason}"
                    );
                    refusals += 1;
                }
                _ => {}
            }
            let stored = serde_json::to_vec(&session).unwrap();
            assert_eq!(serde_json::from_slice::<Session>(&stored).unwrap(), session);
        }
    }
    assert!(refusals > 100 && reminders > 100, "{refusals} refusals and {reminders} reminders");
}

#[test]
fn a_goal_is_done_only_after_a_pass_of_the_files_as_they_are() {
    let charter = charter("advise");
    let mut times_done = 0;
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let world = FakeWorld::default();
        let mut session = Session::default();
        let mut follower = Follower::new(&mut session, &charter, &world);
        follower.start_goal(Facts::default(), Terms::default());
        let mut passed_edits = None;
        for number in 0..8 {
            let (id, agent) = (number.to_string(), ROLES[random.usize(..ROLES.len())].to_owned());
            let word = if agent == "judge" { WORDS[random.usize(1..3)] } else { "DONE" };
            let edits_at_start = world.edits.get();
            follower.take(Moment::ChildStarts { id: id.clone(), agent: agent.clone(), log: None });
            world.edits.set(world.edits.get() + u32::from(random.u8(..4) == 0));
            follower.take(Moment::ChildEnds { id, agent, word: Some(word.to_owned()) });
            if word == "PASS" {
                passed_edits = Some(edits_at_start);
            }
            world.edits.set(world.edits.get() + u32::from(random.u8(..6) == 0));
            follower.take(Moment::Stop { running: None });
            if follower.standing().unwrap().next.to == Destination::Done {
                assert_eq!(passed_edits, Some(world.edits.get()), "seed {seed}");
                times_done += 1;
            }
        }
    }
    assert!(times_done > 100, "{times_done}");
}
