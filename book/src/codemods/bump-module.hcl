description = "Move every call of a registry module to a version that renames one input."

param "source" { type = string }
param "version" { type = string }
param "old_input" { type = string }
param "new_input" { type = string }

rule "call" {
  inside = "module"
  match { source = param.source }
  require {
    condition     = has(this, "version")
    error_message = "${this} has no version; pin it, or change the ref in its source"
  }
  set {
    key   = "version"
    value = param.version
  }
  rename_argument {
    from = param.old_input
    to   = param.new_input
  }
}

example "one-source" {
  params = { source = "acme/net/aws", version = "2.0.0", old_input = "cidr", new_input = "cidr_v4" }
  before = <<-HCL
    module "net" {
      source  = "acme/net/aws"
      version = "1.4.0"
      cidr    = "10.0.0.0/16"
    }
  HCL
  after  = <<-HCL
    module "net" {
      source  = "acme/net/aws"
      version = "2.0.0"
      cidr_v4 = "10.0.0.0/16"
    }
  HCL
}
