//! Reads values from a Terragrunt file, wherever the workspace may be checked out.
//!
//! Terragrunt's functions give absolute paths. So each value is worked out for two made-up places, and only what
//! is the same for both is known.

use std::sync::Arc;

use super::scope::{FileScope, outside};
use crate::eval::Value;
use crate::model::spelling::{self, UNKNOWN};
use crate::model::{Sources, path};
use crate::syntax::{Expr, Kind, Node, SourceFile};

/// Stands for the workspace at the start of an absolute path.
pub(super) const CHECKOUT: &str = "/\u{FDD1}";
const OTHER_CHECKOUT: &str = "/one/two/\u{FDD2}three";

pub(super) struct Reader<'a> {
    pub scope: FileScope<'a>,
    other: FileScope<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(sources: &'a Sources, file: &'a Arc<SourceFile>, includer: Option<&'a str>) -> Self {
        Self {
            scope: FileScope::new(sources, file, includer, CHECKOUT),
            other: FileScope::new(sources, file, includer, OTHER_CHECKOUT),
        }
    }

    pub fn root(&self) -> Node<'a> {
        self.scope.file.root()
    }

    /// Its strings may hold [`CHECKOUT`] and [`UNKNOWN`].
    pub fn ask(&self, question: impl Fn(&FileScope<'a>) -> Value) -> Value {
        agreed(&question(&self.scope), &question(&self.other))
    }

    /// The value as the engine gets it.
    pub fn value(&self, code: Node<'a>) -> Value {
        without_placeholders(&self.ask(|scope| scope.value(code)))
    }

    pub fn spellings(&self, code: Node<'a>) -> Vec<String> {
        let spell = |scope: &FileScope<'a>| {
            Value::tuple(
                spelling::spellings(code, scope)
                    .iter()
                    .map(|text| text.as_str().into()),
            )
        };
        texts(&self.ask(spell))
    }

    /// The strings of a list. One that is unknown may stand for any number of them.
    pub fn words(&self, code: Node<'a>) -> Vec<String> {
        let list = code.unwrapped();
        if list.kind() == Kind::Tuple {
            return list
                .children()
                .map(|word| spelling::only(self.spellings(word)))
                .collect();
        }
        texts(&self.ask(|scope| scope.value(code)))
    }

    /// A source as it would be written in the file's folder, without Terragrunt's functions.
    pub fn sources(&self, code: Node<'a>) -> Vec<String> {
        let to_workspace = format!("./{}", path::relative(self.scope.folder(), ""));
        let spellings = self.spellings(code);
        spellings
            .iter()
            .map(|source| source.replace(CHECKOUT, &to_workspace))
            .collect()
    }

    /// The operands of `merge`, so that one which is unknown does not hide those after it.
    pub fn merged_parts(&self, code: Node<'a>) -> Vec<Node<'a>> {
        let code = code.unwrapped();
        match code.expr() {
            Expr::Call {
                name: "merge",
                arguments,
                expands_last: false,
            } => arguments.flat_map(|part| self.merged_parts(part)).collect(),
            _ => vec![code],
        }
    }
}

pub(super) fn texts(list: &Value) -> Vec<String> {
    let Some(items) = list.items() else {
        return vec![UNKNOWN.to_string()];
    };
    items
        .iter()
        .map(|item| item.to_text().unwrap_or(UNKNOWN.to_string()))
        .collect()
}

fn depends_on_the_checkout() -> Value {
    outside("the place of the checkout".to_owned())
}

fn agreed(ours: &Value, theirs: &Value) -> Value {
    if ours.as_unknown().is_some() || ours == theirs {
        return ours.clone();
    }
    if let (Some(text), Some(other)) = (ours.as_str(), theirs.as_str())
        && text == other.replace(OTHER_CHECKOUT, CHECKOUT)
    {
        return ours.clone();
    }
    let count = ours.parts().count();
    if count == 0 || count != theirs.parts().count() || ours.keys() != theirs.keys() {
        return depends_on_the_checkout();
    }
    let mut others = theirs.parts();
    ours.with_parts(|part| agreed(part, others.next().unwrap_or(part)))
}

fn without_placeholders(value: &Value) -> Value {
    let has_placeholder = |text: &str| text.contains(UNKNOWN) || text.contains(&CHECKOUT[1..]);
    if value.as_str().is_some_and(has_placeholder) {
        return depends_on_the_checkout();
    }
    value.with_parts(without_placeholders)
}
