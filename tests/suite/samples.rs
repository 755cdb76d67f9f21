//! Small configurations that several tests share.

/// `count-to-for-each` fixes this, and writes two moves.
pub const COUNTED: &str = r#"locals {
  users = ["ada", "bo"]
}

resource "terraform_data" "user" {
  count = length(local.users)
  input = local.users[count.index]
}
"#;

/// The same, with the list in a required variable.
pub const BY_VARIABLE: &str = r#"variable "users" {
  type = list(string)
}

resource "terraform_data" "user" {
  count = length(var.users)
  input = var.users[count.index]
}
"#;

/// A fix of either has to edit this.
pub const READER: &str = "output \"first\" {\n  value = terraform_data.user[0].input\n}\n";

/// `unwrap-interpolation` fixes this in place.
pub const WRAPPED: &str = "locals {\n  here = \"${path.module}\"\n}\n";
pub const UNWRAPPED: &str = "locals {\n  here = path.module\n}\n";
