//! What the tests and the fuzz targets use of the guard.

pub use crate::format::shell::only_reads;
pub use crate::host::drivers::codex::approval::{Approval, Hook, hooks};
pub use crate::host::hook::{HookHost, RULES_FILE};
pub use crate::ops::guard::{Registration, answer};
pub use crate::system::confine::launcher;
