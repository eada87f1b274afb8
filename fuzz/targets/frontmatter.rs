//! Any agent file is imported or skipped, and never spoils the import of a sound one beside it.
#![no_main]

use std::fs;
use std::sync::{Arc, LazyLock};

use rolecast::internals::{Pack, Tree};

static PROJECT: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
    let project = tempfile::tempdir().unwrap();
    let agents = project.path().join(".claude/agents");
    fs::create_dir_all(&agents).unwrap();
    fs::write(agents.join("sound.md"), "---\nname: sound\ndescription: x\n---\nx\n").unwrap();
    project
});
static TARGETS: LazyLock<[(String, Arc<Pack>); 1]> =
    LazyLock::new(|| [("claude".to_owned(), Pack::builtin("claude").unwrap())]);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    fs::write(PROJECT.path().join(".claude/agents/a.md"), bytes).unwrap();
    rolecast::internals::import::import(&Tree::open(PROJECT.path()).unwrap(), "rolecast.yaml", &*TARGETS)
        .unwrap();
});
