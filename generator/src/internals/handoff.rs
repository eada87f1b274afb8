pub use crate::policy::handoff::read;
