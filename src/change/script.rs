//! The start of each shell script of `--moves script`.

use crate::model::script::shell_quote;

pub(super) fn preamble(deployment: &str, workspace: Option<&str>) -> String {
    let check = workspace.map(|workspace| {
        let workspace = shell_quote(workspace);
        format!(
            r#"
if [ "$("$terraform" workspace show)" != {workspace} ]; then
  echo "Select the workspace" {workspace} "first." >&2
  exit 1
fi
"#
        )
    });
    format!(
        r#"#!/bin/sh
# Moves the state of the deployment {}.
# Run it where you plan that deployment, before anything is applied. Running it twice does no harm.
set -eu
terraform=${{TERRAFORM:-terraform}}
{}
objects=$("$terraform" state list)

exists() {{
  printf '%s\n' "$objects" | ADDRESS=$1 awk '
    index($0, ENVIRON["ADDRESS"]) == 1 && substr($0, length(ENVIRON["ADDRESS"]) + 1) ~ /^($|[.[])/ {{ found = 1 }}
    END {{ exit !found }}'
}}

# An object that only gains a key is still found under its old address afterwards.
has_its_key() {{
  case $2 in "$1["*) exists "$2" ;; *) false ;; esac
}}

# The keys of a module call, one to a line. The engine moves a repeated call only instance by instance.
keys_of() {{
  printf '%s\n' "$objects" | ADDRESS=$1 awk '
    {{ rest = substr($0, length(ENVIRON["ADDRESS"]) + 1) }}
    index($0, ENVIRON["ADDRESS"]) == 1 && match(rest, /^\[([0-9]+|"([^"\\]|\\.)*")\][.]/) {{ print substr(rest, 1, RLENGTH - 1) }}' | sort -u
}}

move() {{
  if exists "$1" && ! has_its_key "$1" "$2"; then
    printf '%s\n' "$(keys_of "$1")" | while IFS= read -r key; do
      "$terraform" state mv "$1$key" "$2$key" </dev/null
    done
    objects=$("$terraform" state list)
  else
    printf 'Skipped %s, which is not in this state.\n' "$1"
  fi
}}
"#,
        crate::syntax::quote(deployment),
        check.unwrap_or_default()
    )
}
