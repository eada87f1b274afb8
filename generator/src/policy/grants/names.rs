//! Checks the servers, skills and roles that a role's grants name.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::inputs::Inputs;
use crate::base::path::RelPath;
use crate::base::text;
use crate::pack::McpGrant;
use crate::policy::mirror::{Mirror, SKILL_FILE, SKILLS};
use crate::policy::servers::is_plain_name;
use crate::policy::syntax::{Delegate, OrInherit};
use crate::policy::{Host, Layers, Policy, syntax};

/// Gives each name of a server or a role its own spelling, and reports the ones that name nothing.
pub fn respell(written: &mut syntax::Policy, layers: &Layers, problems: &mut Diagnostics) {
    let has_list = |role: &syntax::Role| matches!(role.delegate, Some(Delegate::Roles(_)));
    let mut role_ids = Vec::new();
    if written.roles.values().any(|role| has_list(role) || role.hosts.values().any(has_list)) {
        role_ids.extend(written.roles.keys().cloned());
    }
    let mut names = Names { role_ids, servers: written.mcp.keys().cloned().collect(), layers, problems };
    for (id, role) in &mut written.roles {
        names.respell(role, &["roles", id]);
        for (host, overrides) in &mut role.hosts {
            names.respell(overrides, &["roles", id, "hosts", host]);
        }
    }
}

struct Names<'a> {
    role_ids: Vec<String>,
    servers: Vec<String>,
    layers: &'a Layers,
    problems: &'a mut Diagnostics,
}

impl Names<'_> {
    fn respell(&mut self, role: &mut syntax::Role, path: &[&str]) {
        if let Some(Delegate::Roles(ids)) = &mut role.delegate {
            for (index, id) in ids.iter_mut().enumerate() {
                match text::pick("role", id, &self.role_ids) {
                    Ok(known) => *id = known.to_owned(),
                    Err(unknown) => self.report(path, &["delegate", &index.to_string()], unknown),
                }
            }
        }
        if let Some(OrInherit::Is(grants)) = &mut role.mcp {
            for (index, grant) in grants.iter_mut().enumerate() {
                match self.respelled_grant(grant) {
                    Ok(known) => *grant = known.to_string(),
                    Err(problem) => self.report(path, &["mcp", &index.to_string()], problem),
                }
            }
        }
        if let Some(OrInherit::Is(0)) = role.turns {
            self.report(path, &["turns"], Diagnostic::error(Code::BadValue, "`turns` must be 1 or more"));
        }
    }

    fn respelled_grant(&self, written: &str) -> Result<McpGrant, Diagnostic> {
        let mut grant = McpGrant::parse(written);
        match text::pick("server", &grant.server, &self.servers) {
            Ok(known) => grant.server = known.to_owned(),
            Err(unknown) if text::nearest(&grant.server, &self.servers).is_some() => return Err(unknown),
            Err(unknown) => {
                let help = "declare it under `mcp`, with `external: true` if people set it up themselves";
                return Err(unknown.help(help));
            }
        }
        if grant.tool.as_ref().is_some_and(|tool| !is_plain_name(tool)) {
            let problem = Diagnostic::error(Code::BadName, "this is not the name of a tool");
            return Err(problem.help("write `SERVER` or `SERVER/TOOL`, with letters, digits, `-` and `_`"));
        }
        Ok(grant)
    }

    fn report(&mut self, role: &[&str], below: &[&str], problem: Diagnostic) {
        self.problems.push(problem.at(self.layers.place(&[role, below].concat())));
    }
}

/// Whether a host finds a skill of this name in the project, or will once the mirrors are copied.
pub fn finds_skill(host_folders: &[String], name: &str, inputs: &dyn Inputs) -> bool {
    let is_folder_name = RelPath::new(name).is_ok() && !name.contains('/');
    is_folder_name
        && host_folders.iter().any(|folder| inputs.exists(&format!("{folder}/{name}/{SKILL_FILE}")))
}

/// A skill that no host finds is an error, and one that only some find is a warning.
pub fn check_skills(policy: &Policy, inputs: &dyn Inputs, problems: &mut Diagnostics) {
    let mirror = policy.mirrors.iter().find(|mirror| mirror.kind == SKILLS);
    let is_found = |host: &Host, name: &String| {
        mirror.is_some_and(|mirror: &Mirror| mirror.folders(&host.name).contains_key(name))
            || finds_skill(&host.spec().skills.project, name, inputs)
    };
    let mut uses = IndexMap::new();
    for host in policy.rendered_hosts() {
        for role in host.team.roles.values() {
            for name in role.grants.skills.iter().flatten() {
                uses.entry(name).or_insert_with(BTreeMap::new).entry(&host.name).or_insert((host, role));
            }
        }
    }
    for (name, by_host) in uses {
        let lacking: Vec<_> = by_host.values().filter(|(host, _)| !is_found(host, name)).collect();
        let Some(&&(host, role)) = lacking.first() else { continue };
        let place = policy.layers.place_of_words(&host.key_path(Some(role), "skills"), name);
        let problem = if policy.rendered_hosts().any(|host| is_found(host, name)) {
            let titles: Vec<_> = lacking.iter().map(|(host, _)| host.spec().title.as_str()).collect();
            let message = format!("the skill `{name}` is in no folder of {}", titles.join(" or "));
            Diagnostic::warning(Code::MissingSkill, message)
                .help("`mirrors.skills` copies skills to every host")
        } else {
            let mirrored: Vec<_> =
                mirror.iter().flat_map(|mirror| mirror.folders(&host.name).into_keys()).collect();
            let help = match text::nearest(name, &mirrored) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "name the folder of a skill that `mirrors.skills` copies, or that is in a host's folder of this project".to_owned(),
            };
            Diagnostic::error(Code::MissingSkill, format!("there is no skill `{name}`")).help(help)
        };
        problems.push(problem.at(place).about([name]));
    }
}
