//! What behaves differently between two policies, for a terminal.

use super::Paint;
use crate::policy::diff::{Diff, RoleChange};

/// The whole report, for [`Terminal::out`](super::Terminal::out).
pub fn human(diff: &Diff, paint: Paint) -> String {
    if !diff.changed {
        return "nothing behaves differently\n".to_owned();
    }
    let mut out = String::new();
    for RoleChange { role, host, field, from, to } in &diff.roles {
        out += &format!("{} on {host}: {field} {from} -> {to}\n", paint.bold(role));
    }
    out
}
