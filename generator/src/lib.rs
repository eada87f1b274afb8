//! Rolecast renders each coding host's files from one policy.
//!
//! A folder imports only from those listed before it. `docs/architecture.md` has the map and the
//! invariants.

// These are pure: the lists in `clippy.toml` keep files, the environment, the clock and processes out.
#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod base;

#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod format;

#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod routing;

#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod pack;

#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod policy;

#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod render;

#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod plan;

// These have effects.
mod system;

mod host;

mod ops;

mod cli;

#[doc(hidden)]
pub mod internals;

pub use self::cli::main;
