//! The MCP servers of a policy: checked once, and then put into each host's own terms.

pub mod native;
pub mod secrets;

use serde_json::{Map, Value};

use super::syntax::{Server, ServerValue};
use super::{Layers, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::text;
use crate::pack::Pack;

/// Hosts put the name in front of each tool's, and models take no more than 64 characters for both.
const MAX_NAME_BYTES: usize = 48;

/// What some hosts replace inside a text, while the others send it as it is.
const REFERENCE_STARTS: [&str; 3] = ["${", "{env:", "{file:"];

/// The servers that one host gets.
#[derive(Default)]
pub struct HostServers {
    /// The external ones too.
    pub names: Vec<String>,
    /// The entries for the host's own file, by name.
    pub entries: Map<String, Value>,
    /// Those whose entry refers to a variable.
    pub with_variables: Vec<String>,
    /// Those that have no entry because the pack does not say how to write one.
    pub left_out: Vec<String>,
}

/// A fault, with its key path below the server.
pub struct Flaw {
    pub path: Vec<String>,
    pub problem: Diagnostic,
}

pub(super) fn check(written: &syntax::Policy, layers: &Layers, problems: &mut Diagnostics) {
    for (index, (name, server)) in written.mcp.iter().enumerate() {
        let mut flaws = flaws(name, server);
        if let Some(other) = text::position(name, written.mcp.keys().take(index)) {
            let other = written.mcp.keys().nth(other).unwrap_or(name);
            let message = format!("the server name `{name}` collides with `{other}`");
            flaws
                .push(Flaw::new(&[], Diagnostic::error(Code::Duplicate, message).help("rename one of them")));
        }
        for flaw in flaws {
            problems.push(flaw.placed(name, layers));
        }
    }
}

pub(super) fn of_host(
    written: &syntax::Policy,
    pack: &Pack,
    layers: &Layers,
    problems: &mut Diagnostics,
) -> HostServers {
    let mut servers = HostServers::default();
    let Some(spec) = pack.spec() else { return servers };
    for (name, server) in &written.mcp {
        let on_host = server.hosts.get(&pack.name);
        if on_host.is_some_and(|on_host| on_host.enabled == Some(false)) {
            continue;
        }
        servers.names.push(name.clone());
        if server.external {
            continue;
        }
        let Some(facts) = &spec.servers else {
            servers.left_out.push(name.clone());
            continue;
        };
        match native::write(facts, server) {
            Ok(mut entry) => {
                entry.extend(on_host.map(|on_host| on_host.extra.clone()).unwrap_or_default());
                entry.retain(|_, value| !value.is_null());
                let entry = Value::Object(entry);
                if native::refers_to_variable(facts, &entry) {
                    servers.with_variables.push(name.clone());
                }
                servers.entries.insert(name.clone(), entry);
            }
            Err(mut flaw) => {
                flaw.problem.message = format!("{} {}", spec.title, flaw.problem.message);
                let other_way = format!(", or say `enabled: false` under the server's `hosts.{}`", pack.name);
                flaw.problem.help.get_or_insert_default().push_str(&other_way);
                problems.push(flaw.placed(name, layers));
            }
        }
    }
    servers
}

/// What is wrong with a server on every host.
pub fn flaws(name: &str, server: &Server) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    if !is_plain_name(name) || name.len() > MAX_NAME_BYTES || name.contains("__") {
        let message = format!("`{}` cannot name a server", name.escape_debug());
        let help = format!(
            "it becomes part of each tool's name: use up to {MAX_NAME_BYTES} letters, digits, and single `-` and `_`"
        );
        flaws.push(Flaw::new(&[], Diagnostic::error(Code::BadName, message).help(help)));
    }
    check_kind(server, &mut flaws);
    for (path, value) in values(server) {
        if let Some(problem) = check_value(&path, &value) {
            flaws.push(Flaw { path, problem });
        }
    }
    for path in secrets::find(server).into_iter().map(|secret| secret.path) {
        flaws.retain(|flaw| flaw.path != path);
        let problem =
            Diagnostic::error(Code::Credential, "this looks like a credential, and a policy is committed");
        let help = "put it into a variable and write `{ env: NAME }`; if it has been committed, replace it";
        flaws.push(Flaw { path, problem: problem.help(help) });
    }
    flaws
}

