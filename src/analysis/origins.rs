//! Where a value comes from. The search goes backwards from an expression to the code that writes out
//! the values inside it. It evaluates nothing.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::budget::search_budget;
use super::flow::functions::{self, Handling};
use super::flow::{Step, types};
use super::{Context, Proven};
use crate::eval::{Budget, Value};
use crate::model::{Binder, Module, Project, Repetition, Role, Symbol, SymbolKind};
use crate::syntax::{Expr, Kind, Node};

/// How far a search goes. Each reach includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Reach {
    /// Into lists and objects that are written out.
    Literals,
    /// Through conditionals, loops and functions, up to any name.
    Expression,
    /// Through the module's locals.
    Locals,
    /// Through variables and outputs too, up to the first type that tells the elements.
    UntilTyped,
    /// On to the callers and the var files, whatever the type.
    Workspace,
}

#[derive(Default)]
pub struct Origins<'a> {
    pub written: Vec<Written<'a>>,
    pub stops: Vec<Stop<'a>>,
    /// The conditionals and calls on the way.
    pub joins: Vec<Join<'a>>,
    /// The names that the collection goes by on the way.
    pub names: Vec<&'a str>,
}

/// The code of one value at the end of the path.
pub struct Written<'a> {
    pub module: &'a Module<'a>,
    pub code: Node<'a>,
    /// The code of the key that it is filed under, in an object or a `for`.
    pub key: Option<Node<'a>>,
    /// False if a condition or a loop may leave it out.
    pub is_certain: bool,
}

/// A place where the search could not go on.
pub struct Stop<'a> {
    pub code: Node<'a>,
    /// What was left of the path.
    pub rest: Vec<Step>,
    pub reason: Reason<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reason<'a> {
    Null,
    /// The elements are the keys of a map.
    Keys,
    /// The elements are new strings, numbers or lists.
    Made,
    /// The elements have this declared type.
    Typed(Node<'a>),
    /// The code is out of reach, or is not understood.
    Opaque,
}

pub struct Join<'a> {
    pub node: Node<'a>,
    pub parts: Vec<Node<'a>>,
}

/// The code for the values at a path inside an expression. Here [`Step::Element`] takes the elements of any
/// collection, as a loop does, and [`Step::Entry`] takes those of a map under their keys.
pub fn of<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    code: Node<'a>,
    path: &[Step],
    reach: Reach,
) -> Origins<'a> {
    let mut search = Search {
        project,
        reach,
        budget: &search_budget(),
        seen: FxHashSet::default(),
        found: Origins::default(),
    };
    search.walk(
        Goal {
            module,
            path,
            is_certain: true,
        },
        code,
    );
    search.found
}

/// What is wanted of an expression.
#[derive(Clone, Copy)]
struct Goal<'g, 'a> {
    module: &'a Module<'a>,
    path: &'g [Step],
    is_certain: bool,
}

struct Search<'b, 'a> {
    project: &'a Project<'a>,
    reach: Reach,
    budget: &'b Budget,
    /// The declarations that have been entered, by their code.
    seen: FxHashSet<(Node<'a>, Vec<Step>, bool)>,
    found: Origins<'a>,
}

impl<'a> Search<'_, 'a> {
    fn walk(&mut self, goal: Goal<'_, 'a>, code: Node<'a>) {
        let code = code.unwrapped();
        match (code.kind(), goal.path.first()) {
            (Kind::Null, Some(_)) => self.stop(goal, code, Reason::Null),
            (Kind::Tuple, Some(Step::Element)) => {
                for element in code.children() {
                    self.member(goal, None, element);
                }
            }
            (Kind::Object, Some(step)) => self.walk_object(goal, code, step),
            _ if self.reach == Reach::Literals => self.stop(goal, code, Reason::Opaque),
            (Kind::Conditional, _) => self.walk_parts(
                Goal {
                    is_certain: false,
                    ..goal
                },
                code,
                code.children().skip(1).collect(),
            ),
            (Kind::For, Some(Step::Element | Step::Entry)) => self.walk_loop(goal, code),
            (Kind::Call, _) => self.walk_call(goal, code),
            (Kind::Splat | Kind::LegacySplat, Some(Step::Element)) => {
                self.member(goal, None, code.child(1).unwrap_or(code))
            }
            (Kind::Attribute | Kind::Index, _) if self.reach >= Reach::Locals => {
                self.walk_reference(goal, code)
            }
            _ => self.stop(goal, code, Reason::Opaque),
        }
    }

    /// Ends the search in some code. With no path left, that is the code that was looked for.
    fn stop(&mut self, goal: Goal<'_, 'a>, code: Node<'a>, reason: Reason<'a>) {
        if goal.path.is_empty() {
            self.found.written.push(Written {
                module: goal.module,
                code,
                key: None,
                is_certain: goal.is_certain,
            });
        } else {
            self.found.stops.push(Stop {
                code,
                rest: goal.path.to_vec(),
                reason,
            });
        }
    }

