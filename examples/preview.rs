//! Prints what `tfrefit fix` would do to a folder: `cargo run --example preview -- PATH`.

use tfrefit::{Error, Options, Selection, Workspace};

fn main() -> Result<(), Error> {
    let path = std::env::args_os().nth(1).unwrap_or_else(|| ".".into());
    let workspace = Workspace::open(path, &Options::default().environment())?;
    let report = workspace.fix(&workspace.codemods(&Selection::default())?)?;
    print!("{}", report.patch());
    for finding in report.findings() {
        if let Some(refusal) = finding.refusal() {
            eprintln!(
                "{}:{}: {}: {}",
                finding.path(),
                finding.line(),
                refusal.code(),
                refusal.reason()
            );
        }
    }
    report.errors().next().map_or(Ok(()), Err)
}
