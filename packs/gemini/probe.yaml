version: 1
program: gemini

offline:
  env:
    GEMINI_API_KEY: stand-in
    GOOGLE_GEMINI_BASE_URL: "{{ url }}"
    GEMINI_CLI_TRUST_WORKSPACE: true
    GEMINI_CLI_NO_RELAUNCH: true
  files:
    settings.json:
      security: { auth: { selectedType: gemini-api-key } }
      privacy: { usageStatisticsEnabled: false }
      general: { enableAutoUpdate: false }

session:
  # Without `--yolo` no role is offered a tool that writes, and each would look read-only.
  args: [-p, "{{ cue }}", --yolo]
  command: { prompt: "{{ call }} {{ cue }}" }

calls:
  spawn: { tool: invoke_agent, input: { agent_name: "{{ role }}", prompt: "{{ cue }}" } }
  shell: { tool: run_shell_command, input: { command: "{{ command }}" } }
  edit: { tool: write_file, input: { file_path: "{{ path }}", content: "{{ text }}" } }
  skill: { tool: activate_skill, input: { name: "{{ name }}" } }
  finish: { when: '"complete_task" in tools', tool: complete_task, input: { result: "{{ text }}" } }

requests:
  answers:
    # With the model `auto`, it first asks how hard the task is.
    - when: body.generationConfig.responseMimeType == "application/json"
      text: '{"complexity_reasoning": "", "complexity_score": 99}'

models:
  # An id with this ending is the same model, tuned for the host's tools.
  same: declared == "auto" or sent|replace("-customtools", "") == expected|replace("-customtools", "")
  main_variable: GEMINI_MODEL
  catalogue:
    args: [models, list, -o, json]
    ids: "{% for model in output|from_json %}{{ model.id }} {{ model.name }} {% endfor %}"

copy:
  settings:
    - model.name
    - context.fileName
    - agents.overrides.*.enabled
    - agents.overrides.*.modelConfig.model
    # An entry of this list can also carry headers and an address of its own.
    - modelConfigs.customOverrides.match
    - modelConfigs.customOverrides.modelConfig.model
    - modelConfigs.customOverrides.modelConfig.generateContentConfig.thinkingConfig
    - experimental.enableAgents
    - tools.core
    - tools.exclude
  # The last three make the role an agent on another machine.
  unsafe_role_keys: [mcp_servers, agent_card_url, agent_card_json, auth]
  system_files:
    - /etc/gemini-cli/*.json
    - /Library/Application Support/GeminiCli/*.json
    - C:/ProgramData/gemini-cli/*.json
