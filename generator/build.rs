//! Embeds `packs/` in the binary as a table of `(path, text)`, sorted by path.
//!
//! Each manifest is there a second time as `NAME.json`, since JSON parses ten times as fast. That saves
//! an eighth of the time of each call to `guard`.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

type Files = BTreeMap<String, String>;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=packs");
    // Windows gives the main thread 1 MiB of stack, and the limits on nesting are made for the 8 of Unix.
    if env::var("CARGO_CFG_TARGET_ENV")? == "msvc" {
        println!("cargo::rustc-link-arg-bins=/STACK:{}", 8 << 20);
    }
    let mut files = Files::new();
    collect(Path::new("packs"), "", &mut files)?;
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    Ok(fs::write(out.join("packs.rs"), format!("&{:?}", Vec::from_iter(files)))?)
}

fn collect(folder: &Path, prefix: &str, files: &mut Files) -> Result<(), Box<dyn Error>> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            collect(&entry.path(), &format!("{name}/"), files)?;
        } else if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            let text = fs::read_to_string(entry.path())?;
            if let Some(pack) = name.strip_suffix("/pack.yaml") {
                let manifest: serde_json::Value =
                    serde_yaml::from_str(&text).map_err(|error| format!("packs/{name}: {error}"))?;
                files.insert(format!("{pack}.json"), manifest.to_string());
            }
            files.insert(name, text);
        }
    }
    Ok(())
}
