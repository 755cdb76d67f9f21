description = "A block got a new address by hand, and no `moved` block keeps its objects."

doc = <<-MD
  This codemod [compares](../../compare.md) the files with an earlier commit, so it runs only under `review`,
  `check --base` and `fix --base`. It pairs each object that the plan would destroy with one that it would create, in
  every deployment: after a rename, with new keys, into, out of and between modules, and across a changed `source`.

  It writes a `moved` block where one old and one new object, and no others, have the same type and:

  - the same value for every argument. Two blocks that differ only in what they read are told apart by that.
  - or the same name outside Terraform, such as `name`, `bucket` or a `Name` tag. A name may hold only within a parent, so under
    another label only plain settings may be given other values, such as a size, a version or a switch.
  - or the same code, apart from layout and references to other renamed blocks.
  - or the same readers, an argument that agrees, and none that certainly differs, tags and descriptions aside.
  - or the same block, which has one instance before and after.

  It pairs nothing that the plan is known to replace, such as a `terraform_data` with other `triggers_replace`, nor
  two such helpers whose provisioners run other commands. Nor does it pair instances that read nothing but differ in their keys,
  or two objects whose labels change as a value does, such as from `staging` to `prod`.
  A `random` or `tls` resource that code reads is paired only if the move lets some reader keep its value, so that one
  user's password is not handed to another.

  Once all pairs are found, each is looked at again, also from the module's callers. It gets only a warning if:

  - another block of the type comes or goes without a partner, and may be the true successor after an edit. A name, or an
    argument that reads another resource, can rule that block out. A new remote module counts too, and so does
    a block whose instances may change. Among the instances of one block, only a key that says so settles it.
  - the new object reads something in the place of what the old one read, which stays or has another name. A name may hold only within a parent.
  - it has no name, and something reads only the old object and something else only the new one, or a reader turns to another. An output that is renamed with it does not count.
  - its new address keeps neither its key nor the words of its label, and what it is known by changes. That is a parent that keeps no
    name or, if it has no name itself, any of its own arguments or of its readers', outputs included.
  - it has no name, and a word of its address, or its code, turns up on an object with other values or on a block that is switched off.
  - its old block stays, or its new block was there before, as in a blue-green release. Then it needs a name or a key that stays.
    If both blocks are in both revisions, it needs a name, and one of them must use `for_each`.
  - the move would turn an `import` off, unless the base imported the same id to the old address.
  - a whole block or call would take one of its objects to the place of another, or out of the reach of a `removed` block.

  These are signs, and no proof. If a change deletes one object and adds an unrelated one that looks the same, the move may be
  written, so read it as you would a colleague's.

  A move keeps the object, so the rest of the change then acts on it as it would without the rename. An edit may update or
  replace it, fire a `replace_triggered_by`, or be stopped by `prevent_destroy`.

  It writes the fewest blocks, each in the innermost module where it holds for every caller. Otherwise it warns, and
  shows the likeliest block:

  | The change | The plan would |
  |---|---|
  | Replaces a block by a similar one, or by a remote module | Destroy the old object |
  | Gives a block keys that cannot be told, or that differ between deployments | Destroy its instances |
  | Removes an element from the middle of a counted list, swaps two labels, or crosses two `moved` blocks | Give an object the arguments of another |
  | Imports a similar object in the place of one that goes | Destroy the old object, which may be the imported one |
  | Takes a resource to another root | Destroy it in one state, and create it in the other |

  Where the keys are unknown, it warns only if the code that gives them has plainly changed. `compare` says `undecided`
  in any case.

  A block that is only deleted is no finding. Nor is one that a new `moved` or `removed` block names, or a
  resource that gains or loses `count`, which Terraform moves by itself.

  If the replacement is meant, put `# tfrefit-ignore: missing-moves` above the new block.
MD

rule "compare" {
  inside = ["resource.*", "module"]
  add_moves {}
}

example "silent-without-a-base" {
  before = <<-HCL
    resource "terraform_data" "renamed" {}
  HCL
}
