//! What the stand-in makes a parent and its children do, in terms that suit every host.
//!
//! No header says which role a request is from. So each agent is started with a cue, a prompt that
//! holds its number, and a request belongs to the last cue in it.

use serde_json::Value;

use crate::system::standin::{Call, Reply, Request, Usage};

/// One agent's part: its steps, one for each request, and then its last words.
#[derive(Clone, Debug, Default)]
pub struct Agent {
    steps: Vec<Vec<Action>>,
    answers: Vec<String>,
    usage: Usage,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// Starts a child and waits for it. `extra` is laid over the call's arguments, where `null`
    /// removes one.
    Spawn {
        role: String,
        extra: Value,
        child: Agent,
    },
    Shell(String),
    /// Creates a file with the host's edit tool.
    Write {
        path: String,
        text: String,
    },
    Call {
        tool: String,
        input: Value,
    },
}

/// How one host's tools are called.
pub trait Dialect: Sync {
    fn spawn(&self, request: &Request, role: &str, cue: &str) -> Call;
    fn shell(&self, request: &Request, command: &str) -> Call;
    fn write(&self, request: &Request, path: &str, text: &str) -> Call;

    /// What the parent must still call, given what its spawn returned, before the child is over.
    fn wait(&self, _request: &Request, _spawned: &str) -> Option<Call> {
        None
    }

    /// The answer to a request that the host makes for itself, and that is no agent's turn.
    fn aside(&self, _request: &Request) -> Option<&'static str> {
        None
    }

    /// The call that ends a turn, where text does not.
    fn finish(&self, _request: &Request, _text: &str) -> Option<Call> {
        None
    }
}

impl Agent {
    pub fn new() -> Agent {
        Agent::default()
    }

    /// Several calls in one answer.
    pub fn together(mut self, actions: impl IntoIterator<Item = Action>) -> Agent {
        self.steps.extend(Some(Vec::from_iter(actions)).filter(|step| !step.is_empty()));
        self
    }

    pub fn spawn(self, role: &str, child: Agent) -> Agent {
        self.spawn_with(role, Value::Null, child)
    }

    pub fn spawn_with(self, role: &str, extra: Value, child: Agent) -> Agent {
        self.together([Action::Spawn { role: role.to_owned(), extra, child }])
    }

    pub fn shell(self, command: &str) -> Agent {
        self.together([Action::Shell(command.to_owned())])
    }

    pub fn write(self, path: &str, text: &str) -> Agent {
        self.together([Action::Write { path: path.to_owned(), text: text.to_owned() }])
    }

    pub fn call(self, tool: &str, input: Value) -> Agent {
        self.together([Action::Call { tool: tool.to_owned(), input }])
    }

    /// The last words. Each further text answers a hook that sends the agent back.
    pub fn says(mut self, text: &str) -> Agent {
        self.answers.push(text.to_owned());
        self
    }

    /// What every one of its answers reports.
    pub fn uses(self, usage: Usage) -> Agent {
        Agent { usage, ..self }
    }
}

/// What one agent did.
#[derive(Debug, Default)]
pub struct Trace {
    pub role: String,
    /// Empty if it never started.
    pub requests: Vec<Request>,
    /// What each of its actions returned, in order; empty where nothing came back.
    pub results: Vec<String>,
    /// How often it tried to end. A hook that sends it back makes that more than once.
    pub endings: usize,
    /// What the spawn that asked for it returned.
    pub spawned: String,
    /// One for each of its spawns, in order.
    pub children: Vec<Trace>,
}

/// A script while a host is playing it.
pub struct Play {
    dialect: &'static dyn Dialect,
    /// The main agent is first.
    actors: Vec<Actor>,
}

#[derive(Default)]
struct Actor {
    role: String,
    script: Agent,
    requests: Vec<Request>,
    /// The id of each call made, with the actor that it starts.
    calls: Vec<(String, Option<usize>)>,
    endings: usize,
}

const CUE: &str = "rolecast_cue_";

/// The prompt that starts an agent. The main agent is number 0.
pub fn cue(number: usize) -> String {
    format!("{CUE}{number}_go")
}

impl Play {
    pub fn new(dialect: &'static dyn Dialect, main: Agent) -> Play {
        Play { dialect, actors: vec![Actor { script: main, ..Actor::default() }] }
    }

    /// How many children the main agent has asked for.
    pub fn started(&self) -> usize {
        self.actors[0].calls.iter().filter(|(_, child)| child.is_some()).count()
    }

    pub fn answer(&mut self, request: Request) -> Reply {
        let cued = request.user.iter().rev().find_map(|part| part.rsplit_once(CUE)?.1.split_once("_go"));
        let number =
            cued.and_then(|(number, _)| number.parse().ok()).filter(|&n: &usize| n < self.actors.len());
        let aside = self.dialect.aside(&request);
        let Some(number) = number.filter(|_| aside.is_none()) else {
            return Reply { text: aside.unwrap_or("done").to_owned(), ..Reply::default() };
        };
        let mut reply = self.next(number, &request);
        reply.usage = self.actors[number].script.usage;
        self.actors[number].requests.push(request);
        reply
    }

    fn next(&mut self, number: usize, request: &Request) -> Reply {
        let Actor { script, calls, endings, .. } = &mut self.actors[number];
        let spawned = calls.iter().filter_map(|(id, child)| child.and(request.results.get(id)));
        if let Some(call) = spawned.into_iter().find_map(|result| self.dialect.wait(request, result)) {
            return Reply { calls: vec![call], ..Reply::default() };
        }
        if !script.steps.is_empty() {
            let step = script.steps.remove(0).into_iter();
            let calls = step.map(|action| self.act(number, request, action)).collect();
            return Reply { calls, ..Reply::default() };
        }
        *endings += 1;
        let text = match script.answers.as_slice() {
            [] => "done".to_owned(),
            [last] => last.clone(),
            _ => script.answers.remove(0),
        };
        Reply { calls: self.dialect.finish(request, &text).into_iter().collect(), text, ..Reply::default() }
    }

    fn act(&mut self, number: usize, request: &Request, action: Action) -> Call {
        let (call, child) = match action {
            Action::Shell(command) => (self.dialect.shell(request, &command), None),
            Action::Write { path, text } => (self.dialect.write(request, &path, &text), None),
            Action::Call { tool, input } => (Call::new(&tool, input), None),
            Action::Spawn { role, extra, child } => {
                let mut call = self.dialect.spawn(request, &role, &cue(self.actors.len()));
                if let (Some(input), Value::Object(extra)) = (call.input.as_object_mut(), extra) {
                    input.extend(extra);
                    input.retain(|_, value| !value.is_null());
                }
                self.actors.push(Actor { role, script: child, ..Actor::default() });
                (call, Some(self.actors.len() - 1))
            }
        };
        self.actors[number].calls.push((call.id.clone(), child));
        call
    }

    /// Takes out what the main agent, and all below it, have done.
    pub fn trace(&mut self) -> Trace {
        self.trace_of(0)
    }

    fn trace_of(&mut self, number: usize) -> Trace {
        let Actor { role, requests, calls, endings, .. } = std::mem::take(&mut self.actors[number]);
        let result =
            |id| requests.iter().find_map(|request| request.results.get(id)).cloned().unwrap_or_default();
        Trace {
            role,
            results: calls.iter().map(|(id, _)| result(id)).collect(),
            spawned: String::new(),
            children: calls
                .iter()
                .filter_map(|(id, child)| Some(Trace { spawned: result(id), ..self.trace_of((*child)?) }))
                .collect(),
            requests,
            endings,
        }
    }
}
