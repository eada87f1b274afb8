//! The report of `rolecast verify` as text: a table for each host, with declared beside observed.

use indexmap::IndexMap;

use crate::base::diagnostic::Severity;
use crate::base::text;
use crate::cli::text::Paint;
use crate::cli::text::table::table;
use crate::host::probe::finding::Aspect;
use crate::ops::verify::{AgentReport, Arrivals, CheckReport, CheckVerdict, HostReport, Report};
use crate::policy::Holder;
use crate::routing::MAIN;

const HEADER: [&str; 7] = ["agent", "declared", "observed", "text", "access", "delegates", "result"];
const NOT_PROVED: &str = "not proved";
const ONLY_STATED: &str = "only stated";

pub fn report(report: &Report, paint: Paint) -> String {
    let mut sections: Vec<_> = report.hosts.values().map(|host| host_section(host, paint)).collect();
    if !report.skipped.is_empty() {
        let lines = report.skipped.values().map(|reason| format!("{NOT_PROVED}: {reason}\n"));
        sections.push(lines.collect());
    }
    sections.join("\n")
}

fn host_section(host: &HostReport, paint: Paint) -> String {
    let heading = match &host.version {
        Some(version) => format!("{} {version}", host.title),
        None => host.title.clone(),
    };
    let mut section = format!("{}: {}\n", paint.bold(&heading), summary(host, paint));
    let Some(main) = &host.main else { return section };

    let mut rows = vec![row(MAIN, main, "yours", paint)];
    for (id, role) in &host.roles {
        rows.push(row(id, role, "inherited", paint));
    }
    section += &table(&HEADER, &rows, paint);
    section += &rule_lines(host, paint);
    section += &arrival_lines("rule", &host.rules, paint);
    section += &arrival_lines("command", &host.commands, paint);
    section
}

/// How the host fared, and then what is left open.
fn summary(host: &HostReport, paint: Paint) -> String {
    let mut not_proved = 0;
    let mut only_stated = 0;
    for (_, check) in host.all_checks() {
        if check.verdict == CheckVerdict::NotProved {
            not_proved += 1;
        }
        if check.held_by == Some(Holder::Stated) {
            only_stated += 1;
        }
    }
    let arrivals = host.rules.values().chain(host.commands.values());
    not_proved += arrivals.filter(|arrival| arrival.verdict == CheckVerdict::NotProved).count();

    let mut parts = vec![host_result(host, paint)];
    if not_proved > 0 {
        parts.push(paint.notable(&format!("{} {NOT_PROVED}", text::count(not_proved, "value"))));
    }
    if only_stated > 0 {
        parts.push(paint.notable(&format!("{} {ONLY_STATED}", text::count(only_stated, "promise"))));
    }
    parts.join("; ")
}

fn host_result(host: &HostReport, paint: Paint) -> String {
    if !host.finished {
        return paint.bad(NOT_PROVED);
    }
    if !host.ok {
        let faults = host.diagnostics.0.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
        return paint.bad(&format!("failed, with {}", text::count(faults.count(), "fault")));
    }
    if !host.ran {
        return "no fault in the setup; the roles are not proved without a run".to_owned();
    }
    let verified = host.roles.values().filter(|role| role.ok == Some(true));
    paint.good(&format!("{} verified", text::count(verified.count(), "role")))
}

/// `undeclared` is the word for a model or an effort that the policy leaves open.
fn row(name: &str, agent: &AgentReport, undeclared: &str, paint: Paint) -> Vec<String> {
    let mut declared = Vec::new();
    let mut observed = Vec::new();
    for aspect in Aspect::MODEL_AND_EFFORT {
        if let Some(check) = agent.checks.get(aspect) {
            declared.push(check.declared.as_deref().unwrap_or(undeclared));
            observed.push(observation(check, paint));
        }
    }
    // A word such as `inherited` is said once for both.
    declared.dedup();
    observed.dedup();

    let text_check = agent.checks.get(&Aspect::Routing).or(agent.checks.get(&Aspect::Instructions));
    let text = match text_check {
        Some(check) => observation(check, paint),
        None => String::new(),
    };
    vec![
        name.to_owned(),
        declared.join(" / "),
        observed.join(" / "),
        text,
        promise_cell(agent, Aspect::Access, paint),
        promise_cell(agent, Aspect::Delegate, paint),
        agent_result(agent, paint),
    ]
}

