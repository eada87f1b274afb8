//! Where and how a host's files declare MCP servers: the `host.servers` section of a manifest. The doc
//! comments here are the JSON Schema's descriptions and the reference's text.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Servers {
    /// The files of a project, of which it reads only the first that is there. Default: its settings files.
    #[serde(default)]
    pub project: Vec<String>,
    /// The same in its home.
    #[serde(default)]
    pub user: Vec<String>,
    /// The key of the table that has an entry for each server.
    pub table: String,
    /// How a text refers to the variable `NAME`, such as `${NAME}`. Default: it cannot.
    pub variable: Option<String>,
    /// Keys that switch a server or some of its tools off. `import` leaves an entry that has one.
    #[serde(default)]
    pub narrowing: Vec<String>,
    /// The keys of a server that the host starts.
    pub local: LocalServer,
    /// The keys of one that it reaches over HTTP.
    pub remote: RemoteServer,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LocalServer {
    /// Keys that every such entry has.
    #[serde(default)]
    pub always: Map<String, Value>,
    /// Keys that people write and that change nothing, which `import` drops.
    #[serde(default)]
    pub implied: Map<String, Value>,
    /// The key for the program.
    pub command: String,
    /// The key for its arguments. Default: they follow the program in one list.
    pub args: Option<String>,
    /// The key for its variables.
    pub env: String,
    /// The key that lists the variables to pass on under their own names.
    pub passed: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RemoteServer {
    /// Keys that every such entry has.
    #[serde(default)]
    pub always: Map<String, Value>,
    /// The key for the address.
    pub url: String,
    /// The key for the headers.
    pub headers: String,
    /// The key that names the variable with a bearer token. Default: that is a header like any other.
    pub bearer: Option<String>,
    /// The key of a map from a header to the variable that holds its value.
    pub header_variables: Option<String>,
}
