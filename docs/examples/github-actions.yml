# Copy this to .github/workflows/rolecast.yml. For OWNER, write the owner of the repository that has Rolecast's releases.
name: rolecast

on: [pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/rolecast@v0.2.0
