//! Native keys that a host accepts in some place, and that do nothing there.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ignored {
    /// Dotted keys that draw a warning in a policy. A key stands for all below it.
    pub keys: Vec<String>,
    /// Those that are meant to send requests elsewhere, and so are an error.
    pub rerouting: Vec<String>,
}

impl Ignored {
    /// Whether a key of the top level is named as a whole.
    pub fn lists(&self, key: &str) -> bool {
        self.keys.iter().chain(&self.rerouting).any(|listed| listed == key)
    }
}
