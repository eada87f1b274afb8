//! From the agent files that a project has to a policy that renders the same agents.
//!
//! `find` reads the disk. All that follows is pure: each file becomes an `agent`, agents are joined
//! into `roles`, and `proof` renders the result and compares it with the originals. Whatever is
//! known of a host comes from its pack.

mod agent;
mod draft;
mod find;
mod frontmatter;
mod host;
mod proof;
mod reading;
mod roles;
mod tiers;
mod yaml;

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use self::host::Host;
use self::proof::{Proof, Prover};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::RelPath;
use crate::base::text;
use crate::pack::Pack;
use crate::render::output::Desired;
use crate::system::Tree;

/// A policy that is proved to render the agents it was made from.
pub struct Import {
    /// The policy, then the files that hold its long texts.
    pub files: Vec<(RelPath, String)>,
    pub desired: Desired,
    /// Role, then host, to the original that it takes over.
    pub roles: IndexMap<String, IndexMap<String, RelPath>>,
    /// The files that stay as they are.
    pub skipped: Vec<String>,
    /// What was repaired, set aside or skipped.
    pub remarks: Diagnostics,
    /// What loading and rendering the new policy had to say.
    pub warnings: Diagnostics,
}

/// A file that cannot become a role.
struct Skip {
    path: String,
    why: Diagnostic,
}

/// Imports the agents of `targets`, each a pack with its name in a policy. `name` is the policy's.
pub fn import(tree: &Tree, name: &str, targets: &[(String, Arc<Pack>)]) -> Result<Import> {
    let mut hosts: Vec<_> =
        targets.iter().map(|(target, pack)| Host::new(target, pack, tree)).collect::<Result<_>>()?;
    // The first host's text is the one that roles share, so those that take it untrimmed go first.
    hosts.sort_by_key(|host| host.agents.fields.instructions.is_none());
    let (mut agents, mut skips, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for host in &hosts {
        let found = find::originals(tree, host, &mut seen, &mut skips)?;
        agents.extend(agent::read_all(host, &found, &mut skips)?);
    }

    let prover = Prover {
        name,
        texts: &find::free_folder(tree),
        inputs: tree,
        real_file: &|_, path| tree.real(path.as_str()),
    };
    let proof = match prover.prove(&mut agents) {
        Ok(proof) => proof,
        Err(_) => {
            agents = prover.sift(agents, &mut skips);
            if agents.is_empty() {
                return Err(nothing_to_import(&hosts, &skips));
            }
            prover.prove(&mut agents)?
        }
    };
    let Proof { draft, desired, warnings } = proof;
    let mut remarks = agent::remarks(&agents);
    remarks.0.extend(skips.iter().map(Skip::remark));
    let skipped = skips.into_iter().map(|skip| skip.path).collect();
    Ok(Import { files: draft.files, desired, roles: draft.roles, skipped, remarks, warnings })
}

impl Skip {
    fn new(path: &str, why: impl Into<Diagnostics>) -> Skip {
        let why = why.into().0.into_iter().min_by_key(|problem| problem.severity);
        Skip {
            path: path.to_owned(),
            why: why.unwrap_or_else(|| Diagnostic::error(Code::Io, "it cannot be read")),
        }
    }

    fn remark(&self) -> Diagnostic {
        let message = format!("{} is not imported, and stays as it is: {}", self.path, self.why.message);
        Diagnostic { help: self.why.help.clone(), ..Diagnostic::warning(Code::ImportSkipped, message) }
    }
}

fn nothing_to_import(hosts: &[Host<'_>], skips: &[Skip]) -> Diagnostics {
    let folders: Vec<_> = hosts.iter().flat_map(|host| &host.agents.folders).collect();
    let problem = Diagnostic::error(
        Code::MissingFile,
        format!("there is no agent to import in {}", text::choices(&folders)),
    )
    .help("run this in the folder that holds them, or start a policy with `rolecast init`");
    Diagnostics(skips.iter().map(Skip::remark).chain([problem]).collect())
}
