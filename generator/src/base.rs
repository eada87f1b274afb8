//! What every other folder builds on: diagnostics, input text and places in it, names and paths.

pub mod allow;
pub mod code;
pub mod diagnostic;
pub mod folder_glob;
pub mod inputs;
pub mod key_path;
mod outline;
pub mod parallel;
pub mod path;
pub mod source;
pub mod text;
