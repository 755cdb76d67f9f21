description = "The elements of a collection are not of the shape that the code takes them for."

doc = <<-DOC
  # Unsupported attribute: Can't access attributes on a primitive-typed value (string)

  `each.value` is one element of the `for_each`. If the elements are strings, it has no `id`. Usually a caller has
  already picked the attribute, so the repair is plain `each.value`. It is made if the block reads no other attribute,
  and the code shows that the strings are that attribute: they were picked as `.id`, or the collection is called
  `subnet_ids`. For `.name` it is enough that the strings form a set.

  The same check covers a `dynamic` block's iterator, `each.key.NAME`, and an attribute that the objects lack
  ("This object does not have an attribute named"). Code inside `try` or `can` is left alone, and so is code under a
  condition that may keep it from running.

  ## Invalid value for input variable: object required, but have tuple

  A `...` after the value of a `for` groups the values of each key in a list, so the result fits
  `map(list(object(...)))` and not `map(object(...))`. If no key repeats, the `...` is removed. If keys do repeat,
  either they or the module must change, and the finding shows the shape that is passed beside the one that is needed.
DOC

rule "attribute" {
  match_any = [each.value[_attribute], each.key[_attribute], _iterator.value[_attribute]]
  fit_attribute {}
}

rule "input" {
  inside = "module"
  fit_inputs {}
}

example "already-picked" {
  before = <<-HCL
    variable "subnet_ids" {
      type = map(string)
    }

    resource "aws_nat_gateway" "private" {
      for_each  = var.subnet_ids
      subnet_id = each.value.id
    }
  HCL
  after  = <<-HCL
    variable "subnet_ids" {
      type = map(string)
    }

    resource "aws_nat_gateway" "private" {
      for_each  = var.subnet_ids
      subnet_id = each.value
    }
  HCL
}

example "two-attributes" {
  before  = <<-HCL
    resource "aws_subnet" "private" {
      for_each          = toset(["10.0.1.0/24", "10.0.2.0/24"])
      cidr_block        = each.value.cidr
      availability_zone = each.value.zone
    }
  HCL
  reports = ["each element is string", "needs object({ cidr = any, zone = any })"]
}
