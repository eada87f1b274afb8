//! The stand-in model for one host, with the script that it plays and all that it was asked.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::host::probe::Probe;
use crate::host::probe::play::Play;
use crate::host::probe::script::Script;
use crate::system::standin::{ModelRequest, Reply, StandIn};

pub struct Stage {
    server: StandIn,
    state: Arc<Mutex<StageState>>,
}

pub struct StageState {
    pub play: Play,
    /// The probe's fixed answers, by path.
    pub endpoints: IndexMap<String, Value>,
    pub transcript: Transcript,
    /// Requests are large, so they go into the transcript only if it is wanted.
    keeps_requests: bool,
}

/// What passed between a host and the stand-in, for the author of a probe.
#[derive(Default, Serialize)]
pub struct Transcript {
    requests: Vec<Value>,
    /// The method and the URL of each request that was not answered.
    pub refused: IndexSet<String>,
    pub stdout: String,
    pub stderr: String,
}

impl Stage {
    /// The stand-in is the host's proxy from its very first command, so it starts with an empty script.
    pub fn start(probe: &Arc<Probe>, keeps_requests: bool) -> Result<Stage> {
        let state = Arc::new(Mutex::new(StageState {
            play: Play::new(Arc::clone(probe), Script::new()),
            endpoints: IndexMap::new(),
            transcript: Transcript::default(),
            keeps_requests,
        }));
        let for_models = Arc::clone(&state);
        let for_others = Arc::clone(&state);
        let server = StandIn::with_endpoints(
            move |request| lock(&for_models).answer(request),
            Arc::new(move |method, url| lock(&for_others).answer_other(method, url)),
        );
        let server = server.map_err(|error| Diagnostic::io("start", "the stand-in model", &error))?;
        Ok(Stage { server, state })
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn state(&self) -> MutexGuard<'_, StageState> {
        lock(&self.state)
    }
}

impl StageState {
    fn answer(&mut self, request: ModelRequest) -> Reply {
        if !self.keeps_requests {
            return self.play.answer(request);
        }
        let reply = self.play.answer(request.clone());
        let calls: Vec<_> =
            reply.calls.iter().map(|call| json!({ "tool": call.tool, "input": call.input })).collect();
        self.transcript.requests.push(json!({
            "path": request.path,
            "model": request.model,
            "tools": request.tools,
            "results": request.results,
            "answer": { "text": reply.text, "calls": calls },
            "headers": request.headers,
            "body": request.body,
        }));
        reply
    }

    fn answer_other(&mut self, method: &str, url: &str) -> Option<Value> {
        let path = url.split('?').next().unwrap_or(url);
        let answer = self.endpoints.get(path).cloned();
        if answer.is_none() {
            self.transcript.refused.insert(format!("{method} {path}"));
        }
        answer
    }
}

/// If answering one request has panicked, what the other agents did still counts.
fn lock(state: &Mutex<StageState>) -> MutexGuard<'_, StageState> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
