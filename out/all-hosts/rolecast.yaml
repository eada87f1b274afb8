extends: contract-loop
targets: [codex, claude, opencode, copilot, gemini, kilo, qwen, cursor, base-md]
