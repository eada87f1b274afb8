name: Rolecast
description: Check that the agent files match their policies, and say what a change makes the agents do differently.

inputs:
  version:
    description: The exact version to install, such as 0.2.0. By default it is one that the policies' `requires` allow.
  base:
    description: The commit, branch or tag to compare with. By default it is what the pull request or the push builds on.
  strict:
    description: With `true`, a warning fails the check too.
    default: "false"
  working-directory:
    description: The folder that the repository is checked out in.
    default: .
  source:
    description: The URL of the repository whose releases are installed. By default it is the one that this action is in.

outputs:
  version:
    description: The version that is on the PATH for the rest of the job.
    value: ${{ steps.install.outputs.version }}
  changed:
    description: Whether the agents behave differently than at the base. It is `true`, `false`, or `unknown` where they cannot be compared.
    value: ${{ steps.summary.outputs.changed }}

# An input reaches a script only as a variable, so that the shell never reads it as code.
runs:
  using: composite
  steps:
    - id: install
      name: Install Rolecast
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SOURCE: ${{ inputs.source || format('{0}/{1}', github.server_url, github.action_repository) }}
        VERSION: ${{ inputs.version }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"

    # This comes before the check, so that a job which fails has its summary too.
    - id: summary
      name: Say what behaves differently
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
      run: bash "$GITHUB_ACTION_PATH/action/summary.sh"

    - name: Check every policy
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        STRICT: ${{ inputs.strict }}
      run: bash "$GITHUB_ACTION_PATH/action/check.sh"
