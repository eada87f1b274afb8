//! The reference tables of the docs, from the types' doc comments and the packs' manifests.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rolecast::internals::{Code, Context, Manifest, Pack, PolicySyntax, Result, builtin, quote};
use serde_json::Value;

use crate::schema;

pub fn policy() -> String {
    tables(schema::derive::<PolicySyntax>().as_value(), "Key", "Top level")
}

pub fn pack() -> String {
    let manifest = tables(schema::derive::<Manifest>().as_value(), "Key", "Top level");
    let context = tables(schema::derive::<Context<'_>>().as_value(), "Name", "In every template");
    format!("## The manifest\n\n{manifest}\n## The template context\n\n{context}")
}

/// Rolecast's own codes, then those that only the built-in packs give.
pub fn codes() -> Result<String> {
    let own = Code::ALL.iter().map(|(code, meaning)| vec![quote::code(code), (*meaning).to_owned()]);
    let mut of_packs: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for name in builtin::packs() {
        for code in Pack::builtin(name)?.codes().filter(|code| !Code::ALL.iter().any(|(own, _)| own == code))
        {
            of_packs.entry(code).or_default().insert(name);
        }
    }
    let of_packs =
        of_packs.into_iter().map(|(code, packs)| vec![quote::code(&code), Vec::from_iter(packs).join(", ")]);
    Ok(format!(
        "{}\nThe built-in packs add these:\n\n{}",
        table(&["Code", "Meaning"], own),
        table(&["Code", "Packs"], of_packs)
    ))
}

fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| {
        format!("| {} |\n", cells.iter().map(|cell| quote::cell(cell)).collect::<Vec<_>>().join(" | "))
    };
    format!(
        "| {} |\n|{}\n{}",
        header.join(" | "),
        "---|".repeat(header.len()),
        rows.into_iter().map(line).collect::<String>()
    )
}

/// A table for each map of fixed keys, headed by the first path that leads to it.
fn tables(root: &Value, column: &str, title: &str) -> String {
    let (mut queue, mut seen, mut sections) =
        (VecDeque::from([(String::new(), root)]), vec![root], Vec::new());
    while let Some((path, object)) = queue.pop_front() {
        let mut rows = Vec::new();
        for (key, property) in object["properties"].as_object().into_iter().flatten() {
            let required = column == "Key"
                && object["required"].as_array().is_some_and(|keys| keys.contains(&key.as_str().into()));
            let description = property["description"].as_str().unwrap_or_default();
            rows.push(vec![
                format!("`{key}`"),
                format!("{description}{}", if required { " Required." } else { "" }),
            ]);
            if let Some((below, nested)) = nested(root, property).filter(|(_, nested)| !seen.contains(nested))
            {
                seen.push(nested);
                queue.push_back((
                    format!("{path}{}{key}{below}", if path.is_empty() { "" } else { "." }),
                    nested,
                ));
            }
        }
        let heading = if path.is_empty() { title.to_owned() } else { format!("`{path}`") };
        sections.push(format!("### {heading}\n\n{}", table(&[column, "Meaning"], rows)));
    }
    sections.join("\n")
}

/// The map of fixed keys inside a property, and the rest of the path to it.
fn nested<'a>(root: &'a Value, schema: &'a Value) -> Option<(String, &'a Value)> {
    let inside =
        |step: &str, inner| nested(root, inner).map(|(below, found)| (format!("{step}{below}"), found));
    match schema["$ref"].as_str().and_then(|name| name.strip_prefix('#')) {
        Some("/definitions/Text") => None,
        Some(pointer) => nested(root, root.pointer(pointer)?),
        None if schema["properties"].is_object() => Some((String::new(), schema)),
        None if schema["items"].is_object() => inside("[]", &schema["items"]),
        None if schema["additionalProperties"].is_object() => {
            inside(".<name>", &schema["additionalProperties"])
        }
        None => ["allOf", "anyOf"].iter().find_map(|key| nested(root, schema.get(key)?.get(0)?)),
    }
}

/// What each built-in host supports, a column for each.
pub fn hosts() -> Result<String> {
    let packs = builtin::packs().map(Pack::builtin).collect::<Result<Vec<_>>>()?;
    let hosts: Vec<_> =
        packs.iter().filter_map(|pack| Some((&**pack, pack.manifest.host.as_ref()?))).collect();
    let row = |title: &str, cell: &dyn Fn(&Pack, &rolecast::internals::HostSpec) -> Option<String>| {
        [title.to_owned()]
            .into_iter()
            .chain(hosts.iter().map(|(pack, facts)| cell(pack, facts).unwrap_or("no".to_owned())))
            .collect()
    };
    let role_file =
        |pack: &Pack| pack.manifest.outputs.iter().find(|output| output.each.is_some())?.path.clone();
    let mut rows = vec![
        row("Target", &|pack, _| Some(quote::code(&pack.name))),
        row("Role file", &|pack, _| Some(quote::code(&role_file(pack)?.replace("{{ role.id }}", "ROLE")))),
        row("Efforts", &|_, facts| Some(facts.efforts.join(", "))),
    ];
    let promises = hosts.first().into_iter().flat_map(|(_, facts)| facts.supports.keys());
    rows.extend(promises.map(|promise| row(promise, &|_, facts| facts.supports.get(promise).cloned())));
    rows.extend([
        row("Skills", &|_, facts| facts.mirrors.get("skills")?.path.as_deref().map(quote::code)),
        row("User-wide folder", &|_, facts| {
            let home = facts.home.as_ref()?;
            let places = home.env.iter().cloned().chain([format!("~/{}", home.default)]);
            Some(places.map(|place| quote::code(&place)).collect::<Vec<_>>().join(", else "))
        }),
        row("`explain --format args`", &|_, facts| facts.args.as_ref().map(|_| "yes".to_owned())),
    ]);
    let header: Vec<_> =
        [""].into_iter().chain(hosts.iter().map(|(_, facts)| facts.title.as_str())).collect();
    Ok(table(&header, rows))
}
