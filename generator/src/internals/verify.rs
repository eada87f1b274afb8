//! What the tests need to run a real host against a scripted stand-in model.

pub use crate::host::drivers::claude::probe::Claude;
pub use crate::host::drivers::codex::probe::Codex;
pub use crate::host::probe::play::{Play, Trace, cue};
pub use crate::host::probe::script::{Script as Agent, ToolSyntax as Dialect};
pub use crate::ops::verify::Report as VerifyReport;
pub use crate::system::standin::{Call, Reply, StandIn, TokenUsage as Usage};
