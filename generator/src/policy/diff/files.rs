//! Compares what is mostly text: the main agent's, rules, commands, mirrored folders and packs.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Map;

use super::report::{Concern, Edit, Recorder, is_same_text};
use super::{native, pairs, unordered};
use crate::format::{Format, document};
use crate::pack::{HostSpec, Pack};
use crate::policy::mirror::{Copied, Folder};
use crate::policy::{Command, Host, Policy, Rule, Style, Team};

/// The endings of files that an agent reads, and does not run.
const DOCUMENT_ENDINGS: [&str; 14] =
    ["md", "mdx", "txt", "rst", "csv", "tsv", "pdf", "png", "jpg", "jpeg", "gif", "webp", "svg", "html"];

/// How a command starts in the text of a skill, where a host runs it before a model reads the text.
const INLINE_COMMAND_STARTS: [&str; 2] = ["!`", "```!"];

pub(super) fn compare_packs(old: &[Arc<Pack>], new: &[Arc<Pack>], recorder: &mut Recorder) {
    let names = |packs: &[Arc<Pack>]| -> BTreeSet<String> {
        let name =
            |pack: &Pack| if pack.is_builtin() { pack.name.clone() } else { format!("./{}", pack.name) };
        packs.iter().map(|pack| name(pack)).collect()
    };
    recorder.key("targets", names(old), names(new), None);

    // A template can write any key of a host's, hooks among them.
    let (before, after) = (own_pack_files(old), own_pack_files(new));
    for (path, from, to) in pairs(&before, &after) {
        recorder.text(path, from, to, Some(Concern::Unknown));
    }
}

/// The text of each file by its path. Both sides have the same built-in packs.
fn own_pack_files(packs: &[Arc<Pack>]) -> IndexMap<String, &str> {
    let mut files = IndexMap::new();
    for pack in packs.iter().filter(|pack| !pack.is_builtin()) {
        for (file, source) in pack.sources() {
            files.insert(format!("{}/{file}", pack.name), &*source.text);
        }
    }
    files
}

pub(super) fn compare_main_texts(old: Option<&Team>, new: &Team, recorder: &mut Recorder) {
    let (before, after) = (old.map(main_texts).unwrap_or_default(), main_texts(new));
    for (name, from, to) in pairs(&before, &after) {
        recorder.text(name, from, to, None);
    }
    recorder.order(
        "sections",
        old.into_iter().flat_map(|old| old.sections.keys()),
        new.sections.keys(),
        None,
    );
}

/// A file that hosts share has the texts of no host. Those can change even if every host has its own.
pub(super) fn compare_common_texts(old: Option<&Team>, new: &Team, recorder: &mut Recorder) {
    let (before, after) = (old.map(main_texts).unwrap_or_default(), main_texts(new));
    for (name, from, to) in pairs(&before, &after) {
        if !recorder.has_text(name) {
            recorder.text(name, from, to, None);
        }
    }
}

fn main_texts(team: &Team) -> IndexMap<String, &str> {
    let mut texts = IndexMap::from([("main.instructions".to_owned(), &*team.main.instructions)]);
    for (title, text) in &team.sections {
        texts.insert(format!("sections.{title}"), text);
    }
    if let Some(Style { name, description, text }) = &team.style {
        texts.insert("style.name".to_owned(), name);
        texts.insert("style.description".to_owned(), description);
        texts.insert("style.text".to_owned(), text);
    }
    texts
}

pub(super) fn compare_on_host(old: Option<(&Policy, &Host)>, new: (&Policy, &Host), recorder: &mut Recorder) {
    let host = new.1;
    let (before, after) = (old.map(rules_of).unwrap_or_default(), rules_of(new));
    for (id, from, to) in pairs(&before, &after) {
        compare_rule(&format!("rules.{id}"), from.copied(), to.copied(), host, recorder);
    }

    let no_commands = IndexMap::new();
    for (id, from, to) in pairs(old.map_or(&no_commands, |(_, old)| &old.team.commands), &host.team.commands)
    {
        compare_command(&format!("commands.{id}"), from, to, host.spec(), recorder);
    }

    let (before, after) = (old.map(copies_of).unwrap_or_default(), copies_of(new));
    for (path, from, to) in pairs(&before, &after) {
        compare_copy(path, from.copied(), to.copied(), host.spec(), recorder);
    }
}

fn rules_of<'a>((policy, host): (&'a Policy, &Host)) -> IndexMap<String, &'a Rule> {
    let rules = policy.common.rules.iter().filter(|(_, rule)| rule.is_for(host));
    rules.map(|(id, rule)| (id.clone(), rule)).collect()
}

