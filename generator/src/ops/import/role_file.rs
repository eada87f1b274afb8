//! What a pack writes for a role: the path of its file, and the native keys for each `access`.
//!
//! A manifest can state both. For a pack whose manifest does not, they are learnt by rendering.

use serde_json::{Map, Value};

use crate::base::diagnostic::Result;
use crate::base::inputs::Inputs;
use crate::base::source::{Origin, Source};
use crate::format::document::{self, Document};
use crate::format::quote;
use crate::pack::{Agents, Pack};
use crate::policy::{self, Access};
use crate::render::output::{Desired, Output};
use crate::render::{self, Scope};

/// A template that writes the keys itself may know nothing of `edit`.
const WIDEST_FIRST: [Access; 4] = [Access::Inherit, Access::Write, Access::Run, Access::ReadOnly];

#[derive(Debug, Default)]
pub struct RoleFileFacts {
    /// What stands before the role's id in the file's path.
    pub before_id: String,
    /// What stands after it.
    pub after_id: String,
    /// Every access with the keys that were learnt for it, the widest first.
    pub access: Vec<(Access, AccessKeys)>,
}

#[derive(Debug)]
pub struct AccessKeys {
    /// For a role that may not start children.
    pub alone: Map<String, Value>,
    pub delegating: Map<String, Value>,
}

/// The facts as the manifest gives them. `None` if it does not say how to grant tools, or if the path of
/// the role's file is anything but a fixed text around the id, in one of the host's folders.
pub fn stated(pack: &Pack, agents: &Agents) -> Option<RoleFileFacts> {
    let (before_id, after_id) = pack.role_file()?.path.as_ref()?.split_once("{{ role.id }}")?;
    let has_other_tags = before_id.contains('{') || after_id.contains('{');
    if !agents.says_how_to_grant() || has_other_tags || below_folder(agents, before_id).is_none() {
        return None;
    }
    Some(RoleFileFacts { before_id: before_id.to_owned(), after_id: after_id.to_owned(), access: Vec::new() })
}

/// The same facts, read from the files that the pack renders for a trial role of each kind. `None`
/// if it renders none in the host's folders.
pub fn learnt(target: &str, agents: &Agents, inputs: &dyn Inputs) -> Result<Option<RoleFileFacts>> {
    let (policy, _) = policy::load(Source::new(Origin::Made("import"), trial_policy(target)), inputs)?;
    let (desired, _) = render::render(&policy, Scope::Project, &render::OnDisk::UNKNOWN)?;

    let mut facts = RoleFileFacts::default();
    for access in WIDEST_FIRST {
        let alone = trial_file(agents, &desired, &trial_id(access, false));
        let delegating = trial_file(agents, &desired, &trial_id(access, true));
        let (Some(alone), Some(delegating)) = (alone, delegating) else { return Ok(None) };
        facts.before_id = alone.before_id.to_owned();
        facts.after_id = alone.after_id.to_owned();
        facts.access.push((access, AccessKeys { alone: alone.keys, delegating: delegating.keys }));
    }
    Ok(Some(facts))
}

/// The rest of a path that lies in one of the host's agent folders.
pub fn below_folder<'p>(agents: &Agents, path: &'p str) -> Option<&'p str> {
    agents.folders.iter().find_map(|folder| path.strip_prefix(folder.as_str())?.strip_prefix('/'))
}

/// The role file that is rendered at `path`, parsed.
pub fn parse_rendered(agents: &Agents, desired: &Desired, path: &str) -> Option<Document> {
    let Output::File(file) = desired.get(path)? else { return None };
    let text = str::from_utf8(&file.bytes).ok()?;
    document::parse(agents.format(), text).ok()
}

/// The file of one trial role.
struct TrialFile<'a> {
    before_id: &'a str,
    after_id: &'a str,
    /// Without those for the name, the description and the other fields that any role has.
    keys: Map<String, Value>,
}

fn trial_id(access: Access, delegate: bool) -> String {
    format!("trial-{}-{delegate}", access.as_str())
}

fn trial_policy(target: &str) -> String {
    let mut policy = format!("version: 1\ntargets: [{}]\nroles:\n", quote::yaml_word(target));
    for access in WIDEST_FIRST {
        for delegate in [false, true] {
            policy += &format!(
                "  {}: {{ description: a, instructions: Do what is asked., access: {}, delegate: {delegate} }}\n",
                trial_id(access, delegate),
                access.as_str()
            );
        }
    }
    policy
}

fn trial_file<'a>(agents: &Agents, desired: &'a Desired, id: &str) -> Option<TrialFile<'a>> {
    for path in desired.keys() {
        let path = path.as_str();
        if below_folder(agents, path).is_some()
            && let Some((before_id, after_id)) = path.split_once(id)
            && let Some(Document { mut keys, .. }) = parse_rendered(agents, desired, path)
        {
            for (_, key) in agents.fields.keys() {
                keys.shift_remove(key);
            }
            return Some(TrialFile { before_id, after_id, keys });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::inputs::NoInputs;
    use crate::pack::{Delegate, Grants, builtin};

    #[test]
    fn each_built_in_pack_states_what_it_renders() {
        let mut hosts = 0;
        for name in builtin::packs() {
            let pack = Pack::builtin(name).unwrap();
            let Some(agents) = pack.spec().and_then(|spec| spec.agents.as_ref()) else { continue };
            let spec = pack.spec().unwrap();
            let stated = stated(&pack, agents).expect(name);
            let learnt = learnt(name, agents, &NoInputs).unwrap().expect(name);
            assert_eq!((stated.before_id, stated.after_id), (learnt.before_id, learnt.after_id), "{name}");
            for (access, keys) in learnt.access {
                for (delegate, rendered) in [(Delegate::No, keys.alone), (Delegate::Any, keys.delegating)] {
                    let access = Some(access).filter(|&access| access != Access::Inherit);
                    let mut grants = Grants { access, delegate, ..Grants::default() };
                    grants.mcp = grants.default_mcp();
                    let mut expected = agents.always.clone();
                    expected.extend(spec.keys_for(&grants, &[]));
                    assert_eq!(rendered, expected, "{name}: {grants:?}");
                }
            }
            hosts += 1;
        }
        assert!(hosts > 0);
    }
}
