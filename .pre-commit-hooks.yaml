- id: rolecast-check
  name: rolecast check
  description: Fail if the hosts' files differ from what their policies say.
  language: script
  entry: action/pre-commit.sh check
  args: [--all]
  pass_filenames: false
  # Any file can be an input or an output, and a check takes milliseconds.
  always_run: true
