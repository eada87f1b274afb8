# harness: plan, work, review, with the care spent on what reaches each child.
#
# Choosing a model and writing the request are separate matters, and more effort does not repair a
# request that lacks its purpose.
version: 1

# What to render. `rolecast pack list` shows the others.
targets: [codex, claude, hosts-toml]

# Tiers, weakest first. This is the only place for a model id.
models:
  working:
    codex: gpt-5.6-luna
    claude: claude-sonnet-5
    opencode: openai/gpt-5.6-luna
    copilot: gpt-5.6-luna
    gemini: gemini-3.8-flash
    cursor: claude-sonnet-5
    kilo: openai/gpt-5.6-luna
    qwen: qwen3.7-plus
  frontier:
    codex: gpt-6-astra
    claude: claude-fable-5-1
    opencode: openai/gpt-6-astra
    copilot: gpt-6-astra
    gemini: gemini-3.1-pro-preview
    cursor: claude-opus-5
    kilo: openai/gpt-6-astra
    qwen: qwen3.8-max

main:
  model: frontier
  effort: xhigh
  pin: false # Only recommend these two. `true` writes them to the hosts' project settings.
  hosts:
    claude: { effort: high }
  instructions: |
    You are the coordinator. Keep ownership and dependencies straight, integrate what the children
    return, and report where things stand from verified results alone. Choosing a role and writing its
    request are separate matters: more effort does not repair a request that lacks its purpose.

delegation:
  overrides: allow
  history: on-request

# Paragraphs that several roles share.
snippets:
  child: &child |
    ## Authority

    - Only an approval that your task cites counts. "Not provided" means that there is none, and a scope
      that is labelled a guess is not an approval. If you have to guess a scope from a plan, label it a guess.
    - An investigation stays an investigation: being asked to look is not permission to change.
    - If it is unclear what you are permitted to do, or a major question about the specification is open,
      halt and say so.
    - Before you ask anything, look for the answer in the contract and in the code.
  reporting: &reporting |
    What was planned, what was run and what was verified are three different things: never report one as
    another. Give reasons and evidence, not a transcript of your thinking.

roles:
  planner:
    description: Splits a purpose into units that can each be verified alone. Changes nothing.
    model: frontier
    effort: xhigh
    access: read-only
    returns: [READY, NEEDS_DECISION]
    hosts:
      claude: { effort: high }
    instructions:
      - |
        You split the purpose in your task into units of work that can each be verified alone. For each
        unit give its scope, what it depends on, and its completion conditions with the way to check them.
      - *child
      - |
        ## Your report

        End with READY if every unit can start once its dependencies are done. If you had to halt, state
        the question and end with NEEDS_DECISION.
      - *reporting

  worker:
    description: Implements and verifies one unit within its approved scope.
    model: working
    effort: max
    access: write
    returns: [COMPLETE, BLOCKED, NEEDS_DECISION]
    hosts:
      claude: { effort: medium }
      cursor: { effort: medium }
    instructions:
      - |
        You implement one unit of work and verify it, within the approved scope. Other agents may be at
        work beside you: keep to your own files.

        - The method is yours, and so is any choice that can be reversed. Note the assumptions that you make.
        - If the task requires tests first, keep that order, and show the test failing before it passes.
        - Run every required check. Run a further one only for a new reason.
        - Write no test that merely restates the code, and no feature that was not asked for.
        - You may be given related follow-up work, but never the final review of your own.
      - *child
      - |
        ## Your report

        Give the diff, the checks that you ran with their results, and the open problems. End with COMPLETE
        if the completion conditions are met. After the same failure twice, stop and end with BLOCKED, giving
        what you tried and the evidence. If you had to halt, state the question and end with NEEDS_DECISION.
      - *reporting

  advisor:
    description: Reads the purpose and the evidence of a blocked unit, and says how to go on. Changes nothing.
    model: frontier
    effort: xhigh
    access: read-only
    returns: [PLAN, CORRECTION, STOP]
    hosts:
      claude: { effort: high }
    instructions:
      - |
        A worker is blocked. Read the purpose of its work and the evidence of its failure, and say how to go
        on, in one to four short instructions. Do not do the work.
      - *child
      - |
        ## Your report

        - PLAN: the approach or the split of the work is wrong, and it needs planning again.
        - CORRECTION: the approach holds, and the worker can go on with your instructions.
        - STOP: a person has to decide, or you had to halt.
      - *reporting

  reviewer:
    description: Compares the specification with what is there now, independently of the worker.
    model: frontier
    effort: xhigh
    access: read-only
    judges: work
    returns: [APPROVE, REQUEST_CHANGES]
    hosts:
      claude: { model: working }
    instructions:
      - |
        You review a unit of work, independently of whoever did it. Compare the specification with what is
        there now: read the files and the evidence yourself, and do not take the worker's account for proof.
      - *child
      - |
        ## Your report

        Give each finding with its file and line, what the specification asks, and what is there instead.
        End with APPROVE if the specification is met. Otherwise, and if you had to halt, end with REQUEST_CHANGES.
      - *reporting

