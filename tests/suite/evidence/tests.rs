//! Tests that run a module from a folder that is not that of a module above it.

use super::{FIX, refused, sandbox};
use crate::samples::COUNTED;

fn run_of(source: &str) -> String {
    format!(
        "run 'r' {{; {source}; assert {{; condition = terraform_data.user[0].input != ''; error_message = 'no'; }}; }}"
    )
}

#[test]
fn a_test_counts_wherever_it_is_started() {
    let from_above = run_of("module { source = './app' }");
    let from_beside = run_of("module { source = '../app' }");
    let of_own_module = run_of("command = plan");
    for files in [
        &[("tests/a.tftest.hcl", from_above.as_str())][..],
        &[("tests/a.tftest.hcl", &from_beside)],
        &[
            ("main.tf", "locals {}"),
            ("test/a.tftest.hcl", &from_beside),
        ],
        &[
            ("app/tests/unit/helper.tf", "locals {}"),
            ("app/tests/unit/a.tftest.hcl", &of_own_module),
        ],
    ] {
        let sandbox = sandbox(&[files, &[("app/main.tf", COUNTED)]].concat());
        refused(&sandbox, FIX).says("a.tftest.hcl");
    }
}
