version: 1
program: odd
version_args: [about]
offline:
  files:
    server.json: { address: "{{ url }}" }
  endpoints:
    /models: { known: ["{{ main_model }}"] }
session: { stdin: "{{ cue }}", stays_open: true }
calls:
  before_spawn: { when: '"team_mode" in tools', tool: team_mode }
  spawn: { tool: "ask_{{ role }}" }
  shell: { tool: sh, input: { line: "{{ command }}" } }
  edit: { tool: put, input: { file: "{{ path }}", text: "{{ text }}" } }
  finish: { tool: done, input: { report: "{{ text }}" } }
requests:
  child: instructions in system
  effort: body.depth
  answers: [{ when: '"Give a title" in user', text: A title }]
copy:
  settings: [model, effort]
