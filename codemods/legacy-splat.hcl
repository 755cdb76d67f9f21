description = "`.*.` is the older spelling of the splat `[*]`."
same_plan   = true

doc = <<-MD
  The two differ in one way. An index after `[*].id` picks from each element, while an index after `.*.id`
  picks from the result. There the fix indexes the list itself if that is sure to mean the same, and otherwise
  adds parentheses. `aws_instance.a[0].id` would wait for one instance, where the splat waits for all.
MD

same_instances = true

rule "then-index" {
  match   = (_list[*][_steps])[_index]
  when = (
    kind(parent(_list)) == "legacy-splat" && is_list(_list) && !may_narrow_wait(_list)
    && !is_module_call(_list) && !may_hide_failure(parent(_list)) && !may_miss_attribute(parent(_list))
  )
  replace = _list[_index][_steps]
}

rule "with-steps" {
  match   = _list[*][_steps]
  when = kind(this) == "legacy-splat" && (
    kind(parent(this)) != "index" || !is_list(_list) || is_module_call(_list)
    || may_hide_failure(this) || may_miss_attribute(this) || may_narrow_wait(_list)
  )
  replace = _list[*][_steps]
}

rule "alone" {
  match   = _list[*]
  when    = kind(this) == "legacy-splat"
  replace = _list[*]
}

example "with-and-without-an-index" {
  before = <<-HCL
    resource "aws_instance" "web" {
      count = 2
    }

    locals {
      all    = aws_instance.web.*.id
      second = aws_instance.web.*.id[1]
      first  = var.one_or_many.*.id[0]
    }
  HCL
  after  = <<-HCL
    resource "aws_instance" "web" {
      count = 2
    }

    locals {
      all    = aws_instance.web[*].id
      second = aws_instance.web[1].id
      first  = (var.one_or_many[*].id)[0]
    }
  HCL
}
