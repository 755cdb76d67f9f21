//! The reads of one attribute of a block, of a variable's value or of a module's outputs.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::flow::types::Effect;
use super::flow::{
    Carrier, Holder, How, Place, Search, Start, Step, Uses, functions, picked_key, types,
};
use super::{Context, flow};
use crate::model::{Module, Symbol, SymbolKind, TestRun, builtin_uses};
use crate::syntax::{Kind, Location, Node};

#[derive(Default)]
pub struct Reads<'a> {
    /// The reads of the attribute that get nothing else, and so can be rewritten.
    pub of_field: Vec<Read<'a>>,
    /// The same for the attributes beside it.
    pub of_others: Vec<Read<'a>>,
    /// Every read that may be of the attribute, beyond an escape too.
    pub possible: Vec<Node<'a>>,
    /// Where the attribute may be seen in a way that cannot be rewritten.
    pub escapes: Vec<Escape<'a>>,
    /// Where Terraform converts the objects to one type.
    pub conversions: Vec<Node<'a>>,
    /// Where the objects pass through a function, a conditional, a variable or an output.
    pub detours: Vec<Node<'a>>,
}

#[derive(Clone, Copy)]
pub struct Read<'a> {
    /// The step, or the `lookup` call, that gives the attribute's value.
    pub node: Node<'a>,
    /// The name or the string that picks the attribute.
    pub name: Node<'a>,
}

impl Read<'_> {
    /// Whether only the elements of the value are used, so that its own type does not matter.
    pub fn is_taken_apart(&self) -> bool {
        let value = self.node;
        let Some(user) = value.consumer() else {
            return false;
        };
        if let Some(step) = value.next_step() {
            // A splat wraps the whole value in a list.
            return step.modern_kind() != Kind::Splat;
        }
        if user.name() == "lookup" && user.child(1) == Some(value.with_wrappers()) {
            // A map converts the default to the type of its elements.
            return user
                .child(3)
                .is_none_or(|default| default.string().is_some());
        }
        user.as_loop()
            .is_some_and(|parts| parts.collection == value.with_wrappers())
    }
}

#[derive(Clone, Copy)]
pub struct Escape<'a> {
    pub at: Node<'a>,
    /// The reference whose value gets there.
    pub reference: Node<'a>,
}

impl<'a> Reads<'a> {
    /// The reads of a field of the objects at a path from a variable's value, or from one instance of a block.
    /// The error is where a file that cannot be read may have another.
    pub fn of(
        cx: &Context<'a>,
        module: &'a Module<'a>,
        symbol: Symbol<'a>,
        path: &[Step],
        field: &str,
    ) -> Result<Self, Location> {
        let mut starts = references_to(cx, module, symbol, path)?;
        for own in builtin_uses(module.definitions(symbol), "self") {
            starts.push(start(module, own, path));
        }
        for action in module.actions_of(symbol) {
            let callers = builtin_uses(module.definitions(action), "caller");
            starts.extend(
                callers
                    .into_iter()
                    .map(|caller| start(module, caller, path)),
            );
        }
        Self::find(cx, Search::new(field, starts))
    }

    /// The reads of an output in the callers and the tests of a module.
    pub fn of_output(
        cx: &Context<'a>,
        module: &'a Module<'a>,
        name: &str,
    ) -> Result<Self, Location> {
        let mut starts = Vec::new();
        for call in &cx.project.callers(module).calls {
            starts.extend(references_to(cx, call.caller, call.symbol, &[])?);
        }
        for result in cx
            .project
            .runs_of(module)
            .into_iter()
            .flat_map(TestRun::results)
        {
            starts.push(start(module, result, &[]));
        }
        let mut reads = Self::find(cx, Search::new(name, starts))?;
        for outputs in cx.project.dependency_outputs(module) {
            reads.add_dependency(outputs.code, outputs.is_ambiguous, name)?;
        }
        Ok(reads)
    }

    /// Terragrunt's `dependency.NAME.outputs`, or the mock of it.
    fn add_dependency(
        &mut self,
        outputs: Node<'a>,
        is_ambiguous: bool,
        output: &str,
    ) -> Result<(), Location> {
        let file = outputs.file();
        if file.error().is_some() {
            return file
                .mention(output)
                .map_or(Ok(()), |span| Err(file.locate(span)));
        }
        let is_mock = outputs
            .parent()
            .is_some_and(|outer| outer.name() == "mock_outputs");
        let lookup = outputs
            .consumer()
            .filter(|call| call.name() == "lookup" && call.child(1) == Some(outputs));
        let read = match outputs.next_step().or(lookup) {
            _ if is_mock && outputs.kind() == Kind::Object => {
                let Some(entry) = outputs.entry(output) else {
                    return Ok(());
                };
                entry.child(0).map(|name| Read { node: entry, name })
            }
            Some(node) => picked_key(node).map(|name| Read { node, name }),
            None => None,
        };
        match read.map(|read| (read, read.name.string().unwrap_or(read.name.name().into()))) {
            Some((read, name)) if matches!(read.name.kind(), Kind::Name | Kind::String) => {
                if name != output {
                    return Ok(());
                }
                if is_ambiguous {
                    return Err(read.node.location());
                }
                self.of_field.push(read);
                self.possible.extend((!is_mock).then_some(read.node));
            }
            _ => self.add_escape(outputs, &[]),
        }
        Ok(())
    }

