version: 1
description: Claude Code

host:
  title: Claude Code
  driver: claude
  home: { env: [$CLAUDE_CONFIG_DIR], default: .claude }
  efforts: [low, medium, high, xhigh, max]
  models: # as of 2.1.358, which lowers or drops an effort that a model lacks and says nothing
    - ids:
        [haiku, sonnet, opus, fable, best, opusplan, "sonnet[1m]", "opus[1m]", claude-haiku-5-5, claude-sonnet-5-6, claude-sonnet-5-5,
         claude-sonnet-5, claude-opus-5-6, claude-opus-5-5, claude-opus-5, claude-opus-4-8, claude-opus-4-7, claude-fable-5-2,
         claude-fable-5-1, claude-fable-5]
    - ids: [claude-opus-4-6, claude-sonnet-4-6]
      efforts: [low, medium, high, max]
    - ids: [claude-opus-4-5]
      efforts: [low, medium, high]
    - ids: [claude-haiku-4-5, claude-sonnet-4-5]
      efforts: []
  aliases:
    haiku: claude-haiku-5-5
    sonnet: claude-sonnet-5-6
    opus: claude-opus-5-6
    fable: claude-fable-5-2
    best: claude-opus-5-6
    opusplan: claude-sonnet-5-6
    sonnet[1m]: claude-sonnet-5-6
    opus[1m]: claude-opus-5-6
  reserved: [fork]
  agents:
    folders: [.claude/agents]
    user_folders: [agents]
    suffix: .md
    fields: { name: name, description: description, model: model, effort: effort }
    keys:
      [tools, disallowedTools, permissionMode, maxTurns, skills, hooks, memory, isolation, background, omitClaudeMd, color,
       mcpServers, initialPrompt, experimental, observer, autoCompactWindow]
    skips: ["node_modules/*", "*/node_modules/*"]
    loading:
      frontmatter: quoting
      optional: [instructions]
      ties: last
      replaceable: [fork]
      faults:
        - when: '":" in name or name is startingwith("-") or name|length > 256'
          reason: its name holds `:`, starts with `-` or is past 256 characters
    defaults: { model: env.CLAUDE_CODE_SUBAGENT_MODEL, inherit_wins: true }
    mistaken: { allowedTools: tools, allowed-tools: tools, allowed_tools: tools, effortLevel: effort }
    tools: tools
    grants:
      deny: disallowedTools
      as_text: true
      gives: { read: [Read, Grep, Glob], edit: [Write, Edit], shell: [Bash], web: [WebFetch, WebSearch], skills: [Skill], spawn: [Agent] }
      # A skill can fork an agent, so Skill goes with Agent.
      takes:
        { edit: [Write, Edit, NotebookEdit], shell: [Bash, PowerShell, Monitor], web: [WebFetch, WebSearch], skills: [Skill],
          spawn: [Agent, Skill] }
      skills: skills
      turns: [maxTurns]
      adds_edit: [memory]
      adds_mcp: [mcpServers]
      restrains: { permissionMode: plan, hooks.PreToolUse: "*" }
  start: '{{ t("call `Agent` with `subagent_type` set to the role.") }}'
  # `--agent` brings the role's text and tools, but not its effort.
  args: >-
    ["--agent", {{ role.name|json }}
    {% if role.model %}, "--model", {{ role.model|json }}{% endif %}
    {% if role.effort %}, "--effort", {{ role.effort|json }}{% endif %}
    {% if role.access == "read-only" and "tools" in role.grants %}, {{ ("--tools=" ~ role.grants.tools|replace(" ", ""))|json }}{% endif %}
    {% if not role.delegate %}, "--disallowedTools=Agent,Skill"{% endif %}
    , "--permission-mode", {{ ("acceptEdits" if role.access in ["edit", "write"] else "default")|json }}]
  launch:
    program: claude
    # `--agents` takes the keys of a role's file, but no text in the place of a list. Only with `--print` does it take a path.
    args: |
      {% set agents -%}
      { {%- for role in launch.roles -%}
        {{ role.name|json }}:{
          {%- for key, value in role.keys|items if key != "name" -%}
            {{ key|json }}:{{ (value|names if key in ["tools", "disallowedTools", "skills"] else value)|json }},
          {%- endfor -%}
          "prompt":{{ role.body|trim|json }}}{{ "," if not loop.last }}
      {%- endfor %}}
      {%- endset %}
      [{% if launch.roles %}
      "--agents", {{ (file(agents, ".json") if brief and ("-p" in launch.args or "--print" in launch.args) else agents)|json }},
      {% endif %}
      {% if launch.main.model %}"--model", {{ launch.main.model|json }},{% endif %}
      {% if launch.main.effort %}"--effort", {{ launch.main.effort|json }},{% endif %}]
    checks:
      - each: role
        when: not launch.trusted and (role.extra.hooks|default(none) or role.extra.mcpServers|default(none))
        code: wider-role
        message: Claude Code does not trust this project yet, and would still run the hooks and servers of a launched role
        help: start `claude` here once and trust the folder
      - each: role
        when: role.extra.experimental|default(none)
        level: warning
        at: hosts.claude.extra.experimental
        code: ignored-key
        message: Claude Code ignores `experimental` in a launched role
      - when: launch.roles and ("--agents" in launch.args or launch.args|select("startingwith", "--agents=")|list)
        level: warning
        code: overridden
        message: Claude Code takes only the last `--agents`, so with yours every role runs as the project's files have it
  instructions:
    project:
      - { files: [CLAUDE.md, .claude/CLAUDE.md, CLAUDE.local.md], once_by: file }
      - { files: [".claude/rules/**/*.md"], once_by: file, links_below_start: true, scoped_by: [paths], unscoped: ["**"] }
      - files: [AGENTS.md, .claude/AGENTS.md]
        unless: [CLAUDE.md, .claude/CLAUDE.md, CLAUDE.local.md]
        skips_blank: true
        once_by: file
    user:
      - { files: [CLAUDE.md], once_by: file }
      - { files: ["rules/**/*.md"], once_by: file, scoped_by: [paths], unscoped: ["**"] }
    beyond_repository: true
    excludes: claudeMdExcludes
    imports:
      { hops: 4, counts_as: file, below_start: true, home_roams: true, trims_punctuation: true, skips_comments: true, from_target: true }
  skills: { project: [.claude/skills], user: [skills], by_folder: true, user_wins: true, user_only: disable-model-invocation }
  personal: [CLAUDE.local.md, .claude/settings.local.json]
  above: roles
  tools:
    read:
      [Read, Grep, Glob, LS, LSP, NotebookRead, ToolSearch, TodoWrite, TodoRead, TaskCreate, TaskGet, TaskList, TaskUpdate, TaskOutput,
       TaskStop, BashOutput, KillShell, KillBash, AskUserQuestion, EnterPlanMode, ExitPlanMode, SendMessage, ListAgents, ReportFindings,
       TeamCreate, TeamDelete, SubagentHandback, ListMcpResourcesTool, ReadMcpResourceTool, ReadMcpResourceDirTool]
    edit: [Write, Edit, MultiEdit, NotebookEdit]
    narrow: [NotebookEdit]
    shell: [Bash, PowerShell, Monitor]
    web: [WebFetch, WebSearch]
    spawn: [Agent, Task]
    skills: [Skill]
    mcp: { tool: "mcp__{server}__{tool}", server: "mcp__{server}", all: "mcp__*" }
  servers:
    project: [.mcp.json]
    table: mcpServers
    variable: ${NAME}
    narrowing: [disabled, tools]
    local: { implied: { type: stdio }, command: command, args: args, env: env }
    remote: { always: { type: http }, url: url, headers: headers }
  spawn:
    role: subagent_type
    effort: effort
    unnamed: [general-purpose, fork, workflow-subagent]
    built_in: [claude, claude-code-guide, Explore, Plan, statusline-setup]
  # Denials in the settings hold the last two.
  holds: [history-on-request, own-choice, inherited-choice]
  guards: [no-delegation, delegation-list, routing]
  logs: [projects]
  settings:
    project: [.claude/settings.json, .claude/settings.local.json]
    user: [settings.json]
    outermost_wins: [.claude/settings.local.json]
    joined: [claudeMdExcludes]
    plain_json: true
    harmless:
      [permissions.deny, permissions.ask, env.CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS, outputStyle, language, attribution,
       includeCoAuthoredBy, alwaysThinkingEnabled, spinnerTipsEnabled, showTurnDuration, disabledMcpjsonServers]
    denials: [permissions.deny, permissions.ask, disabledMcpjsonServers]
    main_model: [model]
    main: [model, effortLevel, modelSettings]
    access:
      [permissions.defaultMode, permissions.allow, permissions.additionalDirectories, sandbox, enableAllProjectMcpServers,
       enabledMcpjsonServers, skipDangerousModePermissionPrompt]
    enforcing: [disableAllHooks, env.CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS]
    ignored: { keys: [pluginConfigs] }
  rules: { folders: [.claude/rules], user_folders: [rules], suffix: .md, fields: { paths: paths } }
  commands:
    folders: [.claude/commands]
    user_folders: [commands]
    suffixes: [.md]
    separator: ":"
    user_wins: true
    skills: stronger
    fields: { description: description, role: agent }
    with_role: { context: fork }
    always: { disable-model-invocation: true }
    argument: $ARGUMENTS
    expands:
      - { text: '\$', before_digit: true }
      - { text: $, before_digit: true, write: '\$' }
      - { text: "$ARGUMENTS[", write: "$ARGUMENTS [" }
      - { text: "${CLAUDE_" }
      - { text: "!`", after_space: true, write: "! `", runs: true }
      - { text: "```!", write: "``` !", runs: true }
    built_in:
      [agents, batch, clear, code-review, color, compact, config, context, debug, deep-research, doctor, effort, fast, focus, goal,
       help, init, insights, loop, mcp, model, plan, recap, rename, resume, run, security-review, simplify, usage, verify]
  mirrors:
    skills: { path: .claude/skills, user: skills }
  supports:
    Effort: "`effort`"
    Read-only: a `tools` allow-list
    No delegation: no `Agent` or `Skill` tool
    Main model: "`.claude/settings.json`"
    Routing text: "`.claude/rules/rolecast.md`, which imports `AGENTS.md` if it reads that anyway"
    Rules with paths: "`.claude/rules`"
    Commands: "`/NAME`; starts its role"

