//! Follows an expression that carries entries outwards, to whatever consumes it.

use super::carrier::{Carrier, Key, picked_key};
use super::flow::{Flow, Read};
use crate::change::{Refusal, RefusalCode};
use crate::model::{Binder, Module, Symbol, SymbolKind};
use crate::syntax::{BinaryOp, Expr, ForExpr, Kind, Node};

impl<'a> Flow<'_, 'a> {
    pub fn follow(&mut self, module: &'a Module<'a>, node: Node<'a>, carrier: Carrier<'a>) {
        let node = node.dressed();
        let Some(parent) = node
            .parent()
            .filter(|_| self.followed.insert((node, carrier.clone())))
        else {
            return;
        };
        match (parent.kind(), parent.expr()) {
            (_, Expr::Attribute { .. } | Expr::Index { .. }) if parent.target() == Some(node) => {
                self.follow_step(module, parent, &carrier);
            }
            (_, Expr::Splat { source, each }) if source == node => {
                self.follow_splat(module, parent, each, carrier)
            }
            (_, Expr::Splat { .. }) => self.follow(module, parent, Carrier::list(&carrier)),
            (_, Expr::Call { .. }) => self.follow_call(module, parent, node, carrier),
            (_, Expr::Conditional { yes, no, .. }) => {
                self.unify(module, parent, &[yes, no], &carrier);
                self.follow_junction(module, parent, carrier);
            }
            (
                _,
                Expr::Binary {
                    op: BinaryOp::Equal | BinaryOp::NotEqual,
                    left,
                    right,
                },
            ) => {
                let other = if left == node { right } else { left };
                if !is_vacant(other, &carrier) {
                    self.escapes(parent, "is compared");
                }
            }
            (Kind::For | Kind::ForDirective, _) => self.follow_loop(module, parent, node, carrier),
            (Kind::Tuple, _) => self.follow(module, parent, Carrier::list(&carrier.mixed())),
            (Kind::Entry, _) => self.follow_member(module, parent, &carrier),
            (Kind::Argument, _) => self.follow_argument(module, parent, carrier),
            _ => self.escapes(node, "is used as one value"),
        }
    }

    /// An attribute, an index, or a call that does the same.
    pub fn follow_step(&mut self, module: &'a Module<'a>, step: Node<'a>, carrier: &Carrier<'a>) {
        let name = picked_key(step).and_then(|key| self.constant_key(module, key));
        match (carrier, name) {
            (Carrier::Entry(_), Some(name)) if name == self.field => {
                self.read(module, step, carrier)
            }
            (Carrier::Entry(_), Some(_)) => {}
            (Carrier::Attribute(own, _), Some(name)) if *own != name => {}
            (Carrier::Attribute(_, value), Some(_)) if step.kind() != Kind::Call => {
                self.follow(module, step, Carrier::clone(value));
            }
            _ => match carrier.element(Key::Picked(step)) {
                Some(element) if step.kind() == Kind::Call && step.child(3).is_some() => {
                    self.follow(module, step, element.mixed());
                }
                Some(element) => self.follow(module, step, element),
                None => self.escapes(step, "is indexed by a computed name"),
            },
        }
    }

    fn read(&mut self, module: &'a Module<'a>, node: Node<'a>, from: &Carrier<'a>) {
        if *from != Carrier::KEYLESS {
            return self.reads.push(Read {
                module,
                node,
                from: from.clone(),
            });
        }
        let reason = format!(
            "the whole object is passed on without its key, and `{}` is read there",
            self.field
        );
        let remedy = "pass the key along with the object, read it there, and run again";
        self.refuse(
            Refusal::new(RefusalCode::ValueEscapes, reason, remedy)
                .at(node, "no key is at hand here"),
        );
    }

    fn follow_splat(
        &mut self,
        module: &'a Module<'a>,
        splat: Node<'a>,
        each: Node<'a>,
        carrier: Carrier<'a>,
    ) {
        let start = each.traversal_root();
        let is_field =
            each.target() == Some(start) && each.step_name().is_some_and(|name| name == self.field);
        match carrier.element(Key::Lost).filter(|_| carrier.is_list()) {
            Some(_) if is_field && matches!(carrier, Carrier::Values(_)) => {
                self.read(module, splat, &carrier)
            }
            Some(element) => self.follow(module, start, element),
            // A splat takes any other value as a list of one.
            None => self.follow(module, start, carrier.detached()),
        }
    }

    /// The result is this value or another. Where it is the map, the others have to be such maps too.
    pub fn follow_junction(
        &mut self,
        module: &'a Module<'a>,
        junction: Node<'a>,
        carrier: Carrier<'a>,
    ) {
        if carrier != Carrier::Map {
            return self.follow(module, junction, carrier.mixed());
        }
        self.trace(module, junction, false);
        self.follow(module, junction, carrier);
    }

    fn follow_loop(
        &mut self,
        module: &'a Module<'a>,
        owner: Node<'a>,
        node: Node<'a>,
        carrier: Carrier<'a>,
    ) {
        let Some(parts) = owner.as_loop() else { return };
        if node != parts.collection {
            let result = match parts.key {
                None => Carrier::list(&carrier),
                Some(_) if parts.groups => Carrier::mapping(&Carrier::list(&carrier)),
                Some(key) if self.is_own_key(key, parts, &carrier) => Carrier::Map,
                Some(_) => Carrier::mapping(&carrier),
            };
            return self.follow(module, owner, result);
        }
        let counts = parts
            .key_name
            .is_some_and(|name| Binder { owner, name }.uses().next().is_some());
        let Some(element) = loop_source(&carrier, node, counts).element(Key::Loop(owner)) else {
            return self.escapes(node, "is iterated over");
        };
        for variable in (Binder {
            owner,
            name: parts.value_name,
        })
        .uses()
        {
            self.follow(module, variable, element.clone());
        }
    }

    /// Whether a `for` files an entry under the key that it had.
    fn is_own_key(&self, key: Node<'a>, parts: ForExpr<'a>, entry: &Carrier<'a>) -> bool {
        match entry {
            Carrier::Entry(Key::Loop(owner))
                if owner.as_loop().is_some_and(|it| it.value == parts.value) =>
            {
                parts.key_name.is_some_and(|name| is_variable(key, name))
                    || self.is_field_of(key, parts.value_name)
            }
            Carrier::Entry(Key::Picked(step)) => {
                picked_key(*step).is_some_and(|own| own.same_code(key))
            }
            _ => false,
        }
    }

    /// Whether `code` reads the field of a loop variable.
    pub fn is_field_of(&self, code: Node<'a>, variable: Node<'a>) -> bool {
        code.bare()
            .step_name()
            .is_some_and(|name| name == self.field)
            && code
                .bare()
                .target()
                .is_some_and(|target| is_variable(target, variable))
    }

    /// A use of `each`, or of the iterator of a `dynamic` block.
    pub fn follow_iterator(
        &mut self,
        module: &'a Module<'a>,
        iterator: Node<'a>,
        value: Option<Carrier<'a>>,
    ) {
        let step = iterator
            .next_step()
            .and_then(|step| Some((step, step.step_name()?)));
        match (step, value) {
            (Some((_, name)), Some(_)) if name == "key" => {}
            (Some((step, _)), Some(value)) => self.follow(module, step, value),
            (None, Some(value)) => {
                self.follow(module, iterator, Carrier::attribute("value", &value))
            }
            (_, None) => self.escapes(iterator, "is iterated over"),
        }
    }

    fn follow_member(&mut self, module: &'a Module<'a>, member: Node<'a>, carrier: &Carrier<'a>) {
        let Some(object) = member.parent() else {
            return;
        };
        // A literal that is traced as the map is followed as the map.
        if self.traced.contains(&object) && matches!(carrier, Carrier::Entry(_)) {
            return;
        }
        let name = member
            .key()
            .filter(|_| object.children().all(|it| it.key().is_some()));
        match name {
            Some(name) if object.entry(&name) != Some(member) => {}
            Some(name) => self.follow(module, object, Carrier::attribute(&name, carrier)),
            None => self.follow(module, object, Carrier::mapping(&carrier.mixed())),
        }
    }

    fn follow_argument(
        &mut self,
        module: &'a Module<'a>,
        argument: Node<'a>,
        carrier: Carrier<'a>,
    ) {
        // A var file or a Terragrunt file declares nothing of the module, and is only ever traced.
        let Some(block) = argument
            .enclosing(Kind::Block)
            .filter(|_| !argument.file().holds_values())
        else {
            return;
        };
        let owner = Symbol::declared_by(argument).or_else(|| Symbol::declared_by(block));
        match (owner.map(|it| (it, it.kind)), block.name(), argument.name()) {
            (Some((owner, SymbolKind::Local)), ..)
            | (Some((owner, SymbolKind::Output)), _, "value")
            | (Some((owner, _)), _, "for_each") => {
                let is_sole =
                    carrier == Carrier::Map || module.own_values(owner).into_iter().count() == 1;
                self.hold(
                    module,
                    owner,
                    if is_sole { carrier } else { carrier.mixed() },
                );
            }
            (Some((call, SymbolKind::Module)), ..) => {
                self.follow_input(module, call, argument, carrier)
            }
            (None, "dynamic", "for_each") => {
                self.follow_dynamic(module, block, argument.value(), &carrier)
            }
            (None, "import", "for_each") => {
                let uses = block
                    .descendants()
                    .filter(|it| it.kind() == Kind::Variable && it.name() == "each");
                uses.for_each(|each| {
                    self.follow_iterator(module, each, carrier.element(Key::Iterator(each)))
                });
            }
            (None, "variables", _) if self.traced.contains(&argument.value().bare()) => {}
            _ => self.escapes(
                argument.value(),
                &format!("is the value of `{}`", argument.name()),
            ),
        }
    }

    fn follow_dynamic(
        &mut self,
        module: &'a Module<'a>,
        block: Node<'a>,
        source: Node<'a>,
        carrier: &Carrier<'a>,
    ) {
        let uses: Vec<Node<'a>> = Binder::of_dynamic(block)
            .into_iter()
            .flat_map(Binder::uses)
            .collect();
        let is_value = |it: &Node<'a>| {
            it.next_step()
                .and_then(Node::step_name)
                .is_some_and(|name| name == "value")
        };
        let source = loop_source(carrier, source, !uses.iter().all(is_value));
        for iterator in uses {
            self.follow_iterator(module, iterator, source.element(Key::Iterator(iterator)));
        }
    }
}

/// A loop over `values(M)` that does not count can run over `M` instead.
fn loop_source<'a>(carrier: &Carrier<'a>, collection: Node<'a>, counts: bool) -> Carrier<'a> {
    if *carrier == Carrier::Values(collection.bare()) && !counts {
        Carrier::Map
    } else {
        carrier.clone()
    }
}

pub fn is_variable(code: Node<'_>, name: Node<'_>) -> bool {
    code.bare().kind() == Kind::Variable && code.bare().name() == name.name()
}

/// Null, or an empty literal that the carrier is no nearer to once the field is gone.
pub fn is_vacant(code: Node<'_>, carrier: &Carrier<'_>) -> bool {
    let code = code.bare();
    let is_empty = matches!(code.kind(), Kind::Object | Kind::Tuple) && code.child(0).is_none();
    code.kind() == Kind::Null || is_empty && !matches!(carrier, Carrier::Entry(_))
}
