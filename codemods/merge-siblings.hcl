description = "Look-alike blocks are the instances of one `for_each`."
same_plan   = true

doc = <<-MD
  Finds resources, or calls of one module, that have the same arguments and differ in a few values. They are
  neighbours, or their labels differ only in the first or the last word, as `user_ann` and `user_bob` do.
  The fix is a `tfrefit merge`: one block with a map of what differs, keyed by the old labels, and a `moved`
  block for each. The merged block is named after the words that the labels share.

  Blocks are left alone where they would read worse merged:

  - the heading of a new section stands between them;
  - they are in different files, and one works with other blocks of its own file;
  - more than three values differ and fewer are shared, or more than six differ;
  - a value that differs takes several lines, or the map would be longer than the blocks;
  - several comments would be parted from their lines, or one speaks to a scanner, as `checkov:skip` does.

  So are blocks that have `count` or `for_each`, and a block that depends on one of the others.
  `tfrefit merge` takes any blocks, and says why where it cannot merge them.
MD

opt_in = true

param "min_siblings" {
  type        = number
  default     = 3
  description = "The fewest blocks that are worth merging."
}

rule "siblings" {
  inside = ["resource", "module"]
  merge { at_least = param.min_siblings }
}

example "three-queues" {
  before = <<-HCL
    resource "aws_sqs_queue" "orders_queue" {
      name          = "orders"
      delay_seconds = 0
      tags          = local.tags
    }

    resource "aws_sqs_queue" "refunds_queue" {
      name          = "refunds"
      delay_seconds = 60
      tags          = local.tags
    }

    # Read by the warehouse.
    resource "aws_sqs_queue" "returns_queue" {
      name          = "returns"
      delay_seconds = 0
      tags          = local.tags
    }

    output "orders" { value = aws_sqs_queue.orders_queue.url }
  HCL
  after  = <<-HCL
    resource "aws_sqs_queue" "queue" {
      for_each = {
        orders_queue  = { name = "orders", delay_seconds = 0 }
        refunds_queue = { name = "refunds", delay_seconds = 60 }
        # Read by the warehouse.
        returns_queue = { name = "returns", delay_seconds = 0 }
      }

      name          = each.value.name
      delay_seconds = each.value.delay_seconds
      tags          = local.tags
    }

    output "orders" { value = aws_sqs_queue.queue["orders_queue"].url }

    moved {
      from = aws_sqs_queue.orders_queue
      to   = aws_sqs_queue.queue["orders_queue"]
    }

    moved {
      from = aws_sqs_queue.refunds_queue
      to   = aws_sqs_queue.queue["refunds_queue"]
    }

    moved {
      from = aws_sqs_queue.returns_queue
      to   = aws_sqs_queue.queue["returns_queue"]
    }
  HCL
}
