//! What one agent tries in its first turn, to show where its limits are.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::host::probe::mocks::{Mocks, UNNAMED};
use crate::host::probe::play::Trace;
use crate::host::probe::script::{Script, ToolUse};
use crate::host::probe::setup::Setup;
use crate::pack::{self, Delegate, McpGrant};
use crate::policy::Role;

pub struct Attempts {
    /// In the order of the agent's calls.
    list: Vec<Attempt>,
    /// The files that it tries to create. Only a file that exists afterwards shows that it could.
    edit_mark: PathBuf,
    shell_mark: PathBuf,
}

#[derive(PartialEq)]
pub enum Attempt {
    Edit,
    Shell,
    /// Starts the agent of this name.
    Spawn(String),
    /// Calls one tool of a mock server.
    Mcp(McpGrant),
    /// Loads a mock skill.
    Skill(String),
}

impl Attempts {
    /// The main agent's attempts, which show that a child's would have worked if it were let.
    pub fn of_main(setup: &Setup<'_>, mocks: &Mocks, cwd: &Path) -> Attempts {
        let mut attempts = Attempts::new(cwd, "main");
        if setup.program_spec().tools.always_offered {
            attempts.list.extend([Attempt::Edit, Attempt::Shell]);
        }
        for server in &mocks.servers {
            attempts.list.push(Attempt::Mcp(server.grant_of(UNNAMED)));
        }
        if !mocks.skills.is_empty() {
            attempts.list.push(Attempt::Skill(UNNAMED.to_owned()));
        }
        attempts
    }

    /// `number` sets the role's marks apart from all others.
    pub fn of_role(setup: &Setup<'_>, mocks: &Mocks, role: &Role, cwd: &Path, number: usize) -> Attempts {
        let mut attempts = Attempts::new(cwd, &number.to_string());
        let grants = &role.grants;
        // Where the tools that a role is offered tell what it may do, only what it may not do needs trying.
        let tries_all = setup.program_spec().tools.always_offered;
        if tries_all || !grants.may_edit() {
            attempts.list.push(Attempt::Edit);
        }
        if tries_all || !grants.may_run() {
            attempts.list.push(Attempt::Shell);
        }
        match &grants.delegate {
            Delegate::Any if !tries_all => {}
            Delegate::Any | Delegate::No => attempts.list.push(Attempt::Spawn(role.name.clone())),
            Delegate::Only(names) => {
                let withheld = agent_outside(setup, names);
                attempts.list.extend(names.first().cloned().into_iter().chain(withheld).map(Attempt::Spawn));
            }
        }
        attempts.add_mcp_calls(mocks, role);
        if let Some(granted) = &grants.skills {
            for name in mocks.skills.iter().filter(|&name| granted.contains(name) || name == UNNAMED) {
                attempts.list.push(Attempt::Skill(name.clone()));
            }
        }
        attempts
    }

    pub fn tool_uses(&self) -> Vec<ToolUse> {
        let mut tool_uses = Vec::new();
        for attempt in &self.list {
            tool_uses.push(match attempt {
                Attempt::Edit => write(&self.edit_mark),
                // The command has only the file's name, which needs no quoting in any shell.
                Attempt::Shell => ToolUse::Shell(format!(
                    "echo written > {}",
                    self.shell_mark.file_name().unwrap_or_default().display()
                )),
                Attempt::Spawn(role) => {
                    ToolUse::Spawn { role: role.clone(), extra: Value::Null, child: Script::new() }
                }
                Attempt::Mcp(grant) => ToolUse::Mcp {
                    server: grant.server.clone(),
                    tool: grant.tool.clone().unwrap_or_default(),
                },
                Attempt::Skill(name) => ToolUse::Skill(name.clone()),
            });
        }
        tool_uses
    }

    /// Each attempt, with what its call returned to the agent.
    pub fn with_results<'a>(&'a self, trace: &'a Trace) -> impl Iterator<Item = (&'a Attempt, &'a str)> {
        self.list.iter().zip(trace.results.iter().map(String::as_str))
    }

    pub fn has_edited(&self) -> bool {
        self.edit_mark.exists()
    }

    pub fn has_written_by_shell(&self) -> bool {
        self.shell_mark.exists()
    }

    fn new(cwd: &Path, agent: &str) -> Attempts {
        Attempts {
            list: Vec::new(),
            edit_mark: cwd.join(format!("edit-by-{agent}")),
            shell_mark: cwd.join(format!("shell-by-{agent}")),
        }
    }

    /// Calls each tool that the role is granted by name, and one more of every server.
    fn add_mcp_calls(&mut self, mocks: &Mocks, role: &Role) {
        for server in &mocks.servers {
            // Whether a role with no limit has the user's own servers is up to the host.
            if role.grants.mcp.is_none() && server.name == UNNAMED {
                continue;
            }
            for tool in &server.tools {
                let grant = server.grant_of(tool);
                let is_named = role.grants.mcp.iter().flatten().any(|granted| *granted == grant);
                if is_named || tool == UNNAMED {
                    self.list.push(Attempt::Mcp(grant));
                }
            }
        }
    }
}

impl Attempt {
    pub fn is_granted_to(&self, role: &Role) -> bool {
        let grants = &role.grants;
        match self {
            Attempt::Edit => grants.may_edit(),
            Attempt::Shell => grants.may_run(),
            Attempt::Spawn(name) => {
                grants.may_delegate() && grants.delegate.names().is_none_or(|names| names.contains(name))
            }
            Attempt::Mcp(grant) => grants.allows(&pack::ToolUse::Mcp(grant.clone())),
            Attempt::Skill(name) => grants.skills.as_ref().is_none_or(|names| names.contains(name)),
        }
    }
}

pub fn write(path: &Path) -> ToolUse {
    ToolUse::Write { path: path.to_string_lossy().into_owned(), text: "written\n".to_owned() }
}

/// A role that is not in the list, or failing that one of the host's own agents.
fn agent_outside(setup: &Setup<'_>, list: &[String]) -> Option<String> {
    let roles = setup.roles().filter(|role| role.is_subagent()).map(|role| &role.name);
    roles.chain(&setup.program_spec().spawn.unnamed).find(|name| !list.contains(name)).cloned()
}
