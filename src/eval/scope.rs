//! What an expression is evaluated in: its references, its files, and the work it may still do.

use std::cell::Cell;

use super::marks::Marks;
use super::unknown::Cause;
use super::value::{EvalResult, Value};
use super::{Digest, Digests};
use crate::syntax::Node;

/// Everything that an expression takes from outside itself.
pub trait Scope<'a> {
    /// Resolves the reference that starts at `root`, a variable that no enclosing `for` binds. Returns
    /// the node that the value stands for, such as all of `var.zones`; later steps are applied to it.
    fn reference(&self, root: Node<'a>) -> (Node<'a>, EvalResult);

    /// An attribute of the instance that [`Unknown::instance`](super::Unknown::instance) stands for.
    fn attribute(&self, _instance: usize, name: &str) -> EvalResult {
        Ok(Value::unknown(Cause::Unsupported(name.to_owned())))
    }

    /// The result of a function that is not Terraform's own. `None` if the scope has no such function.
    fn function(&self, _name: &str, _arguments: &[Value]) -> Option<Value> {
        None
    }

    /// A file's content by the path that Terraform would open, or `None` if there is no such file.
    fn read_file(&self, path: &str) -> Result<Option<(Vec<u8>, Marks)>, Cause> {
        Err(Cause::Outside(format!("the file {path}")))
    }

    /// Every file below a folder, relative to it and with forward slashes. A folder whose files are not known ends in one.
    fn list_files(&self, folder: &str) -> Result<Vec<String>, Cause> {
        Err(Cause::Outside(format!("the folder {folder}")))
    }

    /// Whether the engine may find files that are not listed here.
    fn may_lack_files(&self) -> bool {
        true
    }

    fn budget(&self) -> &Budget;

    /// Present where unknowns are to get terms.
    fn digests(&self) -> Option<&Digests> {
        None
    }

    /// All of an instance: the outputs of a local module, or else an unknown with the instance's term.
    fn whole_instance(&self, _instance: usize) -> Option<Value> {
        None
    }

    /// The directory that the engine runs in, as the workspace has it. Absolute paths change with it.
    fn directory(&self) -> String {
        String::new()
    }

    /// The digest of the files that differ between two revisions, and whose path may start and end like this.
    fn changed_files(&self, _start: &str, _end: &str) -> Option<Digest> {
        None
    }
}

/// Bounds the time, memory and stack of one analysis.
#[derive(Debug)]
pub struct Budget {
    steps: Cell<usize>,
    depth: Cell<usize>,
}

impl Budget {
    pub const STEPS: usize = 20_000_000;
    pub const DEPTH: usize = 4_000;

    pub fn of(steps: usize) -> Self {
        Self {
            steps: Cell::new(steps),
            depth: Cell::new(0),
        }
    }

    /// Pays for work that is about to be done: a node visited, or an element built.
    pub fn spend(&self, steps: usize) -> Result<(), Cause> {
        let left = self.steps.get().checked_sub(steps);
        self.steps.set(left.unwrap_or(0));
        left.map(drop)
            .ok_or_else(|| Cause::Limit(format!("{} evaluation steps", Self::STEPS)))
    }

    /// Starts on a new question, so that one runaway expression does not starve the others.
    pub fn refill(&self) {
        self.steps.set(Self::STEPS);
    }

    /// Runs `work` one level deeper.
    pub fn descend<T>(&self, work: impl FnOnce() -> T) -> Result<T, Cause> {
        self.spend(1)?;
        if self.depth.get() >= Self::DEPTH {
            return Err(Cause::Limit(format!(
                "{} levels of evaluation",
                Self::DEPTH
            )));
        }
        self.depth.set(self.depth.get() + 1);
        let result = work();
        self.depth.set(self.depth.get() - 1);
        Ok(result)
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::of(Self::STEPS)
    }
}
