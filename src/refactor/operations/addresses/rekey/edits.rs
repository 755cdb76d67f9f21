//! Edits that may nest. They are gathered first, and then made from the inside out.

use std::cmp::Reverse;

use crate::change::{Draft, Refusal, names};
use crate::model::{self, Binder};
use crate::syntax::{Kind, Node};

type Writer<'a> = Box<dyn Fn(&Draft<'a>) -> String + 'a>;

#[derive(Default)]
pub struct Edits<'a> {
    replacements: Vec<(Node<'a>, Writer<'a>)>,
    /// Loop variables named `each`, which would hide the real one.
    shadows: Vec<Binder<'a>>,
}

impl<'a> Edits<'a> {
    /// `write` runs once the edits inside the node are made.
    pub fn replace_later(&mut self, node: Node<'a>, write: impl Fn(&Draft<'a>) -> String + 'a) {
        self.replacements.push((node, Box::new(write)));
    }

    pub fn replace(&mut self, node: Node<'a>, code: String) {
        self.replace_later(node, move |_| code.clone());
    }

    /// Writes code that names the block's own `each`.
    pub fn replace_with_each(&mut self, node: Node<'a>, code: String) -> Result<(), Refusal> {
        self.reveal_each(node)?;
        self.replace(node, code);
        Ok(())
    }

    /// Has the loop variables named `each` around some code renamed.
    pub fn reveal_each(&mut self, at: Node<'a>) -> Result<(), Refusal> {
        let Some(binder) = model::lookup("each", at) else {
            return Ok(());
        };
        if binder.name.kind() == Kind::Label {
            return Err(names::hidden_by(binder));
        }
        if !self.shadows.contains(&binder) {
            self.shadows.push(binder);
        }
        self.reveal_each(binder.owner)
    }

    pub fn make(mut self, draft: &mut Draft<'a>) {
        for &binder in &self.shadows {
            let name = draft.fresh_name(&["item", "entry"], binder.owner);
            draft.rename_binder(binder, &name);
        }
        self.replacements.sort_by_key(|(node, _)| {
            (
                node.span().end - node.span().start,
                Reverse(node.span().start),
            )
        });
        for (node, write) in &self.replacements {
            let code = write(draft);
            draft.replace(*node, &code);
        }
    }
}
