name: tfrefit review
description: Suggests Terraform and OpenTofu refactorings on a pull request, and warns of missing moved blocks.
branding:
  icon: git-pull-request
  color: purple

inputs:
  base:
    description: The commit or branch that the change is measured from.
    default: ${{ github.event.pull_request.base.sha }}
  token:
    description: A token that may write to pull requests. With a read-only one, findings become annotations.
    default: ${{ github.token }}
  args:
    description: More arguments for `tfrefit review`, separated by spaces.
    default: ""
  working-directory:
    description: The folder to review.
    default: .

runs:
  using: composite
  steps:
    # These steps run outside the checkout, so a pull request cannot configure cargo or choose a toolchain.
    - id: source
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        digest=$(find Cargo.toml Cargo.lock codemods src -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/tfrefit
        key: tfrefit-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: cargo install --locked --path . --root "$RUNNER_TEMP/tfrefit"
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        ARGS: ${{ inputs.args }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        read -r -a words <<< "${ARGS//$'\n'/ }"
        "$RUNNER_TEMP/tfrefit/bin/tfrefit" review --base "$BASE" --to github --post ${words[@]+"${words[@]}"}
