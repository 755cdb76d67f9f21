description = "Nothing refers to this variable, local, data source or provider alias."
same_plan   = true

doc = <<-MD
  The fix removes the declaration, and then whatever only that one used. Uses in tests, overrides and JSON
  files count. A variable goes together with the arguments and var file lines that set it. Comments stay.

  Some declarations do their work without being read, and are no finding: a variable with a `validation`, a
  local that is there to stop a plan, a data source with conditions or inside a `check`, and the `archive_file`,
  `external`, `http` and `local_command` data sources. Neither is one that a
  `# tflint-ignore: terraform_unused_declarations` comment marks as unused on purpose.

  Removing a variable breaks whoever still passes it. So one of a published module waits for
  `--assume callers`, and one of a root, which a pipeline may set with `-var`, for `--assume root-interface`.
  A provider alias waits for `--assume no-orphans`: no state holds an object that was removed from the code and
  still needs it to be destroyed.
MD

opt_in = true

rule "local" {
  inside  = "local"
  when    = !is_assertion(this) && uses(this) == 0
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
  when    = !has(this, "lifecycle") && !contains(["archive_file", "external", "http", "local_command"], type(this)) && uses(this) == 0
  message = "Nothing refers to ${this}."
  remove {}
}

rule "provider" {
  inside  = "provider"
  when    = has(this, "alias") && uses(this) == 0
  message = "Nothing refers to ${this}."
  require {
    condition      = false
    error_message  = "a state may still hold objects that only this provider configuration can destroy"
    code           = "needs-assumption"
    unless_assumed = "no-orphans"
  }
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

example "assertions" {
  before = <<-HCL
    locals {
      guard           = terraform.workspace == "default" ? file("ERROR: select a workspace") : null
      validate_region = index(["eu", "us"], terraform.workspace)
    }
  HCL
}
