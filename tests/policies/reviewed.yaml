version: 1
targets: [codex, claude]
models:
  light: { codex: gpt-5.6-luna, claude: sonnet }
  frontier: { codex: gpt-5.6-sol, claude: opus }
limits: { writers: 1 }
delegation: { role_required: true, overrides: refuse }
mcp:
  db: { command: db-mcp, args: [--read-only] }
  tracker: { url: "https://example.com/mcp" }
roles:
  builder:
    description: Builds.
    instructions: Make the smallest change.
    model: light
    effort: medium
    access: write
    web: false
    mcp: [db/query, tracker]
    returns: [DONE]
  reviewer: &reviewer
    description: Reviews.
    instructions: Compare the diff with the goal.
    model: light
    effort: high
    access: read-only
    judges: implement
    returns: [PASS, FAIL]
  auditor: { <<: *reviewer, model: frontier }
routing:
  facts:
    size: { values: [docs, small, large], ask: How much changes? }
    sensitive: { default: true, ask: Does it touch security? }
  stages:
    implement:
      - { role: main, when: { size: docs } }
      - { role: builder }
    review:
      - { role: auditor, when: { sensitive: true } }
      - { role: skip, when: { size: docs } }
      - { role: reviewer }
  success: [DONE, PASS]
  recovery:
    - { outcome: FAIL, to: builder, max: 2 }
    - { outcome: FAIL, to: human }
  invariants:
    large_work_is_reviewed: { when: { size: large }, never: { review: [skip] } }
handoff:
  goal: { required: true }
  criteria: { ids: AC }
sections: { First: Read., Second: Write. }
rules:
  migrations: { paths: ["db/**", "sql/**"], text: Never edit one. }
commands:
  check: { text: Review this., role: reviewer }
hosts:
  claude:
    settings:
      permissions: { allow: ["Bash(ls:*)", "Bash(cat:*)"], deny: ["Read(.env)", "Bash(rm:*)"] }
