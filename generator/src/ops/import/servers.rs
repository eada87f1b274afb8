//! Takes the project's MCP servers into the policy, where that changes nothing about them.

use indexmap::IndexMap;
use serde_json::Value;

use super::convert::HostFiles;
use super::find::Finder;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::base::text;
use crate::host::view::{Server as SeenServer, State};
use crate::policy::servers::{self, native};
use crate::policy::syntax::Server;

/// One entry of a host's file.
pub struct FoundServer {
    pub name: String,
    pub file: RelPath,
    pub key: KeyPath,
    pub entry: Value,
    /// Why a policy may not take anything from that file.
    obstacle: Option<String>,
}

/// The servers of the new policy.
#[derive(Default)]
pub struct TakenServers<'a> {
    pub by_name: IndexMap<String, Server>,
    /// The entries that become Rolecast's.
    pub originals: Vec<&'a FoundServer>,
    /// The names that mean one server on one host, and another on the next. No role can be granted these.
    pub ambiguous: Vec<String>,
    /// One for each entry that stays the user's.
    pub warnings: Diagnostics,
}

pub fn find(finder: &Finder<'_>) -> Vec<FoundServer> {
    let mut found = Vec::new();
    for SeenServer { name, path, key, entry, state, is_link } in finder.view.servers() {
        let file = finder.relative(&path);
        let Ok(relative) = RelPath::new(&file) else { continue };
        let obstacle = match finder.require_shared(&path, "the file") {
            Err(reasons) => reasons.0.first().map(|reason| reason.message.clone()),
            Ok(()) if is_link => Some("the file is a link to one that others may use".to_owned()),
            Ok(()) if state != State::Loaded => Some("the host does not load it".to_owned()),
            Ok(()) => None,
        };
        found.push(FoundServer { name, file: relative, key, entry, obstacle });
    }
    found
}

/// `hosts` are those that the policy will target. Each gets only the servers that it has now.
pub fn take<'a>(hosts: &[&'a HostFiles<'_>]) -> TakenServers<'a> {
    let mut taken = TakenServers::default();
    let mut havers: Vec<(&str, &str)> = Vec::new();
    for host_files in hosts {
        let host = host_files.host.name();
        for found in &host_files.servers {
            match taken.add(host_files, found) {
                Ok(()) => havers.push((host, &found.name)),
                Err(reason) => {
                    let (name, file) = (&found.name, &found.file);
                    let message = format!(
                        "the server `{name}` of {file} is not imported, and stays as it is: {reason}"
                    );
                    if !taken.warnings.0.iter().any(|warning| warning.message == message) {
                        taken.warnings.push(Diagnostic::warning(Code::ImportSkipped, message));
                    }
                }
            }
        }
    }
    for (name, server) in &mut taken.by_name {
        for host in hosts.iter().map(|host_files| host_files.host.name()) {
            if !havers.contains(&(host, name)) {
                server.hosts.entry(host.to_owned()).or_default().enabled = Some(false);
            }
        }
    }
    taken
}

impl<'a> TakenServers<'a> {
    /// The error is the reason to leave it.
    fn add(&mut self, host_files: &HostFiles<'_>, found: &'a FoundServer) -> Result<(), String> {
        if let Some(obstacle) = &found.obstacle {
            return Err(obstacle.clone());
        }
        let facts = host_files.host.spec.servers.as_ref().expect("a server is found by these facts");
        let Some((server, extra)) = found.entry.as_object().and_then(|entry| native::read(facts, entry))
        else {
            return Err(
                "a policy has only servers with a command, and those that speak streamable HTTP".to_owned()
            );
        };
        let allows_all = |value: &Value| *value == true || *value == serde_json::json!(["*"]);
        if let Some(key) =
            facts.narrowing.iter().find(|&key| extra.get(key).is_some_and(|value| !allows_all(value)))
        {
            return Err(format!("another host would get it without its `{key}`"));
        }
        let mut with_extra = server.clone();
        if !extra.is_empty() {
            with_extra.hosts.entry(host_files.host.name().to_owned()).or_default().extra = extra;
        }
        if let Some(flaw) = servers::flaws(&found.name, &with_extra).first() {
            return Err(match flaw.problem.code {
                Code::Credential => {
                    format!("its `{}` looks like a credential", flaw.path.join("."))
                }
                _ if flaw.path.is_empty() => flaw.problem.message.clone(),
                _ => format!("its `{}` would not mean the same on every host", flaw.path.join(".")),
            });
        }

        match text::position(&found.name, self.by_name.keys()) {
            None => drop(self.by_name.insert(found.name.clone(), with_extra)),
            Some(index) => {
                let (name, earlier) = self.by_name.get_index_mut(index).expect("the position was just found");
                if *name != found.name || (Server { hosts: IndexMap::new(), ..earlier.clone() }) != server {
                    self.ambiguous.push(name.clone());
                    return Err("another server has that name".to_owned());
                }
                earlier.hosts.extend(with_extra.hosts);
            }
        }
        self.originals.push(found);
        Ok(())
    }
}
