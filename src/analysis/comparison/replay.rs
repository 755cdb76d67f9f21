//! Applies `moved`, `removed` and `import` blocks and the implied moves to an address, as the engine does.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Revisions;
use super::deployments::Pair;
use crate::model::{
    self, Address, Deployment, Engine, InstanceKey, Module, Move, Project, Repetition, Step,
    Symbol, script,
};
use crate::syntax::Node;

const MAX_DEPTH: usize = 100;

/// Moves from and to addresses that are relative to one module.
pub(super) type Moves = Vec<(Address, Address)>;

/// All that decides where the objects of one deployment end up. It borrows nothing from the revisions.
#[derive(Clone)]
pub(super) struct Replay {
    /// Runs ahead of the plan.
    script: Arc<Statements>,
    root: Arc<Statements>,
    /// The moves that nobody wrote, from where the others leave an object.
    inferred: Statements,
    is_opentofu: bool,
    removed_by_modules: Arc<BTreeSet<(String, Address)>>,
    /// The old and the new target of each import that keeps its id.
    retargeted: Arc<Moves>,
}

/// What one move does to one object.
pub(super) struct Hop {
    pub to: Address,
    /// How many steps of that address the move names.
    pub depth: usize,
    /// Whether it takes all the instances of a block.
    pub is_whole: bool,
}

/// What one module says about the state.
#[derive(Clone, Default)]
struct Statements {
    folder: String,
    /// By source, and by whether all of its instances move.
    moves: FxHashMap<(Address, bool), Address>,
    /// The sources of the moves and removals that the base lacks.
    new_sources: Vec<Address>,
    /// The blocks that a move names, which turns their implied move off.
    named: FxHashSet<Address>,
    /// Each with its `destroy`, if it has one.
    removed: Vec<(Address, Option<bool>)>,
    /// A key that is not written out stands as an unknown one.
    imports: Vec<Address>,
    repetitions: FxHashMap<String, Repeats>,
    calls: FxHashMap<String, Arc<Statements>>,
    /// Whether the state is sure to list the module, which it does only for resources of the module's own.
    had_resources: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Repeats {
    Never,
    IfEnabled,
    ByCount,
    ByKey,
}

/// The moves of a module that its base lacks.
pub(super) fn new_moves(old: Option<&Module<'_>>, new: &Module<'_>) -> Moves {
    let known: FxHashSet<(Address, Address)> = old.into_iter().flat_map(moves_in).collect();
    moves_in(new)
        .into_iter()
        .filter(|found| !known.contains(found))
        .collect()
}

fn moves_in(module: &Module<'_>) -> Moves {
    module
        .blocks_in_force("moved")
        .filter_map(Move::from_block)
        .map(|found| (found.from, found.to))
        .collect()
}

struct Reader<'r, 'o, 'n> {
    revisions: Revisions<'r, 'o, 'n>,
    /// By directory: moves that count as written.
    more: &'r BTreeMap<String, Moves>,
    known: FxHashMap<&'n str, Arc<Statements>>,
}

