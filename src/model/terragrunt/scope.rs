//! What the names in a Terragrunt file stand for: its locals, its includes and the files that it reads.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::generate;
use crate::eval::{self, Budget, Cause, EvalResult, Marks, Scope, Value};
use crate::model::spelling::{Locals, UNKNOWN};
use crate::model::{Sources, path};
use crate::syntax::{Node, SourceFile};

const MAX_DEPTH: usize = 8;

/// The parts of another file's configuration that are not worked out.
const OTHER_PARTS: [&str; 17] = [
    "catalog",
    "dependencies",
    "dependency",
    "download_dir",
    "engine",
    "errors",
    "exclude",
    "feature",
    "iam_assume_role_duration",
    "iam_assume_role_session_name",
    "iam_role",
    "iam_web_identity_token",
    "prevent_destroy",
    "remote_state",
    "terraform_binary",
    "terraform_version_constraint",
    "terragrunt_version_constraint",
];

pub(super) struct FileScope<'a> {
    pub sources: &'a Sources,
    pub file: &'a Arc<SourceFile>,
    /// The absolute path that the workspace is taken to have.
    pub checkout: &'static str,
    /// The folder of the unit that is run.
    pub unit: &'a str,
    /// The folder of the file that includes this one, if one does.
    pub includer: Option<&'a str>,
    /// The files on the way to this one, which may read one another in a circle.
    readers: Vec<&'a str>,
    budget: Rc<Budget>,
    /// A local is unknown while it is being worked out, which ends a cycle.
    locals: RefCell<FxHashMap<&'a str, EvalResult>>,
}

impl<'a> FileScope<'a> {
    pub fn new(
        sources: &'a Sources,
        file: &'a Arc<SourceFile>,
        includer: Option<&'a str>,
        checkout: &'static str,
    ) -> Self {
        Self {
            sources,
            file,
            checkout,
            unit: includer.unwrap_or(path::folder(file.path())),
            includer,
            readers: Vec::new(),
            budget: Rc::default(),
            locals: RefCell::default(),
        }
    }

    /// The scope of a file that this one reads or includes.
    pub fn enter(&self, file: &'a Arc<SourceFile>, includer: Option<&'a str>) -> Option<Self> {
        (self.readers.len() < MAX_DEPTH && file.error().is_none()).then(|| Self {
            unit: self.unit,
            readers: [&self.readers[..], &[self.file.path()]].concat(),
            budget: Rc::clone(&self.budget),
            ..Self::new(self.sources, file, includer, self.checkout)
        })
    }

