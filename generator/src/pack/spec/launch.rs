//! How a host is started with other models and efforts: the `host.launch` section of a manifest. The doc
//! comments here are the JSON Schema's descriptions and the reference's text.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::pack::Check;

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    /// The program's name, which is looked for on PATH.
    pub program: String,
    /// A template of its arguments, as a JSON list that may end in a comma. The user's own follow them.
    /// It sees `launch`, and can call `file(TEXT, ENDING)`, which stores a text and gives its path.
    pub args: Option<String>,
    /// Its variables, each with such a template of its value. One that gives nothing is not set.
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// The project folder whose private `.rolecast` takes those files. Name one that the host keeps its
    /// agents from writing. Default: the policy's folder.
    pub folder: Option<String>,
    /// Like the manifest's own checks, but made at a launch. They see `launch`, and `each: role` goes
    /// through the roles that are replaced.
    #[serde(default)]
    pub checks: Vec<Check>,
}