impl<'n> Reader<'_, '_, 'n> {
    fn read(&mut self, module: &'n Module<'n>) -> Arc<Statements> {
        if let Some(known) = self.known.get(module.folder) {
            return Arc::clone(known);
        }
        self.known.insert(module.folder, Arc::default());
        let old = self
            .revisions
            .old
            .module(self.revisions.old_folder(module.folder));
        let more = self.more.get(module.folder).cloned().unwrap_or_default();
        // A block that is moved away and still declared fails the plan, and nothing moves.
        let mut written = moves_in(module);
        written.retain(|(from, to)| match &from.0[..] {
            [only] if from.last_key().or(to.last_key()).is_none() => only
                .symbol()
                .is_none_or(|symbol| module.declaration(symbol).is_none()),
            _ => !to.0.starts_with(&from.0),
        });
        let mut statements = Statements::of_moves(written.into_iter().chain(more.clone()));
        statements.folder = module.folder.to_owned();
        statements.had_resources = old.is_some_and(|old| {
            let mut own = old
                .blocks("resource")
                .chain(old.blocks("data"))
                .filter_map(Symbol::declared_by);
            own.any(|block| old.repeater(block).is_none())
        });
        statements.new_sources = new_moves(old, module)
            .into_iter()
            .chain(more)
            .map(|(from, _)| from)
            .collect();
        for block in module.blocks_in_force("removed") {
            let Some(from) = block.get("from").and_then(Address::from_node) else {
                continue;
            };
            let destroy = block
                .blocks("lifecycle")
                .find_map(|lifecycle| lifecycle.get("destroy"));
            if !old.is_some_and(|old| old.blocks("removed").any(|known| known.same_code(block))) {
                statements.new_sources.push(from.clone());
            }
            statements
                .removed
                .push((from, destroy.and_then(model::constant_bool)));
        }
        statements.imports = module
            .blocks_in_force("import")
            .filter_map(|block| import_target(block.get("to")?))
            .collect();
        for symbol in module
            .symbols()
            .into_iter()
            .filter(|symbol| symbol.kind.has_state())
        {
            statements.repetitions.insert(
                symbol.to_string(),
                match module.repetition(symbol) {
                    Repetition::Single if module.enabled(symbol).is_some() => Repeats::IfEnabled,
                    Repetition::Single => Repeats::Never,
                    Repetition::Count(_) => Repeats::ByCount,
                    Repetition::ForEach(_) => Repeats::ByKey,
                },
            );
            if let Some(callee) = self.revisions.new.callee(module, symbol) {
                statements
                    .calls
                    .insert(symbol.to_string(), self.read(callee));
            }
        }
        let statements = Arc::new(statements);
        self.known.insert(module.folder, Arc::clone(&statements));
        statements
    }
}

fn import_target(written: Node<'_>) -> Option<Address> {
    if let Some(address) = Address::from_node(written) {
        return Some(address);
    }
    let steps = Address::steps_of(written)?.into_iter();
    Some(Address(
        steps
            .map(|(symbol, _, key)| Step::new(symbol, key.and(Some(InstanceKey::AnyKey))))
            .collect(),
    ))
}

fn retargeted_imports(pair: &Pair<'_, '_>) -> Moves {
    let Some((old, new)) = pair.old.zip(pair.new) else {
        return Moves::new();
    };
    let (before, after) = (targets_by_id(old.module), targets_by_id(new.module));
    let same_ids = before
        .into_iter()
        .filter_map(|(id, from)| Some((from, after.get(&id)?.clone())));
    same_ids.collect()
}

fn targets_by_id(root: &Module<'_>) -> BTreeMap<String, Address> {
    let target = |block: Node<'_>| {
        Some((
            block.get("id")?.string()?.into(),
            Address::from_node(block.get("to")?)?,
        ))
    };
    root.blocks_in_force("import").filter_map(target).collect()
}

impl Statements {
    fn of_moves(moves: impl IntoIterator<Item = (Address, Address)>) -> Self {
        let mut statements = Self::default();
        for (from, to) in moves {
            statements.add(from, to);
        }
        statements
    }

    fn add(&mut self, from: Address, to: Address) {
        self.named
            .extend([from.without_last_key(), to.without_last_key()]);
        self.new_sources.push(from.clone());
        let is_whole = from.last_key().or(to.last_key()).is_none();
        self.moves.insert((from, is_whole), to);
    }

