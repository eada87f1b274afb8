version: 1
description: GitHub Copilot CLI

host:
  title: Copilot CLI
  driver: copilot
  home: { env: [$COPILOT_HOME], default: .copilot }
  efforts: [none, minimal, low, medium, high, xhigh, max]
  models: # from `copilot help config`, 1.0.102, which does not say what efforts each takes
    - ids:
        [claude-sonnet-5.5, claude-sonnet-5, claude-fable-5.1, claude-fable-5, claude-opus-5.5, claude-opus-5, claude-opus-4.8,
         claude-opus-4.8-fast, claude-sonnet-4.6, claude-haiku-5.5, claude-haiku-4.5, gpt-6.1-sol, gpt-6-sol, gpt-6-luna, gpt-6-astra,
         gpt-5.6-sol, gpt-5.6-terra, gpt-5.6-luna, gpt-5.5, gpt-5.4, gpt-5.4-mini, gpt-5.3-codex, gpt-5-mini, gemini-4-argon,
         gemini-3.8-flash, gemini-3.7-flash, grok-4.7, grok-4.6, grok-4.5, mai-code-1.1-flash, kimi-k3, auto]
  reserved: [explore, task, general-purpose, code-review, research, security-review, rubber-duck]
  agents:
    folders: [.github/agents]
    user_folders: [agents]
    also_reads: [.claude/agents]
    user_wins: true
    suffix: .md
    fields: { name: name, description: description, model: model, effort: reasoning-effort }
    keys:
      [tools, model-policy, include-custom-instructions, disable-model-invocation, user-invocable, infer, skills, mcp-servers, hooks,
       strict-tools-list, deferred-tool-loading,
       argument-hint, handoffs, agents, target, metadata] # The last five are for VS Code and github.com, which read the same files.
    mistaken: { reasoningEffort: reasoning-effort, effort: reasoning-effort }
    nameless: path
    skips: [".*", "*/.*"]
    loading:
      optional: [description, instructions] # An empty description passes, and a missing one does not.
      ties: first
      ids: { ending: .agent.md, separator: "--" }
      folders_setting: agentDirectories
      faults:
        - when: keys.description is not string
          reason: it has no `description`
      natures:
        - { is: user-only, has: { disable-model-invocation: true } }
        - { is: user-only, has: { infer: false }, lacks: disable-model-invocation }
    tools: tools
    delegates: not body or keys.tools|default("*")|words|map("lower")|select("in", ["*", "agent", "custom-agent", "task", "runsubagent"])|list
    always: { include-custom-instructions: true }
    grants:
      gives: { read: [read, search], edit: [edit], shell: [execute], web: [web], skills: [skill], spawn: [agent] }
      for_writers: [todo]
      adds_mcp: [mcp-servers]
  start: '{{ t("call `task` with `agent_type` set to the role.") }}'
  instructions:
    project:
      - { files: [.github/copilot-instructions.md, AGENTS.md, CLAUDE.md], once_by: content }
      - { files: [GEMINI.md], once_by: content, no_imports: true }
      - { files: [.claude/CLAUDE.md], folders: between, once_by: content }
      - files: [".github/instructions/**/*.instructions.md", ".claude/rules/**/*.md"]
        folders: ends
        once_by: file
        scoped_by: [applyTo, paths]
        unscoped: ["**", "**/*", "*"]
        opt_out: { excludeAgent: coding-agent }
        no_imports: true
    user:
      - { files: [copilot-instructions.md], once_by: content }
      - files: ["instructions/**/*.instructions.md"]
        once_by: file
        scoped_by: [applyTo, paths]
        unscoped: ["**", "**/*", "*"]
        opt_out: { excludeAgent: coding-agent }
        no_imports: true
    imports: { hops: 8, after_bracket: true, trims_punctuation: true }
  skills:
    project: [.claude/skills, .agents/skills, .github/skills]
    user: [../.agents/skills, skills]
    nested: true
    frontmatter: yaml
    user_only: disable-model-invocation
  personal: [.github/copilot/settings.local.json]
  above: everything
  # With the aliases that a role's file may use, and the names of VS Code, which reads the same files.
  tools:
    any_case: true
    read:
      [view, rg, grep, glob, read, search, "read/*", "search/*", todo, todos, update_todo, TodoWrite, NotebookRead, sql, session_store_sql,
       read_agent, write_agent, list_agents, fetch_copilot_cli_documentation, report_intent, ask_user, codebase, changes, problems, usages,
       findTestFiles, searchResults, testFailure, terminalLastCommand, terminalSelection, think, vscodeAPI, vscode/memory,
       vscode/getProjectSetupInfo, activePullRequest]
    edit: [apply_patch, create, edit, "edit/*", editFiles, Write, MultiEdit, NotebookEdit]
    shell:
      [bash, powershell, read_bash, stop_bash, list_bash, execute, "execute/*", shell, runCommands, "runCommands/*", runTasks, runTests,
       runInTerminal, terminalCommand]
    web: [web, "web/*", web_fetch, web_search, fetch, WebFetch, WebSearch, githubRepo, openSimpleBrowser]
    spawn: [task, agent, "agent/*", custom-agent, runSubagent]
    skills: [skill]
    mcp: { tool: "{server}/{tool}", offered: "{server}-{tool}" }
  servers:
    project: [.mcp.json, .github/mcp.json]
    user: [mcp-config.json]
    table: mcpServers
    variable: ${NAME}
    narrowing: [disabled, tools]
    local: { implied: { type: stdio }, command: command, args: args, env: env }
    remote: { always: { type: http }, url: url, headers: headers }
  settings:
    project: [.github/copilot/settings.json, .github/copilot/settings.local.json]
    user: [settings.json]
    plain_json: true
    harmless: [theme, banner, renderMarkdown, includeCoAuthoredBy, deniedUrls]
    denials: [deniedUrls]
    main_model: [model]
    main: [model, effortLevel, contextTier]
    access: [allowedUrls, trustedFolders]
    ignored: # as `copilot config --repo` names them, 1.0.102
      all_but:
        [$schema, agentDirectories, autoTier, companyAnnouncements, contextTier, deniedUrls, disableAllHooks, disabledMcpServers,
         disabledSkills, effortLevel, enabledPlugins, extraKnownMarketplaces, hookDirectories, hooks, includeCoAuthoredBy,
         instructionDirectories, mergeStrategy, model, modelProviderId, respectGitignore, skillDirectories]
  rules:
    folders: [.github/instructions]
    user_folders: [instructions]
    suffix: .instructions.md
    fields: { paths: applyTo, description: description }
    as_text: true
    unscoped: { applyTo: "**" }
  # A command is a skill, which also takes the place of Claude Code's command of that name.
  commands:
    also_reads: [.claude/commands]
    suffixes: [.md]
    skills: stronger
    fields: { name: name, description: description }
    always: { disable-model-invocation: true }
    reserved:
      [agent, app, ask, autopilot, changelog, clear, compact, context, copy, cwd, delegate, diagnose, diff, env, exit, feedback, fleet,
       fork, help, ide, init, instructions, limits, login, logout, lsp, mcp, memory, model, move, new, permissions, plan, plugin, pr,
       refine, remote, rename, research, restart, resume, review, rewind, sandbox, search, security-review, session, settings, share,
       skills, subagents, tasks, theme, update, usage, user, version, worktree]
  mirrors:
    skills: { path: .github/skills, user: skills }
  supports:
    Effort: "`reasoning-effort`"
    Read-only: a `tools` allow-list
    No delegation: a `tools` list without `agent`
    Main model: "`.github/copilot/settings.json`; cannot be proved offline"
    Routing text: "`AGENTS.md`, or Claude Code's rules file if no other host needs `AGENTS.md`"
    Rules with paths: "`.github/instructions`"
    Commands: "`/NAME`; asks for its role"

