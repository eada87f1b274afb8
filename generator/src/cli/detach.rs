//! `rolecast detach`

use super::text::{Terminal, drift};
use super::{Exit, Format, Session};
use crate::base::diagnostic::Result;
use crate::base::text;
use crate::ops::detach::{self, DetachReport, Lapse};
use crate::pack::Promise;
use crate::policy::Holder;

/// Stop using Rolecast in this project, and keep agent files that work without it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast detach --dry-run")]
pub struct Args {
    /// Show what would change and which limits would lapse, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    session.as_json_if(args.format == Format::Json, detach(args, session))
}

fn detach(args: &Args, session: &Session) -> Result<Exit> {
    let report = detach::detach(&session.policy_file()?, args.dry_run)?;
    if args.format == Format::Json {
        session.terminal.json(&report)?;
    } else {
        print(&report, &session.terminal)?;
    }
    session.terminal.diagnostics(&report.diagnostics);
    Ok(Exit::Clean)
}

fn print(report: &DetachReport, terminal: &Terminal) -> Result<()> {
    if report.files.is_empty() {
        return terminal.out("nothing to detach: Rolecast has no outputs here\n");
    }
    let mut out = file_lines(report, terminal);
    if !report.hand_edits.is_empty() {
        out += &format!("Your changes to {} stay.\n", text::names(&report.hand_edits));
    }
    if !report.lapses.is_empty() {
        out += "\nWithout the guard, nothing holds these limits. The agents' texts ask for them.\n";
    }
    let mut host = "";
    for lapse in &report.lapses {
        if lapse.host != host {
            out += &format!("{}\n", terminal.paint.bold(&lapse.host_title));
            host = &lapse.host;
        }
        out += &lapse_line(lapse);
    }
    if report.written {
        let policy = &report.policy;
        out += "\nRestart any open session, and take Rolecast out of your CI and commit hooks.\n";
        out += &format!(
            "The outputs no longer need {policy}. It stays, with its sources, until you delete it.\n"
        );
        if let Some(folder) = &report.state {
            out += &format!("So does {folder}/, which has saved copies or the record of goals.\n");
        }
    }
    terminal.out(&out)
}

fn file_lines(report: &DetachReport, terminal: &Terminal) -> String {
    let mut out = String::new();
    for (index, file) in report.files.iter().take(drift::MAX_LINES).enumerate() {
        out += &format!("{} {}\n", terminal.paint.good(file.action.as_str()), file.path);
        if index < drift::MAX_DIFFS && !file.diff.is_empty() {
            out += &format!("{}\n", drift::painted(&file.diff, terminal.paint));
        }
    }
    out += &drift::left_out(report.files.len());
    if !report.written {
        out += "dry run, nothing written: ";
    }
    out += &text::tally(report.files.iter().map(|file| file.action.as_str()));
    if let Some(folder) = &report.saved {
        out += &format!("; copies of what was replaced are in {}", folder.display());
    }
    out + "\n"
}

fn lapse_line(lapse: &Lapse) -> String {
    let limit = match lapse.promise {
        Promise::Access => "a role edits files and runs commands only as its `access` says",
        Promise::Web => "a role keeps off the web",
        Promise::Mcp => "a role calls only the MCP tools that it is granted",
        Promise::Skills => "a role uses only its `skills`",
        Promise::NoDelegation => "a role starts no other agent",
        Promise::DelegationList => "a role starts only the roles that it may",
        Promise::Turns => "a role ends within its `turns`",
        Promise::Returns => "a role ends with one of its `STATUS:` lines",
        Promise::RoleRequired => "no child starts without a role",
        Promise::NoHistory => "a child never sees its parent's conversation",
        Promise::HistoryOnRequest => "a child sees its parent's conversation only on request",
        Promise::OwnChoice => "a caller cannot replace a role's model or effort",
        Promise::InheritedChoice => "a caller cannot set a model or an effort that a role inherits",
        Promise::Routing => {
            "goals follow the routing, with its reviews and its limits on attempts and writers"
        }
    };
    let mut line = format!("  {limit}");
    if !lapse.roles.is_empty() {
        line += &format!(": {}", text::names(&lapse.roles));
    }
    if lapse.now == Holder::Lost {
        line += " (with no instructions to say so)";
    }
    line + "\n"
}