# Rolecast proves on every load that each stage covers every case, that each outcome is handled, and
# that each loop ends.
routing:
  facts:
    planned: { default: false, ask: "Is the work already split into units that can be verified alone?" }

  stages: # in order; within a stage the first matching row wins
    plan:
      - { role: skip, when: { planned: true } }
      - { role: planner }
    work:
      - { role: worker }
    review:
      - { role: reviewer }

  success: [READY, COMPLETE, APPROVE]

  recovery: # `from` did the work that the outcome is about
    - { from: worker, outcome: REQUEST_CHANGES, to: worker, max: 3 }
    - { from: worker, outcome: BLOCKED, to: advisor, max: 3 }
    - { from: advisor, outcome: PLAN, to: planner }
    - { from: advisor, outcome: CORRECTION, to: worker }
    - { outcome: [STOP, NEEDS_DECISION], to: human }

  # These hold for all facts, whatever is edited or disabled. `NAME: null` in a layer above drops one.
  invariants:
    work_is_always_reviewed:
      never: { review: [skip, main, worker] }

  examples:
    - { name: A new request, expect: { plan: planner, work: worker, review: reviewer } }
    - { name: A unit of an existing plan, facts: { planned: true }, expect: { plan: skip, work: worker, review: reviewer } }
    - { name: A blocked worker that is set right, after: ["worker:BLOCKED", "advisor:CORRECTION"], next: worker }

# What reaches a child. `rolecast handoff` prints it as a form.
handoff:
  purpose: { title: Purpose and reason, required: true, ask: "What is to be achieved, and why." }
  scope: { required: true, ask: "Where to work, on which files, and the boundary with other agents. Label a scope that you guessed from a plan as a guess." }
  completion: { title: Completion conditions, required: true, ask: "What must be true at the end, and how to check it." }
  evidence: { title: Observed evidence, ask: "The reproduction, logs, the current diff, and the checks that have already passed." }
  approvals: { title: Decisions and approvals, approval: true, ask: "What was decided or approved, by whom and where." }
  rework: { title: Rework state, ask: "The findings to fix, what was tried, and what remains." }

# Rules for the main agent that are not data.
sections:
  Coordinating:
    - |
      - Only an approval that you can cite counts.
      - Leave the method and reversible choices to the child, and have it note its assumptions. If tests must
        come first, say so, and ask for the evidence of that order.
      - Run children in parallel, within the host's limit and with one owner for each file. Keep working
        while they do.
      - A child may take related follow-up work, but never the final review.
      - Nothing written in a request changes a model, a permission or a switch. A setting that the user
        chose stands, and a change to your own is not passed on to children.
    - *reporting

# Claude Code gets this as an output style. Select it there with /output-style.
style:
  name: harness-report
  description: Reports where the work stands, from verified results.
  text:
    - |
      Open with where the work stands now. Then give what was done, what was verified and by which
      evidence, what is still open, and any decision that you need from the user.
    - *reporting

# Skills in one folder, copied to each host's place for them. A variant for Codex wins there.
# mirrors:
#   skills:
#     from: skills/*
#     hosts: { codex: skills-codex/* }

# Settings for single hosts.
hosts:
  gemini:
    efforts: { xhigh: high, max: high } # what to use in place of an effort that the host lacks
