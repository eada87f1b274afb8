//! Shows that each rule arrives once, and that one with `paths` waits until such a file is read.

use std::path::{Path, PathBuf};

use serde_json::Map;

use super::arrival::{Arrival, Arrivals};
use super::judge::{first_and_last_lines, has_text};
use crate::base::diagnostic::Result;
use crate::base::path::RelPath;
use crate::host::probe::copy;
use crate::host::probe::play::Trace;
use crate::host::probe::scratch::Scratch;
use crate::host::probe::script::ToolUse;
use crate::host::probe::setup::{self, Setup};
use crate::host::view::glob_matches;
use crate::pack::{Each, HostSpec, without_braces};
use crate::policy::Rule;
use crate::render::output::{self, Item};
use crate::system::standin::ModelRequest;

/// A host may refuse to read a file of some kind, so a few of a rule's globs are tried.
const MOST_SAMPLES: usize = 3;

pub struct RulesTrial<'a> {
    rules: Vec<TriedRule<'a>>,
}

struct TriedRule<'a> {
    rule: &'a Rule,
    way: Way<'a>,
    /// Its file has globs, and none of them stands for every file.
    has_to_wait: bool,
    /// A word that ends each copy of its files, since its own words may stand in other texts too.
    marker: String,
}

enum Way<'a> {
    /// The standing text has all of it.
    Standing,
    /// The standing text names this file.
    Index(&'a RelPath),
    /// The host loads it from a file, at the start or on reading one of the samples.
    File { samples: Vec<PathBuf> },
}

impl<'a> RulesTrial<'a> {
    /// Marks the copies of the rules' files, and writes files that their globs match.
    pub fn prepare(setup: &Setup<'a>, scratch: &Scratch<'_>) -> Result<RulesTrial<'a>> {
        let subject = setup.subject;
        let items = output::items(subject.desired);
        let has_files = subject.host.pack.renders_each(Each::Rule, setup.in_project());
        let mut rules = Vec::new();
        for (number, rule) in subject.policy.common.rules.values().enumerate() {
            if !rule.is_for(subject.host) {
                continue;
            }
            let marker = format!("rolecast_rule_{number}_ends");
            let files: Vec<&(&RelPath, &Item)> =
                items.iter().filter(|(_, item)| item.kind == Each::Rule && item.id == rule.id).collect();
            for (path, _) in &files {
                if let Some(file) = setup.file(setup.output_layer, path.as_str())
                    && let Some(text) = copy::text_of_copy(setup, file)
                {
                    scratch.write(&scratch.path_of(file), &format!("{text}\n{marker}\n"))?;
                }
            }
            let way = if files.iter().any(|(_, item)| item.is_file_of(Each::Rule, subject.host)) {
                Way::File { samples: write_samples(setup, scratch, rule)? }
            } else if !has_files && let Some((path, _)) = files.iter().find(|(_, item)| item.host.is_none()) {
                Way::Index(path)
            } else {
                Way::Standing
            };
            let keys = rule.keys_on(subject.host, Map::new());
            let has_to_wait = subject.host.spec().rules.fields.paths.iter().any(|key| keys.contains_key(key))
                && !rule.paths.is_empty()
                && rule.paths.iter().all(|glob| glob.contains(|c| c != '*' && c != '/'));
            rules.push(TriedRule { rule, way, has_to_wait, marker });
        }
        Ok(RulesTrial { rules })
    }

    /// The main agent's last step.
    pub fn reads(&self) -> Vec<ToolUse> {
        let mut paths = Vec::new();
        for tried in &self.rules {
            if let Way::File { samples } = &tried.way {
                paths.extend(samples);
            }
        }
        paths.sort();
        paths.dedup();
        paths.iter().map(|path| ToolUse::Read(path.to_string_lossy().into_owned())).collect()
    }

    pub fn check(&self, main: &Trace) -> Arrivals {
        let mut arrivals = Arrivals::new();
        if let (Some(first), Some(last)) = (main.requests.first(), main.requests.last()) {
            let (at_start, at_end) = (all_texts(first), all_texts(last));
            for tried in &self.rules {
                arrivals.insert(tried.rule.id.clone(), tried.check(&at_start, &at_end));
            }
        }
        arrivals
    }
}

