//! Finds the repetitions around some code whose every key is also a key of another block.

use crate::change::layout;
use crate::eval::{Family, Marks};
use crate::instance::{Expansion, Instance};
use crate::model::{self, Binder, Module, Repetition, Symbol};
use crate::refactor::{Context, visits};
use crate::syntax::{Expr, Kind, Node, SourceFile};

/// Bounds the chains of blocks and locals, which may form a cycle.
const MAX_STEPS: usize = 16;

pub struct Partner {
    /// The code for the key, such as `each.key`.
    pub key: String,
    /// What the proof rests on.
    pub marks: Marks,
}

pub fn partners<'a>(cx: &Context<'a>, block: Symbol<'a>, at: Node<'a>) -> Vec<Partner> {
    let is_visible = |name| model::lookup(name, at).is_none();
    let own = visits::repeated_owner(cx.module, at).map(|(_, repetition)| repetition);
    let loops = at.ancestors().filter_map(|owner| loop_key(owner, at));
    let proofs: Vec<(String, Option<Marks>)> = match (cx.module.repetition(block), own) {
        (Repetition::ForEach(keys), own) => {
            let each = match own {
                Some(Repetition::ForEach(code)) if is_visible("each") => {
                    Some(("each.key".to_owned(), code))
                }
                _ => None,
            };
            each.into_iter()
                .chain(loops)
                .map(|(key, code)| (key, has_keys_of(cx, code, keys)))
                .collect()
        }
        (Repetition::Count(count), own) => {
            let over_list = |(key, list)| {
                (
                    key,
                    counts(cx.module, count, block, list).then(Marks::default),
                )
            };
            let index = match own {
                Some(Repetition::Count(code)) if is_visible("count") => Some(code),
                _ => None,
            };
            let index = index.map(|code| {
                (
                    "count.index".to_owned(),
                    is_same_count(cx.module, code, block, count).then(Marks::default),
                )
            });
            index.into_iter().chain(loops.map(over_list)).collect()
        }
        (Repetition::Single, _) => Vec::new(),
    };
    proofs
        .into_iter()
        .filter_map(|(key, marks)| Some(Partner { key, marks: marks? }))
        .collect()
}

/// The code for the key of a loop around `at`, with the loop's collection.
fn loop_key<'a>(owner: Node<'a>, at: Node<'a>) -> Option<(String, Node<'a>)> {
    let (name, key, collection) = match owner.as_loop() {
        Some(parts) => (parts.key_name?.name(), "", parts.collection),
        None if owner.is_block("dynamic") => (
            Binder::of_dynamic(owner)?.name.name(),
            ".key",
            owner.get("for_each")?,
        ),
        None => return None,
    };
    (model::lookup(name, at)?.owner == owner).then(|| (format!("{name}{key}"), collection))
}

fn is_same_count<'a>(
    module: &Module<'a>,
    own: Node<'a>,
    block: Symbol<'a>,
    count: Node<'a>,
) -> bool {
    let own = module.follow_locals(own);
    let measures_own = |[list]: [Node<'a>; 1]| counts(module, count, block, list);
    let follows_own = |[list]: [Node<'a>; 1]| {
        let leader = Symbol::named_by(list).map(|symbol| module.repetition(symbol));
        matches!(leader, Some(Repetition::Count(theirs)) if module.follow_locals(theirs).same_code(own))
    };
    let count = module.follow_locals(count);
    own.same_code(count)
        || own.call("length").is_some_and(measures_own)
        || count.call("length").is_some_and(follows_own)
}

/// Whether a block with this `count` has one instance for each element of a list.
fn counts<'a>(module: &Module<'a>, count: Node<'a>, block: Symbol<'a>, list: Node<'a>) -> bool {
    let measured = module
        .follow_locals(count)
        .call("length")
        .map(|[measured]| module.follow_locals(measured));
    let list = module.follow_locals(list);
    Symbol::named_by(list) == Some(block)
        || measured.is_some_and(|it| it.same_code(list) && is_closed(list))
}

