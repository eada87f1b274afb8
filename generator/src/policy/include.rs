//! `include`: finds the files that each hold one role.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::additions;
use super::layers::child;
use super::role_file::RoleFile;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::folder_glob::{self, FolderGlob};
use crate::base::inputs::Inputs;
use crate::base::source::{Place, Source};
use crate::base::text;
use crate::format::yaml::{self, Budget};

/// The role files that a layer includes, by the lower case of their ids. They are in the order of the
/// globs, and for one glob in the order of their paths.
pub(super) fn read(
    layer: &Arc<Source>,
    keys: &Value,
    inputs: &dyn Inputs,
    budget: &Budget,
    warnings: &mut Diagnostics,
) -> Result<IndexMap<String, RoleFile>> {
    let Some(written) = child(keys, "include").filter(|written| !written.is_null()) else {
        return Ok(IndexMap::new());
    };
    if additions::is_addition(written) {
        let problem = Diagnostic::error(Code::BadValue, "`include` takes no `append` or `prepend`");
        let help = "list the globs themselves: a base's roles stay, whatever this file includes";
        return Err(problem.at(Place::value(layer, &["include"])).help(help).into());
    }
    let entries: Vec<String> =
        yaml::shape(written.clone(), &|path| Place::value(layer, &[&["include"], path].concat()))?;
    let place_of = |index: usize| Place::value(layer, &["include", &index.to_string()]);

    let mut problems = Diagnostics::default();
    let mut exceptions = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        if let Some(glob) = entry.strip_prefix('!') {
            let exception = FolderGlob::of_markdown(&layer.origin, glob, Vec::new());
            exceptions.extend(problems.keep(exception.map_err(|problem| problem.at(place_of(index)))));
        }
    }

    let mut reader = Reader { inputs, budget, exceptions, files: IndexMap::new(), problems };
    for (index, entry) in entries.iter().enumerate() {
        if !entry.starts_with('!') {
            let place = place_of(index);
            let result = reader.add_entry(entry, &place);
            reader.problems.keep(result.map_err(|problems| problems.or_at(&place)));
        }
    }
    reader.problems.stop_on_error()?;
    warnings.extend(reader.problems);
    Ok(reader.files)
}

struct Reader<'a> {
    inputs: &'a dyn Inputs,
    budget: &'a Budget,
    exceptions: Vec<FolderGlob>,
    files: IndexMap<String, RoleFile>,
    problems: Diagnostics,
}

impl Reader<'_> {
    fn add_entry(&mut self, entry: &str, place: &Place) -> Result<()> {
        let glob = FolderGlob::of_markdown(&place.source.origin, entry, self.exceptions.clone())?;
        if glob.has_wildcard() {
            return self.add_matches(entry, &glob, place);
        }
        if !folder_glob::is_markdown(&glob.root) {
            let help = if entry.ends_with(".yaml") || entry.ends_with(".yml") {
                "`extends` lays a policy over another".to_owned()
            } else {
                format!("for the roles in a folder, write `{}/*.md`", entry.trim_end_matches('/'))
            };
            let message = format!("`{entry}` is not a Markdown file");
            return Err(Diagnostic::error(Code::BadValue, message).help(help).into());
        }
        let source = self.source(&glob.root, None)?;
        self.add(source, place)
    }

    fn add_matches(&mut self, entry: &str, glob: &FolderGlob, place: &Place) -> Result<()> {
        let matches = self.inputs.originals(glob)?;
        if !matches.private.is_empty() {
            let paths: Vec<_> = matches.private.iter().map(|path| glob.path_of(path)).collect();
            let message = format!("`include` leaves out what is private: {}", text::names(&paths));
            let help =
                "that is what git filters, or does not track and only you can read; `git add` shares it";
            let warning = Diagnostic::warning(Code::PrivateFile, message).help(help).about(paths);
            self.problems.push(warning.at(place.clone()));
        }
        let mut has_role = false;
        for original in matches.files {
            let source = match self.source(&glob.path_of(&original.path), original.staged) {
                Ok(source) if RoleFile::is_readme(&source) => continue,
                source => source,
            };
            has_role = true;
            match source.and_then(|source| self.add(source, place)) {
                // All the other files would be past the limit as well.
                Err(problems) if problems.0[0].code == Code::PastLimit => return Err(problems),
                Err(problems) => self.problems.extend(problems.or_at(place)),
                Ok(()) => {}
            }
        }
        if has_role {
            return Ok(());
        }
        // To go on would remove the outputs of all the roles that a slip in the glob has lost.
        let help = "a glob is relative to the file that has it, and passes over what git ignores";
        Err(Diagnostic::error(Code::MissingFile, format!("`{entry}` matches no role's file"))
            .help(help)
            .into())
    }

    /// `staged` is what git has of the file, if it is told to overlook what is on the disk.
    fn source(&mut self, path: &str, staged: Option<Vec<u8>>) -> Result<Arc<Source>> {
        let Some(file) = self.inputs.read(path)? else {
            return Err(Diagnostic::error(Code::MissingFile, format!("there is no file {path}")).into());
        };
        let on_disk = Source::decode(path, file.bytes)?;
        let Some(staged) = staged else { return Ok(on_disk) };
        let staged = Source::decode(path, staged)?;
        if staged.text != on_disk.text {
            let message = format!("the role in {path} is rendered without your local changes");
            let help = "git is told to overlook them, so the outputs get what git has";
            self.problems.push(Diagnostic::warning(Code::PrivateFile, message).help(help).about([path]));
        }
        Ok(staged)
    }

    fn add(&mut self, source: Arc<Source>, place: &Place) -> Result<()> {
        let id = RoleFile::id_of(&source).to_lowercase();
        let Some(other) = self.files.get(&id) else {
            self.files.insert(id, RoleFile::read(source, self.budget)?);
            return Ok(());
        };
        // Two globs may match one file.
        if *other.origin() == source.origin {
            return Ok(());
        }
        let message = format!("{} and {} both hold the role `{}`", other.origin(), source.origin, other.id);
        let help = format!(
            "a file's stem is its role's name: rename one, or leave it out with `\"!{}\"`",
            below_layer(&source, place)
        );
        Err(Diagnostic::error(Code::Duplicate, message).help(help).into())
    }
}

/// A role file's path as the layer at `place` would write it.
fn below_layer<'a>(file: &'a Source, place: &Place) -> &'a str {
    let path = file.origin.file().unwrap_or_default();
    let folder = place.source.origin.resolve("").unwrap_or_default();
    path.strip_prefix(&format!("{folder}/")).unwrap_or(path)
}