    /// Takes the first step of the path, to the code of one member of a collection.
    fn member(&mut self, goal: Goal<'_, 'a>, key: Option<Node<'a>>, code: Node<'a>) {
        match &goal.path[1..] {
            [] => self.found.written.push(Written {
                module: goal.module,
                code,
                key,
                is_certain: goal.is_certain,
            }),
            path => self.walk(Goal { path, ..goal }, code),
        }
    }

    fn walk_object(&mut self, goal: Goal<'_, 'a>, object: Node<'a>, step: &Step) {
        let Step::Attribute(name) = step else {
            for entry in object.children() {
                self.member(goal, entry.child(0), entry.value());
            }
            return;
        };
        if let Some(entry) = object.entry(name) {
            self.member(goal, entry.child(0), entry.value());
        }
        // A computed key may be that name too.
        if object.children().any(|entry| entry.key().is_none()) {
            self.stop(goal, object, Reason::Opaque);
        }
    }

    fn walk_parts(&mut self, goal: Goal<'_, 'a>, node: Node<'a>, parts: Vec<Node<'a>>) {
        for &part in &parts {
            self.walk(goal, part);
        }
        self.found.joins.push(Join { node, parts });
    }

    fn walk_loop(&mut self, goal: Goal<'_, 'a>, owner: Node<'a>) {
        let (Some(parts), Some(element)) = (owner.as_loop(), Binder::of_value(owner)) else {
            return;
        };
        let goal = Goal {
            is_certain: false,
            ..goal
        };
        let wants_entries = goal.path[0] == Step::Entry;
        if parts.groups {
            self.stop(goal, owner, Reason::Made);
        } else if wants_entries && parts.key.is_none() {
            self.stop(goal, owner, Reason::Opaque);
        } else if !wants_entries && element.is_named_by(parts.value) {
            self.walk(goal, parts.collection);
        } else {
            self.member(goal, parts.key, parts.value);
        }
    }

    fn walk_call(&mut self, goal: Goal<'_, 'a>, call: Node<'a>) {
        let Expr::Call {
            name,
            arguments,
            expands_last: false,
        } = call.expr()
        else {
            return self.stop(goal, call, Reason::Opaque);
        };
        let arguments: Vec<Node<'a>> = arguments.collect();
        let wants_elements = goal.path.first() == Some(&Step::Element);
        let is_for_lists = matches!(name, "concat" | "tolist");
        match (functions::handling(name), &arguments[..]) {
            _ if is_for_lists && !wants_elements => self.stop(goal, call, Reason::Opaque),
            (Handling::Passes | Handling::Chooses, [_]) => self.walk_parts(goal, call, arguments),
            (Handling::Chooses, _) => self.walk_parts(
                Goal {
                    is_certain: false,
                    ..goal
                },
                call,
                arguments,
            ),
            (Handling::Unites, _) if !goal.path.is_empty() => {
                self.walk_parts(goal, call, arguments)
            }
            (Handling::ListsElements | Handling::Compares, &[source, ..])
            | (Handling::Zips, &[_, source])
                if wants_elements =>
            {
                self.walk_parts(
                    Goal {
                        is_certain: false,
                        ..goal
                    },
                    call,
                    vec![source],
                )
            }
            (Handling::ListsKeys, _) if wants_elements => self.stop(goal, call, Reason::Keys),
            (Handling::MakesPrimitives, _) if wants_elements => self.stop(goal, call, Reason::Made),
            _ => self.stop(goal, call, Reason::Opaque),
        }
    }

    fn walk_reference(&mut self, goal: Goal<'_, 'a>, code: Node<'a>) {
        if goal.path.first() == Some(&Step::Element) {
            self.found.names.push(code.name());
        }
        let follows_all = self.reach >= Reach::UntilTyped;
        match declaration_named(self.project, goal.module, code) {
            Some((module, symbol)) if module.is_contested(symbol, "value") => {
                self.stop(goal, code, Reason::Opaque)
            }
            Some((module, symbol)) if symbol.kind == SymbolKind::Variable && follows_all => {
                self.walk_variable(goal, code, module, symbol)
            }
            Some((module, symbol)) if symbol.kind == SymbolKind::Local || follows_all => {
                match module.argument(symbol, "value") {
                    Some(value) => self.enter(Goal { module, ..goal }, value),
                    None => self.stop(goal, code, Reason::Opaque),
                }
            }
            None if follows_all
                && let Some(name) = code.step_name()
                && let Some(local) = code.target()
                && Symbol::named_by(local)
                    .is_some_and(|symbol| symbol.kind == SymbolKind::Local) =>
            {
                let path = [&[Step::Attribute(name.into_owned())], goal.path].concat();
                self.walk(
                    Goal {
                        path: &path,
                        ..goal
                    },
                    local,
                );
            }
            _ => self.stop(goal, code, Reason::Opaque),
        }
    }

