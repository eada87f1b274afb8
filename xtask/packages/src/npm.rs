//! The npm packages, of which none has an install script.
//!
//! `rolecast` depends on a package for each platform, and starts the binary of the one that npm has
//! installed. Those cannot have a command called `rolecast` themselves: when npm 10 passes over the other
//! platforms' packages, it deletes the links of that name. So the binary as a command is a third package.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use crate::bundle::{self, Entry};
use crate::{DESCRIPTION, LICENSE, PLATFORMS, Platform, README, Release, Result, System, license_files};

const LAUNCHER: &str = include_str!("../npm/rolecast.js");

pub fn write_launcher(release: &Release, folder: &Path) -> Result<PathBuf> {
    let mut dependencies = Map::new();
    for platform in &PLATFORMS {
        dependencies.insert(format!("@rolecast/{}", short_name(platform)), json!(release.version));
    }
    let mut manifest = manifest("rolecast", release);
    manifest["bin"] = json!({ "rolecast": "rolecast.js" });
    manifest["engines"] = json!({ "node": ">=18" });
    manifest["optionalDependencies"] = dependencies.into();
    write(&manifest, vec![Entry::program("rolecast.js", LAUNCHER.as_bytes())], folder)
}

pub fn write_platform(release: &Release, folder: &Path) -> Result<PathBuf> {
    let manifest = binary_manifest(&format!("@rolecast/{}", short_name(release.platform)), release);
    write(&manifest, vec![Entry::program(release.platform.binary_name(), &release.binary)], folder)
}

pub fn write_native(release: &Release, folder: &Path) -> Result<PathBuf> {
    let binary_name = release.platform.binary_name();
    let mut manifest =
        binary_manifest(&format!("@rolecast/native-{}", short_name(release.platform)), release);
    manifest["bin"] = json!({ "rolecast": binary_name });
    manifest["man"] = json!(["rolecast.1"]);
    let entries =
        vec![Entry::program(binary_name, &release.binary), Entry::text("rolecast.1", &release.man_page)];
    write(&manifest, entries, folder)
}

fn short_name(platform: &Platform) -> String {
    format!("{}-{}", platform.npm_os(), platform.npm_cpu())
}

fn manifest(name: &str, release: &Release) -> Value {
    json!({ "name": name, "version": release.version, "description": DESCRIPTION, "license": LICENSE })
}

fn binary_manifest(name: &str, release: &Release) -> Value {
    let mut manifest = manifest(name, release);
    manifest["os"] = json!([release.platform.npm_os()]);
    manifest["cpu"] = json!([release.platform.npm_cpu()]);
    if release.platform.system == System::Linux {
        manifest["libc"] = json!(["glibc"]);
    }
    // Yarn would otherwise keep the package in a zip file, from which no binary can start.
    manifest["preferUnplugged"] = json!(true);
    manifest
}

/// The file is named as `npm pack` would name it.
fn write(manifest: &Value, mut entries: Vec<Entry<'_>>, folder: &Path) -> Result<PathBuf> {
    entries.push(Entry::text("package.json", &format!("{manifest:#}\n")));
    entries.push(Entry::text("README.md", README));
    entries.extend(license_files(""));
    let [name, version] = ["name", "version"].map(|key| manifest[key].as_str().unwrap_or_default());
    let path = folder.join(format!("{}-{version}.tgz", name.trim_start_matches('@').replace('/', "-")));
    bundle::write_tar(&path, "package", &entries)?;
    Ok(path)
}
