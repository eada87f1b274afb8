# yaml-language-server: $schema=./pack.schema.json
# Each folder, model, key and tool here is an example. Put the host's own in its place.
version: 1
description: Role files for NAME

host:
  title: NAME
  # The user-wide folder, below the user's home. `rolecast install` writes there.
  home: { default: .NAME }
  # Weakest first, or `[]` if it has none.
  efforts: [low, medium, high, xhigh, max]
  # Any other id draws a warning. Remove the key to take every id.
  models:
    - ids: [NAME-small, NAME-large]
  # The names of its built-in agents.
  reserved: []
  agents:
    folders: [.NAME/agents]
    user_folders: [agents]
    suffix: .md
    # Each rendered role is parsed back, and compared with the policy by these keys.
    fields: { name: name, description: description, model: model, effort: effort }
    # A role's `access` and other limits become these two lists, which the template gets as `role.grants`.
    tools: tools
    grants:
      deny: disallowedTools
      gives: { read: [read, grep, glob], edit: [write, edit], shell: [bash], web: [fetch], spawn: [task] }
  # What each of its tools can do. One that is not listed counts as able to write.
  tools: { read: [read, grep, glob], edit: [write, edit], shell: [bash], web: [fetch], spawn: [task] }
  start: call `task` with `agent` set to the role.
  instructions:
    project: [{ files: [AGENTS.md] }]
    user: [{ files: [AGENTS.md] }]
  settings:
    project: [.NAME/settings.json]
    user: [settings.json]
    main_model: [model]
    main: [model, effort]

outputs:
  - each: role
    path: .NAME/agents/{{ role.id }}.md
    user: agents/{{ role.id }}.md
    template: role.md.j2
    format: frontmatter
  - kind: keys
    path: .NAME/settings.json
    user: settings.json
    template: settings.json.j2
    settings: true
  - kind: block
    path: AGENTS.md
    user: AGENTS.md
    template: shared/standing.md.j2
    movable: true
