//! Plays a session from a script, in memory, and asserts that the session is never trapped.
//!
//! A line of the script is a host's event, or else one of these:
//!
//! - `goal start WORD...` or `goal set WORD...`, with facts, `--contract`, `--flawed` and `--surface`
//! - `goal report OUTCOME`, or `goal drop`
//! - `edit`, which changes a file
//! - `wait SECONDS`

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use jiff::{SignedDuration, Timestamp};
use rolecast::internals::guard::{self, Guard, HookHost, Layers, RawEvent, Surroundings, Word};
use rolecast::internals::routing::Facts;
use rolecast::internals::session::{
    Baseline, Charter, ChildLog, Contract, Follower, Moment, Origin, Reply, Session, Terms, World,
};
use rolecast::internals::{Pack, Result, diagnostics};
use serde_json::Value;

/// The time at which every script begins. The stored sessions among the seeds are from just before it.
const START: &str = "2027-01-02T09:00:00Z";

/// To load a pack takes longer than all else that an event needs.
static PACKS: LazyLock<HashMap<&str, Arc<Pack>>> =
    LazyLock::new(|| HookHost::all().map(|host| (host.driver.name, host.driver.pack())).collect());

pub struct Play<'a> {
    session: Session,
    layers: &'a Layers,
    charter: &'a Charter,
    machine: Machine,
}

/// Stands for the clock, the files and the host's settings.
struct Machine {
    host: HookHost,
    now: Timestamp,
    edits: u32,
}

impl<'a> Play<'a> {
    pub fn new(host: HookHost, layers: &'a Layers, charter: &'a Charter, session: Session) -> Play<'a> {
        Play { session, layers, charter, machine: Machine { host, now: START.parse().unwrap(), edits: 0 } }
    }

    pub fn line(&mut self, line: &str) {
        let words: Vec<&str> = line.split(' ').collect();
        match words[..] {
            ["edit"] => self.machine.edits += 1,
            ["wait", seconds] => {
                let seconds: u32 = seconds.parse().unwrap_or(0);
                let later = self.machine.now.checked_add(SignedDuration::from_secs(seconds.into()));
                self.machine.now = later.unwrap_or(Timestamp::MAX);
            }
            ["goal", ref order @ ..] => {
                if let Err(problems) = self.command(order) {
                    diagnostics::human(&problems);
                }
            }
            _ => drop(self.answer(line)),
        }
    }

    /// What the guard prints for an event. It is `None` if that is nothing, or the input is no event.
    pub fn answer(&mut self, input: &str) -> Option<Value> {
        let host = self.machine.host;
        let mut raw = RawEvent::read(host.dialect, input).ok()??;
        // A dialect would open the files that these name. Later on, the first is only passed to `Machine`.
        let transcript = raw.transcript_path.take();
        raw.agent_transcript_path = None;
        let event = raw.event(host.dialect);
        raw.transcript_path = transcript;

        let moment = raw.moment(host.dialect, event.as_ref());
        let spec = PACKS[host.driver.name].spec().unwrap();
        let guard = Guard {
            dialect: host.dialect,
            spawn: &spec.spawn,
            tools: &spec.tools,
            layers: self.layers,
            surroundings: &self.machine,
        };
        let verdict = event.and_then(|event| guard.decide(&event));
        let answer = guard::conclude(&raw, verdict, || self.follow(moment?))?;
        Some(serde_json::to_value(answer).unwrap())
    }

    /// Asserts that the state is read back as it was written.
    pub fn assert_is_stored_whole(&self) {
        assert_eq!(Session::read(&serde_json::to_vec(&self.session).unwrap()), self.session);
    }

    fn follow(&mut self, moment: Moment) -> Option<Word> {
        let take =
            |session: &mut Session, moment| Follower::new(session, self.charter, &self.machine).take(moment);
        match take(&mut self.session, moment.clone())? {
            Reply::Refuse(reason) => {
                let mut later = self.session.clone();
                take(&mut later, Moment::Prompt { id: None });
                let again = take(&mut later, moment);
                assert!(!matches!(again, Some(Reply::Refuse(_))), "a prompt does not lift {again:?}");
                Some(Word::Refuse(reason))
            }
            Reply::Remind(reason) => {
                let again = take(&mut self.session.clone(), moment);
                assert!(!matches!(again, Some(Reply::Remind(_))), "a stop is held twice: {again:?}");
                Some(Word::Remind(reason))
            }
            Reply::Tell(news) => Some(Word::Tell(news)),
            Reply::Brief(brief) => brief.routing.map(Word::Tell),
        }
    }

    fn command(&mut self, order: &[&str]) -> Result<()> {
        // A command that fails stores nothing.
        let mut session = self.session.clone();
        let mut follower = Follower::new(&mut session, self.charter, &self.machine);
        match order {
            ["start", words @ ..] => {
                let (facts, terms) = self.given(words)?;
                follower.start_goal(facts, terms);
                assert!(follower.standing().is_some_and(|goal| goal.followed && goal.running.is_empty()));
            }
            ["set", words @ ..] => {
                let (facts, terms) = self.given(words)?;
                follower.change_goal(facts, terms)?;
            }
            ["report", outcome] => follower.report(outcome)?,
            ["drop"] => {
                follower.drop_goal();
                assert!(follower.standing().is_none());
            }
            _ => drop(follower.standing()),
        }
        follower.take_news();
        self.session = session;
        Ok(())
    }

    fn given(&self, words: &[&str]) -> Result<(Facts, Terms)> {
        let mut facts = Vec::new();
        let mut terms = Terms::default();
        let text = words.join(" ");
        for &word in words {
            match word {
                "--contract" => terms.contract = Some(Contract { text: text.clone(), flaws: Vec::new() }),
                "--flawed" => {
                    terms.contract =
                        Some(Contract { text: text.clone(), flaws: vec!["Goal: missing".to_owned()] });
                }
                "--surface" => terms.surface.push("src".to_owned()),
                fact => facts.push(fact),
            }
        }
        Ok((Facts::parse(&self.charter.table, &facts)?, terms))
    }
}