fn observation(check: &CheckReport, paint: Paint) -> String {
    let observed = check.observed.as_deref().unwrap_or("unset");
    match check.verdict {
        CheckVerdict::Ok => observed.to_owned(),
        CheckVerdict::NotProved => paint.notable(NOT_PROVED),
        CheckVerdict::Mismatch => paint.bad(observed),
    }
}

fn promise_cell(agent: &AgentReport, aspect: Aspect, paint: Paint) -> String {
    let Some(check) = agent.checks.get(&aspect) else { return String::new() };
    let declared = check.declared.as_deref().unwrap_or_default();
    if check.verdict == CheckVerdict::Mismatch {
        return format!("{}, declared {declared}", observation(check, paint));
    }
    match check.held_by {
        Some(Holder::Host) => format!("{declared} (host)"),
        Some(Holder::Guard) => format!("{declared} (guard)"),
        Some(Holder::Stated | Holder::Lost) => paint.notable(&format!("{declared} ({ONLY_STATED})")),
        None => observation(check, paint),
    }
}

fn agent_result(agent: &AgentReport, paint: Paint) -> String {
    if let Some(start) = agent.checks.get(&Aspect::Started)
        && start.verdict == CheckVerdict::Mismatch
    {
        return observation(start, paint);
    }
    if agent.has_mismatch() {
        return paint.bad("failed");
    }
    // All that was observed is right, so the row must say why it fails.
    if let Some(fault) = agent.setup_fault {
        return paint.bad(&format!("failed ({fault})"));
    }
    if agent.ok == Some(true) { paint.good("ok") } else { paint.notable(NOT_PROVED) }
}

/// Those that fared alike share a line.
fn arrival_lines(kind: &str, arrivals: &Arrivals, paint: Paint) -> String {
    let mut by_result: IndexMap<String, Vec<&String>> = IndexMap::new();
    for (id, arrival) in arrivals {
        let result = match arrival.verdict {
            CheckVerdict::Ok => arrival.observed.clone(),
            CheckVerdict::NotProved => paint.notable(&format!("{NOT_PROVED}: {}", arrival.observed)),
            CheckVerdict::Mismatch => paint.bad(&format!("failed: {}", arrival.observed)),
        };
        by_result.entry(result).or_default().push(id);
    }
    let mut lines = String::new();
    for (result, ids) in by_result {
        lines += &format!("{kind}{} {}: {result}\n", if ids.len() > 1 { "s" } else { "" }, text::names(&ids));
    }
    lines
}

/// The promises that have no column. One that went several ways has a line for each, with its roles.
fn rule_lines(host: &HostReport, paint: Paint) -> String {
    let mut rules: IndexMap<&str, IndexMap<String, Vec<&str>>> = IndexMap::new();
    let roles = host.roles.iter().map(|(id, role)| (id.as_str(), role));
    for (name, agent) in host.main.iter().map(|main| (MAIN, main)).chain(roles) {
        for (aspect, check) in &agent.checks {
            let rule = match aspect {
                Aspect::Mcp if name == MAIN => "each MCP server is reached, and gets its variables",
                Aspect::Mcp => "a role has only its own MCP tools",
                Aspect::Web => "a role without the web has no tool for it",
                Aspect::Skills => "a role has only its own skills",
                Aspect::Turns => "a role stops after its turns",
                Aspect::Returns => "a role ends with one of its outcomes",
                Aspect::RoleRequired => "every child has a role",
                Aspect::Overrides => "a caller cannot override a role",
                Aspect::Goal => "a goal is followed to its end",
                _ => continue,
            };
            let state = match (check.held_by, check.verdict) {
                (Some(holder), _) => holder.to_string(),
                (None, CheckVerdict::Ok) if name == MAIN => "yes".to_owned(),
                // The role has no such limit.
                (None, CheckVerdict::Ok) => continue,
                (None, CheckVerdict::NotProved) => paint.notable(NOT_PROVED),
                (None, CheckVerdict::Mismatch) => paint.bad("not held"),
            };
            rules.entry(rule).or_default().entry(state).or_default().push(name);
        }
    }

    let mut lines = String::new();
    for (rule, states) in rules {
        for (state, names) in &states {
            let whose = if states.len() > 1 { format!(" for {}", text::names(names)) } else { String::new() };
            lines += &format!("{rule}: {state}{whose}\n");
        }
    }
    lines
}
