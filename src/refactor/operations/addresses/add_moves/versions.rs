//! One module before a change and after it, and which of its blocks the author has already moved.

use std::collections::{BTreeMap, BTreeSet};

use super::successors::{certain_renames, stateful};
use crate::analysis::Context;
use crate::model::{Address, Module, Move, Project, Role, Symbol};

pub(super) struct Versions<'a> {
    pub base: Context<'a>,
    pub head: Context<'a>,
}

/// The resources and module calls that came and went.
pub(super) struct BlockChanges<'a> {
    /// Old names with their new ones, where the code is the same and no move says so.
    pub renamed: BTreeMap<Symbol<'a>, Symbol<'a>>,
    /// Gone, with no successor that is certain.
    pub removed: Vec<Symbol<'a>>,
    /// New, and nobody's successor yet.
    pub added: Vec<Symbol<'a>>,
}

impl<'a> Versions<'a> {
    /// `None` if the module is new or unchanged, or if a file that does not parse could hide a block.
    pub fn of(project: &'a Project<'a>, module: &'a Module<'a>) -> Option<Self> {
        let folder = project
            .settings
            .baseline
            .as_ref()?
            .folders
            .get(module.folder)?;
        let earlier = project.earlier()?;
        let old = earlier.module(folder)?;
        let is_readable = old
            .files
            .iter()
            .chain(&module.files)
            .all(|file| file.error().is_none());
        is_readable.then(|| Self {
            base: Context::new(earlier, old),
            head: Context::new(project, module),
        })
    }

    pub fn changes(&self) -> BlockChanges<'a> {
        let (base, head) = (self.base.module, self.head.module);
        let (before, after) = (stateful(base), stateful(head));
        let mut removed: Vec<_> = before.difference(&after).copied().collect();
        let mut added: Vec<_> = after.difference(&before).copied().collect();
        if !removed.is_empty() {
            let handled = self.handled();
            removed.retain(|symbol| !handled.contains(&symbol.to_string()));
        }
        let moves = moves_since(Some(base), head);
        let written = moves
            .iter()
            .filter_map(|it| Some((own_block(base, &it.from)?, own_block(head, &it.to)?)));
        let mut renamed = certain_renames((base, &removed), (head, &added), written.collect());
        added.retain(|new| !renamed.values().any(|taken| taken == new));
        renamed.retain(|old, _| removed.contains(old));
        removed.retain(|old| !renamed.contains_key(old));
        BlockChanges {
            renamed,
            removed,
            added,
        }
    }

    /// The blocks that a new move or a `removed` block names: here, in a caller or in a script.
    pub fn handled(&self) -> BTreeSet<String> {
        let own = sources(Some(self.base.module), self.head.module)
            .filter_map(|it| it.0.into_iter().next());
        own.map(|step| step.name)
            .chain(self.handled_elsewhere())
            .collect()
    }

    /// The new moves of a block's instances. `None` if anything else takes care of the block.
    pub fn instance_moves(&self, symbol: Symbol<'a>) -> Option<Vec<Move<'a>>> {
        let (name, base, head) = (symbol.to_string(), Some(self.base.module), self.head.module);
        let is_own = |address: &Address| address.0.first().is_some_and(|step| step.name == name);
        let is_by_key = |it: &Move<'_>| matches!((&it.from.0[..], &it.to.0[..]), ([from], [.., to]) if from.key.is_some() || to.key.is_some());
        let mut moves = moves_since(base, head);
        moves.retain(|it| is_own(&it.from) && is_by_key(it));
        let are_all = moves.len() == sources(base, head).filter(is_own).count();
        (are_all && !self.handled_elsewhere().contains(&name)).then_some(moves)
    }

    fn handled_elsewhere(&self) -> BTreeSet<String> {
        let Context {
            project, module, ..
        } = self.head;
        let callers = project
            .ancestry(module)
            .into_iter()
            .flat_map(|(caller, call)| {
                let all = sources(self.base.project.module(caller.folder), caller);
                all.filter(move |it| it.0[0].symbol() == Some(call))
                    .flat_map(|it| it.0.into_iter().skip(1))
            });
        let scripted = self.scripted().into_iter().flat_map(|it| it.0);
        callers.chain(scripted).map(|step| step.name).collect()
    }

    /// The sources of the moves that the change added to scripts.
    fn scripted(&self) -> Vec<Address> {
        let (before, after) = (self.base.project.sources, self.head.project.sources);
        let scripts = after.below("").filter(|(_, role)| *role == Role::Script);
        let lines = scripts
            .filter_map(|(path, _)| after.file(path))
            .flat_map(|script| {
                let old = before.file(script.path()).map_or("", |file| file.text());
                script
                    .text()
                    .lines()
                    .filter(move |line| !old.contains(line))
            });
        let source = |line: &str| {
            Some(
                line.strip_prefix("move '")?
                    .split("' '")
                    .next()?
                    .replace(r"'\''", "'"),
            )
        };
        lines
            .filter_map(|line| Address::parse(&source(line)?))
            .collect()
    }
}

/// What a module's new moves and its `removed` blocks take out of the way.
fn sources<'a>(
    base: Option<&Module<'a>>,
    head: &Module<'a>,
) -> impl Iterator<Item = Address> + use<> {
    let forgotten = head
        .blocks("removed")
        .filter_map(|block| Address::from_node(block.get("from")?));
    Vec::from_iter(
        moves_since(base, head)
            .into_iter()
            .map(|it| it.from)
            .chain(forgotten),
    )
    .into_iter()
}

/// Older moves have been applied, and keep nothing now.
fn moves_since<'a>(base: Option<&Module<'a>>, head: &Module<'a>) -> Vec<Move<'a>> {
    let old: BTreeSet<_> = base
        .into_iter()
        .flat_map(Move::all_in)
        .map(|it| (it.from, it.to))
        .collect();
    Move::all_in(head)
        .into_iter()
        .filter(|it| !old.contains(&(it.from.clone(), it.to.clone())))
        .collect()
}

fn own_block<'a>(module: &Module<'a>, address: &Address) -> Option<Symbol<'a>> {
    let [step] = &address.0[..] else { return None };
    module.resolve(step.symbol()?)
}
