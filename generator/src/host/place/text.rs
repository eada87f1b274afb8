//! Searches for the set of files that brings the standing text to each host once.
//!
//! It starts from the packs' own paths, and adds, drops or swaps one file while that makes things better.

mod trial;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use self::trial::{Outcome, Trial};
use super::settings::{add_key, keys_in};
use super::{Placer, Target, users_text};
use crate::base::path::RelPath;
use crate::host::view::{Overlay, Reader, Search, SeenFile, State};
use crate::pack::Kind;
use crate::render::TextPlace;
use crate::render::output::Desired;

/// A choice among the candidates is a bit for each, so there can be no more than this.
const MAX_CANDIDATES: usize = u64::BITS as usize;

/// A file that might carry the text.
struct Candidate {
    path: PathBuf,
    /// The file with a line that stands for the text.
    with_text: Arc<SeenFile>,
    /// It is a whole file of Rolecast's, and not a block in one of the user's.
    is_whole: bool,
    /// A pack names it as its `path`.
    is_usual: bool,
    /// A pack whose text cannot move has it there.
    is_fixed: bool,
}

/// A host whose text is to be placed.
struct Listener<'a> {
    target: &'a Target<'a>,
    /// The pack's own path for the text.
    usual: RelPath,
    /// The pack writes a whole file there.
    owns_file: bool,
    /// The pack's `shares`.
    shared_paths: Vec<PathBuf>,
    /// The user's files that it gets, or would get without Rolecast, each with the user's text.
    kept: Vec<(PathBuf, String)>,
}

struct TextSearch<'a> {
    placer: &'a Placer<'a>,
    /// The user's files, with the settings that are wanted.
    base: Overlay<'a>,
    listeners: Vec<Listener<'a>>,
    candidates: Vec<Candidate>,
    /// The candidates' paths.
    paths: Vec<PathBuf>,
}

impl Placer<'_> {
    pub(super) fn place_texts(&self, desired: &mut Desired, fixed: &[RelPath]) -> Vec<TextPlace> {
        let Outcome { places, entries, .. } = TextSearch::new(self, desired, fixed).best();
        for (host, file, key) in entries {
            if self.rendered.iter().any(|target| target.host.name == host) {
                add_key(keys_in(desired, &file, false), key);
            }
        }
        places
    }
}

