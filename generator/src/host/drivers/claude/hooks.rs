//! Hook events.

use crate::host::hook::HookDialect;

pub struct ClaudeHooks;

impl HookDialect for ClaudeHooks {}
