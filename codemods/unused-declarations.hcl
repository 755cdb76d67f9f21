description = "Nothing refers to this variable, local or data source."

doc = <<-MD
  The fix removes the declaration, and then whatever only that one used. Uses in tests, overrides and JSON
  files count. A variable goes together with the arguments and var file lines that set it. Comments stay.

  Some declarations do their work without being read, and are no finding: a variable with a `validation`, a
  data source with conditions or inside a `check`, and the `external` and `http` data sources.

  Removing a variable breaks whoever still passes it. So one of a published module waits for
  `--assume callers`, and one of a root, which a pipeline may set with `-var`, for `--assume root-interface`.
MD

opt_in = true

rule "local" {
  inside  = "local"
  when    = uses(this) == 0
  message = "Nothing refers to ${this}."
  remove {}
}

rule "variable" {
  inside  = "variable"
  when    = !has(this, "validation") && uses(this) == 0
  message = "Nothing refers to ${this}."
  remove {}
}

rule "data" {
  inside  = "data"
  when    = !has(this, "lifecycle") && !contains(["external", "http"], type(this)) && uses(this) == 0
  message = "Nothing refers to ${this}."
  remove {}
}

example "chain" {
  before = <<-HCL
    data "aws_region" "here" {}

    locals {
      region = data.aws_region.here.name
      name   = "app"
    }

    output "name" {
      value = local.name
    }
  HCL
  after  = <<-HCL
    locals {
      name = "app"
    }

    output "name" {
      value = local.name
    }
  HCL
}

example "root-variable" {
  before  = <<-HCL
    variable "region" {}
  HCL
  reports = ["may depend on var.region"]
}
