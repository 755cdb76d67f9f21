//! Where two values differ, and whether that is certain. The values are detached from their revisions.

use std::collections::BTreeSet;
use std::iter;

use crate::eval::{self, Data, Digest, Digester, Nothing, PathStep, Term, Type, Value};
use crate::model::attributes;
use crate::model::attributes::Typing;

pub(super) struct Difference {
    pub path: Vec<PathStep>,
    /// `None` for a part that only the other value has.
    pub old: Option<Value>,
    pub new: Option<Value>,
    pub how: How,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum How {
    Value,
    Type,
    Sensitivity,
    /// At least one is unknown, and they are not the same term.
    Unknown,
    /// The values differ in a way that a provider may not see, which this names.
    Form(&'static str),
}

impl Difference {
    pub fn is_certain(&self) -> bool {
        matches!(self.how, How::Value | How::Type | How::Sensitivity)
    }
}

/// The digest of a detached value, with its outermost mark.
pub(super) fn digest(value: &Value) -> Option<Digest> {
    Digester::new(&Nothing::default(), "").value(value).finish()
}

fn are_equal(old: &Value, new: &Value) -> bool {
    digest(old).is_some_and(|old| Some(old) == digest(new))
}

/// An argument that is left out is null.
pub(super) fn differences(
    old: Option<&Value>,
    new: Option<&Value>,
    typing: Typing,
) -> Vec<Difference> {
    let prepare = |value: Option<&Value>| match value {
        Some(value) if typing == Typing::Converted => attributes::without_types(value),
        Some(value) => value.clone(),
        None => Value::null(),
    };
    let mut walk = Walk {
        typing,
        path: Vec::new(),
        found: Vec::new(),
    };
    walk.compare(&prepare(old), &prepare(new));
    walk.found
}

struct Walk {
    typing: Typing,
    path: Vec<PathStep>,
    found: Vec<Difference>,
}

impl Walk {
    fn compare(&mut self, old: &Value, new: &Value) {
        if are_equal(old, new) {
            return;
        }
        let before = self.found.len();
        match (&old.data, &new.data) {
            (Data::Unknown(_), _) | (_, Data::Unknown(_)) => self.unknowns(old, new),
            _ if old.items().and(new.items()).is_some() => self.sequences(old, new),
            _ if old.entries().and(new.entries()).is_some() => self.mappings(old, new),
            _ => self.leaves(old, new),
        }
        if self.found.len() > before {
            return;
        }
        let differ_in_extent = old.as_unknown().is_some()
            && old.marks.is_wholly_sensitive != new.marks.is_wholly_sensitive;
        if old.marks.sensitive != new.marks.sensitive || differ_in_extent {
            let is_plain = |value: &Value| value.cause().is_none() && !value.all_marks().sensitive;
            let how = if is_plain(old) || is_plain(new) {
                How::Sensitivity
            } else {
                How::Form("what is marked as sensitive")
            };
            self.record(Some(old), Some(new), how);
        } else if old.ty() != new.ty() {
            // With an unknown inside, only the outermost type is sure.
            let is_sure = old.family() != new.family()
                || old.cause().or(new.cause()).is_none()
                    && !old.ty().has_any()
                    && !new.ty().has_any();
            let how = if self.typing == Typing::Exact && is_sure && !old.is_null() {
                How::Type
            } else {
                How::Form("their types")
            };
            self.record(Some(old), Some(new), how);
        }
    }

    fn below(
        &mut self,
        step: PathStep,
        old: (&Value, Option<&Value>),
        new: (&Value, Option<&Value>),
    ) {
        self.path.push(step);
        let before = self.found.len();
        match (old.1, new.1) {
            (Some(old), Some(new)) => self.compare(old, new),
            (old, new) => {
                let may_be_absent =
                    self.typing != Typing::Exact && old.or(new).is_some_and(may_mean_nothing);
                self.record(
                    old,
                    new,
                    if may_be_absent {
                        How::Form("a value that may mean none")
                    } else {
                        How::Value
                    },
                );
            }
        }
        // The marks of a collection cover its parts.
        for difference in &mut self.found[before..] {
            difference.old = difference.old.take().map(|part| part.marked(&old.0.marks));
            difference.new = difference.new.take().map(|part| part.marked(&new.0.marks));
        }
        self.path.pop();
    }

    fn unknowns(&mut self, old: &Value, new: &Value) {
        if are_equal(&old.data.clone().into(), &new.data.clone().into()) {
            return;
        }
        let is_set = |a: &Value, b: &Value| a.is_null() && matches!(b.term(), Some(Term::Text(_)));
        let is_certain = texts_differ(old, new)
            || is_set(old, new)
            || is_set(new, old)
            || lacks_id_of(old, new)
            || lacks_id_of(new, old);
        self.record(
            Some(old),
            Some(new),
            if is_certain { How::Value } else { How::Unknown },
        );
    }

    fn sequences(&mut self, old: &Value, new: &Value) {
        let mut olds: Vec<(usize, &Value)> = old.parts().enumerate().collect();
        let mut news: Vec<(usize, &Value)> = new.parts().enumerate().collect();
        if self.typing != Typing::Exact {
            // The schema may make a set of them, so first what both have is set aside.
            let (in_old, in_new): (BTreeSet<_>, BTreeSet<_>) = (
                old.parts().filter_map(digest).collect(),
                new.parts().filter_map(digest).collect(),
            );
            let is_in_order = olds.len() == news.len()
                && iter::zip(old.parts(), new.parts()).all(|(old, new)| are_equal(old, new));
            olds.retain(|(_, item)| digest(item).is_none_or(|own| !in_new.contains(&own)));
            news.retain(|(_, item)| digest(item).is_none_or(|own| !in_old.contains(&own)));
            if olds.is_empty() && news.is_empty() && !is_in_order {
                return self.record(Some(old), Some(new), How::Form("their order"));
            }
        }
        if olds.len() != news.len() {
            return self.record(Some(old), Some(new), How::Value);
        }
        let before = self.found.len();
        for ((_, ours), (index, theirs)) in iter::zip(olds, news) {
            self.below(
                PathStep::Index(index),
                (old, Some(ours)),
                (new, Some(theirs)),
            );
        }
        let is_shifted = iter::zip(old.parts(), new.parts()).any(|(old, new)| !are_equal(old, new));
        if self.found.len() == before && self.typing != Typing::Exact && is_shifted {
            self.record(Some(old), Some(new), How::Form("their order"));
        }
    }

    fn mappings(&mut self, old: &Value, new: &Value) {
        let (Some(olds), Some(news)) = (old.entries(), new.entries()) else {
            return;
        };
        for key in BTreeSet::from_iter(olds.keys().chain(news.keys())) {
            self.below(
                PathStep::Key(key.clone()),
                (old, olds.get(key)),
                (new, news.get(key)),
            );
        }
    }

    /// Two known values that are not both collections of one sort.
    fn leaves(&mut self, old: &Value, new: &Value) {
        if old.is_null() && new.is_null()
            || old.to_text().is_some() && old.to_text() == new.to_text()
        {
            return;
        }
        let how = match self.typing {
            Typing::Exact => How::Value,
            _ if old.is_null() && may_mean_nothing(new)
                || new.is_null() && may_mean_nothing(old) =>
            {
                How::Form("a value that may mean none")
            }
            _ if !old.is_null() && !new.is_null() && old.to_text().and(new.to_text()).is_none() => {
                How::Form("their shapes")
            }
            _ if have_same_meaning(old, new) => How::Form("their spelling"),
            _ => How::Value,
        };
        self.record(Some(old), Some(new), how);
    }

    fn record(&mut self, old: Option<&Value>, new: Option<&Value>, how: How) {
        self.found.push(Difference {
            path: self.path.clone(),
            old: old.cloned(),
            new: new.cloned(),
            how,
        });
    }
}

/// Providers store an argument that is not set as its type's zero.
fn may_mean_nothing(value: &Value) -> bool {
    match value.to_text() {
        Some(text) => matches!(text.as_str(), "" | "false" | "0"),
        None => value.parts().next().is_none() && !matches!(value.term(), Some(Term::Text(_))),
    }
}

/// Whether two strings are the same number, the same bool or the same JSON.
fn have_same_meaning(old: &Value, new: &Value) -> bool {
    let as_json = |value: &Value| serde_json::from_str::<serde_json::Value>(&value.to_text()?).ok();
    let are_same_as = |ty: Type| {
        eval::convert(old, &ty).is_ok_and(|old| eval::convert(new, &ty).is_ok_and(|new| old == new))
    };
    are_same_as(Type::Number)
        || are_same_as(Type::Bool)
        || as_json(old).is_some_and(|old| Some(old) == as_json(new))
}

/// Whether a string holds a generated id that another value cannot hold.
fn lacks_id_of(string: &Value, other: &Value) -> bool {
    const UUID_LENGTH: usize = 36;
    let is_id = |piece: &Value| matches!(piece.term(), Some(Term::Generated(_)));
    if is_id(string) && is_id(other) {
        return true;
    }
    let text = other.to_text().unwrap_or_default();
    let may_hold_one = text
        .split(|letter: char| !letter.is_ascii_hexdigit() && letter != '-')
        .any(|run| run.len() >= UUID_LENGTH);
    string.pieces().iter().any(is_id) && other.as_unknown().is_none() && !may_hold_one
}

/// One character of a string, or an unknown string.
#[derive(PartialEq)]
enum Atom {
    Known(char),
    Unknown(Digest),
}

/// Whether two strings differ whatever their unknown parts are, as `"${env}-db"` and `"${env}-cache"` do.
fn texts_differ(old: &Value, new: &Value) -> bool {
    let (Some(old), Some(new)) = (atoms(old), atoms(new)) else {
        return false;
    };
    let start = iter::zip(&old, &new).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = iter::zip(old.iter().rev(), new.iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
    // Other characters may combine with their neighbours.
    let is_plain =
        |atom: Option<&Atom>| matches!(atom, Some(Atom::Known(character)) if character.is_ascii());
    let has_text = |atoms: &[Atom]| atoms.iter().any(|atom| is_plain(Some(atom)));
    is_plain(old.first()) && is_plain(new.first())
        || is_plain(old.last()) && is_plain(new.last())
        || old.is_empty() && has_text(new)
        || new.is_empty() && has_text(old)
}

fn atoms(string: &Value) -> Option<Vec<Atom>> {
    let mut atoms = Vec::new();
    for piece in string.pieces() {
        match piece.to_text() {
            // A provider may normalise a JSON document.
            Some(text) if atoms.is_empty() && text.trim_start().starts_with('{') => return None,
            Some(text) => atoms.extend(text.chars().map(Atom::Known)),
            None if piece.as_unknown().is_none() => return None,
            None => atoms.push(Atom::Unknown(digest(&piece.data.into())?)),
        }
    }
    Some(atoms)
}
