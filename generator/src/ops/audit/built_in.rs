//! The hosts' own agents that `delegation.role_required` rules out.

use std::collections::HashMap;
use std::path::Path;

use crate::host::view::{DiskReader, HostView, Layer, Level, Site};
use crate::policy::{Host, Policy};

/// Their names, by host. One that a file of the user's replaces is the user's own, and is not here.
#[derive(Default)]
pub struct RefusedAgents(HashMap<String, Vec<String>>);

impl RefusedAgents {
    pub fn find(policy: Option<&Policy>, project_folder: &Path) -> RefusedAgents {
        let mut refused = RefusedAgents::default();
        let Some(policy) = policy else { return refused };
        if !policy.delegation.role_required {
            return refused;
        }
        let reader = DiskReader::anywhere();
        for host in policy.hosts.values() {
            let mut names = host.spec().spawn.built_in.clone();
            if names.is_empty() {
                continue;
            }
            let project = Layer { folder: project_folder.to_owned(), level: Level::Start };
            let site = Site { layers: vec![project], ..Site::default() }.with_home(host.spec());
            // Only a broken pack fails, and then no file is known to replace a built-in.
            let defined = HostView::new(host.spec(), &site, &reader).agents(&[]).unwrap_or_default();
            names.retain(|name| !defined.iter().any(|agent| agent.runs() && agent.name == *name));
            refused.0.insert(host.name.clone(), names);
        }
        refused
    }

    pub fn has(&self, host: &Host, name: &str) -> bool {
        self.0.get(&host.name).is_some_and(|names| names.iter().any(|refused| refused == name))
    }
}
