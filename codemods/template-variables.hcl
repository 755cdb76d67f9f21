description = "A template file reads a name that templatefile() does not pass to it."

doc = <<-DOC
  # Invalid value for "vars" parameter: vars map does not contain key

  A template file has a scope of its own. It sees the second argument of `templatefile` and nothing else: no `var`,
  no `local`, no `each` and no resource.

  - A reference such as `${var.domain}` or `${each.key}` is passed at every call that renders the file, and the
    template reads the passed name.
  - A plain name such as `${domain}` is passed if the call can see exactly one variable, local or loop variable of
    that name.
  - Anything else is `needs-decision`: a name that looks misspelt, one that nothing in the module has, or a reference
    that one of the calls cannot read. A shell's `${HOME}` needs its dollar sign doubled.

  Templates are found through the calls, whatever their extension. Only the names in them change.
DOC

rule "call" {
  match = templatefile(_path, _variables)
  pass_template_variables {}
}

example "module-variable" {
  before = {
    "main.tf"    = <<-HCL
      variable "domain" {}

      output "vhost" {
        value = templatefile("${path.module}/vhost.conf", { port = 443 })
      }
    HCL
    "vhost.conf" = <<-TPL
      listen ${var.domain}:${port};
    TPL
  }
  after = {
    "main.tf"    = <<-HCL
      variable "domain" {}

      output "vhost" {
        value = templatefile("${path.module}/vhost.conf", { port = 443, domain = var.domain })
      }
    HCL
    "vhost.conf" = <<-TPL
      listen ${domain}:${port};
    TPL
  }
}

example "shell-variable" {
  before = {
    "main.tf" = <<-HCL
      output "script" {
        value = templatefile("${path.module}/init.sh", {})
      }
    HCL
    "init.sh" = <<-TPL
      cd ${HOME}
    TPL
  }
  reports = ["nothing here tells what `HOME` should be"]
}
