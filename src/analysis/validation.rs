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
    let mut uses = builtin_uses(&[block], "count").into_iter();
    uses.find(|&index| {
        !model::may_fail(index) && index.ancestors().any(|outer| may_be_missing(index, outer))
    })
}

/// Whether a read in a block that may have no instances takes a part of a value whose parts validation would know, or
/// gives a blank one to a function.
pub fn would_check_part<'a>(
    cx: &Context<'a>,
    reader: &Module<'a>,
    read: Node<'a>,
    owner: &'a Module<'a>,
    value: Node<'a>,
) -> bool {
    let is_repeated = Symbol::user_of(read).is_some_and(|user| reader.repeater(user).is_some());
    let value = cx.generic_value_in(owner, value);
    let is_blank =
        value.is_null() || value.as_str() == Some("") || value.items().is_some_and(<[_]>::is_empty);
    let is_argument = read.ancestors().any(|outer| outer.kind() == Kind::Call)
        && !read.is_in_argument("count")
        && !read.is_in_argument("for_each");
    is_repeated
        && (read.next_step().is_some() && value.as_unknown().is_none() || is_blank && is_argument)
}
