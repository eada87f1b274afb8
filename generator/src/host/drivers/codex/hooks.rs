//! Hook events.

use crate::host::hook::HookDialect;

pub struct CodexHooks;

impl HookDialect for CodexHooks {}
