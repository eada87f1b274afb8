//! What `launch` would give each host for a variant of the policy.

use std::path::Path;

use indexmap::IndexMap;

use crate::base::diagnostic::Result;
use crate::host::probe::setup::Launched;
use crate::ops::launch::{self, PlainProject};
use crate::ops::project::Project;
use crate::render;
use crate::render::launch::Circumstances;
use crate::system;

/// By the name of each host that can be launched. There are none for a plain policy.
pub fn of_variant(
    plain: &PlainProject<'_>,
    variant: &Project,
    cwd: &Path,
) -> Result<IndexMap<String, Launched>> {
    let policy = &variant.policy;
    let mut launches = IndexMap::new();
    if policy.variant.is_plain() {
        return Ok(launches);
    }
    for host in policy.rendered_hosts() {
        let Some(how) = &host.spec().launch else { continue };
        let comparison = plain.compare(variant, host, cwd);
        let (changes, mut findings) = plain.changes(variant, &comparison)?;

        // A run has every consent and a session's arguments, so this is what the user's own launch would say.
        let folder = system::launch::folder_in(&launch::files_base(&variant.tree, how)?);
        let circumstances = Circumstances { folder: &folder, args: &[], trusted: comparison.is_trusted() };
        findings.extend(match render::launch::command(policy, host, how, &changes, circumstances) {
            Ok(command) => command.warnings,
            Err(problems) => problems,
        });
        launches.insert(host.name.clone(), Launched { changes, findings });
    }
    Ok(launches)
}
