description = "A string that holds one interpolation and nothing else is just that expression."
same_plan   = true

doc = <<-MD
  Terraform 0.11 needed `"${ x }"` around every expression. Since 0.12 the wrapper does nothing, not even
  convert to a string.

  `terraform fmt` unwraps only the whole value of an argument. This also reaches elements, operands, function
  arguments and object keys, and adds the parentheses that the place needs. JSON files are left alone. So is a wrapper that
  makes code wait for all of a module or a resource, as in `"$${module.a}".id`.
MD

same_instances = true

# The parentheses stop terraform fmt from unwrapping the pattern itself.
rule "lone-interpolation" {
  match = ("${_x}")
  when = (
    !(is_module_call(_x) && contains(["attribute", "index"], kind(parent(this))))
    && !(kind(parent(this)) == "attribute" && may_miss_attribute(this))
    && !(kind(parent(this)) == "index" && may_narrow_wait(_x))
    && !(contains(["string", "number"], kind(_x)) && kind(parent(this)) == "index" && may_narrow_wait(parent(this)))
    && !(contains(["string", "number"], kind(_x)) && is_module_call(parent(this)) && kind(parent(this)) == "index")
  )
  replace = _x
}

example "value-operand-and-key" {
  before = <<-HCL
    locals {
      name  = "${var.name}"
      disks = 2 * "${var.nodes + 1}"
      roles = { "${var.team}" = "${var.team}-admin" }
    }
  HCL
  after  = <<-HCL
    locals {
      name  = var.name
      disks = 2 * (var.nodes + 1)
      roles = { (var.team) = "${var.team}-admin" }
    }
  HCL
}
