//! `pass_template_variables`: gives a template file the names that it reads and its call does not pass.

mod plain;
mod references;

use std::collections::BTreeSet;

use crate::change::{Draft, Refusal, RefusalCode, layout, or_list};
use crate::eval::{Type, Value};
use crate::model::{self, Module, Symbol};
use crate::refactor::templates::{self, Rendering};
use crate::refactor::{Context, Operation, Request, Target, visits};
use crate::syntax::{Expr, Kind, Node, SourceFile};

pub const OPERATION: Operation = Operation {
    name: "pass_template_variables",
    target: Target::Expression,
    required: &[],
    optional: &[],
    holes: &[],
    run,
};

/// A call that renders the template, with the entries that it gains.
struct Site<'a> {
    rendering: Rendering<'a>,
    /// `None` if they cannot be told.
    passed: Option<BTreeSet<String>>,
    added: Vec<(String, String)>,
}

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    for rendering in templates::renderings(cx, cx.module, request.target) {
        let site = Site::new(cx, rendering);
        let missing = site.missing();
        if missing.is_empty() {
            continue;
        }
        let names: BTreeSet<String> = missing.iter().map(|variable| shown(*variable)).collect();
        let (path, names) = (site.rendering.file.path(), or_list(names));
        draft.message = Some(format!(
            "This call does not pass {names}, which {path} reads."
        ));
        return repair(cx, draft, site, &missing);
    }
    Ok(())
}

fn shown(variable: Node<'_>) -> String {
    let is_scope = references::is_reserved(variable.name());
    format!(
        "`{}`",
        variable
            .next_step()
            .filter(|_| is_scope)
            .unwrap_or(variable)
            .text()
    )
}

fn repair<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    site: Site<'a>,
    missing: &[Node<'a>],
) -> Result<(), Refusal> {
    let module = site.rendering.module;
    let has_references = missing
        .iter()
        .any(|variable| references::Read::at(module, *variable).is_some());
    let mut sites = vec![site];
    if has_references {
        add_other_sites(cx, &mut sites)?;
        references::pass(draft, &mut sites)?;
    }
    for site in &mut sites {
        plain::pass(site)?;
        site.write(draft);
    }
    Ok(())
}

/// The template is about to change, so every call of it has to.
fn add_other_sites<'a>(cx: &Context<'a>, sites: &mut Vec<Site<'a>>) -> Result<(), Refusal> {
    let Rendering {
        file, call: own, ..
    } = sites[0].rendering;
    for (module, call) in templates::calls_near(cx, file)?
        .into_iter()
        .filter(|(_, call)| *call != own)
    {
        let renderings = templates::renderings(cx, module, call);
        let passes_scope = call
            .descendants()
            .filter_map(Node::key)
            .any(|key| references::is_reserved(&key));
        if renderings.is_empty() && passes_scope {
            let reason = format!(
                "another call may render {}, and passes such a name itself",
                file.path()
            );
            let remedy = "pass the same names in this call as in that one";
            return Err(
                Refusal::new(RefusalCode::NeedsDecision, reason, remedy).at(call, "the other call")
            );
        }
        let same = renderings
            .into_iter()
            .find(|rendering| rendering.file.path() == file.path());
        sites.extend(same.map(|rendering| Site::new(cx, rendering)));
    }
    Ok(())
}

impl<'a> Site<'a> {
    fn new(cx: &Context<'a>, rendering: Rendering<'a>) -> Self {
        Self {
            passed: passed_names(cx, &rendering),
            rendering,
            added: Vec::new(),
        }
    }

    fn passes(&self, name: &str) -> bool {
        self.passed
            .as_ref()
            .is_some_and(|passed| passed.contains(name))
    }

