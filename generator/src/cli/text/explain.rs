//! Lays out the answers of `rolecast explain`.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::table::table;
use super::{Paint, prompts};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text;
use crate::format::quote;
use crate::ops::explain::{AgentTrace, Engine, INHERITED, Overview, SetBy, TracedValue};
use crate::pack::Grants;
use crate::policy::{Access, Choice, Holder, Main};
use crate::routing::MAIN;

const DISABLED: &str = "disabled";

/// A table with a row for each agent and a column for each host.
pub fn overview(overview: &Overview<'_>, paint: Paint) -> String {
    let mut header = vec!["Role"];
    header.extend(&overview.host_titles);
    header.push("Access");

    let mut rows = vec![main_row(&overview.main)];
    for (id, on_each_host) in &overview.roles {
        rows.push(role_row(id, on_each_host, &overview.host_titles, paint));
    }
    let prompts = prompts::tables(&overview.prompts, &overview.host_titles, paint);
    table(&header, &rows, paint) + &limits(overview, paint) + &prompts
}

/// A table of what holds each limit on each host. Roles that fare alike share a row.
fn limits(overview: &Overview<'_>, paint: Paint) -> String {
    let mut by_row: IndexMap<Vec<String>, Vec<&str>> = IndexMap::new();
    for limit in Grants::LIMITS {
        for (id, on_each_host) in &overview.roles {
            let roles: Vec<_> = on_each_host.iter().map(|engine| Some(engine.as_ref()?.role)).collect();
            let holders: Vec<_> = roles.iter().map(|&role| role?.holding.holder(limit)).collect();
            if holders.iter().any(Option::is_some) {
                let mut row = vec![limit.key().to_owned()];
                row.extend(holders.iter().map(|holder| holder.map_or("-", Holder::as_str).to_owned()));
                by_row.entry(row).or_default().push(id);
            }
        }
    }
    if by_row.is_empty() {
        return String::new();
    }
    let mut header = vec!["Limit"];
    header.extend(&overview.host_titles);
    header.push("Roles");
    let mut rows = Vec::new();
    for (mut row, ids) in by_row {
        row.push(if ids.len() == overview.roles.len() { "all".to_owned() } else { ids.join(", ") });
        rows.push(row);
    }
    let mut legend =
        "Each is held by the host, held by the guard, only stated in the role's instructions, or lost."
            .to_owned();
    if rows.iter().flatten().any(|cell| cell == "-") {
        legend += "\nA dash is a host that lacks the role, or on which the role has no such limit.";
    }
    format!("\n{}{}\n", table(&header, &rows, paint), paint.dim(&legend))
}

/// The agent's description, and a table of its values for each host.
pub fn trace(trace: &AgentTrace<'_>, paint: Paint) -> String {
    let mut paragraphs = Vec::new();
    if let Some(description) = trace.description {
        paragraphs.push(format!("{}: {}\n", paint.bold(trace.id), quote::line(description)));
    }
    for host in &trace.hosts {
        let Some(values) = &host.values else {
            paragraphs.push(format!("{}: {DISABLED}\n", paint.bold(host.title)));
            continue;
        };
        let rows: Vec<_> = values.iter().map(|value| value_row(value, paint)).collect();
        let mut paragraph = table(&[host.title, "Value", "Set by"], &rows, paint);
        if let Some(bytes) = host.prompt_bytes {
            paragraph += &format!("  The host loads {} into the child.\n", text::count(bytes, "byte"));
        }
        paragraphs.push(paragraph);
    }
    paragraphs.join("\n")
}

/// The arguments on one line, quoted for a POSIX shell.
pub fn shell_line(arguments: &[String]) -> Result<String> {
    let Ok(line) = shlex::try_join(arguments.iter().map(String::as_str)) else {
        let message = "an argument holds a NUL character, which no shell can pass";
        return Err(Diagnostic::error(Code::BadValue, message).into());
    };
    Ok(line + "\n")
}

fn main_row(on_each_host: &[&Main]) -> Vec<String> {
    let mut row = vec![MAIN.to_owned()];
    for main in on_each_host {
        if main.pin || main.choice == Choice::default() {
            row.push(main.choice.to_string());
        } else {
            row.push(format!("{} (recommended)", main.choice));
        }
    }
    row
}

fn role_row(id: &str, on_each_host: &[Option<Engine<'_>>], titles: &[&str], paint: Paint) -> Vec<String> {
    let mut row = vec![id.to_owned()];
    let mut hosts_by_access: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for (index, engine) in on_each_host.iter().enumerate() {
        match engine {
            Some(engine) => {
                let role = engine.role;
                row.push(if role.is_subagent() {
                    engine.to_string()
                } else {
                    format!("{engine} ({})", role.nature)
                });
                let access = role.grants.access.map_or(INHERITED, Access::as_str);
                hosts_by_access.entry(access).or_default().extend(titles.get(index));
            }
            None => row.push(paint.dim(DISABLED)),
        }
    }
    row.push(access_cell(hosts_by_access));
    row
}

/// The access that most hosts give, and after it each exception: `read-only (HOST: write)`.
fn access_cell(mut hosts_by_access: IndexMap<&str, Vec<&str>>) -> String {
    hosts_by_access.sort_by_key(|_, hosts| Reverse(hosts.len()));
    let mut accesses = hosts_by_access.into_iter();
    let mut cell = accesses.next().map(|(access, _)| access.to_owned()).unwrap_or_default();
    for (access, hosts) in accesses {
        cell += &format!(" ({}: {access})", hosts.join(", "));
    }
    cell
}

fn value_row(value: &TracedValue, paint: Paint) -> Vec<String> {
    let set_by = match &value.set_by {
        _ if !value.parts.is_empty() => {
            let mut lines: Vec<_> = value.parts.iter().map(ToString::to_string).collect();
            lines.dedup();
            lines.join(" + ")
        }
        SetBy::Default => "default".to_owned(),
        SetBy::Policy(position) => position.to_string(),
        SetBy::File(file) => file.display().to_string(),
    };
    let words = match value.holder {
        Some(holder) => format!("{} ({holder})", value.value),
        None => value.value.clone(),
    };
    vec![format!("  {}", value.field), words, paint.dim(&set_by)]
}
