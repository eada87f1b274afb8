version: 1
description: Main models and Codex profiles in hosts.toml, the input of claude-code-harness's generator
needs: [codex]

outputs:
  - kind: keys
    path: hosts.toml
    template: hosts.toml.j2

# What the reader of hosts.toml refuses.
checks:
  - each: role
    of: codex
    when: '''"""'' in role.prompt'
    at: instructions
    code: host-refuses-role
    message: the reader of hosts.toml refuses three double quotes in instructions
    help: reword the text, or drop the target `hosts-toml`
  - each: role
    of: codex
    when: '"\u0000" in role.prompt or "\u0000" in role.description'
    at: instructions
    code: host-refuses-role
    message: the reader of hosts.toml refuses a NUL character
  - each: role
    of: codex
    when: not role.model or not role.effort
    code: host-refuses-role
    message: a profile in hosts.toml needs both a model and an effort
    at: model
    help: give the role both, or drop the target `hosts-toml`
  - when: enforce and "codex" in targets
    level: note
    code: harness-replaces-hooks
    message: "`harness gen` replaces .codex/hooks.json, where the guard is registered"
    help: run `rolecast generate` after it
