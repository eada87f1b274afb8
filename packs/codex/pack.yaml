version: 1
description: Codex CLI

host:
  title: Codex
  driver: codex
  home: { env: [$CODEX_HOME], default: .codex }
  efforts: [none, minimal, low, medium, high, xhigh, max, ultra, persistent]
  models: # from `codex debug models --bundled`, 0.177.4
    - ids: [gpt-6.3-astra]
      efforts: [low, medium, high, xhigh, max, ultra, persistent]
    - ids: [gpt-6.2-sol, gpt-6.2-astra, gpt-6.1-sol, gpt-6.1-terra, gpt-6-astra, gpt-6-sol, gpt-5.6-sol, gpt-5.6-terra]
      efforts: [low, medium, high, xhigh, max, ultra]
    - ids: [gpt-6-luna, gpt-5.6-luna]
      efforts: [low, medium, high, xhigh, max]
    - ids: [gpt-5.5]
      efforts: [low, medium, high, xhigh]
  successors: { gpt-5.6-sol: gpt-6-sol, gpt-5.6-terra: gpt-6-sol, gpt-5.6-luna: gpt-6-luna, gpt-5.5: gpt-6-sol }
  agents:
    folders: [.codex/agents]
    user_folders: [agents]
    no_links: true
    suffix: .toml
    fields:
      { name: name, description: description, model: model, effort: model_reasoning_effort, instructions: developer_instructions }
    # One key that Codex does not know makes it drop the whole role.
    keys: [nickname_candidates, model_verbosity, model_reasoning_summary, personality, service_tier, features, skills]
    ignored: # the rest of what config.toml takes, from `config/read` of `codex app-server`, 0.177.4
      rerouting:
        [model_provider, model_providers, oss_provider, openai_base_url, chatgpt_base_url, profile,
         experimental_realtime_ws_base_url, experimental_realtime_webrtc_call_base_url]
      keys:
        [agents, allow_login_shell, allow_symlinked_codex_home, analytics, approval_policy, approvals_reviewer, apps,
         apps_mcp_product_sku, audio, auto_review, background_terminal_max_timeout, browser_use, check_for_update_on_startup,
         cli_auth_credentials_store, cloud, code_mode, compact_prompt, computer_use, daybreak, default_permissions, desktop,
         disable_paste_burst, experimental_compact_prompt_file, experimental_realtime_start_instructions,
         experimental_realtime_ws_backend_prompt, experimental_realtime_ws_model, experimental_realtime_ws_startup_context,
         experimental_thread_store, experimental_thread_store_endpoint, experimental_use_unified_exec_tool, features.multi_agent,
         features.multi_agent_v2, feedback, file_opener, forced_chatgpt_workspace_id, forced_login_method, ghost_snapshot, goals,
         hide_agent_reasoning, history, hooks, include_apps_instructions, include_collaboration_mode_instructions,
         include_environment_context, include_environment_context_time, include_permissions_instructions, instructions,
         js_repl_node_module_dirs, js_repl_node_path, log_dir, marketplaces, mcp_enterprise_managed_auth, mcp_oauth_callback_port,
         mcp_oauth_callback_url, mcp_oauth_credentials_store, mcp_optional_startup_grace_ms, mcp_servers, memories,
         model_auto_compact_token_limit, model_auto_compact_token_limit_scope, model_catalog_json, model_context_window,
         model_instructions_file, model_post_turn_compact_threshold_percent, notice, notify, orchestrator, otel, permissions,
         plan_mode_reasoning_effort, plugins, project_doc_fallback_filenames, project_doc_max_bytes, project_root_markers, projects,
         realtime, responses, responses_api_metadata, review_model, rollout_trace, sandbox_mode, sandbox_workspace_write,
         shell_environment_policy, show_raw_agent_reasoning, sqlite_home, suppress_unstable_features_warning,
         thread_unload_delay_secs, tool_output_token_limit, tool_suggest, tools, tui, web_search, windows]
    loading:
      closed: true
      ties: first
      faults:
        - when: keys.sandbox_mode|default(none) not in [none, "read-only", "workspace-write", "danger-full-access"]
          reason: its `sandbox_mode` is not one that Codex has
    defaults: { model: agents.default_subagent_model, effort: agents.default_subagent_reasoning_effort, unnamed: true }
    mistaken: { reasoning_effort: model_reasoning_effort, effort: model_reasoning_effort, sandbox: sandbox_mode }
    declared: { file: .codex/config.toml, table: agents, path: config_file, keys: [description, nickname_candidates] }
    access:
      write: { sandbox_mode: workspace-write }
      edit: { sandbox_mode: workspace-write }
      run: { sandbox_mode: workspace-write }
      read-only: { sandbox_mode: read-only }
  start: >-
    {{ t("call `spawn_agent` with `agent_type` set to the role. A `task_name` alone selects no role, and gives a child without its model or instructions.") }}
    {{ t('Set `fork_turns` to "none" where the tool has it.') if delegation.history == "none" }}
    {{- t('Set `fork_turns` to "none" where the tool has it, unless the child needs your history.') if delegation.history == "on-request" }}
    {{- " " if guarded and delegation.history != "host" }}
    {{- t("Rolecast's guard tells you at the start of a session that it is running. If it has not, tell the user once that the roles' limits do not hold until they trust its entries in `/hooks` and have `rolecast` on PATH.") if guarded }}
  args: >-
    [{% if role.model %}"--model", {{ role.model|json }},{% endif %}
    {% if role.effort %}"-c", {{ ("model_reasoning_effort=" ~ role.effort|toml)|json }},{% endif %}
    "--sandbox", {{ ("read-only" if role.access == "read-only" else "workspace-write")|json }},
    {% if not role.delegate %}"-c", "agents.enabled=false",{% endif %}
    {% if role.web == false %}"-c", "web_search=\"disabled\"",{% endif %}
    "-c", {{ ("developer_instructions=" ~ role.prompt|toml_line)|json }}]
  launch:
    program: codex
    # Codex reads a role's file each time that it starts the role, and its sandbox lets no agent write here.
    folder: .codex
    # `-c` cuts a key at every dot, quoted or not, so a role with an odd name goes into a whole table.
    args: >-
      {% set odd = namespace(entries=[]) %}
      {% for role in launch.roles if role.name|toml_key != role.name %}
      {% set odd.entries = odd.entries + [role.name|toml_key ~ "={config_file=" ~ file(role.text, ".toml")|toml_line ~ "}"] %}
      {% endfor %}
      [{% if odd.entries %}"-c", {{ ("agents={" ~ odd.entries|join(",") ~ "}")|json }},{% endif %}
      {% for role in launch.roles if role.name|toml_key == role.name %}
      "-c", {{ ("agents." ~ role.name ~ ".config_file=" ~ file(role.text, ".toml")|toml_line)|json }},
      {% endfor %}
      {% for key, value in {
      "model": launch.main.model, "model_reasoning_effort": launch.main.effort,
      "agents.default_subagent_model": launch.defaults.model, "agents.default_subagent_reasoning_effort": launch.defaults.effort
      }|items if value %}
      "-c", {{ (key ~ "=" ~ value|toml_line)|json }},
      {% endfor %}]
    checks:
      - when: launch.trusted == false and "--trust" not in launch.args and not launch.args|select("startingwith", "projects")|list
        level: warning
        code: not-loaded
        message: Codex does not trust this project yet, and until it does loads neither its files nor the guard
        help: trust the project when Codex asks, or run `codex exec --trust`
  instructions:
    project:
      - { files: [AGENTS.override.md, AGENTS.md, "{project_doc_fallback_filenames}"], first: true, names: bare }
    user:
      - { files: [AGENTS.override.md, AGENTS.md], first: true, skips_blank: true }
    limit: { bytes: 32768, setting: project_doc_max_bytes }
  skills:
    project: [.agents/skills, .codex/skills]
    user: [~/.agents/skills, skills]
    nested: true
    frontmatter: first-byte
    needs: [description]
    no_links: true
    repeated: twice
  hooks: { project: [.codex/hooks.json], user: [hooks.json], one_form: true, approval: codex-hook-approval }
  above: everything
  tools: # as its hook events name them, some with a namespace in front and nothing between
    read:
      [view_image, tool_search, update_plan, list_agent_models, get_context_remaining, new_context, request_user_input*,
       send_message_to_user_async, list_mcp_resources, list_mcp_resource_templates, read_mcp_resource, clock*, collaboration*,
       create_goal, get_goal, update_goal, history*, memories*, multi_agent_v1*, notes*, request_permissions,
       permissions*, skills*]
    edit: [apply_patch]
    shell: [Bash]
    web: [web_search, webrun]
    spawn: [spawn_agent, collaborationspawn_agent]
    mcp: { tool: "mcp__{server}__{tool}" }
    always_offered: true
  servers:
    table: mcp_servers
    narrowing: [enabled, enabled_tools, disabled_tools]
    local: { command: command, args: args, env: env, passed: env_vars }
    remote: { url: url, headers: http_headers, bearer: bearer_token_env_var, header_variables: env_http_headers }
  spawn: { role: agent_type, effort: reasoning_effort, unnamed: [default], built_in: [explorer, worker] }
  holds: [own-choice]
  # Not `web`, since a search that the model's service runs raises no event. Nor does the reading of a skill.
  guards: [access, mcp, no-delegation, delegation-list, routing]
  logs: [sessions, archived_sessions]
  settings:
    project: [.codex/config.toml]
    user: [config.toml]
    harmless:
      [agents.enabled, agents.max_concurrent_threads_per_session, agents.default_subagent_model,
       agents.default_subagent_reasoning_effort, personality, model_verbosity, model_reasoning_summary, hide_agent_reasoning,
       show_raw_agent_reasoning, project_doc_max_bytes, file_opener, tui.animations, tui.notifications, tui.theme]
    main_model: [model]
    main: [model, model_reasoning_effort, plan_mode_reasoning_effort]
    access: [approval_policy, sandbox_mode, sandbox_workspace_write, default_permissions, permissions]
    enforcing: [features.hooks, agents.max_concurrent_threads_per_session]
    ignored: # as Codex 0.177.4 names them when it starts
      rerouting:
        [model_provider, model_providers, openai_base_url, chatgpt_base_url, profile, experimental_realtime_ws_base_url,
         experimental_realtime_webrtc_call_base_url]
      keys: [notify, otel, profiles, apps_mcp_product_sku, responses_api_metadata, features.respect_system_proxy]
  # A command is a skill. Codex ignores the key under `always`, but other hosts read this folder too.
  commands:
    prefix: $
    skills: stronger
    fields: { name: name, description: description }
    always: { disable-model-invocation: true }
  mirrors:
    # Other hosts read .agents/skills too, and would get the variants meant for Codex.
    skills: { path: .codex/skills, user: skills }
  supports:
    Effort: "`model_reasoning_effort`"
    Read-only: the guard; Codex ignores a role's `sandbox_mode`
    No delegation: the guard
    Main model: "`.codex/config.toml`"
    Routing text: "`AGENTS.md`"
    Rules with paths: an index in the routing text
    Commands: "`$NAME`; asks for its role"

