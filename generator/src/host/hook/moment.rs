//! What a host's event means for the goal of its session.

use serde::Deserialize;
use serde_json::Value;

use super::{Act, Event, HookDialect, RawEvent, SCRIPT_ARGUMENT, SpecialTool, text_argument};
use crate::format::json;
use crate::routing::{self, Moment};

/// How the command that manages a goal begins.
const GOAL_COMMAND: &str = "rolecast goal";

/// What a host's tool does to a child that has been started.
#[derive(Clone, Copy, PartialEq)]
pub enum TeamTool {
    /// It gives the child another task.
    FollowUp,
    /// It ends the child's task.
    Halt,
}

/// What the result of a call says about children.
#[derive(Default)]
pub struct Returned {
    /// The id of the child that the call has started.
    pub child: Option<String>,
    /// The ids or handles of those whose task is over.
    pub over: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct BackgroundTask {
    id: String,
}

impl RawEvent<'_> {
    /// `event` is what the guard's rules make of the same event.
    pub fn moment(&self, dialect: &dyn HookDialect, event: Option<&Event>) -> Option<Moment> {
        let is_main = self.agent_id.is_none();
        let agent = || self.agent_type.clone().unwrap_or_default();
        match self.hook_event_name.as_deref()? {
            "SessionStart" => {
                Some(Moment::Resumed { has_children: self.source.as_deref() == Some("compact") })
            }
            "UserPromptSubmit" if is_main => match dialect
                .notification(self.prompt.as_deref().unwrap_or_default())
            {
                Some(Returned { child, over }) => Some(Moment::Returned { call: None, child, over }),
                None => Some(Moment::Prompt { id: self.prompt_id.clone().or_else(|| self.turn_id.clone()) }),
            },
            "PreToolUse" => self.before_call(dialect),
            "PostToolUse" if is_main => Some(self.after_call(dialect)),
            "PostToolUseFailure" if is_main => Some(Moment::Failed { call: self.tool_use_id.clone()? }),
            "SubagentStart" => {
                let log = dialect.log_of_child(self).map(|path| path.to_string_lossy().into_owned());
                Some(Moment::ChildStarts { id: self.agent_id.clone()?, agent: agent(), log })
            }
            "SubagentStop" => {
                let Event { child: Some(agent), act: Act::End(report), .. } = event? else { return None };
                let word = routing::status(&report.text).map(|status| status.word.to_owned());
                Some(Moment::ChildEnds { id: self.agent_id.clone()?, agent: agent.clone(), word })
            }
            "StopFailure" => Some(Moment::ChildCrashes { id: self.agent_id.clone()? }),
            "Stop" if is_main => {
                let tasks = self.background_tasks.as_ref();
                Some(Moment::Stop {
                    running: tasks.map(|tasks| tasks.iter().map(|task| task.id.clone()).collect()),
                })
            }
            _ => None,
        }
    }

    fn before_call(&self, dialect: &dyn HookDialect) -> Option<Moment> {
        let tool = self.tool_name.as_deref()?;
        if dialect.special_tool(tool) == Some(SpecialTool::Spawn) {
            let arguments = self.arguments()?;
            let text = |name| text_argument(&arguments, name).map(str::to_owned);
            let names = dialect.spawn_arguments();
            return Some(Moment::Spawn {
                call: self.tool_use_id.clone().unwrap_or_default(),
                agent: text(names.role)?,
                handle: text(names.handle),
                parent: self.agent_id.clone(),
            });
        }
        if self.agent_id.is_some() {
            return None;
        }
        if let Some((TeamTool::FollowUp, target)) = dialect.team_tool(tool) {
            return Some(Moment::FollowUp {
                call: self.tool_use_id.clone()?,
                target: self.argument(target)?,
            });
        }
        // Nearly every call ends here, so its arguments are searched before they are parsed.
        let runs_goal = self.tool_input?.get().contains(GOAL_COMMAND)
            && self.argument(SCRIPT_ARGUMENT).is_some_and(|script| script.contains(GOAL_COMMAND));
        if runs_goal { Some(Moment::Command) } else { None }
    }

    fn after_call(&self, dialect: &dyn HookDialect) -> Moment {
        let mut response: Value =
            self.tool_response.and_then(|raw| json::read(raw.get()).ok()).unwrap_or_default();
        // Some tools give their JSON as a text.
        if let Some(Ok(inner)) = response.as_str().map(json::read) {
            response = inner;
        }
        let Returned { child, mut over } = dialect.returned(&response);
        if let Some((TeamTool::Halt, target)) =
            self.tool_name.as_deref().and_then(|tool| dialect.team_tool(tool))
        {
            over.extend(self.argument(target));
        }
        Moment::Returned { call: self.tool_use_id.clone(), child, over }
    }
}
