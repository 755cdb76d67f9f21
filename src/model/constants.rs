//! What a module's locals give before any variable has a value, as for a computed `source`.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::spelling::{self, Locals};
use super::{Module, Symbol, SymbolKind};
use crate::eval::{self, Budget, Cause, EvalResult, Scope, Value};
use crate::syntax::Node;

struct Constants<'m, 'a> {
    module: &'m Module<'a>,
    budget: Budget,
    /// A local is unknown while it is being worked out, which ends a cycle.
    values: RefCell<FxHashMap<&'a str, EvalResult>>,
}

impl<'a> Module<'a> {
    /// The texts that some code may give, whatever the module is given.
    pub(super) fn spellings(&self, code: Node<'a>) -> Vec<String> {
        let scope = Constants {
            module: self,
            budget: Budget::default(),
            values: RefCell::default(),
        };
        spelling::spellings(code, &scope)
    }
}

impl<'a> Locals<'a> for Constants<'_, 'a> {
    fn code_of_local(&self, name: &str) -> Option<Node<'a>> {
        let local = Symbol::untyped(SymbolKind::Local, name);
        if self.module.is_contested(local, "value") {
            return None;
        }
        self.module.local(local)
    }
}

impl<'a> Scope<'a> for Constants<'_, 'a> {
    fn reference(&self, root: Node<'a>) -> (Node<'a>, EvalResult) {
        let unknown = Ok(Value::unknown(Cause::NoValue(root.name().to_owned())));
        let Some((
            Symbol {
                kind: SymbolKind::Local,
                name,
                ..
            },
            node,
        )) = Symbol::starting_at(root)
        else {
            return (root, unknown);
        };
        if let Some(known) = self.values.borrow().get(name) {
            return (node, known.clone());
        }
        let Some(code) = self.code_of_local(name) else {
            return (node, unknown);
        };
        self.values.borrow_mut().insert(name, unknown);
        let value = eval::evaluate(code, self, &[]);
        self.values.borrow_mut().insert(name, value.clone());
        (node, value)
    }

    fn budget(&self) -> &Budget {
        &self.budget
    }
}