    fn walk_variable(
        &mut self,
        goal: Goal<'_, 'a>,
        reference: Node<'a>,
        module: &'a Module<'a>,
        variable: Symbol<'a>,
    ) {
        if self.reach == Reach::UntilTyped
            && goal.path.len() == 1
            && let Some(element) = module
                .argument(variable, "type")
                .and_then(types::element_type)
            && element.text() != "any"
        {
            return self.stop(goal, reference, Reason::Typed(element));
        }
        let mut values = self
            .project
            .given_values(module, variable)
            .unwrap_or_default();
        values.extend(
            module
                .argument(variable, "default")
                .map(|default| (module, default)),
        );
        let found_before = self.found.written.len() + self.found.stops.len();
        for (giver, value) in values {
            if value.unwrapped().kind() != Kind::Null {
                self.enter(
                    Goal {
                        module: giver,
                        is_certain: false,
                        ..goal
                    },
                    value,
                );
            }
        }
        if self.found.written.len() + self.found.stops.len() == found_before {
            self.stop(goal, reference, Reason::Opaque);
        }
    }

    /// Goes into the value of a declaration, once for each question.
    fn enter(&mut self, goal: Goal<'_, 'a>, value: Node<'a>) {
        if !self
            .seen
            .insert((value, goal.path.to_vec(), goal.is_certain))
        {
            return;
        }
        let budget = self.budget;
        if budget.spend(goal.path.len()).is_err()
            || budget.descend(|| self.walk(goal, value)).is_err()
        {
            self.stop(goal, value, Reason::Opaque);
        }
    }
}

/// The variable, the local or the output of a called module that an expression names.
pub fn declaration_named<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    code: Node<'a>,
) -> Option<(&'a Module<'a>, Symbol<'a>)> {
    let (symbol, reference) = Symbol::starting_at(code.traversal_root())?;
    // A loop variable may hide the name.
    Symbol::named_by(reference)?;
    match (symbol.kind, project.sources.role(code.file().path())) {
        (SymbolKind::Variable, Role::Configuration | Role::Test)
        | (SymbolKind::Local, Role::Configuration)
            if reference == code =>
        {
            Some((module, module.resolve(symbol)?))
        }
        (SymbolKind::Module, Role::Configuration) => {
            let instance = match module.repetition(symbol) {
                Repetition::Single => reference,
                Repetition::Count(_) | Repetition::ForEach(_) => reference.next_step()?,
            };
            if code.target() != Some(instance) {
                return None;
            }
            let callee = project.callee(module, symbol)?;
            Some((callee, callee.output(&code.step_name()?)?))
        }
        _ => None,
    }
}

/// The keys of a map as far as its code tells them, which may be more than its value does.
pub struct WrittenKeys {
    /// Those that it has for any inputs.
    pub certain: BTreeSet<String>,
    /// All that it may have, unless some are computed or come from elsewhere.
    pub possible: Option<BTreeSet<String>>,
}

impl WrittenKeys {
    pub fn of<'a>(project: &'a Project<'a>, module: &'a Module<'a>, map: Node<'a>) -> Self {
        let origins = of(project, module, map, &[Step::Entry], Reach::Locals);
        let mut certain = BTreeSet::new();
        let mut possible = BTreeSet::new();
        let mut is_complete = origins.stops.is_empty();
        for entry in &origins.written {
            let Some(key) = entry.literal_key() else {
                is_complete = false;
                continue;
            };
            if entry.is_certain {
                certain.insert(key.clone());
            }
            possible.insert(key);
        }
        Self {
            certain,
            possible: is_complete.then_some(possible),
        }
    }

    /// `None` where it cannot be told.
    pub fn contains(&self, key: &str) -> Option<bool> {
        if self.certain.contains(key) {
            Some(true)
        } else if self.possible.as_ref()?.contains(key) {
            None
        } else {
            Some(false)
        }
    }
}

impl Written<'_> {
    /// The key, if it is written literally in an object.
    pub fn literal_key(&self) -> Option<String> {
        Some(self.key?.parent()?.key()?.into_owned())
    }
}

/// Proves that a map, which may be null, never has a key: by its code, or else by its value in every instance.
pub fn lacks_key<'a>(
    cx: &Context<'a>,
    module: &'a Module<'a>,
    map: Node<'a>,
    key: &str,
) -> Option<Proven<()>> {
    match WrittenKeys::of(cx.project, module, map).contains(key) {
        Some(true) => None,
        Some(false) => Some(Proven::certain(())),
        None => cx
            .holds(module, |values| {
                value_lacks_key(&values.outline_of(map), key)
            })
            .proof(),
    }
}

fn value_lacks_key(map: &Value, key: &str) -> Option<bool> {
    if map.is_null() {
        Some(true)
    } else {
        Some(!map.has_key(key)?)
    }
}

/// Whether a conditional may give null. It has the type of its other branch even then.
pub fn may_pick_null<'a>(cx: &Context<'a>, code: Node<'a>) -> bool {
    for join in of(cx.project, cx.module, code, &[], Reach::Locals).joins {
        if join.node.kind() == Kind::Conditional
            && join
                .parts
                .iter()
                .any(|part| cx.module.follow_locals(*part).kind() == Kind::Null)
        {
            return true;
        }
    }
    false
}
