//! Takes the files for a run from the view of what the host loads.

use std::path::Path;

use super::{FileKind, HostFile, Setup, USER_LAYER, guard_rules_path, is_yaml, join, parse};
use crate::base::diagnostic::Result;
use crate::format::Format;
use crate::host::view::{HostView, Reader, Search, SeenFile, State};
use crate::render::output::Output;
use crate::system::with_slashes;

/// An import can name any file, such as the host's own settings. Only these are known to run nothing.
const TEXT_ENDINGS: [&str; 3] = ["md", "mdc", "txt"];

impl Setup<'_> {
    /// The settings files are in the host's order of precedence, weakest first.
    pub(super) fn gather(&self, view: &HostView<'_>, reader: &dyn Reader) -> Result<Vec<HostFile>> {
        let mut files = Vec::new();
        for agent in view.agents(&[])? {
            // A file with another ending is no role to the host, and might be a script that it runs.
            if let Some((path, file)) = &agent.source
                && self
                    .program_agents()
                    .is_some_and(|agents| path.to_string_lossy().ends_with(&agents.suffix))
            {
                self.add(&mut files, path, file, FileKind::Role);
            }
        }
        for settings in &view.settings {
            self.add(&mut files, &settings.path, &settings.file, FileKind::Settings);
        }
        for hooks in view.hook_files() {
            self.add(&mut files, &hooks.path, &hooks.file, FileKind::Hooks);
        }
        for (index, folder) in self.layers.iter().enumerate() {
            let Some(name) = guard_rules_path(&self.probe, index != USER_LAYER) else { continue };
            let path = join(folder, name);
            if let Some(file) = reader.read(&path) {
                self.add(&mut files, &path, &file, FileKind::GuardRules);
            }
        }
        for instruction in view.instructions(Search::Everywhere) {
            let ending = instruction.path.extension().unwrap_or_default();
            let is_out_of_reach = instruction.imported_by.is_some() && instruction.state != State::Loaded;
            if TEXT_ENDINGS.iter().any(|text| ending == *text) && !is_out_of_reach {
                self.add(&mut files, &instruction.path, &instruction.file, FileKind::Instructions);
            }
        }
        if !self.probe.is_builtin() {
            self.add_other_outputs(&mut files, reader);
        }
        Ok(files)
    }

    /// A project's pack need not say all that its host reads, so whatever it renders is taken too.
    fn add_other_outputs(&self, files: &mut Vec<HostFile>, reader: &dyn Reader) {
        for (name, output) in self.subject.desired {
            if !self.is_packs_output(name.as_str()) {
                continue;
            }
            let path = join(self.subject.tree.dir(), name.as_str());
            let kind = if matches!(output, Output::Keys(_)) { FileKind::Settings } else { FileKind::Other };
            if let Some(file) = reader.read(&path) {
                self.add(files, &path, &file, kind);
            }
        }
    }

    /// A file is left out if it cannot be read, or has no place in a scratch copy.
    fn add(&self, files: &mut Vec<HostFile>, path: &Path, file: &SeenFile, kind: FileKind) {
        let Some((layer, name)) = self.place_of(path, kind) else { return };
        if file.failure.is_some() || files.iter().any(|other| other.path == path) {
            return;
        }
        let holds_keys = matches!(kind, FileKind::Settings | FileKind::Hooks);
        let format = match Format::of(&name) {
            Format::Text if !is_yaml(&name) && !holds_keys && path.extension().is_some() => {
                Format::Frontmatter
            }
            format => format,
        };
        files.push(HostFile {
            is_output: layer == self.output_layer && self.subject.desired.contains_key(name.as_str()),
            layer,
            name,
            path: path.to_owned(),
            shown: self.show(path),
            kind,
            text: file.text.clone(),
            is_link: file.is_link,
            format,
            document: parse(format, &file.text),
        });
    }

    /// The layer that a file is in, and its name there.
    fn place_of(&self, path: &Path, kind: FileKind) -> Option<(usize, String)> {
        let around = self.layers.iter().enumerate().filter(|(_, folder)| path.starts_with(folder));
        // A role's `path` may lead below the policy's folder, into another layer.
        let among_outputs = around.clone().find(|&(layer, folder)| {
            let name = with_slashes(path.strip_prefix(folder).unwrap_or(path));
            layer == self.output_layer && self.subject.desired.contains_key(name.as_str())
        });
        if let Some((layer, folder)) =
            among_outputs.or(around.max_by_key(|(_, folder)| folder.iter().count()))
        {
            return Some((layer, with_slashes(path.strip_prefix(folder).ok()?)));
        }
        // A text from elsewhere in the user's home gets the same place in the scratch home.
        let below = path.strip_prefix(self.site.users_home.as_ref()?).ok()?;
        let depth = self.program_spec().home.as_ref()?.default.split('/').count();
        if kind != FileKind::Instructions {
            return None;
        }
        Some((USER_LAYER, "../".repeat(depth) + &with_slashes(below)))
    }
}
