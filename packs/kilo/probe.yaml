version: 1
program: kilo

offline:
  env:
    KILO_CONFIG_CONTENT:
      provider:
        openai: &stand-in { options: { baseURL: "{{ url }}/v1", apiKey: stand-in } }
        anthropic: *stand-in
        google: *stand-in
      enabled_providers: [openai, anthropic, google]
      snapshot: false
      lsp: false
      formatter: false
    KILO_DISABLE_MODELS_FETCH: 1
    KILO_DISABLE_AUTOUPDATE: 1
    KILO_TELEMETRY_LEVEL: "off"
    KILO_PURE: 1
    KILO_NO_DAEMON: 1
    # The rest only save time.
    KILO_DB: ":memory:"
    KILO_DISABLE_DEFAULT_PLUGINS: 1
    KILO_DISABLE_CODEBASE_INDEXING: 1
    KILO_DISABLE_FFF: 1
    KILO_DISABLE_SESSION_INGEST: 1
    KILO_EXPERIMENTAL_DISABLE_FILEWATCHER: 1

session:
  args: [run, --auto, --title, verify, --format, json, "{{ cue }}"]
  command: { prompt: "{{ cue }}", args: [--command, "{{ name }}"] }

calls:
  spawn: { tool: task, input: { subagent_type: "{{ role }}", description: probe, prompt: "{{ cue }}" } }
  shell: { tool: bash, input: { command: "{{ command }}", description: probe } }
  edit:
    - { when: '"apply_patch" in tools', tool: apply_patch, input: { patchText: "{{ patch }}" } }
    - { tool: write, input: { filePath: "{{ path }}", content: "{{ text }}" } }
  skill: { tool: skill, input: { name: "{{ name }}" } }

requests:
  # Older Claude and Gemini models get a budget of tokens in place of an effort.
  hides_effort: >-
    body.thinking.budget_tokens is defined and not body.output_config.effort
    or body.generationConfig.thinkingConfig.thinkingBudget is defined

models:
  providers: [openai, anthropic, google]

copy:
  settings:
    [model, default_agent, instructions, subagent_depth, subagent_model, subagent_variant, subagent_variant_overrides, permission,
     tools, agent.*.model, agent.*.variant, agent.*.mode, agent.*.disable, agent.*.permission, agent.*.tools]
  paths: [instructions]
  system_files:
    - /etc/kilo/*.json*
    - /Library/Application Support/kilo/*.json*
    - C:/ProgramData/kilo/*.json*

hints:
  warnings: [error.data.message]
  suspects:
    - { key: subagent_model, effect: is the model of every role that names none, causes: [model, effort] }
    - { key: subagent_variant_overrides, effect: beats a role's effort, causes: [effort] }
    - { key: default_agent, effect: runs another agent as the main one, causes: [model, effort], main: true }
