//! Reads JSON, with comments and trailing commas but no other liberty.

use jsonc_parser::ast::{Object, Value as Node};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ParseResult};
use serde_json::{Map, Value};

use super::Malformed;

/// A text that holds no value has no keys.
pub fn keys(text: &str) -> Result<Map<String, Value>, Malformed> {
    let Some(root) = syntax_tree(text)?.value else { return Ok(Map::new()) };
    match to_value(text, root)? {
        Value::Object(keys) => Ok(keys),
        _ => Err(Malformed::new(text, 0, "not a JSON object")),
    }
}

/// The syntax tree and the tokens, which know where they are written.
pub fn syntax_tree(text: &str) -> Result<ParseResult<'_>, Malformed> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let collect = CollectOptions { tokens: true, ..CollectOptions::default() };
    jsonc_parser::parse_to_ast(text, &collect, &options).map_err(|error| {
        Malformed::new(text, error.range().start, format!("not valid JSON: {}", error.kind()))
    })
}

/// A node of the syntax tree of `text`, as plain data.
pub fn to_value(text: &str, node: Node<'_>) -> Result<Value, Malformed> {
    let value = match node {
        Node::NullKeyword(_) => Value::Null,
        Node::BooleanLit(flag) => flag.value.into(),
        Node::StringLit(string) => string.value.into(),
        // A number that is too large to hold is kept as its text.
        Node::NumberLit(number) => number.value.parse().unwrap_or_else(|_| number.value.into()),
        Node::Array(array) => {
            let mut items = Vec::new();
            for element in array.elements {
                items.push(to_value(text, element)?);
            }
            Value::Array(items)
        }
        Node::Object(object) => Value::Object(object_to_map(text, object)?),
    };
    Ok(value)
}

fn object_to_map(text: &str, object: Object<'_>) -> Result<Map<String, Value>, Malformed> {
    let mut map = Map::new();
    for property in object.properties {
        let offset = property.start();
        let name = property.name.into_string();
        // Readers disagree on which of the two counts.
        if map.contains_key(&name) {
            return Err(Malformed::new(text, offset, format!("the key `{name}` is there twice")));
        }
        map.insert(name, to_value(text, property.value)?);
    }
    Ok(map)
}
