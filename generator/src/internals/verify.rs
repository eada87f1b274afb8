pub use crate::host::drivers::claude::probe::Claude;
pub use crate::host::drivers::codex::probe::Codex;
pub use crate::host::probe::script::{Agent, Dialect, Play, Trace, cue};
pub use crate::system::standin::{Call, Reply, StandIn, Usage};
