pub use crate::host::drivers::codex::approval::{Approval, Hook, hooks};
pub use crate::host::hook::{Dialect, RULES_FILE};
pub use crate::ops::guard::{Registered, answer};
pub use crate::system::confine::launcher;
