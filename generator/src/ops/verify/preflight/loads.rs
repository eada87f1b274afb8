//! What the host's files say that it loads, beside what it should.

use crate::base::code::Code;
use crate::base::diagnostic::{Result, Severity};
use crate::host::place::Target;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::host::probe::setup::Setup;
use crate::host::review::{self, Change};
use crate::routing::MAIN;
use crate::system::History;

pub(super) fn findings(setup: &Setup<'_>) -> Result<Vec<HostFinding>> {
    let subject = setup.subject;
    let change = Change {
        policy: subject.policy,
        tree: subject.tree,
        sources: subject.sources,
        desired: subject.desired,
        steps: &[],
        lock: &History::of_lock(subject.tree).map(|history| history.known).unwrap_or_default(),
    };
    let target = Target {
        host: subject.host,
        folder: subject.tree.dir(),
        in_home: !setup.in_project(),
        site: setup.site.clone(),
    };
    let mut findings = Vec::new();
    for diagnostic in review::sessions(change, &target, setup.program_spec(), setup.reader())?.0 {
        let roles: Vec<_> =
            setup.roles().map(|role| &role.id).filter(|id| diagnostic.subjects.contains(id)).collect();
        let code = diagnostic.code.clone();
        // A warning that something is not loaded is about a role, a rule or a command.
        let lacks_routing = code == Code::NotLoaded && diagnostic.severity == Severity::Error;
        let finding = HostFinding::from(diagnostic);
        findings.push(if !roles.is_empty() && code != Code::HiddenCommand {
            finding.about(roles).causing(Aspect::ROLE_FILE)
        } else if lacks_routing {
            finding.about([MAIN]).causing(&[Aspect::Routing])
        } else if code == Code::HidesFile {
            finding.about([MAIN]).causing(&[Aspect::YourText])
        } else {
            finding
        });
    }
    Ok(findings)
}
