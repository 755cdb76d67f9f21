//! Whether two pieces of code mean the same, given what their names refer to where they stand.

use crate::model::{Binder, Module, binder_of, free_variables};
use crate::syntax::{Kind, Node};

/// Whether two expressions are the same code, and each name in them refers to the same thing.
pub fn is_same_code(a: Node<'_>, b: Node<'_>) -> bool {
    a.same_code(b)
        && free_variables(a)
            .map(scope_of)
            .eq(free_variables(b).map(scope_of))
}

/// The same test, once both have been followed through locals.
pub fn is_same_value<'a>(module: &Module<'a>, a: Node<'a>, b: Node<'a>) -> bool {
    is_same_code(module.follow_locals(a), module.follow_locals(b))
}

/// The loop or block that gives a name its value. `None` for a name that is the same all over the module.
fn scope_of(variable: Node<'_>) -> Option<Node<'_>> {
    match binder_of(variable) {
        Some(binder) => Some(binder.name),
        None if matches!(variable.name(), "each" | "count" | "self") => variable.top_block(),
        None => None,
    }
}

/// The code of an expression with other names for some variables, in a form that ignores layout.
pub(super) fn spelling_with(code: Node<'_>, names: &[(Option<Binder<'_>>, &str)]) -> String {
    code.spelling(&|part| new_name(part, names))
}

fn new_name(part: Node<'_>, names: &[(Option<Binder<'_>>, &str)]) -> Option<String> {
    if part.kind() != Kind::Variable {
        return None;
    }
    let binder = binder_of(part)?;
    let (_, name) = names.iter().find(|(own, _)| *own == Some(binder))?;
    Some((*name).to_owned())
}