    /// The template's variables that this call certainly leaves out.
    fn missing(&self) -> Vec<Node<'a>> {
        let variables = model::free_variables(self.rendering.file.root());
        variables
            .filter(|variable| self.passed.is_some() && !self.passes(variable.name()))
            .collect()
    }

    /// The code that the call passes under a name, where it is written out.
    fn given(&self, name: &str) -> Option<Node<'a>> {
        let variables = self
            .rendering
            .module
            .follow_locals(self.rendering.variables);
        Some(last_literal(variables)?.entry(name)?.value())
    }

    /// Whether the call's own place can read what `code` starts with, and without a cycle.
    fn sees(&self, code: &str) -> bool {
        let Rendering { module, call, .. } = self.rendering;
        let parsed = SourceFile::expression(code);
        let root = parsed.root().traversal_root();
        let repetition = || visits::repeated_owner(module, call).map(|(_, repetition)| repetition);
        let in_block = |name| call.ancestors().any(|outer| outer.is_block(name));
        match root.name() {
            name if model::lookup(name, call).is_some() => false,
            "each" => matches!(repetition(), Some(model::Repetition::ForEach(_))),
            "count" => matches!(repetition(), Some(model::Repetition::Count(_))),
            "self" => ["provisioner", "connection", "postcondition"]
                .into_iter()
                .any(in_block),
            name if model::is_builtin(name) => true,
            _ => Symbol::starting_at(root)
                .and_then(|(symbol, _)| module.resolve(symbol))
                .is_some_and(|symbol| !leads_to(module, symbol, call)),
        }
    }

    fn write(&self, draft: &mut Draft<'a>) {
        let variables = self.rendering.variables;
        if let Some(object) = last_literal(variables) {
            self.added
                .iter()
                .for_each(|(name, code)| draft.add_argument(object, name, code));
        } else if !self.added.is_empty() {
            let entry =
                |(name, code): &(String, String)| format!("{} = {code}", layout::object_key(name));
            let entries: Vec<String> = self.added.iter().map(entry).collect();
            draft.replace(
                variables,
                &format!(
                    "merge({}, {{ {} }})",
                    draft.code(variables),
                    entries.join(", ")
                ),
            );
        }
    }
}

/// The object that some code is, or that a `merge` ends with.
fn last_literal(code: Node<'_>) -> Option<Node<'_>> {
    match code.bare().expr() {
        Expr::Call {
            name: "merge",
            arguments,
            expands_last: false,
        } => last_literal(arguments.last()?),
        _ => Some(code.bare()).filter(|object| object.kind() == Kind::Object),
    }
}

fn passed_names<'a>(cx: &Context<'a>, rendering: &Rendering<'a>) -> Option<BTreeSet<String>> {
    let Rendering {
        module,
        variables,
        file,
        visit,
        ..
    } = rendering;
    if let Some(names) = written_names(module, *variables, 0) {
        return Some(names);
    }
    let names = |value: &Value| match (value.entries(), value.ty()) {
        _ if value.marks.sensitive => None,
        (Some(entries), _) => Some(entries.keys().cloned().collect()),
        (None, Type::Object(fields)) if !value.is_null() => Some(fields.keys().cloned().collect()),
        _ => None,
    };
    let own = visit
        .value(cx, *variables)
        .filter(|_| visit.is_certain)
        .as_ref()
        .and_then(names);
    // No map of settings is likely to hold `var` or `each`, so only then are the callers worth asking.
    let is_suspect =
        || model::free_variables(file.root()).any(|it| references::is_reserved(it.name()));
    own.or_else(|| {
        (module.folder == cx.module.folder && is_suspect())
            .then(|| Some(cx.agreed(*variables, names)?.0))?
    })
}

fn written_names<'a>(
    module: &Module<'a>,
    code: Node<'a>,
    depth: usize,
) -> Option<BTreeSet<String>> {
    let code = module.follow_locals(code);
    match code.expr() {
        Expr::Call {
            name: "merge",
            arguments,
            expands_last: false,
        } if depth < 8 => {
            let parts = arguments.map(|argument| written_names(module, argument, depth + 1));
            Some(
                parts
                    .collect::<Option<Vec<_>>>()?
                    .into_iter()
                    .flatten()
                    .collect(),
            )
        }
        _ if code.kind() == Kind::Object => code
            .children()
            .map(|entry| Some(entry.key()?.into_owned()))
            .collect(),
        _ => None,
    }
}

/// Whether a symbol's value needs the code at `goal`.
fn leads_to<'a>(module: &Module<'a>, symbol: Symbol<'a>, goal: Node<'a>) -> bool {
    let (mut seen, mut pending) = (BTreeSet::from([symbol]), vec![symbol]);
    while let Some(symbol) = pending.pop() {
        for &declaration in module.definitions(symbol) {
            if declaration.encloses(goal) {
                return true;
            }
            let used = model::free_variables(declaration).filter_map(Symbol::starting_at);
            pending.extend(
                used.map(|(symbol, _)| symbol)
                    .filter(|symbol| seen.insert(*symbol)),
            );
        }
    }
    false
}
