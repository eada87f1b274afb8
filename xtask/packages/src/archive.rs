//! The archive, for people and for the GitHub action. `action/install.sh` knows its name and its layout.

use std::path::{Path, PathBuf};

use crate::bundle::{self, Entry};
use crate::{README, Release, Result, license_files};

const CHANGELOG: &str = include_str!("../../../CHANGELOG.md");

pub fn write(release: &Release, folder: &Path) -> Result<PathBuf> {
    let mut entries = vec![
        Entry::program(release.platform.binary_name(), &release.binary),
        Entry::text("rolecast.1", &release.man_page),
        Entry::text("README.md", README),
        Entry::text("CHANGELOG.md", CHANGELOG),
    ];
    entries.extend(license_files(""));
    for (file_name, script) in &release.completions {
        entries.push(Entry::text(format!("completions/{file_name}"), script));
    }
    let name = format!("rolecast-{}-{}", release.version, release.platform.target);
    let path = folder.join(format!("{name}.tar.gz"));
    bundle::write_tar(&path, &name, &entries)?;
    Ok(path)
}
