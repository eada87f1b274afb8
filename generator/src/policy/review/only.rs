//! Finds a target that `only` leaves with no role at all, as happens when it has just been added.

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::policy::{Host, Layers, syntax};

pub fn hosts_without_roles<'a>(
    written: &syntax::Policy,
    hosts: impl Iterator<Item = &'a Host>,
    layers: &Layers,
    problems: &mut Diagnostics,
) {
    let Some((id, _)) = written.roles.iter().find(|(_, role)| role.only.is_some()) else { return };
    for host in hosts.filter(|host| host.rendered && host.team.roles.is_empty()) {
        let message = format!("{} gets no role", host.spec().title);
        let help =
            format!("add `{}` to the `only` of each role that it should have, or remove `only`", host.name);
        let warning = Diagnostic::warning(Code::UnusedEntry, message).help(help).about([&host.name]);
        problems.push(warning.at(layers.place(&["roles", id, "only"])));
    }
}