    /// What `get_terragrunt_dir` names.
    pub fn folder(&self) -> &'a str {
        self.includer.unwrap_or(path::folder(self.file.path()))
    }

    /// Code that fails is unknown.
    pub fn value(&self, code: Node<'a>) -> Value {
        eval::evaluate(code, self, &[]).unwrap_or_else(|_| outside(code.location().to_string()))
    }

    pub fn absolute(&self, path: &str) -> Value {
        format!("{}/{path}", self.checkout)
            .trim_end_matches('/')
            .into()
    }

    /// A path as the workspace has it. A relative one starts at `base`.
    pub fn locate(&self, base: &str, written: &str) -> Option<String> {
        match written.strip_prefix(self.checkout) {
            _ if written.contains(UNKNOWN) => None,
            Some(rest) => path::join("", &format!(".{rest}")),
            None => path::join(base, written),
        }
    }

    /// The file that an `include` block names.
    pub fn included_by(&self, include: Node<'a>) -> Option<&'a Arc<SourceFile>> {
        let written = self
            .enter(self.file, self.includer)?
            .value(include.get("path")?);
        self.sources
            .hcl_file(&self.locate(self.folder(), written.as_str()?)?)
    }

    /// The file as `read_terragrunt_config` and an exposed `include` give it.
    pub fn configuration(&self) -> Value {
        let root = self.file.root();
        let unknown = || outside(self.file.path().to_owned());
        if self.readers.contains(&self.file.path()) {
            return unknown();
        }
        let mut locals = Vec::new();
        for name in root
            .blocks("locals")
            .flat_map(Node::arguments)
            .map(Node::name)
        {
            let value = self
                .local(name)
                .and_then(Result::ok)
                .unwrap_or_else(unknown);
            locals.push((name.to_owned(), value));
        }
        let mut parts = vec![("locals", Value::object(locals))];
        if root.blocks("include").next().is_none() {
            let source = root
                .blocks("terraform")
                .find_map(|block| block.get("source"));
            let source = source.map_or_else(unknown, |code| self.value(code));
            parts.push(("terraform", Value::object([("source".to_owned(), source)])));
            parts.push((
                "inputs",
                root.get("inputs")
                    .map_or_else(Value::null, |code| self.value(code)),
            ));
            parts.push(("generate", generate::settings(self)));
        } else {
            parts.extend(["terraform", "inputs", "generate"].map(|name| (name, unknown())));
        }
        parts.extend(OTHER_PARTS.map(|name| (name, unknown())));
        Value::object(
            parts
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value)),
        )
    }

    fn local(&self, name: &'a str) -> Option<EvalResult> {
        if let Some(known) = self.locals.borrow().get(name) {
            return Some(known.clone());
        }
        let code = self.code_of_local(name)?;
        self.locals
            .borrow_mut()
            .insert(name, Ok(outside(format!("local.{name}"))));
        let value = eval::evaluate(code, self, &[]);
        self.locals.borrow_mut().insert(name, value.clone());
        Some(value)
    }

    fn exposed(&self, include: Node<'a>) -> Option<EvalResult> {
        let scope = self.enter(self.included_by(include)?, Some(self.folder()))?;
        Some(Ok(scope.configuration()))
    }

    fn known_reference(&self, root: Node<'a>) -> Option<(Node<'a>, EvalResult)> {
        let step = root.next_step()?;
        match root.name() {
            "local" => Some((step, self.local(step.name())?)),
            "include" => {
                let mut includes = self.file.root().blocks("include");
                let include = includes
                    .find(|block| block.label(0).is_none_or(|label| label == step.name()))?;
                let reached = if include.label(0).is_some() {
                    step
                } else {
                    root
                };
                Some((reached, self.exposed(include)?))
            }
            _ => None,
        }
    }

    /// Terraform's own functions follow a relative path from the file that they stand in.
    fn locate_data(&self, written: &str) -> Result<String, Cause> {
        let located = self.locate(path::folder(self.file.path()), written);
        located
            .and_then(|path| self.sources.storage().resolve(&path))
            .ok_or_else(|| Cause::Outside("a file outside the workspace".to_owned()))
    }
}

impl<'a> Locals<'a> for FileScope<'a> {
    fn code_of_local(&self, name: &str) -> Option<Node<'a>> {
        self.file
            .root()
            .blocks("locals")
            .find_map(|block| block.get(name))
    }
}

impl<'a> Scope<'a> for FileScope<'a> {
    fn reference(&self, root: Node<'a>) -> (Node<'a>, EvalResult) {
        self.known_reference(root)
            .unwrap_or_else(|| (root, Ok(outside(format!("Terragrunt's `{}`", root.name())))))
    }

    fn function(&self, name: &str, arguments: &[Value]) -> Option<Value> {
        self.call(name, arguments)
    }

    fn read_file(&self, written: &str) -> Result<Option<(Vec<u8>, Marks)>, Cause> {
        self.sources
            .data_file(&self.locate_data(written)?)
            .map(Some)
    }

    fn list_files(&self, written: &str) -> Result<Vec<String>, Cause> {
        Ok(self.sources.data_folder(&self.locate_data(written)?))
    }

    fn budget(&self) -> &Budget {
        &self.budget
    }
}

pub(super) fn outside(source: String) -> Value {
    Value::unknown(Cause::Outside(source))
}