impl World for Machine {
    fn now(&self) -> Timestamp {
        self.now
    }

    fn origin(&self) -> Origin {
        Origin { host: self.host.driver.name.to_owned(), session: "s".to_owned(), profile: None }
    }

    fn names_match(&self, asked: &str, name: &str) -> bool {
        self.host.dialect.names_match(asked, name)
    }

    fn spawns_one_at_a_time(&self) -> bool {
        self.host.dialect.spawns_one_at_a_time()
    }

    fn log_length(&self, _path: &str) -> u64 {
        0
    }

    fn has_ended(&self, log: &ChildLog) -> bool {
        log.path == "crashed"
    }

    fn take_baseline(&self, _from: Baseline) {}

    fn fingerprint(&self, _ignored: &[String]) -> Option<String> {
        Some(self.edits.to_string())
    }

    fn changed_outside(&self, _terms: &Terms) -> Vec<String> {
        if self.edits > 1 { vec!["README.md".to_owned()] } else { Vec::new() }
    }
}

impl Surroundings for Machine {
    /// The target `shell` has the check that is made where no command can be confined.
    fn launcher(&self) -> Option<String> {
        Some("/bin/rolecast".to_owned())
    }

    fn has_agent(&self, asked: &str) -> bool {
        asked == "stranger"
    }

    fn mcp_servers(&self) -> Vec<String> {
        vec!["docs".to_owned(), "docs__old".to_owned()]
    }

    fn agent_of_skill(&self, name: &str) -> Option<String> {
        name.strip_prefix("run-").map(str::to_owned)
    }

    fn skips_an_entry(&self) -> bool {
        false
    }
}
