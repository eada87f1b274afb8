//! Follows the `@path` mentions in instruction files.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::instructions::Arrived;
use super::{HostView, Instruction, State};
use crate::format::markdown;
use crate::pack::{ImportKind, Imports};

/// Files that import each other many times over would otherwise take for ever on a host that pastes.
const MAX_IMPORTS: usize = 1_000;

/// The way down from one file.
struct Descent<'s> {
    rules: &'s Imports,
    /// The real files that are not imported again.
    seen: &'s mut HashSet<PathBuf>,
    found: Vec<Instruction>,
}

impl HostView<'_> {
    /// All that a file imports, directly or not.
    pub(super) fn imports_of(&self, top: &Instruction, arrived: &mut Arrived) -> Vec<Instruction> {
        let Some(rules) = &self.spec.instructions.imports else { return Vec::new() };
        if top.source.no_imports || !top.file.text.contains('@') {
            return Vec::new();
        }
        let mut seen_in_this_file = HashSet::new();
        let seen = match rules.counts_as {
            ImportKind::File => &mut arrived.files,
            ImportKind::Part => {
                seen_in_this_file.insert(top.file.real.clone());
                &mut seen_in_this_file
            }
            ImportKind::Text => &mut seen_in_this_file,
        };
        let mut descent = Descent { rules, seen, found: Vec::new() };
        self.descend(top, 1, &mut descent);
        descent.found
    }

    fn descend(&self, from: &Instruction, hop: usize, descent: &mut Descent<'_>) {
        let rules = descent.rules;
        let origin = if rules.from_target { &from.file.real } else { &from.path };
        let folder = origin.parent().unwrap_or(origin);
        for mention in mentions(&from.file.text, rules) {
            if mention.starts_with("~/") && !rules.home_roams || descent.found.len() >= MAX_IMPORTS {
                continue;
            }
            let Some(path) = self.site.resolve(folder, mention) else { continue };
            let Some(file) = self.reader.read(&path) else { continue };
            if descent.seen.contains(&file.real) {
                continue;
            }
            let state = if hop > rules.hops {
                State::Dropped { reason: format!("the host follows only {} imports in a row", rules.hops) }
            } else if !self.is_in_reach(rules, from, &file.real) {
                State::Dropped { reason: "it is outside the folder that imports may come from".to_owned() }
            } else if self.is_excluded(&path) {
                self.excluded()
            } else {
                State::Loaded
            };
            let imported =
                Instruction { path, file, state, imported_by: Some(from.path.clone()), ..from.clone() };
            descent.found.push(imported.clone());
            if imported.state == State::Loaded {
                descent.seen.insert(imported.file.real.clone());
                self.descend(&imported, hop + 1, descent);
                // Pasted text is kept only from coming round to itself.
                if rules.counts_as == ImportKind::Text {
                    descent.seen.remove(&imported.file.real);
                }
            }
        }
    }

    fn is_in_reach(&self, rules: &Imports, from: &Instruction, real: &Path) -> bool {
        let bound = if from.in_home {
            if rules.home_roams {
                return true;
            }
            self.site.main_home.as_ref()
        } else if rules.below_start {
            self.site.start()
        } else {
            self.site.layers.iter().find(|layer| !layer.is_home())
        };
        let Some(layer) = bound else { return false };
        let mut folder = layer.folder.as_path();
        // A file beside the repository belongs to no project, so its own folder is the bound.
        if self.spec.instructions.beside_repository && !from.in_home && !from.path.starts_with(folder) {
            folder = folder.parent().unwrap_or(folder);
        }
        real.starts_with(self.reader.real(folder))
    }
}

/// The paths after each `@` that starts a word outside code.
fn mentions<'t>(text: &'t str, rules: &Imports) -> Vec<&'t str> {
    let mut starts = Vec::new();
    for (at, _) in text.match_indices('@') {
        let before = text[..at].trim_start_matches('\u{feff}');
        if before.is_empty()
            || before.ends_with(char::is_whitespace)
            || rules.after_bracket && before.ends_with('(')
        {
            starts.push(at);
        }
    }
    if starts.is_empty() {
        return Vec::new();
    }

    let mut passed_over: Vec<_> = markdown::fences(text).into_iter().map(|fence| fence.range).collect();
    if rules.skips_comments {
        passed_over.extend(comments(text));
    }
    let mut paths = Vec::new();
    for at in starts {
        if passed_over.iter().any(|range| range.contains(&at)) || is_in_code_span(text, at) {
            continue;
        }
        let mut path = text[at + 1..].split(char::is_whitespace).next().unwrap_or_default();
        if rules.trims_punctuation {
            path = path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
        }
        if !path.is_empty() {
            paths.push(path);
        }
    }
    paths
}

fn is_in_code_span(text: &str, at: usize) -> bool {
    let line_start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[line_start..].lines().next().unwrap_or_default();
    markdown::code_spans(line).iter().any(|span| span.contains(&(at - line_start)))
}

fn comments(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut done = 0;
    while let Some(start) = text[done..].find("<!--")
        && let Some(length) = text[done + start..].find("-->")
    {
        ranges.push(done + start..done + start + length);
        done += start + length + "-->".len();
    }
    ranges
}