    /// This module and each one on the way down to an address, with the number of steps to it.
    fn along<'s>(&'s self, address: &Address) -> Vec<(usize, &'s Self)> {
        let mut found = vec![(0, self)];
        for (depth, step) in address.0.iter().enumerate() {
            let Some(inner) = found[depth].1.calls.get(&step.name) else {
                break;
            };
            found.push((depth + 1, inner));
        }
        found
    }

    /// Where the moves take an object.
    fn follow(&self, address: Address) -> Address {
        follow(address, |address| self.next(address))
    }

    fn next(&self, address: &Address) -> Option<Address> {
        Some(self.hop(address)?.to)
    }

    /// The engine runs a move that lies inside another's source first.
    fn hop(&self, address: &Address) -> Option<Hop> {
        let steps = &address.0;
        let holders = self.along(address);
        for end in (1..=steps.len()).rev() {
            for &(depth, holder) in &holders {
                if depth >= end || holder.moves.is_empty() {
                    continue;
                }
                let source = Address(steps[depth..end].to_vec());
                let (target, is_whole) =
                    if let Some(to) = holder.moves.get(&(source.clone(), false)) {
                        (to.clone(), false)
                    } else if let Some(to) = holder.moves.get(&(source.without_last_key(), true)) {
                        (to.with_last_key(source.last_key().cloned()), true)
                    } else {
                        continue;
                    };
                return Some(Hop {
                    to: Address([&steps[..depth], &target.0, &steps[end..]].concat()),
                    depth: depth + target.0.len(),
                    is_whole,
                });
            }
        }
        None
    }
}

impl Replay {
    /// `more` has moves that count as written, by the directory of their module.
    pub fn of<'o, 'n>(
        revisions: Revisions<'_, 'o, 'n>,
        pair: &Pair<'o, 'n>,
        more: &BTreeMap<String, Moves>,
    ) -> Self {
        let mut reader = Reader {
            revisions,
            more,
            known: FxHashMap::default(),
        };
        let script = pair
            .new
            .and_then(|new| new.deployment)
            .map(|deployment| new_script_lines(revisions, deployment));
        Self {
            script: Arc::new(Statements::of_moves(script.unwrap_or_default())),
            root: pair
                .new
                .map(|new| reader.read(new.module))
                .unwrap_or_default(),
            inferred: Statements::default(),
            removed_by_modules: Arc::new(
                pair.new
                    .map(|new| own_removals(revisions.new, new.module))
                    .unwrap_or_default(),
            ),
            is_opentofu: revisions.new.settings.engine == Some(Engine::OpenTofu),
            retargeted: Arc::new(retargeted_imports(pair)),
        }
    }

    pub fn has_script(&self) -> bool {
        !self.script.moves.is_empty()
    }

    pub fn infer(&mut self, from: Address, to: Address) {
        self.inferred.add(from, to);
    }

    /// Where the next move takes an address that the written ones are done with. An inferred move may lead to more of those.
    pub fn inferred_step(&self, address: &Address) -> Option<Address> {
        self.inferred
            .next(address)
            .or_else(|| self.root.next(address))
    }

    /// The directory of the root, and that of each module on the way down to an address.
    pub fn folders_along(&self, address: &Address) -> Vec<&str> {
        let holders = self.root.along(address).into_iter().take(address.0.len());
        holders.map(|(_, holder)| holder.folder.as_str()).collect()
    }

    /// The sources of the new moves and removals of the root itself, and of its script.
    pub fn new_sources(&self) -> impl Iterator<Item = &Address> {
        self.root.new_sources.iter().chain(&self.script.new_sources)
    }

    /// Where the moves that are written take an object.
    pub fn written_address(&self, old: &Address) -> Address {
        self.root
            .follow(self.with_implied_moves(self.script.follow(old.clone())))
    }

    /// The written moves that an object makes in the plan, in order.
    pub fn hops(&self, old: &Address) -> Vec<Hop> {
        let mut hops: Vec<Hop> = Vec::new();
        let start = self.with_implied_moves(self.script.follow(old.clone()));
        while let Some(hop) = self.root.hop(hops.last().map_or(&start, |last| &last.to))
            && hops.len() < MAX_DEPTH
        {
            hops.push(hop);
        }
        hops
    }

    pub fn has_implied_move(&self, old: &Address) -> bool {
        self.with_implied_moves(old.clone()).last_key() != old.last_key()
    }

    pub fn final_address(&self, old: &Address) -> Address {
        follow(self.written_address(old), |address| {
            self.inferred_step(address)
        })
    }

