//! The filters and functions that Rolecast adds. `docs/packs.md` lists them.

use minijinja::value::{Rest, Value, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, filters};

use super::invalid;
use crate::format::{layout, quote};

pub(super) fn add(environment: &mut Environment<'static>) {
    let on_text: [(_, OnText); 9] = [
        ("toml_key", quote::toml_key),
        ("toml_line", quote::toml_line),
        ("yaml_text", quote::yaml_text),
        ("ended", |text| if text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") }),
        ("node_id", quote::node_id),
        ("line", quote::line),
        ("cell", quote::cell),
        ("code", quote::code),
        ("mermaid", quote::mermaid),
    ];
    for (name, filter) in on_text {
        environment
            .add_filter(name, move |value: &Value| value.as_str().map(filter).ok_or_else(|| not_text(value)));
    }
    environment.add_filter("toml", |value: &Value| match value.as_str() {
        Some(text) => Ok(quote::toml_text(text)),
        None => quote::toml(&data(value)?).ok_or_else(|| invalid("TOML cannot hold a none")),
    });
    environment.add_filter("yaml", |value: &Value| match value.as_str() {
        Some(word) => Ok(quote::yaml_word(word)),
        None => Ok(quote::yaml(&data(value)?)),
    });
    environment.add_filter("json", |value: &Value| Ok(data(value)?.to_string()));
    environment.add_filter("yaml_lines", |value: &Value| match data(value)? {
        serde_json::Value::Object(mut map) => {
            map.retain(|_, value| !value.is_null());
            Ok(layout::yaml_lines(&map))
        }
        _ => Err(invalid("this filter takes a map")),
    });
    environment.add_filter("json_file", |text: &str| match serde_json::from_str(text) {
        Ok(value) => Ok(layout::json_file(&value)),
        Err(error) => Err(Error::new(ErrorKind::InvalidOperation, format!("this text is not JSON: {error}"))),
    });
    environment.add_filter("words", |value: &Value| Ok(words(&data(value)?)));
    environment.add_test("has", |map: &Value, key: &Value| {
        map.get_item(key).is_ok_and(|value| !value.is_undefined())
    });
    environment.add_function("row", row);
    environment.add_filter("table", table);

    // The built-in forms of these pass over a misspelt attribute.
    environment.add_filter("map", |state: &mut State, items: Value, arguments: Rest<ValueOrKwargs>| {
        let mapped = filters::map(state, items, arguments)?;
        if mapped.iter().any(Value::is_undefined) {
            Err(ErrorKind::UndefinedError.into())
        } else {
            Ok(mapped)
        }
    });
    for (name, select) in [("selectattr", filters::selectattr as Select), ("rejectattr", filters::rejectattr)]
    {
        let strict = move |state: &mut State,
                           items: Value,
                           key: String,
                           test: Option<String>,
                           rest: Rest<ValueOrKwargs>| {
            let asks_if_defined = test.as_deref().is_some_and(|test| test.ends_with("defined"));
            for item in items.try_iter()?.filter(|_| !asks_if_defined) {
                if key.split('.').try_fold(item, |item, key| item.get_attr(key))?.is_undefined() {
                    return Err(Error::new(ErrorKind::UndefinedError, format!("an item has no `{key}`")));
                }
            }
            select(state, items, key.into(), test.map(Into::into), rest)
        };
        environment.add_filter(name, strict);
    }
}

type OnText = fn(&str) -> String;
type Text<'a> = std::borrow::Cow<'a, str>;
type Select =
    fn(&mut State, Value, Text<'_>, Option<Text<'_>>, Rest<ValueOrKwargs>) -> Result<Vec<Value>, Error>;

fn not_text(value: &Value) -> Error {
    if value.is_undefined() { ErrorKind::UndefinedError.into() } else { invalid("this filter takes text") }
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

/// Between the cells of a `row`, where no cell can have it once it is on one line.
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
    let rows: Vec<Vec<_>> = text
        .split('\n')
        .filter(|line| !line.is_empty())
        .map(|line| line.split(CELL_BREAK).collect())
        .collect();
    let Some((header, body)) = rows.split_first() else { return String::new() };
    let cell =
        |row: &Vec<&'_ str>, column: usize| row.get(column).map_or(String::new(), |&cell| cell.to_owned());
    let columns: Vec<_> =
        (0..header.len()).filter(|&column| body.iter().any(|row| !cell(row, column).is_empty())).collect();
    let line = |row| {
        format!("| {} |\n", columns.iter().map(|&column| cell(row, column)).collect::<Vec<_>>().join(" | "))
    };
    line(header)
        + &format!("|{}\n", "---|".repeat(columns.len()))
        + &body.iter().map(line).collect::<String>()
}
