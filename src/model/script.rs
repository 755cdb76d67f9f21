//! The lines of the scripts that `--moves script` writes.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Address, Deployment};

static UNPRINTABLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"[\p{Z}\p{C}&&[^ ]]").ok());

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
        shell_quote(&as_listed(from)),
        shell_quote(&as_listed(to))
    )
}

/// An address as `state list` prints it, which escapes all that Go does not call printable.
fn as_listed(address: &Address) -> String {
    let text = address.to_string();
    let Some(unprintable) = &*UNPRINTABLE else {
        return text;
    };
    let escape = |found: &Captures<'_>| match found[0].chars().next().map_or(0, u32::from) {
        code @ ..=0xFFFF => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    };
    unprintable.replace_all(&text, escape).into_owned()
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
