//! The part of the lock that pins the layers from git, and the comparison of their copies with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Hash, unreadable};
use crate::base::diagnostic::Diagnostic;
use crate::base::inputs::File;
use crate::base::path::{self, RelPath};
use crate::policy::remote::Remote;

/// How a pin names the default branch.
const DEFAULT_REF: &str = "HEAD";

/// Files below `rolecast.vendor/`, by their paths from the policy's folder.
pub type Copies = BTreeMap<String, File>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pins {
    /// A folder has several only after a merge.
    pub layers: BTreeSet<Pin>,
    files: BTreeSet<PinnedFile>,
}

/// One repository at one ref.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pin {
    pub folder: String,
    pub commit: String,
    /// Of all the files together, so that a merge of two commits' files passes for neither.
    hash: Hash,
    pub reference: String,
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct PinnedFile {
    path: String,
    hash: Hash,
    executable: bool,
}

/// How the copies differ from what was fetched.
#[derive(Debug, Default, PartialEq)]
pub struct Alterations {
    pub edited: Vec<String>,
    pub added: Vec<String>,
    pub missing: Vec<String>,
    /// The folders in which each file is one that was fetched, but not all from one commit.
    pub mixed: Vec<String>,
}

impl Pins {
    pub fn is_empty(&self) -> bool {
        self.layers.is_empty()
    }

    /// Pins those of `copies` that are in the folder of `remote`.
    pub fn add(&mut self, remote: &Remote, commit: &str, copies: &Copies) {
        let folder = remote.folder();
        let files: Vec<_> = files_in(&folder, copies).collect();
        self.layers.insert(Pin {
            hash: hash_of_all(&files),
            commit: commit.to_owned(),
            reference: remote.reference().unwrap_or(DEFAULT_REF).to_owned(),
            url: remote.url().to_owned(),
            folder,
        });
        self.files.extend(files);
    }

    pub fn of_folder(&self, folder: &str) -> Option<&Pin> {
        self.layers.iter().find(|pin| pin.folder == folder)
    }

    /// The pin of the same repository at another ref, which none of `in_use` has.
    pub fn superseded_by(&self, remote: &Remote, in_use: &[Remote]) -> Option<&Pin> {
        let is_in_use = |pin: &Pin| in_use.iter().any(|other| other.folder() == pin.folder);
        self.layers.iter().find(|pin| pin.url == remote.url() && !is_in_use(pin))
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.path.as_str())
    }

    /// The paths of the files that were fetched with an executable bit.
    pub fn executables(&self) -> BTreeSet<&str> {
        self.files.iter().filter(|file| file.executable).map(|file| file.path.as_str()).collect()
    }

    /// What was altered, and the pins that are left once each merge is settled by what the folder holds.
    /// `has_modes` is false on a system that has no executable bit.
    pub fn compare(&self, copies: &Copies, has_modes: bool) -> (Alterations, Pins) {
        let mut alterations = Alterations::default();
        let mut settled = Pins::default();
        let pinned_paths: BTreeSet<_> = self.paths().collect();
        for (path, file) in copies {
            let found = PinnedFile::of(path, file);
            // Some file systems call every file executable, so only the loss of that bit counts.
            let modes = [found.executable, !found.executable && !has_modes];
            let pinned = modes.map(|executable| PinnedFile { executable, ..found.clone() });
            if let Some(pinned) = pinned.into_iter().find(|pinned| self.files.contains(pinned)) {
                settled.files.insert(pinned);
            } else if pinned_paths.contains(path.as_str()) {
                alterations.edited.push(path.clone());
            } else {
                alterations.added.push(path.clone());
            }
        }

        let folders: BTreeSet<_> = self.layers.iter().map(|pin| pin.folder.as_str()).collect();
        for folder in folders {
            let files: Vec<_> =
                settled.files.iter().filter(|file| is_in(folder, &file.path)).cloned().collect();
            let hash = hash_of_all(&files);
            if let Some(pin) = self.layers.iter().find(|pin| pin.folder == folder && pin.hash == hash) {
                settled.layers.insert(pin.clone());
                continue;
            }
            let is_missing = |path: &&&str| is_in(folder, path) && !copies.contains_key(**path);
            alterations.missing.extend(pinned_paths.iter().filter(is_missing).map(|path| path.to_string()));
            let mut named = alterations.edited.iter().chain(&alterations.added).chain(&alterations.missing);
            if !named.any(|path| is_in(folder, path)) {
                alterations.mixed.push(folder.to_owned());
            }
        }
        (alterations, settled)
    }

    /// Reads `FOLDER COMMIT HASH REF URL`.
    pub(super) fn parse_layer(&mut self, fields: &str) -> Result<(), Diagnostic> {
        let [folder, commit, hash, reference, url] = fields.splitn(5, ' ').collect::<Vec<_>>()[..] else {
            return Err(unreadable());
        };
        self.layers.insert(Pin {
            folder: vendor_path(folder)?,
            commit: commit.to_owned(),
            hash: hash.parse()?,
            reference: reference.to_owned(),
            url: url.to_owned(),
        });
        Ok(())
    }

    /// Reads `HASH MODE PATH`.
    pub(super) fn parse_copy(&mut self, fields: &str) -> Result<(), Diagnostic> {
        let [hash, mode @ ("644" | "755"), path] = fields.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            return Err(unreadable());
        };
        self.files.insert(PinnedFile {
            path: vendor_path(path)?,
            hash: hash.parse()?,
            executable: mode == "755",
        });
        Ok(())
    }
}

