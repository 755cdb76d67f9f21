//! What every command has at hand: where it runs, where it prints, and how it ends.

use std::io::{self, Write};
use std::process::ExitCode;

use anstream::AutoStream;
use anstream::stream::{AsLockedWrite, RawStream};
use clap::ColorChoice;

use crate::engine::Outcome;
use crate::host::{self, Error, Lock, Options, Origin, Recovery, Result, Scope, Workspace};
use crate::report::{Palette, text};

/// In order of weight, so that the greatest of several is the one to exit with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Success,
    Undecided,
    Findings,
    Error,
}

impl Exit {
    /// For a command that reports what it finds.
    pub fn of_findings(outcome: &Outcome) -> Self {
        Self::of_errors(outcome).max(if outcome.findings.is_empty() {
            Self::Success
        } else {
            Self::Findings
        })
    }

    /// For a command that shows its fixes, so that those count as findings too.
    pub fn of_anything(outcome: &Outcome) -> Self {
        Self::of_findings(outcome).max(if outcome.applied.is_empty() {
            Self::Success
        } else {
            Self::Findings
        })
    }

    pub fn of_errors(outcome: &Outcome) -> Self {
        if outcome.errors.is_empty() {
            Self::Success
        } else {
            Self::Error
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::Error => 1,
            Exit::Findings => 2,
            Exit::Undecided => 3,
        })
    }
}

/// Standard output, for a command's result, and standard error, for all that is said about it.
#[derive(Clone, Copy)]
pub struct Console {
    pub out: Palette,
    pub err: Palette,
}

impl Console {
    pub fn new(choice: ColorChoice) -> Self {
        let palette = |detected| match (choice, detected) {
            (ColorChoice::Never, _) | (ColorChoice::Auto, anstream::ColorChoice::Never) => {
                Palette::Plain
            }
            _ => Palette::Colored,
        };
        Self {
            out: palette(AutoStream::choice(&io::stdout())),
            err: palette(AutoStream::choice(&io::stderr())),
        }
    }

    /// A reader that has gone away, such as `head`, is no error.
    pub fn print(self, text: impl AsRef<[u8]>) -> Result<()> {
        match write(io::stdout(), self.out, text.as_ref()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::new(format!(
                "cannot write to standard output: {error}"
            ))),
            _ => Ok(()),
        }
    }

    pub fn eprint(self, text: &str) {
        let _ = write(io::stderr(), self.err, text.as_bytes());
    }

    pub fn warn(self, message: &str) {
        self.eprint(&text::warning(message, self.err));
    }

    pub fn error(self, error: &Error) -> Exit {
        self.eprint(&text::error(error.at.as_ref(), &error.message, self.err));
        Exit::Error
    }
}

/// Plain text is not filtered, since a patch must keep every byte.
fn write(
    mut stream: impl RawStream + AsLockedWrite,
    palette: Palette,
    bytes: &[u8],
) -> io::Result<()> {
    if palette == Palette::Plain {
        return stream.write_all(bytes).and_then(|()| stream.flush());
    }
    let mut stream = AutoStream::always(stream);
    stream.write_all(bytes).and_then(|()| stream.flush())
}

pub struct Session {
    pub origin: Origin,
    pub console: Console,
}

impl Session {
    /// Opens a workspace, and warns of what would make the result misleading.
    pub fn read(&self, scope: Scope, options: &Options) -> Result<Workspace> {
        if host::is_interrupted(&scope.root) {
            self.console.warn(
                "an earlier change was interrupted; `tfrefit fix` will first finish or undo it",
            );
        }
        let workspace = Workspace::open(scope, options)?;
        workspace
            .idle_paths()
            .for_each(|warning| self.console.warn(&warning));
        Ok(workspace)
    }

    /// Waits for any other run, and settles what an interrupted one left, ahead of reading anything.
    pub fn lock(&self, scope: &Scope) -> Result<Lock> {
        let lock = Lock::acquire(&scope.root, || {
            self.console.eprint("Waiting for another run of tfrefit.\n")
        });
        match host::recover(&lock)? {
            Some(Recovery::Finished) => self
                .console
                .warn("finished the change of an interrupted run"),
            Some(Recovery::Undone) => self.console.warn("undid the change of an interrupted run"),
            None => {}
        }
        Ok(lock)
    }
}

/// The process is about to end, and freeing thousands of trees one by one would only delay that.
pub fn leave<T>(value: T) {
    std::mem::forget(value);
}
