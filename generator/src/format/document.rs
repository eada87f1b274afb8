//! Reads the hosts' file formats as plain data.

use serde_json::{Map, Value};

use super::{Format, yaml};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;

/// A parsed file.
#[derive(Debug, Default)]
pub struct Document {
    pub keys: Map<String, Value>,
    /// The text below the frontmatter.
    pub body: String,
}

/// Why a text does not parse.
#[derive(Debug)]
pub struct Malformed {
    pub message: String,
    /// An offset into the text, once it has no BOM and LF line endings.
    pub at: usize,
    pub line: usize,
}

impl Malformed {
    fn new(text: &str, at: usize, message: impl Into<String>) -> Malformed {
        let line = crate::base::text::line_at(text, at);
        Malformed { message: message.into(), at, line }
    }

    /// Names the line but does not quote it, since settings files hold secrets.
    pub fn in_file(&self, path: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(Code::Syntax, format!("{path}:{}: {}", self.line, self.message))
    }
}

/// Parses `text`, whatever its BOM and line endings. JSON may have comments and trailing commas.
pub fn parse(format: Format, text: &str) -> Result<Document, Malformed> {
    let text = crate::base::text::lf(text.trim_start_matches('\u{feff}'));
    let keys = match format {
        Format::Text => Map::new(),
        Format::Toml => toml_table(toml(&text)?.as_table()),
        Format::Json | Format::Jsonc => {
            match json(&text)?.value.map(|root| json_value(&text, root)).transpose()? {
                Some(Value::Object(keys)) => keys,
                None => Map::new(),
                Some(_) => return Err(Malformed::new(&text, 0, "not a JSON object")),
            }
        }
        Format::Frontmatter => return frontmatter(&text),
    };
    Ok(Document { keys, body: String::new() })
}

/// The TOML syntax tree, with spans.
pub fn toml(text: &str) -> Result<toml_edit::Document<&str>, Malformed> {
    toml_edit::Document::parse(text).map_err(|error| {
        Malformed::new(
            text,
            error.span().map_or(0, |span| span.start),
            format!("not valid TOML: {}", error.message()),
        )
    })
}

fn toml_table(table: &dyn toml_edit::TableLike) -> Map<String, Value> {
    let item = |item: &toml_edit::Item| match item {
        toml_edit::Item::None => Value::Null,
        toml_edit::Item::Value(value) => toml_value(value),
        toml_edit::Item::Table(table) => toml_table(table).into(),
        toml_edit::Item::ArrayOfTables(tables) => tables.iter().map(|table| toml_table(table)).collect(),
    };
    table.iter().map(|(key, value)| (key.to_owned(), item(value))).collect()
}

fn toml_value(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => text.value().as_str().into(),
        toml_edit::Value::Integer(number) => (*number.value()).into(),
        toml_edit::Value::Float(number) => (*number.value()).into(),
        toml_edit::Value::Boolean(flag) => (*flag.value()).into(),
        toml_edit::Value::Datetime(time) => time.value().to_string().into(),
        toml_edit::Value::Array(items) => items.iter().map(toml_value).collect(),
        toml_edit::Value::InlineTable(table) => toml_table(table).into(),
    }
}

/// The JSON syntax tree, with spans and tokens.
pub fn json(text: &str) -> Result<jsonc_parser::ParseResult<'_>, Malformed> {
    let options = jsonc_parser::ParseOptions {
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
    let collect = jsonc_parser::CollectOptions { tokens: true, ..Default::default() };
    jsonc_parser::parse_to_ast(text, &collect, &options).map_err(|error| {
        Malformed::new(text, error.range().start, format!("not valid JSON: {}", error.kind()))
    })
}

pub fn json_value(text: &str, node: jsonc_parser::ast::Value<'_>) -> Result<Value, Malformed> {
    use jsonc_parser::ast::Value as Node;
    Ok(match node {
        Node::NullKeyword(_) => Value::Null,
        Node::BooleanLit(flag) => flag.value.into(),
        Node::StringLit(string) => string.value.into(),
        Node::NumberLit(number) => number.value.parse().unwrap_or_else(|_| number.value.into()),
        Node::Array(array) => {
            array.elements.into_iter().map(|item| json_value(text, item)).collect::<Result<_, _>>()?
        }
        Node::Object(object) => {
            let mut map = Map::new();
            for property in object.properties {
                let (at, name) =
                    (jsonc_parser::common::Ranged::start(&property), property.name.into_string());
                // Readers disagree on which of the two counts.
                if map.contains_key(&name) {
                    return Err(Malformed::new(text, at, format!("the key `{name}` is there twice")));
                }
                map.insert(name, json_value(text, property.value)?);
            }
            map.into()
        }
    })
}

/// The YAML between the opening `---` line and the next, and the text below.
pub fn split_frontmatter(text: &str) -> Option<(&str, &str)> {
    let is_rule = |line: &str| line.trim_end() == "---";
    let mut lines = text.split_inclusive('\n');
    let start = lines.next().filter(|line| is_rule(line))?.len();
    let mut end = start;
    for line in lines {
        if is_rule(line) {
            return Some((&text[start..end], &text[end + line.len()..]));
        }
        end += line.len();
    }
    None
}

fn frontmatter(text: &str) -> Result<Document, Malformed> {
    let (head, body) = split_frontmatter(text).ok_or_else(|| {
        Malformed::new(text, 0, "no frontmatter: the file must start with a `---` line, and have a second")
    })?;
    let start = text.find('\n').unwrap_or(0) + 1;
    let tree = yaml::parse(&Source::file("", head), &yaml::Budget::default()).map_err(|mut problems| {
        let problem = problems.0.swap_remove(0);
        Malformed::new(text, start + problem.place.map_or(0, |place| place.range().start), problem.message)
    })?;
    match tree {
        Value::Object(keys) => Ok(Document { keys, body: body.to_owned() }),
        Value::Null => Ok(Document { keys: Map::new(), body: body.to_owned() }),
        _ => Err(Malformed::new(text, start, "the frontmatter is not a map of keys")),
    }
}

/// The value at a key path.
pub fn get<'a>(keys: &'a Map<String, Value>, path: &[impl AsRef<str>]) -> Option<&'a Value> {
    let (first, rest) = path.split_first()?;
    rest.iter().try_fold(keys.get(first.as_ref())?, |value, key| value.get(key.as_ref()))
}
