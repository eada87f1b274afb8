//! Mirrors: folders, skills above all, that are copied to each host's place for them.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::{Layers, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::folder_glob::FolderGlob;
use crate::base::inputs::{Ignored, Inputs, Original, Originals};
use crate::base::path::{VENDOR, file_name};
use crate::base::source::Place;
use crate::base::text;
use crate::pack::Pack;

/// The most that all mirrored folders may hold together.
const MAX_BYTES: usize = 512 << 20;

/// The kind of mirror whose copies a host lists by name.
pub const SKILLS: &str = "skills";

/// The file that makes a folder a skill.
pub const SKILL_FILE: &str = "SKILL.md";

pub struct Mirror {
    /// Such as `skills`. A host's pack says where each kind goes.
    pub kind: String,
    shared: Folders,
    variants: IndexMap<String, Folders>,
}

/// By the folder's own name.
type Folders = BTreeMap<String, Folder>;

pub struct Folder {
    /// Relative to the policy's folder.
    pub path: String,
    pub files: Vec<Copied>,
}

pub struct Copied {
    /// Relative to the folder.
    pub path: String,
    pub bytes: Arc<[u8]>,
    pub executable: bool,
    pub ignored: Option<Ignored>,
}

/// Whether a file or folder of this name differs between checkouts or is another repository's. No glob
/// reaches into it, and it is never copied.
pub fn is_litter(name: &str) -> bool {
    [".git", ".DS_Store", "Thumbs.db", "__pycache__", "node_modules", VENDOR].contains(&name)
}

/// Whether a path looks like an editor's swap, lock or backup file.
pub fn is_editor_file(path: &str) -> bool {
    let name = file_name(path);
    let ending = name.rsplit('.').next().unwrap_or_default();
    let is_swap = name.starts_with('.') && ending.len() == 3 && ending.starts_with("sw");
    let is_emacs_file = name.starts_with(".#") || name.starts_with('#') && name.ends_with('#');
    is_swap || is_emacs_file || name.ends_with('~') || name.ends_with(".swp") || name.ends_with(".kate-swp")
}

/// What a glob of a layer from git takes among `files`, which are below its root. They are all shared
/// already, so no ignore rule or mode in the project can keep one back.
pub fn fetched_originals(files: Vec<String>, glob: &FolderGlob) -> Originals {
    let mut originals = Originals::default();
    for path in files {
        if glob.takes(&path) && !path.split('/').any(|name| is_litter(name) || is_editor_file(name)) {
            originals.files.push(Original { path, ignored: None, staged: None });
        }
    }
    originals
}

impl Mirror {
    /// The folders that a host gets, by name: its variants, and the shared ones that have none.
    pub fn folders(&self, host: &str) -> BTreeMap<&String, &Folder> {
        self.shared.iter().chain(self.variants.get(host).into_iter().flatten()).collect()
    }
}

pub fn read(
    written: &IndexMap<String, syntax::Mirror>,
    hosts: &[Arc<Pack>],
    layers: &Layers,
    inputs: &dyn Inputs,
    problems: &mut Diagnostics,
) -> Vec<Mirror> {
    let mut kinds = IndexSet::new();
    for spec in hosts.iter().filter_map(|pack| pack.spec()) {
        kinds.extend(spec.mirrors.keys());
    }
    let mut reader = MirrorReader { layers, inputs, problems, bytes: 0 };
    let mut mirrors = Vec::new();
    for (name, mirror) in written {
        let kind = match text::pick("kind of mirror", name, kinds.iter().copied()) {
            Ok(kind) => kind.to_owned(),
            Err(unknown) => {
                reader.problems.push(unknown.at(layers.place(&["mirrors", name]).key()));
                continue;
            }
        };
        let shared = reader.folders(&mirror.from, &["mirrors", name, "from"]);
        let mut variants = IndexMap::new();
        for (host, globs) in &mirror.hosts {
            variants.insert(host.clone(), reader.folders(globs, &["mirrors", name, "hosts", host]));
        }
        mirrors.push(Mirror { kind, shared, variants });
    }
    mirrors
}

