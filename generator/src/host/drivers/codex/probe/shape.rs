//! Has Codex parse the keys that the scratch copy leaves behind. Only it knows them all, so it is
//! shown their shape, with commands that start no session.

use std::collections::HashSet;
use std::path::Path;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{USER_CONFIG, trust_copy};
use crate::base::code::Code;
use crate::base::diagnostic::Result;
use crate::host::probe::finding::HostFinding;
use crate::host::probe::redact::{self, BLANK};
use crate::host::probe::scratch::Scratch;
use crate::host::probe::setup::{self, FileKind, HostFile, Setup};
use crate::system::process::ProcessOutput;

/// Why Codex refuses its settings.
struct ConfigComplaint {
    problem: String,
    /// The dotted key that has the problem.
    key: String,
}

/// How the problems begin that no blanked text can have caused.
const CERTAIN_PROBLEMS: [&str; 7] = [
    "invalid type",
    "invalid length",
    "invalid transport",
    "invalid value: integer",
    "missing field",
    "unknown field",
    "unknown variant",
];

/// The id of the server's answer that lists the hooks.
const HOOKS_LIST_ID: u64 = 2;

/// Finds a key in a `config.toml` that stops Codex from starting.
pub(super) fn fatal_config_key(setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Option<HostFinding>> {
    let mut configs = setup.files_of(FileKind::Settings);
    configs.retain(|config| config.document.is_ok());
    let complaint = certain_complaint(setup, scratch, &configs)?;
    for config in &configs {
        scratch.remove(&scratch.path_of(config))?;
    }
    scratch.remove(&scratch.host_home().join(USER_CONFIG))?;

    let Some(ConfigComplaint { problem, key }) = complaint else { return Ok(None) };
    // Codex does not name the file. It is the strongest of those that have the most of the key.
    let Some(config) = configs.iter().max_by_key(|config| parts_present(config, &key)) else {
        return Ok(None);
    };
    let message =
        format!("`{key}` in {} stops Codex from starting: {}", config.shown, without_blanks(&problem));
    let finding = HostFinding::error(Code::BadSettings, message, "mend that key");
    Ok(Some(finding.about(setup.all_agents()).labelled("bad settings")))
}

/// Says why Codex drops all of a `hooks.json`, if it does.
pub(super) fn hooks_file_fault(path: &Path, scratch: &Scratch<'_>) -> Result<Option<String>> {
    let is_plain_json = match setup::read_text(path) {
        Ok(Some(text)) => serde_json::from_str::<IgnoredAny>(&text).is_ok(),
        Ok(None) | Err(_) => false,
    };
    if !is_plain_json {
        return Ok(Some("it has comments, trailing commas or a byte-order mark".to_owned()));
    }

    // The shape goes into the home, where it needs no trust.
    let shape = redact::shape(&setup::read_keys(path), &keep_hook_type);
    let copy = scratch.host_home().join("hooks.json");
    scratch.write(&copy, &Value::from(shape).to_string())?;
    let warnings = hook_warnings(scratch)?;
    scratch.remove(&copy)?;

    for warning in warnings {
        if warning.starts_with("failed to parse")
            && let Some((_, problem)) = warning.split_once("hooks.json: ")
        {
            // The line and column are those of the shape, and would mislead.
            let problem = problem.split(" at line ").next().unwrap_or(problem);
            return Ok(Some(without_blanks(problem)));
        }
    }
    Ok(None)
}

/// Shows Codex the shapes until it takes them, or has a complaint that is not about a blank.
///
/// Codex names one problem at a time. Where that is a blank in place of one of a few words, it lists
/// them, and the next shapes keep those words. Any other key that a blank may have spoilt is left out.
fn certain_complaint(
    setup: &Setup<'_>,
    scratch: &Scratch<'_>,
    configs: &[&HostFile],
) -> Result<Option<ConfigComplaint>> {
    let mut kept_words = HashSet::new();
    let mut spoilt_keys = HashSet::new();
    loop {
        for config in configs {
            let Some(keys) = config.keys() else { continue };
            let mut shape = redact::shape(keys, &|_key, text| kept_words.get(text).cloned());
            shape.retain(|key, _| !spoilt_keys.contains(key));
            scratch.write(&scratch.path_of(config), &redact::serialize(&config.name, &shape))?;
        }
        trust_copy(setup, scratch)?;
        let output = scratch.run(scratch.command(&["features", "list"]))?;
        let Some(complaint) = config_complaint(&output) else { return Ok(None) };

        let words_before = kept_words.len();
        kept_words.extend(expected_words(&complaint.problem));
        if kept_words.len() > words_before {
            continue;
        }
        if CERTAIN_PROBLEMS.iter().any(|start| complaint.problem.starts_with(start)) {
            return Ok(Some(complaint));
        }
        let top_key = complaint.key.split('.').next().unwrap_or_default();
        if spoilt_keys.contains(top_key) {
            // Leaving the key out did not help, so nothing more can be learnt.
            return Ok(None);
        }
        spoilt_keys.insert(top_key.to_owned());
    }
}

/// Codex prints the problem on one line, and ``in `KEY` `` on the next.
fn config_complaint(output: &ProcessOutput) -> Option<ConfigComplaint> {
    for lines in output.error_lines().windows(2) {
        if let Some(rest) = lines[1].strip_prefix("in `")
            && let Some(key) = rest.strip_suffix('`')
        {
            let problem = lines[0].trim_start_matches("Error: ");
            return Some(ConfigComplaint { problem: problem.to_owned(), key: key.to_owned() });
        }
    }
    None
}

/// The words after the first in ``unknown variant `a`, expected `b` or `c` ``.
fn expected_words(problem: &str) -> Vec<String> {
    if !problem.starts_with("unknown variant") {
        return Vec::new();
    }
    let quoted_words = problem.split('`').skip(1).step_by(2);
    quoted_words.skip(1).map(str::to_owned).collect()
}

/// How many of a dotted key's leading parts a file has.
fn parts_present(config: &HostFile, key: &str) -> usize {
    let parts: Vec<_> = key.split('.').collect();
    let mut count = 0;
    while count < parts.len() && config.get(&parts[..=count]).is_some() {
        count += 1;
    }
    count
}

/// A hook's type must be one of a few words, so a blank there would itself be a fault.
fn keep_hook_type(key: &str, text: &str) -> Option<String> {
    if key == "type" { Some(text.to_owned()) } else { None }
}

/// Asks Codex's server for the warnings that it has about the hooks in the scratch folder.
fn hook_warnings(scratch: &Scratch<'_>) -> Result<Vec<String>> {
    let client = json!({ "name": "rolecast", "version": "1" });
    let initialize = json!({ "id": 1, "method": "initialize", "params": { "clientInfo": client } });
    let list = json!({ "id": HOOKS_LIST_ID, "method": "hooks/list", "params": { "cwds": [scratch.cwd] } });
    let input = format!("{initialize}\n{list}\n");

    let mut server = scratch.command(&["app-server"]);
    server.args(&scratch.launch.offline_args);
    let output = scratch.ask_server(server, &input, &|output| hooks_list(output).is_some())?;

    let answer = hooks_list(&output).unwrap_or_default();
    let Value::Array(warnings) = &answer["result"]["data"][0]["warnings"] else { return Ok(Vec::new()) };
    Ok(warnings.iter().filter_map(Value::as_str).map(str::to_owned).collect())
}

fn hooks_list(output: &ProcessOutput) -> Option<Value> {
    output.json_lines().into_iter().find(|line| line["id"] == HOOKS_LIST_ID)
}

/// Takes the quoted blanks out of a problem, since the user never wrote them.
fn without_blanks(problem: &str) -> String {
    problem.replace(&format!(" \"{BLANK}\""), "").replace(&format!(" `{BLANK}`"), "")
}
