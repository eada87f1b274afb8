version: 1
program: claude
oldest: { version: 2.1.220, reason: older ones cannot be asked which settings they drop }

offline:
  env:
    CLAUDE_CONFIG_DIR: "{{ home }}"
    CLAUDE_CODE_TMPDIR: "{{ home }}/tmp"
    ANTHROPIC_BASE_URL: "{{ url }}"
    ANTHROPIC_API_KEY: stand-in
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: 1
    CLAUDE_CODE_MAX_RETRIES: 0
    ENABLE_TOOL_SEARCH: false # Otherwise a request leaves out tools that the agent has.

session:
  # With edits and commands allowed, only a role's own limits can stop a write.
  # It would also start the servers of any folder above the copy, so it is given its file by name.
  args:
    [-p, "{{ cue }}", --no-session-persistence, --strict-mcp-config, "{{ '--mcp-config=.mcp.json' if servers }}",
     --permission-mode, acceptEdits, --allowedTools, "Bash,Skill{% for server in servers %},mcp__{{ server }}{% endfor %}"]
  inherit:
    - ANTHROPIC_MODEL
    - ANTHROPIC_DEFAULT_HAIKU_MODEL
    - ANTHROPIC_DEFAULT_SONNET_MODEL
    - ANTHROPIC_DEFAULT_OPUS_MODEL
    - ANTHROPIC_DEFAULT_FABLE_MODEL
    - CLAUDE_CODE_EFFORT_LEVEL
    - CLAUDE_CODE_SUBAGENT_MODEL
    - CLAUDE_CODE_SUBAGENT_MODEL_FORCE
    - CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH
    - CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP
    - CLAUDE_CODE_DISABLE_CLAUDE_MDS
    - CLAUDE_CODE_SIMPLE
    - CLAUDE_CODE_SAFE_MODE
  command: { prompt: "{{ call }} {{ cue }}", most: 20 }

calls:
  spawn:
    tool: Agent
    input: { subagent_type: "{{ role }}", description: probe, prompt: "{{ cue }}", run_in_background: false }
  shell: { tool: Bash, input: { command: "{{ command }}" } }
  edit: { tool: Write, input: { file_path: "{{ path }}", content: "{{ text }}" } }
  read: { tool: Read, input: { file_path: "{{ path }}" } }
  skill: { tool: Skill, input: { skill: "{{ name }}" } }

models:
  # An alias moves to a newer model of its family with each release. `[1m]` asks for a long context, and is not sent.
  same: sent == declared|replace("[1m]", "") if declared == expected else sent is startingwith(expected|trim("0123456789-"))

copy:
  settings:
    - model
    - effortLevel
    - maxEffortLevel
    - modelSettings
    - availableModels
    - agent
    - permissions
    - claudeMdExcludes
    - hooks
    - disableAllHooks
    - env.ANTHROPIC_MODEL
    - env.ANTHROPIC_DEFAULT_HAIKU_MODEL
    - env.ANTHROPIC_DEFAULT_SONNET_MODEL
    - env.ANTHROPIC_DEFAULT_OPUS_MODEL
    - env.ANTHROPIC_DEFAULT_FABLE_MODEL
    - env.CLAUDE_CODE_EFFORT_LEVEL
    - env.CLAUDE_CODE_SUBAGENT_MODEL
    - env.CLAUDE_CODE_SUBAGENT_MODEL_FORCE
    - env.CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH
    - env.CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP
    - env.CLAUDE_CODE_DISABLE_CLAUDE_MDS
    - env.CLAUDE_CODE_SIMPLE
    - env.CLAUDE_CODE_SAFE_MODE
  # The last three would run the child elsewhere, or cut its attempts short.
  unsafe_role_keys: [hooks, mcpServers, isolation, background, observer]
  system_files:
    - /etc/claude-code/**/*.json
    - /Library/Application Support/ClaudeCode/**/*.json
    - /Library/Managed Preferences/**/com.anthropic.claudecode.plist
    - C:/Program Files/ClaudeCode/**/*.json

hints:
  suspects:
    - { key: availableModels, effect: gives the parent's model to a role whose own is not listed, causes: [model] }
    - { key: agent, effect: runs a role as the main agent, causes: [model, started] }
    - { key: maxEffortLevel, effect: caps every effort, causes: [effort] }
    - { key: claudeMdExcludes, effect: can hide the rules file, causes: [routing] }
    - { key: permissions.deny, effect: takes tools and agents away, causes: [started, access, delegate, web, mcp, skills] }
    - { key: modelSettings, effect: "beats `effortLevel`", causes: [effort], main: true }
  unstartable:
    - when: extra.tools and not extra.tools|words|reject("startingwith", "mcp__")|list
      reason: all of its tools come from MCP servers, which a run leaves out
