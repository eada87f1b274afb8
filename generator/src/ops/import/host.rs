//! A host as import sees it: its manifest, and what its role template is seen to write.

use serde_json::{Map, Value};

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::inputs::Inputs;
use crate::base::source::{Origin, Source};
use crate::base::text;
use crate::format::document::{self, Document};
use crate::format::{Format, quote};
use crate::pack::{Agents, HostSpec, Pack};
use crate::policy::{self, Access};
use crate::render::output::{Desired, Output};
use crate::render::{self, Scope};

pub struct Host<'a> {
    /// Its entry in a policy's `targets`.
    pub target: &'a str,
    pub pack: &'a Pack,
    pub facts: &'a HostSpec,
    pub agents: &'a Agents,
    /// What stands before and after a role's id in the path that the pack gives its file.
    around_id: (String, String),
    /// Widest access first.
    profiles: Vec<Profile>,
}

/// The native keys that the pack writes for an access.
pub struct Profile {
    pub access: Access,
    pub delegate: bool,
    pub keys: Map<String, Value>,
}

impl<'a> Host<'a> {
    /// Renders a role of each kind, so that the template alone says what the kinds mean.
    pub fn new(target: &'a str, pack: &'a Pack, inputs: &dyn Inputs) -> Result<Host<'a>> {
        let unfit = |why: &str| {
            Diagnostic::error(
                Code::Usage,
                format!("the target `{target}` has no agents to import: its pack {why}"),
            )
        };
        let facts = pack.manifest.host.as_ref().ok_or_else(|| unfit("is no host"))?;
        let agents = facts.agents.as_ref().ok_or_else(|| unfit("has no `host.agents`"))?;
        let mut host = Host { target, pack, facts, agents, around_id: Default::default(), profiles: vec![] };

        let accesses = [Access::Inherit, Access::Write, Access::Run, Access::ReadOnly];
        let kinds = accesses.into_iter().flat_map(|access| [(access, false), (access, true)]);
        let id = |access: Access, delegate| format!("probe-{}-{delegate}", access.as_str());
        let mut probe = format!("version: 1\ntargets: [{}]\nroles:\n", quote::yaml_word(target));
        for (access, delegate) in kinds.clone() {
            probe += &format!(
                "  {}: {{ description: a, instructions: a, access: {}, delegate: {delegate} }}\n",
                id(access, delegate),
                access.as_str()
            );
        }
        let (policy, _) = policy::load(Source::new(Origin::Made("import"), probe), inputs)?;
        let (desired, _) = render::render(&policy, Scope::Project)?;
        for (access, delegate) in kinds {
            let id = id(access, delegate);
            let mut paths = desired.keys().map(|path| path.as_str());
            let found = paths.find_map(|path| {
                host.below_folder(path)?;
                Some((path.split_once(&id)?, host.rendered(&desired, path)?))
            });
            let ((before, after), Document { mut keys, .. }) =
                found.ok_or_else(|| unfit("renders no file for each role in `host.agents.folders`"))?;
            keys.retain(|key, _| !agents.fields.keys().any(|(_, own)| own == key));
            host.around_id = (before.to_owned(), after.to_owned());
            host.profiles.push(Profile { access, delegate, keys });
        }
        Ok(host)
    }

    pub fn name(&self) -> &'a str {
        &self.pack.name
    }

    pub fn format(&self) -> Format {
        match Format::of(&self.agents.suffix) {
            Format::Text => Format::Frontmatter,
            format => format,
        }
    }

    /// The role file at `path`, parsed.
    pub fn rendered(&self, desired: &Desired, path: &str) -> Option<Document> {
        let Output::File(file) = desired.get(path)? else { return None };
        document::parse(self.format(), str::from_utf8(&file.bytes).ok()?).ok()
    }

    pub fn default_path(&self, id: &str) -> String {
        format!("{}{id}{}", self.around_id.0, self.around_id.1)
    }

    /// The rest of a path that lies in one of the host's agent folders.
    pub fn below_folder<'p>(&self, path: &'p str) -> Option<&'p str> {
        self.agents.folders.iter().find_map(|folder| path.strip_prefix(folder.as_str())?.strip_prefix('/'))
    }

    pub fn without_ending<'p>(&self, path: &'p str) -> &'p str {
        let endings = [&self.around_id.1, &self.agents.suffix];
        endings.into_iter().find_map(|ending| path.strip_suffix(ending.as_str())).unwrap_or(path)
    }

    pub fn stem<'p>(&self, path: &'p str) -> &'p str {
        self.without_ending(path.rsplit('/').next().unwrap_or(path))
    }

    /// The profiles that differ from every wider one. The first is that of `inherit`.
    pub fn profiles(&self, delegate: bool) -> Vec<&Profile> {
        let mut distinct: Vec<&Profile> = Vec::new();
        for profile in self.profiles.iter().filter(|profile| profile.delegate == delegate) {
            if distinct.iter().all(|wider| wider.keys != profile.keys) {
                distinct.push(profile);
            }
        }
        distinct
    }

    /// A pack whose key holds more than the id, such as the effort, lists it with the other keys.
    pub fn model_key(&self) -> Option<&'a str> {
        self.agents.fields.model.as_deref().or(self.knows("model").then_some("model"))
    }

    /// The keys that the manifest names.
    pub fn named_keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let others = self.agents.keys.iter().flatten().map(String::as_str);
        self.agents.fields.keys().map(|(_, key)| key).chain(others)
    }

    pub fn knows(&self, key: &str) -> bool {
        self.agents.keys.is_none() || self.named_keys().any(|known| known == key)
    }

    /// The key that an unknown one most likely stands for.
    pub fn meant(&self, key: &str) -> Option<String> {
        let nearest = || text::nearest(key, &self.named_keys().collect::<Vec<_>>()).map(str::to_owned);
        self.agents.mistaken.get(key).cloned().or_else(nearest)
    }
}
