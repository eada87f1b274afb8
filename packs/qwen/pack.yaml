version: 1
description: Qwen Code

host:
  title: Qwen Code
  driver: qwen
  home: { env: [$QWEN_HOME], default: .qwen }
  efforts: [low, medium, high, xhigh, max]
  main_effort_only: true
  # It sends any id to whichever provider the user has set up, so there is no list of models.
  reserved: [general-purpose, Explore, statusline-setup, review-agent, claude-code, codex, fork]
  agents:
    folders: [.qwen/agents]
    user_folders: [agents]
    suffix: .md
    fields: { name: name, description: description, model: model }
    keys:
      [tools, disallowedTools, approvalMode, permissionMode, maxTurns, background, color, mcpServers, hooks, executor,
       executionBackend, runConfig, modelConfig]
    ignored: { keys: [effort, reasoningEffort] }
    loading:
      frontmatter: quoting
      ties: first
      replaceable: [general-purpose, Explore, statusline-setup, review-agent, claude-code, codex]
      faults:
        - when: body|trim|length < 10
          reason: its instructions have fewer than 10 characters
        - when: >-
            name|length < 2 or name|length > 50 or name != name|trim("-_") or name|select("in", " .:/()&,'")|list
            or name|lower in ["self", "system", "user", "model", "tool", "config", "default", "main"]
          reason: Qwen Code does not take its name
    skips: ["*/*"]
    tools: tools
    delegates: >-
      "agent" not in keys.disallowedTools|default("")|words
      and (not keys.tools|default("")|words or keys.tools|words|select("in", ["*", "agent", "task"])|list)
    access:
      inherit: { alone: { disallowedTools: [agent] }, delegating: {} }
      write: { alone: { disallowedTools: [agent] }, delegating: {} }
      run:
        alone: { tools: [read_file, grep_search, glob, run_shell_command] }
        delegating: { tools: [read_file, grep_search, glob, run_shell_command, agent] }
      read-only:
        alone: { tools: [read_file, grep_search, glob] }
        delegating: { tools: [read_file, grep_search, glob, agent] }
  start: '{{ t("call `agent` with `subagent_type` set to the role.") }}'
  instructions:
    project:
      - { files: [QWEN.md, AGENTS.md], unless_setting: context.fileName, once_by: file }
      - { files: ["{context.fileName}"], once_by: file }
      - { files: [.qwen/QWEN.local.md], folders: root, once_by: file }
      - { files: [".qwen/rules/**/*.md"], folders: root, scoped_by: [paths], skips_links: true, no_imports: true }
    user:
      - { files: [QWEN.md, AGENTS.md], unless_setting: context.fileName, once_by: file }
      - { files: ["{context.fileName}"], once_by: file }
      - { files: ["rules/**/*.md"], scoped_by: [paths], skips_links: true, no_imports: true }
    beside_repository: true
    list: context.fileName
    list_starts: [QWEN.md, AGENTS.md]
    imports: { hops: 5, counts_as: text }
  skills:
    project: [.agents/skills, .qwen/skills]
    user: [~/.agents/skills, skills]
    only_at_start: true
    needs: [name, description]
    user_only: disable-model-invocation
  personal: [.qwen/QWEN.local.md]
  tools: { edit: [write_file, edit, notebook_edit], narrow: [notebook_edit], shell: [run_shell_command, monitor], spawn: [agent] }
  settings:
    project: [.qwen/settings.json]
    user: [settings.json]
    harmless: [$version, ui.theme, ui.hideBanner, ui.hideTips, general.vimMode, context.fileName, permissions.deny, permissions.ask]
    main_model: [model.name]
    main: [model.name, model.reasoningEffort]
    access: [tools.approvalMode, tools.sandbox, permissions.allow, security]
  mirrors:
    skills: { path: .qwen/skills, user: skills }
  supports:
    Effort: only the main agent's, which children inherit
    Read-only: a `tools` allow-list
    No delegation: no `agent` tool
    Main model: "`.qwen/settings.json`"
    Routing text: "`AGENTS.md`"

