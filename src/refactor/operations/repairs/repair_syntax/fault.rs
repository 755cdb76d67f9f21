//! A recognised mistake in code that does not parse, and what can be done about it.

use crate::syntax::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// `%{ if }` or `%{ for }` where an expression belongs.
    Directive,
    /// A string beside a reference, or `${ }` outside a string.
    Interpolation,
    /// A `for` of the wrong form, or one that shares its brackets.
    For,
    /// Several values in one branch.
    Conditional,
}

impl FaultKind {
    pub const NAMES: [&'static str; 4] = ["directive", "interpolation", "for", "conditional"];

    /// As a codemod lists it in `faults`.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

pub struct Fault {
    pub kind: FaultKind,
    pub span: Span,
    pub message: String,
    pub verdict: Verdict,
}

pub enum Verdict {
    /// With the code that takes the fault's place.
    Repaired(String),
    /// Repaired by this `merge` only if no two of its arguments share a key.
    IfDisjoint {
        merge: String,
        otherwise: Choices,
    },
    Undecided(Choices),
}

pub struct Choices {
    pub reason: String,
    pub remedy: String,
}

impl Fault {
    /// What the user has to decide, if anything.
    pub fn choices(&self) -> Option<&Choices> {
        match &self.verdict {
            Verdict::Repaired(_) => None,
            Verdict::IfDisjoint {
                otherwise: choices, ..
            }
            | Verdict::Undecided(choices) => Some(choices),
        }
    }
}

impl Choices {
    /// Each form is a purpose, such as "for a list", and its code.
    pub fn new(reason: impl Into<String>, forms: &[(&str, String)]) -> Self {
        let forms = forms
            .iter()
            .map(|(purpose, code)| format!("{purpose}:{}", display(code)));
        Self {
            reason: reason.into(),
            remedy: forms.collect::<Vec<_>>().join("\nor "),
        }
    }
}

/// Code on lines of its own, indented, to follow a colon.
pub fn display(code: &str) -> String {
    let indentation = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = code
        .lines()
        .skip(1)
        .filter(|line| !line.is_empty())
        .map(indentation)
        .min()
        .unwrap_or(0);
    code.lines()
        .map(|line| format!("\n    {}", &line[margin.min(indentation(line))..]))
        .collect()
}
