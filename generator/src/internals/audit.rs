pub use crate::host::logs::Reader;
pub use crate::ops::audit::Report;
