//! All that is found while a map is followed, and its way through variables, locals and outputs.

use rustc_hash::FxHashSet;

use super::carrier::{Carrier, Key};
use crate::analysis::Context;
use crate::change::{Refusal, RefusalCode};
use crate::eval::{Marks, Origin, Trust};
use crate::model::{Module, Repetition, Symbol, SymbolKind, Usage, binder_of};
use crate::refactor::facts::nested_maps::Level;
use crate::syntax::{Kind, Node};

/// Only locals that form a cycle wrap a map deeper than this.
const MAX_DEPTH: usize = 8;

/// A variable, a local, an output or a block's `for_each` that holds some of the map.
#[derive(Clone)]
pub struct Holder<'a> {
    pub module: &'a Module<'a>,
    pub symbol: Symbol<'a>,
    pub carrier: Carrier<'a>,
}

/// Code that gives the field, and must come to give the key.
pub struct Read<'a> {
    pub module: &'a Module<'a>,
    pub node: Node<'a>,
    /// An entry, or the values under a splat.
    pub from: Carrier<'a>,
}

pub struct Flow<'c, 'a> {
    pub cx: &'c Context<'a>,
    pub field: &'c str,
    /// From the declaration that the finding is about to the map, if that lies inside it.
    pub way: &'c [Level],
    outranks: &'c dyn Fn(&Holder<'a>) -> bool,
    is_outranked: bool,
    pub holders: Vec<Holder<'a>>,
    pub reads: Vec<Read<'a>>,
    /// The field's entries in literals and in types.
    pub removals: Vec<Node<'a>>,
    /// What the proof rests on.
    pub marks: Marks,
    /// The expressions that have to be the map.
    pub traced: FxHashSet<Node<'a>>,
    pub followed: FxHashSet<(Node<'a>, Carrier<'a>)>,
    /// For each field that was compared with its key, whether they are equal, if that can be told.
    pub proofs: Vec<Option<bool>>,
    pub doubts: Vec<Doubt<'a>>,
    held: FxHashSet<(&'a str, Symbol<'a>, Carrier<'a>)>,
    refusals: Vec<Refusal>,
}

