//! Claude Code.

pub mod hooks;
pub mod logs;
pub mod probe;
pub mod trust;
