extends: harness
targets: [codex, claude, hosts-toml, overview]