fn compare_rule(key: &str, old: Option<&Rule>, new: Option<&Rule>, host: &Host, recorder: &mut Recorder) {
    recorder.text(key, old.map(|rule| &rule.text), new.map(|rule| &rule.text), None);
    let (Some(old), Some(new)) = (old, new) else { return };
    // `only` has decided that the host gets it, and `files` is read through its methods.
    let Rule { id: _, text: _, only: _, files: _, description, paths } = new;
    recorder.text(&format!("{key}.description"), Some(&old.description), Some(description), None);
    recorder.key(&format!("{key}.paths"), unordered(&old.paths), unordered(paths), None);
    let path = |rule: &Rule| rule.path_on(host).map(ToString::to_string);
    recorder.key(&format!("{key}.path"), path(old), path(new), None);
    let extra = |rule: &Rule| rule.extra_on(host).cloned().unwrap_or_default();
    for change in native::extra_changes(&extra(old), &extra(new), host.spec()) {
        recorder.changed_key(&format!("{key}.{}", change.key), change.from, change.to, None);
    }
}

fn compare_command(
    key: &str,
    old: Option<&Command>,
    new: Option<&Command>,
    spec: &HostSpec,
    recorder: &mut Recorder,
) {
    let may_run = Concern::Program.when(new.is_some_and(|command| command.native));
    recorder.text(key, old.map(|command| &command.text), new.map(|command| &command.text), may_run);
    let Some(Command { id: _, text: _, description, native, role, yields, path, extra }) = new else {
        return;
    };
    let no_keys = Map::new();
    let old_extra = old.map_or(&no_keys, |old| &old.extra);
    for change in native::extra_changes(old_extra, extra, spec) {
        let concern = native::concern_of_keys(old_extra, extra, spec);
        recorder.changed_key(&format!("{key}.{}", change.key), change.from, change.to, concern);
    }

    let Some(old) = old else { return };
    recorder.text(&format!("{key}.description"), Some(&old.description), Some(description), None);
    recorder.key(&format!("{key}.native"), old.native, *native, may_run);
    // The main agent, or another role, may do more than this one did.
    recorder.key(&format!("{key}.role"), &old.role, role, Concern::Access.when(old.role.is_some()));
    recorder.key(&format!("{key}.yields"), old.yields, *yields, None);
    let path_text = |path: &Option<_>| path.as_ref().map(ToString::to_string);
    recorder.key(&format!("{key}.path"), path_text(&old.path), path_text(path), None);
}

/// The files that a host gets, each by its kind, its folder's name and its path in that folder.
fn copies_of<'a>((policy, host): (&'a Policy, &Host)) -> IndexMap<String, &'a Copied> {
    let mut copies = IndexMap::new();
    for mirror in policy.mirrors.iter().filter(|mirror| host.spec().mirrors.contains_key(&mirror.kind)) {
        for (name, Folder { path: _, files }) in mirror.folders(&host.name) {
            for file in files {
                copies.insert(format!("{}/{name}/{}", mirror.kind, file.path), file);
            }
        }
    }
    copies
}

fn compare_copy(
    name: &str,
    old: Option<&Copied>,
    new: Option<&Copied>,
    spec: &HostSpec,
    recorder: &mut Recorder,
) {
    let Some(Copied { path, bytes, executable, ignored: _ }) = new else {
        return recorder.edit(name, Edit::Removed, None);
    };
    if old.is_some_and(|old| old.bytes == *bytes && old.executable == *executable) {
        return;
    }
    let before = old.map_or(Ok(""), |old| str::from_utf8(&old.bytes));
    let after = str::from_utf8(bytes);
    if let (Some(old), Ok(before), Ok(after)) = (old, before, after)
        && old.executable == *executable
        && is_same_text(before, after)
    {
        return;
    }
    let ending = path.rsplit('.').next().unwrap_or_default().to_lowercase();
    let concern = if *executable || !DOCUMENT_ENDINGS.contains(&ending.as_str()) {
        Some(Concern::Program)
    } else {
        concern_of_document(before.unwrap_or_default(), after.unwrap_or_default(), spec)
    };
    recorder.edit(name, Edit::of(old.is_some(), true), concern);
}

/// A skill's own file can bring hooks and tools in its frontmatter, and commands in its text.
fn concern_of_document(old: &str, new: &str, spec: &HostSpec) -> Option<Concern> {
    let old_lines: BTreeSet<_> = old.lines().collect();
    let runs_command = |line: &str| INLINE_COMMAND_STARTS.iter().any(|start| line.contains(start));
    // A fenced command goes on below the line that starts it.
    let is_fenced = new.contains(INLINE_COMMAND_STARTS[1]);
    if is_fenced || new.lines().any(|line| runs_command(line) && !old_lines.contains(line)) {
        return Some(Concern::Program);
    }
    let keys = |text| document::parse(Format::Frontmatter, text).map(|document| document.keys);
    match keys(new) {
        Ok(after) => native::concern_of_keys(&keys(old).unwrap_or_default(), &after, spec),
        // A host may read frontmatter that is not strictly YAML.
        Err(_) => {
            let frontmatter = |text| Some(document::split_frontmatter(text)?.0);
            Concern::Unknown.when(frontmatter(old) != frontmatter(new))
        }
    }
}
