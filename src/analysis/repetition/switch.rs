//! The conditions that switch a block on and off.

use crate::analysis::is_same_value;
use crate::model::Module;
use crate::syntax::{BinaryOp, Expr, Kind, Node};

/// A condition without which a block has no instances.
#[derive(Clone, Copy)]
pub struct Switch<'a> {
    pub condition: Node<'a>,
    pub on_when: OnWhen,
}

/// What a switch's condition must be for the block to be on.
#[derive(Clone, Copy, PartialEq)]
pub enum OnWhen {
    True,
    False,
    /// It only has to evaluate, as the length does in `try(length(list), 0)`.
    Evaluates,
}

/// The switch of a count that is either 1 or 0, through locals.
pub fn toggle<'a>(module: &Module<'a>, count: Node<'a>) -> Option<Switch<'a>> {
    let (switch, inner) = Switch::around_count(module, module.follow_locals(count))?;
    (module.follow_locals(inner).index_literal() == Some(1)).then_some(switch)
}

pub fn is_empty_list(code: Node<'_>) -> bool {
    code.unwrapped().kind() == Kind::Tuple && code.unwrapped().child(0).is_none()
}

impl<'a> Switch<'a> {
    pub(super) fn new(condition: Node<'a>, on_when: OnWhen) -> Self {
        Self {
            condition: condition.unwrapped(),
            on_when,
        }
    }

    /// A conditional with one branch that `is_off`, and its other branch.
    fn around(code: Node<'a>, is_off: impl Fn(Node<'a>) -> bool) -> Option<(Self, Node<'a>)> {
        let Expr::Conditional { condition, yes, no } = code.unwrapped().expr() else {
            return None;
        };
        if is_off(no) {
            Some((Self::new(condition, OnWhen::True), yes))
        } else if is_off(yes) {
            Some((Self::new(condition, OnWhen::False), no))
        } else {
            None
        }
    }

    /// `c ? n : 0` or `c ? 0 : n`, with its `n`.
    pub(super) fn around_count(module: &Module<'a>, count: Node<'a>) -> Option<(Self, Node<'a>)> {
        Self::around(count, |branch| {
            module.follow_locals(branch).index_literal() == Some(0)
        })
    }

    /// `c ? list : []` or `c ? [] : list`, with its list.
    pub(super) fn around_list(collection: Node<'a>) -> Option<(Self, Node<'a>)> {
        Self::around(collection, is_empty_list)
    }

    /// Whether it may be there to keep other code from failing.
    pub fn protects(self) -> bool {
        self.on_when == OnWhen::Evaluates
            || mentions(self.condition, &["can", "try", "contains", "length"])
    }

    /// Whether its own code may fail. A local that it names is evaluated in any case.
    pub fn may_fail(self) -> bool {
        self.condition
            .descendants()
            .any(|node| match node.modern_kind() {
                Kind::Index => true,
                Kind::Call => node.name() != "length",
                Kind::Attribute => node
                    .target()
                    .is_some_and(|object| object.target().is_some()),
                _ => false,
            })
    }

    /// Whether it asks if a value is there at all, through locals.
    pub fn tests_presence(self, module: &Module<'a>) -> bool {
        self.on_when == OnWhen::Evaluates
            || mentions(module.follow_locals(self.condition), &["can", "try"])
    }

    /// What is left of this switch without its test for whether a collection has elements. The length says that anyway.
    pub(super) fn without_test_of(self, module: &Module<'a>, collection: Node<'a>) -> Option<Self> {
        if self.asks_for_any(module, collection) {
            return None;
        }
        if self.on_when == OnWhen::True
            && let Expr::Binary {
                op: BinaryOp::And,
                left,
                right,
            } = self.condition.expr()
        {
            let (left, right) = (
                Self::new(left, OnWhen::True),
                Self::new(right, OnWhen::True),
            );
            match (
                left.asks_for_any(module, collection),
                right.asks_for_any(module, collection),
            ) {
                (true, true) => return None,
                (true, false) if !right.may_fail() => return Some(right),
                (false, true) => return Some(left),
                (_, false) => {}
            }
        }
        Some(self)
    }

    fn asks_for_any(self, module: &Module<'a>, collection: Node<'a>) -> bool {
        let Expr::Binary { op, left, right } = self.condition.expr() else {
            return false;
        };
        let Some([measured]) = module.follow_locals(left).call("length") else {
            return false;
        };
        let asks = matches!(
            (op, right.index_literal(), self.on_when),
            (
                BinaryOp::Greater | BinaryOp::NotEqual,
                Some(0),
                OnWhen::True
            ) | (BinaryOp::GreaterOrEqual, Some(1), OnWhen::True)
                | (BinaryOp::Equal, Some(0), OnWhen::False)
        );
        asks && is_same_value(module, measured, collection)
    }
}

/// Whether some code has `null` or calls one of these functions.
fn mentions(code: Node<'_>, functions: &[&str]) -> bool {
    code.descendants().any(|node| {
        node.kind() == Kind::Null || node.kind() == Kind::Call && functions.contains(&node.name())
    })
}
