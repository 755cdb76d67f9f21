description = "Names are written in snake_case."
same_plan   = true

doc = <<-MD
  Renames resources, data sources, module calls and locals, and the variables and outputs of called modules.
  Each fix is a `tfrefit rename`: it updates every use, in callers and tests too, and writes the `moved` block.

  The variables and outputs of a root module stay, because pipelines and other states know them by name. Rename
  those one at a time with `tfrefit rename`. Those of a published module need `--assume callers`.

  A name whose new spelling is in use is reported as `name-taken`, and the others are still fixed.
MD

opt_in = true

rule "name" {
  inside  = ["resource", "data", "ephemeral", "module", "local", "variable", "output"]
  when    = name(this) != snake_case(name(this))
  message = "${name(this)} is not in snake_case"
  rename { name = eval(snake_case(name(this))) }
}

example "dashes-and-capitals" {
  before = <<-HCL
    resource "terraform_data" "web-App" {}

    output "appId" { value = terraform_data.web-App.id }
  HCL
  after  = <<-HCL
    resource "terraform_data" "web_app" {}

    output "appId" { value = terraform_data.web_app.id }

    moved {
      from = terraform_data.web-App
      to   = terraform_data.web_app
    }
  HCL
}

example "collision" {
  before  = <<-HCL
    resource "terraform_data" "web-app" {}
    resource "terraform_data" "web_app" {}
  HCL
  reports = ["already declared"]
}
