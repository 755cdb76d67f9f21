//! Where a value goes. The search follows some objects forwards, through expressions, loops, locals and
//! modules, to each read of an attribute and to each place where an object is taken whole.

mod declarations;
mod expressions;
pub mod functions;
mod path;
pub mod types;
mod uses;

pub use path::{Carrier, Key, Step, picked_key, reads_field_of};
use rustc_hash::{FxHashMap, FxHashSet};
pub use uses::{Escape, Holder, How, Join, Place, Read, Uses};
use uses::{Stage, StageId};

use super::Context;
use super::budget::search_budget;
use crate::model::{Module, Symbol, Usage};
use crate::syntax::{Kind, Location, Node};

/// Which objects to follow.
pub struct Search<'a> {
    /// The attribute that the question is about. The search ends where that is overwritten or discarded.
    pub field: String,
    pub starts: Vec<Start<'a>>,
    /// The literals that are known to be the map of the objects. An object that goes into one is followed as that map.
    pub map_literals: FxHashSet<Node<'a>>,
    /// Besides the map itself, what keeps its keys when it is passed to a variable. Whoever asks must show
    /// that all other values of such a variable, and all other parts of a join with the map, are such maps too.
    pub traced_as: Option<Carrier<'a>>,
}

pub struct Start<'a> {
    pub module: &'a Module<'a>,
    pub place: Place<'a>,
    pub carrier: Carrier<'a>,
}

impl<'a> Search<'a> {
    pub fn new(field: &str, starts: Vec<Start<'a>>) -> Self {
        Self {
            field: field.to_owned(),
            starts,
            map_literals: FxHashSet::default(),
            traced_as: None,
        }
    }

    /// Whether every value that a holder of this carrier is given has to be traced.
    pub fn is_traced(&self, carrier: &Carrier<'a>) -> bool {
        carrier.is_map()
            || self
                .traced_as
                .as_ref()
                .is_some_and(|traced| traced.is_like(carrier))
    }

    pub fn run(&self, cx: &Context<'a>) -> Uses<'a> {
        let mut flow = Flow {
            cx,
            search: self,
            uses: Uses::default(),
            known: FxHashMap::default(),
            current: None,
            module: cx.module,
            meetings: FxHashMap::default(),
        };
        for start in &self.starts {
            flow.reach(start.module, start.place, start.carrier.clone());
        }
        flow.follow_all();
        flow.mark_mixed();
        flow.uses
    }
}

/// The references that can read a declaration's value.
pub(super) fn value_references<'a>(
    cx: &Context<'a>,
    module: &'a Module<'a>,
    symbol: Symbol<'_>,
) -> Result<Vec<Node<'a>>, Location> {
    let mut found = Vec::new();
    for reference in cx.project.references(module, symbol)? {
        match reference.usage {
            Usage::Value | Usage::DependsOn | Usage::ReplaceTrigger => found.push(reference.node),
            Usage::ImportTarget
            | Usage::History
            | Usage::TestTarget
            | Usage::Provider
            | Usage::Quoted
            | Usage::Setting => {}
        }
    }
    Ok(found)
}

/// One run of a search.
struct Flow<'f, 'a> {
    cx: &'f Context<'a>,
    search: &'f Search<'a>,
    uses: Uses<'a>,
    known: FxHashMap<(&'a str, Place<'a>, Carrier<'a>), StageId>,
    /// The stage that is being followed, and its module.
    current: Option<StageId>,
    module: &'a Module<'a>,
    /// Where values meet, by the stage that they flow into and the code that brings them together.
    meetings: FxHashMap<(StageId, Place<'a>), Meeting<'a>>,
}

/// Values that flow into one stage. Unless each has the objects at `path`, that stage is mixed.
struct Meeting<'a> {
    parts: Vec<Node<'a>>,
    path: Vec<Step>,
}

impl<'a> Flow<'_, 'a> {
    fn follow_all(&mut self) {
        let budget = search_budget();
        let mut next = 0;
        while let Some(stage) = self.uses.stages.get(next) {
            let (place, carrier) = (stage.place, stage.carrier.clone());
            self.current = Some(next);
            self.module = stage.module;
            match place {
                Place::Code(value) if budget.spend(1 + carrier.path.len()).is_err() => {
                    return self.uses.escapes.push(Escape {
                        value,
                        how: How::TooFar,
                        stage: next,
                    });
                }
                Place::Code(value) => self.follow_code(value.with_wrappers(), &carrier),
                Place::Declaration(symbol) => self.follow_declaration(symbol, &carrier),
            }
            next += 1;
        }
    }

    /// Records that the current stage flows on to a place.
    fn reach(&mut self, module: &'a Module<'a>, place: Place<'a>, carrier: Carrier<'a>) -> StageId {
        let new = self.uses.stages.len();
        let id = *self
            .known
            .entry((module.folder, place, carrier.clone()))
            .or_insert(new);
        if id == new {
            if let Place::Code(code) = place {
                self.uses
                    .reached
                    .entry(code.unwrapped())
                    .or_default()
                    .push(id);
            }
            self.uses.stages.push(Stage {
                module,
                place,
                carrier,
                previous: self.current,
                next: Vec::new(),
                is_mixed: false,
            });
        }
        if let Some(current) = self.current {
            self.uses.stages[current].next.push(id);
        }
        id
    }

    /// The same for an expression of the current module.
    fn pass(&mut self, code: Node<'a>, carrier: Carrier<'a>) -> StageId {
        self.reach(self.module, Place::Code(code), carrier)
    }

    /// Records that some values meet at `place` and flow into a stage. False if that was known.
    fn meet(
        &mut self,
        stage: StageId,
        place: Place<'a>,
        parts: impl Iterator<Item = Node<'a>>,
        path: &[Step],
    ) -> bool {
        if self.meetings.contains_key(&(stage, place)) {
            return false;
        }
        self.meetings.insert(
            (stage, place),
            Meeting {
                parts: parts.collect(),
                path: path.to_vec(),
            },
        );
        true
    }

    fn escape(&mut self, value: Node<'a>, how: How<'a>) {
        if let Some(stage) = self.current
            && !self.uses.stages[stage].carrier.is_blind
        {
            self.uses.escapes.push(Escape { value, how, stage });
        }
    }

    fn read(&mut self, node: Node<'a>, attribute: String, key: &Key<'a>) {
        if let Some(stage) = self.current {
            self.uses.reads.push(Read {
                module: self.module,
                node,
                attribute,
                key: key.clone(),
                stage,
            });
        }
    }

    /// Marks each stage that other values flow into, and all that follows from those.
    fn mark_mixed(&mut self) {
        let stages = &self.uses.stages;
        let mut pending: Vec<StageId> = (0..stages.len())
            .filter(|stage| stages[*stage].is_mixed)
            .collect();
        for ((stage, _), meeting) in &self.meetings {
            if !meeting
                .parts
                .iter()
                .all(|part| self.holds_only_objects(*part, &meeting.path))
            {
                pending.push(*stage);
            }
        }
        while let Some(id) = pending.pop() {
            let stage = &mut self.uses.stages[id];
            stage.is_mixed = true;
            pending.append(&mut stage.next);
        }
    }

    fn holds_only_objects(&self, code: Node<'a>, path: &[Step]) -> bool {
        // An empty map holds no objects, but `{}` in the place of one is an object of another kind.
        let is_other_object = path.is_empty() && code.unwrapped().kind() == Kind::Object;
        path::is_nothing(code) && !is_other_object
            || self
                .uses
                .carriers_at(code)
                .any(|carrier| carrier.path == path)
    }
}
