//! Fails and kills a commit, and then its recovery, ahead of every operation on the disk.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::*;

type Tree = BTreeMap<String, String>;

/// Path, old text and new text. The first two hold state.
const CHANGE: [(&str, Option<&str>, Option<&str>); 5] = [
    ("a/moved.tf", None, Some("new moves")),
    ("a/tfrefit-moves/prod.sh", None, Some("script")),
    ("a/main.tf", Some("old main"), Some("new main")),
    ("a/gone.tf", Some("old"), None),
    ("outputs.tf", Some("old outputs"), Some("new outputs")),
];

struct Scene {
    lock: Lock,
    _folder: tempfile::TempDir,
}

fn old_tree() -> Tree {
    CHANGE
        .iter()
        .filter_map(|(path, old, _)| Some((path.to_string(), (*old)?.to_owned())))
        .collect()
}

fn new_tree() -> Tree {
    CHANGE
        .iter()
        .filter_map(|(path, _, new)| Some((path.to_string(), (*new)?.to_owned())))
        .collect()
}

/// Runs `work`, and has `fault` strike ahead of operation number `at`. `None` if it died of that.
fn with_fault<T>(
    at: usize,
    fault: impl Fn() -> io::Result<()>,
    work: impl Fn(Gate<'_>) -> T,
) -> Option<T> {
    let seen = Cell::new(0);
    let gate = || {
        if seen.replace(seen.get() + 1) == at {
            fault()
        } else {
            Ok(())
        }
    };
    catch_unwind(AssertUnwindSafe(|| work(&gate))).ok()
}

fn kill() -> io::Result<()> {
    resume_unwind(Box::new("killed"))
}

impl Scene {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let lock = Lock::acquire(&folder.path().canonicalize().unwrap(), || {
            panic!("nobody else is here")
        });
        let scene = Self {
            lock,
            _folder: folder,
        };
        fs::create_dir(scene.lock.root.join("a")).unwrap();
        old_tree()
            .iter()
            .for_each(|(path, text)| scene.edit(path, text));
        scene
    }

    /// A scene whose commit died ahead of an operation. `None` if it has fewer.
    fn killed_at(at: usize) -> Option<Self> {
        let scene = Self::new();
        with_fault(at, kill, |gate| scene.commit(gate).unwrap())
            .is_none()
            .then_some(scene)
    }

    fn edit(&self, path: &str, text: &str) {
        fs::write(self.lock.root.join(path), text).unwrap();
    }

    fn commit(&self, gate: Gate<'_>) -> Result<()> {
        let writes = CHANGE.map(|(path, old, new)| Write {
            path: path.to_owned(),
            old,
            new,
            is_script: false,
        });
        write_through(&self.lock, &writes, gate)
    }

    fn tree(&self) -> Tree {
        let files = crate::host::walk::walk(&self.lock.root, "")
            .files
            .into_iter();
        files
            .map(|path| {
                (
                    path.clone(),
                    fs::read_to_string(self.lock.root.join(path)).unwrap(),
                )
            })
            .collect()
    }
}

#[test]
fn a_kill_at_any_point_leaves_whole_files_and_moves_ahead_of_edits() {
    let scenes: Vec<Scene> = (0..).map_while(Scene::killed_at).collect();
    assert!(scenes.len() > 20);
    for tree in scenes.iter().map(Scene::tree) {
        for (path, old, new) in CHANGE {
            assert!(
                [old, new].contains(&tree.get(path).map(String::as_str)),
                "{path} in {tree:?}"
            );
        }
        assert!(tree["a/main.tf"] == "old main" || tree.contains_key("a/moved.tf"));
    }
}

#[test]
fn recovery_is_whole_and_tidy_even_if_it_is_killed_too() {
    let mut results = Vec::new();
    for first in (0..).take_while(|at| Scene::killed_at(*at).is_some()) {
        for second in (0..20).step_by(1 + first % 3) {
            let scene = Scene::killed_at(first).unwrap();
            let result = with_fault(second, kill, |gate| {
                recover_through(&scene.lock, gate).unwrap()
            });
            let result = result.unwrap_or_else(|| recover(&scene.lock).unwrap());
            let expected = if result == Some(Recovery::Finished) {
                new_tree()
            } else {
                old_tree()
            };
            assert_eq!(
                scene.tree(),
                expected,
                "killed at {first}, then at {second}"
            );
            assert_eq!(
                scene.lock.root.join("a/tfrefit-moves").exists(),
                expected == new_tree()
            );
            results.extend(result);
        }
    }
    assert!(results.contains(&Recovery::Finished) && results.contains(&Recovery::Undone));
}

#[test]
fn a_full_disk_at_any_point_changes_all_or_nothing() {
    for at in 0.. {
        let scene = Scene::new();
        let full = || Err(io::ErrorKind::StorageFull.into());
        let Err(error) = with_fault(at, full, |gate| scene.commit(gate)).unwrap() else {
            return assert!(at > 20);
        };
        if scene.tree() != old_tree() {
            assert!(!error.message.contains("nothing was changed"), "{error}");
            assert_eq!(recover(&scene.lock).unwrap(), Some(Recovery::Finished));
            assert_eq!(scene.tree(), new_tree());
        }
    }
}

#[test]
fn an_edit_during_the_commit_is_kept_and_the_rest_is_undone() {
    for at in 0..18 {
        let scene = Scene::new();
        let edit = || fs::write(scene.lock.root.join("outputs.tf"), "mine");
        let error = with_fault(at, edit, |gate| scene.commit(gate))
            .unwrap()
            .unwrap_err();
        assert!(
            error.message.contains("outputs.tf changed on disk"),
            "{error}"
        );
        assert_eq!(
            scene.tree(),
            old_tree()
                .into_iter()
                .chain([("outputs.tf".into(), "mine".into())])
                .collect()
        );
    }
}

#[test]
fn an_edit_after_a_kill_is_kept() {
    for edited in ["a/moved.tf", "a/main.tf", "outputs.tf"] {
        for scene in (0..).map_while(Scene::killed_at) {
            if !scene.tree().contains_key(edited) {
                continue;
            }
            scene.edit(edited, "mine");
            let is_finished = recover(&scene.lock).unwrap() == Some(Recovery::Finished);
            let mut expected = if is_finished { new_tree() } else { old_tree() };
            expected.insert(edited.to_owned(), "mine".to_owned());
            assert_eq!(scene.tree(), expected);
        }
    }
}

#[test]
fn edits_on_both_sides_of_a_kill_are_left_to_the_user() {
    let is_halfway = |scene: &Scene| scene.tree()["a/main.tf"] == "new main";
    let scene = (0..).map_while(Scene::killed_at).find(is_halfway).unwrap();
    scene.edit("a/main.tf", "mine");
    scene.edit("outputs.tf", "mine too");
    let before = scene.tree();
    assert!(
        recover(&scene.lock)
            .unwrap_err()
            .message
            .contains("neither finished nor undone")
    );
    assert_eq!(scene.tree(), before);
}

#[test]
fn a_journal_of_another_version_or_workspace_is_not_followed() {
    let outside = r#"{"version":1,"files":[{"path":"../x.tf","old":null,"new":null}]}"#;
    for journal in [r#"{"version":2,"files":[]}"#, outside] {
        let scene = Scene::new();
        scene.edit(OPEN, journal);
        assert!(
            recover(&scene.lock)
                .unwrap_err()
                .message
                .contains("cannot follow")
        );
    }
}
