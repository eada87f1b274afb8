//! Finds the roles that name a model only for single hosts, and so have none on a target that has just been added.

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::text;
use crate::policy::{Host, Layers, syntax};

pub fn models_left_out<'a>(
    written: &syntax::Policy,
    hosts: impl Iterator<Item = &'a Host>,
    layers: &Layers,
    problems: &mut Diagnostics,
) {
    let mut by_host_only = Vec::new();
    for (id, role) in &written.roles {
        // A model for one host alone is more likely meant as an exception.
        if role.model.is_none() && role.hosts.values().filter(|own| own.model.is_some()).count() > 1 {
            by_host_only.push((id, role));
        }
    }
    for host in hosts.filter(|host| host.rendered) {
        let mut ids = Vec::new();
        for &(id, role) in &by_host_only {
            if host.team.roles.contains_key(id) && !role.hosts.contains_key(&host.name) {
                ids.push(id);
            }
        }
        let Some(first) = ids.first() else { continue };
        let title = &host.spec().title;
        let message = format!("{title} has no model for {}, though other hosts do", text::names(&ids));
        let help =
            format!("set `model` for all hosts, or `hosts.{}.model`, which may be `inherit`", host.name);
        let note = Diagnostic::note(Code::InheritedModel, message).help(help).about(&ids);
        problems.push(note.at(layers.place(&["roles", first, "hosts"]).key()));
    }
}
