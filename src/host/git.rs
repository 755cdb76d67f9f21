//! Runs git in one repository. Nothing here fetches or pushes.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::engine::Diff;
use crate::model::Repository;

/// A hook sets these for its own repository, which need not be the one at hand.
const INHERITED: [&str; 4] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_DIFF_OPTS",
];

/// The services' own diff, whatever the user has configured.
const DIFF: &str = "diff --no-color --no-ext-diff --no-textconv --no-relative --ignore-submodules --unified=3 \
                    --inter-hunk-context=0 --diff-algorithm=myers --find-renames --src-prefix=a/ --dst-prefix=b/";

#[derive(Clone)]
pub struct Git {
    root: PathBuf,
    is_offline: bool,
}

/// The commits that a change is measured by.
#[derive(Clone, Debug)]
pub struct Revisions {
    /// What the base branch points at.
    pub target: String,
    pub merge_base: String,
    pub head: String,
}

impl Git {
    /// `root` is a workspace's folder. `needed_by` names the flag or the command, for the error.
    pub fn open(root: &Path, needed_by: &str) -> Result<Self, String> {
        if !root.join(".git").exists() {
            let folder = root.display();
            return Err(format!(
                "{needed_by} needs a git repository, and {folder} is in none: run it in a clone"
            ));
        }
        let git = Self {
            root: root.to_owned(),
            is_offline: false,
        };
        git.text(&["rev-parse", "--git-dir"])?;
        Ok(git)
    }

    pub(super) fn offline(self) -> Self {
        Self {
            is_offline: true,
            ..self
        }
    }

