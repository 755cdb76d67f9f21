//! The lines of the scripts that `--moves script` writes.

use super::{Address, Deployment};

/// The script that moves the state of a deployment.
pub fn path(deployment: &Deployment<'_>) -> String {
    let parts: Vec<&str> = deployment
        .name
        .split('/')
        .filter(|part| !matches!(*part, "" | "." | ".."))
        .collect();
    super::path::child(
        deployment.root,
        &format!("tfrefit-moves/{}.sh", parts.join("-")),
    )
}

pub fn line(from: &Address, to: &Address) -> String {
    format!(
        "move {} {}",
        shell_quote(&from.to_string()),
        shell_quote(&to.to_string())
    )
}

/// The addresses in a line that [`line`] wrote.
pub fn read_line(line: &str) -> Option<(Address, Address)> {
    let (from, to) = line
        .strip_prefix("move '")?
        .strip_suffix('\'')?
        .split_once("' '")?;
    let address = |quoted: &str| Address::parse(&quoted.replace(r"'\''", "'"));
    Some((address(from)?, address(to)?))
}

pub fn shell_quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