impl PinnedFile {
    fn of(path: &str, file: &File) -> PinnedFile {
        PinnedFile { path: path.to_owned(), hash: Hash::of(&file.bytes), executable: file.executable }
    }
}

fn files_in(folder: &str, copies: &Copies) -> impl Iterator<Item = PinnedFile> {
    copies.iter().filter(move |(path, _)| is_in(folder, path)).map(|(path, file)| PinnedFile::of(path, file))
}

fn is_in(folder: &str, path: &str) -> bool {
    path::vendor_folder(path) == Some(folder)
}

fn hash_of_all(files: &[PinnedFile]) -> Hash {
    let lines: String = files.iter().map(|file| format!("{file}\n")).collect();
    Hash::of(lines.as_bytes())
}

fn vendor_path(path: &str) -> Result<String, Diagnostic> {
    if path::vendor_folder(path).is_none() {
        return Err(unreadable());
    }
    Ok(RelPath::new(path)?.to_string())
}

/// Git sees a conflict in changes to neighbouring lines, so a blank line comes before each layer.
impl fmt::Display for Pins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut by_folder: BTreeMap<_, String> = BTreeMap::new();
        for Pin { folder, commit, hash, reference, url } in &self.layers {
            *by_folder.entry(Some(folder.as_str())).or_default() +=
                &format!("layer {folder} {commit} {hash} {reference} {url}\n");
        }
        for file in &self.files {
            *by_folder.entry(path::vendor_folder(&file.path)).or_default() += &format!("copy {file}\n");
        }
        for lines in by_folder.values() {
            write!(f, "\n{lines}")?;
        }
        Ok(())
    }
}

impl fmt::Display for PinnedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.hash, if self.executable { "755" } else { "644" }, self.path)
    }
}

/// As a [`Remote`] is shown.
impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reference.as_str() {
            DEFAULT_REF => f.write_str(&self.url),
            reference => write!(f, "{} ({reference})", self.url),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::source::{Origin, Source};
    use crate::plan::lock::Lock;

    fn remote() -> Remote {
        Remote::new("../our agents", &Origin::File("rolecast.yaml".to_owned()), None).unwrap()
    }

    fn random_copies(rng: &mut fastrand::Rng) -> Copies {
        let mut copies = Copies::new();
        for name in ["a.yaml", "roles/b c.md", "skills/d/run.sh", "é"] {
            if name == "a.yaml" || rng.bool() {
                let bytes = format!("line\n{}\n", rng.u8(..2)).into_bytes();
                let file = File { bytes, executable: name.ends_with(".sh"), ..File::default() };
                copies.insert(format!("{}/{name}", remote().folder()), file);
            }
        }
        copies
    }

    fn lock_text(commit: &str, copies: &Copies) -> String {
        let mut lock = Lock::default();
        lock.pins.add(&remote(), commit, copies);
        lock.to_string()
    }

    #[test]
    fn a_merged_lock_accepts_the_files_of_either_side_and_no_others() {
        for seed in 0..500 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let (ours, theirs, found) = (random_copies(rng), random_copies(rng), random_copies(rng));
            let (our_text, their_text) = (lock_text("1", &ours), lock_text("2", &theirs));
            let merged = format!("<<<<<<< ours\n{our_text}=======\n{their_text}>>>>>>> theirs\n");
            let lock = Lock::parse(&Source::file("rolecast.lock", merged)).unwrap();

            let mut checked_out = found.clone();
            for file in checked_out.values_mut() {
                file.bytes = String::from_utf8_lossy(&file.bytes).replace('\n', "\r\n").into_bytes();
            }
            let (alterations, pins) = lock.pins.compare(&checked_out, true);
            let is_fetched = found == ours || found == theirs;
            assert_eq!(alterations == Alterations::default(), is_fetched, "seed {seed}: {alterations:?}");
            if is_fetched {
                let expected = if found == ours { our_text } else { their_text };
                assert_eq!(Lock { pins, ..Lock::default() }.to_string(), expected, "seed {seed}");
            }
        }
    }

    #[test]
    fn a_lost_executable_bit_is_an_edit_only_where_files_have_one() {
        let path = format!("{}/run.sh", remote().folder());
        let copies = |executable| Copies::from([(path.clone(), File { executable, ..File::default() })]);
        let is_intact = |fetched, found, has_modes| {
            let mut pins = Pins::default();
            pins.add(&remote(), "1", &copies(fetched));
            pins.compare(&copies(found), has_modes) == (Alterations::default(), pins.clone())
        };
        assert!(!is_intact(true, false, true));
        assert!(is_intact(true, false, false));
        assert!(is_intact(false, true, true));
    }
}
