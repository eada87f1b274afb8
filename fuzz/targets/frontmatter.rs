//! Any agent file is imported or skipped, and never spoils the import of a sound one beside it.
#![no_main]

use std::sync::{Arc, LazyLock};

use rolecast::internals::import::{AgentFile, HostFiles, Prover, SourceHost, convert};
use rolecast::internals::{NoInputs, Pack, RelPath};

const SOUND_AGENT: &str = "---\nname: sound\ndescription: x\n---\nx\n";

static PACK: LazyLock<Arc<Pack>> = LazyLock::new(|| Pack::builtin("claude").unwrap());

fn agent_file(path: &str, text: &str) -> AgentFile {
    AgentFile { path: RelPath::new(path).unwrap(), text: text.to_owned() }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let host = SourceHost::new("claude", &PACK, &NoInputs).unwrap();
    let files =
        vec![agent_file(".claude/agents/sound.md", SOUND_AGENT), agent_file(".claude/agents/any.md", text)];
    let prover = Prover {
        policy_path: &RelPath::new("rolecast.yaml").unwrap(),
        role_folder: "roles",
        on_demand: true,
        inputs: &NoInputs,
    };
    convert(&[HostFiles::new(&host, files)], &prover).unwrap();
});