    /// With pipes for its input and its output.
    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.args([
            "-c",
            "core.fsmonitor=false",
            "-c",
            "diff.suppressBlankEmpty=false",
        ]);
        // Hooks would inherit this, so it is set only where paths are passed.
        command.args((arguments[0] == "add").then_some("--literal-pathspecs"));
        command.args(arguments).current_dir(&self.root);
        if self.is_offline {
            command
                .env("GIT_ALLOW_PROTOCOL", "")
                .env("GIT_NO_LAZY_FETCH", "1");
        }
        for name in INHERITED {
            command.env_remove(name);
        }
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
        let cannot_run =
            |error| format!("git cannot be run ({error}): install it, and put it on PATH");
        let mut child = self.command(arguments).spawn().map_err(cannot_run)?;
        // If git stops before it has read this, its own message says why.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input));
        let output = child.wait_with_output().map_err(cannot_run)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(if output.stderr.is_empty() {
            &output.stdout
        } else {
            &output.stderr
        });
        Err(format!(
            "git {} failed: {}",
            arguments[0],
            said.split_whitespace().collect::<Vec<_>>().join(" ")
        ))
    }

    fn text(&self, arguments: &[&str]) -> Result<String, String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, b"")?)
            .trim_end_matches('\n')
            .to_owned())
    }

    fn paths(&self, arguments: &[&str]) -> Result<Vec<String>, String> {
        Ok(self
            .text(arguments)?
            .split_terminator('\0')
            .map(str::to_owned)
            .collect())
    }

    fn commit_named(&self, name: &str) -> Option<String> {
        self.text(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
        .ok()
    }

    pub fn revisions(&self, base: &str) -> Result<Revisions, String> {
        const DEEPEN: &str = "this clone is shallow: run `git fetch --unshallow`, or check out with \
                              `fetch-depth: 0` on GitHub or `GIT_DEPTH: 0` on GitLab";
        let explain = |problem: String, remedy: String| {
            let is_shallow = self
                .text(&["rev-parse", "--is-shallow-repository"])
                .is_ok_and(|it| it == "true");
            format!("{problem}; {}", if is_shallow { DEEPEN } else { &remedy })
        };
        let Some(head) = self.commit_named("HEAD") else {
            return self.before_first_commit(base);
        };
        let target = self.commit_named(base).ok_or_else(|| {
            let remote = format!("origin/{base}");
            if self.commit_named(&remote).is_some() {
                return format!("git knows no commit `{base}`; did you mean `{remote}`?");
            }
            let fetch = format!(
                "check the name, or run `git fetch origin {}`",
                base.trim_start_matches("origin/")
            );
            explain(format!("git knows no commit `{base}`"), fetch)
        })?;
        let merge_base = self.text(&["merge-base", &target, &head]).map_err(|_| {
            let remedy = "name the branch that this one started from".to_owned();
            explain(
                format!("`{base}` and HEAD have no commit in common"),
                remedy,
            )
        })?;
        Ok(Revisions {
            target,
            merge_base,
            head,
        })
    }

    /// A hook compares the first commit with HEAD too, and then everything is new.
    fn before_first_commit(&self, base: &str) -> Result<Revisions, String> {
        if base != "HEAD" {
            return Err("the repository has no commit yet: commit the base first".to_owned());
        }
        let nothing = self.text(&["hash-object", "-t", "tree", "--stdin"])?;
        Ok(Revisions {
            target: nothing.clone(),
            merge_base: nothing.clone(),
            head: nothing,
        })
    }

    /// From a commit to the tracked files as they are on disk.
    pub fn diff_since(&self, commit: &str) -> Result<Diff, String> {
        let arguments: Vec<&str> = DIFF.split(' ').chain([commit, "--"]).collect();
        Ok(Diff::parse(&self.text(&arguments)?))
    }

    /// The submodules whose files may not be those of a commit.
    pub fn changed_submodules(&self, commit: &str) -> Result<Vec<String>, String> {
        if !self.root.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let changed = self.paths(&[
            "diff",
            "--name-only",
            "-z",
            "--no-relative",
            "--no-renames",
            "--ignore-submodules=none",
            commit,
            "--",
        ])?;
        Ok(changed
            .into_iter()
            .filter(|path| self.root.join(path).is_dir())
            .collect())
    }

    pub fn tracked(&self) -> Result<Vec<String>, String> {
        self.paths(&["ls-files", "-z"])
    }

    /// The tracked files that git does not expect on disk, each with whether it is a symbolic link.
    pub(super) fn skipped(&self) -> Result<Vec<(String, bool)>, String> {
        let mut found = Vec::new();
        for entry in self.paths(&["ls-files", "-z", "-t", "--stage"])? {
            if let Some((details, path)) = entry
                .strip_prefix("S ")
                .and_then(|rest| rest.split_once('\t'))
            {
                found.push((path.to_owned(), details.starts_with("120000")));
            }
        }
        Ok(found)
    }

    /// Ignored files are left out.
    pub fn untracked(&self) -> Result<Vec<String>, String> {
        self.paths(&["ls-files", "-z", "--others", "--exclude-standard"])
    }

    /// The tracked files that differ from the last commit, staged or not.
    pub fn uncommitted(&self) -> Result<Vec<String>, String> {
        let entries = self.paths(&[
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=no",
        ])?;
        Ok(entries
            .iter()
            .filter_map(|entry| entry.get(3..))
            .map(str::to_owned)
            .collect())
    }

    /// `None` if no branch is checked out.
    pub fn branch(&self) -> Option<String> {
        self.text(&["symbolic-ref", "--quiet", "--short", "HEAD"])
            .ok()
    }

    /// Fails if a commit would, for want of an author.
    pub fn check_identity(&self) -> Result<(), String> {
        let is_known = ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"]
            .iter()
            .all(|it| self.text(&["var", it]).is_ok());
        let remedy =
            "git does not know who commits: set user.name and user.email with `git config`";
        if is_known {
            Ok(())
        } else {
            Err(remedy.to_owned())
        }
    }

    /// Fails unless a new branch could have this name.
    pub fn check_new_branch(&self, name: &str) -> Result<(), String> {
        let full = format!("refs/heads/{name}");
        if name.starts_with('-')
            || name == "HEAD"
            || self.text(&["check-ref-format", &full]).is_err()
        {
            return Err(format!(
                "`{name}` is not a name that git takes for a branch"
            ));
        }
        match self.commit_named(&full) {
            Some(_) => Err(format!(
                "the branch {name} exists: switch to it to add to it, or name another"
            )),
            None => Ok(()),
        }
    }

    pub fn start_branch(&self, name: &str) -> Result<(), String> {
        self.text(&["switch", "--quiet", "--no-track", "--create", name])
            .map(drop)
    }

    /// The folders that belong to other repositories.
    pub fn submodules(&self) -> Result<Vec<String>, String> {
        let entries = self.paths(&["ls-files", "-z", "--stage"])?;
        let links = entries.iter().filter(|entry| entry.starts_with("160000 "));
        Ok(links
            .filter_map(|entry| Some(entry.split_once('\t')?.1.to_owned()))
            .collect())
    }

    /// Commits the tracked files and some new ones, and gives the commit's short name. If that fails, nothing
    /// stays staged.
    pub fn commit(&self, new_files: &[String], message: &str) -> Result<String, String> {
        let commit = || {
            self.text(&["add", "--update"])?;
            // A new file of moves belongs in the commit even if a pattern ignores it.
            let add = [
                "add",
                "--force",
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
            ];
            if !new_files.is_empty() {
                self.run(&add, new_files.join("\0").as_bytes())?;
            }
            self.run(
                &["commit", "--quiet", "--cleanup=whitespace", "--file=-"],
                message.as_bytes(),
            )
        };
        commit().inspect_err(|_| drop(self.text(&["reset", "--quiet"])))?;
        self.text(&["rev-parse", "--short", "HEAD"])
    }
}

/// Read from git's configuration file, since starting git for it would slow every run down.
pub(super) fn repository(root: &Path) -> Repository {
    Repository {
        folder_name: root
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        remotes: settings_in(&root.join(".git/config"), "remote", "url"),
    }
}
/// The folders that `.gitmodules` names, whether or not they are checked out.
pub(super) fn submodule_paths(root: &Path) -> Vec<String> {
    let mut paths = settings_in(&root.join(".gitmodules"), "submodule", "path");
    // A submodule that was removed may have left its entry behind.
    paths.retain(|path| root.join(path).is_dir());
    paths
}

/// The values of a key in each section of one kind.
fn settings_in(file: &Path, section: &str, name: &str) -> Vec<String> {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let mut values = Vec::new();
    let mut is_in_section = false;
    for line in text.lines().map(str::trim) {
        match line.split_once('=') {
            _ if line.starts_with('[') => is_in_section = line[1..].starts_with(section),
            Some((key, value)) if is_in_section && key.trim() == name => {
                values.push(value.trim().to_owned())
            }
            _ => {}
        }
    }
    values
}
