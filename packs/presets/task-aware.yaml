# task-aware: a strong main agent classifies each task, and delegates only when that pays.
#
# It needs no guide file, so it suits a user-wide installation: `rolecast install --preset task-aware`.
version: 1

# What to render. `rolecast pack list` shows the others.
targets: [codex, claude]

# Tiers, weakest first. This is the only place for a model id.
models:
  light:
    codex: gpt-5.6-luna
    claude: haiku
    opencode: openai/gpt-5.6-luna
    copilot: gpt-5.6-luna
    gemini: gemini-3.5-flash-lite
    cursor: claude-sonnet-5
    kilo: openai/gpt-5.6-luna
    qwen: qwen3.8-flash
  standard:
    codex: gpt-5.6-terra
    claude: sonnet
    opencode: openai/gpt-5.6-terra
    copilot: gpt-5.6-terra
    gemini: gemini-3.8-flash
    cursor: claude-sonnet-5
    kilo: openai/gpt-5.6-terra
    qwen: qwen3.7-plus
  frontier:
    codex: gpt-5.6-sol
    claude: opus
    opencode: openai/gpt-5.6-sol
    copilot: gpt-5.6-sol
    gemini: gemini-3.1-pro-preview
    cursor: claude-opus-5
    kilo: openai/gpt-5.6-sol
    qwen: qwen3.8-max

main:
  model: frontier
  effort: xhigh
  pin: false # Only recommend these two. `true` writes them to the hosts' project settings.
  instructions:
    template: |
      Classify each task, and delegate it only when that pays. You stay responsible for the result.
      {% if "codex" in hosts %}

      On Codex, `ultra` suits you best where the account has it. Turning it on is up to the user, and no
      child ever goes above `max`.
      {% endif %}

limits:
  concurrent: 3

delegation:
  role_required: true
  overrides: refuse
  history: none

# Paragraphs that several roles share.
snippets:
  small_job: &small_job |
    You do one small, uniform, read-only job whose inputs are fixed and whose end is objective, such as
    finding, listing, extracting or comparing. Escalate if it turns out to need a change of state, a
    judgement, or inputs that you were not given.
  ordinary_job: &ordinary_job |
    You do one piece of work that changes state, takes many tool steps or needs ordinary judgement. You
    are its only writer: stay inside its scope, leave others' changes as they are, and verify what you
    changed. Escalate if it turns on a hard, ambiguous, risky or cross-domain judgement, or on a design decision.
  hard_judgement: &hard_judgement |
    You make one hard judgement: an ambiguous, risky or cross-domain question, or one of design. Weigh the
    evidence and the alternatives, give one recommendation, and say what would change it. You advise;
    someone else makes the change. Escalate if the question is really several, or needs evidence or
    authority that you lack.
  at_max: &at_max |
    You run at the highest effort, for the reason that your packet gives. Spend it on that reason. It
    widens neither your permissions nor the kind of work that is yours.
  reporting: &reporting |
    Your task is a packet: an objective, a scope, constraints and evidence, a completion condition and
    an output shape. It is all that you know of the conversation. Keep to it.

    Report the result in that shape, then your evidence, then the open issues. End with COMPLETE if the
    completion condition is met. Otherwise end with NEEDS_ESCALATION, and show the evidence that the
    work is beyond this role.

roles:
  luna_task:
    description: D1. A small, uniform, read-only job with fixed inputs and an objective end.
    model: light
    effort: low
    access: read-only
    returns: [COMPLETE, NEEDS_ESCALATION]
    instructions: [*small_job, *reporting]

  luna_task_max:
    description: D1 at the highest effort, for mixed inputs, dense cross-checks, full coverage or many edge cases.
    model: light
    effort: max
    access: read-only
    returns: [COMPLETE, NEEDS_ESCALATION]
    instructions: [*small_job, *at_max, *reporting]

  # The two workers have no `access`: they get the parent's.
  terra_worker:
    description: D2. Work that changes state, takes many tool steps or needs ordinary judgement.
    model: standard
    effort: medium
    returns: [COMPLETE, NEEDS_ESCALATION]
    instructions: [*ordinary_job, *reporting]

  terra_worker_max:
    description: D2 at the highest effort, for coupled constraints, long verification, hard debugging or costly rework.
    model: standard
    effort: max
    returns: [COMPLETE, NEEDS_ESCALATION]
    instructions: [*ordinary_job, *at_max, *reporting]

  sol_specialist:
    description: D3. One hard, ambiguous, risky, cross-domain or design judgement. Read-only.
    model: frontier
    effort: high
    access: read-only
    returns: [COMPLETE, NEEDS_ESCALATION]
    instructions: [*hard_judgement, *reporting]

  sol_specialist_max:
    description: D3 at the highest effort, for high uncertainty with high stakes, conflicting evidence, irreversible design or security.
    model: frontier
    effort: max
    access: read-only
    returns: [COMPLETE, NEEDS_ESCALATION]
    instructions: [*hard_judgement, *at_max, *reporting]

