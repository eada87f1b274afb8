//! On macOS and Windows, an output whose name has changed only in letter case is still the old file.
//! Taken for two files, the new one would be somebody else's, and deleting the old would delete both.

use std::collections::HashMap;

use super::Disk;
use super::lock::Lock;
use crate::base::path::RelPath;
use crate::render::output::Desired;

/// For each wanted path that is such a file, the name that the lock has for it.
pub(super) fn old_spellings<'a>(
    desired: &'a Desired,
    lock: &'a Lock,
    disk: &dyn Disk,
) -> HashMap<&'a RelPath, &'a RelPath> {
    let mut unwanted = HashMap::new();
    for path in lock.records.keys().filter(|&path| !desired.contains_key(path)) {
        unwanted.insert(path.as_str().to_lowercase(), path);
    }
    let mut spellings = HashMap::new();
    if unwanted.is_empty() {
        return spellings;
    }
    for path in desired.keys() {
        if let Some(&old) = unwanted.get(&path.as_str().to_lowercase())
            && disk.is_same_file(old, path)
        {
            spellings.insert(path, old);
        }
    }
    spellings
}
