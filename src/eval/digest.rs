//! Digests of values. Equal digests mean equal values, with the same types and the same sensitivity.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use sha2::{Digest as _, Sha256};

use super::{Candidate, Data, Scope, Term, Type, Value};

/// Part of a SHA-256, so that nobody can write a change whose digest is that of other code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 20]);

impl Digest {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self::from_state(Sha256::new_with_prefix(bytes))
    }

    fn from_state(state: Sha256) -> Self {
        let mut bytes = [0; 20];
        bytes.copy_from_slice(&state.finalize()[..20]);
        Self(bytes)
    }

    /// The digest of the part at some position of a value.
    pub(super) fn part(self, position: usize) -> Self {
        Self::from_state(Sha256::new_with_prefix(self.0).chain_update(position.to_le_bytes()))
    }
}

/// The digests of the collections and terms met so far, by their address. Each value is kept, so that its
/// address is not used again.
#[derive(Default)]
pub struct Digests(RefCell<FxHashMap<*const (), (Data, Option<Digest>)>>);

/// Builds a digest. It gives none if a part is an unknown without a term.
#[derive(Clone)]
pub struct Digester<'s, 'a> {
    scope: &'s dyn Scope<'a>,
    state: Option<Sha256>,
}

impl<'s, 'a> Digester<'s, 'a> {
    /// `kind` keeps apart the digests of different things with the same parts.
    pub fn new(scope: &'s dyn Scope<'a>, kind: &str) -> Self {
        let mut digester = Self {
            scope,
            state: Some(Sha256::new()),
        };
        digester.text(kind);
        digester
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        if let Some(state) = &mut self.state {
            state.update(text.len().to_le_bytes());
            state.update(text);
        }
        self
    }

    pub fn digest(&mut self, digest: Option<Digest>) -> &mut Self {
        match (&mut self.state, digest) {
            (Some(state), Some(digest)) => state.update([&[0xFF; 8][..], &digest.0].concat()),
            _ => self.state = None,
        }
        self
    }

    pub fn value(&mut self, value: &Value) -> &mut Self {
        if value.marks.sensitive {
            let is_in_doubt = value.as_unknown().is_some() && !value.marks.is_wholly_sensitive;
            self.text(if is_in_doubt {
                "sensitive in part"
            } else {
                "sensitive"
            });
        }
        match &value.data {
            _ if self.state.is_none() => self,
            Data::Null(ty) => self.text("null").text(&ty.to_string()),
            Data::String(text) => self.text("string").text(text),
            Data::Bool(_) | Data::Number(_) => self
                .text("scalar")
                .text(&value.to_text().unwrap_or_default()),
            _ => {
                let digest = digest_of(value, self.scope);
                self.digest(digest)
            }
        }
    }

    pub fn values<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>) -> &mut Self {
        for value in values {
            self.value(value);
        }
        self.text("end")
    }

    pub fn finish(&mut self) -> Option<Digest> {
        self.state.take().map(Digest::from_state)
    }
}

/// The digest of a value, without its outermost mark.
pub fn digest_of(value: &Value, scope: &dyn Scope<'_>) -> Option<Digest> {
    let address: *const () = match &value.data {
        Data::Unknown(unknown) => Arc::as_ptr(unknown).cast(),
        Data::Tuple(items) if !items.is_empty() => Arc::as_ptr(items).cast(),
        Data::Object(entries) => Arc::as_ptr(entries).cast(),
        Data::List(..) | Data::Set(..) | Data::Map(..) | Data::Tuple(_) => {
            return digest_of_parts(value, scope);
        }
        _ => {
            return Digester::new(scope, "primitive")
                .value(&value.data.clone().into())
                .finish();
        }
    };
    let Some(Digests(known)) = scope.digests() else {
        return digest_of_parts(value, scope);
    };
    if let Some((_, digest)) = known.borrow().get(&address) {
        return *digest;
    }
    let digest = digest_of_parts(value, scope);
    known
        .borrow_mut()
        .insert(address, (value.data.clone(), digest));
    digest
}

fn digest_of_parts(value: &Value, scope: &dyn Scope<'_>) -> Option<Digest> {
    let digest = || match &value.data {
        Data::Unknown(unknown) => match unknown.instance {
            Some(instance) => digest_of(&scope.whole_instance(instance)?, scope),
            None => digest_of_term(unknown.term.as_ref()?, scope),
        },
        _ => {
            let mut digester = Digester::new(scope, value.family()?.noun());
            if let Data::List(element, _) | Data::Set(element, _) | Data::Map(element, _) =
                &value.data
            {
                digester.text(&element.to_string());
            }
            for key in value.entries().into_iter().flat_map(BTreeMap::keys) {
                digester.text(key);
            }
            digester.text("values").values(value.parts()).finish()
        }
    };
    scope.budget().descend(digest).ok()?
}

fn digest_of_term(term: &Term, scope: &dyn Scope<'_>) -> Option<Digest> {
    match term {
        Term::Opaque(digest) | Term::Generated(digest) => Some(*digest),
        Term::Text(pieces) => Digester::new(scope, "text").values(pieces).finish(),
        Term::Converted(value, ty) => Digester::new(scope, "converted")
            .value(value)
            .text(&ty.to_string())
            .finish(),
        Term::Defaulted(value, default) => Digester::new(scope, "defaulted")
            .values([value, default])
            .finish(),
        Term::Not(value) => Digester::new(scope, "not").value(value).finish(),
        Term::Choice { condition, yes, no } => Digester::new(scope, "choice")
            .values([condition, yes, no])
            .finish(),
        Term::Picked { map, key } => Digester::new(scope, "picked").values([map, key]).finish(),
        Term::Filtered(candidates) => {
            let mut digester = Digester::new(scope, "filtered");
            for Candidate {
                key,
                value,
                conditions,
            } in candidates
            {
                digester.values([key, value]).values(conditions);
            }
            digester.finish()
        }
    }
}

/// A value that no longer needs its scope: each instance is written out, and each term is opaque, unless
/// it is text, a conversion or a generated id.
pub fn detached(value: &Value, scope: &dyn Scope<'_>) -> Value {
    let Some(unknown) = value.as_unknown() else {
        let mut collection = value.with_parts(|part| detached(part, scope));
        // The type of instances shows only once they are written out.
        let first = collection.parts().next().map(Value::ty);
        if let (Data::List(element, _) | Data::Map(element, _), Some(ty)) =
            (&mut collection.data, first)
            && *element == Type::Any
        {
            *element = ty;
        }
        return collection;
    };
    let Some(digest) = digest_of(value, scope) else {
        return Value::unknown(unknown.cause.clone()).marked(&value.marks);
    };
    if let Some(whole) = unknown
        .instance
        .and_then(|instance| scope.whole_instance(instance))
    {
        return detached(&whole, scope).marked(&value.marks);
    }
    value.clone().with_term(match value.term() {
        Some(Term::Text(pieces)) => {
            Term::Text(pieces.iter().map(|piece| detached(piece, scope)).collect())
        }
        Some(Term::Converted(inner, ty)) => Term::Converted(detached(inner, scope), ty.clone()),
        Some(Term::Generated(_)) => Term::Generated(digest),
        _ => Term::Opaque(digest),
    })
}
