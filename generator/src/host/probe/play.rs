//! Answers a host's requests from a script, and records what each agent did.
//!
//! No header says which role a request is from. So each agent is started with a cue, a prompt that
//! holds its number, and a request belongs to the last cue in it.

use std::mem;

use serde_json::Value;

use super::script::{DONE, Script, ToolSyntax, ToolUse};
use crate::system::standin::{Call, ModelRequest, Reply};

/// A script while a host is playing it.
pub struct Play {
    syntax: &'static dyn ToolSyntax,
    /// The main agent, and each child that has been asked for. An actor's number is its index.
    actors: Vec<Actor>,
}

/// What one agent did.
#[derive(Debug, Default)]
pub struct Trace {
    pub role: String,
    /// Empty if it never started.
    pub requests: Vec<ModelRequest>,
    /// What each of its calls returned, in order. A text is empty where nothing came back.
    pub results: Vec<String>,
    /// How often it tried to end. A hook that sends it back makes that more than once.
    pub endings: usize,
    /// What the spawn that asked for it returned.
    pub spawned: String,
    /// One for each of its spawns, in order.
    pub children: Vec<Trace>,
}

#[derive(Default)]
struct Actor {
    role: String,
    /// What it has yet to do.
    script: Script,
    requests: Vec<ModelRequest>,
    calls: Vec<MadeCall>,
    endings: usize,
}

struct MadeCall {
    id: String,
    /// For a spawn, the number of the actor that it starts.
    child: Option<usize>,
}

const MAIN_ACTOR: usize = 0;
const CUE_START: &str = "rolecast_cue_";
const CUE_END: &str = "_go";

/// The prompt that starts an agent. The main agent is number 0.
pub fn cue(number: usize) -> String {
    format!("{CUE_START}{number}{CUE_END}")
}

/// The prompt that starts the main agent.
pub fn main_cue() -> String {
    cue(MAIN_ACTOR)
}

/// A name for the task of the child with this cue. A host may repeat the name to the parent, so it
/// must not read as a cue itself.
pub fn task_name(cue: &str) -> String {
    cue.replace("cue", "task")
}

impl Play {
    pub fn new(syntax: &'static dyn ToolSyntax, main: Script) -> Play {
        Play { syntax, actors: vec![Actor { script: main, ..Actor::default() }] }
    }

    /// How many children the main agent has asked for.
    pub fn children_started(&self) -> usize {
        self.actors[MAIN_ACTOR].calls.iter().filter(|call| call.child.is_some()).count()
    }

    pub fn answer(&mut self, request: ModelRequest) -> Reply {
        if let Some(text) = self.syntax.answer_to_host(&request) {
            return Reply { text: text.to_owned(), ..Reply::default() };
        }
        let number = match last_cue(&request) {
            Some(number) if number < self.actors.len() => number,
            _ => return Reply { text: DONE.to_owned(), ..Reply::default() },
        };
        let mut reply = self.next_reply(number, &request);
        let actor = &mut self.actors[number];
        reply.usage = actor.script.usage;
        actor.requests.push(request);
        reply
    }

    /// Takes out what the main agent, and all below it, have done.
    pub fn trace(&mut self) -> Trace {
        self.take_trace(MAIN_ACTOR)
    }

    fn next_reply(&mut self, number: usize, request: &ModelRequest) -> Reply {
        let mut reply = Reply::default();
        if let Some(wait) = self.wait_for_child(number, request) {
            reply.calls.push(wait);
        } else if let Some(step) = self.actors[number].script.next_step() {
            for tool_use in step {
                reply.calls.push(self.make_call(number, request, tool_use));
            }
        } else {
            let actor = &mut self.actors[number];
            actor.endings += 1;
            reply.text = actor.script.next_final_text();
            if let Some(finish) = self.syntax.finish(request, &reply.text) {
                reply.calls.push(finish);
            }
        }
        reply
    }

    /// The call that waits for the first of an actor's children that is not over yet.
    fn wait_for_child(&self, number: usize, request: &ModelRequest) -> Option<Call> {
        for call in &self.actors[number].calls {
            if call.child.is_some()
                && let Some(spawn_result) = request.results.get(&call.id)
                && let Some(wait) = self.syntax.wait(request, spawn_result)
            {
                return Some(wait);
            }
        }
        None
    }

    fn make_call(&mut self, number: usize, request: &ModelRequest, tool_use: ToolUse) -> Call {
        let mut child_number = None;
        let call = match tool_use {
            ToolUse::Shell(command) => self.syntax.shell(request, &command),
            ToolUse::Write { path, text } => self.syntax.write(request, &path, &text),
            ToolUse::Call { tool, input } => Call::new(&tool, input),
            ToolUse::Spawn { role, extra, child } => {
                let next_number = self.actors.len();
                let mut call = self.syntax.spawn(request, &role, &cue(next_number));
                overlay_arguments(&mut call, extra);
                self.actors.push(Actor { role, script: child, ..Actor::default() });
                child_number = Some(next_number);
                call
            }
        };
        self.actors[number].calls.push(MadeCall { id: call.id.clone(), child: child_number });
        call
    }

    fn take_trace(&mut self, number: usize) -> Trace {
        let actor = mem::take(&mut self.actors[number]);
        let mut results = Vec::new();
        let mut children = Vec::new();
        for call in &actor.calls {
            let result = actor.requests.iter().find_map(|request| request.results.get(&call.id));
            let result = result.cloned().unwrap_or_default();
            if let Some(child_number) = call.child {
                let mut child = self.take_trace(child_number);
                child.spawned.clone_from(&result);
                children.push(child);
            }
            results.push(result);
        }
        Trace {
            role: actor.role,
            requests: actor.requests,
            results,
            endings: actor.endings,
            spawned: String::new(),
            children,
        }
    }
}

impl Trace {
    /// The trace of an agent that did nothing.
    pub const EMPTY: Trace = Trace {
        role: String::new(),
        requests: Vec::new(),
        results: Vec::new(),
        endings: 0,
        spawned: String::new(),
        children: Vec::new(),
    };

    pub fn has_started(&self) -> bool {
        !self.requests.is_empty()
    }
}

/// The number in the last cue of a request. A child with its parent's history has both cues.
fn last_cue(request: &ModelRequest) -> Option<usize> {
    for part in request.user.iter().rev() {
        if let Some((_, rest)) = part.rsplit_once(CUE_START)
            && let Some((number, _)) = rest.split_once(CUE_END)
        {
            return number.parse().ok();
        }
    }
    None
}

/// Lays `extra` over a call's arguments. A `null` removes one.
fn overlay_arguments(call: &mut Call, extra: Value) {
    if let Value::Object(arguments) = &mut call.input
        && let Value::Object(extra) = extra
    {
        arguments.extend(extra);
        arguments.retain(|_, value| !value.is_null());
    }
}
