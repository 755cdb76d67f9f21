//! A scratch folder to run tfrefit and other programs in.

// Each test crate uses a part of this.
#![allow(dead_code)]

pub mod case;
mod dice;
pub mod engines;
pub mod repository;
pub mod text;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use dice::Dice;

/// Each file's content, by its path.
pub type Tree = BTreeMap<String, Vec<u8>>;

pub struct Sandbox {
    folder: tempfile::TempDir,
    pub env: BTreeMap<String, String>,
}

#[derive(Debug)]
pub struct Run {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new<P: AsRef<str>, C: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, C)>) -> Self {
        let sandbox = Self {
            folder: tempfile::tempdir().unwrap(),
            env: BTreeMap::new(),
        };
        files
            .into_iter()
            .for_each(|(path, content)| sandbox.write(path.as_ref(), content));
        sandbox
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn tree(&self) -> Tree {
        read_tree(self.folder.path())
    }

    /// A program that sees none of the tester's own variables.
    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        let is_personal = |name: &str| {
            name.starts_with("TF_VAR_") || name.starts_with("GIT_") || name.contains("COLOR")
        };
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| is_personal(&name.to_string_lossy()))
        {
            command.env_remove(name);
        }
        command.current_dir(self.folder.path()).envs(&self.env);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// tfrefit with a line of arguments, which may hold single quotes.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_tfrefit"));
        command.args(words(line));
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    pub fn pipe(&self, line: &str, input: impl AsRef<[u8]>) -> Run {
        Run::with_input(&mut self.command(line), input.as_ref())
    }

    #[track_caller]
    pub fn git(&self, line: &str) -> Run {
        let identity = [
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "core.autocrlf=false",
        ];
        Run::of(self.program("git").args(identity).args(words(line))).exits(0)
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        Self::with_input(command, b"")
    }

    pub fn with_input(command: &mut Command, input: &[u8]) -> Self {
        let spawned = command.stdin(Stdio::piped()).spawn();
        let mut child = spawned
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
        // A program that fails early does not read its input.
        let _ = child.stdin.take().unwrap().write_all(input);
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(
            self.all().contains(part),
            "`{part}` is not in:\n{}",
            self.all()
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, part: &str) -> Self {
        assert!(
            !self.all().contains(part),
            "`{part}` is in:\n{}",
            self.all()
        );
        self
    }

    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}", self.all()))
    }
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn read_tree(root: &Path) -> Tree {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false)
        .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != ".terraform");
    let files = walk
        .build()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file());
    let name = |path: &Path| {
        path.strip_prefix(root)
            .unwrap()
            .to_string_lossy()
            .replace('\\', "/")
    };
    files
        .map(|path| (name(&path), fs::read(path).unwrap()))
        .collect()
}

fn words(line: &str) -> Vec<String> {
    let word = regex::Regex::new(r"(?:'[^']*'|[^\s'])+").unwrap();
    word.find_iter(line)
        .map(|word| word.as_str().replace('\'', ""))
        .collect()
}
