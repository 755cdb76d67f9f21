//! Follows the objects into a local, a variable, an output or a `for_each`, and out of it again.

use super::{Carrier, Flow, Holder, How, Key, Place, Step, picked_key, types, value_references};
use crate::eval::Type;
use crate::model::{self, Module, Symbol, SymbolKind, TestRun, builtin_uses};
use crate::syntax::{Kind, Location, Node};

impl<'a> Flow<'_, 'a> {
    /// The value is that of an argument.
    pub(super) fn follow_argument(&mut self, argument: Node<'a>, carrier: &Carrier<'a>) {
        let value = argument.value();
        let Some(block) = argument.enclosing(Kind::Block) else {
            return;
        };
        // A var file declares nothing, and `depends_on` takes no value.
        if argument.file().holds_values() || model::is_static(value) {
            return;
        }
        let owner = Symbol::declared_by(argument).or(Symbol::declared_by(block));
        match (owner, block.name(), argument.name()) {
            (Some(owner), "locals", _)
            | (Some(owner), "output", "value")
            | (Some(owner), _, "for_each") => self.enter(owner, carrier),
            (Some(call), "module", _) => self.enter_module(call, argument, carrier),
            (None, "dynamic", "for_each") => self.follow_dynamic(block, value, carrier),
            (None, "import", "for_each") => {
                self.follow_iterators(&builtin_uses(&[block], "each"), carrier)
            }
            (None, "variables", _) if self.search.map_literals.contains(&value.unwrapped()) => {}
            _ => self.escape(value, How::Argument(argument)),
        }
    }

    /// Goes into a declaration of the current module, which an override may give another value.
    fn enter(&mut self, owner: Symbol<'a>, carrier: &Carrier<'a>) {
        let values = self.module.own_values(owner);
        let held = if values.len() == 1 || carrier.is_map() {
            carrier.clone()
        } else {
            carrier.without_keys()
        };
        let place = Place::Declaration(owner);
        let stage = self.reach(self.module, place, held);
        self.meet(stage, place, values.into_iter(), &carrier.path);
    }

    /// Goes from an argument of a module call into the variable that takes it.
    fn enter_module(&mut self, call: Symbol<'a>, argument: Node<'a>, carrier: &Carrier<'a>) {
        let project = self.cx.project;
        let Some((callee, variable)) = self.variable_for(call, argument) else {
            return self.escape(argument.value(), How::OtherModule(call));
        };
        if !carrier.is_blind && types::discards(callee, variable, &carrier.path, &self.search.field)
        {
            return self.escape(argument.value(), How::Discarded);
        }
        // A file that cannot be read is reported with the variable's uses.
        let given = project.given_values(callee, variable).unwrap_or_default();
        let held = if self.search.is_traced(carrier) {
            carrier.clone()
        } else if carrier.is_object()
            && given.len() == 1
            && let Some(name) = self.passed_key(callee, argument, &carrier.key)
        {
            Carrier::object(Key::Variable(name))
        } else {
            carrier.without_keys()
        };
        let place = Place::Declaration(variable);
        let stage = self.reach(callee, place, held);
        let values = given
            .into_iter()
            .map(|(_, value)| value)
            .chain(callee.own_values(variable));
        self.meet(stage, place, values, &carrier.path);
        self.uses.stages[stage].is_mixed |=
            project.root(callee).is_some() || project.has_unseen_caller(callee);
    }

    fn variable_for(
        &self,
        call: Symbol<'a>,
        argument: Node<'a>,
    ) -> Option<(&'a Module<'a>, Symbol<'a>)> {
        if self.module.is_contested(call, "source") {
            return None;
        }
        let callee = self.cx.project.callee(self.module, call)?;
        Some((callee, callee.variable(argument.name())?))
    }

    /// The variable to which the only call of a module passes an object's key, beside the object.
    fn passed_key(
        &self,
        callee: &'a Module<'a>,
        object: Node<'a>,
        key: &Key<'a>,
    ) -> Option<&'a str> {
        let project = self.cx.project;
        if self.search.traced_as.is_none()
            || project.callers(callee).calls.len() != 1
            || project.root(callee).is_some()
        {
            return None;
        }
        for sibling in object.parent()?.arguments() {
            if self.gives_key(sibling.value().unwrapped(), object.value(), key)
                && let Some(variable) = callee.variable(sibling.name())
                && matches!(callee.declared_type(variable), Type::String | Type::Any)
                && !callee.is_secret(variable)
                && project
                    .given_values(callee, variable)
                    .is_ok_and(|given| given.len() == 1)
            {
                return Some(variable.name);
            }
        }
        None
    }

    fn gives_key(&self, code: Node<'a>, object: Node<'a>, key: &Key<'a>) -> bool {
        if is_attribute_of(code, object, &self.search.field) {
            return true;
        }
        match key {
            Key::Iterator(each) => is_attribute_of(code, *each, "key"),
            Key::Picked(step) => picked_key(*step)
                .is_some_and(|picked| picked.kind() == Kind::String && picked.same_code(code)),
            Key::Variable(name) => {
                Symbol::named_by(code) == Some(Symbol::untyped(SymbolKind::Variable, name))
            }
            Key::Lost | Key::Own | Key::Values(_) | Key::Loop(_) | Key::Position(..) => false,
        }
    }

    /// Goes from a declaration to all that reads it.
    pub(super) fn follow_declaration(&mut self, symbol: Symbol<'a>, carrier: &Carrier<'a>) {
        let module = self.module;
        if module.declaration(symbol).is_none() {
            return;
        }
        if !carrier.is_blind
            && let Some(stage) = self.current
        {
            self.uses.holders.push(Holder {
                module,
                symbol,
                carrier: carrier.clone(),
                stage,
            });
        }
        match symbol.kind {
            SymbolKind::Local => self.follow_references(module, symbol, carrier),
            SymbolKind::Variable => {
                self.follow_references(module, symbol, carrier);
                self.follow_into_other_runs(symbol, carrier);
            }
            SymbolKind::Output => {
                self.follow_references(module, symbol, carrier);
                self.leave_module(symbol, carrier);
            }
            _ => {
                if let Some(place) = module.unreadable_mention(symbol.name) {
                    self.escape_unread(module, symbol, place);
                }
                self.follow_iterators(&builtin_uses(module.definitions(symbol), "each"), carrier);
            }
        }
    }

    fn follow_references(
        &mut self,
        module: &'a Module<'a>,
        symbol: Symbol<'a>,
        carrier: &Carrier<'a>,
    ) {
        match value_references(self.cx, module, symbol) {
            Ok(references) => {
                for reference in references {
                    self.reach(module, Place::Code(reference), carrier.clone());
                }
            }
            Err(place) => self.escape_unread(module, symbol, place),
        }
    }

    fn escape_unread(&mut self, module: &'a Module<'a>, symbol: Symbol<'a>, place: Location) {
        if let Some(declaration) = module.declaration(symbol) {
            self.escape(declaration, How::Unreadable(place));
        }
    }

    /// A test may hand a variable's value to a run of another module.
    fn follow_into_other_runs(&mut self, variable: Symbol<'a>, carrier: &Carrier<'a>) {
        let others = self.module.test_runs().filter(|run| !run.runs_own_module());
        for code in others
            .flat_map(TestRun::variables)
            .flat_map(Node::descendants)
        {
            if let Some((symbol, reference)) = Symbol::starting_at(code)
                && symbol == variable
            {
                self.pass(reference, carrier.clone());
            }
        }
    }

    /// Goes from an output to the callers and the tests.
    fn leave_module(&mut self, output: Symbol<'a>, carrier: &Carrier<'a>) {
        let (project, module) = (self.cx.project, self.module);
        if project.root(module).is_some()
            && let Some(value) = module.own_values(output).first()
        {
            self.escape(*value, How::RootOutput);
        }
        // What a test puts in the output's place meets the same readers.
        for entry in project.overrides_of_output(module, output.name) {
            self.escape(entry.value(), How::Whole);
        }
        let instance = carrier.inside(Step::Attribute(output.name.to_owned()));
        for call in &project.callers(module).calls {
            let instances = match Step::to_instance(call.caller.repetition(call.symbol)) {
                Some(step) => instance.inside(step),
                None => instance.clone(),
            };
            self.follow_references(call.caller, call.symbol, &instances);
        }
        for result in project
            .runs_of(module)
            .into_iter()
            .flat_map(TestRun::results)
        {
            self.pass(result, instance.without_keys());
        }
    }
}

fn is_attribute_of(code: Node<'_>, object: Node<'_>, name: &str) -> bool {
    code.step_name().as_deref() == Some(name)
        && code.target().is_some_and(|target| target.same_code(object))
}
