//! Whether code means the same at another place, and which names are free there.

use std::collections::BTreeSet;

use super::{Draft, Refusal, RefusalCode};
use crate::model::{Binder, binder_of, free_variables, is_builtin, lookup};
use crate::syntax::{Kind, Node, SourceFile, is_identifier};

const RESERVED: [&str; 13] = [
    "var",
    "local",
    "data",
    "module",
    "resource",
    "ephemeral",
    "output",
    "for",
    "in",
    "if",
    "true",
    "false",
    "null",
];

impl<'a> Draft<'a> {
    /// The code of an expression, to stand at another place. It is refused if a name in it means something else there.
    pub fn copy(&self, code: Node<'a>, to: Node<'a>) -> Result<String, Refusal> {
        for variable in free_variables(code) {
            match (binder_of(variable), lookup(variable.name(), to)) {
                (old, Some(new)) if old != Some(new) => return Err(hidden_by(new)),
                (Some(old), None) => return Err(outside_loop(old)),
                _ => {}
            }
        }
        Ok(self.code(code))
    }

    /// A name for a new variable of a loop, which hides nothing that the loop uses and is hidden by nothing inside it.
    pub fn fresh_name(&mut self, wishes: &[&str], owner: Node<'a>) -> String {
        let mut taken = used_in(owner);
        taken.extend(bound_at(owner));
        for (other, name) in &self.loop_names {
            if other.encloses(owner) || owner.encloses(*other) {
                taken.insert(name.clone());
            }
        }
        let name = first_free(wishes, &taken);
        self.loop_names.push((owner, name.clone()));
        name
    }

    /// Gives a loop variable another name, with all its uses.
    pub fn rename_binder(&mut self, binder: Binder<'a>, name: &str) {
        for node in binder.uses().chain([binder.name]) {
            self.rename(node, name);
        }
    }
}

/// Refuses to write a name of the module where a loop variable hides it.
pub fn check_name(name: &str, at: Node<'_>) -> Result<(), Refusal> {
    match lookup(name, at) {
        Some(binder) => Err(hidden_by(binder)),
        None => Ok(()),
    }
}

/// The same for all the names in an expression.
pub fn check_code(code: &str, at: Node<'_>) -> Result<(), Refusal> {
    for variable in free_variables(SourceFile::expression(code).root()) {
        check_name(variable.name(), at)?;
    }
    Ok(())
}

pub fn hidden_by(binder: Binder<'_>) -> Refusal {
    let reason = format!(
        "the fix writes `{}`, which a loop variable hides here",
        binder.name.name()
    );
    let remedy = if binder.name.kind() == Kind::Label {
        "give the dynamic block another `iterator`, and run again"
    } else {
        "rename the loop variable, and run again"
    };
    Refusal::new(RefusalCode::NameTaken, reason, remedy).at(binder.name, "bound here")
}

pub fn outside_loop(binder: Binder<'_>) -> Refusal {
    let reason = format!(
        "the fix would use `{}` outside its loop",
        binder.name.name()
    );
    Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "make this change by hand",
    )
    .at(binder.name, "bound here")
}

/// The names that some code refers to or binds.
pub fn used_in(code: Node<'_>) -> BTreeSet<String> {
    let mut names = bound_in(code);
    names.extend(free_variables(code).map(|variable| variable.name().to_owned()));
    names
}

/// The names that the loops in some code bind.
pub fn bound_in(code: Node<'_>) -> BTreeSet<String> {
    code.descendants().flat_map(bound_by).collect()
}

/// The names that the loops around some code bind.
pub fn bound_at(code: Node<'_>) -> BTreeSet<String> {
    code.ancestors()
        .flat_map(bound_by)
        .filter(|name| lookup(name, code).is_some())
        .collect()
}

fn bound_by(owner: Node<'_>) -> impl Iterator<Item = String> {
    let iterator = if owner.is_block("dynamic") {
        Binder::of_dynamic(owner)
    } else {
        None
    };
    [Binder::of_key(owner), Binder::of_value(owner), iterator]
        .into_iter()
        .flatten()
        .map(|binder| binder.name.name().to_owned())
}

/// The first of the wishes that is free and can name a loop variable, or else the last one with a number.
pub fn first_free(wishes: &[&str], taken: &BTreeSet<String>) -> String {
    let wishes: Vec<&str> = wishes
        .iter()
        .copied()
        .filter(|wish| is_identifier(wish))
        .collect();
    let last = wishes.last().copied().unwrap_or("item");
    let numbered = (2..).map(|number: usize| format!("{last}{number}"));
    let mut names = wishes.iter().map(|wish| (*wish).to_owned()).chain(numbered);
    names
        .find(|name| {
            !RESERVED.contains(&name.as_str()) && !is_builtin(name) && !taken.contains(name)
        })
        .unwrap_or_default()
}

/// A name for a new declaration: the wish, or else the wish with a word before it, or else with a number.
pub fn free_label(wish: &str, word: &str, taken: &BTreeSet<String>) -> String {
    let numbered = (2..).map(|number: usize| format!("{wish}_{number}"));
    let mut names = [wish.to_owned(), format!("{word}_{wish}")]
        .into_iter()
        .chain(numbered);
    names.find(|name| !taken.contains(name)).unwrap_or_default()
}
