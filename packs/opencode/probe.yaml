version: 1
program: opencode

offline:
  env:
    OPENCODE_CONFIG_CONTENT:
      provider:
        openai: &stand-in { options: { baseURL: "{{ url }}/v1", apiKey: stand-in } }
        anthropic: *stand-in
        google: *stand-in
      enabled_providers: [openai, anthropic, google]
      snapshot: false
      lsp: false
      formatter: false
    OPENCODE_DISABLE_MODELS_FETCH: 1
    OPENCODE_DISABLE_AUTOUPDATE: 1
    OPENCODE_PURE: 1

session:
  args: [run, --title, verify, --format, json, "{{ cue }}"]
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
    [model, default_agent, instructions, subagent_depth, permission, tools,
     agent.*.model, agent.*.variant, agent.*.mode, agent.*.disable, agent.*.permission, agent.*.tools]
  paths: [instructions]
  system_files:
    - /etc/opencode/*.json*
    - /Library/Application Support/opencode/*.json*
    - /Library/Managed Preferences/**/ai.opencode.managed.plist
    - C:/ProgramData/opencode/*.json*

hints:
  warnings: [error.data.message]