    /// All the code that may see the attribute: its reads, and the references that escape.
    pub fn observers(&self) -> Vec<Node<'a>> {
        let escaping = self.escapes.iter().map(|escape| escape.reference);
        self.possible.iter().copied().chain(escaping).collect()
    }

    fn find(cx: &Context<'a>, search: Search<'a>) -> Result<Self, Location> {
        let uses = search.run(cx);
        let mut reads = Self::default();
        for escape in &uses.escapes {
            match &escape.how {
                How::Unreadable(place) => return Err(place.clone()),
                How::ComputedName(step) => reads.add_escape(*step, &uses.trail_to_escape(escape)),
                _ => reads.add_escape(escape.value, &uses.trail_to_escape(escape)),
            }
        }
        for join in &uses.joins {
            reads.detours.push(join.node);
            if functions::converts(join.node) {
                reads.conversions.push(join.node);
                if uses.is_mixed(join) {
                    reads.add_escape(join.node, &uses.trail_to_join(join));
                }
            }
        }
        for holder in &uses.holders {
            reads.add_holder(cx, holder, &search, &uses);
        }
        reads.add_reads(&uses, &search.field);
        Ok(reads)
    }

    fn add_escape(&mut self, at: Node<'a>, trail: &[Node<'a>]) {
        self.escapes.push(Escape {
            at,
            reference: trail.first().copied().unwrap_or(at),
        });
    }

    /// A type names the attributes, and callers elsewhere may read those of a published output.
    fn add_holder(
        &mut self,
        cx: &Context<'a>,
        holder: &Holder<'a>,
        search: &Search<'a>,
        uses: &Uses<'a>,
    ) {
        let Holder { module, symbol, .. } = *holder;
        let (SymbolKind::Variable | SymbolKind::Output, Some(declaration)) =
            (symbol.kind, module.declaration(symbol))
        else {
            return;
        };
        self.detours.push(declaration);
        let effects = types::effects(module, symbol, &holder.carrier.path, &search.field);
        if cx.project.has_unseen_caller(module)
            || effects
                .iter()
                .any(|(_, effect)| !matches!(effect, Effect::Keeps))
        {
            let trail = uses.trail_to_holder(holder);
            self.add_escape(trail.last().copied().unwrap_or(declaration), &trail);
        }
    }

    fn add_reads(&mut self, uses: &Uses<'a>, field: &str) {
        let mut seen = FxHashSet::default();
        for read in &uses.reads {
            let is_field = read.attribute == field;
            let name = picked_key(read.node).map(Node::unwrapped);
            match name {
                Some(name)
                    if uses.is_certain(read)
                        && matches!(name.kind(), Kind::Name | Kind::String) =>
                {
                    let list = if is_field {
                        &mut self.of_field
                    } else {
                        &mut self.of_others
                    };
                    if seen.insert(read.node) {
                        list.push(Read {
                            node: read.node,
                            name,
                        });
                    }
                }
                _ if is_field => self.add_escape(read.node, &uses.trail_to_read(read)),
                _ if !uses.is_past_escape(read) => self.detours.push(read.node),
                _ => {}
            }
            if is_field {
                self.possible.push(read.node);
            }
        }
        // Edits nest outwards, so inner reads come after those around them.
        self.of_field.sort_by_key(|read| {
            (
                read.node.file().path(),
                read.node.span().start,
                Reverse(read.node.span().end),
            )
        });
    }
}

pub(super) fn start<'a>(module: &'a Module<'a>, code: Node<'a>, path: &[Step]) -> Start<'a> {
    Start {
        module,
        place: Place::Code(code),
        carrier: Carrier::keyless(path),
    }
}

/// A start at each reference to a declaration. The path is from one instance of it.
fn references_to<'a>(
    cx: &Context<'a>,
    module: &'a Module<'a>,
    symbol: Symbol<'a>,
    path: &[Step],
) -> Result<Vec<Start<'a>>, Location> {
    let path = [
        Step::to_instance(module.repetition(symbol)).as_slice(),
        path,
    ]
    .concat();
    let references = flow::value_references(cx, module, symbol)?;
    Ok(references
        .into_iter()
        .map(|reference| start(module, reference, &path))
        .collect())
}
