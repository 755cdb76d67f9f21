//! Facts about the instances of a block, and about indexes.

use crate::analysis::repetition::Source;
use crate::analysis::{lengths, repetition};
use crate::model::{Repetition, Symbol};
use crate::refactor::{Fact, GuardValue, Question};

pub const FACTS: &[Fact] = &[
    Fact {
        name: "is_length",
        parameters: &["x"],
        answer: "Whether `x` is the length of a collection, through locals, switches and the counts of other blocks.",
        ask: is_length,
    },
    Fact {
        name: "counts_at_most_one",
        parameters: &["block"],
        answer: "Whether a block has a `count` that is 0 or 1 for any inputs.",
        ask: counts_at_most_one,
    },
    Fact {
        name: "is_own_index",
        parameters: &["x"],
        answer: "Whether `x` is, for any inputs, the index of the current instance of the counted block that it stands in.",
        ask: is_own_index,
    },
    Fact {
        name: "is_own_instance",
        parameters: &["x"],
        answer: "Whether `x` is, for any inputs, the current instance of the resource that it stands in.",
        ask: is_own_instance,
    },
    Fact {
        name: "in_bounds",
        parameters: &["list", "index"],
        answer: "Whether `index` is a position in `list` for any inputs, unless the list is empty.",
        ask: in_bounds,
    },
];

fn is_length<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let source = Source::of_length(question.cx.module, question.code(0)?);
    Some(source.is_some().into())
}

fn counts_at_most_one<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let module = question.cx.module;
    let answer = match module.repetition(Symbol::declared_by(question.code(0)?)?) {
        Repetition::Count(count) => repetition::is_at_most_one(module, count),
        Repetition::Single | Repetition::ForEach(_) => false,
    };
    Some(answer.into())
}

fn is_own_index<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    Some(repetition::is_own_index(question.cx.module, question.code(0)?).into())
}

fn is_own_instance<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    Some(repetition::is_own_instance(question.cx, question.code(0)?).into())
}

/// Never false: what cannot be proved is unknown.
fn in_bounds<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    lengths::is_in_bounds(question.cx, question.code(0)?, question.code(1)?).then(|| true.into())
}