outputs:
  - each: role
    path: .claude/agents/{{ role.id }}.md
    user: agents/{{ role.id }}.md
    template: role.md.j2
    format: frontmatter
  - kind: keys
    path: .claude/settings.json
    user: settings.json
    template: settings.json.j2
    settings: true
    lists: [permissions.*, hooks.*, disabledMcpjsonServers]
  - when: guarded
    kind: keys
    path: .claude/settings.json
    user: settings.json
    template: hooks.json.j2
    lists: [hooks.*]
  - when: guarded
    path: .claude/rolecast-guard.json
    user: rolecast-guard.json
    template: guard.json.j2
  - { when: host.servers, kind: keys, path: .mcp.json, template: shared/empty.json.j2, servers: true }
  # Not CLAUDE.md, whose mere presence hides the project's AGENTS.md from Claude Code.
  - path: .claude/rules/rolecast.md
    user: rules/rolecast.md
    detached: .claude/rules/agent-roles.md
    template: shared/rules.md.j2
    movable: true
    shares: [AGENTS.md]
    budget: 4000
  - when: style is not none
    path: .claude/output-styles/{{ style.name }}.md
    user: output-styles/{{ style.name }}.md
    template: style.md.j2
    format: frontmatter
  - each: rule
    path: .claude/rules/{{ rule.id }}.md
    user: rules/{{ rule.id }}.md
    template: shared/rule.md.j2
  - each: command
    path: .claude/commands/{{ command.id }}.md
    user: commands/{{ command.id }}.md
    template: shared/command.md.j2
    format: frontmatter

