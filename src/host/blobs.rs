//! Reads the files of one commit or of the index, all through one git process.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Mutex, PoisonError};

use super::Git;
use crate::syntax::MAX_FILE_BYTES;

pub(super) struct Blobs {
    git: Git,
    /// Empty for the index.
    commit: String,
    /// Started for the first file.
    reader: Mutex<Option<Reader>>,
}

struct Reader {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Blobs {
    pub fn new(git: Git, commit: String) -> Self {
        Self {
            git,
            commit,
            reader: Mutex::default(),
        }
    }

    /// A partial clone would fetch a file that it lacks. That is prevented, so such a file cannot be read.
    pub fn of_index(git: Git) -> Self {
        Self::new(git.offline(), String::new())
    }

    pub fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        if path.contains(['\n', '\r']) {
            return Err(io::Error::other("its name has a line break"));
        }
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let mut own = match reader.take() {
            Some(own) => own,
            None => Reader::start(&self.git, !self.commit.is_empty())?,
        };
        // After an error, the process may be in the middle of an answer, so it is not used again.
        let bytes = own.read(&format!("{}:{path}", self.commit))?;
        *reader = Some(own);
        bytes.ok_or_else(|| io::Error::other("git does not have it in the base"))
    }
}

impl Reader {
    /// Git follows links only in a commit.
    fn start(git: &Git, follows_links: bool) -> io::Result<Self> {
        let mut arguments = vec!["cat-file", "--batch"];
        arguments.extend(follows_links.then_some("--follow-symlinks"));
        let mut child = git.command(&arguments).stderr(Stdio::null()).spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { child, answers })
    }

    /// Git answers with `ID TYPE SIZE`, the content and a line break, or else with one line that says why not.
    fn read(&mut self, name: &str) -> io::Result<Option<Vec<u8>>> {
        writeln!(
            self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?,
            "{name}"
        )?;
        let mut header = String::new();
        if self.answers.read_line(&mut header)? == 0 {
            return Err(io::Error::other("git cannot read it in the base"));
        }
        let Some(size) = header
            .trim_end()
            .rsplit(' ')
            .next()
            .and_then(|size| size.parse::<usize>().ok())
        else {
            return Ok(None);
        };
        if size > MAX_FILE_BYTES {
            return Err(io::Error::other(format!(
                "it is larger than {} MiB",
                MAX_FILE_BYTES >> 20
            )));
        }
        let mut bytes = vec![0; size + 1];
        self.answers.read_exact(&mut bytes)?;
        bytes.pop();
        // A link that leads nowhere, or out of the repository, has no `ID`.
        Ok((header.split(' ').count() == 3).then_some(bytes))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
