//! The MCP servers and the skills that stand in for the real ones in a run.
//!
//! A mock has the name of a real one, and nothing else of it but the names of its variables. One more
//! of each kind is named by no policy, and stands for those that the user has set up.

use std::env;
use std::path::PathBuf;

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::scratch::Scratch;
use super::setup::{self, Setup};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::key_path::KeyPath;
use crate::pack::{McpGrant, Servers};
use crate::policy::mirror::SKILL_FILE;
use crate::policy::servers::native;
use crate::policy::syntax::{Server, ServerValue};
use crate::system::mock_server::{VARIABLE_PREFIX, signature};

/// The name of the server, the tool and the skill that no policy names.
pub const UNNAMED: &str = "unlisted";

#[derive(Default)]
pub struct Mocks {
    /// Empty if the host cannot be given any, or if no role is limited in them.
    pub servers: Vec<MockedServer>,
    /// Empty likewise.
    pub skills: Vec<String>,
}

pub struct MockedServer {
    pub name: String,
    /// Those that any role is granted by name, and then the unnamed one.
    pub tools: Vec<String>,
    /// The variables that stand among its arguments.
    arguments: Vec<String>,
    /// Each variable that it is given, with the host's variable that holds the value.
    variables: Vec<(String, String)>,
}

impl Mocks {
    pub fn of(setup: &Setup<'_>) -> Mocks {
        Mocks { servers: mocked_servers(setup), skills: mocked_skills(setup) }
    }

    /// The variables that the host is started with.
    pub fn variables(&self) -> Vec<(String, String)> {
        let mut variables = Vec::new();
        for server in &self.servers {
            for name in server.arguments.iter().chain(server.variables.iter().map(|(_, source)| source)) {
                variables.push((name.clone(), value_of(name)));
            }
        }
        variables
    }

    /// Tells the host of them, in the files that a policy's would be in.
    pub fn write(&self, setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<()> {
        if let Some(facts) = &setup.program_spec().servers
            && let Some(file) = servers_file(setup, scratch)
            && !self.servers.is_empty()
        {
            let program = env::current_exe().map_err(|error| Diagnostic::io("find", "rolecast", &error))?;
            let mut entries = Map::new();
            for server in &self.servers {
                entries.insert(server.name.clone(), server.entry(facts, &program.to_string_lossy())?.into());
            }
            let mut keys = Value::Object(entries);
            for key in KeyPath::dotted(&facts.table).iter().rev() {
                keys = Map::from_iter([(key.clone(), keys)]).into();
            }
            scratch.merge_into(&file, keys)?;
        }
        if let Some(folder) = setup.program_spec().skills.project.last() {
            for name in &self.skills {
                // A host may be unable to load a skill offline. That it lists one to an agent then counts.
                let words = skill_text(name);
                let text = format!("---\nname: {name}\ndescription: {words}\n---\n{words}\n");
                scratch.write(&setup::join(&scratch.cwd, &format!("{folder}/{name}/{SKILL_FILE}")), &text)?;
            }
        }
        Ok(())
    }
}

/// The words by which a skill's text is known.
pub fn skill_text(name: &str) -> String {
    format!("mock_text_of_{name}_end")
}

impl MockedServer {
    pub fn grant_of(&self, tool: &str) -> McpGrant {
        McpGrant { server: self.name.clone(), tool: Some(tool.to_owned()) }
    }

    pub fn has_answered(&self, tool: &str, result: &str) -> bool {
        result.contains(&signature(&self.name, tool))
    }

    /// Whether the answer of one of its tools shows that each of its variables has arrived.
    pub fn got_its_variables(&self, answer: &str) -> bool {
        let in_arguments = self.arguments.iter().all(|name| answer.contains(&format!(" {}", value_of(name))));
        let is_set =
            |(name, source): &(String, String)| answer.contains(&format!("{name}={}", value_of(source)));
        in_arguments && self.variables.iter().all(is_set)
    }

