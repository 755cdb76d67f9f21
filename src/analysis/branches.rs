//! A branch that fails has no say in the type of its conditional. Once it is repaired, it has.

use super::{Context, visits};
use crate::eval::{Family, Value};
use crate::model::Symbol;
use crate::syntax::{Expr, Node};

/// Whether faulty code stands in a branch that may never be taken, beside a value that another type would convert.
pub fn repair_may_convert_other_branch<'a>(cx: &Context<'a>, code: Node<'a>) -> bool {
    // A provider's schema gives an empty value its type anyway.
    let keeps_types = Symbol::user_of(code)
        .is_none_or(|user| !user.kind.has_attributes() || user.ty == "terraform_data");
    let mut others = code.ancestors().filter_map(|outer| match outer.expr() {
        Expr::Conditional { yes, no, .. } if yes.encloses(code) => Some(no),
        Expr::Conditional { yes, no, .. } if no.encloses(code) => Some(yes),
        _ => None,
    });
    others.any(|other| {
        let value = cx.generic_value(other);
        let has_open_type =
            value.is_null() || matches!(value.family(), Some(Family::Tuple | Family::Object));
        holds_number_or_bool(&value) || has_open_type && keeps_types
    }) && visits::for_any_inputs(cx, code)
        .iter()
        .all(|visit| !visit.is_certain)
}

fn holds_number_or_bool(value: &Value) -> bool {
    matches!(value.family(), Some(Family::Number | Family::Bool))
        || value.parts().any(holds_number_or_bool)
}
