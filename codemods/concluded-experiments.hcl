description = "A module opts in to an experiment that has become part of the language."

doc = <<-DOC
  # Module uses experimental features, Experiment has concluded

  ```text
  Experimental features are intended only for gathering early feedback on new
  language designs, and so are available only in alpha releases of Terraform.
  ```

  Once an experiment ends, its feature needs no opt-in, and Terraform rejects the opt-in itself. It is removed, along
  with an `experiments` argument or a `terraform` block that held nothing else.

  | Experiment | Ended in |
  |---|---|
  | `module_variable_optional_attrs` | 1.3 |
  | `provider_sensitive_attrs` | 0.15 |
  | `variable_validation` | 0.13 |

  If `required_version` allows only versions that still need the opt-in, the finding is `old-version`.
  If the module calls `defaults()`, which ended with optional attributes, move each default into its type first:
  `optional(number, 5)`.
DOC

rule "optional-attributes" {
  inside = "terraform"
  match { experiments = _ }
  end_experiment {
    name             = "module_variable_optional_attrs"
    concluded        = "1.3"
    dropped_function = "defaults"
    advice           = "move each default into the variable's type, as in optional(number, 5), drop the call, and run again"
  }
}

rule "sensitive-attributes" {
  inside = "terraform"
  match { experiments = _ }
  end_experiment {
    name      = "provider_sensitive_attrs"
    concluded = "0.15"
  }
}

rule "validation" {
  inside = "terraform"
  match { experiments = _ }
  end_experiment {
    name      = "variable_validation"
    concluded = "0.13"
  }
}

example "optional-attributes" {
  before = <<-HCL
    terraform {
      required_version = ">= 1.3"
      experiments      = [module_variable_optional_attrs]
    }
  HCL
  after  = <<-HCL
    terraform {
      required_version = ">= 1.3"
    }
  HCL
}
