//! The filters and functions that Rolecast adds. `docs/packs.md` lists them.

use std::borrow::Cow;

use minijinja::value::{Rest, Value, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, filters};

use super::invalid;
use crate::format::{layout, quote};
use crate::pack::tool_names;

type TextFilter = fn(&str) -> String;

/// The signature of the engine's `selectattr` and `rejectattr`.
type Select = fn(
    &mut State,
    Value,
    Cow<'_, str>,
    Option<Cow<'_, str>>,
    Rest<ValueOrKwargs>,
) -> Result<Vec<Value>, Error>;

const TEXT_FILTERS: [(&str, TextFilter); 9] = [
    ("toml_key", quote::toml_key),
    ("toml_line", quote::toml_line),
    ("yaml_text", quote::yaml_text),
    ("ended", ended),
    ("node_id", quote::node_id),
    ("line", quote::line),
    ("cell", quote::cell),
    ("code", quote::code),
    ("mermaid", quote::mermaid),
];

pub(super) fn add(environment: &mut Environment<'static>) {
    for (name, filter) in TEXT_FILTERS {
        environment.add_filter(name, move |value: &Value| text(value).map(filter));
    }
    environment.add_filter("toml", toml);
    environment.add_filter("yaml", yaml);
    environment.add_filter("json", |value: &Value| Ok(data(value)?.to_string()));
    environment.add_filter("yaml_lines", yaml_lines);
    environment.add_filter("json_file", json_file);
    environment.add_filter("words", |value: &Value| Ok(words(&data(value)?)));
    environment.add_filter("names", names);
    environment.add_test("has", has);
    environment.add_function("row", row);
    environment.add_filter("table", table);

    // The engine's own forms of these pass over a misspelt attribute.
    environment.add_filter("map", strict_map);
    add_strict_select(environment, "selectattr", filters::selectattr);
    add_strict_select(environment, "rejectattr", filters::rejectattr);
}

fn ended(text: &str) -> String {
    if text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") }
}

fn toml(value: &Value) -> Result<String, Error> {
    match value.as_str() {
        Some(text) => Ok(quote::toml_text(text)),
        None => quote::toml(&data(value)?).ok_or_else(|| invalid("TOML cannot hold a none")),
    }
}

fn yaml(value: &Value) -> Result<String, Error> {
    match value.as_str() {
        Some(word) => Ok(quote::yaml_word(word)),
        None => Ok(quote::yaml(&data(value)?)),
    }
}

fn yaml_lines(value: &Value) -> Result<String, Error> {
    let serde_json::Value::Object(mut map) = data(value)? else {
        return Err(invalid("this filter takes a map"));
    };
    map.retain(|_, value| !value.is_null());
    Ok(layout::yaml_lines(&map))
}

fn json_file(text: &str) -> Result<String, Error> {
    match serde_json::from_str(text) {
        Ok(value) => Ok(layout::json_file(&value)),
        Err(error) => Err(Error::new(ErrorKind::InvalidOperation, format!("this text is not JSON: {error}"))),
    }
}

fn has(map: &Value, key: &Value) -> bool {
    map.get_item(key).is_ok_and(|value| !value.is_undefined())
}

fn strict_map(state: &mut State, items: Value, arguments: Rest<ValueOrKwargs>) -> Result<Vec<Value>, Error> {
    let mapped = filters::map(state, items, arguments)?;
    if mapped.iter().any(Value::is_undefined) {
        return Err(ErrorKind::UndefinedError.into());
    }
    Ok(mapped)
}

fn add_strict_select(environment: &mut Environment<'static>, name: &'static str, select: Select) {
    environment.add_filter(
        name,
        move |state: &mut State,
              items: Value,
              key: String,
              test: Option<String>,
              rest: Rest<ValueOrKwargs>| {
            let asks_if_defined = test.as_deref().is_some_and(|test| test.ends_with("defined"));
            if !asks_if_defined {
                require_attribute(&items, &key)?;
            }
            select(state, items, key.into(), test.map(Cow::from), rest)
        },
    );
}

fn require_attribute(items: &Value, dotted: &str) -> Result<(), Error> {
    for mut value in items.try_iter()? {
        for key in dotted.split('.') {
            value = value.get_attr(key)?;
        }
        if value.is_undefined() {
            return Err(Error::new(ErrorKind::UndefinedError, format!("an item has no `{dotted}`")));
        }
    }
    Ok(())
}

fn text(value: &Value) -> Result<&str, Error> {
    if value.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    value.as_str().ok_or_else(|| invalid("this filter takes text"))
}

/// A template's value as plain data.
fn data(value: &Value) -> Result<serde_json::Value, Error> {
    match value.kind() {
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        ValueKind::Seq | ValueKind::Iterable => value.try_iter()?.map(|item| data(&item)).collect(),
        ValueKind::Map => {
            value.try_iter()?.map(|key| Ok((key.to_string(), data(&value.get_item(&key)?)?))).collect()
        }
        _ => serde_json::to_value(value).map_err(|_| invalid("this value is not data")),
    }
}

/// The names in a list of tools, whether that is a list or one string, less any `(arguments)`.
fn words(value: &serde_json::Value) -> Vec<String> {
    match value {
        serde_json::Value::String(text) => {
            text.split([',', ' ', '(']).filter(|word| !word.is_empty()).map(str::to_owned).collect()
        }
        serde_json::Value::Array(items) => items.iter().flat_map(words).collect(),
        _ => Vec::new(),
    }
}

/// The same with the arguments, as a host reads such a list.
fn names(value: &Value) -> Result<Vec<String>, Error> {
    let value = data(value)?;
    let names = tool_names(&value).ok_or_else(|| invalid("this filter takes text, or a list of texts"))?;
    Ok(names.into_iter().map(str::to_owned).collect())
}

/// This stands between the cells of a `row`. No cell can hold it, since each is put on one line.
const CELL_BREAK: &str = "\r";

/// One row for `table`. A list gives a cell for each item, and none an empty cell.
fn row(cells: Rest<Value>) -> Result<String, Error> {
    let mut texts = Vec::new();
    for cell in cells.iter() {
        match cell.kind() {
            ValueKind::Undefined => return Err(ErrorKind::UndefinedError.into()),
            ValueKind::None => texts.push(String::new()),
            ValueKind::Seq | ValueKind::Iterable => {
                texts.extend(cell.try_iter()?.map(|item| quote::cell(&item.to_string())))
            }
            _ => texts.push(quote::cell(&cell.to_string())),
        }
    }
    Ok(texts.join(CELL_BREAK))
}

/// A Markdown table from lines made by `row`, the first being the header. A column with nothing in
/// it is left out.
fn table(text: &str) -> String {
    let mut rows: Vec<Vec<&str>> = Vec::new();
    for line in text.split('\n') {
        if !line.is_empty() {
            rows.push(line.split(CELL_BREAK).collect());
        }
    }
    let Some((header, body)) = rows.split_first() else { return String::new() };
    let mut columns = Vec::new();
    for column in 0..header.len() {
        if body.iter().any(|row| row.get(column).is_some_and(|cell| !cell.is_empty())) {
            columns.push(column);
        }
    }
    let mut table = table_line(header, &columns);
    table += &format!("|{}\n", "---|".repeat(columns.len()));
    for row in body {
        table += &table_line(row, &columns);
    }
    table
}

fn table_line(row: &[&str], columns: &[usize]) -> String {
    let cells: Vec<_> = columns.iter().map(|&column| row.get(column).copied().unwrap_or_default()).collect();
    format!("| {} |\n", cells.join(" | "))
}