impl TriedRule<'_> {
    fn check(&self, at_start: &[String], at_end: &[String]) -> Arrival {
        let files_in =
            |texts: &[String]| texts.iter().map(|text| text.matches(&self.marker).count()).sum::<usize>();
        let is_whole_in =
            |texts| first_and_last_lines(&self.rule.text).iter().all(|line| has_text(texts, line));
        let is_scoped = !self.rule.paths.is_empty();
        match &self.way {
            Way::Index(path) if has_text(at_start, path.as_str()) => {
                Arrival::ok("named at the start, to be read")
            }
            Way::Index(_) => Arrival::wrong("the routing text that names it does not arrive"),
            Way::Standing
                if !has_text(at_start, &format!("### {}", self.rule.id)) || !is_whole_in(at_start) =>
            {
                Arrival::wrong("the routing text that holds it does not arrive")
            }
            Way::Standing if files_in(at_end) > 0 => Arrival::wrong("it arrives more than once"),
            Way::Standing => Arrival::ok("at the start"),
            Way::File { .. } if files_in(at_end) > 1 => Arrival::wrong("it arrives more than once"),
            Way::File { .. } if files_in(at_start) == 1 && self.has_to_wait => {
                Arrival::wrong("it arrives at the start, whatever its paths")
            }
            Way::File { .. } if files_in(at_start) == 1 && is_whole_in(at_start) => {
                Arrival::ok("at the start")
            }
            Way::File { samples } if is_scoped && samples.is_empty() => {
                Arrival::not_proved("no file that it is about can be read in a run")
            }
            Way::File { .. } if is_scoped && files_in(at_end) == 1 && is_whole_in(at_end) => {
                Arrival::ok("when a matching file is read")
            }
            Way::File { .. } => Arrival::wrong("it does not arrive"),
        }
    }
}

fn all_texts(request: &ModelRequest) -> Vec<String> {
    request.parts().map(str::to_owned).chain(request.results.values().cloned()).collect()
}

fn write_samples(setup: &Setup<'_>, scratch: &Scratch<'_>, rule: &Rule) -> Result<Vec<PathBuf>> {
    let mut samples = Vec::new();
    // A host that starts further down may not be allowed to read the policy's folder.
    let starts_at_top = !setup.in_project() || setup.run_layer() == setup.output_layer;
    if !starts_at_top || setup.probe.spec().calls.read.is_empty() {
        return Ok(samples);
    }
    for glob in rule.paths.iter().flat_map(|glob| without_braces(glob)) {
        let Some(name) = name_that_matches(&glob) else { continue };
        let path = setup::join(&scratch.cwd, name.as_str());
        let is_below_a_file = path.ancestors().skip(1).any(Path::is_file);
        if is_hosts_own(setup.program_spec(), &name) || path.is_dir() || is_below_a_file {
            continue;
        }
        if !path.exists() {
            scratch.write(&path, "A file for a rule to be about.\n")?;
        }
        samples.push(path);
        if samples.len() == MOST_SAMPLES {
            break;
        }
    }
    Ok(samples)
}

/// `glob` has no braces.
fn name_that_matches(glob: &str) -> Option<RelPath> {
    let mut name = String::new();
    let plain =
        glob.replace("**/", "below/").replace("**", "sample.txt").replace('*', "sample").replace('?', "x");
    let mut rest = plain.as_str();
    while let Some((before, after)) = rest.split_once('[') {
        let (choices, after) = after.split_once(']')?;
        name += before;
        name.push(choices.chars().next()?);
        rest = after;
    }
    name += rest;
    if glob_matches(glob, Path::new(&name)) { RelPath::new(&name).ok() } else { None }
}

/// A sample of such a name would change what the host loads.
fn is_hosts_own(spec: &HostSpec, name: &RelPath) -> bool {
    let instructions = spec.instructions.project.iter().flat_map(|source| &source.files);
    let servers = spec.servers.iter().flat_map(|servers| &servers.project);
    let mut own = instructions.chain(&spec.settings.project).chain(&spec.hooks.project).chain(servers);
    own.any(|own| own == name.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_gets_a_name_that_matches_it() {
        let cases = [
            ("db/**", Some("db/sample.txt")),
            ("**/*.test.[jt]s", Some("below/sample.test.js")),
            ("v?/[a-z]*", Some("vx/asample")),
            ("Makefile", Some("Makefile")),
            ("[!a]", Some("!")),
            ("[!!]", None),
        ];
        for (glob, expected) in cases {
            assert_eq!(name_that_matches(glob).as_ref().map(RelPath::as_str), expected, "{glob}");
        }
    }
}
