//! The only code that reads and writes the files of a project or a host's home.

pub mod agents;
mod apply;
mod git;
mod history;
mod homes;
mod originals;
mod privacy;
mod project;
mod sources;
mod state;
mod survey;
mod tree;
mod view;

pub use self::apply::{Applied, apply_steps, clear_partials, remove_empty_folders};
pub use self::git::main_checkout;
pub use self::history::History;
pub use self::homes::host_home;
pub use self::project::{Project, find_policy, packs_of, project_tree, refuse_user_wide_folder};
pub use self::sources::Sources;
pub use self::state::{State, private};
pub use self::survey::Survey;
pub use self::tree::{Tree, if_present};
pub use self::view::TreeView;
