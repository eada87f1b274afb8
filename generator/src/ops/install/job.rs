//! What one home should hold.

use super::{Home, Loaded, Request};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::base::text;
use crate::host::place::{self, HostHome};
use crate::policy::{Access, Host, Policy};
use crate::render::output::{Desired, Output, Want};
use crate::render::{self, Flags, OnDisk, Scope, UserScope};
use crate::system::{History, Sources};

pub struct Job<'a> {
    pub home: &'a Home,
    /// `None` if the policy no longer has this host.
    pub host: Option<&'a Host>,
    pub(super) policy: &'a Policy,
    pub desired: Desired,
    pub(super) diagnostics: Diagnostics,
    pub(super) request: &'a Request,
    pub(super) sources: &'a Sources,
}

impl<'a> Job<'a> {
    /// `together` are the homes that get this policy, `home` among them.
    pub(super) fn new(
        loaded: &'a Loaded,
        request: &'a Request,
        home: &'a Home,
        together: &[&Home],
    ) -> Result<Job<'a>> {
        let policy = &loaded.policy;
        let mut job = Job {
            home,
            host: home.host_in(policy),
            policy,
            desired: Desired::new(),
            diagnostics: Diagnostics::default(),
            request,
            sources: &loaded.sources,
        };
        let Some(host) = job.host else { return Ok(job) };
        let beside: Vec<_> = together.iter().filter_map(|other| other.host_in(policy)).collect();
        let mut homes = Vec::new();
        for other in together {
            if let Some(host) = other.host_in(policy) {
                let lock = History::of_lock(&other.tree).map_err(|problems| other.blame(problems))?.known;
                homes.push(HostHome { host, tree: &other.tree, lock });
            }
        }
        let scope = UserScope { host, beside: &beside, flags: request.flags() };
        (job.desired, job.diagnostics) = place::render_in_home(policy, &loaded.sources, scope, &homes)?;
        impose_flagged_keys(policy, scope, &mut job.desired)?;
        Ok(job)
    }

    /// Says what `--full-access` reaches on this host, or that it does nothing there.
    pub(super) fn full_access_notice(&self, policy: &Policy, host: &Host) -> Result<Diagnostic> {
        let title = &host.spec().title;
        let settings = &host.spec().settings;
        let has_effect = if settings.is_unstated() {
            let flags = Flags { full_access: true, ..Flags::default() };
            render_alone(policy, host, flags)? != render_alone(policy, host, Flags::default())?
        } else {
            let mut keys = self.desired.values().flat_map(Output::keys);
            keys.any(|key| settings.is_access(&key.path) && !matches!(key.want, Want::Absent | Want::Refused))
        };
        if !has_effect {
            return Ok(Diagnostic::warning(
                Code::FullAccess,
                format!("`--full-access` changes nothing on {title}"),
            ));
        }
        let mut reached = vec!["main"];
        for role in host.team.roles.values() {
            if role.grants.access != Some(Access::ReadOnly) {
                reached.push(&role.id);
            }
        }
        let reached = text::names(&reached);
        let message = format!(
            "full access: {title} runs with no sandbox and asks for no approval, in every project, for {reached}"
        );
        let help =
            "a read-only role is then held by the guard alone; install again without the flag to go back";
        Ok(Diagnostic::warning(Code::FullAccess, message).help(help))
    }
}

/// With a flag, the user agrees to lose their own values of the keys that the flag is for.
fn impose_flagged_keys(policy: &Policy, scope: UserScope<'_>, desired: &mut Desired) -> Result<()> {
    let UserScope { host, flags, .. } = scope;
    if !flags.set_main && !flags.full_access {
        return Ok(());
    }
    let settings = &host.spec().settings;
    // A manifest need not say which keys those are. They are then the ones that the flags add.
    let without_flags = if settings.is_unstated() {
        Some(render_alone(policy, host, Flags { set_main: false, full_access: false, ..flags })?)
    } else {
        None
    };
    let is_flagged = |file: &RelPath, path: &KeyPath| match &without_flags {
        Some(plain) => {
            !plain.get(file).is_some_and(|output| output.keys().iter().any(|key| key.path == *path))
        }
        None => flags.set_main && settings.is_main(path) || flags.full_access && settings.is_access(path),
    };
    for (file, output) in desired {
        let Output::Keys(keys) = output else { continue };
        for key in &mut keys.keys {
            if let Want::Value(value) = &key.want
                && is_flagged(file, &key.path)
            {
                key.want = Want::Imposed(value.clone());
            }
        }
    }
    Ok(())
}

fn render_alone(policy: &Policy, host: &Host, flags: Flags) -> Result<Desired> {
    let (desired, _) =
        render::render(policy, Scope::User(UserScope { host, beside: &[], flags }), &OnDisk::UNKNOWN)?;
    Ok(desired)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::inputs::NoInputs;
    use crate::base::source::Source;
    use crate::pack::builtin;
    use crate::policy;

    fn keys(desired: &Desired) -> Vec<KeyPath> {
        let keys = desired.values().flat_map(Output::keys);
        keys.filter(|key| matches!(key.want, Want::Value(_))).map(|key| key.path.clone()).collect()
    }

    #[test]
    fn the_built_in_packs_state_which_keys_each_flag_adds() {
        let targets = builtin::packs().collect::<Vec<_>>().join(", ");
        let text = format!("extends: contract-loop\ntargets: [{targets}]\n");
        let (policy, _) = policy::load(Source::file("rolecast.yaml", text), &NoInputs).unwrap();
        let mut added = 0;
        for host in policy.rendered_hosts() {
            let settings = &host.spec().settings;
            let plain = keys(&render_alone(&policy, host, Flags::default()).unwrap());
            let with_main =
                keys(&render_alone(&policy, host, Flags { set_main: true, ..Flags::default() }).unwrap());
            let with_access =
                keys(&render_alone(&policy, host, Flags { full_access: true, ..Flags::default() }).unwrap());
            // This one comes with any key of its file, and sets nothing.
            for key in with_main.iter().filter(|key| !key.matches("$schema")) {
                assert_eq!(settings.is_main(key), !plain.contains(key), "{}: {key}", host.name);
            }
            for key in &with_access {
                assert_eq!(settings.is_access(key), !plain.contains(key), "{}: {key}", host.name);
            }
            added += with_main.len() + with_access.len() - 2 * plain.len();
        }
        assert!(added > 0);
    }
}
