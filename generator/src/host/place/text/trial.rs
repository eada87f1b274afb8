//! Tries one set of files for the standing text, with the settings and imports that would help it.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{Candidate, Listener, TextSearch};
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::host::place::settings::with_keys;
use crate::host::place::users_text;
use crate::host::view::{Instruction, Overlay, Reader, Search, State};
use crate::pack::ImportKind;
use crate::render::output::{Key, Want};
use crate::render::{Form, TextPlace};
use crate::system::with_slashes;

pub(super) struct Outcome {
    pub cost: Cost,
    pub places: Vec<TextPlace>,
    /// List entries for the settings, each with its host and its file.
    pub entries: Vec<(String, RelPath, Key)>,
}

/// Less is better, and an earlier field outweighs all later ones.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    /// Hosts that do not get the text.
    missing: usize,
    /// Files of the user's that a host no longer gets.
    lost: usize,
    /// Arrivals of the text after a host's first.
    repeats: usize,
    /// Hosts that get it from a file which is neither the user's nor named by their pack.
    strangers: usize,
    /// Hosts that need a setting or an import.
    helps: usize,
    /// Files that are added to the packs' own paths, or left out of them.
    moves: u32,
}

pub(super) struct Trial<'s, 'a> {
    search: &'s TextSearch<'a>,
    chosen: Vec<&'s Candidate>,
    files: Overlay<'a>,
    outcome: Outcome,
}

/// One time that a host gets the text.
struct Arrival<'s> {
    candidate: &'s Candidate,
    instruction: Instruction,
}

impl Cost {
    pub fn is_ideal(self) -> bool {
        Cost { moves: 0, ..self } == Cost::default()
    }
}

impl<'s, 'a> Trial<'s, 'a> {
    /// `choice` has a bit for each candidate.
    pub fn run(search: &'s TextSearch<'a>, choice: u64) -> Outcome {
        let moves = (choice ^ search.choice_of(|candidate| candidate.is_usual)).count_ones();
        let outcome =
            Outcome { cost: Cost { moves, ..Cost::default() }, places: Vec::new(), entries: Vec::new() };
        let mut trial = Trial { search, chosen: Vec::new(), files: search.base.clone(), outcome };
        for (index, candidate) in search.candidates.iter().enumerate() {
            if choice & 1 << index != 0 {
                trial.chosen.push(candidate);
                trial.files.put(candidate.with_text.clone());
            }
        }

        let mut frontmatter = Map::new();
        for listener in &search.listeners {
            trial.serve(listener, &mut frontmatter);
        }
        for place in &mut trial.outcome.places {
            if let Form::File { frontmatter: keys } = &mut place.form {
                keys.clone_from(&frontmatter);
            }
        }
        trial.outcome
    }

    /// Finds how one host gets the text, and adds what that costs. `frontmatter` gathers the keys that
    /// keep a whole file from the hosts that do not need it.
    fn serve(&mut self, listener: &Listener<'a>, frontmatter: &mut Map<String, Value>) {
        let mut sent = self.sent(listener, &self.files);
        if let Some(helped) = self.add_to_list(listener, &sent) {
            sent = helped;
        }
        self.outcome.cost.lost += lost(listener, &sent).len();

        let mut arrivals = self.arrivals(sent);
        arrivals.sort_by_key(|arrival| self.rank(listener, arrival));
        let Some(place) = arrivals.first().and_then(|first| self.place(listener, first)) else {
            self.outcome.cost.missing += 1;
            return;
        };
        if self.rank(listener, &arrivals[0]).0 == Rank::Stranger {
            self.outcome.cost.strangers += 1;
        }
        if place.importer.is_some() {
            self.outcome.cost.helps += 1;
        }
        self.outcome.places.push(place);

        for Arrival { candidate, instruction } in &arrivals[1..] {
            if candidate.is_whole && !instruction.source.opt_out.is_empty() {
                frontmatter.extend(instruction.source.opt_out.clone());
                self.outcome.cost.helps += 1;
            } else {
                self.outcome.cost.repeats += 1;
            }
        }
    }

    fn sent(&self, listener: &Listener<'a>, files: &dyn Reader) -> Vec<Instruction> {
        let view = listener.target.view(files);
        let mut sent = view.instructions_without_limit(Search::Among(&self.search.paths));
        sent.retain(|instruction| instruction.state == State::Loaded);
        sent
    }

