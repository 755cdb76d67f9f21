description = "Add a tag to resources of the given types. An existing value stays."

param "types" { type = set(string) }
param "key" { type = string }
param "value" { type = string }

rule "no-tags" {
  inside = "resource"
  when   = contains(param.types, type(this)) && !has(this, "tags")
  set {
    key   = "tags"
    value = { (param.key) = param.value }
  }
}

rule "object-literal" {
  inside = "resource"
  match { tags = _tags }
  when = contains(param.types, type(this)) && kind(_tags) == "object" && proven(!has(_tags, param.key))
  set {
    in    = _tags
    key   = param.key
    value = param.value
  }
}

# Everything else. The new tag goes first, so that an existing one wins.
rule "expression" {
  inside = "resource"
  match { tags = _tags }
  when = (
    contains(param.types, type(this)) && !proven(has(_tags, param.key)) &&
    !(kind(_tags) == "object" && proven(!has(_tags, param.key)))
  )
  replace { tags = merge({ (param.key) = param.value }, _tags) }
}

example "four-shapes" {
  params = { types = ["aws_vpc"], key = "Team", value = "net" }
  before = <<-HCL
    resource "aws_vpc" "a" {
    }
    resource "aws_vpc" "b" { tags = { Name = "b" } }
    resource "aws_vpc" "c" { tags = var.tags }
    resource "aws_vpc" "d" { tags = { Team = "db" } }
  HCL
  after  = <<-HCL
    resource "aws_vpc" "a" {
      tags = { Team = "net" }
    }
    resource "aws_vpc" "b" { tags = { Name = "b", Team = "net" } }
    resource "aws_vpc" "c" { tags = merge({ Team = "net" }, var.tags) }
    resource "aws_vpc" "d" { tags = { Team = "db" } }
  HCL
}
