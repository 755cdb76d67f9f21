//! Requires that each entry that goes into the map repeats its key, and notes where it sets the field.

use super::field_search::{Doubt, FieldSearch};
use crate::analysis::flow::{
    Carrier, Key, Place, Step, functions, picked_key, reads_field_of, types,
};
use crate::analysis::origins::{Reach, Reason};
use crate::analysis::{is_same_code, keyed_maps, origins};
use crate::model::{Binder, Module, Symbol, SymbolKind};
use crate::syntax::{Expr, Kind, Node};

/// What happens to the field before anything reads it.
#[derive(Clone, Copy, PartialEq)]
pub enum Conversion {
    None,
    /// A variable's type makes a string of it.
    ToString,
}

/// The key that an entry is filed under.
#[derive(Clone, Copy)]
pub struct Filing<'a> {
    pub module: &'a Module<'a>,
    pub key: Node<'a>,
    pub conversion: Conversion,
}

impl<'a> FieldSearch<'_, 'a> {
    /// Traces the map, or a value that has it inside.
    pub fn trace(
        &mut self,
        module: &'a Module<'a>,
        value: Node<'a>,
        carrier: &Carrier<'a>,
        conversion: Conversion,
    ) {
        if carrier.is_map() {
            return self.trace_map(module, value, conversion);
        }
        let origins = origins::of(self.cx.project, module, value, self.path, Reach::Literals);
        for map in origins.written {
            self.trace_map(module, map.code, conversion);
        }
        for stop in origins.stops {
            match stop.reason {
                Reason::Null => {}
                _ if stop.rest == self.path => self.trace_name(module, stop.code, carrier),
                _ => self.refuse_opaque(stop.code),
            }
        }
    }

    /// Requires that an expression is a map whose entries repeat their keys.
    pub fn trace_map(&mut self, module: &'a Module<'a>, map: Node<'a>, conversion: Conversion) {
        if !self.search.map_literals.insert(map.unwrapped()) {
            return;
        }
        let origins = origins::of(
            self.cx.project,
            module,
            map,
            &[Step::Entry],
            Reach::Expression,
        );
        for join in origins.joins {
            self.search
                .map_literals
                .extend(join.parts.iter().map(|part| part.unwrapped()));
            if functions::converts(join.node) {
                self.unify(module, join.node, &join.parts, &Carrier::map_at(&[]));
            }
        }
        for entry in origins.written {
            if let Some(key) = entry.key {
                self.trace_entry(
                    Filing {
                        module,
                        key,
                        conversion,
                    },
                    entry.code.unwrapped(),
                );
            }
        }
        for stop in origins.stops {
            if stop.reason != Reason::Null {
                self.trace_name(module, stop.code, &Carrier::map_at(&[]));
            }
        }
    }

    /// Goes on in the declaration that some code names.
    fn trace_name(&mut self, module: &'a Module<'a>, code: Node<'a>, carrier: &Carrier<'a>) {
        match origins::declaration_named(self.cx.project, module, code) {
            Some((module, symbol))
                if types::discards(module, symbol, &carrier.path, self.field) =>
            {
                self.refuse_opaque(code)
            }
            Some((module, symbol)) => self.hold(module, symbol, carrier),
            None => self.doubts.push(Doubt::Untraced(code, carrier.clone())),
        }
    }

    fn trace_entry(&mut self, filing: Filing<'a>, entry: Node<'a>) {
        match entry.expr() {
            _ if entry.kind() == Kind::Object => self.trace_literal(filing, entry),
            _ if entry.kind() == Kind::Null => self.refuse_different(filing, entry, "is null"),
            Expr::Call {
                name: "merge",
                arguments,
                expands_last: false,
            } => self.trace_merged(filing, entry, arguments.collect()),
            _ if self.trace_loop_element(filing, entry)
                || self.trace_picked(filing, entry)
                || self.trace_local(filing, entry) => {}
            _ => self.refuse_opaque(entry),
        }
    }

    fn trace_literal(&mut self, filing: Filing<'a>, object: Node<'a>) {
        let Some(member) = object.entry(self.field) else {
            return self.refuse_different(filing, object, &format!("has no `{}`", self.field));
        };
        if member.later_siblings().any(|later| later.key().is_none()) {
            return self.refuse_opaque(object);
        }
        self.prove(filing, member.value());
        for member in object.children() {
            if member.key().as_deref() == Some(self.field) {
                self.removals.push(member);
            }
        }
    }

    /// The field comes from the last argument of `merge` that may have it.
    fn trace_merged(&mut self, filing: Filing<'a>, call: Node<'a>, mut parts: Vec<Node<'a>>) {
        while let Some(part) = parts.pop() {
            if !self.lacks_field(filing.module, part) {
                self.trace_entry(filing, part.unwrapped());
                for earlier in parts {
                    self.doubts.push(Doubt::Kept(filing.module, earlier));
                }
                return;
            }
        }
        self.refuse_opaque(call);
    }

    /// An entry that a `for` takes from another collection.
    fn trace_loop_element(&mut self, filing: Filing<'a>, entry: Node<'a>) -> bool {
        let Some(owner) = filing.key.parent() else {
            return false;
        };
        let (Some(parts), Some(element)) = (owner.as_loop(), Binder::of_value(owner)) else {
            return false;
        };
        if !element.is_named_by(entry) {
            return false;
        }
        if Binder::of_key(owner).is_some_and(|old_key| old_key.is_named_by(filing.key)) {
            self.trace_inner(filing, parts.collection);
            return true;
        }
        if reads_field_of(filing.key, element, self.field) {
            self.trace_refiled(filing, parts.collection, entry);
            return true;
        }
        false
    }

    /// An entry that is picked from another map under the same key.
    fn trace_picked(&mut self, filing: Filing<'a>, entry: Node<'a>) -> bool {
        let is_same_key = match filing.key.parent().and_then(Node::key) {
            Some(name) => entry.step_name() == Some(name),
            None => {
                entry.kind() == Kind::Index
                    && picked_key(entry).is_some_and(|own| is_same_code(own, filing.key))
            }
        };
        match entry.target() {
            Some(map) if is_same_key && Symbol::named_by(entry).is_none() => {
                self.trace_inner(filing, map);
                true
            }
            _ => false,
        }
    }

    /// A map inside a traced expression may have reads there, which no declaration leads to.
    fn trace_inner(&mut self, filing: Filing<'a>, map: Node<'a>) {
        // Those reads come before any conversion.
        self.trace_map(filing.module, map, Conversion::None);
        self.follow(filing.module, Place::Code(map), Carrier::map_at(&[]));
    }

    /// An entry that is filed under its field needs that field, unless it comes from such a map itself.
    fn trace_refiled(&mut self, filing: Filing<'a>, collection: Node<'a>, entry: Node<'a>) {
        let project = self.cx.project;
        let [map] = collection
            .unwrapped()
            .call("values")
            .unwrap_or([collection]);
        if let Some((module, symbol)) =
            origins::declaration_named(project, filing.module, map.unwrapped())
            && keyed_maps::repeats_key(project, module, symbol, self.field)
        {
            return self.trace_map(filing.module, map, Conversion::None);
        }
        self.prove(filing, filing.key);
        self.doubts.push(Doubt::Kept(filing.module, entry));
    }

    /// An entry that is written out as a local of its own.
    fn trace_local(&mut self, filing: Filing<'a>, entry: Node<'a>) -> bool {
        let (Some(member), Some((module, local))) = (
            filing.key.parent(),
            origins::declaration_named(self.cx.project, filing.module, entry),
        ) else {
            return false;
        };
        let objects = module.own_values(local);
        if member.key().is_none()
            || local.kind != SymbolKind::Local
            || objects
                .iter()
                .any(|object| object.unwrapped().kind() != Kind::Object)
        {
            return false;
        }
        for object in objects {
            self.trace_literal(
                Filing {
                    conversion: Conversion::None,
                    ..filing
                },
                object.unwrapped(),
            );
        }
        self.follow(
            module,
            Place::Declaration(local),
            Carrier::object(Key::Picked(member)),
        );
        true
    }
}
