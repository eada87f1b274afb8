extends: contract-loop
targets: [codex, claude, opencode, copilot, gemini, cursor, base-md]
