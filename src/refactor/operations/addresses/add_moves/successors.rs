//! Which of the blocks that a change added to a module takes the place of one that it removed.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Module, Symbol, SymbolKind};
use crate::syntax::Node;

/// The resources and module calls of a module.
pub(super) fn stateful<'a>(module: &Module<'a>) -> BTreeSet<Symbol<'a>> {
    module
        .declarations()
        .map(|(symbol, _)| symbol)
        .filter(|symbol| symbol.kind.has_state())
        .collect()
}

/// Whether a `moved` block between two blocks could keep their objects: they have one type, or one source.
pub(super) fn are_alike(
    base: &Module<'_>,
    old: Symbol<'_>,
    head: &Module<'_>,
    new: Symbol<'_>,
) -> bool {
    let source = |module: &Module<'_>, call: Symbol<'_>| {
        Some(
            module
                .argument(call, "source")?
                .string()?
                .split('?')
                .next()?
                .to_owned(),
        )
    };
    (old.kind, old.ty) == (new.kind, new.ty)
        && (old.kind != SymbolKind::Module || source(base, old) == source(head, new))
}

/// The removed blocks whose code one added block, and no other, repeats. References to blocks that were
/// renamed count as the same code, so each round can settle more. `renames` holds those known at the start.
pub(super) fn certain_renames<'a>(
    (base, removed): (&Module<'a>, &[Symbol<'a>]),
    (head, added): (&Module<'a>, &[Symbol<'a>]),
    mut renames: BTreeMap<Symbol<'a>, Symbol<'a>>,
) -> BTreeMap<Symbol<'a>, Symbol<'a>> {
    loop {
        let taken: BTreeSet<Symbol<'a>> = renames.values().copied().collect();
        let mut by_code: BTreeMap<_, (Vec<Symbol<'a>>, Vec<Symbol<'a>>)> = BTreeMap::new();
        for &old in removed.iter().filter(|old| !renames.contains_key(old)) {
            by_code
                .entry((old.ty, code(base, old, &renames)))
                .or_default()
                .0
                .push(old);
        }
        for &new in added.iter().filter(|new| !taken.contains(new)) {
            by_code
                .entry((new.ty, code(head, new, &BTreeMap::new())))
                .or_default()
                .1
                .push(new);
        }
        let known = renames.len();
        let unique = by_code
            .into_values()
            .filter(|(olds, news)| olds.len() == 1 && news.len() == 1);
        renames.extend(unique.map(|(olds, news)| (olds[0], news[0])));
        if renames.len() == known {
            return renames;
        }
    }
}

/// A block's content without its labels, layout, comments and the order of its arguments.
pub(super) fn code<'a>(
    module: &Module<'a>,
    symbol: Symbol<'a>,
    renames: &BTreeMap<Symbol<'a>, Symbol<'a>>,
) -> Vec<String> {
    let mut items = Vec::new();
    for item in module
        .definitions(symbol)
        .iter()
        .flat_map(|block| block.items())
    {
        let spelling = item.spelling(&|part| name_now(part, symbol, renames));
        // A change of line ends is no change of code.
        items.push(spelling.replace("\\r", ""));
    }
    items.sort();
    items
}

/// What a reference in the block `own` is called once the renames are made.
fn name_now<'a>(
    code: Node<'a>,
    own: Symbol<'a>,
    renames: &BTreeMap<Symbol<'a>, Symbol<'a>>,
) -> Option<String> {
    let symbol = Symbol::named_by(code)?;
    if symbol == own {
        return Some("self".to_owned());
    }
    Some(renames.get(&symbol).unwrap_or(&symbol).to_string())
}
