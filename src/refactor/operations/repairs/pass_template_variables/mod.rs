//! `pass_template_variables`: gives a template file the names that it reads and its call does not pass.

mod plain;
mod references;

use std::cell::OnceCell;
use std::collections::BTreeSet;

use crate::analysis::dependencies::Dependencies;
use crate::analysis::origins::WrittenKeys;
use crate::analysis::templates::Rendering;
use crate::analysis::{Context, Proven, repetition, templates};
use crate::change::{Draft, Refusal, RefusalCode, layout, or_list};
use crate::eval::Value;
use crate::model::{self, Project, Repetition, Symbol};
use crate::refactor::unread::check_only_rendered;
use crate::refactor::{Operation, Request, Rewrites, Target};
use crate::syntax::{Expr, Kind, Node, SourceFile};

pub const OPERATION: Operation = Operation {
    name: "pass_template_variables",
    doc: "Passes the names that a template file reads and its `templatefile` call leaves out.",
    target: Target::Expression,
    parameters: &[],
    holes: &[],
    rewrites: Rewrites::Proved,
    run,
};

/// A call that renders the template, with the entries that it gains.
struct Site<'a> {
    rendering: Rendering<'a>,
    /// `None` if they cannot be told.
    passed: Option<BTreeSet<String>>,
    added: Vec<(String, String)>,
    project: &'a Project<'a>,
    dependencies: OnceCell<Dependencies<'a>>,
}

fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    for rendering in draft.rely_on(templates::renderings(cx, cx.module, request.target)) {
        let site = Site::new(cx, draft, rendering);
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
    match variable.next_step() {
        Some(step) if references::is_reserved(variable.name()) => format!("`{}`", step.text()),
        _ => format!("`{}`", variable.text()),
    }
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
        check_only_rendered(cx, sites[0].rendering.file)?;
        add_other_sites(cx, draft, &mut sites)?;
        references::pass(draft, &mut sites)?;
    }
    for site in &mut sites {
        plain::pass(site)?;
        site.write(draft);
    }
    Ok(())
}

/// The template is about to change, so every call of it has to.
fn add_other_sites<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    sites: &mut Vec<Site<'a>>,
) -> Result<(), Refusal> {
    let Rendering {
        file, call: own, ..
    } = sites[0].rendering;
    for (module, call) in templates::calls_near(cx, file)? {
        if call == own {
            continue;
        }
        let renderings = templates::renderings(cx, module, call);
        let passes_scope = call
            .descendants()
            .filter_map(Node::key)
            .any(|key| references::is_reserved(&key));
        if passes_scope && renderings.rules_out(Vec::is_empty) {
            let reason = format!(
                "another call may render {}, and passes such a name itself",
                file.path()
            );
            let remedy = "pass the same names in this call as in that one";
            return Err(
                Refusal::new(RefusalCode::NeedsDecision, reason, remedy).at(call, "the other call")
            );
        }
        let same = renderings.map(|all| {
            all.into_iter()
                .find(|rendering| rendering.file.path() == file.path())
        });
        if let Some(rendering) = same.transpose() {
            let rendering = draft.rely_on(rendering);
            sites.push(Site::new(cx, draft, rendering));
        }
    }
    Ok(())
}

impl<'a> Site<'a> {
    fn new(cx: &Context<'a>, draft: &mut Draft<'a>, rendering: Rendering<'a>) -> Self {
        let passed = passed_names(cx, &rendering).map(|names| draft.rely_on(names));
        Self {
            rendering,
            passed,
            added: Vec::new(),
            dependencies: OnceCell::new(),
            project: cx.project,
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

    /// The names under which the call passes some code, where that is written out.
    fn names_for(&self, code: Node<'a>) -> Vec<&str> {
        let mut names = Vec::new();
        if let Some(object) = last_literal(
            self.rendering
                .module
                .follow_locals(self.rendering.variables),
        ) {
            for name in self.passed.iter().flatten() {
                if object
                    .entry(name)
                    .is_some_and(|entry| entry.value().same_code(code))
                {
                    names.push(name.as_str());
                }
            }
        }
        names
    }

    /// Whether the call's own place can read what `code` starts with, and without a cycle.
    fn sees(&self, code: &str) -> bool {
        let Rendering { module, call, .. } = self.rendering;
        let parsed = SourceFile::expression(code);
        let root = parsed.root().traversal_root();
        match root.name() {
            name if model::lookup(name, call).is_some() => false,
            "each" => matches!(
                repetition::repeated_owner(module, call),
                Some((_, Repetition::ForEach(_)))
            ),
            "count" => matches!(
                repetition::repeated_owner(module, call),
                Some((_, Repetition::Count(_)))
            ),
            "self" => call.ancestors().any(|outer| {
                outer.kind() == Kind::Block
                    && matches!(outer.name(), "provisioner" | "connection" | "postcondition")
            }),
            name if model::is_builtin(name) => true,
            _ => match Symbol::starting_at(root).and_then(|(symbol, _)| module.resolve(symbol)) {
                Some(symbol) => !self.is_needed_by(symbol),
                None => false,
            },
        }
    }

    /// Whether a declaration's value depends on the call.
    fn is_needed_by(&self, symbol: Symbol<'a>) -> bool {
        let dependencies = self
            .dependencies
            .get_or_init(|| Dependencies::of(self.project, self.rendering.module));
        Symbol::user_of(self.rendering.call).is_some_and(|user| dependencies.leads_to(symbol, user))
    }

    fn write(&self, draft: &mut Draft<'a>) {
        let variables = self.rendering.variables;
        if let Some(object) = last_literal(variables) {
            for (name, code) in &self.added {
                draft.add_argument(object, name, code);
            }
        } else if !self.added.is_empty() {
            let entries: Vec<String> = self
                .added
                .iter()
                .map(|(name, code)| format!("{} = {code}", layout::object_key(name)))
                .collect();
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
    match code.unwrapped().expr() {
        Expr::Call {
            name: "merge",
            arguments,
            expands_last: false,
        } => last_literal(arguments.last()?),
        _ if code.unwrapped().kind() == Kind::Object => Some(code.unwrapped()),
        _ => None,
    }
}

/// The names that a call passes, if they can be told.
fn passed_names<'a>(
    cx: &Context<'a>,
    rendering: &Rendering<'a>,
) -> Option<Proven<BTreeSet<String>>> {
    let Rendering {
        module,
        variables,
        file,
        ref visit,
        ..
    } = *rendering;
    let written = WrittenKeys::of(cx.project, module, variables);
    if written.possible.as_ref() == Some(&written.certain) {
        return Some(Proven::certain(written.certain));
    }
    if visit.is_certain
        && let Some(value) = visit.value(cx, variables)
        && let Some(names) = value.map(|value| names_in(&value)).transpose()
    {
        return Some(names);
    }
    // No map of settings is likely to hold `var` or `each`, so only then are the callers worth asking.
    let is_suspect =
        model::free_variables(file.root()).any(|variable| references::is_reserved(variable.name()));
    if module.folder != cx.module.folder || !is_suspect {
        return None;
    }
    cx.agreed(variables, names_in)
}

fn names_in(map: &Value) -> Option<BTreeSet<String>> {
    if map.marks.sensitive || map.is_null() {
        return None;
    }
    Some(map.keys()?.into_iter().collect())
}
