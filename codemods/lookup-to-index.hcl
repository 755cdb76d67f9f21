description = "`lookup()` without a default is an index."
same_plan   = true

doc = <<-MD
  The form with two arguments is deprecated, and fails on a missing key just as an index does. A call that
  has a default is left alone. So is one whose sensitive key marks the result, which indexing an object does not,
  one that waits for a whole module call or for all instances of a resource, and one in `try` or `can` that may be given a list.
MD

same_instances = true

rule "no-default" {
  match   = lookup(_map, _key)
  when = (
    !(is_module_call(_map) && contains(["string", "number"], kind(_key)))
    && !may_miss_attribute(this) && !may_narrow_wait(_map)
    && (!is_sensitive(_key) || proven(has_type(_map, "map")))
    && (!is_caught(this) || proven(has_type(_key, "string") || has_type(_map, "map") || has_type(_map, "object")))
  )
  replace = _map[_key]
}

example "attribute-or-index" {
  before = <<-HCL
    locals {
      size  = lookup(var.sizes, var.stage)
      small = lookup(var.sizes, "small")
      role  = lookup(var.labels, "example.com/role")
      price = lookup(var.prepaid ? var.yearly : var.monthly, var.tier)
      owner = lookup(var.labels, "owner", "nobody")
    }
  HCL
  after  = <<-HCL
    locals {
      size  = var.sizes[var.stage]
      small = var.sizes.small
      role  = var.labels["example.com/role"]
      price = (var.prepaid ? var.yearly : var.monthly)[var.tier]
      owner = lookup(var.labels, "owner", "nobody")
    }
  HCL
}
