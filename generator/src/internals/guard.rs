
pub use crate::host::drivers::codex::approval::{Approval, Hook, hooks};
pub use crate::host::hook::Dialect;
pub use crate::ops::guard::{RULES_FILE, Registered, answer};
pub use crate::system::confine::launcher;
