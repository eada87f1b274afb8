//! Tells of the limits and the servers that a host cannot be given.

use indexmap::IndexMap;

use super::Holder;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::text;
use crate::pack::{Grants, Promise};
use crate::policy::Host;

impl Host {
    pub fn notes_on_grants(&self) -> Diagnostics {
        let spec = self.spec();
        let mut by_limit: IndexMap<(&str, Holder), Vec<&String>> = IndexMap::new();
        for role in self.team.roles.values() {
            for &(limit, holder) in &role.holding.holders {
                if matches!(holder, Holder::Stated | Holder::Lost)
                    && self.is_worth_a_note(&role.grants, limit)
                {
                    by_limit.entry((limit.key(), holder)).or_default().push(&role.id);
                }
            }
        }

        let mut notes = Diagnostics::default();
        for ((key, holder), ids) in by_limit {
            let message = format!("on {}, `{key}` is {holder} for {}", spec.title, text::names(&ids));
            let mut note = Diagnostic::note(Code::NotEnforced, message).about(ids);
            if spec.guards.iter().any(|limit| limit.key() == key) {
                note = note.help(format!(
                    "the guard holds it if you say `enforce: true` under `hosts.{}`",
                    self.name
                ));
            }
            notes.push(note);
        }
        let left_out = &self.servers.left_out;
        if !left_out.is_empty() {
            let message = format!(
                "{} does not get {}: its pack has no `host.servers`",
                spec.title,
                text::names(left_out)
            );
            notes.push(Diagnostic::note(Code::NotLoaded, message).about(left_out));
        }
        notes
    }

    /// A limit that a role has by default is left to `explain`.
    fn is_worth_a_note(&self, grants: &Grants, limit: Promise) -> bool {
        match limit {
            Promise::Access => self.spec().says_what_it_holds(),
            Promise::NoDelegation => false,
            Promise::Mcp => grants.mcp != grants.default_mcp(),
            _ => true,
        }
    }
}
