//! Rolecast renders each coding host's files from one policy.
//!
//! The modules are listed in the order of the pipeline. `docs/architecture.md` has the map and the
//! invariants.

// Foundations.
pub mod code;
pub mod diagnostic;
pub mod document;
pub mod layout;
pub mod parallel;
pub mod path;
pub mod quote;
pub mod source;
pub mod template;
pub mod text;
pub mod yaml;

// Load: text to a proved policy.
pub mod handoff;
pub mod mirror;
pub mod pack;
pub mod policy;
pub mod routing;

// Render: a policy to the outputs that should exist.
pub mod output;
pub mod render;
pub mod starter;

// Plan: those outputs, the disk and the lock to a list of steps.
pub mod lock;
pub mod merge;
pub mod plan;

// Effects: nothing above reads a file, the environment or the clock, or prints.
pub mod cli;
pub mod disk;
pub mod report;

// Commands with a pipeline of their own, each a pure part and an edge.
pub mod audit;
pub mod guard;
pub mod import;
pub mod install;
pub mod verify;
