//! `rolecast update`

use super::text::{Terminal, diff, drift};
use super::{Exit, Format, Session};
use crate::base::diagnostic::Result;
use crate::base::path::{LOCK, VENDOR};
use crate::base::text;
use crate::ops::update::layers::{self, LayerMove, LayersReport};
use crate::ops::update::{self, CatalogueKind, EffortChange, ModelChange, UpdateReport};

/// How much of a commit's id is shown.
const COMMIT_DIGITS: usize = 10;

/// Fetch the layers from git, or move the policy off retired models
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rolecast update\n  rolecast update --check\n  rolecast update --models --dry-run"
)]
pub struct Args {
    /// Fetch nothing: replace each retired model in the policy's files, and keep the tiers apart
    #[arg(long)]
    models: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The same, and exit with 1 if anything would
    #[arg(long, conflicts_with = "dry_run")]
    check: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    let result = if args.models { update_models(args, session) } else { update_layers(args, session) };
    session.as_json_if(args.format == Format::Json, result)
}

fn update_layers(args: &Args, session: &Session) -> Result<Exit> {
    let report = layers::update(&session.policy_file()?, args.dry_run || args.check)?;
    session.terminal.diagnostics(&report.diagnostics);
    if args.format == Format::Json {
        session.terminal.json(&report)?;
    } else {
        print_layers(&report, &session.terminal)?;
    }
    Ok(Exit::finding_if(args.check && !report.ok))
}

fn print_layers(report: &LayersReport, terminal: &Terminal) -> Result<()> {
    let mut out: String = report.layers.iter().map(layer_line).collect();
    let Some(changes) = &report.diff else {
        if report.layers.is_empty() {
            out += "the policy has no layer from git; `rolecast update --models` replaces retired models\n";
        }
        return terminal.out(&out);
    };
    out += &format!("\n{}\n", diff::human(changes, terminal.paint));

    let mut files = text::tally(report.files.iter().map(|file| file.action.as_str()));
    if files.is_empty() {
        files = "no file changes".to_owned();
    }
    if !report.written {
        out += &format!("nothing written; `rolecast update` would pin this in {LOCK} ({VENDOR}/: {files})\n");
        return terminal.out(&out);
    }
    out += &format!("{VENDOR}/: {files}");
    if let Some(folder) = &report.saved {
        out += &format!("; what was edited or added by hand is saved in {}", folder.display());
    }
    out += &format!("\nNext: run `rolecast generate`, and commit {VENDOR}/ and {LOCK} with the outputs.\n");
    terminal.out(&out)
}

fn layer_line(layer: &LayerMove) -> String {
    let short = |commit: &str| commit.chars().take(COMMIT_DIGITS).collect::<String>();
    let to = short(&layer.to);
    let state = match &layer.from {
        None => format!("new, at {to}"),
        Some(from) if *from == layer.to => format!("still at {to}"),
        Some(from) => format!("{} -> {to}", short(from)),
    };
    match &layer.reference {
        Some(reference) => format!("{} ({reference}): {state}\n", layer.git),
        None => format!("{}: {state}\n", layer.git),
    }
}

fn update_models(args: &Args, session: &Session) -> Result<Exit> {
    let report = update::models(&session.project()?, args.dry_run || args.check)?;
    if args.format == Format::Json {
        session.terminal.json(&report)?;
    } else {
        print_models(&report, &session.terminal)?;
    }
    session.terminal.diagnostics(&report.diagnostics);
    Ok(Exit::finding_if(report.leaves_retired || args.check && !report.ok))
}

fn print_models(report: &UpdateReport, terminal: &Terminal) -> Result<()> {
    let mut out = String::new();
    for file in &report.files {
        out += &drift::painted(&file.diff, terminal.paint);
        out.push('\n');
    }
    for ModelChange { key, from, to, instead_of, catalogue, .. } in &report.models {
        let reason = match (instead_of, catalogue) {
            (Some(taken), _) => format!("the newest of its family, since another tier has {taken}"),
            (None, CatalogueKind::Host) => "as the host suggests".to_owned(),
            (None, CatalogueKind::Pack) => "as the pack suggests".to_owned(),
        };
        out += &format!("{key}: {from} -> {}, {reason}\n", terminal.paint.bold(to));
    }
    for EffortChange { host, model, from, to } in &report.efforts {
        out +=
            &format!("hosts.{host}.efforts: {from} -> {}, since {model} lacks it\n", terminal.paint.bold(to));
    }
    let models = text::count(report.models.len(), "model");
    if report.written {
        out += &format!("{models} replaced; run `rolecast generate`\n");
    } else if !report.models.is_empty() {
        out += &format!("nothing written: {models} to replace\n");
    } else if !report.leaves_retired {
        out += "no model to replace\n";
    }
    terminal.out(&out)
}
