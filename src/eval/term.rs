//! What an unknown stands for. Two unknowns with the same term are equal, whatever they turn out to be.

use std::sync::Arc;

use super::{Digest, Type, Unknown, Value};

/// How an unknown is made from other values. Most are opaque. The others are the few normal forms.
#[derive(Debug)]
pub enum Term {
    Opaque(Digest),
    /// A UUID that the engine makes up for one object.
    Generated(Digest),
    /// Known and unknown strings, joined. No two known ones are adjacent.
    Text(Vec<Value>),
    Converted(Value, Type),
    Not(Value),
    /// The first value, or the second if that is null.
    Defaulted(Value, Value),
    /// Both branches have the type of the result.
    Choice {
        condition: Value,
        yes: Value,
        no: Value,
    },
    /// A collection whose keys are known, where unknown conditions decide which of them it has.
    Filtered(Vec<Candidate>),
    /// An entry of a known map, under an unknown key.
    Picked {
        map: Value,
        key: Value,
    },
}

/// An entry that a collection has if all the conditions hold.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub key: Value,
    pub value: Value,
    pub conditions: Vec<Value>,
}

impl Value {
    pub fn term(&self) -> Option<&Term> {
        self.as_unknown()?.term.as_deref()
    }

    /// This unknown, standing for a term. A known value stays as it is.
    pub fn with_term(self, term: Term) -> Self {
        let Some(unknown) = self.as_unknown() else {
            return self;
        };
        let unknown = Unknown {
            term: Some(Arc::new(term)),
            instance: None,
            ..unknown.clone()
        };
        Self::from(unknown).marked(&self.marks)
    }

    /// Whether this is an unknown, or holds one, that is equal to nothing so far.
    pub fn lacks_term(&self) -> bool {
        match self.as_unknown() {
            Some(unknown) => unknown.term.is_none() && unknown.instance.is_none(),
            None => self.parts().any(Self::lacks_term),
        }
    }

    /// Makes each unknown that lacks a term stand for its place in the value that `whole` identifies.
    pub fn identified_as(self, whole: Option<Digest>) -> Self {
        let Some(whole) = whole else { return self };
        if !self.lacks_term() {
            return self;
        }
        if self.as_unknown().is_some() {
            return self.with_term(Term::Opaque(whole));
        }
        let mut position = 0;
        self.with_parts(|part| {
            position += 1;
            part.clone().identified_as(Some(whole.part(position)))
        })
    }

    /// A value that stands in for this one if it is null.
    pub fn or_default(&self, default: &Self) -> Self {
        match self.term() {
            _ if self.is_null() => default.clone().marked(&self.marks),
            Some(_) if self.may_be_null() => self
                .clone()
                .with_term(Term::Defaulted(self.clone(), default.clone())),
            _ => self.clone(),
        }
    }

    pub fn may_be_null(&self) -> bool {
        match self.term() {
            None => {
                self.is_null()
                    || self
                        .as_unknown()
                        .is_some_and(|unknown| unknown.instance.is_none())
            }
            Some(Term::Opaque(_) | Term::Picked { .. }) => true,
            Some(Term::Converted(inner, _) | Term::Defaulted(_, inner)) => inner.may_be_null(),
            Some(Term::Choice { yes, no, .. }) => yes.may_be_null() || no.may_be_null(),
            Some(Term::Generated(_) | Term::Text(_) | Term::Not(_) | Term::Filtered(_)) => false,
        }
    }

    /// The opposite of an unknown condition.
    pub fn negated(&self) -> Self {
        match self.term() {
            Some(Term::Not(inner)) => inner.clone().marked(&self.marks),
            _ => self.clone().with_term(Term::Not(self.clone())),
        }
    }

    /// The known and unknown strings that a string is joined from.
    pub fn pieces(&self) -> Vec<Self> {
        match self.term() {
            Some(Term::Text(pieces)) => pieces.clone(),
            Some(Term::Converted(inner, Type::String)) => inner.pieces(),
            _ => vec![self.clone()],
        }
    }
}
