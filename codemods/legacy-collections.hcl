description = "The `list()` and `map()` functions no longer exist."
same_plan   = true

doc = <<-MD
  Terraform 0.15 removed them. They converted their elements to one type, so the fix keeps that with
  `tolist()` and `tomap()`. The type constraints of the same names are left alone.

  A call in a branch that is not taken does not stop the plan. Once it is repaired, both branches get one type, so `[80]`
  beside it could become `["80"]`. Such a fix waits for `--assume same-types`.
MD

same_instances = true

rule "list" {
  match   = list(_items...)
  when    = !is_caught(this)
  replace = tolist(_items)
  require {
    condition      = !may_convert_other_branch(this)
    error_message  = "while this branch is not taken the code plans, and the repair could change the type of the other"
    unless_assumed = "same-types"
  }
}

rule "map" {
  match   = map(_items...)
  when    = !is_caught(this)
  replace = tomap(eval(pairs(_items)))
  require {
    condition      = !may_convert_other_branch(this)
    error_message  = "while this branch is not taken the code plans, and the repair could change the type of the other"
    unless_assumed = "same-types"
  }
}

example "calls-but-not-types" {
  before = <<-HCL
    variable "ports" {
      type = map(list(string))
    }

    locals {
      hosts = list("a.internal", var.host)
      tags  = map("Name", var.name, var.cost_tag, "4711")
    }
  HCL
  after  = <<-HCL
    variable "ports" {
      type = map(list(string))
    }

    locals {
      hosts = tolist(["a.internal", var.host])
      tags  = tomap({ Name = var.name, (var.cost_tag) = "4711" })
    }
  HCL
}
