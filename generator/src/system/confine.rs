//! Runs a script with no right to write, where the system has a way: Landlock and seccomp, on Linux.

#[cfg(target_os = "linux")]
mod linux;

// The tests build this on Linux too, so that a mistake in it shows there.
#[cfg(any(test, not(target_os = "linux")))]
mod unsupported;

#[cfg(target_os = "linux")]
pub use self::linux::{launcher, run};
#[cfg(not(target_os = "linux"))]
pub use self::unsupported::{launcher, run};
