version: 1
description: Kilo

host:
  title: Kilo
  driver: kilo
  home:
    env: [$KILO_CONFIG_DIR, $XDG_CONFIG_HOME/kilo]
    default: .config/kilo
    stronger: [~/.kilocode, ~/.kilo, $KILO_CONFIG_DIR]
  efforts: [none, minimal, low, medium, high, xhigh, max]
  models: # from `kilo models --verbose`, 7.7.7, which drops a variant that a model lacks and says nothing
    - ids:
        [anthropic/claude-fable-5, anthropic/claude-fable-5-1, anthropic/claude-opus-5, anthropic/claude-opus-4-8,
         anthropic/claude-opus-4-7, anthropic/claude-sonnet-5, openai/gpt-6-astra]
      efforts: [low, medium, high, xhigh, max]
    - ids: [anthropic/claude-opus-4-6, anthropic/claude-sonnet-4-6]
      efforts: [low, medium, high, max]
    - ids: [anthropic/claude-sonnet-4-5, anthropic/claude-haiku-4-5]
      efforts: [high, max]
    - ids: [openai/gpt-5.6, openai/gpt-5.6-sol, openai/gpt-5.6-terra, openai/gpt-5.6-luna]
      efforts: [none, low, medium, high, xhigh, max]
    - ids: [openai/gpt-5.5, openai/gpt-5.4, openai/gpt-5.4-mini, openai/gpt-5.4-nano, openai/gpt-5.3-codex, openai/gpt-5.2]
      efforts: [none, low, medium, high, xhigh]
    - ids: [google/gemini-3.8-flash, google/gemini-3.7-flash, google/gemini-3.1-pro-preview]
      efforts: [low, medium, high]
    - ids: [google/gemini-3.6-flash, google/gemini-3.5-flash, google/gemini-3.5-flash-lite, google/gemini-3-flash-preview]
      efforts: [minimal, low, medium, high]
  # It takes `build` for another name of `code`.
  reserved: &built-in [code, build, plan, ask, debug, orchestrator, general, explore, compaction, summary, title]
  agents:
    folders: [.kilo/agents, .kilo/agent, .kilocode/agents, .kilocode/agent]
    user_folders: [agents, agent]
    suffix: .md
    fields: { name: name, description: description, model: model, effort: variant }
    keys:
      [mode, permission, tools, temperature, top_p, steps, maxSteps, hidden, disable, color, options, reasoningEffort, displayName]
    loading:
      frontmatter: forgiving
      optional: [description, instructions]
      replaceable: *built-in
      merges: true
      outer_wins: true
      inline: { table: agent, instructions: prompt }
      modes: { folders: [.kilo/modes, .kilo/mode], user_folders: [modes, mode], table: mode, keys: { mode: primary } }
      faults:
        - when: keys.tools is defined and keys.tools is not mapping
          reason: its `tools` is not a map
        - when: not in_home and "{env:" in body|replace("${env:", "")
          reason: its instructions hold `{env:`
      natures:
        - { is: disabled, has: { disable: true } }
        - { is: primary, has: { mode: primary } }
        - { is: primary, names: [code, build, plan, ask, debug, orchestrator, compaction, summary, title], lacks: mode }
        # These two bring a description of their own. Of any other that has none, a model is told to leave it to the user.
        - { is: subagent, names: [general, explore] }
        - { is: user-only, lacks: description }
    defaults: { model: subagent_model }
    mistaken: { permissions: permission, effort: variant }
    nameless: path
    gathers: options
    # Only a rule that names `task` gives a child that tool.
    delegates: >-
      keys.permission.task != "deny" if keys.permission|default({}) is mapping and "task" in keys.permission|default({})
      else keys.tools.task if keys.tools|default({}) is mapping and "task" in keys.tools|default({})
      else settings.permission.task != "deny" if settings.permission|default({}) is mapping and "task" in settings.permission|default({})
      else settings.tools.task if settings.tools|default({}) is mapping and "task" in settings.tools|default({})
      else false
    always: { mode: subagent }
    grants:
      rules:
        key: permission
        switches: tools
        # `read`, `grep`, `glob`, `edit` and `task` have four letters. Denying all else by length leaves
        # those to the user's own rules, which `"*": deny` and then `read: allow` would override.
        closing: { "?": deny, "??": deny, "???": deny, "?????*": deny, read: { "*.env": deny, "*.env.*": deny } }
        named: { task: { "(none)": deny } }
      gives: { edit: [edit], shell: [bash], web: [webfetch, websearch], skills: [skill], spawn: [task] }
      turns: [steps, maxSteps]
      turns_only_asked: true
  start: '{{ t("call `task` with `subagent_type` set to the role.") }}'
  instructions:
    project:
      - { files: [AGENTS.md], once_by: path }
      - files: [CLAUDE.md]
        unless: [AGENTS.md]
        once_by: path
        off_by: [KILO_DISABLE_CLAUDE_CODE, KILO_DISABLE_CLAUDE_CODE_PROMPT]
      - { files: [CONTEXT.md], unless: [AGENTS.md, CLAUDE.md], once_by: path }
      - { files: [".kilo/rules/*.md", ".kilocode/rules/*.md"], folders: start, skips_links: true, once_by: path }
      - { files: [.kilocoderules], folders: start, once_by: path }
      - { files: ["{instructions}"], names: relative, once_by: path }
    user:
      - { files: [AGENTS.md], once_by: path }
      - files: [~/.claude/CLAUDE.md]
        unless: [AGENTS.md]
        once_by: path
        off_by: [KILO_DISABLE_CLAUDE_CODE, KILO_DISABLE_CLAUDE_CODE_PROMPT]
      - { files: ["~/.kilo/rules/*.md", "~/.kilocode/rules/*.md"], skips_links: true, once_by: path }
      - { files: ["{instructions}"], names: absolute, own_settings: true, once_by: path }
    list: instructions
    spoilers: [{ text: "{env:", unless_after: $ }]
  skills:
    project: [.claude/skills, .agents/skills, .kilocode/skills, .kilo/skill, .kilo/skills]
    user: [~/.claude/skills, ~/.agents/skills, skill, skills]
    nested: true
    needs: [name]
    listed_with: description
    off_by:
      KILO_DISABLE_CLAUDE_CODE: [.claude/skills, ~/.claude/skills]
      KILO_DISABLE_CLAUDE_CODE_SKILLS: [.claude/skills, ~/.claude/skills]
      KILO_DISABLE_EXTERNAL_SKILLS: [.claude/skills, ~/.claude/skills, .agents/skills, ~/.agents/skills]
    repeated: contested
  above: everything
  tools:
    read:
      [read, grep, glob, list, lsp, todowrite, todoread, question, external_directory, doom_loop, plan_enter, plan_exit, board_read,
       board_post, kilo_local_recall, schedule_wakeup, cancel_wakeup]
    edit: [apply_patch, edit, write, patch, multiedit]
    shell: [bash, background_process]
    web: [webfetch, websearch, codesearch]
    spawn: [task]
    skills: [skill]
    mcp: { tool: "{server}_{tool}", all: "*_*" }
  servers:
    table: mcp
    variable: "{env:NAME}"
    narrowing: [enabled]
    local: { always: { type: local }, implied: { enabled: true }, command: command, env: environment }
    remote: { always: { type: remote }, url: url, headers: headers }
  settings:
    project:
      [kilo.json, kilo.jsonc, opencode.json, opencode.jsonc, .kilocode/kilo.jsonc, .kilocode/kilo.json, .kilo/kilo.jsonc, .kilo/kilo.json]
    user: [config.json, kilo.json, kilo.jsonc, opencode.json, opencode.jsonc, $KILO_CONFIG]
    borrowed: [opencode.json, opencode.jsonc]
    outermost_wins: [.kilocode/kilo.jsonc, .kilocode/kilo.json, .kilo/kilo.jsonc, .kilo/kilo.json]
    joined: [instructions]
    harmless: [$schema, theme, keybinds, tui, username, subagent_depth, compaction]
    main_model: [agent.code.model, agent.build.model, model]
    main: [model, small_model, agent.code.model, agent.code.variant]
    access: [permission, tools, agent.*.permission, agent.*.tools]
  commands:
    folders: [.kilocode/command, .kilocode/commands, .kilo/command, .kilo/commands]
    user_folders: [command, commands]
    suffixes: [.md]
    skills: weaker
    fields: { description: description, role: agent }
    with_role: { subtask: true }
    argument: $ARGUMENTS
    expands:
      # A placeholder that comes to nothing can join `!` and a backtick.
      - { text: $, before_digit: true, runs: true }
      - { text: "!`", write: "! `", runs: true }
      - { text: "{env:", unless_after: $ }
      - { text: "{file:", unless_after: $ }
    built_in: [init, kilo-config, review]
    reserved: [compact, goal, summarize]
  mirrors:
    skills: { path: .kilo/skills, user: skills }
  supports:
    Effort: "`variant`; needs a model"
    Read-only: a `permission` map
    No delegation: "`task: deny`"
    Main model: "`.kilo/kilo.json`"
    Routing text: "`AGENTS.md`"
    Rules with paths: an index in the routing text
    Commands: "`/NAME`; starts its role"

