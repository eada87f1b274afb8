//! Hashes that stand for ids and paths, so that repeats can be found without keeping any text.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};
use std::path::{Component, Path};

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub type Fingerprints = HashSet<u64, BuildHasherDefault<FastHasher>>;
pub type ByFingerprint<T> = HashMap<u64, T, BuildHasherDefault<FastHasher>>;

/// These tables are used for most lines of a log, and the default hasher is several times slower.
#[derive(Default)]
pub struct FastHasher(u64);

impl Hasher for FastHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxh3_64_with_seed(bytes, self.0);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// One fingerprint for several ids together.
pub fn of_ids(ids: &[&str]) -> u64 {
    let mut hasher = FastHasher::default();
    for id in ids {
        hasher.write(id.as_bytes());
    }
    hasher.finish()
}

/// The fingerprint of a file, which is the same whether its path is relative, absolute or has `..` in it.
pub fn of_path(cwd: impl AsRef<Path>, path: &str) -> u64 {
    let full_path = cwd.as_ref().join(path);
    let mut components = Vec::new();
    for component in full_path.components() {
        if component == Component::ParentDir {
            components.pop();
        } else {
            components.push(component);
        }
    }
    let mut hasher = FastHasher::default();
    for component in components {
        hasher.write(component.as_os_str().as_encoded_bytes());
    }
    hasher.finish()
}
