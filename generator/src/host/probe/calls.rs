//! Makes the calls of a host's tools from its probe.

use minijinja::{Value as Values, context};
use serde_json::{Value, json};

use super::Probe;
use super::readings::request_values;
use crate::pack::probe::CallSpec;
use crate::system::standin::{Call, ModelRequest};

/// Each of these is `None` where the probe has no call whose `when` holds.
impl Probe {
    /// The call that starts `role` with `cue` as its prompt.
    pub fn spawn(&self, request: &ModelRequest, role: &str, cue: &str) -> Option<Call> {
        // A host may repeat a task's name to the parent, so it must not read as a cue itself.
        let task = cue.replace("cue", "task");
        self.first_call(&self.spec().calls.spawn, &context! { role, cue, task, ..request_values(request) })
    }

    pub fn shell(&self, request: &ModelRequest, command: &str) -> Option<Call> {
        self.first_call(&self.spec().calls.shell, &context! { command, ..request_values(request) })
    }

    pub fn edit(&self, request: &ModelRequest, path: &str, text: &str) -> Option<Call> {
        let patch = patch_adding(path, text);
        self.first_call(&self.spec().calls.edit, &context! { path, text, patch, ..request_values(request) })
    }

    pub fn read(&self, request: &ModelRequest, path: &str) -> Option<Call> {
        self.first_call(&self.spec().calls.read, &context! { path, ..request_values(request) })
    }

    pub fn mcp(&self, request: &ModelRequest, server: &str, tool: &str) -> Option<Call> {
        let name = self.host().tools.mcp.as_ref()?.offered_name(server, tool);
        if self.spec().calls.mcp.is_empty() {
            return Some(Call::new(&name, json!({})));
        }
        self.first_call(&self.spec().calls.mcp, &context! { server, tool, name, ..request_values(request) })
    }

    pub fn skill(&self, request: &ModelRequest, name: &str) -> Option<Call> {
        self.first_call(&self.spec().calls.skill, &context! { name, ..request_values(request) })
    }

    /// The call that ends a turn, where text alone does not.
    pub fn finish(&self, request: &ModelRequest, text: &str) -> Option<Call> {
        if self.spec().calls.finish.is_empty() {
            return None;
        }
        self.first_call(&self.spec().calls.finish, &context! { text, ..request_values(request) })
    }

    /// The next call of a row that is made one after the other. `done` counts those that are over.
    pub(super) fn next_in_row(
        &self,
        row: &[CallSpec],
        done: &mut usize,
        request: &ModelRequest,
        spawn_result: &str,
    ) -> Option<Call> {
        if *done == row.len() {
            return None;
        }
        let result = serde_json::from_str(spawn_result).unwrap_or_else(|_| Value::from(spawn_result));
        let values = context! { result => minijinja::value::Serde(result), ..request_values(request) };
        for spec in &row[*done..] {
            let call = self.call(spec, &values);
            if call.is_none() || !spec.repeat {
                *done += 1;
            }
            if call.is_some() {
                return call;
            }
        }
        None
    }

    /// Whether a request offers one of the roles as a tool of its own.
    pub fn offers_role_tool(&self, request: &ModelRequest, roles: &[&str]) -> bool {
        let values = request_values(request);
        for spec in self.spec().calls.spawn.iter().filter(|spec| spec.tool.contains('{')) {
            for &role in roles {
                if request.offers(&self.fill(&spec.tool, &context! { role, ..values.clone() })) {
                    return true;
                }
            }
        }
        false
    }

    fn first_call(&self, specs: &[CallSpec], values: &Values) -> Option<Call> {
        specs.iter().find_map(|spec| self.call(spec, values))
    }

    fn call(&self, spec: &CallSpec, values: &Values) -> Option<Call> {
        if spec.when.as_ref().is_some_and(|when| !self.evaluate(when, values).is_true()) {
            return None;
        }
        Some(Call::new(&self.fill(&spec.tool, values), self.fill_data(&spec.input, values)))
    }
}

/// A patch in OpenAI's format that adds a file.
fn patch_adding(path: &str, text: &str) -> String {
    let mut patch = format!("*** Begin Patch\n*** Add File: {path}\n");
    for line in text.lines() {
        patch += &format!("+{line}\n");
    }
    patch + "*** End Patch\n"
}
