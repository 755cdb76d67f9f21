description = "`[]` is a tuple, so no list or set ever equals it. Compare the length."

doc = <<-MD
  `==` compares types too. `x == []` works where `x` is a tuple, as the result of a `for` is, and there the
  fix writes the clearer `length(x) == 0`.

  Where `x` is a list or a set the test is always false, which is a bug. Repairing it changes what an empty
  list deploys, and fails on null, so it is refused as `not-equivalent`. Pass `--assume meant-empty` to repair
  it, and read the next plan.

  A value whose type cannot be told is no finding. Neither is one with a sensitive part, which marks the result of `==`
  and not that of `length`.
MD

same_instances = true

require {
  condition      = has_type(_x, "tuple")
  error_message  = "${_x} is a list or a set, so it never equals []; testing its length changes the result when it is empty"
  unless_assumed = "meant-empty"
}

rule "equal" {
  match_any = [_x == [], [] == _x]
  when      = proven(has_type(_x, "tuple") || has_type(_x, "list") || has_type(_x, "set")) && !is_sensitive(_x)
  replace   = length(_x) == 0
}

rule "not-equal" {
  match_any = [_x != [], [] != _x]
  when      = proven(has_type(_x, "tuple") || has_type(_x, "list") || has_type(_x, "set")) && !is_sensitive(_x)
  replace   = length(_x) > 0
}

example "tuple" {
  before = <<-HCL
    locals {
      public  = [for bucket in var.buckets : bucket.name if bucket.public]
      verdict = local.public == [] ? "compliant" : "review"
    }
  HCL
  after  = <<-HCL
    locals {
      public  = [for bucket in var.buckets : bucket.name if bucket.public]
      verdict = length(local.public) == 0 ? "compliant" : "review"
    }
  HCL
}

example "typed-list" {
  before  = <<-HCL
    variable "cidrs" {
      type = list(string)
    }

    locals {
      is_open = var.cidrs == []
    }
  HCL
  reports = ["never equals []"]
}
