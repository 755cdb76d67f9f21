description = "Type constraints are no longer quoted."
same_plan   = true

doc = <<-MD
  Terraform 0.15 and later reject `type = "string"`. The quoted `"list"` and `"map"` took elements of any one
  type, so they become `list(any)` and `map(any)`, not the `list(string)` that Terraform's error suggests.
MD

same_instances = true

rule "list" {
  inside = "variable"
  match { type = "list" }
  replace { type = list(any) }
}

rule "map" {
  inside = "variable"
  match { type = "map" }
  replace { type = map(any) }
}

rule "other" {
  inside = "variable"
  match { type = _type }
  when = kind(_type) == "string" && _type != "list" && _type != "map"
  unquote { value = _type }
}

example "string-list-and-map" {
  before = <<-HCL
    variable "name" { type = "string" }
    variable "zones" { type = "list" }
    variable "tags" { type = "map" }
  HCL
  after  = <<-HCL
    variable "name" { type = string }
    variable "zones" { type = list(any) }
    variable "tags" { type = map(any) }
  HCL
}
