//! References to the module, such as `var.domain` and `each.key`, inside a template that cannot see them.

use super::Site;
use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::model::{self, Module, Symbol, SymbolKind};
use crate::syntax::{Kind, Node};

/// Whether references in a module start with this word.
pub fn is_reserved(name: &str) -> bool {
    model::is_builtin(name) || matches!(name, "var" | "local" | "module" | "data")
}

/// The part of a traversal that is to be passed.
pub struct Read<'a> {
    node: Node<'a>,
    /// What to call it, best first.
    names: [String; 2],
}

impl<'a> Read<'a> {
    /// `None` for a plain name.
    pub fn at(module: &Module<'a>, variable: Node<'a>) -> Option<Self> {
        let attribute = |node: Node<'a>| {
            node.next_step()
                .filter(|step| step.kind() == Kind::Attribute)
        };
        let root = variable.name();
        let read = |node, short: &str| {
            Some(Self {
                node,
                names: [short.to_owned(), format!("{root}_{short}")],
            })
        };
        if model::is_builtin(root) {
            let step = attribute(variable)?;
            return match (root, step.name()) {
                ("path", name) => Some(Self {
                    node: step,
                    names: [format!("{name}_path"), format!("path_{name}")],
                }),
                ("each", "value") => match attribute(step).filter(|field| is_always_read(*field)) {
                    Some(field) => read(field, field.name()),
                    None => read(step, "value"),
                },
                ("each", name @ "key") | ("count", name @ "index") => read(step, name),
                ("each" | "count", _) => None,
                (_, name) => read(step, name),
            };
        }
        let (symbol, node) = Symbol::starting_at(variable)?;
        match (symbol.kind, attribute(node)) {
            (SymbolKind::Variable | SymbolKind::Local, _) => read(node, symbol.name),
            _ if module.declaration(symbol).is_none() => None,
            // A whole resource would carry its sensitive attributes, and wait for its unknown ones.
            (_, Some(step)) if is_always_read(step) => {
                read(step, &format!("{}_{}", symbol.name, step.name()))
            }
            _ => read(node, symbol.name),
        }
    }

    /// The longest part of the traversal that a call already passes, or else this one.
    fn or_passed(self, site: &Site<'a>) -> Self {
        let is_passed = |node: &Node<'a>| {
            site.passed
                .iter()
                .flatten()
                .filter_map(|name| site.given(name))
                .any(|it| it.same_code(*node))
        };
        let prefixes = std::iter::successors(self.node.traversal_root().next_step(), |node| {
            node.next_step()
        });
        let is_closed = |node: &Node<'a>| model::free_variables(*node).count() == 1;
        Self {
            node: prefixes
                .filter(is_closed)
                .filter(is_passed)
                .last()
                .unwrap_or(self.node),
            ..self
        }
    }
}

/// The call evaluates what it passes in any case, so an attribute that the template guards cannot go there.
fn is_always_read(node: Node<'_>) -> bool {
    let guards = |outer: Node<'_>| {
        matches!(
            outer.kind(),
            Kind::Conditional | Kind::Binary | Kind::For | Kind::Parts
        ) || outer.kind() == Kind::Call && matches!(outer.name(), "try" | "can")
    };
    !node.ancestors().any(guards)
}

/// Passes each reference at every call, and has the template read the passed name.
pub fn pass<'a>(draft: &mut Draft<'a>, sites: &mut [Site<'a>]) -> Result<(), Refusal> {
    let (module, missing) = (sites[0].rendering.module, sites[0].missing());
    let reads: Vec<Read<'a>> = missing
        .into_iter()
        .filter_map(|variable| Some(Read::at(module, variable)?.or_passed(&sites[0])))
        .collect();
    let mut chosen: Vec<(Node<'a>, String)> = Vec::new();
    for read in &reads {
        let name = match chosen
            .iter()
            .find(|(earlier, _)| earlier.same_code(read.node))
        {
            Some((_, name)) => name.clone(),
            None => {
                let name = choose_name(sites, read, &chosen)?;
                sites
                    .iter_mut()
                    .try_for_each(|site| supply(site, read, &name))?;
                chosen.push((read.node, name.clone()));
                name
            }
        };
        draft.splice(read.node.file(), read.node.span(), name);
    }
    Ok(())
}

fn choose_name<'a>(
    sites: &[Site<'a>],
    read: &Read<'a>,
    chosen: &[(Node<'a>, String)],
) -> Result<String, Refusal> {
    let (code, root) = (read.node.text(), read.node.traversal_root().name());
    if let Some(other) = sites.iter().find(|site| site.passes(root)) {
        let reason = format!(
            "another call passes a value named `{root}`, and would break if the template changed"
        );
        let remedy = format!(
            "pass `{root}` in this call as in that one, or rename it in both and in the template"
        );
        return Err(undecided(read, reason, remedy).at(other.rendering.call, "the other call"));
    }
    let nodes = || read.node.file().root().descendants();
    let is_bound = |name: &str| {
        let mut loops = nodes().filter_map(Node::as_loop);
        loops.any(|it| {
            it.value_name.name() == name || it.key_name.is_some_and(|key| key.name() == name)
        })
    };
    let is_read =
        |name: &str| nodes().any(|node| node.kind() == Kind::Variable && node.name() == name);
    let is_same = |site: &Site<'a>, name: &str| {
        site.given(name)
            .is_some_and(|given| given.same_code(read.node))
    };
    let is_taken = |name: &str| {
        let serves = |site: &Site<'a>| is_same(site, name) || !site.sees(code) && site.passes(name);
        let is_free = |site: &Site<'a>| !site.passes(name) && !is_read(name);
        let clashes = sites.iter().any(|site| !serves(site) && !is_free(site));
        clashes || is_bound(name) || chosen.iter().any(|(_, own)| own == name)
    };
    let usual = &read.names[0];
    if let Some(site) = sites
        .iter()
        .find(|it| it.passes(usual) && it.sees(code) && !is_same(it, usual))
        && !is_read(usual)
    {
        let reason =
            format!("the call passes another value as `{usual}`, which the template never reads");
        let other = &read.names[1];
        let remedy = format!(
            "for that value, write in the template:\n    {usual}\nor write {other} there, and pass:\n    {other} = {code}"
        );
        return Err(
            undecided(read, reason, remedy).at(site.rendering.variables, format!("passes {usual}"))
        );
    }
    let passed = sites.iter().flat_map(|site| {
        site.passed
            .iter()
            .flatten()
            .filter(|name| is_same(site, name))
    });
    Ok(layout::fresh_name(
        passed.chain(&read.names).map(String::as_str),
        is_taken,
    ))
}

fn supply<'a>(site: &mut Site<'a>, read: &Read<'a>, name: &str) -> Result<(), Refusal> {
    let code = read.node.text();
    if site.passes(name) {
        return Ok(());
    }
    if !site.sees(code) {
        let reason = format!(
            "the call at {} has no `{code}`, or is part of it",
            site.rendering.call.location()
        );
        let remedy =
            format!("write {name} in the template, and pass it at every call:\n    {name} = VALUE");
        return Err(
            undecided(read, reason, remedy).at(site.rendering.call, format!("cannot pass {code}"))
        );
    }
    site.added.push((name.to_owned(), code.to_owned()));
    Ok(())
}

fn undecided(read: &Read<'_>, reason: String, remedy: String) -> Refusal {
    Refusal::new(RefusalCode::NeedsDecision, reason, remedy).at(read.node, "not passed")
}
