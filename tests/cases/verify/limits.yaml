version: 1
targets: [codex, claude, opencode, copilot, gemini, kilo, qwen]
main: { model: plain, effort: high }
models:
  plain:
    codex: gpt-6-sol
    claude: sonnet
    opencode: openai/gpt-5.6-luna
    copilot: gpt-5.6-luna
    gemini: gemini-3.8-flash
    kilo: openai/gpt-5.6-luna
    qwen: qwen3.7-plus
allow: [unsupported-effort]
mirrors:
  skills: { from: skills/* }
mcp:
  db:
    command: touch
    args: [started-the-real-server]
    env: { DB_TOKEN: { env: DB_TOKEN }, POOL: "2" }
    hosts: { kilo: { enabled: false } } # It takes no variable in a project's settings.
  bug-tracker: { url: "https://example.com/mcp" }
roles:
  researcher:
    description: Answers a question.
    instructions: Cite what you read.
    access: read-only
    web: true
    mcp: [bug-tracker, db/query]
    skills: [tidy]
    turns: 5
    hosts: { qwen: { mcp: [bug-tracker/search, db/query] } } # It grants no whole server.
  scribe: { description: Writes docs., instructions: Write the docs., access: edit }
  tester: { description: Runs tests., instructions: Run the tests., access: run, web: false }
  clerk: { description: Files things., instructions: File the report., mcp: [db/insert], skills: [] }
  lead: { description: Splits research., instructions: Split the question., web: false, delegate: [researcher] }
