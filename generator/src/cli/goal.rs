//! The arguments of `rolecast goal`, and its answer in words.

use std::path::PathBuf;

use super::{Exit, Format, Session};
use crate::base::diagnostic::Result;
use crate::format::quote;
use crate::ops::goal::{self, Given, GoalReport, Order};

/// Open a goal in a host's session, or ask who is next
///
/// The main agent runs this. The guard then follows the goal through the routing, from one child's end
/// to the next.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rolecast goal start status=ready risk=normal freedom=local --contract contract.md --surface 'src/**'\n  rolecast goal report FAIL_IMPLEMENTATION"
)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Open a goal, in the place of any that is open
    Start(TermsArgs),
    /// Give the open goal new facts, a new contract or a new surface
    Set(TermsArgs),
    /// Say how your own step ended, or what your checks found
    Report {
        /// One of the policy's outcomes. Where no hook runs, also `ROLE:OUTCOME` for a child, and `human` for a person's answer
        outcome: String,
    },
    /// Give the open goal up
    Drop,
}

#[derive(clap::Args)]
struct TermsArgs {
    /// What is known of the task. A name alone means `true`
    #[arg(value_name = "FACT=VALUE")]
    facts: Vec<String>,
    /// The text that each child is given. `-` is standard input
    #[arg(long, value_name = "FILE")]
    contract: Option<PathBuf>,
    /// Files or folders that may change. May be repeated
    #[arg(long, value_name = "GLOB")]
    surface: Vec<String>,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    session.as_json_if(args.format == Format::Json, answer(args, session))
}

fn answer(args: &Args, session: &Session) -> Result<Exit> {
    let order = match &args.action {
        None => Order::Show,
        Some(Action::Start(terms)) => Order::Start(terms.given()),
        Some(Action::Set(terms)) => Order::Set(terms.given()),
        Some(Action::Report { outcome }) => Order::Report(outcome),
        Some(Action::Drop) => Order::Drop,
    };
    let report = goal::run(order, &session.cwd()?, session.policy_file())?;
    match args.format {
        Format::Human => session.terminal.out(&in_words(&report, order))?,
        Format::Json => session.terminal.json(&report)?,
    }
    Ok(Exit::Clean)
}

impl TermsArgs {
    fn given(&self) -> Given<'_> {
        Given { facts: &self.facts, contract: self.contract.as_deref(), surface: &self.surface }
    }
}

/// Every word costs the main agent tokens, so only the bare command repeats what it has said before.
fn in_words(report: &GoalReport, order: Order<'_>) -> String {
    let mut lines = report.news.clone();
    if matches!(order, Order::Show) && !report.facts.is_empty() {
        lines.push(format!("Facts: {}", report.facts));
    }
    if let Some(flaws) = &report.contract_flaws
        && !flaws.is_empty()
        && !matches!(order, Order::Report(_))
    {
        lines.push(
            "The contract is incomplete. Mend it, and run `rolecast goal set --contract FILE`:".to_owned(),
        );
        lines.extend(flaws.iter().map(|flaw| format!("  {}", quote::line(flaw))));
    }
    if !matches!(order, Order::Drop) || lines.is_empty() {
        lines.push(report.advice.clone());
    }
    if !report.hooked && report.next.as_ref().is_some_and(|next| next.role().is_some()) {
        lines.push(
            "No hook follows this session. Give the child the contract and any diff yourself, and afterwards run \
             `rolecast goal report ROLE:OUTCOME`."
                .to_owned(),
        );
    }
    lines.join("\n") + "\n"
}
