//! Conversion between types alone: whether one exists, and the one type that several share.
//! `Any` is here the type of a bare `null`, as in Terraform, and not a type that is unknown.

use super::types::Type;

/// The type that Terraform would convert values of all these types to.
pub fn unify(types: &[Type]) -> Option<Type> {
    let mut distinct: Vec<&Type> = types.iter().collect();
    distinct.dedup();
    unify_all(&distinct)
}

pub(super) fn unify_parts(ty: &Type) -> Option<Type> {
    unify_all(&ty.parts().collect::<Vec<_>>())
}

fn unify_all(types: &[&Type]) -> Option<Type> {
    let first = *types.first()?;
    if types.iter().all(|ty| *ty == first) {
        return Some(first.clone());
    }
    let typed: Vec<&Type> = types
        .iter()
        .copied()
        .filter(|ty| **ty != Type::Any)
        .collect();
    let family = typed.first()?.family()?;
    if !family.is_primitive() && typed.iter().all(|ty| ty.family() == Some(family)) {
        return if typed.len() < types.len() {
            Some(Type::Any)
        } else {
            unify_alike(types)
        };
    }
    let has = |wanted: fn(&Type) -> bool| typed.iter().any(|ty| wanted(ty));
    if has(|ty| matches!(ty, Type::Object(_))) && has(|ty| matches!(ty, Type::Tuple(_))) {
        return None;
    }
    let mixed = if !has(|ty| !matches!(ty, Type::List(_) | Type::Tuple(_))) {
        unify_mixed(types, Type::list)
    } else if !has(|ty| !matches!(ty, Type::Map(_) | Type::Object(_))) {
        unify_mixed(types, Type::map)
    } else {
        None
    };
    mixed.or_else(|| most_general(types))
}

/// Types of one family.
fn unify_alike(types: &[&Type]) -> Option<Type> {
    let same_layout = |other: &&Type| match (types[0], other) {
        (Type::Tuple(a), Type::Tuple(b)) => a.len() == b.len(),
        (Type::Object(a), Type::Object(b)) => a.keys().eq(b.keys()),
        _ => false,
    };
    let collection = match types[0] {
        Type::Set(_) => Type::set,
        Type::List(_) | Type::Tuple(_) => Type::list,
        _ => Type::map,
    };
    if !types.iter().all(same_layout) {
        return as_collection(types, collection);
    }
    let mut rows: Vec<_> = types.iter().map(|ty| ty.parts()).collect();
    let column = |_| {
        unify_all(
            &rows
                .iter_mut()
                .filter_map(Iterator::next)
                .collect::<Vec<_>>(),
        )
    };
    let columns: Vec<Type> = types[0].parts().map(column).collect::<Option<_>>()?;
    let unified = match types[0] {
        Type::Object(fields) => Type::object(fields.keys().cloned().zip(columns)),
        _ => Type::Tuple(columns.into()),
    };
    if types.iter().all(|ty| converts(ty, &unified)) {
        Some(unified)
    } else {
        as_collection(types, collection)
    }
}

fn as_collection(types: &[&Type], collection: fn(Type) -> Type) -> Option<Type> {
    let unified = collection(unify_all(
        &types.iter().flat_map(|ty| ty.parts()).collect::<Vec<_>>(),
    )?);
    types
        .iter()
        .all(|ty| converts(ty, &unified))
        .then_some(unified)
}

/// Tuples among lists, or objects among maps.
fn unify_mixed(types: &[&Type], collection: fn(Type) -> Type) -> Option<Type> {
    let (structures, mut rest): (Vec<&Type>, Vec<&Type>) = types
        .iter()
        .partition(|ty| matches!(ty, Type::Tuple(_) | Type::Object(_)));
    let collected = as_collection(&structures, collection)?;
    rest.push(&collected);
    unify_all(&rest).filter(|unified| unified.element().is_some())
}

/// The most preferred of the types that all the others convert to.
fn most_general(types: &[&Type]) -> Option<Type> {
    let mut candidates = types.to_vec();
    candidates.sort_by_cached_key(|ty| preference(ty));
    candidates.dedup();
    candidates
        .iter()
        .find(|wanted| candidates.iter().all(|ty| converts(ty, wanted)))
        .map(|ty| (*ty).clone())
}

fn preference(ty: &Type) -> Vec<u8> {
    let rank = match ty {
        Type::String => 0,
        Type::Number | Type::Bool => 1,
        Type::List(_) | Type::Map(_) => 2,
        Type::Tuple(_) | Type::Object(_) => 3,
        Type::Set(_) => 4,
        Type::Any => 5,
    };
    std::iter::once(rank)
        .chain(ty.parts().flat_map(preference))
        .collect()
}

/// Whether some value of the one type converts to the other.
pub(super) fn converts(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Any, _) | (_, Type::Any) => true,
        (Type::Object(a), Type::Object(b)) if std::sync::Arc::ptr_eq(a, b) => true,
        (Type::String, Type::String | Type::Number | Type::Bool) => true,
        (Type::Number, Type::Number | Type::String) | (Type::Bool, Type::Bool | Type::String) => {
            true
        }
        (Type::List(a) | Type::Set(a), Type::List(b) | Type::Set(b))
        | (Type::Map(a), Type::Map(b)) => converts(a, b),
        (Type::Tuple(a), Type::Tuple(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| converts(a, b))
        }
        (Type::Tuple(_), Type::List(wanted) | Type::Set(wanted))
        | (Type::Object(_), Type::Map(wanted)) => element_for(from, wanted)
            .is_some_and(|element| from.parts().all(|part| converts(part, &element))),
        (Type::Object(given), Type::Object(wanted)) => wanted.iter().all(|(name, field)| {
            given
                .get(name)
                .map_or(field.optional, |own| converts(&own.ty, &field.ty))
        }),
        (Type::Map(element), Type::Object(wanted)) => wanted
            .values()
            .all(|field| field.optional || converts(element, &field.ty)),
        _ => false,
    }
}

/// The element type that a tuple or an object takes in a collection of `wanted`.
pub(super) fn element_for(structure: &Type, wanted: &Type) -> Option<Type> {
    if *wanted != Type::Any || structure.parts().next().is_none() {
        return Some(wanted.clone());
    }
    let unified = unify_parts(structure)?;
    let is_vague = unified == Type::Any && structure.parts().any(|part| *part != Type::Any);
    (!is_vague || matches!(structure, Type::Object(_))).then_some(unified)
}

/// The type of a null or an unknown after conversion: `to`, with each `any` filled in from `from`.
pub(super) fn filled(from: &Type, to: &Type) -> Type {
    let element = |wanted: &Type| filled(&unify_parts(from).unwrap_or_default(), wanted);
    match (from, to) {
        (_, Type::Any) => from.without_optional(),
        _ if !to.has_any() => to.without_optional(),
        (_, Type::List(wanted)) => Type::list(element(wanted)),
        (_, Type::Set(wanted)) => Type::set(element(wanted)),
        (_, Type::Map(wanted)) => Type::map(element(wanted)),
        (Type::Tuple(a), Type::Tuple(b)) => {
            Type::Tuple(a.iter().zip(b.iter()).map(|(a, b)| filled(a, b)).collect())
        }
        (_, Type::Object(wanted)) => Type::object(wanted.iter().map(|(name, field)| {
            let own = match from {
                Type::Object(given) => given.get(name).map(|own| &own.ty),
                _ => from.element(),
            };
            (name.clone(), filled(own.unwrap_or(&Type::Any), &field.ty))
        })),
        _ => to.without_optional(),
    }
}
