//! The models that Codex knows.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use crate::base::diagnostic::Result;
use crate::host::probe::catalogue::{Catalogue, Coverage, ListedModel};
use crate::host::probe::scratch::Scratch;
use crate::host::probe::setup::{self, Setup};

pub(super) fn catalogue(setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Option<Catalogue>> {
    let output = scratch.run(scratch.command(&["debug", "models", "--bundled"]))?;
    let Ok(bundled) = serde_json::from_str::<Map<String, Value>>(&output.stdout) else { return Ok(None) };
    // Codex keeps the list that it last fetched, which may be newer than the program.
    let fetched = setup::read_keys(&setup.host_home().join("models_cache.json"));

    let mut models = IndexMap::new();
    for list in [&bundled, &fetched] {
        let Some(Value::Array(entries)) = list.get("models") else { continue };
        for entry in entries {
            if let Some(id) = entry["slug"].as_str() {
                models.insert(id.to_owned(), listed_model(entry));
            }
        }
    }
    Ok(Some(Catalogue { models, coverage: coverage(setup) }))
}

fn listed_model(entry: &Value) -> ListedModel {
    let mut model = ListedModel::default();
    if let Some(levels) = entry["supported_reasoning_levels"].as_array() {
        let efforts = levels.iter().filter_map(|level| level["effort"].as_str());
        model.efforts = Some(efforts.map(str::to_owned).collect());
    }
    model.successor = entry["upgrade"]["model"].as_str().map(str::to_owned);
    model
}

/// A provider or a catalogue of the user's own has other models.
fn coverage(setup: &Setup<'_>) -> Coverage {
    let has_provider = setup.setting(&["model_provider"]).is_some_and(|provider| provider.value != "openai");
    let has_catalogue = setup.setting(&["model_catalog_json"]).is_some();
    if has_provider || has_catalogue { Coverage::Partial } else { Coverage::Complete }
}
