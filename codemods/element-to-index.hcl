description = "An `element()` that cannot wrap around is an index."
same_plan   = true

doc = <<-MD
  `element(list, i)` starts again at the front when `i` is past the end, and `list[i]` fails. The fix applies
  only where the index stays inside the list for any inputs:

  - `count.index`, where `count` is the length of that list, or the count of the block that it comes from;
  - the index of a `for` over that list;
  - an index that ends in `% length(list)`;
  - numbers that the module itself fixes, and `0`, for which both forms fail on an empty list.

  Any other call is no finding, even if today's var files keep it in bounds: it may be meant to wrap.
  Neither is a splat in `try` or `can` that may fail for some of its elements. Nor is a number on a module call or on a
  resource with several instances: the code would then wait for one output or one instance, and no longer for all.
MD

same_instances = true

rule "of-a-splat" {
  match   = element(_list[*][_steps], _index)
  when = (
    in_bounds(parent(_list), _index) && is_list(_list) && !may_hide_failure(parent(_list))
    && !may_miss_attribute(parent(_list))
    && !(is_module_call(_list) && kind(_index) == "number") && !may_narrow_wait(_list)
  )
  replace = _list[_index][_steps]
}

rule "of-a-list" {
  match   = element(_list, _index)
  when = (
    !contains(["splat", "legacy-splat"], kind(_list)) && in_bounds(_list, _index)
    && (!is_caught(this) || is_list(_list)) && !may_miss_attribute(this)
    && !(is_module_call(_list) && kind(_index) == "number") && !may_narrow_wait(_list)
  )
  replace = _list[_index]
}

example "in-bounds-and-wrapping" {
  before = <<-HCL
    resource "aws_subnet" "private" {
      count             = length(var.cidrs)
      cidr_block        = element(var.cidrs, count.index)
      availability_zone = element(var.zones, count.index)
    }

    resource "aws_route_table_association" "private" {
      count     = length(var.cidrs)
      subnet_id = element(aws_subnet.private[*].id, count.index)
    }
  HCL
  after  = <<-HCL
    resource "aws_subnet" "private" {
      count             = length(var.cidrs)
      cidr_block        = var.cidrs[count.index]
      availability_zone = element(var.zones, count.index)
    }

    resource "aws_route_table_association" "private" {
      count     = length(var.cidrs)
      subnet_id = aws_subnet.private[count.index].id
    }
  HCL
}