outputs:
  - each: role
    path: .codex/agents/{{ role.id }}.toml
    user: agents/{{ role.id }}.toml
    template: role.toml.j2
    no_link: true
  - kind: keys
    path: .codex/config.toml
    user: config.toml
    template: config.toml.j2
    settings: true
    servers: true
    retire:
      # Beside its successor it draws a misleading warning, and can stop Codex from starting.
      agents.max_threads: limits.concurrent is not none
      agents.max_depth: scope == "user"
      features.multi_agent: scope == "user"
    refuse:
      # Codex lets it win over `sandbox_mode`, and says nothing.
      default_permissions: full_access
  - kind: keys
    path: .codex/config.toml
    user: config.toml
    template: declared.toml.j2
    amend: true
  - when: guarded
    kind: keys
    path: .codex/hooks.json
    user: hooks.json
    template: hooks.json.j2
    lists: [hooks.*]
  - when: guarded
    path: .codex/rolecast-guard.json
    user: rolecast-guard.json
    template: guard.json.j2
  - kind: block
    path: AGENTS.md
    user: AGENTS.md
    template: shared/standing.md.j2
    movable: true
    budget: 4000
    within: 32768
    within_key: .codex/config.toml#project_doc_max_bytes
  - each: command
    path: .codex/skills/{{ command.id }}/SKILL.md
    user: skills/{{ command.id }}/SKILL.md
    template: shared/command.md.j2
    format: frontmatter
  - each: command
    path: '{{ command.folder or ".codex/skills/" ~ command.id }}/agents/openai.yaml'
    user: skills/{{ command.id }}/agents/openai.yaml
    template: openai.yaml.j2

