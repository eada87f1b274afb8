//! The rules and commands in `rolecast explain`, as tables with a column for each host.

use super::Paint;
use super::table::table;
use crate::ops::explain::{ExplainedCommand, Prompts, Timing};

const ABSENT: &str = "-";

/// `titles` are those of the hosts.
pub fn tables(prompts: &Prompts<'_>, titles: &[&str], paint: Paint) -> String {
    let mut out = String::new();
    let mut rows = Vec::new();
    for (id, by_host) in &prompts.rules {
        let mut row = vec![(*id).to_owned()];
        for host in &prompts.hosts {
            row.push(by_host.get(host).map_or(ABSENT, |rule| timing(rule.arrives)).to_owned());
        }
        row.push(by_host[0].paths.join(" "));
        rows.push(row);
    }
    if !rows.is_empty() {
        out += &format!("\n{}", table(&[&["Rule"], titles, &["Paths"]].concat(), &rows, paint));
    }

    let mut rows = Vec::new();
    for (id, by_host) in &prompts.commands {
        let mut row = vec![(*id).to_owned()];
        for host in &prompts.hosts {
            row.push(by_host.get(host).map_or(ABSENT.to_owned(), call));
        }
        row.push(by_host[0].role.unwrap_or("main").to_owned());
        rows.push(row);
    }
    if !rows.is_empty() {
        out += &format!("\n{}", table(&[&["Command"], titles, &["Role"]].concat(), &rows, paint));
    }
    out
}

fn timing(timing: Timing) -> &'static str {
    match timing {
        Timing::Always => "always",
        Timing::OnMatch => "on a match",
        Timing::ByIndex => "by an index",
        Timing::Never => "lost",
    }
}

fn call(command: &ExplainedCommand<'_>) -> String {
    match &command.call {
        None => "lost".to_owned(),
        Some(call) if command.role.is_some() && !command.starts_role => format!("{call} (asks)"),
        Some(call) => call.clone(),
    }
}
