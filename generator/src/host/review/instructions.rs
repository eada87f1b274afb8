//! Whether a host gets the standing text once, and keeps the user's instructions.

use std::collections::HashSet;
use std::path::PathBuf;

use super::Comparison;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::base::key_path::KeyPath;
use crate::format::splice::block::Markers;
use crate::host::place::{Target, users_text};
use crate::host::view::{HostView, Instruction, Search, State};
use crate::plan::recognise;

/// Text of the user's that a host would get without Rolecast, and will not get.
struct Loss {
    path: PathBuf,
    /// What happens, as the rest of a sentence about the host.
    what: String,
    remedy: String,
    /// The host gets it as the files are now.
    is_new: bool,
}

impl Comparison<'_> {
    pub(super) fn review_losses(&self, found: &mut Diagnostics) {
        for Loss { path, what, remedy, is_new } in self.losses() {
            let title = &self.spec.title;
            let diagnostic = if is_new {
                Diagnostic::error(Code::HidesFile, format!("{title} would no longer read {what}"))
            } else {
                let is_accepted =
                    self.change.policy.allow.accepts_for(&Code::HidesFile, &self.change.tree.show(&path));
                let severity =
                    if self.is_for_user && !is_accepted { Severity::Error } else { Severity::Warning };
                Diagnostic::new(Code::HidesFile, severity, format!("{title} does not read {what}"))
            };
            found.push(diagnostic.help(remedy).about([self.change.tree.show(&path)]));
        }
    }

    /// The same for a host that nobody is known to use here.
    pub(super) fn note_losses(&self, found: &mut Diagnostics) {
        for Loss { what, remedy, .. } in self.losses().into_iter().filter(|loss| loss.is_new) {
            let message = format!("if anyone uses {} here, it no longer reads {what}", self.spec.title);
            found.push(Diagnostic::note(Code::HidesFile, message).help(remedy));
        }
    }

    fn losses(&self) -> Vec<Loss> {
        let mut losses = Vec::new();
        let mut users_files = self.view(self.users).instructions(Search::Among(&[]));
        users_files.retain(|file| !file.sent_text().is_empty());
        if users_files.is_empty() {
            return losses;
        }
        let paths: Vec<_> = users_files.iter().map(|file| file.path.clone()).collect();
        let view = self.view(self.after);
        let after = view.instructions(Search::Among(&paths));
        for file in &users_files {
            if after.iter().any(|other| other.state == State::Loaded && other.file.real == file.file.real) {
                continue;
            }
            let wanted = words(file);
            // A file that an output would replace whole is a conflict already.
            if wanted.is_empty() || self.change.step_at(&file.path).is_some_and(|step| !step.shared) {
                continue;
            }
            let arrives = |files: &[Instruction]| files.iter().any(|other| words(other).starts_with(&wanted));
            // What a lost file imports goes with it, and needs no word of its own.
            let is_told = losses
                .iter()
                .any(|loss: &Loss| loss.path == file.path || file.imported_by.as_ref() == Some(&loss.path));
            if is_told || arrives(&after) {
                continue;
            }
            let now = self.view(self.now).instructions(Search::Among(&paths));
            let length_in = |files: &[Instruction]| {
                files.iter().find(|other| other.path == file.path).map_or(0, |other| words(other).len())
            };
            let is_new = arrives(&now) || length_in(&now) > length_in(&after);
            let (what, remedy) = self.describe(file, &view, &after);
            losses.push(Loss { path: file.path.clone(), what, remedy, is_new });
        }
        losses
    }

    /// What becomes of a lost file, and what would keep it.
    fn describe(&self, lost: &Instruction, view: &HostView<'_>, after: &[Instruction]) -> (String, String) {
        let facts = &self.spec.instructions;
        let path = self.change.tree.show(&lost.path);
        let setting = lost.source.files.iter().find_map(|name| name.strip_prefix('{')?.strip_suffix('}'));
        let state = after.iter().find(|other| other.path == lost.path).map(|other| &other.state);
        if let (Some(State::Cut { .. }), Some(limit)) = (state, &facts.limit) {
            let sent = view.instructions_without_limit(Search::Among(&[]));
            let in_project = sent.iter().filter(|file| file.state == State::Loaded && !file.in_home);
            let total: usize = in_project.map(|file| file.file.text.len()).sum();
            let place = match view.setting(&KeyPath::dotted(&limit.setting)) {
                Some(setting) => format!("in {}", self.change.tree.show(&setting.file.path)),
                None => format!("under `hosts.{}.settings`", self.name),
            };
            let remedy = format!("set `{}` to {total} or more {place}, or shorten the files", limit.setting);
            return (format!("the end of {path}, which Rolecast's text pushes past its limit"), remedy);
        }
        let Some(State::Hidden { by }) = state else {
            let Some(key) = setting else { return (path, self.pointer_to_loads()) };
            let remedy = format!("name it in the project's `{key}` too");
            return (format!("{path}, since the project's `{key}` replaces the one that names it"), remedy);
        };

        let by = self.change.tree.show(by);
        let is_target = self.change.policy.rendered_hosts().any(|host| host.name == self.name);
        let remedy = match (&facts.list, setting) {
            (Some(list), _) if is_target => {
                format!("list it under `hosts.{}.settings.{list}`, or move its text into {by}", self.name)
            }
            (Some(list), _) => {
                format!("add `{}` to `targets`, or list the file under `{list}` in its settings", self.name)
            }
            (None, Some(key)) => {
                format!(
                    "move its text into {by}; or share the file, and set `{key}` in the project's own settings"
                )
            }
            (None, None) => format!("move its text into {by}"),
        };
        (format!("{path}, since {by} takes its place"), remedy)
    }

    /// An error if the host does not get the standing text, and a note if it gets it more than once.
    pub(super) fn review_text(&self, target: &Target<'_>) -> Option<Diagnostic> {
        if target.movable_text().is_none() || !self.change.policy.has_standing_text() {
            return None;
        }
        let mut paths = Vec::new();
        for (path, _) in self.change.desired.iter().filter(|(_, output)| output.is_standing_text()) {
            paths.push(target.absolute(path));
        }
        let own: HashSet<_> = paths.iter().map(|path| self.after.real(path)).collect();
        let mut files = self.view(self.after).instructions(Search::Among(&paths));
        files.retain(|file| own.contains(&file.file.real) || self.is_another_homes(target, file));

        let arrived: Vec<_> = files.iter().filter(|file| holds_text(file)).collect();
        let title = &self.spec.title;
        if arrived.len() > 1 {
            let ways: Vec<_> = arrived.iter().map(|file| self.way_of(file)).collect();
            let message = format!("{title} gets the routing text {} times: {}", ways.len(), ways.join("; "));
            let help = "no other place reaches every host; this costs tokens and does no other harm";
            return Some(Diagnostic::note(Code::SentTwice, message).help(help));
        }
        if !arrived.is_empty() {
            return None;
        }
        let cause = match files.first().map(|file| (self.change.tree.show(&file.path), &file.state)) {
            Some((path, State::Hidden { by })) => {
                format!(": {} takes the place of {path}", self.change.tree.show(by))
            }
            Some((path, State::Dropped { reason })) => format!(": it passes over {path}, since {reason}"),
            Some((path, State::Cut { bytes })) => format!(": it reads only {bytes} bytes of {path}"),
            _ => String::new(),
        };
        let help = self.pointer_to_loads();
        Some(
            Diagnostic::error(Code::NotLoaded, format!("{title} does not get the routing text{cause}"))
                .help(help),
        )
    }

    pub(super) fn pointer_to_loads(&self) -> String {
        format!("`rolecast explain --host {} --loads` shows what it reads, and what hides what", self.name)
    }

    /// Under `install`, a host may also read the block that another host's home gets.
    fn is_another_homes(&self, target: &Target<'_>, file: &Instruction) -> bool {
        let output = target.relative(&file.path).and_then(|path| self.change.desired.get(&path));
        let is_rule = output.is_some_and(|output| output.item().is_some());
        target.in_home && holds_text(file) && !is_rule
    }

    fn way_of(&self, file: &Instruction) -> String {
        let path = self.change.tree.show(&file.path);
        match &file.imported_by {
            Some(importer) => format!("{path} through {}", self.change.tree.show(importer)),
            None => path,
        }
    }
}

/// The user's own words among what is sent of a file.
fn words(file: &Instruction) -> String {
    users_text(&file.path, &file.file.text, file.sent_text().len())
}

/// Whether all of a standing text is among what is sent of a file. A file of Rolecast's that ends in an
/// import only points to one.
pub fn holds_text(file: &Instruction) -> bool {
    let sent = file.sent_text();
    if recognise::starts_with_mark(sent.as_bytes()) {
        return !sent.lines().next_back().is_some_and(|line| line.starts_with('@'));
    }
    matches!(Markers::of(&file.path.to_string_lossy()).find(sent), Ok(Some(_)))
}
