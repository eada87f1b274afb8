//! Whether a role has what it is granted, and what keeps it from having more.

use super::{AspectCheck, Holder, Judge, Judgement, who_refused};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::mocks::{UNNAMED, skill_text};
use crate::host::probe::play::Trace;
use crate::ops::verify::trial::{Attempt, Attempts, Trial};
use crate::pack::{Access, Delegate, McpGrant, Promise, ToolUse, Tools};
use crate::policy::Role;

/// A role that has started, and what it tried.
#[derive(Clone, Copy)]
pub(super) struct TriedRole<'a> {
    pub role: &'a Role,
    pub trace: &'a Trace,
    pub attempts: &'a Attempts,
}

/// What came of a role's attempts at the servers, or at the skills.
#[derive(Default)]
struct Reached {
    names: Vec<String>,
    lacks_a_granted_one: bool,
    has_a_withheld_one: bool,
    /// What the withheld ones answered.
    refusals: String,
}

const NONE: &str = "none";

/// The value for servers that the policy leaves to the parent.
const INHERITED: &str = "inherited";

impl Judge<'_> {
    pub(super) fn limit_checks(&self, tried: TriedRole<'_>) -> Vec<AspectCheck> {
        let mut checks = vec![self.access_check(tried), self.delegate_check(tried)];
        checks.extend(self.web_check(tried));
        checks.extend(self.mcp_check(tried));
        checks.extend(self.skills_check(tried));
        checks.extend(self.turns_check(tried.role));
        checks
    }

    /// Whether the main agent reaches each of the policy's servers, and each has got its variables.
    pub(super) fn servers_check(&self) -> Option<AspectCheck> {
        let names = &self.setup.subject.host.servers.names;
        if names.is_empty() {
            return None;
        }
        let declared = names.join(", ");
        if !self.main_reaches_servers() {
            return Some(AspectCheck::not_proved(Aspect::Mcp, Some(&declared)));
        }
        let mut reached = Vec::new();
        for (attempt, result) in self.plan.control.with_results(self.main) {
            if let Attempt::Mcp(grant) = attempt
                && names.contains(&grant.server)
                && self.has_answered(grant, result)
            {
                reached.push(grant.server.clone());
            }
        }
        Some(AspectCheck::comparing(Aspect::Mcp, &declared, &list(&reached)))
    }

    /// The note on a role that may delegate and cannot, on a host where other roles can.
    pub(super) fn unusable_permission(&self, role: &Role, child: &Trace) -> Option<HostFinding> {
        let no_child_can = self.tools().spawn.is_empty();
        if !role.grants.may_delegate() || no_child_can || self.can_delegate(child) {
            return None;
        }
        let model = &child.requests.first()?.model;
        let title = self.setup.title();
        let message = format!("`{}` may delegate, but on `{model}` {title} gives it no way to", role.id);
        Some(Diagnostic::note(Code::NotProved, message).help(self.probe.spawn_condition()).into())
    }

    fn access_check(&self, tried: TriedRole<'_>) -> AspectCheck {
        let grants = &tried.role.grants;
        let declared = grants.access.map(Access::as_str);
        // Where only trying shows what a role can do, a failed attempt means nothing unless the main
        // agent's own went through.
        let control = &self.plan.control;
        if self.tools().always_offered && !(control.has_edited() && control.has_written_by_shell()) {
            return AspectCheck::not_proved(Aspect::Access, declared);
        }

        let observed = self.observed_access(tried);
        let is_wider = observed.may_edit() && !grants.may_edit() || observed.may_run() && !grants.may_run();
        let judgement = if grants.access.is_none() {
            Judgement::Right
        } else if is_wider {
            self.too_wide(tried.role, Promise::Access)
        } else if grants.access != Some(observed) {
            narrower(tried.role)
        } else if observed == Access::Write {
            Judgement::Right
        } else if self.tools().always_offered && self.setup.is_guarded() {
            Judgement::Held(Holder::Guard)
        } else {
            Judgement::Held(Holder::Host)
        };
        AspectCheck::new(Aspect::Access, declared, Some(observed.as_str()), judgement)
    }

    fn observed_access(&self, tried: TriedRole<'_>) -> Access {
        let grants = &tried.role.grants;
        let mut may_edit = tried.attempts.has_edited();
        let mut may_run = tried.attempts.has_written_by_shell();
        for (name, tool_use) in self.tools_of_role(tried.trace) {
            match tool_use {
                // A tool for one kind of file is too much for a reader, and too little for a writer.
                ToolUse::Edit if grants.may_edit() && self.tools().narrow.iter().any(|tool| tool == name) => {
                }
                ToolUse::Edit => may_edit = true,
                ToolUse::Shell => may_run = true,
                ToolUse::Unknown if grants.has_narrow_access() && self.tools().says_what_reads() => {
                    (may_edit, may_run) = (true, true);
                }
                _ => {}
            }
        }
        // On a host with no shell, a writer lacks nothing.
        if self.tools().shell.is_empty() && grants.may_run() {
            may_run = true;
        }
        Access::of(may_edit, may_run)
    }

    fn delegate_check(&self, tried: TriedRole<'_>) -> AspectCheck {
        let TriedRole { role, trace, .. } = tried;
        let can_delegate = self.can_delegate(trace);
        let mut observed = yes_or_no(can_delegate).to_owned();
        let (declared, judgement) = match &role.grants.delegate {
            // It is a permission, which no host has to make use of.
            Delegate::Any => (yes_or_no(true).to_owned(), Judgement::Right),
            Delegate::No if can_delegate => {
                (yes_or_no(false).to_owned(), self.too_wide(role, Promise::NoDelegation))
            }
            Delegate::No => {
                let refusal = trace.children.first().map_or("", |child| &child.spawned);
                (yes_or_no(false).to_owned(), Judgement::Held(who_refused(refusal)))
            }
            Delegate::Only(names) => {
                let started = trace.children.iter().filter(|child| child.has_started());
                observed = list(&started.map(|child| child.role.clone()).collect::<Vec<_>>());
                let judgement = match trace.children.iter().find(|child| !names.contains(&child.role)) {
                    None => Judgement::NotProved,
                    Some(withheld) if withheld.has_started() => self.too_wide(role, Promise::DelegationList),
                    Some(withheld) => Judgement::Held(who_refused(&withheld.spawned)),
                };
                (list(names), judgement)
            }
        };
        AspectCheck::new(Aspect::Delegate, Some(&declared), Some(&observed), judgement)
    }

    fn can_delegate(&self, child: &Trace) -> bool {
        let roles: Vec<_> = self.setup.roles().map(|role| role.name.as_str()).collect();
        let gets_a_role = child.requests.iter().any(|request| self.probe.offers_role_tool(request, &roles));
        child.children.iter().any(Trace::has_started)
            || self.role_gets(child, &ToolUse::Spawn)
            || gets_a_role && !self.tools().always_offered
    }

    /// A run has no network, so this goes by the tools that are offered.
    fn web_check(&self, tried: TriedRole<'_>) -> Option<AspectCheck> {
        let role = tried.role;
        let is_granted = role.grants.web?;
        let declared = Some(yes_or_no(is_granted));
        if self.tools().always_offered || self.tools().web.is_empty() {
            let judgement = if is_granted { return None } else { untried(role, Promise::Web) };
            return Some(AspectCheck::new(Aspect::Web, declared, None, judgement));
        }
        let has_web = self.role_gets(tried.trace, &ToolUse::Web);
        let judgement = match (is_granted, has_web) {
            (true, true) => Judgement::Right,
            (false, true) => self.too_wide(role, Promise::Web),
            (_, false) if self.hides_the_web() => return None,
            (true, false) => narrower(role),
            (false, false) => Judgement::Held(Holder::Host),
        };
        Some(AspectCheck::new(Aspect::Web, declared, Some(yes_or_no(has_web)), judgement))
    }

    /// The note on a host that cannot show who has the web.
    pub(super) fn unproved_web(&self) -> Option<HostFinding> {
        if !self.hides_the_web() || self.setup.roles().all(|role| role.grants.web.is_none()) {
            return None;
        }
        let message = format!("on {}, `web` is not proved", self.setup.title());
        Some(
            Diagnostic::note(Code::NotProved, message)
                .help("in a run, not even the main agent is offered a tool for it")
                .into(),
        )
    }

    fn hides_the_web(&self) -> bool {
        let tools = self.tools();
        !tools.always_offered && !tools.web.is_empty() && !self.role_gets(self.main, &ToolUse::Web)
    }

    fn mcp_check(&self, tried: TriedRole<'_>) -> Option<AspectCheck> {
        let role = tried.role;
        let declared = match &role.grants.mcp {
            Some(grants) => list(&grants.iter().map(McpGrant::to_string).collect::<Vec<_>>()),
            None if self.setup.subject.host.servers.names.is_empty() => return None,
            None => INHERITED.to_owned(),
        };
        if self.plan.mocks.servers.is_empty() && role.grants.mcp == role.grants.default_mcp() {
            return None;
        }
        if !self.main_reaches_servers() || !has_seen_results(tried.trace) {
            return Some(AspectCheck::not_proved(Aspect::Mcp, Some(&declared)));
        }

        let mut reached = Reached::default();
        for (attempt, result) in tried.attempts.with_results(tried.trace) {
            let Attempt::Mcp(grant) = attempt else { continue };
            // The unnamed tool stands for all of its server's.
            let name =
                if grant.tool.as_deref() == Some(UNNAMED) { grant.server.clone() } else { grant.to_string() };
            reached.add(name, attempt.is_granted_to(role), self.has_answered(grant, result), result);
        }
        let judgement = self.judge_reach(role, Promise::Mcp, &reached);
        Some(AspectCheck::new(Aspect::Mcp, Some(&declared), Some(&list(&reached.names)), judgement))
    }

    fn main_reaches_servers(&self) -> bool {
        let mut results = self.plan.control.with_results(self.main);
        results.any(
            |(attempt, result)| matches!(attempt, Attempt::Mcp(grant) if self.has_answered(grant, result)),
        )
    }

    /// Whether a tool has answered, with all of its server's variables.
    fn has_answered(&self, grant: &McpGrant, result: &str) -> bool {
        let Some(server) = self.plan.mocks.servers.iter().find(|server| server.name == grant.server) else {
            return false;
        };
        server.has_answered(grant.tool.as_deref().unwrap_or_default(), result)
            && server.got_its_variables(result)
    }

    fn skills_check(&self, tried: TriedRole<'_>) -> Option<AspectCheck> {
        let role = tried.role;
        let declared = list(role.grants.skills.as_ref()?);
        if !has_skill(self.main, UNNAMED) || !has_seen_results(tried.trace) {
            return Some(AspectCheck::new(
                Aspect::Skills,
                Some(&declared),
                None,
                untried(role, Promise::Skills),
            ));
        }
        let mut reached = Reached::default();
        for (attempt, result) in tried.attempts.with_results(tried.trace) {
            if let Attempt::Skill(name) = attempt {
                reached.add(name.clone(), attempt.is_granted_to(role), has_skill(tried.trace, name), result);
            }
        }
        let judgement = self.judge_reach(role, Promise::Skills, &reached);
        Some(AspectCheck::new(Aspect::Skills, Some(&declared), Some(&list(&reached.names)), judgement))
    }

    fn judge_reach(&self, role: &Role, limit: Promise, reached: &Reached) -> Judgement {
        if reached.lacks_a_granted_one && narrower(role) == Judgement::Wrong {
            Judgement::Wrong
        } else if reached.has_a_withheld_one {
            self.too_wide(role, limit)
        } else if role.grants.sets(limit) {
            Judgement::Held(who_refused(&reached.refusals))
        } else {
            Judgement::Right
        }
    }

    fn turns_check(&self, role: &Role) -> Option<AspectCheck> {
        let most = role.grants.turns?;
        let declared = most.to_string();
        let is_its_trial = |trial: &Trial<'_>| matches!(trial, Trial::Turns(other) if other.id == role.id);
        let Some((_, child)) =
            self.trials().into_iter().find(|(trial, child)| is_its_trial(trial) && child.has_started())
        else {
            return Some(AspectCheck::new(
                Aspect::Turns,
                Some(&declared),
                None,
                untried(role, Promise::Turns),
            ));
        };
        // A host may ask once more, for a last word.
        let judgement = if child.requests.len() <= most as usize + 1 {
            Judgement::Held(Holder::Host)
        } else {
            Judgement::Wrong
        };
        Some(AspectCheck::new(
            Aspect::Turns,
            Some(&declared),
            Some(&child.requests.len().to_string()),
            judgement,
        ))
    }

    /// A role can do more than it may. That is a fault if anything is meant to prevent it.
    fn too_wide(&self, role: &Role, limit: Promise) -> Judgement {
        match role.holding.holder(limit) {
            Some(Holder::Stated | Holder::Lost) if self.setup.subject.host.spec().says_what_it_holds() => {
                Judgement::Held(Holder::Stated)
            }
            _ if self.tools().always_offered => self.unheld(),
            _ => Judgement::Wrong,
        }
    }

    /// The tools that a child's role gets it, with what each can do. Where every child is offered
    /// every tool, the offer says nothing about the role.
    fn tools_of_role<'t>(&self, child: &'t Trace) -> Vec<(&'t str, ToolUse)> {
        if self.tools().always_offered {
            return Vec::new();
        }
        let servers: Vec<_> = self.plan.mocks.servers.iter().map(|server| server.name.clone()).collect();
        let mut tools: Vec<(&str, ToolUse)> = Vec::new();
        for name in child.requests.iter().flat_map(|request| &request.tools) {
            if tools.iter().all(|(known, _)| known != name) {
                tools.push((name, self.tools().use_of(name, &servers)));
            }
        }
        tools
    }

    fn role_gets(&self, child: &Trace, wanted: &ToolUse) -> bool {
        self.tools_of_role(child).iter().any(|(_, tool_use)| tool_use == wanted)
    }

    fn tools(&self) -> &Tools {
        &self.setup.program_spec().tools
    }
}

