description = "A common mistake in a string, a for expression or a conditional keeps a file from parsing."

doc = unescape(<<-DOC
  # Missing newline after argument, Invalid 'for' expression, Missing false expression in conditional

  | Terraform says | The code | The answer |
  |---|---|---|
  | Missing newline after argument; Missing attribute separator | `"rt-"each.key` | Becomes `"rt-$${each.key}"`. With a space between the two, or in a condition, an operator may be missing instead. |
  | Invalid character | `name = $${var.name}` | Becomes `name = var.name`. |
  | Key expression is required when building an object | `{ for k, v in m : k = v }` | The `=` becomes `=>`. |
  | Key expression is required when building an object | `{ for x in xs : { ... } }` | It needs a key, or square brackets. |
  | Key expression is not valid when building a tuple | `[for k, v in m : k => v]` | It needs braces, or no key. |
  | Extra characters after the end of the 'for' expression | Several `for`s in one object or list | Becomes `merge` or `concat` of one each. `merge` needs keys that cannot collide. |
  | Invalid 'for' expression | A `for` directly inside another | It needs `merge([...]...)`, `flatten`, or brackets of its own. |
  | Missing false expression in conditional | `c ? a, b : d` | The branch needs to be one list. |
  | Extra characters after interpolation expression | A shell's `$${PORT:-80}` | It needs its dollar sign doubled, or a Terraform value. |

  Where more than one form is plausible, the finding is `needs-decision` and shows each as code.

  The repair works in configuration and in template files. It repairs the whole file, the faults of
  `directive-in-expression` included, and is written only if the file then parses.
DOC
)

rule "configuration" {
  inside = "file"
  repair_file { faults = ["interpolation", "for", "conditional"] }
}

rule "template" {
  match = templatefile(_path, _variables)
  repair_template { faults = ["interpolation", "for", "conditional"] }
}

example "prefix" {
  before = {
    "main.tf" = <<-HCL
      resource "aws_route_table" "private" {
        for_each = var.zones
        tags     = { Name = "rt-"each.key }
      }
    HCL
  }
  after = {
    "main.tf" = <<-HCL
      resource "aws_route_table" "private" {
        for_each = var.zones
        tags     = { Name = "rt-${each.key}" }
      }
    HCL
  }
}

example "two-loops" {
  before = <<-HCL
    locals {
      rules = {
        for port in var.public : "public-${port}" => port
        for port in var.office : "office-${port}" => port
      }
    }
  HCL
  after  = <<-HCL
    locals {
      rules = merge(
        { for port in var.public : "public-${port}" => port },
        { for port in var.office : "office-${port}" => port },
      )
    }
  HCL
}

example "no-key" {
  before  = <<-HCL
    locals {
      hosts = { for name in var.names : { host = name } }
    }
  HCL
  reports = ["it may want a key, or square brackets"]
}
