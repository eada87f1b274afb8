//! The boundaries between the folders of `generator/src/`.

use std::fs;
use std::path::Path;

use rolecast::internals::{Pack, builtin};
use walkdir::WalkDir;

/// Each may use only those before it.
const FOLDERS: [&str; 11] =
    ["base", "format", "routing", "pack", "policy", "render", "plan", "system", "host", "ops", "cli"];

struct SourceFile {
    path: String,
    /// The index of its folder in [`FOLDERS`].
    folder: usize,
    /// Without its unit tests, which may load a policy or name a host.
    code: String,
}

fn source_files() -> Vec<SourceFile> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("generator/src");
    let mut files = Vec::new();
    for entry in WalkDir::new(&root) {
        let file = entry.unwrap().into_path();
        if file.extension().is_none_or(|ending| ending != "rs") || file.ends_with("tests.rs") {
            continue;
        }
        let path = file.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        let top = path.split(['/', '\\', '.']).next().unwrap();
        if ["lib", "main", "internals"].contains(&top) {
            continue;
        }
        let folder = FOLDERS.iter().position(|name| *name == top).expect(&path);
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("\nmod tests {").next().unwrap().to_owned();
        files.push(SourceFile { path, folder, code });
    }
    assert!(files.len() > FOLDERS.len());
    files
}

fn imports_go_one_way() {
    let mut faults = Vec::new();
    for file in source_files() {
        for after_crate in file.code.split("crate::").skip(1) {
            // `use crate::{a, b}` may end at its semicolon, and any other path names one folder.
            let named = match after_crate.strip_prefix('{') {
                Some(list) => list.split(';').next().unwrap(),
                None => after_crate.split(|c: char| !c.is_alphanumeric()).next().unwrap(),
            };
            for word in named.split(|c: char| !c.is_alphanumeric()) {
                if FOLDERS[file.folder + 1..].contains(&word) || word == "internals" {
                    faults.push(format!("{} uses {word}", file.path));
                }
            }
        }
        // A folder's top file has the crate as its parent, so `super` there would get round the rule.
        if !file.path.contains(['/', '\\']) && file.code.contains("super::")
            || file.code.contains("super::super::")
        {
            faults.push(format!("{} climbs out by `super`", file.path));
        }
    }
    assert_eq!(faults, Vec::<String>::new());
}

fn only_the_host_folder_names_a_host() {
    let mut hosts: Vec<_> = builtin::packs().collect();
    hosts.retain(|name| Pack::builtin(name).unwrap().spec().is_some());
    let mut faults = Vec::new();
    for file in source_files() {
        let code = file.code.to_lowercase();
        for host in &hosts {
            if FOLDERS[file.folder] != "host" && code.contains(host) {
                faults.push(format!("{} names {host}", file.path));
            }
        }
    }
    assert_eq!(faults, Vec::<String>::new());
}

/// These are folders of data alone, also for `host/`.
fn no_code_at_all_names_some_hosts() {
    let mut faults = Vec::new();
    for file in source_files() {
        let code = file.code.to_lowercase();
        for host in ["kilo", "qwen", "opencode"] {
            if code.contains(host) {
                faults.push(format!("{} names {host}", file.path));
            }
        }
    }
    assert_eq!(faults, Vec::<String>::new());
}

crate::tests! {
    imports_go_one_way,
    only_the_host_folder_names_a_host,
    no_code_at_all_names_some_hosts,
}
