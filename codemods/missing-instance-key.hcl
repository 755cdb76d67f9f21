description = "An attribute of a block with count or for_each is read without naming an instance."

doc = <<-DOC
  # Missing resource instance key

  ```text
  Because aws_subnet.private has "for_each" set, its attributes must be
  accessed on specific instances.
  ```

  With `for_each`, `aws_subnet.private` is a map of subnets, and with `count` it is a list. Neither has an `id`.
  For a module call the same mistake gives "Unsupported attribute".

  The key is added where only one is plausible:

  | Where the reference stands | It becomes |
  |---|---|
  | In a block whose `for_each` keys are all keys of `R` | `R[each.key].id` |
  | In a block with the same `count`, or with `length(R)` | `R[count.index].id` |
  | In a `for` or a `dynamic` block over the same keys | `R[key].id` |
  | Anywhere, if `R` has `count = 1` | `R[0].id` |
  | `R.docs.id`, where `docs` is a key | `R["docs"].id` |

  Otherwise the finding is `needs-decision`, and shows the choices. Often the best is to repeat the reading block
  over the other one, with `for_each = R`, and to read `each.value.id`.
DOC

rule "attribute" {
  match = _block[_attribute]
  add_instance_key {}
}

example "same-keys" {
  before = <<-HCL
    resource "aws_subnet" "private" {
      for_each   = var.zones
      cidr_block = each.value
    }

    resource "aws_nat_gateway" "private" {
      for_each  = var.zones
      subnet_id = aws_subnet.private.id
    }
  HCL
  after  = <<-HCL
    resource "aws_subnet" "private" {
      for_each   = var.zones
      cidr_block = each.value
    }

    resource "aws_nat_gateway" "private" {
      for_each  = var.zones
      subnet_id = aws_subnet.private[each.key].id
    }
  HCL
}

example "no-partner" {
  before  = <<-HCL
    resource "aws_subnet" "private" {
      for_each   = var.zones
      cidr_block = each.value
    }

    resource "aws_nat_gateway" "private" {
      subnet_id = aws_subnet.private.id
    }
  HCL
  reports = ["nothing tells which instance of aws_subnet.private is meant"]
}
