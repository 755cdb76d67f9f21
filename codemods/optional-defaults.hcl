description = "The fallback that every reader gives this optional attribute can be its default."
same_plan   = true

doc = <<-MD
  Since Terraform 1.3, `optional(number, 3)` fills in an attribute that is missing or null. The fix moves a
  literal fallback there from `x.a != null ? x.a : 3`, `x.a == null ? 3 : x.a` or `coalesce(x.a, 3)`. It follows
  the variable through locals, `for`, `for_each` and `dynamic`.

  | Refusal | When |
  |---|---|
  | `not-equivalent` | Some read has no fallback, or another one. Or the attribute is a string and the fallback is `coalesce`, which also replaces `""`. |
  | `value-escapes` | The whole object is encoded, output or passed on, where the default would show. |

  Attributes inside a set are left alone, since a default could make two elements equal.
MD

opt_in = true

rule "variable" {
  inside = "variable"
  lift_defaults {}
}

example "null-test" {
  before = <<-HCL
    variable "queues" {
      type = map(object({
        retention = optional(number)
      }))
    }

    resource "aws_sqs_queue" "this" {
      for_each                  = var.queues
      message_retention_seconds = each.value.retention != null ? each.value.retention : 3600
    }
  HCL
  after  = <<-HCL
    variable "queues" {
      type = map(object({
        retention = optional(number, 3600)
      }))
    }

    resource "aws_sqs_queue" "this" {
      for_each                  = var.queues
      message_retention_seconds = each.value.retention
    }
  HCL
}

example "null-has-a-meaning" {
  before  = <<-HCL
    variable "disk" {
      type = object({ size = optional(number) })
    }

    locals {
      size      = coalesce(var.disk.size, 20)
      is_custom = var.disk.size != null
    }
  HCL
  reports = ["sees null today"]
}
