version: 1
description: OpenCode

host:
  title: OpenCode
  driver: opencode
  home:
    env: [$OPENCODE_CONFIG_DIR, $XDG_CONFIG_HOME/opencode]
    default: .config/opencode
    stronger: [~/.opencode, $OPENCODE_CONFIG_DIR]
  efforts: [none, minimal, low, medium, high, xhigh, max]
  models: # from `opencode models --verbose`, 1.19.5, which drops a variant that a model lacks and says nothing
    - ids:
        [anthropic/claude-fable-5, anthropic/claude-fable-5-1, anthropic/claude-opus-5-5, anthropic/claude-opus-5,
         anthropic/claude-opus-4-8, anthropic/claude-opus-4-7, anthropic/claude-sonnet-5-5, anthropic/claude-sonnet-5,
         anthropic/claude-haiku-5-5, openai/gpt-6.1-sol, openai/gpt-6-astra]
      efforts: [low, medium, high, xhigh, max]
    - ids: [anthropic/claude-opus-4-6, anthropic/claude-sonnet-4-6]
      efforts: [low, medium, high, max]
    - ids: [anthropic/claude-sonnet-4-5, anthropic/claude-haiku-4-5]
      efforts: [high, max]
    - ids: [openai/gpt-6.1-terra, openai/gpt-6-sol, openai/gpt-6-luna, openai/gpt-5.6, openai/gpt-5.6-sol, openai/gpt-5.6-terra, openai/gpt-5.6-luna]
      efforts: [none, low, medium, high, xhigh, max]
    - ids: [openai/gpt-5.5, openai/gpt-5.4, openai/gpt-5.4-mini, openai/gpt-5.4-nano, openai/gpt-5.3-codex, openai/gpt-5.2]
      efforts: [none, low, medium, high, xhigh]
    - ids: [google/gemini-4-argon, google/gemini-3.8-flash, google/gemini-3.7-flash, google/gemini-3.1-pro-preview]
      efforts: [low, medium, high]
    - ids: [google/gemini-3.6-flash, google/gemini-3.5-flash, google/gemini-3.5-flash-lite, google/gemini-3-flash-preview]
      efforts: [minimal, low, medium, high]
  reserved: [build, plan, general, explore, compaction, summary, title]
  agents:
    folders: [.opencode/agents, .opencode/agent]
    user_folders: [agents, agent]
    suffix: .md
    fields: { name: name, description: description, model: model, effort: variant }
    keys: [mode, permission, tools, temperature, top_p, steps, maxSteps, hidden, disable, color, options, reasoningEffort]
    loading:
      frontmatter: forgiving
      optional: [description, instructions]
      replaceable: [build, plan, general, explore, compaction, summary, title]
      merges: true
      outer_wins: true
      inline: { table: agent, instructions: prompt }
      modes: { folders: [.opencode/modes, .opencode/mode], user_folders: [modes, mode], table: mode, keys: { mode: primary } }
      faults:
        - when: keys.tools is defined and keys.tools is not mapping
          reason: its `tools` is not a map, which keeps OpenCode from starting
      natures:
        - { is: disabled, has: { disable: true } }
        - { is: primary, has: { mode: primary } }
        - { is: primary, names: [build, plan, compaction, summary, title], lacks: mode }
        # These two bring a description of their own. Of any other that has none, a model is told to leave it to the user.
        - { is: subagent, names: [general, explore] }
        - { is: user-only, lacks: description }
    mistaken: { permissions: permission, effort: variant }
    nameless: path
    gathers: options
    # Only a rule that names `task` gives a child that tool. The built-in `plan` has one.
    delegates: >-
      keys.permission.task != "deny" if keys.permission|default({}) is mapping and "task" in keys.permission|default({})
      else keys.tools.task if keys.tools|default({}) is mapping and "task" in keys.tools|default({})
      else settings.permission.task != "deny" if settings.permission|default({}) is mapping and "task" in settings.permission|default({})
      else settings.tools.task if settings.tools|default({}) is mapping and "task" in settings.tools|default({})
      else name == "plan"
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
        off_by: [OPENCODE_DISABLE_CLAUDE_CODE, OPENCODE_DISABLE_CLAUDE_CODE_PROMPT]
      - { files: [CONTEXT.md], unless: [AGENTS.md, CLAUDE.md], once_by: path }
      - { files: ["{instructions}"], once_by: path }
    user:
      - { files: [AGENTS.md], once_by: path }
      - files: [~/.claude/CLAUDE.md]
        unless: [AGENTS.md]
        once_by: path
        off_by: [OPENCODE_DISABLE_CLAUDE_CODE, OPENCODE_DISABLE_CLAUDE_CODE_PROMPT]
      - { files: ["{instructions}"], names: absolute, once_by: path }
    list: instructions
  skills:
    project: [.claude/skills, .agents/skills, .opencode/skill, .opencode/skills]
    user: [~/.claude/skills, ~/.agents/skills, skill, skills]
    nested: true
    needs: [name]
    listed_with: description
    off_by:
      OPENCODE_DISABLE_CLAUDE_CODE: [.claude/skills, ~/.claude/skills]
      OPENCODE_DISABLE_CLAUDE_CODE_SKILLS: [.claude/skills, ~/.claude/skills]
      OPENCODE_DISABLE_EXTERNAL_SKILLS: [.claude/skills, ~/.claude/skills, .agents/skills, ~/.agents/skills]
    repeated: contested
  above: everything
  tools:
    read: [read, grep, glob, list, lsp, todowrite, todoread, question, external_directory, doom_loop, plan_enter, plan_exit]
    edit: [apply_patch, edit, write, patch, multiedit]
    shell: [bash]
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
    project: [opencode.json, opencode.jsonc, .opencode/opencode.json, .opencode/opencode.jsonc]
    user: [config.json, opencode.json, opencode.jsonc, $OPENCODE_CONFIG]
    outermost_wins: [.opencode/opencode.json, .opencode/opencode.jsonc]
    joined: [instructions]
    harmless: [$schema, theme, keybinds, tui, username, subagent_depth, compaction]
    main_model: [agent.build.model, model]
    main: [model, small_model, agent.build.model, agent.build.variant]
    access: [permission, tools, agent.*.permission, agent.*.tools]
  commands:
    folders: [.opencode/command, .opencode/commands]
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
    built_in: [init, review]
  mirrors:
    skills: { path: .opencode/skills, user: skills }
  supports:
    Effort: "`variant`; needs a model"
    Read-only: a `permission` map
    No delegation: "`task: deny`"
    Main model: "`opencode.json`"
    Routing text: "`AGENTS.md`"
    Rules with paths: an index in the routing text
    Commands: "`/NAME`; starts its role"

