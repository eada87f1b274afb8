#!/usr/bin/env bash
# Puts `rolecast diff` of each policy in the summary of a GitHub job.
#
#   BASE        the revision that the workflow names, or empty
#   EVENT_BASE  the commit that the event builds on, or empty
#
# A comparison that cannot be made is a warning. Otherwise the change that mends a broken policy could not pass.
set -euo pipefail

# GitHub drops a summary of more than 1 MiB whole.
MAX_BYTES=1000000

finish() {
  echo "changed=$1" >>"$GITHUB_OUTPUT"
  exit 0
}

choose_base() {
  if [[ -n $BASE ]]; then
    echo "$BASE"
  elif [[ $GITHUB_REF == refs/pull/*/merge && $(git rev-parse HEAD) == "$GITHUB_SHA" ]]; then
    # The event's base can be older than what was merged with, and then others' changes would show as this
    # one's. A shallow checkout knows a parent only from the commit's text.
    git cat-file commit HEAD | awk '$1 == "parent" && !found { print $2; found = 1 }'
  elif [[ $EVENT_BASE == *[!0]* ]]; then
    # The first push of a branch has a base of zeros.
    echo "$EVENT_BASE"
  fi
}

# Prints the commit of a revision, which a shallow checkout first has to fetch.
commit_of() {
  local revision=$1
  if git rev-parse --quiet --verify --end-of-options "$revision^{commit}"; then
    return
  fi
  local fetch=(git fetch --quiet --no-tags)
  if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
    fetch+=(--depth=1)
  fi
  "${fetch[@]}" -- origin "${revision#origin/}" && git rev-parse --verify 'FETCH_HEAD^{commit}'
}

# The policies that the check goes by, one on a line. Not every runner has jq.
list_policies() {
  rolecast check --all --format json 2>/dev/null | sed -n 's/^ *"policy": "\(.*\)",$/\1/p' | sed 's/\\\(["\\]\)/\1/g'
}

list_deleted_policies() {
  git diff -z --name-only --no-renames --diff-filter=D "$commit" -- \
    ':(glob)**/rolecast.yaml' ':(exclude,glob)**/rolecast.vendor/**'
}

as_markdown() {
  printf %s "$1" | tr '\r\n' '  ' | sed 's/[[:punct:]]/\\&/g'
}

base=$(choose_base)
if [[ -z $base ]]; then
  echo "Rolecast: this event has no earlier commit to compare with." >>"$GITHUB_STEP_SUMMARY"
  finish unknown
fi
if ! commit=$(commit_of "$base"); then
  echo "::warning title=Rolecast::cannot fetch the commit to compare with; check out with 'fetch-depth: 0'"
  echo "Rolecast: cannot fetch $(as_markdown "$base") to compare with." >>"$GITHUB_STEP_SUMMARY"
  finish unknown
fi

cd "$(git rev-parse --show-toplevel)"
summary="$RUNNER_TEMP/rolecast-summary.md"
: >"$summary"
changed=false

add_section() {
  printf '## %s\n\n%s\n\n' "$(as_markdown "$1")" "$2" >>"$summary"
}

while IFS= read -r policy; do
  status=0
  report=$(rolecast diff "$commit" --policy "./$policy" --format markdown </dev/null) || status=$?
  if [[ $status == 1 ]]; then
    add_section "$policy" "$report"
    changed=true
  elif [[ $status != 0 ]]; then
    echo "::warning title=Rolecast::a policy cannot be compared with its earlier state"
    add_section "$policy" "It cannot be compared. The job's log says why."
    [[ $changed == true ]] || changed=unknown
  fi
done < <(list_policies)

while IFS= read -r -d '' policy; do
  add_section "$policy" "This policy is gone."
  changed=true
done < <(list_deleted_policies)

if [[ $changed == false ]]; then
  echo "Rolecast: no agent behaves differently." >"$summary"
fi
head -c "$MAX_BYTES" "$summary" >>"$GITHUB_STEP_SUMMARY"
if (($(wc -c <"$summary") > MAX_BYTES)); then
  printf '\n\n**The rest is past the size of a summary.** Run rolecast diff %s to see all.\n' "$commit" >>"$GITHUB_STEP_SUMMARY"
fi
finish "$changed"