checks:
  - when: guarded
    level: note
    code: codex-hook-approval
    message: the guard needs a new approval whenever its entries are added or changed; until then Codex skips it, and says nothing
    help: start `codex`, enter `/hooks` and trust each `rolecast guard` entry; keep `rolecast` on PATH; `rolecast verify` checks both
  - when: not host.unnamed.known
    level: warning
    at: delegation.unnamed.model
    code: codex-unnamed-model
    message: "`{{ host.unnamed.model }}` is kept out of Codex's `default_subagent_model`, where an unknown id breaks every spawn"
    help: a child without a role runs on the parent's model instead
  - each: role
    when: host.unnamed.known and (host.unnamed.model and not role.tier or host.unnamed.effort and not role.effort)
    level: warning
    at: model
    code: codex-inherits-unnamed
    message: on Codex a role that inherits gets the model and effort of `delegation.unnamed`, not the parent's
    help: give the role both, or remove `delegation.unnamed`
  - each: role
    when: role.access and "sandbox_mode" in role.extra
    at: hosts.codex.extra.sandbox_mode
    code: access-conflict
    message: "`sandbox_mode` comes from the role's `access`"
    help: "remove it, or say `access: inherit` beside `extra`"
  - each: role
    when: role.extra.sandbox_mode|default(none) not in [none, "read-only", "workspace-write", "danger-full-access"]
    at: hosts.codex.extra.sandbox_mode
    code: host-refuses-role
    message: Codex drops a role with this `sandbox_mode`
    help: use `read-only`, `workspace-write` or `danger-full-access`
