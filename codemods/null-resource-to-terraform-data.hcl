description = "`terraform_data` does the work of `null_resource` without a provider."
same_plan   = true

doc = <<-MD
  The fix changes the type, renames `triggers` to `triggers_replace`, updates every reference and writes a
  `moved` block. Moving between the two needs Terraform 1.9 or OpenTofu 1.10.

  `null_resource` turned each trigger into a string, and the move leaves an object of strings in the state. Any
  other type would replace the resource and run its provisioners again. So a value that may be no string gets
  `tostring`, a map becomes a `for`, and a read of all the triggers gets `tomap`.

  The move forgets which triggers were sensitive, so the next plan updates such a resource in place. No
  provisioner runs. Accept that with `--assume update-in-place`.

  A new `terraform_data` has a UUID as its `id`, where a `null_resource` had digits.

  Keep `null` in `required_providers` until every state has applied the move. Terraform cannot move
  such a resource on in the same plan, so `rename`, `move` and `merge` wait until that `moved` block is deleted.
MD

opt_in = true

rule "triggers-block" {
  inside  = "resource.null_resource"
  message = "Since Terraform 0.12, triggers is an argument."
  block_to_argument { name = "triggers" }
}

rule "retype" {
  inside = "resource.null_resource"
  require {
    condition     = engine_at_least({ terraform = "1.9", opentofu = "1.10" })
    error_message = "moving a null_resource to terraform_data needs Terraform 1.9 or OpenTofu 1.10"
    code          = "old-version"
  }
  require {
    condition     = !has(this, "provider")
    error_message = "terraform_data is built in, and takes no provider argument"
  }
  require {
    condition     = has(this, "triggers") || !is_read_whole(this, "triggers")
    error_message = "the missing triggers would no longer be a map of strings where they are read"
  }
  require {
    condition     = !is_compared_with_null(this, "id")
    error_message = "code compares the id with null to wait for it, and the engine knows that a terraform_data's is not null"
  }
  require {
    condition     = !may_need_digits(this, "id")
    error_message = "code may need the id to be a number, and that of a new terraform_data is a UUID"
  }

  also "not-a-block" {
    inside = "triggers"
    require {
      condition     = false
      error_message = "triggers is a block, and must become an argument first"
    }
  }
  also "empty-triggers" {
    match { triggers = {} }
    require {
      condition     = uses(this) == 0
      error_message = "empty triggers would no longer be a map of strings where they are read"
    }
  }
  also "triggers" {
    match { triggers = _triggers }
    require {
      condition      = !is_sensitive(_triggers)
      error_message  = "a trigger may be sensitive, so the plan would show an update in place as well as the move"
      unless_assumed = "update-in-place"
    }
    require {
      condition     = kind(_triggers) == "object" || !is_read_whole(this, "triggers") || length(value(_triggers)) > 0
      error_message = "the triggers may be empty, and would then no longer be a map of strings where they are read"
    }

    require {
      condition     = !may_wait_for_apply(_triggers) || !is_compared(this, "triggers")
      error_message = "code compares a trigger that is known only after apply, and with terraform_data it may no longer wait for that"
    }

    replace { triggers = eval(as_strings(_triggers)) }
  }
  rename { type = "terraform_data" }
  rename_argument {
    from    = "triggers"
    to      = "triggers_replace"
    read_as = tomap(_value)
  }
}

example "triggers-and-their-reads" {
  before = <<-HCL
    resource "null_resource" "deploy" {
      triggers = { release = "2.4", replicas = var.replicas }

      provisioner "local-exec" {
        command = "./deploy ${self.triggers.release}"
      }
    }

    output "deployed" {
      value = null_resource.deploy.triggers
    }
  HCL
  after  = <<-HCL
    resource "terraform_data" "deploy" {
      triggers_replace = { release = "2.4", replicas = tostring(var.replicas) }

      provisioner "local-exec" {
        command = "./deploy ${self.triggers_replace.release}"
      }
    }

    output "deployed" {
      value = tomap(terraform_data.deploy.triggers_replace)
    }

    moved {
      from = null_resource.deploy
      to   = terraform_data.deploy
    }
  HCL
}
