description = "References and keywords are no longer quoted."

doc = <<-MD
  Terraform 0.11 wrote `depends_on`, `provider`, `providers`, `ignore_changes`, `when` and `on_failure` as
  strings. Later versions warn about each, and reject `ignore_changes = ["*"]`, which becomes `all`.

  A string that is no valid reference, such as `"tags.%"`, stays as it is.
MD

same_instances = true

rule "meta-arguments" {
  inside = ["resource", "data"]
  unquote { arguments = ["depends_on", "provider"] }
}

rule "module" {
  inside = "module"
  unquote { arguments = ["depends_on", "providers"] }
}

rule "output" {
  inside = "output"
  unquote { arguments = ["depends_on"] }
}

rule "provisioner" {
  inside = ["resource.*.provisioner", "removed.provisioner"]
  unquote { arguments = ["when", "on_failure"] }
}

rule "lifecycle" {
  inside = "resource.*.lifecycle"
  unquote { arguments = ["ignore_changes"] }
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
