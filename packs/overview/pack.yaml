version: 1
description: A page for people, with the role table and diagrams of routing and recovery

outputs:
  - path: docs/roles.md
    template: roles.md.j2