outputs:
  - each: role
    path: .qwen/agents/{{ role.id }}.md
    user: agents/{{ role.id }}.md
    template: role.md.j2
    format: frontmatter
  - kind: keys
    path: .qwen/settings.json
    user: settings.json
    template: settings.json.j2
    format: jsonc
    settings: true
    lists: [context.fileName, permissions.*, hooks.*]
  - kind: block
    path: AGENTS.md
    user: QWEN.md
    template: shared/standing.md.j2
    movable: true
    budget: 4000

checks:
  - each: role
    when: role.prompt|trim|length < 10
    at: instructions
    code: host-refuses-role
    message: Qwen Code drops a role whose instructions have fewer than 10 characters
  - each: role
    when: >-
      role.name|length < 2 or role.name|length > 50 or role.name != role.name|trim("-_")
      or role.name|select("in", " !\"#$%&'()*+,./:;<=>?@[\\]^`{|}~")|list
      or role.name|lower in ["self", "system", "user", "model", "tool", "config", "default", "main"]
    at: name
    code: host-refuses-role
    message: Qwen Code drops a role with this name
    help: >-
      give it a `name` under `hosts.qwen`: 2 to 50 letters and digits, with `-` and `_` only between them, and not
      `self`, `system`, `user`, `model`, `tool`, `config`, `default` or `main`
  - each: role
    when: >-
      role.extra and role.access in ["read-only", "run"] and "tools" in role.extra and (not role.extra.tools|words
      or role.extra.tools|words|select("in", ["*", "write_file", "edit", "replace", "notebook_edit", "WriteFile", "Edit"]
      + (["run_shell_command", "monitor", "Shell"] if role.access == "read-only" else []))|list)
    at: hosts.qwen.extra.tools
    code: access-conflict
    message: these tools let the role write, against its `access`
    help: on Qwen Code an empty list grants every tool
  - each: role
    when: role.access not in ["read-only", "run"] and role.extra.tools|default(none) is not none and not role.extra.tools|words
    level: warning
    at: hosts.qwen.extra.tools
    code: ignored-key
    message: on Qwen Code an empty list of tools grants them all
    help: name the tools that the role may have
  - each: role
    when: role.access in ["read-only", "run"] and "executor" in role.extra
    at: hosts.qwen.extra.executor
    code: access-conflict
    message: a role that another program runs is not held to its list of tools
    help: "remove `executor`, or say `access: inherit` beside `extra`"
  - each: role
    when: >-
      not role.delegate and "disallowedTools" in role.extra and "agent" not in role.extra.disallowedTools|words and
      ((not role.extra.tools|words or role.extra.tools|words|select("in", ["*", "agent"])|list) if "tools" in role.extra else role.access not in ["read-only", "run"])
    at: hosts.qwen.extra.disallowedTools
    code: access-conflict
    message: this list replaces the one that keeps the role from delegating
    help: "add `agent` to it, or say `delegate: true`"
  - each: role
    when: >-
      "${" in role.prompt and (role.prompt|split("${")|list)[1:]|map("split", "}")|map("first")|select
      |map("lower")|map("trim", "abcdefghijklmnopqrstuvwxyz0123456789_")|reject|list
    level: warning
    at: instructions
    code: qwen-placeholder
    message: Qwen Code fills in each `${name}` in a role's instructions, and cannot start the role if it lacks that name
    help: it has no escape for this; write `$name`, or give the role other `instructions` under `hosts.qwen`
  - when: roles|items|map("last")|selectattr("tier")|list
    level: note
    code: host-cannot-express
    message: Qwen Code has no effort for a role, so each runs at the main agent's
  - when: limits.concurrent or host.unnamed.model or host.unnamed.effort or delegation.role_required
    level: note
    code: host-cannot-express
    message: Qwen Code has no setting for a limit on children or for a child without a role; the routing text states the rules
