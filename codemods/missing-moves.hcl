description = "A block got a new address by hand, and no `moved` block keeps its objects."

doc = <<-MD
  This codemod compares the files with an earlier commit, so it runs only under `review`, `check --base` and
  `fix --base`. It writes the `moved` blocks where the pairing is certain, and otherwise only warns.

  | The change | The moves are certain when |
  |---|---|
  | Renames a resource or a module call | One removed block and one new block have the same code. Layout, comments, the order of arguments and references to other renamed blocks do not count. |
  | Adds, drops or swaps `count` and `for_each`, under the same name or a new one | In every deployment, the arguments of each old instance match those of exactly one new instance. |
  | Changes keys within `for_each` | All that the block takes from `each` is known, and the same for one old key and one new. Otherwise there is no finding. |
  | Moves a block to a module that calls its own, or that its own calls | Never. `tfrefit move` makes that change with its moves. |

  A block that is only deleted is no finding. Nor is one that a new `moved` or `removed` block names, or a
  resource that only gains or loses `count`, which Terraform moves by itself. Moves written for single instances
  are checked: one that is left out is added, and one that leads to another instance's key is reported.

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
