# yaml-language-server: $schema=./pack.schema.json
version: 1
description: Role files for NAME

# To make this pack a host, remove the `#` below and give each tier a model id for `NAME`.
# host:
#   efforts: [low, medium, high]

outputs:
  - each: role
    path: .NAME/agents/{{ role.id }}.md
    template: role.md.j2
    format: frontmatter
