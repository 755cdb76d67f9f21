//! All that is found while a map is followed, and its way through variables, locals and outputs.

use rustc_hash::FxHashSet;

use super::carrier::{Carrier, Key};
use crate::change::{Refusal, RefusalCode};
use crate::eval::{Marks, Origin, Trust};
use crate::model::{Module, Repetition, Symbol, SymbolKind, Usage, binder_of};
use crate::refactor::Context;
use crate::refactor::facts::maps::own_values;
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
    pub holders: Vec<Holder<'a>>,
    pub reads: Vec<Read<'a>>,
    /// The field's entries in literals and in types.
    pub removals: Vec<Node<'a>>,
    /// What the proof rests on.
    pub marks: Marks,
    /// The expressions that are known to feed a holder of the whole map.
    pub traced: FxHashSet<Node<'a>>,
    pub followed: FxHashSet<(Node<'a>, Carrier<'a>)>,
    /// Entries that get their key from the field, and so keep it.
    pub kept: Vec<Node<'a>>,
    /// Where Terraform converts entries to one type.
    pub unifications: Vec<Node<'a>>,
    refusals: Vec<Refusal>,
}

impl<'c, 'a> Flow<'c, 'a> {
    /// Goes on past every obstacle, so that each holder of a map finds all the others.
    pub fn of(cx: &'c Context<'a>, field: &'c str, symbol: Symbol<'a>) -> Self {
        let (holders, reads, removals, marks, traced, followed, kept, unifications, refusals) =
            Default::default();
        let mut flow = Self {
            cx,
            field,
            holders,
            reads,
            removals,
            marks,
            traced,
            followed,
            kept,
            unifications,
            refusals,
        };
        flow.hold(cx.module, symbol, Carrier::Map);
        let mut done = 0;
        while let Some(holder) = flow.holders.get(done).cloned() {
            flow.follow_uses(&holder);
            done += 1;
        }
        flow
    }

    pub fn maps(&self) -> impl Iterator<Item = &Holder<'a>> {
        self.holders.iter().filter(|holder| holder.carrier == Carrier::Map)
    }

    pub fn refuse(&mut self, refusal: Refusal) {
        self.refusals.push(refusal);
    }

    /// The obstacle that says most: a field that differs makes all the others moot.
    pub fn verdict(&mut self) -> Result<(), Refusal> {
        self.check_kept_entries();
        let rank = |refusal: &&Refusal| match refusal.code {
            RefusalCode::NameDiffers => 0,
            RefusalCode::NoValues => 2,
            _ => 1,
        };
        self.refusals.iter().min_by_key(rank).cloned().map_or(Ok(()), Err)
    }

    /// Refuses because of what `node` does with whole entries.
    pub fn escapes(&mut self, node: Node<'a>, how: &str) {
        let reason = format!("the whole object {how}, so dropping `{}` could change a value", self.field);
        let remedy = "use only the fields that are needed there, and run again";
        self.refuse(Refusal::new(RefusalCode::ValueEscapes, reason, remedy).at(node, "used whole here"));
    }

    /// Records that a declaration holds entries. One that holds the map is traced to its sources at once.
    pub fn hold(&mut self, module: &'a Module<'a>, symbol: Symbol<'a>, carrier: Carrier<'a>) {
        let is_same =
            |it: &Holder<'a>| (it.module.folder, it.symbol, &it.carrier) == (module.folder, symbol, &carrier);
        let Some(declaration) = module.declaration(symbol).filter(|_| !self.holders.iter().any(is_same))
        else {
            return;
        };
        if carrier.depth() > MAX_DEPTH {
            return self.escapes(declaration, "is nested too deeply to follow");
        }
        let holder = Holder { module, symbol, carrier };
        self.holders.push(holder.clone());
        if let Some(place) = module.unreadable_mention(symbol.name) {
            self.refuse(Refusal::unreadable(place));
        }
        let is_interface = matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Output);
        if is_interface {
            self.edit_types(&holder);
        }
        if is_interface && self.cx.project.is_published(module) {
            let (place, subject) = (declaration.location().to_string(), symbol.to_string());
            self.marks.add(&Origin { place, subject, trust: Trust::Callers }.into());
        }
        match (&holder.carrier, symbol.kind) {
            (Carrier::Map, SymbolKind::Variable) => self.trace_variable(module, symbol),
            (Carrier::Map, _) => own_values(module, symbol).for_each(|map| self.trace(module, map, false)),
            _ => {}
        }
    }

    fn follow_uses(&mut self, holder: &Holder<'a>) {
        let Holder { module, symbol, ref carrier } = *holder;
        if !matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Local | SymbolKind::Output) {
            return self.follow_each(holder);
        }
        match self.cx.project.references(module, symbol) {
            Ok(references) => (references.iter().filter(|it| is_evaluated_here(it.usage)))
                .for_each(|reference| self.follow(module, reference.node, carrier.clone())),
            Err(place) => self.refuse(Refusal::unreadable(place)),
        }
        if symbol.kind == SymbolKind::Output {
            self.follow_output(holder);
        }
    }

    fn follow_each(&mut self, holder: &Holder<'a>) {
        let code = holder.module.definitions(holder.symbol).iter().flat_map(|block| block.descendants());
        let is_each =
            |it: &Node<'a>| it.kind() == Kind::Variable && it.name() == "each" && binder_of(*it).is_none();
        for each in code.filter(is_each) {
            self.follow_iterator(holder.module, each, holder.carrier.element(Key::Iterator(each)));
        }
    }

    fn follow_output(&mut self, holder: &Holder<'a>) {
        let Holder { module, symbol, ref carrier } = *holder;
        let project = self.cx.project;
        if let Some(value) = own_values(module, symbol).next().filter(|_| project.root(module).is_some()) {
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
                self.refuse(Refusal::unreadable(place));
            }
            for reference in
                call.caller.own_references(call.symbol).iter().filter(|it| is_evaluated_here(it.usage))
            {
                self.follow(call.caller, reference.node, instances.clone());
            }
        }
        let own_runs = module.tests.iter().flat_map(|file| file.root().blocks("run"));
        for run in
            own_runs.filter(|run| run.blocks("module").next().is_none()).chain(callers.test_runs.clone())
        {
            let results = run.file().root().descendants().filter_map(Symbol::starting_at);
            for (_, node) in results.filter(|(it, _)| it.ty == "run" && Some(it.name) == run.label(0)) {
                self.follow(module, node, instance.mixed());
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
