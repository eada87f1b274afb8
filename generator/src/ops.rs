//! What each command does. An operation prints nothing: it returns a typed report.

pub mod audit;
pub mod check_all;
pub mod detach;
pub mod diff;
pub mod drift;
pub mod explain;
pub mod goal;
pub mod guard;
pub mod handoff;
pub mod ignored;
pub mod import;
pub mod init;
pub mod install;
pub mod launch;
pub mod loads;
pub mod pack;
pub mod profile;
pub mod project;
pub mod route;
pub mod sync;
pub mod update;
pub mod vendor;
pub mod verify;
pub mod watch;
