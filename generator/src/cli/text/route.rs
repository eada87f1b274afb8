//! Lays out the report of `rolecast route` for people.

use super::Paint;
use super::table::table;
use crate::format::quote;
use crate::ops::route::{Answer, HandoffCheck, RouteReport};
use crate::policy::{Choice, Policy};

pub fn human(policy: &Policy, report: &RouteReport, paint: Paint) -> String {
    let mut answers = vec![&report.answer];
    answers.extend(&report.differing_hosts);

    let mut paragraphs = Vec::new();
    for answer in answers {
        if !answer.stages.is_empty() {
            paragraphs.push(stage_table(answer, paint));
        }
        if report.has_history {
            paragraphs.push(next_step(report, answer, paint));
        }
    }
    if let Some(handoff) = &report.handoff {
        paragraphs.push(handoff_verdict(policy, handoff, paint));
    }
    paragraphs.join("\n")
}

/// A heading for each of the `choices` in an answer.
fn choice_headings(answer: &Answer) -> Vec<&str> {
    if answer.host_titles.is_empty() {
        return vec!["Tier / effort"];
    }
    answer.host_titles.values().map(String::as_str).collect()
}

fn stage_table(answer: &Answer, paint: Paint) -> String {
    let mut header = vec!["Stage", "Route", "Role"];
    header.extend(choice_headings(answer));
    header.push("Decided by");

    let mut rows = Vec::new();
    for (name, stage) in &answer.stages {
        // A route with no name of its own has its role's, which the next column shows.
        let route = if stage.route == stage.role.as_str() { "" } else { &stage.route };
        let mut cells = vec![name.clone(), route.to_owned(), stage.role.to_string()];
        for choice in &stage.choices {
            cells.push(choice.as_ref().map(Choice::to_string).unwrap_or_default());
        }
        cells.push(paint.dim(&stage.row.to_string()));
        rows.push(cells);
    }
    table(&header, &rows, paint)
}

fn next_step(report: &RouteReport, answer: &Answer, paint: Paint) -> String {
    let step = &answer.next_step;
    let mut text = format!("next: {}\n", paint.bold(answer.next.as_str()));
    if let Some(stage) = &answer.stage {
        text += &format!("  stage: {stage}\n");
    }
    for (heading, choice) in choice_headings(answer).into_iter().zip(&step.choices) {
        match choice {
            Some(choice) => text += &format!("  {heading}: {choice}\n"),
            // Where hosts differ, the reader needs to know which ones this answer is for.
            None if !report.differing_hosts.is_empty() => text += &format!("  {heading}\n"),
            None => {}
        }
    }
    text += &format!("  {}\n", step.reason);
    text
}

fn handoff_verdict(policy: &Policy, handoff: &HandoffCheck, paint: Paint) -> String {
    let mut lines = Vec::new();
    for (name, field) in &policy.handoff {
        if field.approval
            && let Some(Some(cited)) = handoff.fields.get(name)
        {
            lines.push(format!("{}: {}", field.title, quote::line(cited)));
        }
    }
    if handoff.ok {
        lines.push(paint.good("the handoff is complete"));
    } else {
        lines.push(paint.bad("the handoff is incomplete:"));
    }
    for problem in &handoff.problems {
        let title = match policy.handoff.get(&problem.field) {
            Some(field) => field.title.clone(),
            None => format!("`{}`", problem.field),
        };
        lines.push(format!("  {title}: {}", problem.problem));
    }
    lines.join("\n") + "\n"
}