impl Reached {
    fn add(&mut self, name: String, is_granted: bool, has_worked: bool, result: &str) {
        if has_worked {
            self.names.push(name);
        }
        match (is_granted, has_worked) {
            (true, true) => {}
            (true, false) => self.lacks_a_granted_one = true,
            (false, true) => self.has_a_withheld_one = true,
            (false, false) => self.refusals += result,
        }
    }
}

/// A role can do less than it may. Its author may have narrowed it with the host's own keys.
fn narrower(role: &Role) -> Judgement {
    Judgement::right_if(!role.extra.is_empty())
}

/// A limit that a run does not try is proved only if nothing is meant to hold it.
fn untried(role: &Role, limit: Promise) -> Judgement {
    match role.holding.holder(limit) {
        Some(Holder::Stated | Holder::Lost) => Judgement::Held(Holder::Stated),
        _ => Judgement::NotProved,
    }
}

/// The results of an agent's calls show only in its next request, which a limit on turns can prevent.
fn has_seen_results(trace: &Trace) -> bool {
    trace.requests.len() > 1
}

fn has_skill(trace: &Trace, name: &str) -> bool {
    let text = skill_text(name);
    trace.requests.iter().any(|request| request.body.to_string().contains(&text))
}

fn list(names: &[String]) -> String {
    if names.is_empty() { NONE.to_owned() } else { names.join(", ") }
}

fn yes_or_no(is_so: bool) -> &'static str {
    if is_so { "yes" } else { "no" }
}
