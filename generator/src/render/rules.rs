//! Brings each rule to each host once: in a file of the host's own, or else through its standing text.

use std::collections::HashSet;

use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde_json::{Map, Value};

use super::Scope;
use super::context::{self, StandingRule};
use super::engine::OutputSpec;
use super::gather::Outputs;
use super::output::{Item, Output, WholeFile};
use super::renderer::Renderer;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::RelPath;
use crate::base::text;
use crate::pack::{Each, Pack, template};
use crate::policy::{Host, Policy, Rule};

/// The folder of the rules that a standing text only points to. No host reads it by itself.
pub const INDEXED_RULES: &str = ".agents/rules";

const INDEXED_TEMPLATE: &str = "shared/rule.md.j2";

/// The rules in a standing text: those that one of its readers has no file for.
pub(super) fn in_standing_text<'a>(
    policy: &'a Policy,
    scope: Scope<'_>,
    readers: &[&'a Host],
) -> Vec<StandingRule<'a>> {
    let lacks_files = |host: &Host| !host.pack.renders_each(Each::Rule, scope.is_project());
    let mut rules = Vec::new();
    for rule in policy.common.rules.values() {
        let mut served: Vec<&Host> = readers.iter().copied().filter(|host| rule.is_for(host)).collect();
        if !served.iter().any(|host| lacks_files(host)) {
            continue;
        }
        // From a project, an agent may not be allowed to read a file in a home.
        let mut file = None;
        if !rule.paths.is_empty() && scope.is_project() {
            file = Some(format!("{INDEXED_RULES}/{}.md", rule.id));
            served.retain(|host| lacks_files(host));
        }
        let mut hosts = Vec::new();
        if served.len() < readers.len() {
            hosts.extend(served.iter().map(|host| host.spec().title.as_str()));
        }
        rules.push(StandingRule { id: &rule.id, paths: &rule.paths, text: &rule.text, file, hosts });
    }
    rules
}

/// Adds the files of all rules. `audiences` has, for each standing text, the packs that it is for.
pub(super) fn add<'a>(
    renderer: &Renderer<'_>,
    environment: &Environment<'_>,
    specs: &'a [OutputSpec<'a>],
    audiences: &[Vec<&'a Pack>],
    outputs: &mut Outputs<'a>,
) {
    let Renderer { policy, scope, .. } = *renderer;
    if policy.common.rules.is_empty() {
        return;
    }
    let mut with_standing_text = HashSet::new();
    // A host that is sent a rule's whole text there needs no file of it.
    let mut told: HashSet<(&str, &str)> = HashSet::new();
    for packs in audiences {
        let readers = renderer.contexts.readers(packs);
        with_standing_text.extend(readers.iter().map(|host| &host.name));
        for StandingRule { id, file, .. } in in_standing_text(policy, scope, &readers) {
            match file {
                Some(file) => {
                    let indexed =
                        indexed_file(renderer, environment, packs[0], &policy.common.rules[id], &file);
                    outputs.add_all(packs[0], indexed.map(|output| vec![output]));
                }
                None => told.extend(readers.iter().map(|host| (host.name.as_str(), id))),
            }
        }
    }

    for host in policy.rendered_hosts().filter(|host| scope.is_target(&host.pack)) {
        let mut rules: Vec<_> = policy.common.rules.values().filter(|rule| rule.is_for(host)).collect();
        if !host.pack.renders_each(Each::Rule, scope.is_project()) && !with_standing_text.contains(&host.name)
        {
            note_lost_rules(policy, host, &rules, &mut outputs.problems);
        }
        rules.retain(|rule| !told.contains(&(host.name.as_str(), rule.id.as_str())));
        for spec in specs {
            if spec.output.each == Some(Each::Rule) && spec.pack().name == host.name {
                outputs.add_all(spec.pack(), own_files(renderer, spec, host, &rules));
            }
        }
    }
}

fn own_files(
    renderer: &Renderer<'_>,
    spec: &OutputSpec<'_>,
    host: &Host,
    rules: &[&Rule],
) -> Result<Vec<(RelPath, Output)>> {
    let path_rule = spec.path_rule()?;
    let pack_values = renderer.contexts.of_pack(spec.pack());
    let mut outputs = Vec::new();
    for rule in rules {
        let values_with = |opt_outs| {
            context! { rule => Serde(values_of(rule, rule.keys_on(host, opt_outs))), ..pack_values.clone() }
        };
        let Some(mut path) = path_rule.path(&values_with(Map::new()))? else { continue };
        let mut opt_outs = Map::new();
        if renderer.scope.is_project() && spec.is_first_of_its_kind() {
            path = rule.path_on(host).cloned().unwrap_or(path);
            opt_outs = keys_that_keep_others_out(renderer.policy, host, &path);
        }
        let item = Item {
            kind: Each::Rule,
            id: rule.id.clone(),
            host: Some(host.name.clone()),
            is_companion: !spec.is_first_of_its_kind(),
        };
        outputs.push((path.clone(), renderer.item_file(spec, &path, values_with(opt_outs), item)?));
    }
    Ok(outputs)
}

/// Another target that reads this folder too has its own copy of the rule, or is not meant to get it.
fn keys_that_keep_others_out(policy: &Policy, owner: &Host, path: &RelPath) -> Map<String, Value> {
    let matches = |name: &String| glob::Pattern::new(name).is_ok_and(|glob| glob.matches(path.as_str()));
    let mut keys = Map::new();
    for other in policy.rendered_hosts().filter(|other| other.name != owner.name) {
        for source in &other.spec().instructions.project {
            if !source.opt_out.is_empty() && source.files.iter().any(matches) {
                keys.extend(source.opt_out.clone());
            }
        }
    }
    keys
}

fn indexed_file(
    renderer: &Renderer<'_>,
    environment: &Environment<'_>,
    pack: &Pack,
    rule: &Rule,
    file: &str,
) -> Result<(RelPath, Output)> {
    let values = context! { rule => Serde(values_of(rule, Map::new())), ..renderer.contexts.of_pack(pack) };
    let text = environment.get_template(INDEXED_TEMPLATE).and_then(|template| template.render(values));
    let text = text.map_err(|error| template::explain(&error))?;
    let item = Item { kind: Each::Rule, id: rule.id.clone(), host: None, is_companion: false };
    let output = WholeFile { bytes: text.as_bytes().into(), item: Some(item.into()), ..WholeFile::default() };
    Ok((RelPath::new(file)?, Output::File(output)))
}

fn values_of(rule: &Rule, keys: Map<String, Value>) -> context::Rule<'_> {
    context::Rule { id: &rule.id, description: &rule.description, paths: &rule.paths, text: &rule.text, keys }
}

fn note_lost_rules(policy: &Policy, host: &Host, rules: &[&Rule], notes: &mut Diagnostics) {
    let ids: Vec<_> = rules.iter().map(|rule| &rule.id).collect();
    if !ids.is_empty() {
        let message =
            format!("{} has no place for rules here, and lacks {}", host.spec().title, text::names(&ids));
        notes.push(
            Diagnostic::note(Code::UnusedEntry, message).at(policy.layers.place(&["rules"]).key()).about(ids),
        );
    }
}