outputs:
  - each: role
    path: .opencode/agents/{{ role.id }}.md
    user: agents/{{ role.id }}.md
    template: role.md.j2
    format: frontmatter
  - kind: keys
    path: opencode.json
    user: opencode.json
    template: opencode.json.j2
    format: jsonc
    settings: true
    servers: true
    lists: [instructions]
  - kind: block
    path: AGENTS.md
    user: AGENTS.md
    template: shared/standing.md.j2
    movable: true
    budget: 4000
  - each: command
    path: .opencode/commands/{{ command.id }}.md
    user: commands/{{ command.id }}.md
    template: shared/command.md.j2
    format: frontmatter

checks:
  - each: role
    when: role.model and "/" not in role.model
    at: model
    code: host-refuses-role
    message: OpenCode fails on delegation unless a model id is written as `provider/id`
  - each: role
    when: role.effort and not role.model
    at: effort
    code: unsupported-effort
    message: OpenCode drops an effort that comes without a model
    help: "give the role a `model`, or say `effort: inherit` under its `hosts.opencode`"
  - when: main.pin and main.effort and not main.model
    at: main.effort
    code: unsupported-effort
    message: OpenCode drops an effort that comes without a model
    help: give `main` a `model`
  - each: role
    when: '"tools" in role.extra and role.extra.tools is not mapping'
    at: hosts.opencode.extra.tools
    code: host-refuses-role
    message: OpenCode does not start unless `tools` is a map of names to `true` or `false`
  - each: role
    when: >-
      "color" in role.extra and not (role.extra.color is string and role.extra.color is startingwith("#") and role.extra.color|length == 7)
      and role.extra.color not in ["primary", "secondary", "accent", "success", "warning", "error", "info"]
    at: hosts.opencode.extra.color
    code: host-refuses-role
    message: OpenCode does not start with this colour
    help: use `#rrggbb` in quotes, or a theme colour such as `primary`
  - when: limits.concurrent or host.unnamed.model or host.unnamed.effort or delegation.role_required
    level: note
    code: host-cannot-express
    message: OpenCode has no setting for a limit on children or for a child without a role; the routing text states the rules
