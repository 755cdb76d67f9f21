//! The refusal codes, each with the page that `explain` and the book show for it.

use std::fmt;

macro_rules! refusal_codes {
    ($($variant:ident $name:literal $summary:literal $advice:literal)*) => {
        /// Why a finding was not fixed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum RefusalCode {
            $(#[doc = $summary] $variant,)*
        }

        impl RefusalCode {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// The code as it is printed, such as `no-values`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub(crate) fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }

            /// In Markdown.
            pub(crate) fn advice(self) -> &'static str {
                match self { $(Self::$variant => $advice,)* }
            }
        }
    };
}

refusal_codes! {
    NeedsAssumption "needs-assumption" "The fix is ready, and waits for `--assume`."
"The fix rests on something that the files cannot prove. If it holds, name it with `--assume`.

| Assumption | You confirm that |
|---|---|
| `defaults` | A root variable's default, or a sample var file, is what was deployed. A `deployment` block or a state proves it instead. |
| `callers` | A module has no callers but those that are seen: none outside this workspace, and none with a source that cannot be followed. |
| `arguments` | A provider reports a string argument back as it was written. |
| `root-interface` | No pipeline sets, and no other state reads, a root's variable or output that is to be removed. |
| `same-instances` | An edit that feeds `count` or `for_each` leaves its keys as they are. |

A codemod may name assumptions of its own, and its page says what they mean."

    NoValues "no-values" "Nothing here tells what the collection holds."
"A `moved` block needs the key of every instance, and the collection comes from a required variable, a data
source or `terraform.workspace`.

- Give the values with `--var`, `--var-file` or a `deployment` block in `.tfrefit.hcl`.
- Name the workspaces with `--workspace`.
- Or let the state tell: `terraform state pull | tfrefit fix --state -`."

    UnknownKey "unknown-key" "A key is known only after apply."
"`count` needs only a length, but `for_each` needs its keys while planning. A key that comes from another
resource's computed attribute works today and fails on a fresh deploy, so a state does not lift this refusal.
The output of a remote module counts as such an attribute.

Key the instances by something that the configuration states: `tfrefit rekey ADDRESS --key EXPR`."

    DuplicateKey "duplicate-key" "Two instances would have the same key."
"`toset` would silently drop one of them, and a map would fail. Remove the repeat, or choose a key that is
unique, such as `tfrefit rekey ADDRESS --key '\"${item}-${index}\"'`."

    NullKey "null-key" "An instance would have a null key."
"`for_each` takes no null key. Replace the null, or choose another key with `tfrefit rekey ADDRESS --key EXPR`."

    SensitiveKey "sensitive-key" "The keys, or the condition that selects them, are sensitive."
"Keys appear in plans and in `moved` blocks, so `for_each` and `enabled` reject sensitive values, although `count`
accepts them. If the value is no secret, unmark it or wrap it in `nonsensitive()`, and run again. What a state marks as
sensitive is never a key either." NoKeyField "no-key-field" "The objects have no obvious key."
"The key is the first of `name`, `key`, `id` or a sole field ending in `_name` that is known, unique and not
sensitive. These objects have none of them. The refusal lists the fields that would do; pick one with
`tfrefit rekey ADDRESS --key item.FIELD`."

    DeploymentsDisagree "deployments-disagree" "One instance needs different keys in different deployments."
"`moved` blocks are shared by every state of a root, so they cannot send one index to two keys.

- `tfrefit fix --moves script` writes one `state mv` script for each deployment instead.
- If a var file or the bare default is no real deployment, list the real ones in `deployment` blocks."

    StateDisagrees "state-disagrees" "A state, or the last commit, holds other items at these indexes than the source does."
"The source was changed after the last apply, or was applied with other values. Moves taken from it would
hit the wrong objects. Name the deployed commit with `--base`, put the list back in the deployed order, or pass
the deployed values with `--var` or `--var-file`. Once the block uses `for_each`, the order no longer matters."

    DestroyProvisioner "destroy-provisioner" "A destroy provisioner needs what it could no longer see."
"A destroy provisioner, and the `connection` that it uses, may read only `self`, `count.index` and `each.key`.
With new keys it would run another command. Store the value in an argument, read it through `self`, apply,
and run again."

    OldVersion "old-version" "No allowed version of a target engine takes what the fix would write."
"Raise `required_version`. For `moved` blocks, `--moves script` works with any version. If only OpenTofu runs
this code, say so with `--engine opentofu` or `engine = \"opentofu\"` in `.tfrefit.hcl`.

An engine that `required_version` rules out entirely is no target. If the constraint allows old and new
versions, the fix is applied with a note."

    UnreadableFile "unreadable-file" "A file that the fix may have to change cannot be parsed or edited."
"A fix is whole or not made at all. Repair the file if it does not parse. Excluded files, var files that git
ignores, encrypted files, files that are not checked out and files outside the workspace are never edited, and `fix -`
edits nothing but its input. Code that Terragrunt generates, and a block or a file of an unknown kind, cannot be followed.

A file or a folder that cannot be read may call any module. If it calls none, pass `--assume callers`."

    NameTaken "name-taken" "The new name is in use."
"Another declaration has the name, or an earlier `moved` or `removed` block still refers to it. Choose another
name, or remove the old block once every state has applied it."

    InvalidName "invalid-name" "The new name is not one that Terraform accepts there."
"A name starts with a letter or an underscore, and goes on with letters, digits, underscores and dashes. A variable
cannot take the name of a module call's own arguments, such as `count` or `source`. A new address is of the
same kind as the old one."

    Cycle "cycle" "The result would depend on itself."
"Either `moved` blocks would form a loop, as when a block is renamed back, or a block would refer to itself.
Old moves are never edited: remove them yourself once every state has applied them."

    NameDiffers "name-differs" "A `name` is not always its key."
"Some entries repeat their key and others do not, so reading the key would change a value. If the difference
is a mistake, correct it and run again."

    ValueEscapes "value-escapes" "The whole object is observed."
"The object is encoded, compared, output or passed on where its key is not at hand, so dropping a field would
change a value. Read the fields one by one there, and run again."

    NeedsAttribute "needs-attribute" "A whole resource is interpolated, so `self` alone would still be an error."
"An object cannot be part of a string. Choose the attribute that was meant, such as `self.id`."

    NotEquivalent "not-equivalent" "The rewrite could change a value, or affect another caller."
"The refusal names what could change. Make that change by hand if you intend it, or silence the finding with
`# tfrefit-ignore: NAME`."

    NeedsDecision "needs-decision" "The code is wrong, and more than one repair is plausible."
"The refusal explains the cause and shows the choices. Only you know which was meant."

    LimitReached "limit-reached" "The analysis hit one of its limits."
"The limits on evaluation steps, depth and instances lie far above real use, and stop runaway expressions. The
book's page on limits lists them. A state can still supply keys: pass it with `--state`."

    InvalidResult "invalid-result" "The fix failed the checks that follow every change, and was dropped."
"After each pass the changed files must parse, keep their comments, refer only to declared names and hold only
valid moves. A fix that claims to keep the plan must also pass `compare`, and may not lose a wait, close a cycle or
delay a data source. Where only that order changes and it does not matter, make the change by hand. Otherwise correct
your own codemod, or report the fault in a shipped one."
}

impl RefusalCode {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.name() == name)
    }
}

impl fmt::Display for RefusalCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
