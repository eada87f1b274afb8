#!/usr/bin/env bash
# Checks every policy of the repository, and marks the lines that differ.
#
#   STRICT  true or false
set -euo pipefail

case $STRICT in
  true | True | TRUE) exec rolecast check --all --format github --strict ;;
  false | False | FALSE) exec rolecast check --all --format github ;;
esac
echo "::error title=Rolecast::the input 'strict' is true or false"
exit 1
