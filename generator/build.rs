//! Embeds `packs/` in the binary as a table of `(path, text)`, sorted by path.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=packs");
    let mut names = Vec::new();
    collect(Path::new("packs"), "", &mut names)?;
    names.sort();
    let rows: String = names
        .iter()
        .map(|name| {
            format!(
                "({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/packs/\", {name:?}))),\n"
            )
        })
        .collect();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("packs.rs"), format!("&[\n{rows}]"))
}

fn collect(folder: &Path, prefix: &str, names: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            collect(&entry.path(), &format!("{name}/"), names)?;
        } else if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            names.push(name);
        }
    }
    Ok(())
}
