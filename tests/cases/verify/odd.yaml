version: 1
targets: [codex, claude, opencode, copilot, gemini, cursor]
models:
  light: { codex: gpt-6-luna, claude: haiku, opencode: anthropic/claude-haiku-5-5, copilot: claude-haiku-5.5, gemini: flash, cursor: x }
  big: { codex: gpt-6-sol, claude: claude-opus-5-6, opencode: google/gemini-3.1-pro-preview, copilot: gpt-6-sol, gemini: pro, cursor: y }
main: { model: big, effort: low }
limits: { concurrent: 1 }
roles:
  literal:
    description: Keeps text.
    model: light
    effort: high
    access: run
    instructions: |
      Use ${HOME} and ${query} and {{ x }} and @README.md and {env:HOME} {file:./x} !`echo hi` $ARGUMENTS $& 日本語.
      <!-- a comment -->
      ---
      """ end \n
    hosts:
      # Gemini CLI fills in `${name}`, and leaves the rest.
      gemini: { instructions: "Use ${{ x.y }} and ${a-b} and $HOME and @README.md." }
  plain:
    description: Inherits.
    instructions: Do it.
  lead:
    description: Delegates.
    model: big
    effort: medium
    delegate: true
    access: read-only
    instructions: Lead it.
  private:
    description: Not for Copilot.
    model: big
    effort: high
    access: write
    instructions: Secret job.
    hosts: { copilot: { enabled: false } }
  named_role:
    description: Renamed.
    instructions: Named job.
    hosts:
      claude: { name: Other Name, path: .claude/agents/team/other.md, extra: { background: true } }
      codex: { name: Other Name, path: .codex/agents/team/other.toml }
