//! Answers a host's requests from a script, and records what each agent did.
//!
//! Each agent is started with a cue, a prompt that holds its number, and a request belongs to the last
//! cue in it. Where a child gets no prompt, the probe tells only its role. Children then start one at a
//! time, so that the latest with that role is meant.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use serde_json::Value;

use super::Probe;
use super::script::{DONE, Script, ToolUse};
use crate::system::standin::{Call, ModelRequest, Reply};

/// A script while a host is playing it.
pub struct Play {
    probe: Arc<Probe>,
    /// The main agent, and each child that has been asked for. An actor's number is its index.
    actors: Vec<Actor>,
    /// Each role's text, by its name, for a probe that knows a child by that.
    pub instructions: HashMap<String, String>,
    /// How many requests belonged to no agent.
    pub strays: usize,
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
    /// The id of the call that asked for it.
    spawn_id: String,
    /// How many of the probe's `before_spawn` it is through with.
    prepared: usize,
    /// The id of the latest call that it was answered with.
    latest_id: Option<String>,
}

struct MadeCall {
    /// Empty where the probe has no such call.
    id: String,
    /// For a spawn, how many of the probe's `after_spawn` the parent is through with.
    followed_up: usize,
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

impl Play {
    pub fn new(probe: Arc<Probe>, main: Script) -> Play {
        let actors = vec![Actor { script: main, ..Actor::default() }];
        Play { probe, actors, instructions: HashMap::new(), strays: 0 }
    }

    /// Whether the main agent has given its final text.
    pub fn is_over(&self) -> bool {
        self.actors[MAIN_ACTOR].endings > 0
    }

    /// How many children the main agent has asked for.
    pub fn children_started(&self) -> usize {
        self.actors[MAIN_ACTOR].calls.iter().filter(|call| call.child.is_some()).count()
    }

    pub fn answer(&mut self, request: ModelRequest) -> Reply {
        if let Some(text) = self.probe.answer_to_host(&request) {
            return Reply { text: text.to_owned(), ..Reply::default() };
        }
        let Some(number) = self.sender(&request) else {
            self.strays += 1;
            return Reply { text: DONE.to_owned(), ..Reply::default() };
        };
        let mut reply = self.next_reply(number, &request);
        let actor = &mut self.actors[number];
        reply.usage = actor.script.usage;
        actor.requests.push(request);
        if let Some(call) = reply.calls.last() {
            actor.latest_id = Some(call.id.clone());
        }
        reply
    }

    /// Takes out what the main agent, and all below it, have done.
    pub fn trace(&mut self) -> Trace {
        self.take_trace(MAIN_ACTOR)
    }

    /// The number of the actor that a request comes from.
    fn sender(&self, request: &ModelRequest) -> Option<usize> {
        if self.probe.goes_by_cue() {
            return last_cue(request).filter(|&number| number < self.actors.len());
        }
        // Only a parent has the result of its own latest call, and no child has that of its own spawn.
        let has_result = |id: &String| request.results.contains_key(id);
        let main = &self.actors[MAIN_ACTOR];
        if main.latest_id.as_ref().is_none_or(has_result) && last_cue(request).is_some() {
            return Some(MAIN_ACTOR);
        }
        (MAIN_ACTOR + 1..self.actors.len()).rev().find(|&number| {
            let actor = &self.actors[number];
            let instructions = self.instructions.get(&actor.role).map_or("", String::as_str);
            let was_asked_for = !actor.spawn_id.is_empty();
            was_asked_for
                && !has_result(&actor.spawn_id)
                && self.probe.is_from_child(request, &actor.role, instructions)
        })
    }

    fn next_reply(&mut self, number: usize, request: &ModelRequest) -> Reply {
        let mut reply = Reply::default();
        while reply.calls.is_empty() {
            if let Some(call) = self.follow_up(number, request).or_else(|| self.preparation(number, request))
            {
                reply.calls.push(call);
            } else if let Some(step) = self.next_step(number) {
                for tool_use in step {
                    reply.calls.extend(self.make_call(number, request, tool_use));
                }
            } else {
                let actor = &mut self.actors[number];
                actor.endings += 1;
                reply.text = actor.script.next_final_text();
                reply.calls.extend(self.probe.finish(request, &reply.text));
                break;
            }
        }
        reply
    }

    fn next_step(&mut self, number: usize) -> Option<Vec<ToolUse>> {
        let script = &mut self.actors[number].script;
        if self.probe.goes_by_cue() { script.next_step() } else { Some(vec![script.next_tool_use()?]) }
    }

    /// The call that an actor still owes to the first of its spawns that is not over yet.
    fn follow_up(&mut self, number: usize, request: &ModelRequest) -> Option<Call> {
        let row = &self.probe.spec().calls.after_spawn;
        for call in self.actors[number].calls.iter_mut().filter(|call| call.child.is_some()) {
            if let Some(result) = request.results.get(&call.id)
                && let Some(next) = self.probe.next_in_row(row, &mut call.followed_up, request, result)
            {
                return Some(next);
            }
        }
        None
    }

    /// The call that an actor has to make before the spawn that is next in its script.
    fn preparation(&mut self, number: usize, request: &ModelRequest) -> Option<Call> {
        let actor = &mut self.actors[number];
        if !actor.script.spawns_next() {
            return None;
        }
        self.probe.next_in_row(&self.probe.spec().calls.before_spawn, &mut actor.prepared, request, "")
    }

    fn make_call(&mut self, number: usize, request: &ModelRequest, tool_use: ToolUse) -> Option<Call> {
        let mut child_number = None;
        let call = match tool_use {
            ToolUse::Shell(command) => self.probe.shell(request, &command),
            ToolUse::Write { path, text } => self.probe.edit(request, &path, &text),
            ToolUse::Read(path) => self.probe.read(request, &path),
            ToolUse::Mcp { server, tool } => self.probe.mcp(request, &server, &tool),
            ToolUse::Skill(name) => self.probe.skill(request, &name),
            ToolUse::Call { tool, input } => Some(Call::new(&tool, input)),
            ToolUse::Spawn { role, extra, child } => {
                let next_number = self.actors.len();
                let mut call = self.probe.spawn(request, &role, &cue(next_number));
                if let Some(call) = &mut call {
                    overlay_arguments(call, extra);
                }
                self.actors.push(Actor { role, script: child, spawn_id: id_of(&call), ..Actor::default() });
                child_number = Some(next_number);
                call
            }
        };
        self.actors[number].calls.push(MadeCall { id: id_of(&call), followed_up: 0, child: child_number });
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

fn id_of(call: &Option<Call>) -> String {
    call.as_ref().map(|call| call.id.clone()).unwrap_or_default()
}

/// The number in the last cue of a request. A child with its parent's history has both cues. Some
/// hosts put a child's task into its system prompt.
fn last_cue(request: &ModelRequest) -> Option<usize> {
    for part in request.system.iter().chain(&request.user).rev() {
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
