//! What a tool can do, going by its name.

use serde_json::Value;

use super::McpGrant;
use crate::pack::{McpNames, Promise, Tools};

const SERVER: &str = "{server}";
const TOOL: &str = "{tool}";

#[derive(Clone, Debug, PartialEq)]
pub enum ToolUse {
    Read,
    Edit,
    Shell,
    Web,
    Skill,
    Spawn,
    Mcp(McpGrant),
    EveryMcpTool,
    Unknown,
}

impl ToolUse {
    /// The limit that can withhold it.
    pub fn limit(&self) -> Option<Promise> {
        match self {
            ToolUse::Read => None,
            ToolUse::Edit | ToolUse::Shell | ToolUse::Unknown => Some(Promise::Access),
            ToolUse::Web => Some(Promise::Web),
            ToolUse::Skill => Some(Promise::Skills),
            ToolUse::Spawn => Some(Promise::NoDelegation),
            ToolUse::Mcp(_) | ToolUse::EveryMcpTool => Some(Promise::Mcp),
        }
    }
}

impl Tools {
    /// `name` is as a model is offered the tool, or as a role's file lists it. `servers` are the known
    /// MCP servers, which tell where a server's name ends.
    pub fn use_of(&self, name: &str, servers: &[String]) -> ToolUse {
        let lists = [
            (&self.edit, ToolUse::Edit),
            (&self.shell, ToolUse::Shell),
            (&self.web, ToolUse::Web),
            (&self.spawn, ToolUse::Spawn),
            (&self.skills, ToolUse::Skill),
            (&self.read, ToolUse::Read),
        ];
        // A name in full comes before a pattern, so that a pack can make exceptions.
        for is_listed in [Tools::is_named, Tools::is_matched] {
            if let Some((_, tool_use)) = lists.iter().find(|(names, _)| is_listed(self, names, name)) {
                return tool_use.clone();
            }
        }
        let Some(mcp) = &self.mcp else { return ToolUse::Unknown };
        if mcp.all.as_deref() == Some(name) {
            return ToolUse::EveryMcpTool;
        }
        mcp.grant_named(name, servers).map_or(ToolUse::Unknown, ToolUse::Mcp)
    }

    /// Whether the pack lists the tools that change nothing. Only then does it mean anything that a tool
    /// is in no list.
    pub fn says_what_reads(&self) -> bool {
        !self.read.is_empty()
    }

    pub(super) fn is_named(&self, names: &[String], name: &str) -> bool {
        names.iter().any(|listed| listed == name || self.any_case && listed.eq_ignore_ascii_case(name))
    }

    fn is_matched(&self, names: &[String], name: &str) -> bool {
        names.iter().filter_map(|listed| listed.strip_suffix('*')).any(|start| name.starts_with(start))
    }
}

impl McpNames {
    /// The name by which a role's file grants it.
    pub fn name_of(&self, grant: &McpGrant) -> String {
        let form = match (&self.server, &grant.tool) {
            (Some(form), None) => form,
            _ => &self.tool,
        };
        form.replace(SERVER, &grant.server).replace(TOOL, grant.tool.as_deref().unwrap_or("*"))
    }

    /// The name by which a model calls a server's tool.
    pub fn offered_name(&self, server: &str, tool: &str) -> String {
        self.offered.as_ref().unwrap_or(&self.tool).replace(SERVER, server).replace(TOOL, tool)
    }

    fn grant_named(&self, name: &str, servers: &[String]) -> Option<McpGrant> {
        let mut longest_first: Vec<_> = servers.iter().collect();
        longest_first.sort_by_key(|server| std::cmp::Reverse(server.len()));
        for server in longest_first {
            for form in self.offered.iter().chain([&self.tool]) {
                let start = form.split(TOOL).next()?.replace(SERVER, server);
                if let Some(tool) = name.strip_prefix(&start) {
                    return Some(McpGrant::parse(&format!("{server}/{tool}")));
                }
            }
        }

        let (before, rest) = self.tool.split_once(SERVER)?;
        let between = rest.split(TOOL).next()?;
        // Any tool's name may hold such a separator, so nothing shows that this one is a server's.
        let is_ambiguous = before.is_empty() && ["_", "-"].contains(&between);
        let rest = name.strip_prefix(before)?;
        match rest.split_once(between) {
            Some((server, tool)) if !is_ambiguous || tool == "*" => {
                Some(McpGrant::parse(&format!("{server}/{tool}")))
            }
            None if !before.is_empty() => Some(McpGrant::parse(rest)),
            _ => None,
        }
    }
}

/// The names in a list of tools, whether that is a list or one text. `Agent(a, b)` is one name.
pub fn tool_names(value: &Value) -> Option<Vec<&str>> {
    match value {
        Value::Array(items) => items.iter().map(|item| Some(item.as_str()?.trim())).collect(),
        Value::String(list) => {
            let mut depth = 0;
            let is_separator = move |c: char| {
                match c {
                    '(' => depth += 1,
                    ')' => depth -= 1,
                    _ => {}
                }
                depth <= 0 && (c == ',' || c.is_whitespace())
            };
            Some(list.split(is_separator).filter(|name| !name.is_empty()).collect())
        }
        _ => None,
    }
}
