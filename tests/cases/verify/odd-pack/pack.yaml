version: 1
host:
  title: Odd
  home: { default: .odd }
  agents:
    folders: [.odd/roles]
    suffix: .json
    fields: { name: name, model: model, effort: effort, instructions: text }
    tools: tools
    grants: { gives: { read: [look], edit: [put], shell: [sh] } }
  tools: { read: [look, done, team_mode], edit: [put], shell: [sh] }
  instructions: { project: [{ files: [AGENTS.md] }] }
  settings: { project: [.odd/settings.json] }
outputs:
  - { each: role, path: ".odd/roles/{{ role.id }}.json", template: role.j2 }
  - { kind: keys, path: .odd/settings.json, template: settings.j2 }
  - { kind: block, path: AGENTS.md, template: shared/standing.md.j2 }