outputs:
  - each: role
    path: .kilo/agents/{{ role.id }}.md
    user: agents/{{ role.id }}.md
    template: opencode/role.md.j2
    format: frontmatter
  # Not `kilo.json` at the top, which OpenCode's `opencode.json` would beat.
  - kind: keys
    path: .kilo/kilo.json
    user: kilo.json
    template: kilo.json.j2
    format: jsonc
    settings: true
    servers: true
    lists: [instructions]
  # At its first start Kilo takes a home with settings for an old one, and there allows every command unasked.
  # This empty file, which it writes itself otherwise, tells it that there is nothing to carry over.
  - when: main.pin and main.model or host.settings or host.servers or roles|items|map("last")|selectattr("delegate")|list
    user: .bash-permission-migrated
    template: empty.j2
  - kind: block
    path: AGENTS.md
    user: AGENTS.md
    template: shared/standing.md.j2
    movable: true
    budget: 4000
  - each: command
    path: .kilo/commands/{{ command.id }}.md
    user: commands/{{ command.id }}.md
    template: shared/command.md.j2
    format: frontmatter

checks:
  - each: role
    when: role.model and "/" not in role.model
    at: model
    code: host-refuses-role
    message: Kilo fails on delegation unless a model id is written as `provider/id`
  - each: role
    when: role.effort and not role.model
    at: effort
    code: unsupported-effort
    message: Kilo drops an effort that comes without a model
    help: "give the role a `model`, or say `effort: inherit` under its `hosts.kilo`"
  - when: main.pin and main.effort and not main.model
    at: main.effort
    code: unsupported-effort
    message: Kilo drops an effort that comes without a model
    help: give `main` a `model`
  - each: role
    when: scope == "project" and "{env:" in role.prompt|replace("${env:", "")
    at: instructions
    code: host-refuses-role
    message: Kilo drops a project's role that has `{env:NAME}` in its instructions
    help: it has no escape for this; give the role other `instructions` under `hosts.kilo`
  - each: role
    when: '"{file:" in role.prompt|replace("${file:", "") or scope == "user" and "{env:" in role.prompt'
    level: warning
    at: instructions
    code: kilo-placeholder
    message: Kilo fills in each `{file:PATH}` and `{env:NAME}` in a role's instructions
    help: it has no escape for this; give the role other `instructions` under `hosts.kilo`
  - when: scope == "project" and host.servers_with_variables
    at: mcp
    code: host-cannot-express
    message: >-
      Kilo drops all of a project's settings if they refer to a variable, as they would for
      {{ host.servers_with_variables|map("code")|join(", ") }}
    help: "say `enabled: false` under the server's `hosts.kilo`, and declare it in your user-wide `kilo.json`"
  - each: role
    when: '"tools" in role.extra and role.extra.tools is not mapping'
    at: hosts.kilo.extra.tools
    code: host-refuses-role
    message: Kilo drops a role unless its `tools` is a map of names to `true` or `false`
  - each: role
    when: >-
      "color" in role.extra and not (role.extra.color is string and role.extra.color is startingwith("#") and role.extra.color|length == 7)
      and role.extra.color not in ["primary", "secondary", "accent", "success", "warning", "error", "info"]
    at: hosts.kilo.extra.color
    code: host-refuses-role
    message: Kilo drops a role with this colour
    help: use `#rrggbb` in quotes, or a theme colour such as `primary`
  - when: limits.concurrent or host.unnamed.model or host.unnamed.effort or delegation.role_required
    level: note
    code: host-cannot-express
    message: Kilo has no setting for a limit on children or for a child without a role alone; the routing text states the rules
