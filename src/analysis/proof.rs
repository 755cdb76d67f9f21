//! An answer that cannot be used without taking on what it assumed.

use crate::eval::{Marks, Value};

/// An answer, with the sources of the values that it was worked out from. Some of those may be less
/// than evidence, such as a root variable's default.
#[must_use]
#[derive(Clone)]
pub struct Proven<T> {
    answer: T,
    marks: Marks,
}

/// Keeps track of what answers rest on. A draft is the only one.
pub trait Recorder {
    fn record(&mut self, marks: &Marks);
}

impl<T> Proven<T> {
    pub(super) fn new(answer: T, marks: Marks) -> Self {
        Self { answer, marks }
    }

    /// An answer that the code alone gives.
    pub fn certain(answer: T) -> Self {
        Self::new(answer, Marks::default())
    }

    /// Gives out the answer, once the recorder has what it rests on.
    pub fn record_in(self, recorder: &mut impl Recorder) -> T {
        recorder.record(&self.marks);
        self.answer
    }

    /// Gives out the answer only if it assumes nothing.
    pub fn without_assumptions(self) -> Option<T> {
        if self.marks.is_assumed() {
            None
        } else {
            Some(self.answer)
        }
    }

    /// Gives out the answer to an analysis that collects marks of its own.
    pub(super) fn add_to(self, marks: &mut Marks) -> T {
        marks.add(&self.marks);
        self.answer
    }

    /// Draws a conclusion from the answer, on the same grounds.
    pub fn map<U>(self, conclude: impl FnOnce(T) -> U) -> Proven<U> {
        Proven::new(conclude(self.answer), self.marks)
    }

    /// Whether the answer is a reason not to make a fix. That needs no assumption.
    pub fn rules_out(&self, is_obstacle: impl FnOnce(&T) -> bool) -> bool {
        is_obstacle(&self.answer)
    }

    /// What the answer rests on.
    pub fn marks(&self) -> &Marks {
        &self.marks
    }
}

impl<T: Into<Value>> Proven<T> {
    /// The answer as a value for a codemod's guard, which carries the marks on to the fix.
    pub fn into_marked_value(self) -> Value {
        self.answer.into().marked(&self.marks)
    }
}

impl From<Value> for Proven<Value> {
    fn from(value: Value) -> Self {
        let marks = value.all_marks();
        Self::new(value, marks)
    }
}

impl<T> Proven<Option<T>> {
    /// `None` if there is no answer, which needs no assumption.
    pub fn transpose(self) -> Option<Proven<T>> {
        Some(Proven::new(self.answer?, self.marks))
    }
}
