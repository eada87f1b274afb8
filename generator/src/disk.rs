//! The only code that reads and writes the files of a project or a host's home.

pub mod agents;
mod apply;
mod homes;
mod ignored;
pub mod installed;
mod project;
mod state;
mod survey;
mod tree;

pub use self::apply::{Applied, apply_steps};
pub use self::homes::host_home;
pub use self::project::{Project, find_policy, main_checkout, project_tree};
pub use self::state::State;
pub use self::survey::Survey;
pub use self::tree::Tree;
