extends: task-aware
targets: [codex, claude, overview]
