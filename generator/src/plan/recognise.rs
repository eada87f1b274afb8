//! What is plainly Rolecast's without the lock's word for it: a file that bears its mark, the lines
//! between its markers, and a hook that runs its guard.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::Value;

use super::lock::{self, Hash, Lock, Record, Unit};
use super::{Disk, Plan};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::splice::block::Markers;
use crate::format::{Format, document};
use crate::pack::{self, HostSpec, InstructionFiles, Kind, Language, Pack};
use crate::render::context::MARK;
use crate::render::output::{Desired, Output, Want};
use crate::render::{INDEXED_RULES, SCHEMA_FILE};

pub const GUARD_COMMAND: &str = "rolecast guard";

/// How a hook's command begins if it has to read the event itself where the guard has not run.
const KEEPING_THE_EVENT: &str = r#"event=$(cat); printf %s "$event" | "#;

/// These have no place for the mark, and their names say as much.
const OWN_FILE_NAMES: [&str; 2] = ["rolecast-guard.json", SCHEMA_FILE];

/// Whether a file says of itself that Rolecast generated it.
pub fn bears_mark(path: &RelPath, bytes: &[u8]) -> bool {
    OWN_FILE_NAMES.contains(&path.file_name()) || starts_with_mark(bytes)
}

pub fn starts_with_mark(bytes: &[u8]) -> bool {
    let mut first_lines = bytes.split(|&byte| byte == b'\n').take(2).map(String::from_utf8_lossy);
    first_lines.any(|line| {
        line.contains(MARK) || line.contains("Rolecast") && line.contains(Language::Ja.phrase(MARK))
    })
}

/// Whether a hook's command is the guard.
pub fn runs_guard(hook: &Value) -> bool {
    let Some(command) = hook["command"].as_str() else { return false };
    command.strip_prefix(KEEPING_THE_EVENT).unwrap_or(command).starts_with(GUARD_COMMAND)
}

/// Whether an entry of a list of hooks runs the guard, and nothing else.
pub fn is_guard_entry(entry: &Value) -> bool {
    entry["hooks"].as_array().is_some_and(|hooks| !hooks.is_empty() && hooks.iter().all(runs_guard))
}

/// The places where packs write, whatever a policy says.
#[derive(Default)]
pub struct Places {
    files: BTreeSet<RelPath>,
    blocks: BTreeSet<RelPath>,
    /// The files that have lists of hooks.
    hooks: BTreeSet<RelPath>,
    /// The folders of the files whose names come from the policy, such as the roles'.
    folders: BTreeSet<String>,
}

impl Places {
    pub fn in_project(packs: &[Arc<Pack>]) -> Places {
        let mut places = Places::default();
        places.folders.insert(INDEXED_RULES.to_owned());
        for output in packs.iter().flat_map(|pack| &pack.manifest.outputs) {
            places.add(output, output.path.as_deref());
        }
        for spec in packs.iter().filter_map(|pack| pack.spec()) {
            places.add_alternatives(spec, &spec.instructions.project, &spec.settings.project);
        }
        places
    }

    pub fn in_home(pack: &Pack) -> Places {
        let mut places = Places::default();
        for output in &pack.manifest.outputs {
            places.add(output, output.user.as_deref());
        }
        if let Some(spec) = pack.spec() {
            places.add_alternatives(spec, &spec.instructions.user, &spec.settings.user);
        }
        places
    }

    /// Adds the files of the user's to which a block or a hook may have been moved.
    fn add_alternatives(
        &mut self,
        spec: &HostSpec,
        instructions: &[Arc<InstructionFiles>],
        settings: &[String],
    ) {
        let names =
            instructions.iter().flat_map(|source| &source.files).filter(|name| !name.contains(['{', '~']));
        self.blocks.extend(names.filter_map(|name| RelPath::new(name).ok()));
        if spec.hooks.one_form {
            self.hooks.extend(settings.iter().filter_map(|name| RelPath::new(name).ok()));
        }
    }

    fn add(&mut self, output: &pack::Output, path_template: Option<&str>) {
        let Some(path) = path_template else { return };
        if let Some((fixed, _)) = path.split_once('{') {
            if let Some((folder, _)) = fixed.rsplit_once('/') {
                self.folders.insert(folder.to_owned());
            }
            return;
        }
        let Ok(path) = RelPath::new(path) else { return };
        let paths = match output.kind {
            Kind::File => &mut self.files,
            Kind::Block => &mut self.blocks,
            Kind::Keys if !output.lists.is_empty() => &mut self.hooks,
            Kind::Keys => return,
        };
        paths.insert(path);
    }
}

