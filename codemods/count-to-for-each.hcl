description = "With `count` over a list, removing one element shifts every later instance. Use `for_each`."
same_plan   = true

doc = <<-MD
  Turns `count = length(LIST)` on a resource, a data source or a module call into `for_each`. Every reference
  follows, in every file, and keeps its order and type. Each instance gets a `moved` block.

  The count may sit behind locals or a switch (`on ? length(LIST) : 0`, `try(length(LIST), 0)`), and may count a map,
  a set or another block. Toggles and plain numbers are no finding: `tfrefit rekey` converts those, with a key of your choice.

  | Elements | Key | `for_each` |
  |---|---|---|
  | Strings | The string | `toset(LIST)` |
  | Numbers | The number | `{ for n in LIST : tostring(n) => n }` |
  | Objects | The first of `name`, `key`, `id` or a sole `*_name` field that is known, unique and not sensitive | `{ for x in LIST : x.name => x }` |
  | A map's entries | The map's key | `MAP` |

  - A block that still needs its position, for a parallel list or an address range, gets it as `each.value`. Its
    plan is clean, but removing an element still changes those after it, and the fix says so.
  - Blocks that are paired by index are converted together, as one finding.
  - Code that waited for all instances still does. A bare literal key would wait for one, so it gets parentheses: `aws_subnet.a[("web")]`.
  - Every key needs evidence from each deployment, and the fix names it.
MD

rule "over-a-collection" {
  inside = ["resource", "data", "module"]
  match { count = _n }
  when = is_length(_n)
  rekey {}
}

example "strings" {
  before = <<-HCL
    locals { names = ["web", "api"] }

    resource "terraform_data" "a" {
      count = length(local.names)
      input = local.names[count.index]
    }

    output "o" { value = terraform_data.a[*].output }
  HCL
  after  = <<-HCL
    locals { names = ["web", "api"] }

    resource "terraform_data" "a" {
      for_each = toset(local.names)
      input    = each.value
    }

    output "o" { value = [for name in local.names : terraform_data.a[name].output] }

    moved {
      from = terraform_data.a[0]
      to   = terraform_data.a["web"]
    }

    moved {
      from = terraform_data.a[1]
      to   = terraform_data.a["api"]
    }
  HCL
}

example "duplicates" {
  before  = <<-HCL
    locals { names = ["web", "web"] }
    resource "terraform_data" "a" { count = length(local.names) }
  HCL
  reports = ["duplicate-key"]
}
