version: 1
targets: [codex, claude]
models:
  light: { codex: gpt-5.6-luna, claude: haiku }
  frontier: { codex: gpt-5.6-sol, claude: opus }
enforce: false
allow: [not-enforced]
roles:
  builder:
    description: Builds.
    model: light
    effort: medium
    access: write
    instructions: Make the smallest change.
  reviewer:
    description: Reviews.
    model: frontier
    effort: high
    access: read-only
    instructions: Compare the diff with the goal.
