//! What the fuzz target for logs uses of the audit.

pub use crate::host::logs::LogReader;
pub use crate::ops::audit::Report;
