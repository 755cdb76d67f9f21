//! What functions do with entries. One that is not listed here is taken to observe all of its argument.

use super::carrier::{Carrier, Key};
use super::flow::Flow;
use crate::model::Module;
use crate::syntax::{Expr, Kind, Node};

impl<'a> Flow<'_, 'a> {
    pub fn follow_call(
        &mut self,
        module: &'a Module<'a>,
        call: Node<'a>,
        argument: Node<'a>,
        carrier: Carrier<'a>,
    ) {
        let Expr::Call {
            name,
            arguments,
            expands_last,
        } = call.expr()
        else {
            return;
        };
        let arguments: Vec<Node<'a>> = arguments.collect();
        let is_first = arguments.first() == Some(&argument);
        let is_expanded = expands_last && arguments.last() == Some(&argument);
        match (name, carrier.element(Key::Lost)) {
            ("merge", Some(element)) if is_expanded => self.follow(module, call, element.mixed()),
            _ if is_expanded => self.escapes(call, &format!("is passed to {name}()")),
            ("can", _) | ("keys" | "length", Some(_)) => {}
            ("keys", None) if self.asks_for_another_field(call) => {}
            ("nonsensitive", _) => self.follow(module, call, carrier),
            ("lookup" | "element", _) if is_first => self.follow_step(module, call, &carrier),
            ("values", _) if carrier == Carrier::Map => {
                self.follow(module, call, Carrier::Values(call))
            }
            ("values" | "slice" | "reverse", Some(element)) => {
                self.follow(module, call, Carrier::list(&element))
            }
            ("one", Some(element)) => self.follow(module, call, element),
            ("flatten", Some(_)) => self.follow(module, call, Carrier::list(&innermost(carrier))),
            ("merge", None) if !expands_last => self.follow_merge(module, call, argument, carrier),
            ("merge" | "try", _) => self.follow_junction(module, call, carrier),
            ("coalesce" | "tomap" | "tolist", Some(_)) => {
                self.unify(module, call, &arguments, &carrier);
                self.follow_junction(module, call, carrier);
            }
            _ => self.escapes(call, &format!("is passed to {name}()")),
        }
    }

    /// `contains(keys(entry), "other")`
    fn asks_for_another_field(&self, keys: Node<'a>) -> bool {
        let asked = keys
            .consumer()
            .and_then(|it| it.call("contains"))
            .and_then(|[_, name]| name.string());
        asked.is_some_and(|name| name != self.field)
    }

    /// An entry stays itself when fields are added, unless a later argument sets the field.
    fn follow_merge(
        &mut self,
        module: &'a Module<'a>,
        call: Node<'a>,
        entry: Node<'a>,
        carrier: Carrier<'a>,
    ) {
        let later: Vec<Node<'a>> = call
            .children()
            .skip_while(|it| *it != entry)
            .skip(1)
            .collect();
        let written = later
            .iter()
            .rev()
            .map(|it| it.bare())
            .filter(|it| it.kind() == Kind::Object);
        if written
            .into_iter()
            .any(|object| object.entry(self.field).is_some())
        {
            return;
        }
        let is_intact = later
            .into_iter()
            .all(|other| self.lacks_field(module, other));
        self.follow(
            module,
            call,
            if is_intact { carrier } else { carrier.mixed() },
        );
    }
}

/// What is left of nested lists once they are flattened.
fn innermost(carrier: Carrier<'_>) -> Carrier<'_> {
    carrier
        .element(Key::Lost)
        .filter(|_| carrier.is_list())
        .map_or(carrier, innermost)
}
