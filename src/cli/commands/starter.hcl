description = "A comparison with true is the condition itself."

doc = <<-MD
  Say here why the change is right. `tfrefit explain` shows this text.
MD

rule "equals-true" {
  # A name that starts with an underscore matches any expression.
  match   = _condition == true
  replace = _condition

  # A match is skipped unless this is known to hold.
  when = has_type(_condition, "bool")
}

# `tfrefit test` runs the examples. One without `after` must stay as it is.
example "a bool" {
  before = <<-HCL
    locals {
      has_a = contains(var.zones, "a") == true
    }
  HCL
  after  = <<-HCL
    locals {
      has_a = contains(var.zones, "a")
    }
  HCL
}

example "a string" {
  before = <<-HCL
    locals {
      is_on = upper(var.mode) == true
    }
  HCL
}
