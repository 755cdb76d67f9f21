# A fix may span files, so each hook runs in one process.
- id: tfrefit-check
  name: tfrefit check
  description: Reports what tfrefit would fix or refuse in the staged files.
  entry: tfrefit check
  language: rust
  files: &terraform \.(tf|tofu|tfvars)(\.json)?$|\.(tftest|tofutest)\.(hcl|json)$
  require_serial: true

- id: tfrefit-fix
  name: tfrefit fix
  description: Fixes the staged files.
  entry: tfrefit fix
  # A new moved.tf is easily left out of the commit, and the edit without it destroys.
  args: [--moves, inline]
  language: rust
  files: *terraform
  require_serial: true

- id: tfrefit-moves
  name: tfrefit missing moves
  description: Stops a commit that renames a block, or switches count and for_each, with no moved block.
  entry: tfrefit check --base HEAD --only missing-moves
  language: rust
  files: *terraform
  pass_filenames: false
