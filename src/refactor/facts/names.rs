//! Facts that convert names.

use crate::change::layout::snake_case;
use crate::refactor::Fact;

pub const FACTS: &[Fact] = &[Fact {
    name: "snake_case",
    parameters: &["text"],
    answer: "The string in lower case, with underscores between its words. One that has neither capitals nor dashes stays as it is.",
    ask: |question| Some(snake_case(&question.text(0)?).as_str().into()),
}];