impl<'a> TextSearch<'a> {
    fn new(placer: &'a Placer<'a>, desired: &Desired, fixed: &[RelPath]) -> TextSearch<'a> {
        let base = placer.with_wanted_settings(desired);
        let mut search =
            TextSearch { placer, base, listeners: Vec::new(), candidates: Vec::new(), paths: Vec::new() };
        for target in placer.targets {
            let Some((output, usual)) = target.movable_text() else { continue };
            let owns_file = output.kind == Kind::File;
            if let Some(candidate) = search.add(target.absolute(&usual), owns_file) {
                candidate.is_usual = true;
            }
            let shares = if target.in_home { &[][..] } else { &output.shares };
            let shared_paths = shares.iter().map(|name| target.folder.join(name)).collect();
            search.listeners.push(Listener { target, usual, owns_file, shared_paths, kept: Vec::new() });
        }
        if let Some(target) = placer.rendered.first().filter(|target| !target.in_home) {
            for path in fixed {
                if let Some(candidate) = search.add(target.absolute(path), false) {
                    candidate.is_fixed = true;
                }
            }
        }
        for index in 0..search.listeners.len() {
            search.note_users_files(index);
        }
        search
    }

    /// Notes what a host has to keep. Where its text is a block, each such file could take that too.
    fn note_users_files(&mut self, index: usize) {
        let Listener { target, owns_file, .. } = self.listeners[index];
        let mut kept: Vec<(PathBuf, String)> = Vec::new();
        let mut places = Vec::new();
        for reader in [self.placer.users, self.placer.now] {
            for found in target.view(reader).instructions_without_limit(Search::Among(&self.paths)) {
                if found.state != State::Loaded || found.imported_by.is_some() {
                    continue;
                }
                let is_users = self.placer.users.read(&found.path).is_some();
                let can_hide = found.source.first || !found.source.unless.is_empty();
                let is_named = found.source.files.iter().any(|name| name.starts_with('{'));
                if is_users && (can_hide || is_named) && found.file.failure.is_none() {
                    places.push(found.path.clone());
                }
                let text = users_text(&found.path, &found.file.text, found.file.text.len());
                if is_users && !text.is_empty() && !kept.iter().any(|(_, other)| *other == text) {
                    kept.push((found.path, text));
                }
            }
        }
        self.listeners[index].kept = kept;
        if owns_file {
            return;
        }

        for path in self.listeners[index].shared_paths.clone() {
            let sources = &target.spec().instructions.project;
            let is_read =
                sources.iter().flat_map(|source| &source.files).any(|name| target.folder.join(name) == path);
            if is_read || target.spec().instructions.list.is_some() {
                places.push(path);
            }
        }
        for path in places {
            // Only Markdown takes the block's markers for comments, and a file of the policy's is never written.
            let is_markdown = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
            let is_source = self.placer.sources.contains(&self.base.real(&path));
            if is_markdown && !is_source && target.relative(&path).is_some() {
                self.add(path, false);
            }
        }
    }

    /// Returns the candidate for the file, which may be known by another name already.
    fn add(&mut self, path: PathBuf, is_whole: bool) -> Option<&mut Candidate> {
        let real = self.base.real(&path);
        if let Some(index) = self.candidates.iter().position(|other| other.with_text.real == real) {
            return Some(&mut self.candidates[index]);
        }
        if self.candidates.len() == MAX_CANDIDATES {
            return None;
        }
        let users_text = match self.base.read(&path) {
            Some(file) if !is_whole => file.text.clone(),
            _ => String::new(),
        };
        let text = format!("{users_text}\nThe text in candidate {}.\n", self.candidates.len());
        self.paths.push(path.clone());
        let with_text = Arc::new(SeenFile::new(real, text));
        self.candidates.push(Candidate { path, with_text, is_whole, is_usual: false, is_fixed: false });
        self.candidates.last_mut()
    }

    fn best(&self) -> Outcome {
        let mut choice = self.choice_of(|candidate| candidate.is_usual || candidate.is_fixed);
        let mut outcomes = HashMap::from([(choice, Trial::run(self, choice))]);
        while !outcomes[&choice].cost.is_ideal() {
            let mut best = choice;
            for neighbour in self.neighbours(choice) {
                let cost = outcomes.entry(neighbour).or_insert_with(|| Trial::run(self, neighbour)).cost;
                if cost < outcomes[&best].cost {
                    best = neighbour;
                }
            }
            if best == choice {
                break;
            }
            choice = best;
        }
        outcomes.remove(&choice).expect("the choice has been tried")
    }

    fn choice_of(&self, is_chosen: impl Fn(&Candidate) -> bool) -> u64 {
        let mut choice = 0;
        for (index, candidate) in self.candidates.iter().enumerate() {
            if is_chosen(candidate) {
                choice |= 1 << index;
            }
        }
        choice
    }

    /// The choices with one file more, one file less, one in the place of another, or one file alone.
    fn neighbours(&self, choice: u64) -> Vec<u64> {
        let fixed = self.choice_of(|candidate| candidate.is_fixed);
        let bits: Vec<u64> =
            (0..self.candidates.len()).map(|index| 1 << index).filter(|bit| fixed & bit == 0).collect();
        let mut neighbours: Vec<u64> = bits.iter().map(|bit| choice ^ bit).collect();
        for dropped in bits.iter().filter(|&bit| choice & bit != 0) {
            for added in bits.iter().filter(|&bit| choice & bit == 0) {
                neighbours.push(choice ^ dropped ^ added);
            }
        }
        neighbours.extend(bits.iter().map(|bit| fixed | bit));
        neighbours.retain(|&neighbour| neighbour != 0);
        neighbours
    }
}
