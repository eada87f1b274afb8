extends: contract-loop
targets: [codex, claude, base-md, hosts-toml, overview]
