//! All that is known of one home's past. The lock says what is Rolecast's, and the install record
//! what was there before. Either can be lost, and the other then stands in as far as it can.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use super::record::Record;
use super::{Home, Request, losses};
use crate::base::diagnostic::Result;
use crate::base::path::{RelPath, folders_of};
use crate::plan::lock::{self, Lock, Unit};
use crate::plan::undo::{self, UndoRecord};
use crate::plan::{Disk, recognise};
use crate::render::output::Desired;
use crate::system::{History, TreePlan, TreeView};

pub(super) struct Memory {
    pub record: Record,
    /// Whether the record was on the disk.
    pub had_record: bool,
    /// The folders of the home that are there now.
    existing_folders: BTreeSet<String>,
    /// What each file's entry in the record becomes once the run is complete.
    settled: BTreeMap<String, Vec<UndoRecord>>,
}

impl Memory {
    pub fn recall(
        home: &Home,
        homes: &[Home],
        desired: &Desired,
        view: &TreeView<'_>,
    ) -> Result<(History, Memory)> {
        let mut history = History::read(&home.tree)?;
        let record = Record::read(&home.tree)?;
        let had_record = record.is_some();
        let mut record = record.unwrap_or_else(|| Record::new(home.missing_folders));
        if let Some(spec) = home.spec() {
            record.mirror_folders.extend(spec.mirrors.values().filter_map(|folders| folders.user.clone()));
        }

        if history.is_blank() {
            for (path, undos) in &record.files {
                let path = RelPath::new(path)?;
                history.known.records.insert(path.clone(), undo::records(&path, undos)?);
            }
        }
        let borrowed = share_with_other_names(home, homes, desired, &mut history.known, &mut record)?;
        if !had_record && history.known.records.keys().all(|path| borrowed.contains(path)) {
            let mut recognised = recognise::without_lock(&home.places(), desired, view);
            recognised.records.retain(|path, _| !borrowed.contains(path));
            history.recognise(recognised);
        }
        history.known.absorb(recognise::stray_hooks(&home.places(), desired, &history.known, view));
        reconcile(&mut history.known, &mut record, had_record, view)?;

        let folders = desired.keys().flat_map(|path| folders_of(path.as_str()));
        let mut existing_folders: BTreeSet<_> = folders.map(str::to_owned).collect();
        existing_folders.retain(|folder| home.tree.dir().join(folder).exists());
        Ok((history, Memory { record, had_record, existing_folders, settled: BTreeMap::new() }))
    }

    /// Notes what the plan's steps will replace, and makes them give back what they no longer want.
    pub fn remember(&mut self, plan: &mut TreePlan, request: &Request) -> Result<()> {
        let known = &plan.history.known;
        let our_paths =
            self.record.files.keys().map(String::as_str).chain(known.records.keys().map(RelPath::as_str));
        let our_folders: BTreeSet<_> = our_paths.flat_map(folders_of).map(str::to_owned).collect();
        self.record.folders.extend(self.existing_folders.difference(&our_folders).cloned());
        self.record.request = Some(request.clone());

        if !self.had_record {
            losses::warn_of_lost_record(known, &self.record, &[], &mut plan.plan.warnings);
            // From here on, a file that the record does not list counts as the user's.
            for (path, records) in &known.records {
                let is_ours = |record: &lock::Record| record.unit == Unit::File && !record.predates;
                let stays_ours = plan.plan.lock.records_of(path.as_str()).iter().any(is_ours);
                if stays_ours && let Some(record) = records.iter().find(|record| is_ours(record)) {
                    let undo = UndoRecord::of_new_file(record.hash);
                    self.record.files.entry(path.to_string()).or_insert(vec![undo]);
                }
            }
        }
        for step in &mut plan.plan.steps {
            let path = step.path.to_string();
            let undos = self.record.files.entry(path.clone()).or_default();
            let owned = plan.plan.lock.records_of(&path);
            let mut settled = Vec::new();
            if let Some(undo) = undo::remember(step, undos, known.records_of(&path), owned)? {
                undos.push(undo.clone());
                settled.push(undo);
            }
            self.settled.insert(path, settled);
        }
        Ok(())
    }

