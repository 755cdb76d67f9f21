//! Nothing is lost: links, modes, kills, full disks and runs that meet. The commit's own tests stop it at
//! every step; these use the real process.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};

use tfrefit::{Options, Selection, Workspace};

use crate::samples::{BY_VARIABLE, COUNTED, READER, UNWRAPPED, WRAPPED};
use crate::support::{Run, Sandbox};

fn mode(sandbox: &Sandbox, path: &str) -> u32 {
    sandbox.path(path).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn modes_survive_and_scripts_are_executable() {
    let sandbox = Sandbox::new([("main.tf", COUNTED)]);
    fs::set_permissions(sandbox.path("main.tf"), Permissions::from_mode(0o640)).unwrap();
    sandbox
        .run("fix --moves script --diff")
        .says("new file mode 100755");
    sandbox
        .run("fix --moves script")
        .exits(0)
        .says("before anything is applied");
    assert_eq!(mode(&sandbox, "main.tf"), 0o640);
    assert_ne!(mode(&sandbox, "tfrefit-moves/default.sh") & 0o100, 0);
}

#[test]
fn a_linked_file_is_edited_once_and_stays_linked() {
    let sandbox = Sandbox::new([
        ("linked/common.tf", WRAPPED),
        ("a/main.tf", ""),
        ("b/main.tf", ""),
    ]);
    for link in ["a/common.tf", "b/common.tf"] {
        symlink("../linked/common.tf", sandbox.path(link)).unwrap();
    }
    let patch = sandbox.run("fix --diff").stdout;
    assert!(
        patch.starts_with("diff --git a/linked/common.tf")
            && patch.matches("diff --git").count() == 1,
        "{patch}"
    );
    sandbox.run("fix").exits(0);
    assert_eq!(sandbox.read("linked/common.tf"), UNWRAPPED);
    assert!(sandbox.path("a/common.tf").is_symlink() && sandbox.path("b/common.tf").is_symlink());
}

#[test]
fn a_linked_file_is_not_edited_for_one_module_alone() {
    let sandbox = Sandbox::new([
        ("a/common.tf", "locals {\n  size = 2\n}\n"),
        ("b/main.tf", ""),
    ]);
    symlink("../a/common.tf", sandbox.path("b/common.tf")).unwrap();
    let before = sandbox.tree();
    sandbox
        .run("rename local.size capacity --chdir a")
        .exits(2)
        .says(
            "a/common.tf is the same file as b/common.tf, which is not in line for the same edit",
        );
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn nothing_outside_the_workspace_is_written_or_read_by_file() {
    let outside = Sandbox::new([
        ("outputs.tf", READER),
        ("users.json", "[\"kim\"]"),
        ("folder/main.tf", WRAPPED),
    ]);
    let from_file = COUNTED.replace(
        "[\"ada\", \"bo\"]",
        "jsondecode(file(\"${path.module}/users.json\"))",
    );
    let sandbox = Sandbox::new([
        ("a/main.tf", COUNTED),
        ("b/main.tf", &from_file),
        ("c/main.tf", COUNTED),
    ]);
    let links = [
        ("outputs.tf", "a/outputs.tf"),
        ("users.json", "b/users.json"),
        ("folder", "c/tfrefit-moves"),
    ];
    links
        .iter()
        .for_each(|(target, link)| symlink(outside.path(target), sandbox.path(link)).unwrap());
    let before = (outside.tree(), sandbox.tree());
    sandbox
        .run("fix --moves script")
        .exits(0)
        .says("outside the workspace")
        .never_says("kim");
    assert_eq!((outside.tree(), sandbox.tree()), before);
}

#[test]
fn linked_folders_lead_to_their_module_and_loops_do_no_harm() {
    let caller = "module \"m\" {\n  source = \"./linked\"\n  users  = [\"kim\"]\n}\n";
    let sandbox = Sandbox::new([("live/main.tf", caller), ("modules/m/main.tf", BY_VARIABLE)]);
    for (target, link) in [
        ("../modules/m", "live/linked"),
        ("..", "live/up"),
        ("self", "self"),
    ] {
        symlink(target, sandbox.path(link)).unwrap();
    }
    sandbox.run("fix").exits(0).says("Fixed 1 finding");
    assert!(sandbox.read("modules/m/moved.tf").contains("[\"kim\"]"));
    symlink("nowhere", sandbox.path("live/broken.tf")).unwrap();
    sandbox.run("check").exits(1).says("live/broken.tf");
}

#[test]
fn a_read_only_file_holds_back_only_the_fixes_that_need_it() {
    let sandbox = Sandbox::new([
        ("a/main.tf", COUNTED),
        ("a/outputs.tf", READER),
        ("b/main.tf", WRAPPED),
    ]);
    fs::set_permissions(sandbox.path("a/outputs.tf"), Permissions::from_mode(0o444)).unwrap();
    let mut expected = sandbox.tree();
    expected.insert("b/main.tf".to_owned(), UNWRAPPED.into());
    sandbox
        .run("fix")
        .exits(1)
        .says("a/outputs.tf")
        .says("read-only");
    assert_eq!(sandbox.tree(), expected);
}

#[test]
fn a_write_that_fails_changes_nothing() {
    let large = format!("{READER}{}", "# padding\n".repeat(1000));
    let sandbox = Sandbox::new([("main.tf", COUNTED), ("outputs.tf", &large)]);
    let before = sandbox.tree();
    let limited = [
        "-c",
        "trap '' XFSZ; ulimit -f 4; exec \"$0\" fix",
        env!("CARGO_BIN_EXE_tfrefit"),
    ];
    Run::of(sandbox.program("sh").args(limited))
        .exits(1)
        .says("cannot write outputs.tf")
        .says("nothing was changed");
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn a_file_edited_or_added_meanwhile_stops_the_write() {
    for path in ["main.tf", "terraform.tfvars", "added.tf"] {
        let sandbox = Sandbox::new([
            ("main.tf", BY_VARIABLE),
            ("terraform.tfvars", "users = [\"kim\"]\n"),
        ]);
        let workspace = Workspace::open(sandbox.path(""), &Options::default()).unwrap();
        let report = workspace
            .fix(&workspace.codemods(&Selection::default()).unwrap())
            .unwrap();
        sandbox.write(path, "# mine\n");
        let before = sandbox.tree();
        assert!(
            report
                .write()
                .unwrap_err()
                .to_string()
                .contains(&format!("{path} changed on disk"))
        );
        assert_eq!(sandbox.tree(), before);
    }
}

#[test]
fn a_second_run_waits_for_the_first() {
    let sandbox = Sandbox::new([("main.tf", COUNTED)]);
    let lock = File::open(sandbox.path("")).unwrap();
    lock.lock().unwrap();
    let waiting = [(); 2].map(|()| {
        let mut child = sandbox.command("fix").spawn().unwrap();
        let first_line = BufReader::new(child.stderr.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        assert!(first_line.starts_with("Waiting"), "{first_line}");
        child
    });
    assert_eq!(sandbox.read("main.tf"), COUNTED);
    lock.unlock().unwrap();
    let said = waiting
        .map(|child| Run::from(child.wait_with_output().unwrap()).exits(0).stdout)
        .concat();
    assert!(
        said.contains("Fixed 1 finding") && said.contains("Changed nothing"),
        "{said}"
    );
    assert_eq!(sandbox.read("moved.tf").matches("moved {").count(), 2);
}

#[test]
fn the_run_after_a_kill_gives_the_same_result_and_leaves_no_stray_file() {
    let fresh = || Sandbox::new((0..40).map(|at| (format!("m{at:02}/main.tf"), COUNTED)));
    let whole = fresh();
    let old = whole.tree();
    whole.run("fix").exits(0);
    let (new, mut interrupted) = (whole.tree(), 0);
    let signs = [
        ".tfrefit-journal",
        "m10/.main.tf.tfrefit-new",
        "m00/moved.tf",
        "m39/moved.tf",
        ".tfrefit-journal-done",
    ];
    // The kill races with the commit, so it may come too late.
    for (round, sign) in signs.iter().cycle().enumerate().take(100) {
        let sandbox = fresh();
        let mut child = sandbox
            .command("fix")
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        while !sandbox.path(sign).exists() && child.try_wait().unwrap().is_none() {}
        child.kill().unwrap();
        child.wait().unwrap();
        let left = sandbox.tree();
        for (path, text) in left.iter().filter(|(path, _)| path.ends_with(".tf")) {
            assert!(
                Some(text) == old.get(path) || *text == new[path],
                "{path} is torn"
            );
        }
        if left.keys().any(|path| path.starts_with(".tfrefit-journal")) {
            interrupted += 1;
            sandbox.run("check").says("was interrupted");
            assert_eq!(sandbox.tree(), left);
        }
        sandbox.run("fix").exits(0);
        assert_eq!(sandbox.tree(), new);
        if round + 1 >= signs.len() && interrupted > 0 {
            return;
        }
    }
    panic!("no kill came during a commit");
}
