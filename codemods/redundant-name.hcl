description = "A map's `name` field that always equals its key."
same_plan   = true

doc = <<-MD
  When every entry of a map repeats its key as `name`, the two can drift apart, and each new entry has to
  say the same thing twice. The fix drops the field and reads the key instead. No address changes.

  The field goes from the type, from every value (defaults, overrides, var files, tests, Terragrunt inputs
  and callers' arguments) and from each local module that the map or an entry is passed to.

  | Read | Becomes |
  |---|---|
  | `each.value.name`, also through `lookup` or `try` | `each.key` |
  | `rule.value.name` in a `dynamic` block | `rule.key` |
  | `v.name` in a `for` | The loop's key variable, which is added if there is none |
  | `var.m[k].name` | `k`. A key that the map lacks is no longer an error there, so under `try` or `can` the map is still consulted. |
  | `values(var.m)[*].name` | `keys(var.m)` |
  | `var.entry.name` in a called module | The variable that the caller passes the key to |

  A map is no finding if no entry repeats its key, or if only one does and several do not. These are refused:

  | Code | When |
  |---|---|
  | `name-differs` | Some entry's field is another string, no string, or left out. |
  | `value-escapes` | A whole entry is encoded, compared, output, or given to a resource, a template or a remote module. Or the field is read where the key is out of reach. Or a type such as `map(any)` is worked out from all the fields. |
  | `no-values` | Some entries are not written out, or nothing gives the variable a value. |
  | `unreadable-file` | A value comes from `--var`, from `TF_VAR_*` or from a file that cannot be edited. |
  | `needs-assumption` | Only a default or a sample gives a root variable, or the module is published. |

  A validation that only checks the name against the key is removed, and proves the fix for any input.
  The map may be a whole variable, local or `for_each`, or lie inside a local or a typed variable, as
  `var.networks[*].subnets` does.

  Terraform silently ignores a field that a type does not name. So if a pipeline passes a var file that is
  not in the repository, name it with `--var-file` to have it checked.

  `--param field=id` drops another field.
MD

param "field" {
  description = "The field that repeats the key."
  type        = string
  default     = "name"
}

rule "field-equals-key" {
  inside = ["variable", "local", "resource", "data", "module"]
  when   = repeats_key(this, param.field)
  drop_field { name = param.field }
}

example "for-each" {
  before = <<-HCL
    locals {
      subnets = {
        app = { name = "app", size = 24 }
        db  = { name = "db", size = 26 }
      }
    }

    resource "aws_route_table" "subnet" {
      for_each = local.subnets
      tags     = { Name = "rt-${each.value.name}" }
    }
  HCL
  after  = <<-HCL
    locals {
      subnets = {
        app = { size = 24 }
        db  = { size = 26 }
      }
    }

    resource "aws_route_table" "subnet" {
      for_each = local.subnets
      tags     = { Name = "rt-${each.key}" }
    }
  HCL
}

example "loops" {
  before = <<-HCL
    locals {
      jobs  = { backup = { name = "backup", hour = 2 } }
      names = values(local.jobs)[*].name
      lines = [for job in local.jobs : "0 ${job.hour} * * * ${job.name}"]
    }
  HCL
  after  = <<-HCL
    locals {
      jobs  = { backup = { hour = 2 } }
      names = keys(local.jobs)
      lines = [for name, job in local.jobs : "0 ${job.hour} * * * ${name}"]
    }
  HCL
}

example "whole-object" {
  before  = <<-HCL
    locals {
      flags    = { dark_mode = { name = "dark_mode", rollout = 100 } }
      document = jsonencode(local.flags)
    }
  HCL
  reports = ["whole object"]
}
