version: 1
description: Gemini CLI

host:
  title: Gemini CLI
  driver: gemini
  home: { env: [$GEMINI_CLI_HOME/.gemini], default: .gemini }
  efforts: [low, medium, high]
  models: # from `gemini models list`, 0.72.0
    - ids: [gemini-3.1-pro-preview, gemini-3.1-pro-preview-customtools, gemini-3-flash-preview, gemini-3.8-flash, gemini-3.5-flash-lite, auto, pro, flash]
    - ids: [gemini-2.5-pro]
      efforts: []
  aliases:
    flash: gemini-3.8-flash
    pro: gemini-3.1-pro-preview-customtools
  # `core` is the main agent's scope in the settings that carry efforts.
  reserved: [generalist, codebase_investigator, cli_help, core]
  agents:
    folders: [.gemini/agents]
    user_folders: [agents]
    no_links: true
    suffix: .md
    fields: { name: name, description: description, model: model }
    # One key that Gemini CLI does not know makes it drop the whole role.
    keys: [kind, display_name, tools, mcp_servers, temperature, max_turns, timeout_mins, agent_card_url, agent_card_json, auth]
    loading:
      optional: [instructions] # A remote agent has none.
      closed: true
      skips_links: true
      replaceable: [core]
      switch: agents.overrides.*.enabled
      faults:
        - when: name|reject("in", "abcdefghijklmnopqrstuvwxyz0123456789_-")|list
          reason: its name has something other than a-z, 0-9, `_` and `-`
        - when: keys.tools is string
          reason: its `tools` is not a list
        - when: not body|trim and "agent_card_url" not in keys and "agent_card_json" not in keys
          reason: it has no instructions
          hides: true
    mistaken: { mcpServers: mcp_servers }
    skips: ["*/*", "_*"]
    tools: tools
    grants:
      gives:
        { read: [read_file, grep_search, glob, list_directory], edit: [write_file, replace], shell: [run_shell_command],
          web: [web_fetch, google_web_search], skills: [activate_skill] }
      turns: [max_turns]
      adds_mcp: [mcp_servers]
  start: '{{ t("call `invoke_agent` with `agent_name` set to the role.") }}'
  instructions:
    project:
      - { files: [GEMINI.md, "{context.fileName}"], once_by: file }
    user:
      - { files: [GEMINI.md, "{context.fileName}"], once_by: file }
    list: context.fileName
    # Older versions take the list in the place of this name.
    list_starts: [GEMINI.md]
    imports: { hops: 5, counts_as: text }
  skills:
    project: [.gemini/skills, .agents/skills]
    user: [skills, ../.agents/skills]
    only_at_start: true
    needs: [name, description]
    repeated: warns
  tools:
    read:
      [read_file, read_many_files, grep_search, search_file_content, glob, list_directory, write_todos, ask_user, update_topic,
       complete_task, get_internal_docs, enter_plan_mode, exit_plan_mode, "tracker_*", list_background_processes,
       read_background_output, list_mcp_resources, read_mcp_resource, invoke_agent] # A child never gets the last.
    edit: [write_file, replace]
    shell: [run_shell_command]
    web: [web_fetch, google_web_search]
    skills: [activate_skill]
    mcp: { tool: "mcp_{server}_{tool}", all: "mcp_*" }
  servers:
    table: mcpServers
    variable: ${NAME}
    narrowing: [includeTools, excludeTools]
    local: { command: command, args: args, env: env }
    remote: { url: httpUrl, headers: headers }
  settings:
    project: [.gemini/settings.json]
    user: [settings.json]
    harmless: [ui.theme, ui.hideBanner, ui.hideTips, general.vimMode, context.fileName, tools.exclude, mcp.excluded]
    denials: [tools.exclude, mcp.excluded]
    main_model: [model.name]
    main: [model.name, modelConfigs]
    access: [general.defaultApprovalMode, tools.approvalMode, tools.allowed, tools.autoAccept, tools.sandbox, security]
  commands:
    folders: [.gemini/commands]
    user_folders: [commands]
    suffixes: [.toml]
    separator: ":"
    skills: weaker
    fields: { description: description, text: prompt }
    argument: "{{args}}"
    expands:
      - { text: "{{args}}", write: "{{ args }}" }
      - { text: "!{", write: "! {", runs: true }
      - { text: "@{{args}}", write: "@ {{args}}" }
      - { text: "@{" }
    reserved:
      [about, agents, auth, bug, chat, clear, commands, compress, copy, directory, docs, editor, extensions, help, hooks, ide, init, mcp,
       memory, model, permissions, plan, policies, privacy, quit, restore, resume, rewind, settings, setup-github, shells, skills, stats,
       terminal-setup, theme, tools, upgrade, vim]
  mirrors:
    skills: { path: .gemini/skills, user: skills }
  supports:
    Effort: a thinking level in `.gemini/settings.json`
    Read-only: a `tools` allow-list
    No delegation: always; no child can delegate
    Main model: "`.gemini/settings.json`"
    Routing text: "`GEMINI.md`, or `AGENTS.md` beside Copilot CLI"
    Rules with paths: an index in the routing text
    Commands: "`/NAME`; asks for its role"

