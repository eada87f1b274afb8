version: 1
description: The whole workflow for the main agent, in docs/goals/base.md

outputs:
  - path: docs/goals/base.md
    template: base.md.j2
    guide: true
