//! The likely cause of a mismatch.

use super::{AspectCheck, DISABLED, Judge, JudgedAgent};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Place;
use crate::host::probe::finding::{Aspect, HostFinding};

/// A mismatch in words.
struct Description {
    /// What the agent did, as the rest of a sentence that starts with its name.
    what: String,
    likely_cause: &'static str,
}

/// How many of the host's own warnings are quoted for one mismatch.
const QUOTED_COMPLAINTS: usize = 2;

impl Judge<'_> {
    /// Blames a mismatch on the most severe of the findings that can cause it. If none can, a finding
    /// is added that describes the mismatch itself.
    pub(super) fn cause(
        &self,
        agent: &JudgedAgent<'_>,
        check: &AspectCheck,
        findings: &mut Vec<HostFinding>,
    ) -> Diagnostic {
        let name = agent.name();
        let candidates = findings.iter_mut().filter(|finding| finding.can_cause(name, check.aspect));
        // An error sorts before a warning. For a role, a finding about it comes before one about all agents.
        let is_general = |finding: &HostFinding| agent.role.is_some() && !finding.is_about(name);
        let rank = |finding: &&mut HostFinding| (finding.diagnostic.severity, is_general(finding));
        if let Some(finding) = candidates.min_by_key(rank) {
            finding.blame_for(name, check.aspect);
            return finding.diagnostic.clone();
        }
        let mismatch = self.unexplained_mismatch(agent, check);
        findings.push(HostFinding::from(mismatch.clone()).about([name]));
        mismatch
    }

    fn unexplained_mismatch(&self, agent: &JudgedAgent<'_>, check: &AspectCheck) -> Diagnostic {
        let Description { what, likely_cause } = describe(agent, check);
        let who = match agent.role {
            Some(role) => format!("`{}`", role.id),
            None => "the main agent".to_owned(),
        };
        let mut help = format!("likely, {likely_cause}");
        for line in self.hosts_words(agent, check) {
            help += &format!("\nit said: {line}");
        }
        let message = format!("on {}, {who} {what}", self.setup.title());
        Diagnostic::error(Code::Mismatch, message).at(self.place_in_policy(agent, check)).help(help)
    }

    /// What the host itself had to say about the agent or its model.
    fn hosts_words<'a>(&'a self, agent: &'a JudgedAgent<'_>, check: &AspectCheck) -> Vec<&'a str> {
        let mut mentions = Vec::new();
        if let Some(role) = agent.role {
            // A role's name may be an ordinary word, so it counts only in quotes or as a file's stem.
            for (before, after) in [("`", "`"), ("'", "'"), ("\"", "\""), ("/", "."), ("\\", ".")] {
                mentions.push(format!("{before}{}{after}", role.id));
            }
        }
        if check.aspect == Aspect::Model
            && let Some(model) = &check.declared
        {
            mentions.push(model.clone());
        }

        let mut lines = Vec::new();
        for complaint in self.complaints {
            if mentions.iter().any(|mention| complaint.contains(mention)) {
                lines.push(complaint.as_str());
            }
        }
        lines.truncate(QUOTED_COMPLAINTS);
        if !agent.trace.has_started()
            && let Some(refusal) = agent.trace.spawned.lines().next()
        {
            lines.push(refusal);
        }
        lines
    }

    /// The line that declares the value, or else the one that names the agent.
    fn place_in_policy(&self, agent: &JudgedAgent<'_>, check: &AspectCheck) -> Place {
        let policy = self.setup.subject.policy;
        let is_field = matches!(check.aspect, Aspect::Model | Aspect::Effort | Aspect::Access);
        if is_field && check.declared.is_some() {
            return policy.origin(self.setup.subject.host, agent.role, check.aspect.key());
        }
        match agent.role {
            Some(role) => policy.layers.place(&["roles", &role.id]).key(),
            None => policy.layers.place(&["targets"]).key(),
        }
    }
}

fn describe(agent: &JudgedAgent<'_>, check: &AspectCheck) -> Description {
    let key = check.aspect.key();
    let declared = check.declared.as_deref().unwrap_or("the parent's");
    let observed = check.observed.as_deref().unwrap_or("unset");
    match check.aspect {
        Aspect::Started if declared == DISABLED => Description {
            what: "started, though it is disabled there".to_owned(),
            likely_cause: "the host loads another host's file or a leftover; remove that, or enable the role",
        },
        Aspect::Started if agent.trace.has_started() => Description {
            what: format!("was {observed}"),
            likely_cause: "the host also loads another host's file for it; give the two files the same path \
                           below their folders",
        },
        Aspect::Started => Description {
            what: format!("was {observed}"),
            likely_cause: "the host dropped or refused it; look at the role's `extra` keys, its model, and \
                           settings that deny agents",
        },
        Aspect::Model => Description {
            what: format!("ran on `{observed}`, not `{declared}`"),
            likely_cause: "the host replaces this model, or a setting of yours does; name in `models` the \
                           one that it sends",
        },
        Aspect::Effort => Description {
            what: format!("ran at the effort `{observed}`, not `{declared}`"),
            likely_cause: "the model lacks this effort, or a setting of yours changes it; choose another, \
                           or map it in `hosts.<host>.efforts`",
        },
        Aspect::Instructions | Aspect::Routing => Description {
            what: format!("got its {key} {observed}"),
            likely_cause: "the host leaves out or expands part of the text; look for a setting that \
                           excludes it, and for `@path` or `${name}` in it",
        },
        Aspect::YourText => Description {
            what: format!("got your instructions {observed}"),
            likely_cause: "another file hides that one, or a setting or a limit leaves it out; \
                           `rolecast explain --loads` shows what should arrive",
        },
        Aspect::Mcp => Description {
            what: format!("reached the MCP tools `{observed}`, not `{declared}`"),
            likely_cause: "the role's `extra` keys or your own settings change its tools, or the host does \
                           not pass a server its variables; change those, or the policy",
        },
        Aspect::Access | Aspect::Delegate | Aspect::Web | Aspect::Skills | Aspect::Turns => Description {
            what: format!("has `{key}` `{observed}`, not `{declared}`"),
            likely_cause: "the role's `extra` keys or your own settings change its tools, or its model is \
                           not offered them; change those, or the policy",
        },
        Aspect::Goal => Description {
            what: format!("was not taken through a goal: {observed}"),
            likely_cause: "the host did not run the guard for every event, or the `rolecast` on PATH is \
                           another version; upgrade both",
        },
        Aspect::Returns | Aspect::RoleRequired | Aspect::Overrides => Description {
            what: format!("was not held to `{key}`"),
            likely_cause: "the host did not run the guard, or the `rolecast` on PATH is another version; \
                           upgrade both",
        },
    }
}
