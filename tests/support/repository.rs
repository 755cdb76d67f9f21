//! A git repository to run the binary in, cut off from the configuration and the CI variables of the machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value as Json;
use tempfile::TempDir;

use crate::support::case::Case;
use crate::support::{Run, Tree};

pub type Files<'f> = &'f [(&'f str, &'f str)];

pub fn isolated(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    let kept = ["PATH", "SYSTEMROOT"]
        .into_iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)));
    command
        .current_dir(folder)
        .env_clear()
        .envs(kept)
        .env("GIT_CONFIG_NOSYSTEM", "1");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "Test")
            .env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    command
}

pub fn tfrefit(folder: &Path, arguments: &str) -> Command {
    let mut command = isolated(env!("CARGO_BIN_EXE_tfrefit"), folder);
    command.args(arguments.split_whitespace());
    command
}

pub struct Repository {
    pub root: PathBuf,
    _folder: Option<TempDir>,
}

impl Repository {
    /// With one commit, on `main`.
    pub fn at(root: PathBuf, files: Files<'_>) -> Self {
        fs::create_dir_all(&root).unwrap();
        let repository = Self {
            root,
            _folder: None,
        };
        repository.git("init --quiet --initial-branch main");
        repository.commit(files);
        repository
    }

    /// `base` on `main`, and `change` laid over it on the branch that is checked out.
    pub fn with_change(base: Files<'_>, change: Files<'_>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let repository = Self {
            root: Self::at(folder.path().join("repository"), base).root,
            _folder: Some(folder),
        };
        repository.git("switch --quiet --create change");
        repository.commit(change);
        repository
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn commit(&self, files: Files<'_>) {
        files.iter().for_each(|(path, text)| self.write(path, text));
        self.git("add --all");
        self.git("commit --quiet --allow-empty --message work");
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        Run::of(isolated("git", &self.root).args(arguments.split(' ')))
            .exits(0)
            .stdout
            .trim_end_matches('\n')
            .to_owned()
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut tfrefit(&self.root, arguments))
    }

    /// The request that creates a review on GitHub.
    #[track_caller]
    pub fn review(&self) -> Json {
        self.run("review --base main --to github").exits(0).json()
    }

    /// The file that accepting a comment's suggestion would commit, if it has one.
    pub fn accepted(&self, comment: &Json) -> Option<String> {
        let mut lines = comment["body"].as_str()?.lines();
        let fence = lines.find_map(|line| {
            line.strip_suffix("suggestion")
                .filter(|it| it.starts_with("```"))
        })?;
        let new = lines
            .take_while(|line| !line.trim_start().starts_with(fence))
            .map(|line| format!("{line}\n"));
        let last = comment["line"].as_u64()? as usize;
        let first = comment["start_line"]
            .as_u64()
            .map_or(last, |line| line as usize);
        let mut file: Vec<String> = self
            .read(comment["path"].as_str()?)
            .split_inclusive('\n')
            .map(str::to_owned)
            .collect();
        file.splice(first - 1..last, new);
        Some(file.concat())
    }
}

impl Repository {
    /// The files after each suggestion on the branch, and whether that is all that the review has to say.
    pub fn accepted_alone(&self, case: &Case, flags: &str, files: &Tree) -> (Vec<Tree>, bool) {
        let mut command = tfrefit(
            &self.root,
            &format!("review --base main --to github {flags}"),
        );
        let review = Run::of(command.envs(&case.env)).exits(0).json();
        let comments = review["comments"].as_array().unwrap();
        assert!(!comments.is_empty(), "the review has nothing to say");
        let results = comments.iter().filter_map(|comment| {
            let mut files = files.clone();
            files.insert(
                comment["path"].as_str()?.to_owned(),
                self.accepted(comment)?.into_bytes(),
            );
            Some(files)
        });
        (
            results.collect(),
            review["body"]
                .as_str()
                .unwrap()
                .contains("has 1 comment on this change."),
        )
    }
}
