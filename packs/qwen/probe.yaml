version: 1
program: qwen

offline:
  env:
    OPENAI_BASE_URL: "{{ url }}/v1"
    OPENAI_API_KEY: stand-in
    QWEN_CODE_NO_RELAUNCH: true
    QWEN_CODE_SUPPRESS_YOLO_WARNING: 1
  files:
    settings.json:
      security: { auth: { selectedType: openai } }
      privacy: { usageStatisticsEnabled: false }
      general: { enableAutoUpdate: false }
      # These would open a socket for other sessions, and start agents of the host's own.
      agents: { crossSessionMessaging: false }
      memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false }

session:
  args: [-p, "{{ cue }}", --yolo, -o, json]
  command: { prompt: "{{ call }} {{ cue }}" }

calls:
  spawn:
    tool: agent
    input: { subagent_type: "{{ role }}", description: probe, prompt: "{{ cue }}", run_in_background: false }
  shell: { tool: run_shell_command, input: { command: "{{ command }}" } }
  edit: { tool: write_file, input: { file_path: "{{ path }}", content: "{{ text }}" } }
  read: { tool: read_file, input: { file_path: "{{ path }}" } }
  skill: { tool: skill, input: { skill: "{{ name }}" } }

copy:
  settings:
    [model.name, model.reasoningEffort, model.maxSubagentDepth, fastModel, context.fileName, permissions.deny, tools.core,
     tools.exclude, tools.disabled]
  # `executor` and `executionBackend` run the role in another program. The last two can cut its attempts short.
  unsafe_role_keys: [hooks, mcpServers, executor, executionBackend, background, runConfig]
  system_files:
    - /etc/qwen-code/*.json
    - /Library/Application Support/QwenCode/*.json
    - C:/ProgramData/qwen-code/*.json

hints:
  suspects:
    - { key: permissions.deny, effect: takes tools and agents away, causes: [started, access, delegate, web, mcp, skills] }
    - { key: tools.disabled, effect: takes tools away, causes: [started, access, delegate, web, mcp, skills] }