outputs:
  - each: role
    path: .gemini/agents/{{ role.id }}.md
    user: agents/{{ role.id }}.md
    template: role.md.j2
    format: frontmatter
    no_link: true
  - kind: keys
    path: .gemini/settings.json
    user: settings.json
    template: settings.json.j2
    format: jsonc
    settings: true
    servers: true
    lists: [modelConfigs.customOverrides, context.fileName, hooks.*]
  - kind: block
    path: GEMINI.md
    user: GEMINI.md
    template: shared/standing.md.j2
    movable: true
    # Copilot CLI reads GEMINI.md as well as AGENTS.md, and would get the text twice.
    shares: [AGENTS.md]
    budget: 4000
  - each: command
    path: .gemini/commands/{{ command.id }}.toml
    user: commands/{{ command.id }}.toml
    template: command.toml.j2

checks:
  - each: role
    when: not role.prompt and "agent_card_url" not in role.extra and "agent_card_json" not in role.extra
    at: instructions
    code: host-refuses-role
    message: Gemini CLI cannot start a role that has no instructions
  - each: role
    when: role.name == "core" and (role.effort or main.pin and main.effort)
    at: name
    code: host-refuses-role
    message: Gemini CLI cannot tell the effort of a role called `core` from the main agent's
  - each: role
    when: role.name|reject("in", "abcdefghijklmnopqrstuvwxyz0123456789_-")|list
    at: name
    code: host-refuses-role
    message: Gemini CLI drops a role whose name has anything but a-z, 0-9, `_` and `-`
    help: rename the role, or give it a `name` under `hosts.gemini`
  - each: role
    when: '"tools" in role.extra and role.extra.tools is string'
    at: hosts.gemini.extra.tools
    code: host-refuses-role
    message: Gemini CLI drops a role whose `tools` is not a list
  - each: role
    when: role.mcp and "tools" in role.grants and "_" in role.mcp|map("split", "/")|map("first")|join
    at: mcp
    code: host-refuses-role
    message: Gemini CLI cannot grant a role a server that has `_` in its name
    help: rename the server, with `-` in its place
  - each: role
    when: >-
      "${" in role.prompt and (role.prompt|split("${")|list)[1:]|map("split", "}")|map("first")|select
      |map("lower")|map("trim", "abcdefghijklmnopqrstuvwxyz0123456789_")|reject|list
    level: warning
    at: instructions
    code: gemini-placeholder
    message: Gemini CLI fills in each `${name}` in a role's instructions, and cannot start the role if it lacks that name
    help: it has no escape for this; write `$name`, or give the role other `instructions` under `hosts.gemini`
  - each: role
    when: role.delegate
    level: note
    code: host-cannot-express
    message: on Gemini CLI no role can delegate
  - when: limits.concurrent or host.unnamed.model or host.unnamed.effort or delegation.role_required
    level: note
    code: host-cannot-express
    message: Gemini CLI has no setting for a limit on children or for a child without a role; the routing text states the rules
  - when: scope == "project"
    level: note
    code: gemini-acceptance
    message: Gemini CLI loads a project's role only once you have accepted that exact file
    help: start `gemini` in the project after each change to a role, and accept it
