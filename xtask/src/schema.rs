//! The JSON Schemas, from the Rust types.

use std::collections::BTreeSet;

use rolecast::internals::{KEYS_WITH_ADDITIONS, Manifest, PolicySyntax, ProbeSpec, builtin, layout, reports};
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

/// The schema as the types have it. Draft 7 is what editors know best.
pub fn derive<T: JsonSchema>() -> Schema {
    derive_with::<T>(SchemaSettings::draft07())
}

fn derive_with<T: JsonSchema>(settings: SchemaSettings) -> Schema {
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    RecursiveTransform(|schema: &mut Schema| {
        if let Some(Value::String(text)) = schema.get_mut("description") {
            *text = text.replace('\n', " ");
        }
    })
    .transform(&mut schema);
    schema
}

/// Each file of `schemas/`, with its text.
pub fn files() -> Vec<(String, String)> {
    let schemas = [
        ("policy", policy()),
        ("pack", file::<Manifest>("Rolecast pack")),
        ("probe", file::<ProbeSpec>("Rolecast probe")),
        ("reports/check", report::<reports::CheckReport>("check")),
        ("reports/check-all", report::<reports::CheckAllReport>("check --all")),
        ("reports/check-user", report::<reports::UserCheckReport>("check --user")),
        ("reports/explain-loads", report::<reports::LoadsReport>("explain --loads")),
        ("reports/generate", report::<reports::GenerateReport>("generate")),
        ("reports/audit", report::<reports::AuditReport>("audit")),
        ("reports/diff", report::<reports::DiffReport>("diff")),
        ("reports/explain", report::<reports::ExplainReport<'_>>("explain")),
        ("reports/goal", report::<reports::GoalReport>("goal")),
        ("reports/handoff", report::<reports::HandoffReport<'_>>("handoff")),
        ("reports/import", report::<reports::ImportReport>("import")),
        ("reports/pack-list", report::<reports::PackListReport>("pack list")),
        ("reports/route", report::<reports::RouteReport>("route")),
        ("reports/update", report::<reports::UpdateReport>("update --models")),
        ("reports/update-layers", report::<reports::LayersReport>("update")),
        ("reports/detach", report::<reports::DetachReport>("detach")),
        ("reports/verify", report::<reports::VerifyReport>("verify")),
        ("reports/failure", report::<reports::Failure<'_>>("COMMAND")),
    ];
    schemas.into_iter().map(|(name, text)| (format!("schemas/{name}.schema.json"), text)).collect()
}

fn report<T: JsonSchema>(command: &str) -> String {
    let mut schema = derive_with::<T>(SchemaSettings::draft07().for_serialize()).to_value();
    schema["title"] = format!("rolecast {command} --format json").into();
    layout::json_file(&schema)
}

fn policy() -> String {
    let mut schema = as_typed(derive::<PolicySyntax>());
    schema["title"] = "Rolecast policy".into();
    schema["if"] = json!({ "required": ["extends"] });
    schema["else"] = json!({
        "required": ["version", "targets"],
        // A role's texts can also come from its file, or from the defaults.
        "if": { "anyOf": [{ "required": ["include"] }, { "required": ["defaults"] }] },
        "else": {
            "required": ["roles"],
            "properties": { "roles": { "additionalProperties": { "required": ["description", "instructions"] } } },
        },
    });
    // These are open sets, so editors get them as suggestions.
    schema["properties"]["extends"]["examples"] = builtin::presets().map(|(name, _)| name).collect();
    schema["properties"]["targets"]["anyOf"][0]["items"]["examples"] = builtin::packs().collect();
    for agent in ["Main", "Role", "Unnamed"] {
        schema["definitions"][agent]["properties"]["effort"]["examples"] =
            json!(["low", "medium", "high", "xhigh", "max"]);
    }
    // A layer may change one key of what it inherits.
    for (name, key) in [("Rule", "rules"), ("Command", "commands"), ("Style", "style")] {
        let keys = schema["definitions"][name].as_object_mut().and_then(|map| map.shift_remove("required"));
        let required = json!({ "required": keys });
        schema["else"]["properties"][key] =
            if key == "style" { required } else { json!({ "additionalProperties": required }) };
    }
    allow_additions(&mut schema);
    layout::json_file(&schema)
}

/// Lets each key that takes `append` and `prepend` have them.
fn allow_additions(root: &mut Value) {
    let mut pointers = BTreeSet::new();
    for (pattern, _) in KEYS_WITH_ADDITIONS {
        let mut pointer = String::new();
        for key in pattern.split('.') {
            pointer = map_behind(root, pointer);
            pointer +=
                &if key == "*" { "/additionalProperties".to_owned() } else { format!("/properties/{key}") };
        }
        pointers.insert(pointer);
    }
    for pointer in pointers {
        let schema = root.pointer_mut(&pointer).expect("each key that takes additions is in the schema");
        let mut whole = schema.take();
        if let Some(description) = whole.as_object_mut().and_then(|map| map.shift_remove("description")) {
            schema["description"] = description;
        }
        let addition = json!({
            "type": "object",
            "properties": { "prepend": whole, "append": whole },
            "additionalProperties": false,
            "minProperties": 1,
        });
        schema["anyOf"] = json!([whole, addition]);
    }
}

/// Follows the schema at a pointer through its references, to the one that describes a map.
fn map_behind(root: &Value, pointer: String) -> String {
    let schema = root.pointer(&pointer).unwrap_or(&Value::Null);
    if let Some(reference) = schema["$ref"].as_str() {
        return map_behind(root, reference.trim_start_matches('#').to_owned());
    }
    match ["allOf", "anyOf"].iter().find(|key| schema[key].is_array()) {
        Some(key) => map_behind(root, format!("{pointer}/{key}/0")),
        None => pointer,
    }
}

fn file<T: JsonSchema>(title: &str) -> String {
    let mut schema = as_typed(derive::<T>());
    schema["title"] = title.into();
    layout::json_file(&schema)
}

/// Allows what the reader allows beyond the types: `null` for a map, and a lone value for a list.
fn as_typed(mut schema: Schema) -> Value {
    schema.remove("title");
    let mut value = schema.to_value();
    loosen(&mut value);
    value
}

fn loosen(schema: &mut Value) {
    if let Value::Array(items) = schema {
        for item in items {
            loosen(item);
        }
    }
    let Value::Object(map) = schema else { return };
    for value in map.values_mut() {
        loosen(value);
    }
    // These are remarks of the generator's. A key of the same name in a policy has a map as its schema.
    map.retain(|key, value| value.is_object() || key != "default" && key != "format");
    if map.get("type").is_some_and(|kind| kind == "object") {
        map.insert("type".to_owned(), json!(["object", "null"]));
    }
    // A list of texts is itself a text, and offering the lone value again would never end.
    if let Some(item) = map.get("items").cloned()
        && item["$ref"] != "#/definitions/Text"
    {
        map.retain(|key, _| key == "description");
        map.insert("anyOf".to_owned(), json!([{ "type": ["array", "null"], "items": item }, item]));
    }
}
