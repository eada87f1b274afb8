//! Rolecast renders each coding host's files from one policy.
//!
//! A folder imports only from those listed before it. `docs/architecture.md` has the map and the
//! invariants.

// These are pure: `clippy.toml` keeps files, the environment, the clock and processes out of them.
mod base;

mod format;

mod routing;

mod pack;

mod policy;

mod render;

mod plan;

// These have effects.
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod system;

#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod host;

#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod ops;

#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod cli;

#[doc(hidden)]
pub mod internals;

pub use self::cli::main;
