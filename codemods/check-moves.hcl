description = "A `moved` block has a fault that `terraform validate` lets through."

doc = <<-MD
  | Fault | What a plan does |
  |---|---|
  | The target is not declared, and no later move takes it on | Moves the object, then destroys it |
  | The target has a key of the wrong kind, or one that its block lacks | The same |
  | One source has two targets, or one target has two sources | Fails |
  | The moves form a loop | Fails |
  | The source is still declared | Fails |
  | The target has a type that cannot take the object | Fails |

  Types are judged only for `terraform_data` and the `null`, `random` and `local` providers, since others decide for
  themselves. Moves are followed into local modules. There is no fix: only you know which states have applied a move.
MD

rule "fault" {
  inside = "moved"
  check_move {}
}

example "typo-in-the-target" {
  before  = <<-HCL
    resource "terraform_data" "database" {}

    moved {
      from = terraform_data.db
      to   = terraform_data.databse
    }
  HCL
  reports = ["did you mean `terraform_data.database`"]
}

example "a-chain-is-fine" {
  before = <<-HCL
    resource "terraform_data" "database" {}

    moved {
      from = terraform_data.db
      to   = terraform_data.postgres
    }

    moved {
      from = terraform_data.postgres
      to   = terraform_data.database
    }
  HCL
}