outputs:
  # With the stem of the Claude Code file, which Copilot would otherwise load too, and with wider access.
  - each: role
    path: .github/agents/{{ role.id }}.agent.md
    user: agents/{{ role.id }}.agent.md
    template: role.md.j2
    format: frontmatter
  # Any other Claude Code file gets a twin that hides it, at the same path below the folder.
  - each: role
    of: claude
    when: >-
      enforce and "claude" in targets and not role.path
      and (role.id not in roles or roles[role.id].path and "agents/" ~ role.id ~ "." not in roles[role.id].path)
    path: .github/agents/{{ role.id }}.agent.md
    template: hidden.md.j2
    format: frontmatter
  - each: role
    of: claude
    when: >-
      enforce and "claude" in targets and role.path and role.path is startingwith(".claude/agents/")
      and not (role.path[15:-3] in roles and not roles[role.path[15:-3]].path)
      and not roles|items|map("last")|selectattr("path", "in", [".github/agents/" ~ role.path[15:], ".github/agents/" ~ role.path[15:-3] ~ ".agent.md"])|list
    path: .github/agents/{{ role.path[15:-3] }}.agent.md
    template: hidden.md.j2
    format: frontmatter
  - kind: keys
    path: .github/copilot/settings.json
    user: settings.json
    template: settings.json.j2
    settings: true
    lists: [disabledMcpServers]
  - { when: host.servers, kind: keys, path: .mcp.json, user: mcp-config.json, template: shared/empty.json.j2, servers: true }
  # Copilot joins every instruction file that it finds, so it shares one that is there anyway.
  - kind: block
    path: AGENTS.md
    user: copilot-instructions.md
    template: shared/standing.md.j2
    movable: true
    shares: [.claude/rules/rolecast.md, .github/copilot-instructions.md]
    budget: 4000
  - each: rule
    path: .github/instructions/{{ rule.id }}.instructions.md
    user: instructions/{{ rule.id }}.instructions.md
    template: shared/rule.md.j2
  - each: command
    path: .github/skills/{{ command.id }}/SKILL.md
    user: skills/{{ command.id }}/SKILL.md
    template: shared/command.md.j2
    format: frontmatter

checks:
  - each: role
    when: not role.prompt and (role.access in ["read-only", "run", "edit"] or not role.delegate or "tools" in role.grants)
    at: instructions
    code: access-conflict
    message: Copilot CLI gives every tool to a role that has no instructions, whatever its file says
    help: give it `instructions` under `hosts.copilot`
  - each: role
    when: not role.prompt and "tools" in role.extra
    level: warning
    at: hosts.copilot.extra.tools
    code: ignored-key
    message: Copilot CLI ignores `tools` in a role that has no instructions
    help: give it `instructions`
  - each: role
    of: claude
    when: not enforce and "claude" in targets and role.id not in roles
    level: note
    code: role-not-hidden
    message: "Copilot CLI also reads .claude/agents, and with `enforce: false` nothing hides the roles that are not meant for it"
  - when: limits.concurrent or host.unnamed.model or host.unnamed.effort or delegation.role_required or delegation.overrides == "refuse"
    level: note
    code: host-cannot-express
    message: a Copilot CLI project cannot limit children, govern one without a role, or stop a caller from changing an effort; the routing text states the rules
  - when: roles|items|map("last")|selectattr("mcp", "none")|selectattr("grants.tools", "defined")|list
    level: note
    code: copilot-tool-list
    message: Copilot CLI limits a role only by a list of tools, so a writing role there has the policy's MCP servers and none of each user's own
