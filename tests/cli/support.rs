//! What the tests share.

pub mod cases;
pub mod hosts;
mod sandbox;
pub mod trials;

pub use self::sandbox::{Run, Sandbox};

/// Two roles on Codex and Claude Code, with no routing.
pub const SMALL: &str = include_str!("../policies/small.yaml");
