//! Facts about maps of objects.

use crate::analysis::keyed_maps;
use crate::model::Symbol;
use crate::refactor::{Fact, GuardValue, Question};

pub const FACTS: &[Fact] = &[Fact {
    name: "repeats_key",
    parameters: &["x", "field"],
    answer: "Whether an entry that is written out for this variable, local or `for_each` has its own key in that field. The map may lie inside a local or a typed variable.",
    ask: repeats_key,
}];

fn repeats_key<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let (cx, code, field) = (question.cx, question.code(0)?, question.text(1)?);
    let symbol = Symbol::declared_by(code).or(Symbol::named_by(code))?;
    Some(
        keyed_maps::find(cx.project, cx.module, symbol, &field)
            .is_some()
            .into(),
    )
}