/// What can be judged only once the whole flow is known.
#[derive(Clone, Copy)]
pub enum Doubt<'a> {
    /// This has to be the map, and cannot be traced further. It is fine if the map turns out to flow here.
    Untraced(Node<'a>),
    /// The same for a value that has the map inside.
    UntracedAround(Node<'a>),
    /// This part of an entry may keep the field.
    Kept(&'a Module<'a>, Node<'a>),
    /// Terraform converts entries to one type here.
    Unified(Node<'a>),
}

impl<'c, 'a> Flow<'c, 'a> {
    /// Goes on past every obstacle, so that each holder of a map finds all the others. `None` as soon as
    /// one of them `outranks` this one.
    pub fn of(
        cx: &'c Context<'a>,
        field: &'c str,
        symbol: Symbol<'a>,
        way: &'c [Level],
        outranks: &'c dyn Fn(&Holder<'a>) -> bool,
    ) -> Option<Self> {
        let mut flow = Self {
            cx,
            field,
            way,
            outranks,
            is_outranked: false,
            holders: Vec::new(),
            reads: Vec::new(),
            removals: Vec::new(),
            marks: Marks::default(),
            traced: FxHashSet::default(),
            followed: FxHashSet::default(),
            proofs: Vec::new(),
            doubts: Vec::new(),
            held: FxHashSet::default(),
            refusals: Vec::new(),
        };
        flow.hold(cx.module, symbol, Carrier::around(way));
        let mut done = 0;
        while let Some(holder) = flow
            .holders
            .get(done)
            .filter(|_| !flow.is_outranked)
            .cloned()
        {
            flow.follow_uses(&holder);
            done += 1;
        }
        (!flow.is_outranked).then_some(flow)
    }

    /// Whether the field only looks like the key: every entry is computed from values that cannot be seen.
    pub fn is_only_suspected(&self) -> bool {
        !self.proofs.is_empty() && self.proofs.iter().all(Option::is_none)
    }

    pub fn refuse(&mut self, refusal: Refusal) {
        self.refusals.push(refusal);
    }

    /// The obstacle that says most: a field that differs makes all the others moot.
    pub fn verdict(&mut self) -> Result<(), Refusal> {
        self.settle_doubts();
        let rank = |refusal: &&Refusal| match refusal.code {
            RefusalCode::NameDiffers => 0,
            RefusalCode::NoValues => 2,
            _ => 1,
        };
        self.refusals
            .iter()
            .min_by_key(rank)
            .cloned()
            .map_or(Ok(()), Err)
    }

    fn settle_doubts(&mut self) {
        let reached: FxHashSet<Node<'a>> =
            self.followed.iter().map(|(node, _)| node.bare()).collect();
        let unified = self.doubts.iter().find_map(|it| {
            if let Doubt::Unified(at) = it {
                Some(*at)
            } else {
                None
            }
        });
        for doubt in std::mem::take(&mut self.doubts) {
            match (doubt, unified) {
                (Doubt::Untraced(map), _)
                    if !self.followed.contains(&(map.dressed(), Carrier::Map)) =>
                {
                    self.opaque(map)
                }
                (Doubt::UntracedAround(value), _)
                    if !self
                        .followed
                        .contains(&(value.dressed(), Carrier::around(self.way))) =>
                {
                    self.opaque(value)
                }
                // Entries that keep the field no longer have the type of those that lose it.
                (Doubt::Kept(module, part), Some(at))
                    if !reached.contains(&part.bare()) && !self.lacks_field(module, part) =>
                {
                    self.escapes(at, "is converted to one type with others");
                }
                _ => {}
            }
        }
    }

    /// Refuses because of what `node` does with whole entries.
    pub fn escapes(&mut self, node: Node<'a>, how: &str) {
        let reason = format!(
            "the whole object {how}, so dropping `{}` could change a value",
            self.field
        );
        let remedy = "use only the fields that are needed there, and run again";
        self.refuse(
            Refusal::new(RefusalCode::ValueEscapes, reason, remedy).at(node, "used whole here"),
        );
    }

    /// Whether all that gives a value to a holder of this carrier is traced, and so has to repeat its keys.
    pub fn is_traceable(&self, carrier: &Carrier<'a>) -> bool {
        *carrier == Carrier::Map || *carrier == Carrier::around(self.way)
    }

    /// Records that a declaration holds entries. One that holds the map is traced to its sources at once.
    pub fn hold(&mut self, module: &'a Module<'a>, symbol: Symbol<'a>, carrier: Carrier<'a>) {
        let is_new = self.held.insert((module.folder, symbol, carrier.clone()));
        let Some(declaration) = module.declaration(symbol).filter(|_| is_new) else {
            return;
        };
        if carrier.depth() > MAX_DEPTH {
            return self.escapes(declaration, "is nested too deeply to follow");
        }
        let holder = Holder {
            module,
            symbol,
            carrier,
        };
        self.is_outranked =
            self.is_outranked || self.is_traceable(&holder.carrier) && (self.outranks)(&holder);
        if self.is_outranked {
            return;
        }
        self.holders.push(holder.clone());
        if let Some(place) = module.unreadable_mention(symbol.name) {
            self.refuse(Refusal::from(place));
        }
        let is_interface = matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Output);
        if is_interface {
            self.edit_types(&holder);
        }
        if is_interface && self.cx.project.is_published(module) {
            let (place, subject) = (declaration.location().to_string(), symbol.to_string());
            self.marks.add(
                &Origin {
                    place,
                    subject,
                    trust: Trust::Callers,
                }
                .into(),
            );
        }
        match symbol.kind {
            _ if !self.is_traceable(&holder.carrier) => {}
            SymbolKind::Variable => self.trace_variable(module, symbol, &holder.carrier),
            _ => module
                .own_values(symbol)
                .into_iter()
                .for_each(|value| self.trace_as(module, value, &holder.carrier, false)),
        }
    }

    fn follow_uses(&mut self, holder: &Holder<'a>) {
        let Holder {
            module,
            symbol,
            ref carrier,
        } = *holder;
        if !matches!(
            symbol.kind,
            SymbolKind::Variable | SymbolKind::Local | SymbolKind::Output
        ) {
            return self.follow_each(holder);
        }
        match self.cx.project.references(module, symbol) {
            Ok(references) => (references.iter().filter(|it| is_evaluated_here(it.usage)))
                .for_each(|reference| self.follow(module, reference.node, carrier.clone())),
            Err(place) => self.refuse(Refusal::from(place)),
        }
        match symbol.kind {
            SymbolKind::Output => self.follow_output(holder),
            SymbolKind::Variable => self.follow_into_other_runs(holder),
            _ => {}
        }
    }

    fn follow_each(&mut self, holder: &Holder<'a>) {
        let code = holder
            .module
            .definitions(holder.symbol)
            .iter()
            .flat_map(|block| block.descendants());
        let is_each = |it: &Node<'a>| {
            it.kind() == Kind::Variable && it.name() == "each" && binder_of(*it).is_none()
        };
        for each in code.filter(is_each) {
            self.follow_iterator(
                holder.module,
                each,
                holder.carrier.element(Key::Iterator(each)),
            );
        }
    }

    fn follow_output(&mut self, holder: &Holder<'a>) {
        let Holder {
            module,
            symbol,
            ref carrier,
        } = *holder;
        let project = self.cx.project;
        if let Some(value) = module
            .own_values(symbol)
            .into_iter()
            .next()
            .filter(|_| project.root(module).is_some())
        {
            self.escapes(value, "is an output");
        }
        let instance = Carrier::attribute(symbol.name, carrier);
        let callers = project.callers(module);
        for call in &callers.calls {
            let instances = match call.caller.repetition(call.symbol) {
                Repetition::Single => instance.clone(),
                Repetition::Count(_) => Carrier::list(&instance),
                Repetition::ForEach(_) => Carrier::mapping(&instance),
            };
            if let Some(place) = call.caller.unreadable_mention(call.symbol.name) {
                self.refuse(Refusal::from(place));
            }
            for reference in call
                .caller
                .own_references(call.symbol)
                .iter()
                .filter(|it| is_evaluated_here(it.usage))
            {
                self.follow(call.caller, reference.node, instances.clone());
            }
        }
        for run in project.runs_of(module) {
            for result in run.results() {
                self.follow(module, result, instance.mixed());
            }
        }
    }
}

fn is_evaluated_here(usage: Usage) -> bool {
    match usage {
        Usage::Value => true,
        // Settings are traced backwards, and a caller's reads are followed from the call.
        Usage::Setting | Usage::OutputRead | Usage::WholeCall => false,
        Usage::DependsOn
        | Usage::ReplaceTrigger
        | Usage::ImportTarget
        | Usage::History
        | Usage::TestTarget
        | Usage::Provider
        | Usage::Quoted => false,
    }
}

/// A holder as a message names it.
pub fn describe(symbol: Symbol<'_>) -> String {
    match symbol.kind {
        SymbolKind::Variable | SymbolKind::Local | SymbolKind::Output => symbol.to_string(),
        _ => format!("the for_each of {symbol}"),
    }
}