/// Whether a name can stand unquoted in any host's list of tools.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        && !name.contains("---")
}

fn check_kind(server: &Server, flaws: &mut Vec<Flaw>) {
    let mut refuse = |path: &[&str], message: &str| {
        flaws.push(Flaw::new(path, Diagnostic::error(Code::BadValue, message)))
    };
    let (is_local, is_remote) = (server.command.is_some(), server.url.is_some());
    if usize::from(is_local) + usize::from(is_remote) + usize::from(server.external) != 1 {
        return refuse(&[], "a server has just one of `command`, `url` and `external: true`");
    }
    let keys = [
        ("args", !server.args.is_empty(), is_local, "command"),
        ("env", !server.env.is_empty(), is_local, "command"),
        ("bearer", server.bearer.is_some(), is_remote, "url"),
        ("headers", !server.headers.is_empty(), is_remote, "url"),
    ];
    for (key, is_set, fits, needed) in keys {
        if is_set && !fits {
            refuse(&[key], &format!("`{key}` needs a server that has a `{needed}`"));
        }
    }
    if server.command.as_ref().is_some_and(|command| command.trim().is_empty()) {
        refuse(&["command"], "the command is blank");
    }
    if server
        .url
        .as_ref()
        .is_some_and(|url| !["http://", "https://"].iter().any(|start| url.starts_with(start)))
    {
        refuse(&["url"], "the address must start with `https://` or `http://`");
    }
    if server.bearer.is_some()
        && server.headers.keys().any(|name| name.eq_ignore_ascii_case(native::AUTHORIZATION))
    {
        refuse(&["bearer"], "`bearer` sets the header `Authorization`, which `headers` has too");
    }
}

/// Every value of a server, with its key path.
fn values(server: &Server) -> Vec<(Vec<String>, ServerValue)> {
    let mut values = Vec::new();
    for (key, text) in [("command", &server.command), ("url", &server.url)] {
        values.extend(text.iter().map(|text| (vec![key.to_owned()], ServerValue::Literal(text.clone()))));
    }
    for (index, argument) in server.args.iter().enumerate() {
        values.push((vec!["args".to_owned(), index.to_string()], argument.clone()));
    }
    for (key, map) in [("env", &server.env), ("headers", &server.headers)] {
        values.extend(map.iter().map(|(name, value)| (vec![key.to_owned(), name.clone()], value.clone())));
    }
    values.extend(server.bearer.iter().map(|value| (vec!["bearer".to_owned()], value.clone())));
    values
}

fn check_value(path: &[String], value: &ServerValue) -> Option<Diagnostic> {
    match value {
        ServerValue::Variable { env } if !native::is_variable_name(env) => {
            let problem = Diagnostic::error(Code::BadValue, "this is not the name of a variable");
            Some(problem.help("write the bare name, with letters, digits and `_`"))
        }
        ServerValue::Literal(text) if refers_to_variable(text) => {
            let message = "some hosts would put a variable's value here, and others send the text as it is";
            let help = match path[0].as_str() {
                "command" | "url" => "write it out, or leave the server to each person with `external: true`",
                _ => "write `{ env: NAME }` as the whole value",
            };
            Some(Diagnostic::error(Code::BadValue, message).help(help))
        }
        _ => None,
    }
}

fn refers_to_variable(text: &str) -> bool {
    REFERENCE_STARTS.iter().any(|start| text.contains(start))
        || text.trim_start_matches("Bearer ").strip_prefix('$').is_some_and(native::is_variable_name)
}

impl Flaw {
    fn new(path: &[&str], problem: Diagnostic) -> Flaw {
        Flaw { path: path.iter().map(|&key| key.to_owned()).collect(), problem }
    }

    fn placed(self, server: &str, layers: &Layers) -> Diagnostic {
        let mut path = vec!["mcp", server];
        path.extend(self.path.iter().map(String::as_str));
        let place = layers.place(&path);
        self.problem.at(if self.path.is_empty() { place.key() } else { place })
    }
}
