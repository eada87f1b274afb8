//! The platforms that get packages, and what each installer calls them.

use std::env::consts;

/// The glibc of the manylinux2014 wheels, which is also the oldest that Rust supports.
pub const OLDEST_GLIBC: [u32; 2] = [2, 17];

/// The first macOS for Apple's own processors.
pub const OLDEST_MACOS: [u32; 2] = [11, 0];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum System {
    Linux,
    MacOs,
    Windows,
}

#[derive(Debug, PartialEq)]
pub struct Platform {
    /// Rust's name for it.
    pub target: &'static str,
    pub system: System,
    is_arm: bool,
}

pub static PLATFORMS: [Platform; 5] = [
    Platform { target: "x86_64-unknown-linux-gnu", system: System::Linux, is_arm: false },
    Platform { target: "aarch64-unknown-linux-gnu", system: System::Linux, is_arm: true },
    Platform { target: "x86_64-apple-darwin", system: System::MacOs, is_arm: false },
    Platform { target: "aarch64-apple-darwin", system: System::MacOs, is_arm: true },
    Platform { target: "x86_64-pc-windows-msvc", system: System::Windows, is_arm: false },
];

impl Platform {
    pub fn named(target: &str) -> Option<&'static Platform> {
        PLATFORMS.iter().find(|platform| platform.target == target)
    }

    /// The one that this code runs on, if it gets packages.
    pub fn current() -> Option<&'static Platform> {
        let system = match consts::OS {
            "linux" => System::Linux,
            "macos" => System::MacOs,
            "windows" => System::Windows,
            _ => return None,
        };
        PLATFORMS
            .iter()
            .find(|platform| platform.system == system && platform.target.starts_with(consts::ARCH))
    }

    pub fn binary_name(&self) -> &'static str {
        if self.system == System::Windows { "rolecast.exe" } else { "rolecast" }
    }

    /// Node's `process.platform`.
    pub(crate) fn npm_os(&self) -> &'static str {
        match self.system {
            System::Linux => "linux",
            System::MacOs => "darwin",
            System::Windows => "win32",
        }
    }

    /// Node's `process.arch`.
    pub(crate) fn npm_cpu(&self) -> &'static str {
        if self.is_arm { "arm64" } else { "x64" }
    }

    pub(crate) fn wheel_tags(&self) -> Vec<String> {
        match self.system {
            System::Linux => {
                let [major, minor] = OLDEST_GLIBC;
                let processor = if self.is_arm { "aarch64" } else { "x86_64" };
                // The systems that are this old have a pip that knows only the first spelling.
                vec![format!("manylinux2014_{processor}"), format!("manylinux_{major}_{minor}_{processor}")]
            }
            System::MacOs => {
                let [major, minor] = OLDEST_MACOS;
                vec![format!("macosx_{major}_{minor}_{}", if self.is_arm { "arm64" } else { "x86_64" })]
            }
            System::Windows => vec!["win_amd64".to_owned()],
        }
    }
}
