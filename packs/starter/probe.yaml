# yaml-language-server: $schema=./probe.schema.json
# How `rolecast verify --host NAME` runs the host against a stand-in model. Each name here is an example.
version: 1
program: NAME

# What sends its requests to the stand-in at `url`. It runs in a scratch home, with none of your variables.
offline:
  env:
    OPENAI_BASE_URL: "{{ url }}/v1"
    OPENAI_API_KEY: stand-in

# One prompt, no questions, and leave to edit and run commands. Otherwise every role would look read-only.
session:
  args: [--prompt, "{{ cue }}", --yes]

# How the stand-in calls its tools. `--transcript FILE` shows those that the host offers, with their arguments.
calls:
  spawn: { tool: task, input: { agent: "{{ role }}", prompt: "{{ cue }}" } }
  shell: { tool: bash, input: { command: "{{ command }}" } }
  edit: { tool: write, input: { path: "{{ path }}", content: "{{ text }}" } }

# The keys of its settings that go into the scratch copy.
copy:
  settings: [model, effort]
