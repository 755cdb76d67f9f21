//! `aws-s3-v4` against the real AWS provider and a mock S3 server. With `terraform`, that provider and
//! moto's `moto_server` installed, run it where there is no network:
//!
//! ```sh
//! unshare -rn sh -c 'ip link set lo up && cargo test --offline --test suite s3 -- --ignored'
//! ```

use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::support::{Run, Sandbox, read_tree, repository};

/// The same port as in the fixture's provider block.
const PORT: u16 = 5555;

struct MockServer(Child);

impl MockServer {
    fn start(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.program("moto_server");
        command
            .args(["-H", "127.0.0.1", "-p", &PORT.to_string()])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let server = Self(command.spawn().expect("moto_server is on PATH"));
        let is_up = (0..600).any(|_| {
            std::thread::sleep(Duration::from_millis(100));
            TcpStream::connect(("127.0.0.1", PORT)).is_ok()
        });
        assert!(is_up, "moto_server does not answer");
        server
    }
}

impl Drop for MockServer {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn has_only_loopback() -> bool {
    let devices = std::fs::read_to_string("/proc/net/dev").unwrap_or_default();
    let routes = std::fs::read_to_string("/proc/net/route").unwrap_or_default();
    devices.contains("lo:")
        && routes
            .lines()
            .skip(1)
            .all(|route| route.starts_with("lo\t"))
}

#[test]
#[ignore = "needs the AWS provider, moto and a network namespace of its own"]
fn the_plan_holds_only_imports_outside_ci() {
    assert!(
        has_only_loopback(),
        "this test applies a cloud provider, so it must run inside `unshare -n`"
    );
    let mut sandbox = Sandbox::new(read_tree(&repository("fixtures/s3")));
    sandbox
        .env
        .insert("AWS_EC2_METADATA_DISABLED".to_owned(), "true".to_owned());
    let _server = MockServer::start(&sandbox);
    let terraform =
        |line: &str| Run::of(sandbox.program("terraform").args(line.split(' '))).exits(0);
    terraform("init -no-color");
    terraform("apply -auto-approve -no-color");

    sandbox
        .run("fix --only aws-s3-v4")
        .exits(0)
        .never_says("refused");

    let shown = terraform("plan -no-color -out=plan.bin").stdout;
    let plan = terraform("show -json plan.bin").json();
    let resources = plan["resource_changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["change"]);
    let mut changes = resources
        .clone()
        .chain(plan["output_changes"].as_object().unwrap().values());
    assert!(
        changes.all(|change| change["actions"] == serde_json::json!(["no-op"])),
        "{shown}"
    );
    assert_eq!(
        resources
            .filter(|change| change.get("importing").is_some())
            .count(),
        15,
        "{shown}"
    );
}
