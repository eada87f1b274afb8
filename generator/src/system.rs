//! The machine: files, git, processes and sockets. Nothing here knows a host.

mod apply;
pub mod changes;
pub mod confine;
pub mod departure;
mod exclude;
mod git;
mod history;
mod ignored;
pub mod launch;
pub mod mock_server;
mod originals;
pub mod portable;
mod privacy;
pub mod process;
mod search;
pub mod sessions;
mod sources;
pub mod standin;
mod state;
mod tree;
mod tree_plan;
mod vendor;
mod view;

pub use self::apply::{Applied, apply_steps, clear_partials, remove_empty_folders};
pub use self::exclude::Exclusion;
pub use self::git::{Fetched, IgnoredBy, Snapshot, checkouts, is_repository, main_checkout};
pub use self::history::History;
pub use self::ignored::IgnoredFile;
pub use self::search::project_folders;
pub use self::sources::Sources;
pub use self::state::{State, private};
pub use self::tree::{Tree, if_present, with_slashes};
pub use self::tree_plan::TreePlan;
pub use self::view::TreeView;
