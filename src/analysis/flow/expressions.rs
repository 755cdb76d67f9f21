//! Follows an expression that holds the objects outwards, to whatever consumes it.

use super::functions::Handling;
use super::uses::StageId;
use super::{Carrier, Flow, How, Join, Key, Place, Step, functions, picked_key, reads_field_of};
use crate::analysis::{is_same_code, origins};
use crate::model::Binder;
use crate::syntax::{BinaryOp, Expr, Kind, Node};

impl<'a> Flow<'_, 'a> {
    pub(super) fn follow_code(&mut self, value: Node<'a>, carrier: &Carrier<'a>) {
        let Some(user) = value.parent() else { return };
        match (user.kind(), user.expr()) {
            (_, Expr::Attribute { .. } | Expr::Index { .. }) if user.target() == Some(value) => {
                self.follow_step(value, user, carrier)
            }
            (_, Expr::Splat { source, each }) if source == value => {
                self.follow_splat(user, each, carrier)
            }
            (_, Expr::Splat { .. }) => {
                self.pass(user, carrier.inside(Step::Element));
            }
            (_, Expr::Call { .. }) => self.follow_call(value, user, carrier),
            (_, Expr::Conditional { condition, yes, no }) if condition != value => {
                self.join(user, &[yes, no], carrier)
            }
            (
                _,
                Expr::Binary {
                    op: BinaryOp::Equal | BinaryOp::NotEqual,
                    left,
                    right,
                },
            ) => {
                let other = if left == value { right } else { left };
                if !carrier.is_vacant(other) {
                    self.escape(value, How::Compared(user));
                }
            }
            (Kind::For | Kind::ForDirective, _) => self.follow_loop(value, user, carrier),
            (Kind::Tuple, _) => {
                let list = self.pass(user, carrier.without_keys().inside(Step::Element));
                self.meet(list, Place::Code(user), user.children(), &carrier.path);
            }
            (Kind::Entry, _) if user.value() == value => self.follow_entry(user, carrier),
            (Kind::Argument, _) => self.follow_argument(user, carrier),
            _ => self.escape(value, How::Whole),
        }
    }

    /// An attribute, an index, or a call that does the same.
    fn follow_step(&mut self, value: Node<'a>, step: Node<'a>, carrier: &Carrier<'a>) {
        let name = picked_key(step).and_then(|key| self.constant_key(key));
        let result = match (carrier.path.first(), name) {
            (None, name) if carrier.is_blind => {
                if let Some(name) = name {
                    self.read(step, name, &Key::Lost);
                }
                self.pass(step, carrier.clone())
            }
            (None, Some(name)) => return self.read(step, name, &carrier.key),
            (None, None) => return self.escape(value, How::ComputedName(step)),
            (Some(Step::Attribute(own)), Some(name)) if *own != name => return,
            (Some(Step::Attribute(_)), Some(_)) if fallback_of(step).is_some() => {
                self.pass(step, carrier.attribute().without_keys())
            }
            (Some(Step::Attribute(_)), Some(_)) => self.pass(step, carrier.attribute()),
            (Some(_), _) if fallback_of(step).is_some() => {
                self.pass_element(step, &carrier.without_keys(), Key::Lost)
            }
            (Some(_), _) => self.pass_element(step, carrier, Key::Picked(step)),
        };
        if let Some(fallback) = fallback_of(step)
            && !carrier.is_blind
        {
            self.meet(
                result,
                Place::Code(step),
                [fallback].into_iter(),
                &carrier.path[1..],
            );
        }
    }

    /// Passes any one element of a collection on to some code.
    pub(super) fn pass_element(
        &mut self,
        code: Node<'a>,
        collection: &Carrier<'a>,
        key: Key<'a>,
    ) -> StageId {
        let element = self.pass(code, collection.element(key).unwrap_or_else(Carrier::blind));
        self.meet_other_attributes(element, collection);
        element
    }

    /// Whatever takes any element of an object gets its other attributes too.
    fn meet_other_attributes(&mut self, stage: StageId, collection: &Carrier<'a>) {
        match (collection.path.first(), collection.literal) {
            (Some(Step::Attribute(_)), Some(object)) => {
                self.meet(
                    stage,
                    Place::Code(object),
                    object.children().map(Node::value),
                    &collection.path[1..],
                );
            }
            (Some(Step::Attribute(_)), None) => self.uses.stages[stage].is_mixed = true,
            _ => {}
        }
    }

    /// The name in an attribute or an index, if no input can change it.
    fn constant_key(&self, key: Node<'a>) -> Option<String> {
        if key.kind() == Kind::Name {
            return Some(key.name().to_owned());
        }
        self.cx.generic_value_in(self.module, key).to_text()
    }

    fn follow_splat(&mut self, splat: Node<'a>, each: Node<'a>, carrier: &Carrier<'a>) {
        let element = each.traversal_root();
        if matches!(carrier.key, Key::Values(_))
            && each.target() == Some(element)
            && let Some(name) = each.step_name()
        {
            self.read(splat, name.into_owned(), &carrier.key);
        } else if carrier.is_list() {
            self.pass_element(element, carrier, Key::Lost);
        } else {
            // A splat takes any other value as a list of one.
            self.pass(element, carrier.detached());
        }
    }

    fn follow_call(&mut self, value: Node<'a>, call: Node<'a>, carrier: &Carrier<'a>) {
        let Expr::Call {
            name,
            arguments,
            expands_last,
        } = call.expr()
        else {
            return;
        };
        let arguments: Vec<Node<'a>> = arguments.collect();
        let is_first = arguments.first() == Some(&value);
        let is_expanded = expands_last && arguments.last() == Some(&value);
        let is_collection = !carrier.is_object();
        match functions::handling(name) {
            Handling::Unites if is_expanded && carrier.path.len() > 1 => {
                self.follow_expanded(call, &arguments, carrier)
            }
            _ if is_expanded => self.follow_observer(value, call),
            Handling::Tests => {}
            Handling::Counts | Handling::ListsKeys if is_collection => {}
            Handling::Passes => {
                self.pass(call, carrier.clone());
            }
            Handling::Picks if is_first => self.follow_step(value, call, carrier),
            Handling::TakesOnly if is_collection => {
                self.pass_element(call, carrier, Key::Lost);
            }
            Handling::ListsElements if carrier.is_map() && name == "values" => {
                self.pass(call, Carrier::values_of_map(call));
            }
            Handling::ListsElements | Handling::Flattens if is_collection => {
                self.follow_listing(call, carrier)
            }
            Handling::Unites if !is_collection && !expands_last => {
                self.follow_merge(value, call, carrier)
            }
            Handling::Unites | Handling::Chooses if is_collection || name == "try" => {
                self.join(call, &arguments, carrier)
            }
            _ => self.follow_observer(value, call),
        }
    }

    /// Goes on in the result of a function that is not understood, to find reads that may be of the objects.
    fn follow_observer(&mut self, value: Node<'a>, call: Node<'a>) {
        self.escape(value, How::Function(call));
        self.pass(call, Carrier::blind());
    }

    /// `merge(maps...)` or `concat(lists...)`.
    fn follow_expanded(&mut self, call: Node<'a>, arguments: &[Node<'a>], carrier: &Carrier<'a>) {
        let result = self.pass_element(call, &carrier.without_keys(), Key::Lost);
        let others = &arguments[..arguments.len() - 1];
        self.meet(
            result,
            Place::Code(call),
            others.iter().copied(),
            &carrier.path[1..],
        );
        if functions::converts(call) {
            self.uses.joins.push(Join {
                module: self.module,
                node: call,
                parts: arguments.to_vec(),
                carrier: carrier.without_keys(),
                result,
            });
        }
    }

    /// A function that makes a list of a collection's elements.
    fn follow_listing(&mut self, call: Node<'a>, carrier: &Carrier<'a>) {
        let Some(mut element) = carrier.element(Key::Lost) else {
            return;
        };
        while call.name() == "flatten"
            && element.is_list()
            && let Some(inner) = element.element(Key::Lost)
        {
            element = inner;
        }
        let list = self.pass(call, element.inside(Step::Element));
        self.meet_other_attributes(list, carrier);
    }

    /// An object stays itself when attributes are added, unless a later argument sets the field.
    fn follow_merge(&mut self, object: Node<'a>, call: Node<'a>, carrier: &Carrier<'a>) {
        self.escape(object, How::Merged);
        let field = &self.search.field;
        // The result, and so the field, takes the mark of any argument.
        let mut others = call
            .children()
            .skip(1)
            .filter(|other| !other.encloses(object));
        let mut is_intact =
            !others.any(|other| self.cx.generic_value_in(self.module, other).marks.sensitive);
        for later in object.later_siblings() {
            if later.unwrapped().kind() == Kind::Object && later.unwrapped().entry(field).is_some()
            {
                return;
            }
            match origins::lacks_key(self.cx, self.module, later, field) {
                Some(proof) => proof.add_to(&mut self.uses.marks),
                None => is_intact = false,
            }
        }
        let merged = self.pass(
            call,
            if is_intact {
                carrier.clone()
            } else {
                carrier.without_keys()
            },
        );
        self.uses.stages[merged].is_mixed = true;
    }

    /// The result is one of the parts, or has the elements of all of them.
    fn join(&mut self, node: Node<'a>, parts: &[Node<'a>], carrier: &Carrier<'a>) {
        let mut joined = if carrier.is_map() {
            carrier.clone()
        } else {
            carrier.without_keys()
        };
        if parts.len() > 1 {
            joined.literal = None;
        }
        let result = self.pass(node, joined);
        if self.meet(
            result,
            Place::Code(node),
            parts.iter().copied(),
            &carrier.path,
        ) && !carrier.is_blind
        {
            self.uses.joins.push(Join {
                module: self.module,
                node,
                parts: parts.to_vec(),
                carrier: carrier.clone(),
                result,
            });
        }
    }

    fn follow_loop(&mut self, value: Node<'a>, owner: Node<'a>, carrier: &Carrier<'a>) {
        let (Some(parts), Some(element)) = (owner.as_loop(), Binder::of_value(owner)) else {
            return;
        };
        if value == parts.value {
            let result = match parts.key {
                None => carrier.inside(Step::Element),
                Some(_) if parts.groups => carrier.inside(Step::Element).inside(Step::Entry),
                Some(key) if self.is_own_key(owner, key, carrier) => Carrier::map_at(&[]),
                Some(_) => carrier.inside(Step::Entry),
            };
            self.pass(owner, result);
        } else if value != parts.collection {
            self.escape(value, How::Whole);
        } else if carrier.is_object() {
            self.escape(value, How::Iterated);
        } else {
            let counts =
                Binder::of_key(owner).is_some_and(|position| position.uses().next().is_some());
            let collection = loop_source(carrier, value, counts);
            for variable in element.uses() {
                self.pass_element(variable, &collection, Key::Loop(owner));
            }
        }
    }

    /// Whether a `for` files an object under the key that it had.
    fn is_own_key(&self, owner: Node<'a>, key: Node<'a>, carrier: &Carrier<'a>) -> bool {
        match carrier.key {
            Key::Loop(own) if own == owner => {
                Binder::of_key(owner).is_some_and(|old_key| old_key.is_named_by(key))
                    || Binder::of_value(owner)
                        .is_some_and(|object| reads_field_of(key, object, &self.search.field))
            }
            Key::Picked(step) => picked_key(step).is_some_and(|own| is_same_code(own, key)),
            _ => false,
        }
    }

    /// The value is that of an entry in an object literal.
    fn follow_entry(&mut self, entry: Node<'a>, carrier: &Carrier<'a>) {
        let Some(object) = entry.parent() else { return };
        if carrier.is_object() && self.search.map_literals.contains(&object) {
            return;
        }
        match entry.key() {
            Some(name) if object.children().all(|other| other.key().is_some()) => {
                // Of two entries with one key, the last wins.
                if object.entry(&name) == Some(entry) {
                    let inside = carrier.inside(Step::Attribute(name.into_owned()));
                    self.pass(
                        object,
                        Carrier {
                            literal: Some(object),
                            ..inside
                        },
                    );
                }
            }
            _ => {
                let map = self.pass(object, carrier.without_keys().inside(Step::Entry));
                self.meet(
                    map,
                    Place::Code(object),
                    object.children().map(Node::value),
                    &carrier.path,
                );
            }
        }
    }

    /// The uses of `each`, or of the iterator of a `dynamic` block.
    pub(super) fn follow_iterators(&mut self, iterators: &[Node<'a>], collection: &Carrier<'a>) {
        for &iterator in iterators {
            let step = iterator.next_step();
            match (step, step.and_then(Node::step_name).as_deref()) {
                _ if collection.is_object() => self.escape(iterator, How::Iterated),
                (_, Some("key")) => {}
                (Some(step), Some(_)) => {
                    self.pass_element(step, collection, Key::Iterator(iterator));
                }
                _ => {
                    let element = collection.element(Key::Lost).unwrap_or_else(Carrier::blind);
                    let whole = self.pass(
                        iterator,
                        element.inside(Step::Attribute("value".to_owned())),
                    );
                    self.meet_other_attributes(whole, collection);
                }
            }
        }
    }

    pub(super) fn follow_dynamic(
        &mut self,
        block: Node<'a>,
        collection: Node<'a>,
        carrier: &Carrier<'a>,
    ) {
        let iterators: Vec<Node<'a>> = Binder::of_dynamic(block)
            .into_iter()
            .flat_map(Binder::uses)
            .collect();
        let counts = iterators.iter().any(|iterator| {
            iterator.next_step().and_then(Node::step_name).as_deref() != Some("value")
        });
        self.follow_iterators(&iterators, &loop_source(carrier, collection, counts));
    }
}

/// The third argument of `lookup`.
fn fallback_of(step: Node<'_>) -> Option<Node<'_>> {
    if step.kind() == Kind::Call {
        step.child(3)
    } else {
        None
    }
}

/// A loop over `values(M)` that does not use the position can run over `M` instead.
fn loop_source<'a>(
    carrier: &Carrier<'a>,
    collection: Node<'a>,
    uses_position: bool,
) -> Carrier<'a> {
    if carrier.key == Key::Values(collection.unwrapped()) && !uses_position {
        Carrier::map_at(&[])
    } else {
        carrier.clone()
    }
}
