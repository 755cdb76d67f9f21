description = "A var file, a flag or a TF_VAR_ variable gives a root variable a value that it cannot take."

doc = <<-DOC
  # Invalid value for input variable: The given value is not suitable

  The finding names the variable, the source, the path inside the value and the type that is expected there.
  It never prints the value, which is often a password that nobody marked sensitive. Nor does it print the keys of a
  sensitive map. Nothing is changed, so the finding is always `needs-decision`.

  Each deployment is checked with the source that wins in it. Sample var files are not checked.

  ## Missing expression, Extra characters after expression, Variables not allowed

  Unless a variable's type is a string, a number, a bool or absent, `TF_VAR_name` and `-var` hold an expression.
  Run `tfrefit check` in the job that fails, so that it sees the same environment.

  | Terraform says | The usual cause |
  |---|---|
  | Missing expression | The value is empty. A protected CI variable is empty on other branches, and a secret is in forks. |
  | Extra characters after expression | A map lacks its outer braces, or a list its square brackets. |
  | Variables not allowed | A word has no quotes. A shell may have removed them: put the whole value in single quotes. |
DOC

rule "variable" {
  inside = "variable"
  check_values {}
}

example "missing-attribute" {
  before = {
    "main.tf"          = <<-HCL
      variable "accounts" {
        type = map(object({ role = string, password = string }))
      }
    HCL
    "terraform.tfvars" = <<-HCL
      accounts = {
        importer = { password = "example" }
      }
    HCL
  }
  reports = ["var.accounts[\"importer\"] must be object({ password = string, role = string })"]
}
