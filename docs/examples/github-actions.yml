# Copy this to .github/workflows/rolecast.yml, and set the two repository variables.
name: rolecast

on: [pull_request]

permissions:
  contents: read

jobs:
  drift:
    runs-on: ubuntu-latest
    env:
      URL: ${{ vars.ROLECAST_GIT_URL }}
      REV: ${{ vars.ROLECAST_REV }} # the version that your team runs
    steps:
      - uses: actions/checkout@v5
      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/rolecast
          key: rolecast-${{ runner.os }}-${{ env.REV }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --git "$URL" --rev "$REV" rolecast
      - run: rolecast check --format github
