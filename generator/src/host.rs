//! The coding hosts on this machine. What is known of one is data in its pack, as a
//! [`HostSpec`](crate::pack::HostSpec); what cannot be data is in its driver. No code outside this
//! folder names a host.

pub mod drivers;
pub mod foreign;
pub mod home;
pub mod hook;
pub mod launch;
pub mod logs;
pub mod place;
pub mod probe;
pub mod review;
pub mod view;
