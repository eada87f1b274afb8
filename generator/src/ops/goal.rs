//! `rolecast goal`, by which the main agent opens and steers a goal, and the guard's part in following it.
//!
//! Both go by the charter in the guard's rules, so they agree even while the policy is being edited.

mod brief;
pub mod hook;
mod terms;
mod workplace;

use std::cell::OnceCell;
use std::env;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

pub use self::terms::Given;
use self::workplace::Workplace;
pub use self::workplace::{PROFILE_VARIABLE, ledger_folder, session_profile};
use super::audit;
use super::guard::Rulebook;
use super::project::Project;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::host::hook::HookHost;
use crate::policy::Policy;
use crate::routing::{Charter, Destination, Facts, Follower, Standing, Terms, no_goal};
use crate::system::sessions::{SessionFolder, is_session_id};

/// Where no host names a session, the goals of one folder share this one.
const NO_SESSION: &str = "no-session";

#[derive(Clone, Copy)]
pub enum Order<'a> {
    Show,
    Start(Given<'a>),
    Set(Given<'a>),
    Report(&'a str),
    Drop,
}

/// Where a session's goal stands.
#[derive(Serialize, JsonSchema)]
pub struct GoalReport {
    /// Whether a goal is open. One that is done stays so until the person's next prompt.
    pub open: bool,
    /// A role's id, `main`, `human` or `done`. It is null with no goal.
    pub next: Option<Destination>,
    /// What `next` is to do: a stage, or for the main agent also `revise` or `facts`.
    pub stage: Option<String>,
    /// What the main agent should do now, in words.
    pub advice: String,
    /// What has happened that it had not been told.
    pub news: Vec<String>,
    /// The facts that were given.
    #[schemars(with = "std::collections::BTreeMap<String, String>")]
    pub facts: Facts,
    /// The ids of the roles that are at work on the goal.
    pub running: Vec<String>,
    /// Whether every step so far was taken by whoever was next.
    pub followed: bool,
    /// What makes the contract incomplete. It is null with no contract.
    pub contract_flaws: Option<Vec<String>>,
    /// The globs for the files that may change, from the root of the repository.
    pub surface: Vec<String>,
    /// Whether a hook reports the children's ends. If not, the main agent has to.
    pub hooked: bool,
}

/// The session that a command runs in.
struct Caller {
    host: Option<HookHost>,
    id: String,
    /// The folder that has the session's own, if that exists.
    base: Option<PathBuf>,
}

/// `policy_file` is the project's, or the reason why there is none.
pub fn run(order: Order<'_>, cwd: &Path, policy_file: Result<PathBuf>) -> Result<GoalReport> {
    let caller = Caller::of_environment(cwd);
    let rulebook = caller.host.map(|host| Rulebook::for_command(host, cwd));
    let of_guard = rulebook.as_ref().and_then(Rulebook::charter);
    let has_guard = of_guard.is_some();
    let (charter, top) = match of_guard {
        Some(found) => found,
        None => charter_of_policy(policy_file.clone(), caller.host, cwd)?,
    };
    let is_query = matches!(order, Order::Show);
    if !is_query && caller.host.is_some_and(|host| host.dialect.is_childs_command()) {
        let problem = Diagnostic::error(Code::Usage, "only the main agent can change a goal");
        return Err(problem.help("say in your reply what it should know").into());
    }
    if caller.base.is_none() {
        match order {
            Order::Start(_) => {}
            Order::Show | Order::Drop => return Ok(GoalReport::new(None, Vec::new(), has_guard)),
            Order::Set(_) | Order::Report(_) => return Err(no_goal().into()),
        }
    }

    let folder = caller.open_folder(&top, cwd)?;
    let workplace =
        Workplace { folder, id: &caller.id, host: caller.host, top: &top, cwd, work_tree: OnceCell::new() };
    let mut session = workplace.load();
    let mut follower = Follower::new(&mut session, &charter, &workplace);
    // A policy that does not load, as in the middle of an edit, only leaves the contract unchecked.
    let policy = || load_policy(policy_file).ok().map(|(policy, _)| policy);
    let mut news = Vec::new();
    match order {
        Order::Show => {}
        Order::Start(given) => {
            let mut terms = Terms::default();
            let facts = given.apply((&Facts::default(), &mut terms), &charter.table, cwd, policy)?;
            follower.start_goal(facts, terms);
        }
        Order::Set(given) => {
            let (facts, mut terms) =
                follower.standing().map(|goal| (goal.facts, goal.terms)).unwrap_or_default();
            let facts = given.apply((&facts, &mut terms), &charter.table, cwd, policy)?;
            follower.change_goal(facts, terms)?;
        }
        Order::Report(outcome) => follower.report(outcome)?,
        Order::Drop if follower.drop_goal() => news.push("The goal is dropped.".to_owned()),
        Order::Drop => {}
    }
    news.extend(follower.take_news());

    // A host that can skip the hook in silence also shows it each command, so by now it has been heard from.
    let may_be_skipped = caller.host.is_some_and(|host| host.dialect.needs_sign_of_life());
    let report =
        GoalReport::new(follower.standing(), news, has_guard && (follower.is_hooked() || !may_be_skipped));
    workplace.save(&mut session)?;
    Ok(report)
}

impl Caller {
    /// One host can run inside another. The session that the guard has heard from last is then the inner one.
    fn of_environment(cwd: &Path) -> Caller {
        let caller_of = |host, id: String| Caller { host, base: SessionFolder::find(&id, &[cwd]), id };
        let mut callers = Vec::new();
        for host in HookHost::all() {
            if let Some(id) = env::var(host.dialect.session_variable()).ok().filter(|id| is_session_id(id)) {
                callers.push(caller_of(Some(host), id));
            }
        }
        let last_heard = |caller: &Caller| SessionFolder::last_written(&caller.id, caller.base.as_ref()?);
        callers.into_iter().max_by_key(last_heard).unwrap_or_else(|| caller_of(None, NO_SESSION.to_owned()))
    }

    /// A new session goes to the project's top, or as near to that as the sandbox allows.
    fn open_folder(&self, top: &Path, cwd: &Path) -> Result<SessionFolder> {
        let mut bases: Vec<&Path> =
            cwd.ancestors().filter(|folder| folder.starts_with(top) && *folder != top).collect();
        bases.push(top);
        if let Some(base) = &self.base {
            bases = vec![base];
        }
        let mut opened = SessionFolder::open(&self.id, bases.pop().unwrap_or(top));
        while opened.is_err()
            && let Some(base) = bases.pop()
        {
            opened = SessionFolder::open(&self.id, base);
        }
        opened.map_err(|mut problems| {
            for problem in &mut problems.0 {
                problem.help = Some(
                    "no goal can be kept here; go on by the routing, or ask `rolecast route`".to_owned(),
                );
            }
            problems
        })
    }
}

impl GoalReport {
    fn new(standing: Option<Standing>, news: Vec<String>, hooked: bool) -> GoalReport {
        let Some(Standing { next, advice, facts, terms, running, followed }) = standing else {
            return GoalReport {
                open: false,
                next: None,
                stage: None,
                advice: "No goal is open. `rolecast goal start FACT=VALUE...` opens one.".to_owned(),
                news,
                facts: Facts::default(),
                running: Vec::new(),
                followed: true,
                contract_flaws: None,
                surface: Vec::new(),
                hooked,
            };
        };
        GoalReport {
            open: true,
            next: Some(next.to),
            stage: next.stage,
            advice,
            news,
            facts,
            running,
            followed,
            contract_flaws: terms.contract.map(|contract| contract.flaws),
            surface: terms.surface,
            hooked,
        }
    }
}

/// For a session that no guard follows.
fn charter_of_policy(
    policy_file: Result<PathBuf>,
    host: Option<HookHost>,
    cwd: &Path,
) -> Result<(Charter, PathBuf)> {
    let (policy, folder) = load_policy(policy_file)?;
    if policy.routing.is_empty() {
        let problem = Diagnostic::error(Code::Usage, "the policy has no `routing`");
        return Err(problem.help("`rolecast explain` shows its roles").into());
    }
    let host = host.and_then(|host| audit::policy_host(&policy, host.driver));
    Ok((policy.charter(host), folder.unwrap_or_else(|| cwd.to_owned())))
}

/// The project's policy with its folder, or else the one that is installed user-wide.
fn load_policy(policy_file: Result<PathBuf>) -> Result<(Policy, Option<PathBuf>)> {
    match policy_file {
        Ok(file) => {
            let project = Project::open(&file)?;
            Ok((project.policy, Some(project.tree.dir().to_owned())))
        }
        Err(no_policy_file) => Ok((audit::installed_policy()?.ok_or(no_policy_file)?, None)),
    }
}