/// Records for all that is plainly Rolecast's, in a tree that has no lock.
///
/// Role files alone do not show that a lock was lost, since the user may have copied them from
/// elsewhere. So the result is empty unless there is a routing text, a hook or the like as well.
pub fn without_lock(places: &Places, desired: &Desired, disk: &dyn Disk) -> Lock {
    let mut lock = Lock::default();
    for path in &places.files {
        add(&mut lock, path, marked_file(path, disk), disk);
    }
    for path in &places.blocks {
        add(&mut lock, path, block(path, disk), disk);
    }
    for path in &places.hooks {
        add(&mut lock, path, guard_entries(path, disk), disk);
    }
    if lock.records.is_empty() {
        return lock;
    }
    let mut others = BTreeSet::new();
    for folder in &places.folders {
        let files = disk.list(folder).unwrap_or_default();
        others.extend(files.iter().filter_map(|file| RelPath::new(&format!("{folder}/{file}")).ok()));
    }
    for (path, output) in desired {
        match output {
            Output::File(file) if file.is_copy => {
                others.remove(path);
            }
            Output::File(_) => {
                others.insert(path.clone());
            }
            Output::Block(_) => add(&mut lock, path, block(path, disk), disk),
            Output::Keys(_) => {}
        }
    }
    for path in &others {
        add(&mut lock, path, marked_file(path, disk), disk);
    }
    lock
}

/// Records for the guard's hooks in files that should have none. Without its rules the guard refuses
/// every call of a child, so such a hook goes whatever the lock says.
pub fn stray_hooks(places: &Places, desired: &Desired, known: &Lock, disk: &dyn Disk) -> Lock {
    let mut lock = Lock::default();
    for path in &places.hooks {
        let wanted = desired.get(path).map_or(&[][..], Output::keys);
        if !wanted.iter().any(|key| matches!(&key.want, Want::Entry(entry) if is_guard_entry(entry))) {
            let mut entries = guard_entries(path, disk);
            let recorded = known.records_of(path.as_str());
            entries.retain(|(unit, hash)| !recorded.iter().any(|record| record.is_of(unit, *hash)));
            add(&mut lock, path, entries, disk);
        }
    }
    lock
}

fn add(lock: &mut Lock, path: &RelPath, found: impl IntoIterator<Item = (Unit, Hash)>, disk: &dyn Disk) {
    for (unit, hash) in found {
        let via = if unit == Unit::File { disk.locate(path).ok().and_then(|spot| spot.via) } else { None };
        let record = Record { via, recognised: true, ..Record::new(unit, hash) };
        lock.records.entry(path.clone()).or_default().push(record);
    }
}

/// A file that cannot be read is not plainly anything. If it is wanted, its own plan reports it.
fn read_text(path: &RelPath, disk: &dyn Disk) -> Option<String> {
    String::from_utf8(disk.read(path).ok()??.bytes).ok()
}

fn marked_file(path: &RelPath, disk: &dyn Disk) -> Option<(Unit, Hash)> {
    let text = read_text(path, disk)?;
    if bears_mark(path, text.as_bytes()) { Some((Unit::File, Hash::of(text.as_bytes()))) } else { None }
}

fn block(path: &RelPath, disk: &dyn Disk) -> Option<(Unit, Hash)> {
    let body = Markers::of(path.as_str()).body(&read_text(path, disk)?).ok()??;
    Some((Unit::Block, Hash::of(body.as_bytes())))
}

fn guard_entries(path: &RelPath, disk: &dyn Disk) -> Vec<(Unit, Hash)> {
    let mut entries = Vec::new();
    let text = read_text(path, disk).unwrap_or_default();
    if !text.contains(GUARD_COMMAND) {
        return entries;
    }
    let Ok(document) = document::parse(Format::of(path.as_str()), &text) else { return entries };
    let Some(Value::Object(events)) = document.keys.get("hooks") else { return entries };
    for (event, list) in events {
        for entry in list.as_array().into_iter().flatten().filter(|entry| is_guard_entry(entry)) {
            entries.push((Unit::Entry(KeyPath::dotted("hooks").child(event)), Hash::of_value(entry)));
        }
    }
    entries
}

/// Says what could not be known when `plan` was made without the lock.
pub fn lost_lock_warning(plan: &Plan) -> Diagnostic {
    let mut unknown = IndexSet::new();
    for (path, records) in &plan.lock.records {
        for record in records.iter().filter(|record| record.found) {
            unknown.insert(match &record.unit {
                Unit::Key(key) | Unit::Entry(key) => format!("{path}: {key}"),
                Unit::File | Unit::Block => path.to_string(),
            });
        }
    }
    let unknown: Vec<_> = unknown.into_iter().collect();
    let mut help =
        "a setting or a mirrored copy that it wrote earlier cannot be told from yours, and stays".to_owned();
    if !unknown.is_empty() {
        help += &format!("\nthese count as yours from now on: {}", text::names(&unknown));
    }
    help += "\nrestoring the lock, from git or a backup, makes all of it known again";
    let message = format!("{} is missing, so Rolecast takes back only what bears its mark", lock::FILE_NAME);
    Diagnostic::warning(Code::LostState, message).help(help).about(unknown)
}
