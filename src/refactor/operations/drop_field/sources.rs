//! Traces the map backwards, to each literal that sets the field.

use super::carrier::{Carrier, Key, picked_key};
use super::flow::{Doubt, Flow};
use super::proof::Naming;
use super::uses::is_variable;
use crate::change::{Refusal, RefusalCode};
use crate::model::{Module, Repetition, Role, Symbol, SymbolKind};
use crate::refactor::facts::maps::{alternatives, repeats_key};
use crate::refactor::facts::nested_maps::Level;
use crate::syntax::{Kind, Node};

impl<'a> Flow<'_, 'a> {
    /// Requires that an expression is a map whose entries repeat their keys. `converts` is set where a
    /// type makes a string of the field before anything reads it.
    pub fn trace(&mut self, module: &'a Module<'a>, map: Node<'a>, converts: bool) {
        let map = map.bare();
        if !self.traced.insert(map) || map.kind() == Kind::Null {
            return;
        }
        if let Some(parts) = alternatives(map) {
            if map.kind() == Kind::Conditional || matches!(map.name(), "coalesce" | "tomap") {
                self.unify(module, map, &parts, &Carrier::Map);
            }
            return parts
                .into_iter()
                .for_each(|part| self.trace(module, part, converts));
        }
        if map.kind() == Kind::Object {
            for (key, entry) in map
                .children()
                .filter_map(|it| Some((it.child(0)?, it.value())))
            {
                self.trace_entry(
                    Naming {
                        module,
                        key,
                        converts,
                    },
                    entry,
                );
            }
            return;
        }
        if let Some((key, parts)) = map
            .as_loop()
            .and_then(|it| Some((it.key.filter(|_| !it.groups)?, it)))
        {
            return self.trace_entry(
                Naming {
                    module,
                    key,
                    converts,
                },
                parts.value,
            );
        }
        match self.source_of(module, map) {
            Some((module, symbol)) if self.is_discarded(module, symbol, &Carrier::Map) => {
                self.opaque(map)
            }
            Some((module, symbol)) => self.hold(module, symbol, Carrier::Map),
            None => self.doubts.push(Doubt::Untraced(map)),
        }
    }

    /// Traces the map, or a value that has it inside.
    pub fn trace_as(
        &mut self,
        module: &'a Module<'a>,
        value: Node<'a>,
        carrier: &Carrier<'a>,
        converts: bool,
    ) {
        let value = value.bare();
        let Some(first) = self.way.first().filter(|_| *carrier != Carrier::Map) else {
            return self.trace(module, value, converts);
        };
        match self.source_of(module, value) {
            Some((module, symbol)) if self.is_discarded(module, symbol, carrier) => {
                self.opaque(value)
            }
            Some((module, symbol)) => self.hold(module, symbol, carrier.clone()),
            None if first.parts(value).is_none() => self.doubts.push(Doubt::UntracedAround(value)),
            None => self.trace_along(module, value, self.way, converts),
        }
    }

    fn trace_along(
        &mut self,
        module: &'a Module<'a>,
        value: Node<'a>,
        way: &[Level],
        converts: bool,
    ) {
        let Some((level, rest)) = way.split_first() else {
            return self.trace(module, value, converts);
        };
        match level.parts(value) {
            Some(parts) => parts
                .into_iter()
                .for_each(|part| self.trace_along(module, part, rest, converts)),
            None => self.opaque(value),
        }
    }

    /// The variable, local or output that an expression names.
    fn source_of(
        &self,
        module: &'a Module<'a>,
        code: Node<'a>,
    ) -> Option<(&'a Module<'a>, Symbol<'a>)> {
        let role = self.cx.project.sources.role(code.file().path());
        let (symbol, named) = Symbol::starting_at(code.traversal_root())?;
        Symbol::named_by(named)?;
        match (symbol.kind, role) {
            (SymbolKind::Variable, Role::Configuration | Role::Test)
            | (SymbolKind::Local, Role::Configuration) => {
                Some((module, module.resolve(symbol).filter(|_| named == code)?))
            }
            (SymbolKind::Module, Role::Configuration) => {
                let is_single = matches!(module.repetition(symbol), Repetition::Single);
                let instance = if is_single { named } else { named.next_step()? };
                let name = code
                    .step_name()
                    .filter(|_| code.target() == Some(instance))?;
                let callee = self.cx.project.callee(module, symbol)?;
                Some((
                    callee,
                    callee.resolve(Symbol::untyped(SymbolKind::Output, &name))?,
                ))
            }
            _ => None,
        }
    }

    fn trace_entry(&mut self, naming: Naming<'a>, entry: Node<'a>) {
        let entry = entry.bare();
        match entry.kind() {
            Kind::Object => self.trace_literal(naming, entry),
            Kind::Null => self.differs(naming, entry, "is null"),
            Kind::Call if entry.name() == "merge" => {
                let mut parts = alternatives(entry).unwrap_or_default().into_iter().rev();
                match parts.find(|part| !self.lacks_field(naming.module, *part)) {
                    Some(part) => self.trace_entry(naming, part),
                    None => self.opaque(entry),
                }
                self.doubts
                    .extend(parts.map(|earlier| Doubt::Kept(naming.module, earlier)));
            }
            _ if self.trace_element(naming, entry) || self.trace_local(naming, entry) => {}
            _ => self.opaque(entry),
        }
    }

    fn trace_literal(&mut self, naming: Naming<'a>, object: Node<'a>) {
        let Some(member) = object.entry(self.field) else {
            return self.differs(naming, object, &format!("has no `{}`", self.field));
        };
        if object
            .children()
            .skip_while(|it| *it != member)
            .any(|later| later.key().is_none())
        {
            return self.opaque(object);
        }
        self.prove(naming, member.value());
        let field = self.field;
        self.removals.extend(
            object
                .children()
                .filter(|it| it.key().is_some_and(|key| key == field)),
        );
    }

    /// An entry that is taken from another collection.
    fn trace_element(&mut self, naming: Naming<'a>, entry: Node<'a>) -> bool {
        let Naming {
            module,
            key,
            converts,
        } = naming;
        if let Some(parts) = key
            .parent()
            .and_then(Node::as_loop)
            .filter(|it| is_variable(entry, it.value_name))
        {
            if parts.key_name.is_some_and(|name| is_variable(key, name)) {
                self.trace_inner(module, parts.collection, converts);
                return true;
            }
            if self.is_field_of(key, parts.value_name) {
                self.trace_rekeyed(naming, parts.collection, entry);
                return true;
            }
        }
        let is_same_key = |step: &Node<'a>| match key.parent().and_then(Node::key) {
            Some(name) => step.step_name() == Some(name),
            None => {
                step.kind() == Kind::Index
                    && picked_key(*step).is_some_and(|own| own.same_code(key))
            }
        };
        let map = Some(entry)
            .filter(|it| Symbol::named_by(*it).is_none())
            .filter(is_same_key)
            .and_then(Node::target);
        map.inspect(|map| self.trace_inner(module, *map, converts))
            .is_some()
    }

    /// A map inside a traced expression may have reads there, which no holder leads to.
    fn trace_inner(&mut self, module: &'a Module<'a>, map: Node<'a>, converts: bool) {
        self.trace(module, map, converts);
        self.follow(module, map, Carrier::Map);
    }

    /// An entry that is filed under its field needs that field, unless it comes from such a map itself.
    fn trace_rekeyed(&mut self, naming: Naming<'a>, collection: Node<'a>, entry: Node<'a>) {
        let map = collection
            .bare()
            .call("values")
            .map_or(collection, |[map]| map)
            .bare();
        let source = self.source_of(naming.module, map);
        if source.is_some_and(|(module, symbol)| {
            repeats_key(self.cx.project, module, symbol, self.field)
        }) {
            return self.trace(naming.module, map, false);
        }
        self.prove(naming, naming.key);
        self.doubts.push(Doubt::Kept(naming.module, entry));
    }

    /// An entry that is written out as a local of its own.
    fn trace_local(&mut self, naming: Naming<'a>, entry: Node<'a>) -> bool {
        let member = naming.key.parent().filter(|member| member.key().is_some());
        let local = self
            .source_of(naming.module, entry)
            .filter(|(_, it)| it.kind == SymbolKind::Local);
        let Some((member, (module, local))) = member.zip(local) else {
            return false;
        };
        let objects: Vec<Node<'a>> = module
            .own_values(local)
            .into_iter()
            .map(Node::bare)
            .collect();
        if objects.iter().any(|object| object.kind() != Kind::Object) {
            return false;
        }
        objects.into_iter().for_each(|it| {
            self.trace_literal(
                Naming {
                    converts: false,
                    ..naming
                },
                it,
            )
        });
        self.hold(module, local, Carrier::Entry(Key::Picked(member)));
        true
    }

    pub fn opaque(&mut self, code: Node<'a>) {
        let reason = format!(
            "some entries are not written out, so their `{}` cannot be checked or dropped",
            self.field
        );
        let remedy = "write those entries out, or make this change by hand";
        self.refuse(
            Refusal::new(RefusalCode::NoValues, reason, remedy).at(code, "they come from here"),
        );
    }
}
