//! Packs a Rolecast binary for each installer. Equal inputs give equal bytes.

mod archive;
mod bundle;
mod npm;
mod oldest;
mod platform;
mod wheel;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};

use self::bundle::Entry;
pub use self::oldest::require_oldest_system;
pub use self::platform::{OLDEST_GLIBC, OLDEST_MACOS, PLATFORMS, Platform, System};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub const CHECKSUMS_FILE: &str = "SHA256SUMS";

const DESCRIPTION: &str = "One policy for your coding agents' roles, rendered for every host";
const LICENSE: &str = env!("CARGO_PKG_LICENSE");
const README: &str = include_str!("../../../README.md");
const LICENSE_FILES: [(&str, &str); 2] = [
    ("LICENSE-APACHE", include_str!("../../../LICENSE-APACHE")),
    ("LICENSE-MIT", include_str!("../../../LICENSE-MIT")),
];

/// Each shell, with the name under which it looks for its completions.
const SHELLS: [(&str, &str); 4] = [
    ("bash", "rolecast.bash"),
    ("zsh", "_rolecast"),
    ("fish", "rolecast.fish"),
    ("powershell", "rolecast.ps1"),
];

/// All that goes into the packages of one version for one platform.
#[derive(Clone)]
pub struct Release {
    pub platform: &'static Platform,
    pub version: String,
    pub binary: Vec<u8>,
    man_page: String,
    /// Each is the name of a file, and its text.
    completions: Vec<(&'static str, String)>,
}

/// The files that [`Release::write_all`] has written.
pub struct Written {
    pub archive: PathBuf,
    pub wheel: PathBuf,
    /// The package that starts the binary through Node. It is the same for every platform.
    pub npm_launcher: PathBuf,
    /// The binary that the launcher depends on.
    pub npm_platform: PathBuf,
    /// The binary as a command of its own.
    pub npm_native: PathBuf,
    pub checksums: PathBuf,
}

impl Release {
    /// `runnable` is a build of the same source for this machine, which may be `binary` itself. It
    /// prints the version and the manual.
    pub fn new(platform: &'static Platform, binary: &Path, runnable: &Path) -> Result<Release> {
        let mut completions = Vec::new();
        for (shell, file_name) in SHELLS {
            completions.push((file_name, output_of(runnable, &["completions", shell])?));
        }
        Ok(Release {
            platform,
            version: output_of(runnable, &["--version"])?.trim().trim_start_matches("rolecast ").to_owned(),
            binary: fs::read(binary)?,
            man_page: output_of(runnable, &["man"])?,
            completions,
        })
    }

    pub fn write_all(&self, folder: &Path) -> Result<Written> {
        fs::create_dir_all(folder)?;
        Ok(Written {
            archive: self.write_archive(folder)?,
            wheel: wheel::write(self, folder)?,
            npm_launcher: npm::write_launcher(self, folder)?,
            npm_platform: npm::write_platform(self, folder)?,
            npm_native: npm::write_native(self, folder)?,
            checksums: write_checksums(folder, &self.version)?,
        })
    }

    pub fn write_archive(&self, folder: &Path) -> Result<PathBuf> {
        archive::write(self, folder)
    }
}

/// Lists each package of a version in the folder, for whichever platform, as `sha256sum` would.
pub fn write_checksums(folder: &Path, version: &str) -> Result<PathBuf> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.contains(&format!("-{version}")) || name.contains(&format!("-{}-", wheel::version(version))) {
            names.push(name);
        }
    }
    names.sort();
    let mut text = String::new();
    for name in names {
        for byte in Sha256::digest(fs::read(folder.join(&name))?) {
            text += &format!("{byte:02x}");
        }
        text += &format!("  {name}\n");
    }
    let path = folder.join(CHECKSUMS_FILE);
    fs::write(&path, text)?;
    Ok(path)
}

/// `folder` is empty, or ends in `/`.
fn license_files(folder: &str) -> [Entry<'static>; 2] {
    LICENSE_FILES.map(|(name, text)| Entry::text(format!("{folder}{name}"), text))
}

fn output_of(program: &Path, arguments: &[&str]) -> Result<String> {
    let output = Command::new(program).args(arguments).output()?;
    if !output.status.success() {
        return Err(
            format!("{} {} failed ({})", program.display(), arguments.join(" "), output.status).into()
        );
    }
    Ok(String::from_utf8(output.stdout)?)
}
