//! The engine validates a block's body once, even if it has no instances. There `count.index` and a module's inputs and
//! outputs are unknown, so code may start to fail when a known value takes their place.

use super::Context;
use crate::model::{self, Module, Symbol, builtin_uses};
use crate::syntax::{Kind, Node};

/// A use of `count.index` in a block that may be switched off, where 0 names an element or a file that may be missing.
pub fn index_that_needs_an_instance<'a>(cx: &Context<'a>, block: Node<'a>) -> Option<Node<'a>> {
    let may_be_missing = |index: Node<'a>, outer: Node<'a>| {
        let list = match outer.kind() {
            Kind::Index => outer.target(),
            Kind::Call if outer.name() == "element" => outer.child(1),
            Kind::Call => {
                let is_path = outer.child(1).is_some_and(|path| path.encloses(index));
                return is_path && outer.name().contains("file") && outer.name() != "fileexists";
            }
            _ => None,
        };
        list.is_some_and(|list| {
            !list.encloses(index) && cx.generic_value(list).items().is_some_and(<[_]>::is_empty)
        })
    };
    let picks_null = |outer: Node<'a>| {
        let list = outer
            .target()
            .filter(|_| outer.kind() == Kind::Index)
            .map(|list| cx.generic_value(list));
        list.is_some_and(|list| {
            list.items()
                .and_then(<[_]>::first)
                .is_some_and(|first| first.is_null())
        })
    };
    let mut uses = builtin_uses(&[block], "count").into_iter();
    uses.find(|&index| {
        index.ancestors().any(|outer| {
            picks_null(outer) || may_be_missing(index, outer) && !model::may_fail(index)
        })
    })
}

/// Whether a block that may have no instances reads a value that validation would know.
pub fn would_check_value<'a>(
    cx: &Context<'a>,
    reader: &'a Module<'a>,
    read: Node<'a>,
    owner: &'a Module<'a>,
    value: Node<'a>,
) -> bool {
    let Some(repeater) = Symbol::user_of(read).and_then(|user| reader.repeater(user)) else {
        return false;
    };
    !repeater.encloses(read) && cx.generic_value_in(owner, value).as_unknown().is_none()
}
