//! Reads TOML.

use serde_json::{Map, Value};
use toml_edit::{Item, TableLike};

use super::Malformed;

pub fn keys(text: &str) -> Result<Map<String, Value>, Malformed> {
    Ok(table_to_map(syntax_tree(text)?.as_table()))
}

/// The syntax tree, which knows where each value is written.
pub fn syntax_tree(text: &str) -> Result<toml_edit::Document<&str>, Malformed> {
    toml_edit::Document::parse(text).map_err(|error| {
        let offset = error.span().unwrap_or_default().start;
        Malformed::new(text, offset, format!("not valid TOML: {}", error.message()))
    })
}

fn table_to_map(table: &dyn TableLike) -> Map<String, Value> {
    table.iter().map(|(key, item)| (key.to_owned(), item_to_value(item))).collect()
}

fn item_to_value(item: &Item) -> Value {
    match item {
        Item::None => Value::Null,
        Item::Value(value) => to_value(value),
        Item::Table(table) => table_to_map(table).into(),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| table_to_map(table)).collect(),
    }
}

fn to_value(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => text.value().as_str().into(),
        toml_edit::Value::Integer(number) => (*number.value()).into(),
        toml_edit::Value::Float(number) => (*number.value()).into(),
        toml_edit::Value::Boolean(flag) => (*flag.value()).into(),
        toml_edit::Value::Datetime(time) => time.value().to_string().into(),
        toml_edit::Value::Array(items) => items.iter().map(to_value).collect(),
        toml_edit::Value::InlineTable(table) => table_to_map(table).into(),
    }
}