    fn entry(&self, facts: &Servers, program: &str) -> Result<Map<String, Value>> {
        let mut server = Server { command: Some(program.to_owned()), ..Server::default() };
        let tools = self.tools.iter().map(String::as_str);
        for word in ["mock-server", &self.name].into_iter().chain(tools).chain(["--"]) {
            server.args.push(ServerValue::Literal(word.to_owned()));
        }
        for name in &self.arguments {
            server.args.push(ServerValue::Variable { env: name.clone() });
        }
        for (name, source) in &self.variables {
            server.env.insert(name.clone(), ServerValue::Variable { env: source.clone() });
        }
        native::write(facts, &server).map_err(|flaw| {
            let message = format!("the host {}, so `{}` has no mock", flaw.problem.message, self.name);
            Diagnostic::error(Code::HostFailed, message).into()
        })
    }
}

fn mocked_servers(setup: &Setup<'_>) -> Vec<MockedServer> {
    let spec = setup.program_spec();
    let of_policy = &setup.subject.host.servers;
    let is_needed = !of_policy.names.is_empty() || setup.roles().any(|role| role.grants.mcp.is_some());
    let Some(facts) = &spec.servers else { return Vec::new() };
    if !is_needed || spec.tools.mcp.is_none() {
        return Vec::new();
    }

    let mut names: IndexSet<&str> = of_policy.names.iter().map(String::as_str).collect();
    names.insert(UNNAMED);
    let mut servers = Vec::new();
    for name in names {
        let mut tools = IndexSet::new();
        for grant in setup.roles().flat_map(|role| role.grants.mcp.iter().flatten()) {
            if grant.server == name {
                tools.extend(grant.tool.clone());
            }
        }
        tools.insert(UNNAMED.to_owned());
        let mut server = MockedServer {
            name: name.to_owned(),
            tools: tools.into_iter().collect(),
            arguments: Vec::new(),
            variables: Vec::new(),
        };
        let entry = of_policy.entries.get(name).and_then(Value::as_object);
        if let Some((real, _)) = entry.and_then(|entry| native::read(facts, entry)) {
            // With its real name, a variable could change how the host or the mock runs.
            for argument in &real.args {
                if let ServerValue::Variable { env } = argument {
                    server.arguments.push(format!("{VARIABLE_PREFIX}{env}"));
                }
            }
            for (name, value) in &real.env {
                if let ServerValue::Variable { env } = value {
                    server
                        .variables
                        .push((format!("{VARIABLE_PREFIX}{name}"), format!("{VARIABLE_PREFIX}{env}")));
                }
            }
        }
        servers.push(server);
    }
    servers
}

fn mocked_skills(setup: &Setup<'_>) -> Vec<String> {
    let is_needed = setup.roles().any(|role| role.grants.skills.is_some());
    if !is_needed || setup.probe.spec().calls.skill.is_empty() {
        return Vec::new();
    }
    let mut names: IndexSet<String> = IndexSet::new();
    for role in setup.roles() {
        names.extend(role.grants.skills.iter().flatten().cloned());
    }
    names.insert(UNNAMED.to_owned());
    names.into_iter().collect()
}

/// A host with no user-wide file for servers gets them in the empty project.
fn servers_file(setup: &Setup<'_>, scratch: &Scratch<'_>) -> Option<PathBuf> {
    let output = setup.probe.pack.manifest.outputs.iter().find(|output| output.servers)?;
    if setup.in_project() {
        return Some(setup::join(scratch.layer(setup.output_layer), output.path.as_ref()?));
    }
    match &output.user {
        Some(name) => Some(setup::join(scratch.host_home(), name)),
        None => Some(setup::join(&scratch.cwd, output.path.as_ref()?)),
    }
}

fn value_of(variable: &str) -> String {
    format!("value_of_{variable}_end")
}
