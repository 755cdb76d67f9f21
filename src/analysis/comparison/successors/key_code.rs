//! Tells from the code whether a `for_each` whose keys are unknown has got other keys.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::analysis::comparison::Revisions;
use crate::analysis::comparison::inventory::Object;
use crate::analysis::sameness::spelling_with;
use crate::model::{Binder, Module, Project, Symbol, SymbolKind, free_variables};
use crate::syntax::{Expr, ForExpr, Kind, Node};

/// Whether it has lost some of the code for its keys, and gained other code.
pub(super) fn has_other_key_code(
    revisions: Revisions<'_, '_, '_>,
    old: &Object,
    new: &Object,
) -> bool {
    let (olds, news) = (key_code(revisions.old, old), key_code(revisions.new, new));
    !olds.is_subset(&news) && !news.is_subset(&olds)
}

fn key_code<'a>(project: &'a Project<'a>, object: &Object) -> BTreeSet<String> {
    let mut search = Search {
        project,
        pending: Vec::new(),
        found: BTreeSet::new(),
    };
    if let Some(module) = project.module(&object.folder) {
        search
            .pending
            .extend(module.repeater(object.symbol()).map(|code| (module, code)));
    }
    let mut seen = FxHashSet::default();
    while let Some((module, code)) = search.pending.pop() {
        let code = module.follow_locals(code);
        if seen.insert(code) {
            search.visit(module, code);
        }
    }
    search.found
}

struct Search<'a> {
    project: &'a Project<'a>,
    pending: Vec<(&'a Module<'a>, Node<'a>)>,
    found: BTreeSet<String>,
}

impl<'a> Search<'a> {
    fn follow(&mut self, module: &'a Module<'a>, parts: impl IntoIterator<Item = Node<'a>>) {
        self.pending
            .extend(parts.into_iter().map(|part| (module, part)));
    }

    fn visit(&mut self, module: &'a Module<'a>, code: Node<'a>) {
        match code.expr() {
            Expr::Conditional { yes, no, .. } => self.follow(module, [yes, no]),
            Expr::Call {
                name:
                    "toset" | "tomap" | "merge" | "compact" | "concat" | "distinct" | "coalesce" | "try",
                arguments,
                ..
            } => self.follow(module, arguments),
            Expr::For(parts) if let Some(key) = parts.key => {
                self.visit_loop(module, code, parts, key.unwrapped())
            }
            _ if code.kind() == Kind::Index
                && let Some(table) = code.target().map(|table| module.follow_locals(table))
                && table.kind() == Kind::Object =>
            {
                self.follow(module, table.children().map(Node::value))
            }
            _ if code.kind() == Kind::Tuple => self.follow(module, code.children()),
            _ if code.kind() == Kind::Object => {
                self.follow(module, code.children().filter_map(|entry| entry.child(0)))
            }
            _ if code.kind() == Kind::Name => _ = self.found.insert(code.text().to_owned()),
            _ => {
                self.found.insert(
                    code.string()
                        .map_or_else(|| code.spelling(&|_| None), String::from),
                );
                self.follow_to_callers(module, code);
            }
        }
    }

    fn follow_to_callers(&mut self, module: &'a Module<'a>, code: Node<'a>) {
        let Some(variable) =
            Symbol::named_by(code).filter(|symbol| symbol.kind == SymbolKind::Variable)
        else {
            return;
        };
        for call in &self.project.callers(module).calls {
            self.follow(
                call.caller,
                call.caller.argument(call.symbol, variable.name),
            );
        }
    }

    fn visit_loop(
        &mut self,
        module: &'a Module<'a>,
        owner: Node<'a>,
        parts: ForExpr<'a>,
        key: Node<'a>,
    ) {
        let is_list = Symbol::named_by(module.follow_locals(parts.collection))
            .and_then(|symbol| module.declared_type(symbol).family())
            .is_some_and(|family| family.is_sequence());
        if is_list && Binder::of_key(owner).is_some_and(|binder| binder.is_named_by(key)) {
            self.found.insert("position".to_owned());
        } else if key.kind() == Kind::Variable {
            let is_value = Binder::of_value(owner).is_some_and(|binder| binder.is_named_by(key));
            self.found
                .insert(if is_value { "its values" } else { "its keys" }.to_owned());
            self.follow(module, [parts.collection]);
        } else if let Some(field) = key.step_name()
            && let entries @ [_, ..] = &entries_named(module, parts.collection, &field)[..]
        {
            self.found
                .extend(entries.iter().map(|entry| spelling_in_loops(entry.value())));
        } else {
            self.found.insert(spelling_in_loops(key));
            let locals = free_variables(key)
                .filter_map(Symbol::starting_at)
                .filter_map(|(symbol, _)| module.local(symbol));
            self.found
                .extend(locals.map(|code| code.spelling(&|_| None)));
        }
    }
}

/// The entries that give a field to the objects of a collection, in its code and in the locals that it reads.
fn entries_named<'a>(module: &Module<'a>, collection: Node<'a>, field: &str) -> Vec<Node<'a>> {
    let locals = free_variables(collection)
        .filter_map(Symbol::starting_at)
        .filter_map(|(symbol, _)| module.local(symbol));
    let nodes = locals.chain([collection]).flat_map(Node::descendants);
    nodes
        .filter(|node| node.kind() == Kind::Entry && node.key().as_deref() == Some(field))
        .collect()
}

/// The same whatever the nearest loop calls its variables.
fn spelling_in_loops(code: Node<'_>) -> String {
    let owner = code.enclosing(Kind::For);
    spelling_with(
        code,
        &[
            (owner.and_then(Binder::of_key), "key"),
            (owner.and_then(Binder::of_value), "value"),
        ],
    )
}
