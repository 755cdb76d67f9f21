description = "A resource that names itself in a provisioner, a connection or a postcondition should use `self`."
same_plan   = true

doc = <<-MD
  Inside its own provisioner, `aws_instance.web[count.index]` refers to every instance of the resource before it
  picks one. With two or more instances the plan fails with `Error: Cycle`, although `terraform validate` passes.
  A destroy provisioner or a postcondition fails even with one. `self` is the current instance, and always works.

  - The index may be `count.index`, `each.key`, or any code that provably gives the same, such as `each.value.name`
    under `{ for x in list : x.name => x }`.
  - A sibling such as `aws_instance.web[0]` is left alone, unless there can be no other instance.
  - A whole resource inside a string is refused as `needs-attribute`, since `self` would fail there too.
  - A loop variable named `self` hides the real one, so a reference inside that loop is refused.
MD

same_instances = true

rule "own-instance" {
  inside  = ["resource.*.provisioner", "resource.*.connection", "resource.*.lifecycle.postcondition", "data.*.lifecycle.postcondition"]
  match   = _r
  when    = is_own_instance(_r) && kind(parent(this)) != "index"
  message = "${owner} refers to itself by name, where it should use `self`"
  replace = self

  require {
    condition     = !contains(["interpolation", "argument"], kind(parent(this)))
    error_message = "a whole resource cannot go in a string; pick an attribute, such as self.id"
    code          = "needs-attribute"
  }

  require {
    condition     = !may_miss_attribute(_r)
    error_message = "this attribute may not exist, and the engine checks a read of `self` even where it is caught or not taken"
  }
}

# Terraform takes `self.id`, and rejects `self["id"]`.
rule "own-attribute-in-brackets" {
  inside  = ["resource.*.provisioner", "resource.*.connection", "resource.*.lifecycle.postcondition", "data.*.lifecycle.postcondition"]
  match   = _r[_name]
  when    = kind(this) == "index" && is_own_instance(_r)
  message = "${owner} refers to itself by name, where it should use `self`"
  replace = self[_name]

  require {
    condition     = !may_miss_attribute(_r)
    error_message = "this attribute may not exist, and the engine checks a read of `self` even where it is caught or not taken"
  }
}

rule "own-element" {
  inside    = ["resource.*.provisioner", "resource.*.connection", "resource.*.lifecycle.postcondition", "data.*.lifecycle.postcondition"]
  match_any = [element(_r[*][_steps], _i), (_r[*][_steps])[_i]]
  when      = declaration(_r) == owner && is_own_index(_i)
  message   = "${owner} refers to itself by name, where it should use `self`"
  replace   = self[_steps]

  require {
    condition     = !may_miss_attribute(_r)
    error_message = "this attribute may not exist, and the engine checks a read of `self` even where it is caught or not taken"
  }
}

rule "only-element" {
  inside    = ["resource.*.provisioner", "resource.*.connection", "resource.*.lifecycle.postcondition", "data.*.lifecycle.postcondition"]
  match_any = [one(_r[*][_steps]), join("", _r[*][_steps])]
  message   = "${owner} refers to itself by name, where it should use `self`"
  replace   = self[_steps]

  # `join` makes a string, as a template or a provisioner's argument does anyway.
  when = (
    declaration(_r) == owner && counts_at_most_one(owner)
    && (name(this) == "one" || contains(["interpolation", "argument"], kind(parent(this))))
  )

  require {
    condition     = !may_miss_attribute(_r)
    error_message = "this attribute may not exist, and the engine checks a read of `self` even where it is caught or not taken"
  }
}

example "each-form" {
  before = <<-HCL
    resource "aws_instance" "web" {
      count = 2
      connection {
        host         = aws_instance.web[count.index].private_ip
        user         = element(aws_instance.web.*.tags.User, count.index)
        port         = aws_instance.web.*.port[count.index]
        bastion_host = aws_instance.web[0].public_ip
      }
    }
    resource "aws_instance" "db" {
      connection { host = aws_instance.db.private_ip }
    }
  HCL
  after  = <<-HCL
    resource "aws_instance" "web" {
      count = 2
      connection {
        host         = self.private_ip
        user         = self.tags.User
        port         = self.port
        bastion_host = aws_instance.web[0].public_ip
      }
    }
    resource "aws_instance" "db" {
      connection { host = self.private_ip }
    }
  HCL
}

example "whole-resource-in-a-string" {
  before  = <<-HCL
    resource "terraform_data" "a" {
      for_each = toset(["x", "y"])
      provisioner "local-exec" { command = "start ${terraform_data.a[each.value]}" }
    }
  HCL
  reports = ["pick an attribute"]
}
