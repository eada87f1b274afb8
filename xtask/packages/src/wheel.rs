//! A wheel with no Python in it. An installer copies what is under `scripts/` to the PATH as it is.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

use crate::bundle::{self, Entry};
use crate::{DESCRIPTION, LICENSE, LICENSE_FILES, README, Release, Result, license_files};

pub fn write(release: &Release, folder: &Path) -> Result<PathBuf> {
    let version = version(&release.version);
    let name = format!("rolecast-{version}");
    let tags = release.platform.wheel_tags();
    let mut entries = vec![
        Entry::program(format!("{name}.data/scripts/{}", release.platform.binary_name()), &release.binary),
        Entry::text(format!("{name}.data/data/share/man/man1/rolecast.1"), &release.man_page),
        Entry::text(format!("{name}.dist-info/METADATA"), &metadata(&version)),
        Entry::text(format!("{name}.dist-info/WHEEL"), &wheel_file(&tags)),
    ];
    entries.extend(license_files(&format!("{name}.dist-info/licenses/")));
    entries.push(record(format!("{name}.dist-info/RECORD"), &entries));

    let path = folder.join(format!("{name}-py3-none-{}.whl", tags.join(".")));
    bundle::write_zip(&path, &entries)?;
    Ok(path)
}

/// Python's spelling of a version: `1.0.0rc1` for `1.0.0-rc.1`.
pub fn version(cargo_version: &str) -> String {
    match cargo_version.split_once('-') {
        Some((numbers, prerelease)) => format!("{numbers}{}", prerelease.replace('.', "")),
        None => cargo_version.to_owned(),
    }
}

fn metadata(version: &str) -> String {
    let mut text = format!(
        "Metadata-Version: 2.4\nName: rolecast\nVersion: {version}\nSummary: {DESCRIPTION}\n\
         License-Expression: {LICENSE}\n"
    );
    for (file_name, _) in LICENSE_FILES {
        text += &format!("License-File: {file_name}\n");
    }
    format!("{text}Description-Content-Type: text/markdown\n\n{README}")
}

fn wheel_file(tags: &[String]) -> String {
    let mut text = "Wheel-Version: 1.0\nGenerator: cargo-xtask\nRoot-Is-Purelib: false\n".to_owned();
    for tag in tags {
        text += &format!("Tag: py3-none-{tag}\n");
    }
    text
}

/// The list of the wheel's files, by which an installer checks and removes them.
fn record(path: String, entries: &[Entry<'_>]) -> Entry<'static> {
    let mut text = String::new();
    for entry in entries {
        let hash = URL_SAFE_NO_PAD.encode(Sha256::digest(&entry.bytes));
        text += &format!("{},sha256={hash},{}\n", entry.path, entry.bytes.len());
    }
    text += &format!("{path},,\n");
    Entry::text(path, &text)
}
