//! `rolecast update`

use super::text::{Terminal, drift};
use super::{Exit, Format, Session};
use crate::base::diagnostic::Result;
use crate::base::text;
use crate::ops::update::{self, CatalogueKind, EffortChange, ModelChange, UpdateReport};

/// Move the policy off retired models
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast update --models --dry-run")]
pub struct Args {
    /// Replace each retired model in the policy's files, and keep the tiers apart
    #[arg(long, required = true)]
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
    session.as_json_if(args.format == Format::Json, update(args, session))
}

fn update(args: &Args, session: &Session) -> Result<Exit> {
    let report = update::models(&session.project()?, args.dry_run || args.check)?;
    if args.format == Format::Json {
        session.terminal.json(&report)?;
    } else {
        print(&report, &session.terminal)?;
    }
    session.terminal.diagnostics(&report.diagnostics);
    Ok(Exit::finding_if(report.leaves_retired || args.check && !report.ok))
}

fn print(report: &UpdateReport, terminal: &Terminal) -> Result<()> {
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
