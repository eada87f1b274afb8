- id: rolecast-check
  name: rolecast check
  description: Fail if the hosts' files differ from what rolecast.yaml says.
  language: rust
  entry: rolecast check
  pass_filenames: false
  # Any file can be an input or an output, and a check takes milliseconds.
  always_run: true
