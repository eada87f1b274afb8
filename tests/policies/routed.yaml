version: 1
targets: [codex, claude]
enforce: false
models:
  standard: { codex: gpt-5.6-terra, claude: sonnet }
  frontier: { codex: gpt-5.6-sol, claude: opus }
main: { model: frontier, effort: medium }
roles:
  builder: { description: Builds., instructions: Build., model: standard, effort: medium, returns: [COMPLETE, BLOCKED] }
  strong: { description: Rescues., instructions: Rescue., model: frontier, effort: high, returns: [COMPLETE, BLOCKED] }
  reviewer: { description: Reviews., instructions: Review., access: read-only, judges: implement, returns: [PASS, FAIL] }
routing:
  facts:
    risk: { values: [LOW, HIGH], ask: "How much damage could it do?" }
    docs_only: { default: false }
  stages:
    implement:
      - { route: STRONG, role: strong, when: { risk: HIGH } }
      - { route: DIRECT, role: main, when: { docs_only: true } }
      - { route: STANDARD, role: builder }
    review:
      - { route: NONE, role: skip, when: { docs_only: true, risk: LOW } }
      - { route: STANDARD, role: reviewer }
  success: [COMPLETE, PASS]
  recovery:
    - { from: builder, outcome: FAIL, to: builder, max: 1 }
    - { from: builder, outcome: FAIL, to: strong, alert: 20% }
    - { outcome: [FAIL, BLOCKED], to: human }
  examples:
    - { name: risky change, facts: { risk: HIGH }, expect: { implement: strong, review: reviewer } }
