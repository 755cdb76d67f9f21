description = "OpenTofu can switch a block on and off without `count`."
same_plan   = true

doc = <<-MD
  OpenTofu 1.11 has `lifecycle { enabled = ... }`. Terraform rejects it, so the fix needs `--engine opentofu`,
  or `engine = "opentofu"` in `.tfrefit.hcl`.

  The block becomes one object, which is null while it is off. `BLOCK[0]` loses its index, and splats stay as
  they are. Any use of the whole list, such as `length(BLOCK)`, gets `[*]`, which makes it that list again.

  `enabled` takes no sensitive condition, so such a toggle is refused as `sensitive-key`. In a published
  module a caller could pass one, and the fix waits for `--assume callers`.
MD

opt_in = true

rule "on-when-true" {
  inside = ["resource", "data", "module"]
  match { count = _on ? 1 : 0 }
  drop_count { enabled = _on }
}

rule "on-when-false" {
  inside = ["resource", "data", "module"]
  match { count = _off ? 0 : 1 }
  drop_count { enabled = !_off }
}

example "opentofu" {
  engines = { opentofu = "1.11" }
  before  = <<-HCL
    resource "aws_eip" "nat" {
      count  = var.with_nat ? 1 : 0
      domain = "vpc"
    }

    output "address" {
      value = length(aws_eip.nat) > 0 ? aws_eip.nat[0].public_ip : null
    }
  HCL
  after   = <<-HCL
    resource "aws_eip" "nat" {
      domain = "vpc"

      lifecycle {
        enabled = var.with_nat
      }
    }

    output "address" {
      value = length(aws_eip.nat[*]) > 0 ? aws_eip.nat.public_ip : null
    }

    moved {
      from = aws_eip.nat[0]
      to   = aws_eip.nat
    }
  HCL
}

example "terraform" {
  engines = { terraform = "1.15" }
  before  = <<-HCL
    resource "aws_eip" "nat" {
      count = var.skip_nat ? 0 : 1
    }
  HCL
  reports = ["OpenTofu 1.11"]
}
