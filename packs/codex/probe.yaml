version: 1
program: codex
oldest: { version: 0.153.4, reason: older ones refuse a role to a child that has its parent's history }

offline:
  env:
    CODEX_HOME: "{{ home }}"
  args:
    [-c, 'model_provider="rolecast"',
     -c, 'model_providers.rolecast={name="rolecast",base_url="{{ url }}/v1",wire_api="responses",request_max_retries=0,stream_max_retries=0}',
     -c, analytics.enabled=false,
     -c, features.plugins=false,
     -c, features.apps=false,
     -c, features.shell_snapshot=false,
     -c, features.memories=false]

session:
  # Under a full-access parent only a role's own limits can stop a write.
  args:
    [exec, "{{ cue }}", --json, --skip-git-repo-check, --ephemeral, -s, danger-full-access,
     -c, agents.max_concurrent_threads_per_session=64]
  command: { prompt: "{{ call }} {{ cue }}", most: 20 }

calls:
  # The parent's model picks one of two spawn protocols, each with a namespace of its own.
  spawn:
    - when: '"collaboration.spawn_agent" in tools'
      tool: collaboration.spawn_agent
      input: { agent_type: "{{ role }}", message: "{{ cue }}", task_name: "{{ task }}", fork_turns: none }
    - tool: multi_agent_v1.spawn_agent
      input: { agent_type: "{{ role }}", message: "{{ cue }}" }
  after_spawn:
    # In the second, a child is over once its report is in the parent's input.
    - when: result.task_name and result.task_name not in body.input|selectattr("author", "defined")|map(attribute="author")
      tool: collaboration.wait_agent
      input: { timeout_ms: 10000 }
      repeat: true
    # In the first, a child keeps its slot until it is closed.
    - when: &first-protocol result.agent_id and not result.task_name
      tool: multi_agent_v1.wait_agent
      input: { targets: ["{{ result.agent_id }}"], timeout_ms: 600000 }
    - when: *first-protocol
      tool: multi_agent_v1.close_agent
      input: { target: "{{ result.agent_id }}" }
  # Most models are offered only the tool `exec`, and call the others from a script in it.
  shell:
    - when: &scripted '"exec" in tools or tools|select("endingwith", ".exec")|list'
      tool: exec
      input: 'text(await tools.exec_command({{ {"cmd": command, "login": false}|json }}));'
    - { tool: exec_command, input: { cmd: "{{ command }}", login: false } }
  edit:
    - { when: *scripted, tool: exec, input: "text(await tools.apply_patch({{ patch|json }}));" }
    - { tool: apply_patch, input: "{{ patch }}" }
  mcp:
    - { when: *scripted, tool: exec, input: "text(await tools.{{ name|replace('-', '_') }}({}));" }
    - { tool: "mcp__{{ server|replace('-', '_') }}.{{ tool|replace('-', '_') }}" }

requests:
  # Newer versions name the effort of the settings in a header. Two efforts are sent under other names, so only that shows them.
  effort: (headers["x-codex-turn-metadata"]|from_json).reasoning_effort
  hides_effort: declared in ["ultra", "persistent"] and not (headers["x-codex-turn-metadata"]|from_json).reasoning_effort

copy:
  settings:
    [model, model_reasoning_effort, model_catalog_json, developer_instructions, agents, hooks, features.multi_agent,
     features.multi_agent_v2, features.shell_tool, project_doc_max_bytes, project_doc_fallback_filenames]
  unsafe_role_keys: [mcp_servers, model_provider, model_providers, hooks, notify, shell_environment_policy]
  system_files:
    - /etc/codex/*.toml
    - /etc/codex/hooks.json
    - /Library/Managed Preferences/**/com.openai.codex.plist
    - C:/ProgramData/OpenAI/Codex/*.toml

hints:
  warnings: [item.message]
  noise: [PATH aliases, from stdin]
  delegation: by default a child can spawn only if its model and its parent's are `v2` under `multi_agent_version` in `codex debug models`