/// Whether each key of `own` is one of `theirs`: by the code, or else by the values in every deployment.
fn has_keys_of<'a>(cx: &Context<'a>, own: Node<'a>, theirs: Node<'a>) -> Option<Marks> {
    let chain = |start, allows_fewer| {
        let step = move |code: &Node<'a>| {
            key_source(cx, *code, allows_fewer).map(|it| cx.module.follow_locals(it))
        };
        std::iter::successors(Some(cx.module.follow_locals(start)), step).take(MAX_STEPS)
    };
    let agree = |own: Node<'a>, theirs: Node<'a>| {
        own.same_code(theirs) || derive_alike(cx.module, own, theirs)
    };
    if chain(own, true)
        .any(|own| is_closed(own) && chain(theirs, false).any(|theirs| agree(own, theirs)))
    {
        return Some(Marks::default());
    }
    // `None` where it cannot be told, and else how many keys pair up.
    let compare = |instance: Instance, marks: &mut Marks| {
        let [own, theirs] =
            [own, theirs].map(|code| Expansion::of_for_each(&cx.value_in(instance, code)));
        [&own, &theirs]
            .iter()
            .for_each(|expansion| marks.add(&expansion.marks));
        let is_known = own.unknown.is_none() && theirs.unknown.is_none();
        (is_known
            && own
                .members
                .iter()
                .all(|member| theirs.has(member.key.as_ref())))
        .then_some(own.members.len())
    };
    let mut marks = Marks::default();
    let deployed = |marks: &mut Marks| {
        cx.evaluator
            .instances(cx.module)
            .ok()?
            .iter()
            .map(|it| compare(*it, marks))
            .sum()
    };
    let pairs =
        compare(cx.evaluator.generic(cx.module), &mut marks).or_else(|| deployed(&mut marks))?;
    (pairs > 0).then_some(marks)
}

/// Whether both make their keys from the same collection in the same way, and `theirs` leaves none out.
fn derive_alike<'a>(module: &Module<'a>, own: Node<'a>, theirs: Node<'a>) -> bool {
    let derivation = |code: Node<'a>| match code.as_loop() {
        Some(parts) => {
            let names = [
                (parts.value_name.name(), "_value"),
                (parts.key_name.map_or("", Node::name), "_key"),
            ];
            Some((
                parts.collection,
                layout::substitute(&parts.key?.code(), &names),
            ))
        }
        None => code.call("toset").map(|[list]| (list, "_value".to_owned())),
    };
    let (Some(mine), Some(other)) = (derivation(own), derivation(theirs)) else {
        return false;
    };
    theirs
        .as_loop()
        .is_none_or(|parts| parts.condition.is_none())
        && module
            .follow_locals(mine.0)
            .same_code(module.follow_locals(other.0))
        && SourceFile::expression(mine.1)
            .root()
            .same_code(SourceFile::expression(other.1).root())
}

/// Whether code means the same wherever it stands in the module.
fn is_closed(code: Node<'_>) -> bool {
    model::free_variables(code)
        .all(|it| model::binder_of(it).is_none() && !matches!(it.name(), "each" | "count"))
}

/// The collection whose keys some code passes on.
fn key_source<'a>(cx: &Context<'a>, code: Node<'a>, allows_fewer: bool) -> Option<Node<'a>> {
    if let Some(Repetition::ForEach(keys)) =
        Symbol::named_by(code).map(|symbol| cx.module.repetition(symbol))
    {
        return Some(keys);
    }
    if let Some([list]) = code.call("toset") {
        return cx.module.follow_locals(list).call("keys").map(|[map]| map);
    }
    if let Some([map]) = code.call("tomap") {
        return Some(map);
    }
    let Expr::For(parts) = code.expr() else {
        return None;
    };
    let key = parts.key?.bare();
    let is_set = || cx.generic_value(parts.collection).family() == Some(Family::Set);
    let keeps_keys = key.kind() == Kind::Variable
        && (parts.key_name.is_some_and(|it| it.name() == key.name())
            || parts.value_name.name() == key.name() && is_set());
    (keeps_keys && (allows_fewer || parts.condition.is_none())).then_some(parts.collection)
}