struct MirrorReader<'a> {
    layers: &'a Layers,
    inputs: &'a dyn Inputs,
    problems: &'a mut Diagnostics,
    /// What has been read so far, for all mirrors.
    bytes: usize,
}

impl MirrorReader<'_> {
    fn folders(&mut self, globs: &[String], key: &[&str]) -> Folders {
        let mut folders = Folders::new();
        for (index, glob) in globs.iter().enumerate() {
            let place = self.layers.place(&[key, &[&index.to_string()]].concat());
            if let Err(problems) = self.add(glob, &place, &mut folders) {
                self.problems.extend(problems.or_at(&place));
            }
        }
        folders
    }

    /// Adds the folders that match the glob written at `place`.
    fn add(&mut self, written: &str, place: &Place, folders: &mut Folders) -> Result<()> {
        let glob = FolderGlob::new(&place.source.origin, written)?;
        let originals = self.inputs.originals(&glob)?;
        if originals.root_is_private {
            let message = format!("{} is private, so nothing in it can be copied", glob.root);
            let help = "git ignores it, or only you can read it; `git add --force` shares it";
            return Err(Diagnostic::error(Code::MissingSource, message).help(help).into());
        }
        if originals.files.is_empty() {
            let message = format!("`{written}` matches no folder with files in it");
            let help = "a glob names the folders to copy, as in `skills/*`; what git ignores is left out";
            self.problems.push(Diagnostic::warning(Code::EmptyMirror, message).at(place.clone()).help(help));
        }
        if !originals.private.is_empty() {
            let paths: Vec<_> = originals.private.iter().map(|path| glob.path_of(path)).collect();
            let message = format!("the mirror leaves out what is private: {}", text::names(&paths));
            let help = "that is what git ignores or filters, or does not track and only you can read, and any link to it";
            self.problems.push(
                Diagnostic::warning(Code::PrivateFile, message).at(place.clone()).help(help).about(paths),
            );
        }
        for original in originals.files {
            self.add_file(&glob, original, folders)?;
        }
        Ok(())
    }

    fn add_file(&mut self, glob: &FolderGlob, original: Original, folders: &mut Folders) -> Result<()> {
        let Some(matched) = glob.folder_of(&original.path) else { return Ok(()) };
        let path = glob.path_of(matched);
        let name = file_name(&path).to_owned();
        let folder = folders.entry(name).or_insert_with(|| Folder { path: path.clone(), files: Vec::new() });
        if folder.path != path {
            let message = format!("{} and {path} would be copied to the same place", folder.path);
            return Err(Diagnostic::error(Code::OutputClash, message).into());
        }
        let file = glob.path_of(&original.path);
        let mut content = self.inputs.read(&file)?.unwrap_or_default();
        if let Some(staged) = original.staged {
            // A checkout may have other line endings than the index.
            if String::from_utf8_lossy(&content.bytes).lines().ne(String::from_utf8_lossy(&staged).lines()) {
                let message = format!("the copies of {file} leave out your local changes to it");
                let help = "git is told to overlook them, so the copies get what git has";
                self.problems.push(Diagnostic::warning(Code::PrivateFile, message).help(help).about([file]));
            }
            content.bytes = staged;
        }
        self.bytes += content.bytes.len();
        if self.bytes > MAX_BYTES {
            let message = format!("past the limit of {} MiB of mirrored files", MAX_BYTES >> 20);
            return Err(Diagnostic::error(Code::PastLimit, message).into());
        }
        folder.files.push(Copied {
            path: original.path[matched.len()..].trim_start_matches('/').to_owned(),
            bytes: content.bytes.into(),
            executable: content.executable,
            ignored: original.ignored,
        });
        Ok(())
    }
}
