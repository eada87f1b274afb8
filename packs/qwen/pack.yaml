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
    grants:
      deny: disallowedTools
      empty_gives_all: true
      restrains: { approvalMode: plan, permissionMode: plan, hooks.PreToolUse: "*" }
      gives:
        { read: [read_file, grep_search, glob], edit: [write_file, edit], shell: [run_shell_command], web: [web_fetch, web_search],
          skills: [skill], spawn: [agent] }
      takes:
        { edit: [write_file, edit, notebook_edit], shell: [run_shell_command, monitor], web: [web_fetch, web_search], skills: [skill],
          spawn: [agent] }
      turns: [maxTurns]
      adds_mcp: [mcpServers]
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
  tools:
    # A role's file may also use the names that the host displays. `tool_call` reaches only what the role has anyway.
    read:
      [read_file, grep_search, glob, list_directory, lsp, zoom_image, todo_write, tool_search, tool_call, read_mcp_resource,
       report_findings, loop_wakeup, list_agents, get_goal, update_goal, ask_user_question, ReadFile, Grep, Glob, ListFiles, TodoList]
    edit: [write_file, edit, notebook_edit, WriteFile, Edit, NotebookEdit]
    narrow: [notebook_edit, NotebookEdit]
    shell: [run_shell_command, monitor, Shell, Monitor]
    web: [web_fetch, web_search, WebFetch, WebSearch]
    spawn: [agent, Agent]
    skills: [skill, Skill]
    mcp: { tool: "mcp__{server}__{tool}", server: "mcp__{server}", all: "mcp__*" }
  servers:
    table: mcpServers
    variable: ${NAME}
    narrowing: [includeTools, excludeTools]
    local: { command: command, args: args, env: env }
    remote: { url: httpUrl, headers: headers }
  settings:
    project: [.qwen/settings.json]
    user: [settings.json]
    harmless: [$version, ui.theme, ui.hideBanner, ui.hideTips, general.vimMode, context.fileName, permissions.deny, permissions.ask]
    denials: [permissions.deny, permissions.ask]
    main_model: [model.name]
    main: [model.name, model.reasoningEffort]
    access: [tools.approvalMode, tools.sandbox, permissions.allow, security]
  rules: { folders: [.qwen/rules], user_folders: [rules], suffix: .md, fields: { paths: paths, description: description }, anchored: true }
  commands:
    folders: [.qwen/commands]
    user_folders: [commands]
    suffixes: [.md, .toml]
    separator: ":"
    skills: weaker
    fields: { description: description }
    always: { disable-model-invocation: true }
    argument: "{{args}}"
    expands:
      - { text: "{{args}}", write: "{{ args }}" }
      - { text: "!{", write: "! {", runs: true }
      - { text: "@{{args}}", write: "@ {{args}}" }
      - { text: "@{" }
    built_in:
      [auth, batch, bug, clear, compress, config, context, coordinate, diff, docs, doctor, effort, export, extensions, goal, hooks, init,
       insight, language, loop, model, new-app, review, simplify, stats, status, stuck, summary, tasks, update]
  mirrors:
    skills: { path: .qwen/skills, user: skills }
  supports:
    Effort: only the main agent's, which children inherit
    Read-only: a `tools` allow-list
    No delegation: no `agent` tool
    Main model: "`.qwen/settings.json`"
    Routing text: "`AGENTS.md`"
    Rules with paths: "`.qwen/rules`"
    Commands: "`/NAME`; asks for its role"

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
    servers: true
    lists: [context.fileName, permissions.*, hooks.*]
  - kind: block
    path: AGENTS.md
    user: QWEN.md
    template: shared/standing.md.j2
    movable: true
    budget: 4000
  - each: rule
    path: .qwen/rules/{{ rule.id }}.md
    user: rules/{{ rule.id }}.md
    template: shared/rule.md.j2
  - each: command
    path: .qwen/commands/{{ command.id }}.md
    user: commands/{{ command.id }}.md
    template: shared/command.md.j2
    format: frontmatter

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
    when: role.mcp and role.mcp|map("split", "/")|map("list")|map("length")|select("eq", 1)|list
    level: warning
    at: mcp
    code: host-cannot-express
    message: Qwen Code cannot give a role a whole MCP server, so the role gets none of its tools there
    help: name each tool as `SERVER/TOOL`, if only under the role's `hosts.qwen`
  - each: role
    when: role.extra.tools|default(none) is not none and not role.extra.tools|words
    level: warning
    at: hosts.qwen.extra.tools
    code: ignored-key
    message: on Qwen Code an empty list of tools grants them all
    help: name the tools that the role may have
  - each: role
    when: role.access in ["read-only", "run", "edit"] and "executor" in role.extra
    at: hosts.qwen.extra.executor
    code: access-conflict
    message: a role that another program runs is not held to its list of tools
    help: "remove `executor`, or say `access: inherit` beside `extra`"
  - each: role
    when: >-
      not role.delegate and "disallowedTools" in role.extra and "agent" not in role.extra.disallowedTools|words and
      ((not role.extra.tools|words or role.extra.tools|words|select("in", ["*", "agent"])|list) if "tools" in role.extra else "tools" not in role.grants)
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
