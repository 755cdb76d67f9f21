description = "References and keywords are no longer quoted."
same_plan   = true

doc = <<-MD
  Terraform 0.11 wrote `depends_on`, `provider`, `providers`, `ignore_changes`, `when` and `on_failure` as
  strings. Later versions warn about each, and reject `ignore_changes = ["*"]`, which becomes `all`.

  A string that is no valid reference, such as `"tags.%"`, stays as it is.
MD

same_instances = true

rule "depends-on" {
  inside = ["resource", "data", "module", "output"]
  match { depends_on = _addresses }
  unquote { value = _addresses }
}

rule "provider" {
  inside = ["resource", "data"]
  match { provider = _alias }
  unquote { value = _alias }
}

rule "providers" {
  inside = "module"
  match { providers = _aliases }
  unquote { value = _aliases }
}

rule "when" {
  inside = ["resource.*.provisioner", "removed.provisioner"]
  match { when = _keyword }
  unquote { value = _keyword }
}

rule "on-failure" {
  inside = ["resource.*.provisioner", "removed.provisioner"]
  match { on_failure = _keyword }
  unquote { value = _keyword }
}

rule "ignore-changes" {
  inside = "resource.*.lifecycle"
  match { ignore_changes = _paths }
  unquote { value = _paths }
}

rule "ignore-all" {
  inside = "resource.*.lifecycle"
  match { ignore_changes = ["*"] }
  replace { ignore_changes = all }
}

example "resource" {
  before = <<-HCL
    resource "aws_instance" "web" {
      provider   = "aws.east"
      depends_on = ["aws_vpc.main"]

      lifecycle {
        ignore_changes = ["ami", "tags.Name"]
      }

      provisioner "local-exec" {
        when    = "destroy"
        command = "./deregister"
      }
    }
  HCL
  after  = <<-HCL
    resource "aws_instance" "web" {
      provider   = aws.east
      depends_on = [aws_vpc.main]

      lifecycle {
        ignore_changes = [ami, tags.Name]
      }

      provisioner "local-exec" {
        when    = destroy
        command = "./deregister"
      }
    }
  HCL
}