# Rolecast proves on every load that the stage covers every case and that each outcome is handled.
routing:
  facts:
    class:
      values: [D0, D1, D2, D3, D4]
      ask: >-
        D0: one simple, clear step. D1: small, uniform and read-only, with fixed inputs and an objective end.
        D2: changes state, takes many tool steps or needs ordinary judgement. D3: one hard, ambiguous, risky,
        cross-domain or design judgement. D4: several independent D3 tasks.
    demanding: { default: false, ask: "Would standard effort cause errors or rework? The rows below give the signs." }
    worth_delegating:
      default: true
      ask: Does the saving in context or time exceed the cost of coordination, and does the piece stand alone, with a result of its own?

  stages:
    work: # the first matching row wins
      - { route: DIRECT, role: main, when: [{ class: D0 }, { worth_delegating: false }] }
      - route: D1_MAX
        role: luna_task_max
        when: { class: D1, demanding: true }
        why: Mixed inputs, dense cross-checks, full coverage or many edge cases.
      - { route: D1, role: luna_task, when: { class: D1 } }
      - route: D2_MAX
        role: terra_worker_max
        when: { class: D2, demanding: true }
        why: Coupled constraints, long verification, hard debugging or costly rework.
      - { route: D2, role: terra_worker, when: { class: D2 } }
      - route: D3_MAX
        role: sol_specialist_max
        when: { class: D3, demanding: true }
        why: High uncertainty and high stakes together, conflicting evidence, irreversible design or security.
      - { route: D3, role: sol_specialist, when: { class: D3 } }
      - { route: SPLIT, role: main, when: { class: D4 }, why: "Split it into D3 tasks, and integrate their results." }

  success: [COMPLETE]

  recovery:
    - { from: [luna_task, luna_task_max], outcome: NEEDS_ESCALATION, to: terra_worker }
    - { from: [terra_worker, terra_worker_max], outcome: NEEDS_ESCALATION, to: sol_specialist }
    - { from: [sol_specialist, sol_specialist_max], outcome: NEEDS_ESCALATION, to: main }

  # These hold for all facts, whatever is edited or disabled. `NAME: null` in a layer above drops one.
  invariants:
    hard_judgements_stay_with_the_strongest_tier:
      when: { class: [D3, D4] }
      expect: { work: [sol_specialist, sol_specialist_max, main] }
    changes_never_go_to_the_lightest_tier:
      when: { class: D2 }
      never: { work: [luna_task, luna_task_max] }

  examples:
    - { name: List the callers of one function, facts: { class: D1 }, expect: { work: D1 } }
    - { name: Debug an intermittent failure, facts: { class: D2, demanding: true }, expect: { work: D2_MAX } }
    - { name: An edit that takes longer to explain than to make, facts: { class: D2, worth_delegating: false }, expect: { work: DIRECT } }
    - { name: A small job that outgrew its role, after: ["luna_task:NEEDS_ESCALATION"], next: terra_worker }

# The packet. `rolecast handoff` prints it as a form.
handoff:
  objective: { required: true, ask: What the child is to achieve. }
  scope: { required: true, ask: "What it may read, and what it alone may change." }
  constraints: { title: Constraints and evidence, required: true, ask: "The rules that bind it, and what is already known." }
  completion: { title: Completion condition, required: true, ask: How it can tell that it is done. }
  output: { title: Output shape, required: true, ask: The form of the result. }
  ban: { title: No delegation, required: true, ask: The instruction to start no other agent. }
  reason_for_max: { title: Reason for Max, ask: "On a MAX route, why standard effort would cause errors or rework." }

# Rules for the main agent that are not data.
sections:
  Choosing well: |
    - Choose the class first and the effort second. Max widens neither permission nor capability.
    - A cheap tier lowers the bar for Max, but price never outranks capability, the need to write, ambiguity or risk.
    - Do not split a D0 task because a model is cheap. Bundle small jobs that share their inputs and their end.
    - Delegate one level deep, with one writer for any file or state.
    - Check a child's evidence before you move its work up. Never send obvious D2 or D3 work to D1 to collect an escalation.

# Settings for single hosts.
hosts:
  gemini:
    efforts: { xhigh: high, max: high } # what to use in place of an effort that the host lacks