    fn arrivals(&self, sent: Vec<Instruction>) -> Vec<Arrival<'s>> {
        let mut arrivals = Vec::new();
        for instruction in sent {
            if let Some(&candidate) =
                self.chosen.iter().find(|chosen| chosen.with_text.real == instruction.file.real)
            {
                arrivals.push(Arrival { candidate, instruction });
            }
        }
        arrivals
    }

    /// Names in the host's settings the files that it would miss. Returns what it is sent then, or
    /// `None` if nothing was added.
    fn add_to_list(&mut self, listener: &Listener<'a>, sent: &[Instruction]) -> Option<Vec<Instruction>> {
        let target = listener.target;
        let facts = &target.spec().instructions;
        let key = KeyPath::dotted(facts.list.as_ref()?);
        let mut missed = lost(listener, sent);
        if self.arrivals(sent.to_vec()).is_empty()
            && let Some(shared) =
                self.chosen.iter().find(|chosen| listener.shared_paths.contains(&chosen.path))
        {
            missed.insert(0, shared.path.clone());
        }
        if missed.is_empty() {
            return None;
        }

        let placer = self.search.placer;
        let holders = placer.possible_holders(target);
        let file = match holders.iter().rfind(|(_, file)| file.get(&key).is_some()) {
            Some((path, _)) => path.clone(),
            None => placer.settings_file(target)?,
        };
        let mut names = Vec::new();
        match target.view(&self.files).setting(&key) {
            Some(setting) if !setting.value.is_array() => return None,
            Some(_) => {}
            None => names.clone_from(&facts.list_starts),
        }
        for name in missed.iter().filter_map(|path| name_in_list(listener, path)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }

        let keys: Vec<_> =
            names.into_iter().map(|name| Key { path: key.clone(), want: Want::Entry(name.into()) }).collect();
        let mut files = self.files.clone();
        files.put(with_keys(&self.files, target, &file, &keys));
        self.outcome.cost.helps += 1;
        for key in keys {
            self.outcome.entries.push((target.host.name.clone(), file.clone(), key));
        }
        Some(self.sent(listener, &files))
    }

    /// Which of several arrivals is the one that is addressed to the host: the least.
    fn rank(&self, listener: &Listener<'a>, arrival: &Arrival<'s>) -> (Rank, bool) {
        let candidate = arrival.candidate;
        let rank = if candidate.with_text.real == self.files.real(&listener.target.absolute(&listener.usual))
        {
            Rank::Usual
        } else if listener.shared_paths.contains(&candidate.path) {
            Rank::Shared
        } else if self.search.placer.users.read(&candidate.path).is_some() {
            Rank::Users
        } else {
            Rank::Stranger
        };
        (rank, arrival.instruction.imported_by.is_some())
    }

    /// `None` if the host cannot count on this arrival.
    fn place(&self, listener: &Listener<'a>, arrival: &Arrival<'s>) -> Option<TextPlace> {
        let target = listener.target;
        let Arrival { candidate, instruction } = arrival;
        let host = target.host.name.clone();
        let form = if candidate.is_whole { Form::File { frontmatter: Map::new() } } else { Form::Block };
        // A home is installed and uninstalled by itself, so it needs a name of its own for the file.
        if target.in_home {
            return Some(TextPlace { host, path: target.relative(&instruction.path)?, form, importer: None });
        }

        let path = target.relative(&candidate.path)?;
        if candidate.is_whole || self.reaches_everyone(listener, candidate) {
            return Some(TextPlace { host, path, form, importer: None });
        }
        let imports = target.spec().instructions.imports.as_ref()?;
        if !listener.owns_file || imports.counts_as != ImportKind::File {
            return None;
        }
        Some(TextPlace { host, path, form, importer: Some(listener.usual.clone()) })
    }

    /// Whether the host gets a file whatever personal files a teammate has. A host with a file of its own
    /// can do better than an import of the user's, which is not followed from every folder.
    fn reaches_everyone(&self, listener: &Listener<'a>, candidate: &Candidate) -> bool {
        let target = listener.target;
        if !listener.owns_file {
            return true;
        }
        let mut files = self.files.clone();
        for name in &target.spec().personal {
            if name.ends_with(".md") {
                files.write(&target.folder.join(name), "A teammate's own notes.".to_owned());
            }
        }
        let is_it =
            |sent: &Instruction| sent.file.real == candidate.with_text.real && sent.imported_by.is_none();
        self.sent(listener, &files).iter().any(is_it)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Usual,
    Shared,
    Users,
    Stranger,
}

/// The files that the host has to keep, and whose text it is not sent.
fn lost(listener: &Listener<'_>, sent: &[Instruction]) -> Vec<PathBuf> {
    let mut lost = Vec::new();
    for (path, text) in &listener.kept {
        let has_text = |other: &Instruction| {
            other.path == *path
                || users_text(&other.path, &other.file.text, other.file.text.len()).starts_with(text)
        };
        if !sent.iter().any(has_text) {
            lost.push(path.clone());
        }
    }
    lost
}

/// How a settings file names a file. In a project a name is looked for in each folder up to the root.
fn name_in_list(listener: &Listener<'_>, path: &Path) -> Option<String> {
    let site = &listener.target.site;
    if listener.target.in_home {
        return Some(format!("~/{}", with_slashes(path.strip_prefix(site.users_home.as_ref()?).ok()?)));
    }
    site.layers.iter().rev().find_map(|layer| path.strip_prefix(&layer.folder).ok()).map(with_slashes)
}
