//! The reference lists and tables of the docs, from the types' doc comments and the packs' manifests.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rolecast::internals::{
    Code, Context, HostSpec, Manifest, Pack, PolicySyntax, ProbeSpec, Result, builtin, quote,
};
use serde_json::Value;

use crate::schema;

/// What a schema describes.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    /// A file that users write, in which some keys are required.
    File,
    /// The names that templates can use.
    Context,
}

pub fn policy() -> String {
    sections(schema::derive::<PolicySyntax>().as_value(), Subject::File)
}

pub fn pack() -> String {
    let manifest = sections(schema::derive::<Manifest>().as_value(), Subject::File);
    let context = sections(schema::derive::<Context<'_>>().as_value(), Subject::Context);
    format!("## The manifest\n\n{manifest}\n## The template context\n\n{context}")
}

pub fn probe() -> String {
    sections(schema::derive::<ProbeSpec>().as_value(), Subject::File)
}

/// Rolecast's own codes, then those that only the built-in packs give.
pub fn codes() -> Result<String> {
    let mut rows = Vec::new();
    for (code, meaning) in Code::ALL {
        rows.push(vec![quote::code(code), (*meaning).to_owned()]);
    }
    let mut packs_by_code: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for name in builtin::packs() {
        for code in Pack::builtin(name)?.codes() {
            if !Code::ALL.iter().any(|(known, _)| *known == code) {
                packs_by_code.entry(code).or_default().insert(name);
            }
        }
    }
    let mut pack_rows = Vec::new();
    for (code, packs) in packs_by_code {
        let packs: Vec<_> = packs.into_iter().collect();
        pack_rows.push(vec![quote::code(&code), packs.join(", ")]);
    }
    let rolecast = table(&["Code", "Meaning"], &rows);
    let packs = table(&["Code", "Packs"], &pack_rows);
    Ok(format!("{rolecast}\nThe built-in packs add these:\n\n{packs}"))
}

/// The heading and the columns of each table of hosts. One table with every column is too wide to read.
const HOST_TABLES: [(&str, &[&str]); 6] = [
    ("Roles and skills", &["Target", "Role file", "Skills"]),
    ("How an effort is written", &["Effort", "Values"]),
    ("What holds a role's limits", &["Read-only", "No delegation"]),
    ("The main agent", &["Main model", "Routing text"]),
    ("Rules and commands", &["Rules with paths", "Commands"]),
    ("Outside a project", &["User-wide folder", "`explain --format args`", "[`launch`](profiles.md)"]),
];

/// What each built-in host supports, with a row for each host.
pub fn hosts() -> Result<String> {
    let mut rows_by_table = vec![Vec::new(); HOST_TABLES.len()];
    for name in builtin::packs() {
        let pack = Pack::builtin(name)?;
        let Some(spec) = pack.spec() else { continue };
        let mut cells = host_cells(&pack, spec);
        for ((_, columns), rows) in HOST_TABLES.iter().zip(&mut rows_by_table) {
            let mut row = vec![spec.title.clone()];
            for column in *columns {
                let cell = cells.remove(column).expect("each host's `supports` has the same keys");
                row.push(cell.unwrap_or("no".to_owned()));
            }
            rows.push(row);
        }
        assert!(cells.is_empty(), "`HOST_TABLES` has no column for {:?}", cells.keys());
    }
    let mut sections = Vec::new();
    for ((heading, columns), rows) in HOST_TABLES.iter().zip(&rows_by_table) {
        let header = [&["Host"], *columns].concat();
        sections.push(format!("### {heading}\n\n{}", table(&header, rows)));
    }
    Ok(sections.join("\n"))
}

/// This host's cells, by the titles of their columns.
fn host_cells<'a>(pack: &Pack, spec: &'a HostSpec) -> BTreeMap<&'a str, Option<String>> {
    let role_file = pack.role_file().and_then(|output| output.path.as_ref());
    let mut cells = BTreeMap::from([
        ("Target", Some(quote::code(&pack.name))),
        ("Role file", role_file.map(|path| quote::code(&path.replace("{{ role.id }}", "ROLE")))),
        ("Values", Some(spec.listed_efforts().join(", "))),
    ]);
    for (promise, how) in &spec.supports {
        cells.insert(promise, Some(how.clone()));
    }
    let skills = spec.mirrors.get("skills").and_then(|folders| folders.path.as_deref());
    cells.insert("Skills", skills.map(quote::code));
    cells.insert("User-wide folder", home_folders(spec));
    cells.insert("`explain --format args`", spec.args.as_ref().map(|_| "yes".to_owned()));
    cells.insert("[`launch`](profiles.md)", spec.launch.as_ref().map(|_| "yes".to_owned()));
    cells
}

fn home_folders(spec: &HostSpec) -> Option<String> {
    let home = spec.home.as_ref()?;
    let mut folders: Vec<_> = home.env.iter().map(|folder| quote::code(folder)).collect();
    folders.push(quote::code(&format!("~/{}", home.default)));
    Some(folders.join(", else "))
}

fn table(header: &[&str], rows: &[Vec<String>]) -> String {
    let mut text = format!("| {} |\n|{}\n", header.join(" | "), "---|".repeat(header.len()));
    for row in rows {
        let cells: Vec<_> = row.iter().map(|cell| quote::cell(cell)).collect();
        text += &format!("| {} |\n", cells.join(" | "));
    }
    text
}

/// A list for each map of fixed keys, headed by the first path that leads to it.
fn sections(root: &Value, subject: Subject) -> String {
    let top_title = match subject {
        Subject::File => "Top level",
        Subject::Context => "In every template",
    };
    let mut queue = VecDeque::from([(String::new(), root)]);
    let mut seen = vec![root];
    let mut sections = Vec::new();
    while let Some((path, object)) = queue.pop_front() {
        let mut list = String::new();
        for (key, property) in object["properties"].as_object().into_iter().flatten() {
            let mut meaning = property["description"].as_str().unwrap_or_default().replace('\n', " ");
            let is_required =
                object["required"].as_array().is_some_and(|keys| keys.iter().any(|name| name == key));
            if is_required && subject == Subject::File {
                meaning += " Required.";
            }
            list += &format!("- `{key}`: {meaning}\n");

            let path_of_key = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            // A policy's `defaults` has the keys of a role, and a reader looks for those under `roles`.
            if path_of_key != "defaults"
                && let Some((nested_path, nested)) = find_map(root, path_of_key, property)
                && !seen.contains(&nested)
            {
                seen.push(nested);
                queue.push_back((nested_path, nested));
            }
        }
        let heading = if path.is_empty() { top_title.to_owned() } else { format!("`{path}`") };
        sections.push(format!("### {heading}\n\n{list}"));
    }
    sections.join("\n")
}

/// The map of fixed keys inside the schema of the key at `path`, with the path to that map.
fn find_map<'a>(root: &'a Value, path: String, schema: &'a Value) -> Option<(String, &'a Value)> {
    match schema["$ref"].as_str().and_then(|name| name.strip_prefix('#')) {
        Some("/definitions/Text") => None,
        Some(pointer) => find_map(root, path, root.pointer(pointer)?),
        None if schema["properties"].is_object() => Some((path, schema)),
        None if schema["items"].is_object() => find_map(root, path + "[]", &schema["items"]),
        None if schema["additionalProperties"].is_object() => {
            find_map(root, path + ".<name>", &schema["additionalProperties"])
        }
        None => {
            let alternatives = schema.get("allOf").or(schema.get("anyOf"))?;
            find_map(root, path, alternatives.get(0)?)
        }
    }
}
