//! Which MCP tools a role's grants cover.

use crate::host::hook::{HookDialect, McpCall};

/// What stands between a server and its tool in the name that a host gives the tool.
const SEPARATOR: &str = "__";

pub struct Grants<'a> {
    pub dialect: &'a dyn HookDialect,
    /// Each is `server` or `server/tool`.
    pub list: &'a [String],
}

impl<'a> Grants<'a> {
    /// `known_servers` is called only for a name that can be read in several ways.
    pub fn allow(&self, call: &McpCall, known_servers: impl FnOnce() -> Vec<String>) -> bool {
        let Some((server, tool)) = self.split(call, known_servers) else { return false };
        let is_same = |granted: &str, called: &str| {
            self.dialect.mcp_spelling(granted) == self.dialect.mcp_spelling(called)
        };
        self.list.iter().any(|grant| match grant.split_once('/') {
            Some((granted_server, granted_tool)) => {
                is_same(granted_server, server) && is_same(granted_tool, tool)
            }
            None => is_same(grant, server),
        })
    }

    /// The servers that are granted with all their tools, and so with their resources.
    pub fn whole_servers(&self) -> Vec<&'a String> {
        self.list.iter().filter(|grant| !grant.contains('/')).collect()
    }

    /// The server and the tool of a call. Where the host does not say, the server is the longest known
    /// one that fits, and failing that the longest that could.
    fn split<'c>(
        &self,
        call: &'c McpCall,
        known_servers: impl FnOnce() -> Vec<String>,
    ) -> Option<(&'c str, &'c str)> {
        let name = call.name.as_str();
        if let Some(server) = &call.server {
            return self.split_after(server, name);
        }
        if name.find(SEPARATOR) != name.rfind(SEPARATOR) {
            let servers = known_servers();
            let readings = servers.iter().filter_map(|server| self.split_after(server, name));
            if let Some(longest) = readings.max_by_key(|(server, _)| server.len()) {
                return Some(longest);
            }
        }
        name.rsplit_once(SEPARATOR)
    }

    fn split_after<'c>(&self, server: &str, name: &'c str) -> Option<(&'c str, &'c str)> {
        let rest = name.strip_prefix(&self.dialect.mcp_spelling(server))?;
        Some((&name[..name.len() - rest.len()], rest.strip_prefix(SEPARATOR)?))
    }
}
