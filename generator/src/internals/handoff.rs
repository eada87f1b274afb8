//! The reader of a handoff, and the reports of `handoff`, `explain` and `pack list`.

pub use crate::ops::explain::ExplainReport;
pub use crate::ops::handoff::HandoffReport;
pub use crate::ops::pack::PackListReport;
pub use crate::policy::handoff::read;
