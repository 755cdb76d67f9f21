description = "The `templatefile()` function replaces the `template_file` data source."
same_plan   = true

doc = <<-MD
  The `template` provider is archived, and has no build for newer platforms. The fix puts the call where
  `rendered` was read, or in a local if it is long, commented or read more than once. A data source with `count`
  or `for_each` becomes a `for`. The provider's requirement goes once nothing in the module uses it.

  The provider passed every variable as a string, so a value that may be something else gets `tostring`.
  It took any key, and `templatefile()` takes only identifiers. Where the files do not tell the keys, check that yourself.

  It also hid that a variable was sensitive. `templatefile()` passes the mark on, which can fail an output or
  show as an update, so that waits for `--assume sensitive-result`.

  A template that is not read with `file()` is only reported.
MD

opt_in         = true
same_instances = true

rule "vars-block" {
  inside  = "data.template_file"
  message = "Since Terraform 0.12, vars is an argument."
  block_to_argument { name = "vars" }
}

rule "with-vars" {
  inside = "data.template_file"
  match {
    template = file(_path)
    vars     = _vars
  }
  require {
    condition      = !is_sensitive(_vars)
    error_message  = "a variable is sensitive, so the rendered text would become sensitive too"
    unless_assumed = "sensitive-result"
  }
  require {
    condition     = !has_unusable_key(_vars)
    error_message = "templatefile() takes only variables whose names are identifiers"
  }
  require {
    condition     = !is_one_expression(_path)
    error_message = "the template is one interpolation, whose value templatefile() would not turn into a string"
  }
  inline { rendered = templatefile(_path, eval(as_strings(_vars))) }
}

rule "without-vars" {
  inside = "data.template_file"
  match { template = file(_path) }
  when = !has(this, "vars")
  require {
    condition     = !is_one_expression(_path)
    error_message = "the template is one interpolation, whose value templatefile() would not turn into a string"
  }
  inline { rendered = templatefile(_path, {}) }
}

rule "not-from-a-file" {
  inside = "data.template_file"
  match { template = _text }
  when    = kind(_text) != "call" || name(_text) != "file"
  message = "Move this template into a file and read it with file(), or write it as a plain string."
}

rule "provider-block" {
  inside  = "provider"
  when    = name(this) == "template" && !has(this, "alias") && !uses_provider("template")
  message = "Nothing here uses the template provider."
  remove {}
}

rule "provider-requirement" {
  inside = "terraform.required_providers"
  match { template = _ }
  when    = !uses_provider("template")
  message = "Nothing here uses the template provider."
  replace {}
}

example "read-once" {
  before = <<-HCL
    data "template_file" "init" {
      template = file("init.tpl")
      vars     = { port = 8080 }
    }

    resource "aws_instance" "web" {
      user_data = data.template_file.init.rendered
    }
  HCL
  after  = <<-HCL
    resource "aws_instance" "web" {
      user_data = templatefile("init.tpl", { port = "8080" })
    }
  HCL
}

example "counted" {
  before = <<-HCL
    data "template_file" "init" {
      count    = 3
      template = file("init.tpl")
      vars     = { node = count.index }
    }

    resource "aws_instance" "node" {
      count     = 3
      user_data = data.template_file.init[count.index].rendered
    }
  HCL
  after  = <<-HCL
    locals {
      init = [for index in range(3) : templatefile("init.tpl", { node = tostring(index) })]
    }

    resource "aws_instance" "node" {
      count     = 3
      user_data = local.init[count.index]
    }
  HCL
}
