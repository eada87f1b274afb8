version: 1
targets: [codex, claude]
models:
  # A child on this model is offered the spawn tool.
  standard: { codex: gpt-5.6-terra, claude: sonnet }
roles:
  builder: { description: Builds., instructions: Build., model: standard, effort: low, access: write }
  tester: { description: Tests., instructions: Test., model: standard, effort: low, access: run }
  reviewer: { description: Reviews., instructions: Review., model: standard, effort: low, access: read-only }
  lead_dev: { description: Leads., instructions: Lead., delegate: true }
  judge: { description: Judges., instructions: Judge., returns: [PASS, NEEDS_WORK] }
