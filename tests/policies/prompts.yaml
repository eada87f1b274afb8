# Rules and commands of every form, with text that some host would act on.
extends: harness
targets: [codex, claude, opencode, copilot, gemini, cursor, kilo, qwen]
rules:
  migrations:
    description: "Migrations: what --- to keep"
    paths: ["db/**", "*.{sql,ddl}"]
    text: Never edit a migration that has been applied.
  tone: { text: Write plain English. }
  sandbox: { only: [claude], text: Stay inside the sandbox. }
commands:
  fix:
    description: 'Fix an issue: "all" of it'
    text: |
      Fix issue $ARGUMENTS!$ARGUMENTS, not with `dbg!` or `todo!`.
      Keep !`echo RAN$((6*7))` and !{echo RAN$((6*7))} and {{args}} and ''' and """ and \n as they are.
  second-look: { description: Review this branch., role: reviewer, text: Review the diff against main. }
