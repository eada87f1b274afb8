//! Has Codex parse the keys that the scratch copy leaves behind. Only it knows them all, so it is
//! shown their shape, with commands that start no session.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{CONFIG, Codex, command, trust};
use crate::base::code::Code;
use crate::base::diagnostic::Result;
use crate::host::probe::finding::Finding;
use crate::host::probe::redact::{self, BLANK};
use crate::host::probe::scratch::Scratch;
use crate::host::probe::setup::{self, HostFile, Setup, USER};
use crate::system::process::{ProcessOutput, Question};

/// How the complaints begin that no blanked text can have caused.
const CERTAIN: [&str; 7] = [
    "invalid type",
    "invalid length",
    "invalid transport",
    "invalid value: integer",
    "missing field",
    "unknown field",
    "unknown variant",
];

/// A key in a `config.toml` that stops Codex from starting.
///
/// Codex names one fault at a time. Where that is a blank in place of one of a few words, it lists
/// them, and the next shape keeps those. Any other key that a blank may have spoilt is left out.
pub fn config(setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Option<Finding>> {
    let configs = setup.files.iter().filter(|file| file.kind == CONFIG);
    let configs: Vec<_> =
        configs.filter_map(|file| Some((file, &file.document.as_ref().ok()?.keys))).collect();
    let (mut words, mut spoilt) = (HashSet::new(), HashSet::new());
    let fault = loop {
        for (file, keys) in &configs {
            let mut shape = redact::blank(keys, &|_, text| words.get(text).cloned());
            shape.retain(|key, _| !spoilt.contains(key));
            scratch.write(&scratch.path_of(file), &redact::write(&file.name, &shape))?;
        }
        trust(setup, scratch)?;
        let said = scratch.ask(command(scratch, &["features", "list"]))?;
        let Some((what, key)) = complaint(&said) else { break None };
        let known = words.len();
        if what.starts_with("unknown variant") {
            words.extend(what.split('`').skip(3).step_by(2).map(str::to_owned));
        }
        if words.len() > known {
            continue;
        } else if CERTAIN.iter().any(|start| what.starts_with(start)) {
            break Some((what, key));
        } else if !spoilt.insert(key.split('.').next().unwrap_or_default().to_owned()) {
            break None;
        }
    };
    let copies = configs.iter().map(|(file, _)| scratch.path_of(file));
    copies.chain([scratch.layer(USER).join("config.toml")]).for_each(|copy| drop(fs::remove_file(copy)));

    Ok(fault.and_then(|(what, key)| {
        let parts: Vec<_> = key.split('.').collect();
        let depth =
            |file: &&HostFile| (1..=parts.len()).take_while(|&end| file.get(&parts[..end]).is_some()).count();
        let file = configs.iter().map(|&(file, _)| file).max_by_key(depth)?;
        let message = format!("`{key}` in {} stops Codex from starting: {}", file.shown, unblanked(&what));
        Some(crate::host::drivers::codex::probe::preflight::unloaded(
            setup,
            Finding::error(Code::BadSettings, message, "mend that key"),
            "bad settings",
        ))
    }))
}

/// What is wrong, and at which dotted key.
fn complaint(said: &ProcessOutput) -> Option<(String, String)> {
    said.errors().windows(2).find_map(|lines| {
        let key = lines[1].strip_prefix("in `")?.strip_suffix('`')?;
        Some((lines[0].trim_start_matches("Error: ").to_owned(), key.to_owned()))
    })
}

/// Why Codex drops all of a `hooks.json`.
pub fn hooks(path: &Path, scratch: &Scratch<'_>) -> Result<Option<String>> {
    let text = setup::read(path).ok().flatten().unwrap_or_default();
    if serde_json::from_str::<IgnoredAny>(&text).is_err() {
        return Ok(Some("it has comments, trailing commas or a byte-order mark".to_owned()));
    }
    let shape = redact::blank(&setup::record(path), &|key, text| (key == "type").then(|| text.to_owned()));
    // In the home it needs no trust.
    let copy = scratch.layer(USER).join("hooks.json");
    scratch.write(&copy, &Value::from(shape).to_string())?;

    let hello = json!({ "id": 1, "method": "initialize", "params": { "clientInfo": { "name": "rolecast", "version": "1" } } });
    let list = json!({ "id": 2, "method": "hooks/list", "params": { "cwds": [scratch.cwd] } });
    let answer = |said: &ProcessOutput| said.events().find(|event| event["id"] == list["id"]);
    let question =
        Question { input: &format!("{hello}\n{list}\n"), is_answered: &|said| answer(said).is_some() };
    let mut server = command(scratch, &["app-server"]);
    server.args(Codex::offline(&scratch.url));
    let answer = answer(&scratch.query(server, &question)?).unwrap_or_default();
    _ = fs::remove_file(&copy);

    let warnings = answer["result"]["data"][0]["warnings"].as_array().into_iter().flatten();
    Ok(warnings.filter_map(Value::as_str).find_map(|warning| {
        let (_, what) = warning.strip_prefix("failed to parse")?.split_once("hooks.json: ")?;
        // The place is in the copy.
        Some(unblanked(what.split(" at line ").next()?))
    }))
}

fn unblanked(complaint: &str) -> String {
    complaint.replace(&format!(" \"{BLANK}\""), "").replace(&format!(" `{BLANK}`"), "")
}