    /// Forgets what only an interrupted run would have needed, and the files that were let go.
    pub fn settle(&mut self, plan: &TreePlan) {
        self.record.files.append(&mut self.settled);
        let is_let_go = |path: &str| {
            plan.history.known.records.contains_key(path) && !plan.plan.lock.records.contains_key(path)
        };
        self.record.files.retain(|path, undos| !undos.is_empty() && !is_let_go(path));
        self.record.lock_has_links = true;
    }
}

/// Where links give a file a second name, in this home or another, what is known under one name
/// holds for the other too. Returns the paths that had no records of their own.
fn share_with_other_names(
    home: &Home,
    homes: &[Home],
    desired: &Desired,
    known: &mut Lock,
    record: &mut Record,
) -> Result<BTreeSet<RelPath>> {
    let mut records_by_file: HashMap<PathBuf, Vec<lock::Record>> = HashMap::new();
    let mut undos_by_file: HashMap<PathBuf, Vec<UndoRecord>> = HashMap::new();
    for other in homes {
        let files = Record::read(&other.tree)?.map(|record| record.files).unwrap_or_default();
        for (path, undos) in files {
            let Some(real) = other.tree.real(&path) else { continue };
            undos_by_file.entry(real).or_default().extend(undos);
        }
        if other.is(home) {
            continue;
        }
        for (path, mut records) in History::read(&other.tree)?.known.records {
            let Some(real) = other.tree.real(path.as_str()) else { continue };
            let via = other.tree.via(path.as_str(), &real);
            records.retain(|record| record.unit != Unit::File || record.via == via);
            records_by_file.entry(real).or_default().extend(records);
        }
    }

    let mut borrowed = BTreeSet::new();
    let paths: BTreeSet<RelPath> = desired.keys().chain(known.records.keys()).cloned().collect();
    for path in paths {
        let Some(real) = home.tree.real(path.as_str()) else { continue };
        if let Some(theirs) = records_by_file.get(&real)
            && !theirs.is_empty()
        {
            if !known.records.contains_key(&path) {
                borrowed.insert(path.clone());
            }
            let merged = known.records.entry(path.clone()).or_default();
            for mut record in theirs.clone() {
                if record.unit == Unit::File {
                    record.via = home.tree.via(path.as_str(), &real);
                }
                merged.push(record);
            }
            merged.sort();
            merged.dedup();
        }
        let under_this_name = record.files.get(path.as_str()).map_or(0, Vec::len);
        if let Some(undos) = undos_by_file.get(&real)
            && undos.len() > under_this_name
        {
            let current = home.tree.peek(path.as_str())?;
            record.files.insert(path.to_string(), undo::relevant(undos, current.as_ref()));
        }
    }
    Ok(borrowed)
}

/// Lets the lock and the record correct each other about whole files.
fn reconcile(known: &mut Lock, record: &mut Record, had_record: bool, view: &TreeView<'_>) -> Result<()> {
    // A file that the lock no longer lists has been let go, whatever was once done to it.
    record.files.retain(|path, undos| {
        known.records.contains_key(path.as_str()) || !undos.iter().any(UndoRecord::is_whole_file)
    });
    for (path, records) in &mut known.records {
        let spot = view.locate(path)?;
        let was_written = record.files.get(path.as_str()).is_some_and(|undos| !undos.is_empty());
        let mut whole_files: Vec<_> = records.iter_mut().filter(|record| record.unit == Unit::File).collect();
        for file in &mut whole_files {
            if had_record && !was_written {
                // No installation ever wrote it, so it was there before.
                file.found = true;
                file.predates = true;
            } else if was_written && !record.lock_has_links {
                file.via = spot.via;
            }
        }
        // The record speaks of the file that the name led to then, and this is another.
        let is_redirected = !whole_files.is_empty() && whole_files.iter().all(|file| file.via != spot.via);
        let is_marked =
            || view.read(path).ok().flatten().is_some_and(|file| recognise::bears_mark(path, &file.bytes));
        if spot.is_source || is_redirected && !is_marked() {
            record.files.remove(path.as_str());
        }
    }
    Ok(())
}
