//! `rolecast check`

use serde_json::{Value, json};

use super::{Exit, Session, install};
use crate::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::disk::agents::{self, Stranger};
use crate::disk::installed::Origin;
use crate::disk::{self, Project, Survey, Tree};
use crate::output::Desired;
use crate::render::{self, Scope};
use crate::report::{diagnostics, drift};
use crate::text;

/// Report drift between the policy and its outputs, and write nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast check --format github")]
pub struct Args {
    /// Check the user-wide installation against the policy that it came from
    #[arg(long)]
    user: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
    /// Annotations for GitHub Actions
    Github,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    let result = if args.user { user(args, session) } else { project(args, session) };
    if let (Format::Github, Err(problems)) = (args.format, &result) {
        session.terminal.out(&diagnostics::github(problems, &folder(session)))?;
    }
    session.as_json_if(args.format == Format::Json, result)
}

fn project(args: &Args, session: &Session) -> Result<Exit> {
    let (Project { tree, policy, warnings }, lock) = Project::open_with_outputs(&session.policy_file()?)?;
    let (desired, remarks) = render::render_again(&policy, Scope::Project, &lock)?;
    let mut checked = Checked::new(&tree, &desired, [warnings, remarks], "rolecast generate")?;
    checked.strangers =
        agents::strangers(&tree, &policy, &[&checked.survey.plan.lock, &checked.survey.known]);
    checked.warnings.extend(hidden_roles(&checked.strangers));
    match args.format {
        Format::Json => session.terminal.json(&checked.json())?,
        format => checked.print(format, session)?,
    }
    let exit = Exit::finding_if(!checked.survey.is_clean());
    // The process is about to end, and freeing a large policy piece by piece would only delay that.
    std::mem::forget((policy, lock, desired, checked));
    Ok(exit)
}

fn user(args: &Args, session: &Session) -> Result<Exit> {
    let (homes, mut reports, mut clean) = (session.homes()?, serde_json::Map::new(), true);
    let installed: Vec<_> = homes.iter().filter_map(|home| Some((home, home.request.as_ref()?))).collect();
    if installed.is_empty() {
        return Err(Diagnostic::error("nothing is installed user-wide")
            .help("`rolecast install` does that")
            .into());
    }
    for (home, request) in installed {
        let (policy, warnings) =
            session.policy.clone().map_or(request.origin.clone(), Origin::Policy).reload()?;
        let host = policy.rendered_hosts().find(|host| host.name == home.host);
        let (desired, remarks) =
            host.map(|host| render::render(&policy, request.scope(host))).transpose()?.unwrap_or_default();
        let checked = Checked::new(&home.tree, &desired, [warnings, remarks], "rolecast install");
        let checked = checked.map_err(|problems| install::in_home(home, problems))?;
        clean &= checked.survey.is_clean();
        if args.format == Format::Json {
            reports.insert(home.host.clone(), checked.json());
        } else {
            install::heading(session, home)?;
            checked.print(args.format, session)?;
        }
    }
    if args.format == Format::Json {
        session.terminal.json(&json!({ "ok": clean, "hosts": reports }))?;
    }
    Ok(Exit::finding_if(!clean))
}

/// The result for one tree.
struct Checked {
    survey: Survey,
    warnings: Diagnostics,
    strangers: Vec<Stranger>,
    /// The command that mends drift there.
    command: &'static str,
}

impl Checked {
    fn new(tree: &Tree, desired: &Desired, said: [Diagnostics; 2], command: &'static str) -> Result<Checked> {
        let survey = Survey::take(tree, desired)?;
        // What a host cannot express was said when the files were written, and would only nag here.
        let said = said.into_iter().flat_map(|said| said.0).filter(|said| said.severity != Severity::Note);
        let warnings =
            Diagnostics(said.chain(survey.plan.warnings.0.clone()).chain(survey.version_note()).collect());
        Ok(Checked { survey, warnings, strangers: Vec::new(), command })
    }

    fn foreign(&self) -> Vec<&str> {
        self.strangers.iter().map(|stranger| stranger.path.as_str()).collect()
    }

    fn json(&self) -> Value {
        json!({
            "ok": self.survey.is_clean(),
            "drift": drift::json(self.survey.news()),
            "foreign": self.foreign(),
            "diagnostics": diagnostics::json(&self.warnings),
        })
    }

    fn print(&self, format: Format, session: &Session) -> Result<()> {
        let (terminal, steps) = (&session.terminal, self.survey.news());
        terminal.diagnostics(&self.warnings);
        let mut report = if format == Format::Github {
            let folder = folder(session);
            diagnostics::github(&self.warnings, &folder) + &drift::github(steps, &folder, self.command)
        } else {
            drift::diffs(steps, |_| true, terminal.paint)
        };
        if !self.strangers.is_empty() {
            report += &format!("not Rolecast's, left alone: {}\n", text::names(&self.foreign()));
        }
        report += &match self.survey.is_clean() {
            true => format!("{} up to date\n", text::count(self.survey.plan.lock.records.len(), "output")),
            false => {
                format!("out of step: {}\n{}\n", drift::summary(steps), drift::remedies(steps, self.command))
            }
        };
        terminal.out(&report)
    }
}

pub(super) fn hidden_roles(strangers: &[Stranger]) -> Diagnostics {
    let warning = |stranger: &Stranger| {
        let message = format!(
            "{} declares the same name as the role `{}`, and the host may load it instead",
            stranger.path,
            stranger.hides.as_ref()?
        );
        Some(
            Diagnostic::warning(message)
                .help("rename one of the two, or move that file out of the host's folder"),
        )
    };
    Diagnostics(strangers.iter().filter_map(warning).collect())
}

/// The policy's folder in the repository, which is what GitHub's paths are relative to.
fn folder(session: &Session) -> String {
    let Ok((tree, _)) = session.policy_file().and_then(|file| disk::project_tree(&file)) else {
        return String::new();
    };
    let inside = tree.dir().strip_prefix(tree.root()).into_iter().flatten();
    inside.map(|part| format!("{}/", part.to_string_lossy())).collect()
}
