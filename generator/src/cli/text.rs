//! What people and scripts read. Only [`Terminal`] prints.

pub mod diagnostics;
pub mod diff;
pub mod drift;
pub mod explain;
pub mod loads;
pub mod prompts;
pub mod route;
pub mod table;
mod terminal;

pub use self::terminal::{Paint, Terminal};
