version: 1
targets: [codex, claude]
models:
  standard: { codex: gpt-5.6-terra, claude: sonnet }
  frontier: { codex: gpt-5.6-sol, claude: opus }
main: { model: frontier, effort: high }
roles:
  builder:
    description: Builds.
    instructions: Build it.
    model: standard
    effort: high
    access: write
  reviewer:
    description: Reviews.
    instructions: Review it.
    model: frontier
    effort: high
    access: read-only
    returns: [PASS, FAIL]
  tester:
    description: Tests.
    instructions: Test it.
    model: standard
    effort: low
    access: run
profiles:
  budget:
    models:
      frontier: { codex: gpt-5.6-terra, claude: sonnet }
    roles:
      builder: { effort: low }
