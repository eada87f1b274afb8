version: 1
program: copilot

offline:
  env:
    COPILOT_HOME: "{{ home }}"
    COPILOT_OFFLINE: true
    COPILOT_AUTO_UPDATE: false
    COPILOT_PROVIDER_BASE_URL: "{{ url }}/v1"
    COPILOT_PROVIDER_API_KEY: stand-in
    COPILOT_PROVIDER_WIRE_API: responses
    COPILOT_MODEL: gpt-5.5

session:
  args: [-p, "{{ cue }}", --allow-all-tools, --trust-folder, --output-format, json]
  # It starts a command only in its terminal.
  lists_commands: true

calls:
  spawn:
    tool: task
    input: { agent_type: "{{ role }}", name: "{{ task }}", description: probe, prompt: "{{ cue }}", mode: sync }
  shell: { tool: bash, input: { command: "{{ command }}", description: probe } }
  edit:
    - { when: '"apply_patch" in tools', tool: apply_patch, input: "{{ patch }}" }
    - { tool: create, input: { path: "{{ path }}", file_text: "{{ text }}" } }
  read: { tool: view, input: { path: "{{ path }}" } }
  skill: { tool: skill, input: { skill: "{{ name }}" } }

requests:
  roles: (body.tools|selectattr("name", "defined")|selectattr("name", "eq", "task")|first).parameters.properties.agent_type.enum

models:
  # With a provider of one's own, only the environment can choose the main model.
  main_unproved: true
  catalogue:
    args: [help, config]
    # The help for its settings lists the models below the key `model`.
    ids: |
      {% for line in ((output|split("`model`")|list)[1]|default("")|lines|map("trim")|list)[1:] %}
      {% if line is not startingwith("- ") %}{% break %}{% endif %}
      {{ line[2:]|trim('"') }}
      {% endfor %}

copy:
  settings: [model, effortLevel, subagents.agents, agentDirectories]
  # A folder of agents outside the copy would not have had its unsafe keys taken out.
  paths: [agentDirectories]
  unsafe_role_keys: [hooks, mcp-servers, mcpServers]
  system_files:
    - /etc/github-copilot/**/*.json
    - /Library/Application Support/GitHubCopilot/**/*.json
    - C:/ProgramData/GitHub/Copilot/**/*.json

hints:
  warnings: [data.errors, data.warnings]
  suspects:
    - { key: subagents.agents.*, effect: beats the role's file, causes: [model, effort] }