checks:
  - when: main.pin and main.effort == "max"
    at: main.effort
    code: unsupported-effort
    message: Claude Code ignores the effort `max` in its settings
    help: "set another under `main.hosts.claude`, or say `pin: false` and start it with `--effort max`"
  - when: scope == "user" and main.pin and main.effort and not main.model
    at: main.effort
    code: unsupported-effort
    message: in user settings Claude Code takes an effort only for a named model
    help: give `main` a `model`
  - when: host.unnamed.model or host.unnamed.effort
    level: note
    code: host-cannot-express
    message: on Claude Code a child without a role runs on the parent's model; `delegation.unnamed` does not reach it
  - each: role
    when: '":" in role.name or role.name is startingwith("-") or role.name|length > 256'
    at: name
    code: host-refuses-role
    message: Claude Code refuses a name that holds `:`, starts with `-` or is past 256 characters
  - when: scope == "user" and host.servers
    level: note
    code: host-cannot-express
    message: Claude Code keeps user-wide MCP servers in a file of its own state, so it gets none from the policy
    help: add each with `claude mcp add --scope user`
  - each: role
    when: >-
      not role.delegate and "disallowedTools" in role.extra and "Agent" not in role.extra.disallowedTools|words and
      ((role.extra.tools|words|select("in", ["*", "Agent", "Task"])|list or role.extra.tools is none) if "tools" in role.extra else "tools" not in role.grants)
    at: hosts.claude.extra.disallowedTools
    code: access-conflict
    message: this list replaces the one that keeps the role from delegating
    help: "add `Agent` and `Skill` to it, or say `delegate: true`"
