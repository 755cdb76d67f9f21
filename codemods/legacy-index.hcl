description = "`list.0` is the older spelling of `list[0]`."
same_plan   = true

doc = <<-MD
  Terraform 0.11 had no brackets in references. The fix also covers `depends_on`, `ignore_changes` and
  `replace_triggered_by`.

  In `list.*.ports.0` the index applies to each element, and `[0]` would apply to the result. That one is
  rewritten once `legacy-splat` has changed the splat.
MD

same_instances = true

rule "expression" {
  match   = _list[_index]
  when    = kind(this) == "legacy-index"
  replace = _list[_index]
}

rule "depends-on" {
  inside = ["resource", "data", "module", "output"]
  match { depends_on = _addresses }
  replace { depends_on = eval(with_brackets(_addresses)) }
}

rule "ignore-changes" {
  inside = "resource.*.lifecycle"
  match { ignore_changes = _paths }
  replace { ignore_changes = eval(with_brackets(_paths)) }
}

rule "replace-triggered-by" {
  inside = "resource.*.lifecycle"
  match { replace_triggered_by = _addresses }
  replace { replace_triggered_by = eval(with_brackets(_addresses)) }
}

example "references-and-paths" {
  before = <<-HCL
    resource "aws_instance" "web" {
      subnet_id = aws_subnet.private.0.id

      lifecycle {
        ignore_changes = [root_block_device.0.iops]
      }
    }
  HCL
  after  = <<-HCL
    resource "aws_instance" "web" {
      subnet_id = aws_subnet.private[0].id

      lifecycle {
        ignore_changes = [root_block_device[0].iops]
      }
    }
  HCL
}