    /// Adding or dropping `count` moves a resource unasked, unless a move names it. OpenTofu does that for calls too.
    fn with_implied_moves(&self, mut address: Address) -> Address {
        let holders = self.root.along(&address);
        for &(depth, holder) in holders.iter().take(address.0.len()) {
            let step = &address.0[depth];
            let repeats = holder.repetitions.get(&step.name).copied();
            let key = match (repeats, &step.key) {
                (Some(Repeats::ByCount), None) => Some(InstanceKey::Index(0)),
                (Some(Repeats::Never | Repeats::IfEnabled), Some(InstanceKey::Index(0))) => None,
                _ => continue,
            };
            let is_named = holders[..=depth].iter().any(|(start, outer)| {
                outer
                    .named
                    .contains(&Address(address.0[*start..=depth].to_vec()).without_last_key())
            });
            let may_be_opentofu = self.is_opentofu || repeats == Some(Repeats::IfEnabled);
            let callee = holder.calls.get(&step.name);
            let is_plain_call =
                callee.is_none_or(|callee| callee.had_resources && callee.moves.is_empty());
            let is_entered = || {
                holders[..=depth].iter().any(|(start, outer)| {
                    let call = &address.0[*start..=depth];
                    outer
                        .moves
                        .iter()
                        .any(|((from, _), to)| from.0.starts_with(call) || to.0.starts_with(call))
                })
            };
            if !is_named && (!step.is_module() || may_be_opentofu && is_plain_call && !is_entered())
            {
                address.0[depth].key = key;
            }
        }
        address
    }

    /// Whether a new move takes only a part of something whose parts are not known: some keys of a block whose
    /// keys are unknown, or an object inside a module that is not installed.
    pub fn splits(&self, old: &Address) -> bool {
        if self.may_lack_implied_move(old) {
            return true;
        }
        for address in [old, &self.written_address(old)] {
            for (depth, holder) in self
                .root
                .along(address)
                .into_iter()
                .chain([(0, &*self.script)])
            {
                if holder
                    .new_sources
                    .iter()
                    .any(|source| takes_part_of(source, &address.0[depth..]))
                {
                    return true;
                }
            }
        }
        false
    }

    /// Whether a move of any age names the block in one instance of a call whose keys are unknown.
    fn may_lack_implied_move(&self, old: &Address) -> bool {
        let block = old.without_last_key();
        self.has_implied_move(old)
            && self.root.along(old).into_iter().any(|(depth, holder)| {
                let steps = &block.0[depth..];
                holder
                    .named
                    .iter()
                    .any(|named| named.0.len() == steps.len() && takes_part_of(named, steps))
            })
    }

    /// Whether a move has its target in the block of an address.
    pub fn may_move_to(&self, address: &Address) -> bool {
        let block = address.without_keys();
        let mut holders = self
            .root
            .along(address)
            .into_iter()
            .chain([(0, &*self.script)]);
        holders.any(|(depth, holder)| {
            holder
                .moves
                .values()
                .any(|to| iter::zip(&to.0, &block.0[depth..]).all(|(a, b)| a.name == b.name))
        })
    }

    /// Whether a `removed` block names an object, and if so whether it is destroyed.
    pub fn removal(&self, address: &Address) -> Option<bool> {
        let block = address.without_keys();
        for (depth, holder) in self.root.along(address) {
            if let Some((_, destroy)) = holder
                .removed
                .iter()
                .find(|(from, _)| block.0[depth..].starts_with(&from.0))
            {
                return Some(destroy.unwrap_or(!self.is_opentofu));
            }
        }
        None
    }

    /// Whether a module has a `removed` block for one of its own, whichever call leads there now.
    pub fn is_removed_by(&self, folder: &str, block: Symbol<'_>) -> bool {
        self.removed_by_modules
            .contains(&(folder.to_owned(), Address::of(block, None)))
    }

