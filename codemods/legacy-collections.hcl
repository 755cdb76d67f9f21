description = "The `list()` and `map()` functions no longer exist."
same_plan   = true

doc = <<-MD
  Terraform 0.15 removed them. They converted their elements to one type, so the fix keeps that with
  `tolist()` and `tomap()`. The type constraints of the same names are left alone.
MD

same_instances = true

rule "list" {
  match   = list(_items...)
  when    = !is_caught(this)
  replace = tolist(_items)
}

rule "map" {
  match   = map(_items...)
  when    = !is_caught(this)
  replace = tomap(eval(pairs(_items)))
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
