//! The pure part of `import`, and its report.

pub use crate::ops::import::{AgentFile, Conversion, HostFiles, ImportReport, Prover, SourceHost, convert};
