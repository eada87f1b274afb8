version: 1
description: Cursor, rendered from its documentation and never run

host:
  title: Cursor
  home: { default: .cursor }
  # Cursor has no catalogue that can be read offline, so any model id passes.
  efforts: [low, medium, high, xhigh, max]
  agents:
    folders: [.cursor/agents]
    user_folders: [agents]
    also_reads: [.claude/agents, .codex/agents]
    suffix: .md
    fields: { name: name, description: description }
    keys: [model, readonly, is_background]
    nameless: stem
    loading: { optional: [description, instructions] }
    access:
      read-only: { readonly: true }
  start: '{{ t("start the subagent of the same name.") }}'
  instructions:
    project:
      - files: [AGENTS.md, CLAUDE.md]
      - { files: [".cursor/rules/**/*.mdc"], always_by: alwaysApply }
  skills:
    project: [.codex/skills, .claude/skills, .agents/skills, .cursor/skills]
    user: [skills]
    user_only: disable-model-invocation
  servers:
    project: [.cursor/mcp.json]
    user: [mcp.json]
    table: mcpServers
    variable: ${env:NAME}
    local: { implied: { type: stdio }, command: command, args: args, env: env }
    remote: { url: url, headers: headers }
  rules:
    folders: [.cursor/rules]
    suffix: .mdc
    fields: { paths: globs, description: description }
    as_text: true
    no_braces: true
    anchored: true
    scoped: { alwaysApply: false }
    unscoped: { alwaysApply: true }
  # A command is a skill, which also takes the place of Codex's skill of that name.
  commands:
    folders: [.cursor/commands]
    user_folders: [commands]
    suffixes: [.md]
    skills: stronger
    fields: { name: name, description: description }
    always: { disable-model-invocation: true }
  mirrors:
    skills: { path: .cursor/skills, user: skills }
  supports:
    Effort: "`[effort=…]` or `[reasoning=…]` in the model id; needs a model"
    Read-only: "`readonly: true`"
    No delegation: only stated
    Main model: only recommended
    Routing text: "`AGENTS.md`; none at user level"
    Rules with paths: "`.cursor/rules`; none at user level"
    Commands: "`/NAME`; asks for its role"

outputs:
  # With the name of the Claude Code and Codex files, which Cursor reads too and which this one then replaces.
  - each: role
    path: .cursor/agents/{{ role.id }}.md
    user: agents/{{ role.id }}.md
    template: role.md.j2
    format: frontmatter
  - each: role
    of: claude
    when: enforce and "claude" in targets and role.id not in roles
    path: .cursor/agents/{{ role.id }}.md
    template: hidden.md.j2
    format: frontmatter
  - each: role
    of: codex
    when: enforce and "codex" in targets and role.id not in roles and not ("claude" in targets and role.id in hosts.claude.roles)
    path: .cursor/agents/{{ role.id }}.md
    template: hidden.md.j2
    format: frontmatter
  - { when: host.servers, kind: keys, path: .cursor/mcp.json, user: mcp.json, template: shared/empty.json.j2, servers: true }
  - kind: block
    path: AGENTS.md
    template: shared/standing.md.j2
    movable: true
    budget: 4000
  - each: rule
    path: .cursor/rules/{{ rule.id }}.mdc
    template: rule.mdc.j2
  - each: command
    path: .cursor/skills/{{ command.id }}/SKILL.md
    user: skills/{{ command.id }}/SKILL.md
    template: shared/command.md.j2
    format: frontmatter

checks:
  - each: role
    when: >-
      role.effort and role.model and role.model is not startingwith("claude-") and role.model is not startingwith("gpt-")
      and "effort=" not in role.model and "reasoning=" not in role.model
    level: warning
    at: effort
    code: cursor-effort-option
    message: "`{{ role.model }}` may not take the option `effort`, and Cursor would then fall back in silence"
    help: >-
      write the model's own option into the tier's id, as in `ID[reasoning_effort=low]`, and each role's effort takes its place;
      if it has none, say `effort: inherit` under the role's `hosts.cursor`
  - each: role
    when: role.effort == "max" and role.model and role.model[:7] in ["gpt-5.2", "gpt-5.3", "gpt-5.4", "gpt-5.5"]
    at: effort
    code: unsupported-effort
    message: "`{{ role.model }}` on Cursor has no effort `max`"
    help: "say `effort: xhigh` under the role's `hosts.cursor`"
  - each: role
    when: role.effort and not role.model
    at: effort
    code: unsupported-effort
    message: on Cursor an effort is part of the model id, so it needs a model
    help: "give the role a `model`, or say `effort: inherit` under its `hosts.cursor`"
  - each: role
    when: role.model and "model" in role.extra or role.access == "read-only" and "readonly" in role.extra
    at: hosts.cursor.extra
    code: access-conflict
    message: these keys would replace the role's own `model` or `access`
  - when: "true"
    level: note
    code: host-cannot-express
    message: >-
      Cursor has no setting for the main model, a limit on children or a ban on delegating, and cannot be proved offline; the texts state the rules
  - when: scope == "user"
    level: note
    code: host-cannot-express
    message: Cursor has no user-wide instruction file, so it gets the roles without the routing text
