description = "A `for_each` is given a list, where only a map or a set of strings plans."

doc = <<-DOC
  # Invalid for_each argument: must be a map, or set of strings

  Distinct strings become a set. Objects become a map, by the first of `key`, `name` and `id` that is a distinct string in
  every deployment, and that gives each key which the code reads.

  It is refused if the files do not show such keys, or if code may take the keys for positions. So the block may not
  read `each.key` or `count`, and others may read it only by a written key, or where its order does not count. It is
  refused too if an element may lack what is read from `each.value`.

  It writes no moves. If the block is deployed with `count`, run `tfrefit fix --base REF` afterwards.
DOC

rule "list" {
  inside = ["resource", "data", "module"]
  fit_for_each {}
}

example "strings" {
  before = <<-HCL
    resource "aws_sqs_queue" "jobs" {
      for_each = ["mail", "billing"]
      name     = each.value
    }
  HCL
  after  = <<-HCL
    resource "aws_sqs_queue" "jobs" {
      for_each = toset(["mail", "billing"])
      name     = each.value
    }
  HCL
}

example "a-repeated-element" {
  before  = <<-HCL
    resource "aws_sqs_queue" "jobs" {
      for_each = ["mail", "mail"]
      name     = each.value
    }
  HCL
  reports = ["are distinct strings"]
}
