//! What the rules say to one event.

use serde_json::{Map, Value, json};

use super::rules::{Layers, Rule, Unreadable};
use crate::base::text;
use crate::format::shell;
use crate::host::hook::{Act, Dialect, Event};
use crate::policy::{Access, History};

pub enum Verdict {
    /// The reason is for the model.
    Refuse(String),
    /// The call goes on with these arguments. The host still asks whatever it would ask about them.
    Rewrite(Map<String, Value>),
    SendBack(String),
}

impl Verdict {
    pub fn into_json(self) -> Value {
        let signed = |why| json!(format!("Rolecast: {why}"));
        let (decision, key, value) = match self {
            Verdict::Refuse(why) => ("deny", "permissionDecisionReason", signed(why)),
            Verdict::Rewrite(arguments) => ("allow", "updatedInput", arguments.into()),
            Verdict::SendBack(why) => return json!({ "decision": "block", "reason": signed(why) }),
        };
        let output = json!({ "hookEventName": "PreToolUse", "permissionDecision": decision, key: value });
        json!({ "hookSpecificOutput": output })
    }
}

const NO_PATCH: &str = "may not edit files. Describe the change in your reply instead.";
const PLAIN_COMMANDS: &str =
    "Use plain commands such as cat, rg, ls, find, `sed -n 1,80p` and git diff, joined by | or &&.";

/// `launcher` gives the program that confines a command, if this system can.
pub fn decide(
    dialect: Dialect,
    event: &Event,
    layers: &Layers,
    launcher: impl FnOnce() -> Option<String>,
) -> Option<Verdict> {
    let Some(child) = &event.child else {
        let Act::Spawn(Some(arguments)) = &event.act else { return None };
        return spawn(dialect, layers, arguments);
    };
    if let Some(Unreadable { file, cause, repair }) = layers.unreadable() {
        return (!matches!(event.act, Act::End(_))).then(|| {
            Verdict::Refuse(format!(
                "cannot read the rules in {}: {cause}. Stop, and tell the main agent to run `{repair}`.",
                file.display()
            ))
        });
    }
    let (_, name, rule) = layers.role(child, |_| false)?;
    let refuse = |why: &str| Some(Verdict::Refuse(format!("the role `{name}` {why}")));
    let read_only = rule.access == Some(Access::ReadOnly);
    let may_patch = !read_only && rule.access != Some(Access::Run);
    match &event.act {
        Act::Spawn(_) if !rule.delegate => {
            refuse("may not start another agent. Do the work yourself, or say in your reply what is left.")
        }
        Act::Spawn(Some(arguments)) => spawn(dialect, layers, arguments),
        Act::Patch if !may_patch => refuse(NO_PATCH),
        Act::Command(Some(script)) if !may_patch && shell::applies_patch(script) => refuse(NO_PATCH),
        Act::Command(Some(script)) if read_only => match launcher() {
            Some(launcher) => {
                let command = shell::confined(&launcher, script);
                Some(Verdict::Rewrite(Map::from_iter([("command".into(), command.into())])))
            }
            None => {
                let why = shell::only_reads(script).err()?;
                refuse(&format!("is read-only, and {why}. {PLAIN_COMMANDS}"))
            }
        },
        Act::Command(None) | Act::Spawn(None) => refuse("made a call that the guard cannot read."),
        Act::End(message) => outcome(rule, message),
        Act::Patch | Act::Command(_) => None,
    }
}

fn spawn(dialect: Dialect, layers: &Layers, arguments: &Map<String, Value>) -> Option<Verdict> {
    let given =
        |key: &str| arguments.get(key).and_then(Value::as_str).map(str::trim).filter(|text| !text.is_empty());
    let asked = given(dialect.role_argument()).unwrap_or_default();
    let rules = match layers.role(asked, |name| dialect.is_alias(asked, name)) {
        Some((rules, name, rule)) => {
            let set: Vec<_> = rule.fixed.iter().filter(|key| given(key).is_some()).collect();
            if !set.is_empty() {
                return Some(Verdict::Refuse(format!(
                    "the policy decides what `{name}` runs on. Start it again without {}.",
                    text::names(&set)
                )));
            }
            rules
        }
        None => {
            let rules = layers.nearest().filter(|_| dialect.is_unnamed(asked))?;
            if rules.role_required {
                return Some(Verdict::Refuse(format!(
                    "every child needs a role. Set `{}` to {}.",
                    dialect.role_argument(),
                    text::choices(&Vec::from_iter(rules.roles.keys()))
                )));
            }
            rules
        }
    };

    let with = |key: &str, value: Value| {
        let mut arguments = arguments.clone();
        arguments.insert(key.to_owned(), value);
        Verdict::Rewrite(arguments)
    };
    match (dialect, rules.history) {
        (_, History::Host) => None,
        (Dialect::Claude, history) => (history == History::None && text::fold(asked) == "fork").then(|| {
            Verdict::Refuse(
                "a child may not see your history. Start a role, and tell it what it needs.".into(),
            )
        }),
        // Only the second protocol has a `task_name`, and it passes on all history unless told not to.
        (Dialect::Codex, history) if arguments.contains_key("task_name") => match given("fork_turns") {
            Some(turns) if turns == "none" || history == History::OnRequest => None,
            _ => Some(with("fork_turns", "none".into())),
        },
        (Dialect::Codex, history) => (history == History::None && arguments.get("fork_context")? == true)
            .then(|| with("fork_context", false.into())),
    }
}

fn outcome(rule: &Rule, message: &str) -> Option<Verdict> {
    let last_line = message.lines().rfind(|line| line.contains(char::is_alphanumeric));
    let is_given = last_line
        .and_then(crate::routing::status)
        .is_some_and(|status| text::position(&status, &rule.returns).is_some());
    (!is_given && !rule.returns.is_empty()).then(|| {
        let lines: Vec<_> = rule.returns.iter().map(|outcome| format!("STATUS: {outcome}")).collect();
        Verdict::SendBack(format!(
            "your reply has no outcome. Give the whole reply again, and end it with one line: {}.",
            text::choices(&lines)
        ))
    })
}
