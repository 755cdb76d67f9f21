//! Names that `for` and `dynamic` bind, which hide everything else of the same name.

use crate::syntax::{Expr, Kind, Node};

/// A name that a loop binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binder<'a> {
    /// The `for` expression, `for` directive or `dynamic` block.
    pub owner: Node<'a>,
    /// The loop variable, the `iterator` or the block's label.
    pub name: Node<'a>,
}

impl<'a> Binder<'a> {
    /// The variables that refer to this name.
    pub fn uses(self) -> impl Iterator<Item = Node<'a>> {
        let variables = self
            .owner
            .descendants()
            .filter(|node| node.kind() == Kind::Variable);
        variables
            .filter(move |&node| node.name() == self.name.name() && binder_of(node) == Some(self))
    }

    /// The name through which a `dynamic` block's content sees its element.
    pub fn of_dynamic(block: Node<'a>) -> Option<Self> {
        let name = block.get("iterator").or_else(|| block.labels().next())?;
        Some(Self { owner: block, name })
    }

    /// The first of a `for`'s two variables.
    pub fn of_key(owner: Node<'a>) -> Option<Self> {
        Some(Self {
            owner,
            name: owner.as_loop()?.key_name?,
        })
    }

    /// The variable of a `for` that holds each element.
    pub fn of_value(owner: Node<'a>) -> Option<Self> {
        Some(Self {
            owner,
            name: owner.as_loop()?.value_name,
        })
    }

    /// Whether some code is nothing but this name.
    pub fn is_named_by(self, code: Node<'a>) -> bool {
        code.unwrapped().kind() == Kind::Variable && binder_of(code.unwrapped()) == Some(self)
    }
}

/// The names that Terraform provides and no module declares.
pub fn is_builtin(name: &str) -> bool {
    matches!(
        name,
        "count" | "each" | "self" | "path" | "terraform" | "tofu" | "caller"
    )
}

/// The loop that binds a variable, if one does.
pub fn binder_of(variable: Node<'_>) -> Option<Binder<'_>> {
    lookup(variable.name(), variable)
}

/// The innermost loop that binds `name` at a place.
pub fn lookup<'a>(name: &str, at: Node<'a>) -> Option<Binder<'a>> {
    at.ancestors().find_map(|owner| match owner.kind() {
        Kind::For | Kind::ForDirective => {
            let parts = owner
                .as_loop()
                .filter(|parts| !parts.collection.encloses(at))?;
            let name = [Some(parts.value_name), parts.key_name]
                .into_iter()
                .flatten()
                .find(|own| own.name() == name)?;
            Some(Binder { owner, name })
        }
        Kind::Block if owner.name() == "dynamic" => {
            let is_outside =
                |argument: &str| owner.get(argument).is_some_and(|value| value.encloses(at));
            Binder::of_dynamic(owner).filter(|binder| {
                binder.name.name() == name && !is_outside("for_each") && !is_outside("iterator")
            })
        }
        _ => None,
    })
}

/// The variables in some code that no loop inside that code binds.
pub fn free_variables(code: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let variables = code
        .descendants()
        .filter(|node| node.kind() == Kind::Variable);
    variables.filter(move |&node| binder_of(node).is_none_or(|binder| !code.encloses(binder.owner)))
}

/// The places in some blocks that name `self`, `each` or `count`.
pub fn builtin_uses<'a>(blocks: &[Node<'a>], name: &str) -> Vec<Node<'a>> {
    let variables = blocks.iter().copied().flat_map(free_variables);
    variables
        .filter(|variable| variable.name() == name)
        .collect()
}

/// Whether code is `count.index`, `each.key` or the like, with no loop variable in the way.
pub fn is_builtin_field(code: Node<'_>, object: &str, field: &str) -> bool {
    let Some(root) = code.unwrapped().target() else {
        return false;
    };
    root.text() == object
        && binder_of(root).is_none()
        && code.unwrapped().step_name().as_deref() == Some(field)
}

/// Whether code can see only `self` and its instance's key. A resource's own `connection` serves its
/// destroy provisioners too.
pub fn runs_on_destroy(code: Node<'_>) -> bool {
    let is_destroyer = |block: Node<'_>| {
        block.is_block("provisioner")
            && block
                .get("when")
                .is_some_and(|it| it.text().contains("destroy"))
    };
    let is_its_connection = |block: Node<'_>| {
        block.is_block("connection")
            && block
                .parent()
                .is_some_and(|body| body.children().any(is_destroyer))
    };
    code.ancestors()
        .any(|outer| is_destroyer(outer) || is_its_connection(outer))
}

/// Whether code stands in `try` or `can`, where an error is an answer.
pub fn may_fail(code: Node<'_>) -> bool {
    code.ancestors()
        .any(|outer| outer.kind() == Kind::Call && matches!(outer.name(), "try" | "can"))
}

/// Whether an error in some code may go unnoticed: in `try` or `can`, or in a branch of a conditional.
pub fn may_fail_unseen(code: Node<'_>) -> bool {
    let is_in_branch = |outer: Node<'_>| matches!(outer.expr(), Expr::Conditional { condition, .. } if !condition.encloses(code));
    may_fail(code) || code.ancestors().any(is_in_branch)
}