    /// Whether an import may have an object, or one in a call, as its target.
    pub fn imports(&self, address: &Address) -> bool {
        let is_target = |target: &Address| {
            target.0.len() >= address.0.len()
                && iter::zip(&target.0, &address.0).all(|(ours, theirs)| {
                    let has_key = match (&ours.key, &theirs.key) {
                        (Some(InstanceKey::AnyKey), _) => true,
                        (Some(ours), Some(theirs)) => ours.may_equal(theirs),
                        (ours, theirs) => ours == theirs,
                    };
                    ours.name == theirs.name && has_key
                })
                && (target.0.len() == address.0.len()
                    || self.folders_along(target).len() == address.0.len())
        };
        self.root.imports.iter().any(is_target)
    }

    /// The same, unless the base imported that very object to its old address.
    pub fn imports_another(&self, old: &Address, new: &Address) -> bool {
        self.imports(new) && !self.retargeted.contains(&(old.clone(), new.clone()))
    }

    /// Whether the new revision has the block at an address, whatever its keys.
    pub fn declares(&self, address: &Address) -> bool {
        let holders = self.root.along(address);
        address
            .0
            .last()
            .zip(holders.get(address.0.len() - 1))
            .is_some_and(|(last, (_, holder))| holder.repetitions.contains_key(&last.name))
    }
}

/// Moves that go round, or that put a module inside itself, fail the plan. Here they only must come to an end.
fn follow(mut address: Address, next: impl Fn(&Address) -> Option<Address>) -> Address {
    let mut visited = FxHashSet::default();
    while let Some(next) = next(&address)
        && next.0.len() <= MAX_DEPTH
        && visited.insert(next.clone())
    {
        address = next;
    }
    address
}

fn takes_part_of(source: &Address, steps: &[Step]) -> bool {
    let mut is_part = source.0.len() > steps.len();
    for (position, (ours, theirs)) in iter::zip(&source.0, steps).enumerate() {
        let takes_all_keys = position + 1 == source.0.len() && ours.key.is_none();
        match (&ours.key, &theirs.key) {
            _ if ours.name != theirs.name => return false,
            (Some(known), Some(unknown)) if !unknown.is_known() && known.may_equal(unknown) => {
                is_part = true
            }
            (ours, theirs) if ours == theirs || takes_all_keys => {}
            _ => return false,
        }
    }
    is_part && !steps.is_empty()
}

/// What the `removed` blocks of a module and of those below it name, with the directory of each.
fn own_removals<'a>(project: &'a Project<'a>, root: &'a Module<'a>) -> BTreeSet<(String, Address)> {
    let mut removals = BTreeSet::new();
    for module in project.descendants(root) {
        let sources = module
            .blocks_in_force("removed")
            .filter_map(|block| Address::from_node(block.get("from")?));
        removals.extend(sources.map(|from| (module.folder.to_owned(), from)));
    }
    removals
}

fn new_script_lines(revisions: Revisions<'_, '_, '_>, deployment: &Deployment<'_>) -> Moves {
    let path = script::path(deployment);
    let known: FxHashSet<&str> = revisions
        .old
        .sources
        .file(&path)
        .into_iter()
        .flat_map(|file| file.text().lines())
        .collect();
    let lines = revisions
        .new
        .sources
        .file(&path)
        .into_iter()
        .flat_map(|file| file.text().lines());
    lines
        .filter(|line| !known.contains(line))
        .filter_map(script::read_line)
        .collect()
}

/// Where one move takes an address, if it covers it.
pub(super) fn apply((from, to): &(Address, Address), address: &Address) -> Option<Address> {
    let start = Address(address.0.get(..from.0.len())?.to_vec());
    let is_whole = from.last_key().or(to.last_key()).is_none();
    let target = if is_whole && start.without_last_key() == *from {
        to.with_last_key(start.last_key().cloned())
    } else if start == *from {
        to.clone()
    } else {
        return None;
    };
    Some(Address([&target.0, &address.0[from.0.len()..]].concat()))
}
