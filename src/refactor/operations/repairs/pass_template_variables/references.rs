//! References to the module, such as `var.domain` and `each.key`, inside a template that cannot see them.

use std::collections::BTreeSet;

use super::Site;
use crate::change::{Draft, Refusal, RefusalCode, names};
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
        if model::is_builtin(variable.name()) {
            return Self::of_builtin(variable);
        }
        let (symbol, node) = Symbol::starting_at(variable)?;
        match (symbol.kind, attribute_of(node)) {
            (SymbolKind::Variable | SymbolKind::Local, _) => Some(Self::new(node, symbol.name)),
            _ if module.declaration(symbol).is_none() => None,
            // A whole resource would carry its sensitive attributes, and wait for its unknown ones.
            (_, Some(step)) if is_always_read(step) => {
                Some(Self::new(step, &format!("{}_{}", symbol.name, step.name())))
            }
            _ => Some(Self::new(node, symbol.name)),
        }
    }

    fn new(node: Node<'a>, name: &str) -> Self {
        Self {
            node,
            names: [
                name.to_owned(),
                format!("{}_{name}", node.traversal_root().name()),
            ],
        }
    }

    fn of_builtin(variable: Node<'a>) -> Option<Self> {
        let step = attribute_of(variable)?;
        match (variable.name(), step.name()) {
            ("path", name) => Some(Self {
                node: step,
                names: [format!("{name}_path"), format!("path_{name}")],
            }),
            ("each", "value")
                if let Some(field) = attribute_of(step)
                    && is_always_read(field) =>
            {
                Some(Self::new(field, field.name()))
            }
            ("each", name @ ("key" | "value")) | ("count", name @ "index") => {
                Some(Self::new(step, name))
            }
            ("each" | "count", _) => None,
            (_, name) => Some(Self::new(step, name)),
        }
    }

    /// The longest part of the traversal that a call already passes, or else this one.
    fn or_passed(mut self, site: &Site<'a>) -> Self {
        let mut prefix = self.node.traversal_root();
        while let Some(longer) = prefix.next_step() {
            prefix = longer;
            if model::free_variables(prefix).count() == 1 && !site.names_for(prefix).is_empty() {
                self.node = prefix;
            }
        }
        self
    }
}

/// The call evaluates what it passes in any case, so an attribute that the template guards cannot go there.
fn is_always_read(node: Node<'_>) -> bool {
    !model::may_fail(node)
        && !node.ancestors().any(|outer| {
            matches!(
                outer.kind(),
                Kind::Conditional | Kind::Binary | Kind::For | Kind::Parts
            )
        })
}

fn attribute_of(node: Node<'_>) -> Option<Node<'_>> {
    node.next_step()
        .filter(|step| step.kind() == Kind::Attribute)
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
                for site in sites.iter_mut() {
                    supply(site, read, &name)?;
                }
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
    let template = read.node.file().root();
    let usual = &read.names[0];
    let is_read = model::free_variables(template).any(|variable| variable.name() == usual);
    for site in sites {
        if !is_read
            && site.passes(usual)
            && site.sees(code)
            && !site.names_for(read.node).contains(&usual.as_str())
        {
            let reason = format!(
                "the call passes another value as `{usual}`, which the template never reads"
            );
            let other = &read.names[1];
            let remedy = format!(
                "for that value, write in the template:\n    {usual}\nor write {other} there, and pass:\n    {other} = {code}"
            );
            return Err(undecided(read, reason, remedy)
                .at(site.rendering.variables, format!("passes {usual}")));
        }
    }
    let mut wishes: Vec<&str> = sites
        .iter()
        .flat_map(|site| site.names_for(read.node))
        .collect();
    wishes.extend(read.names.iter().map(String::as_str));
    let mut taken = taken_names(sites, read);
    taken.extend(chosen.iter().map(|(_, name)| name.clone()));
    Ok(names::first_free(&wishes, &taken))
}

/// The names that mean something else in the template or at one of its calls.
fn taken_names<'a>(sites: &[Site<'a>], read: &Read<'a>) -> BTreeSet<String> {
    let template = read.node.file().root();
    let mut taken = names::bound_in(template);
    for site in sites {
        let same = site.names_for(read.node);
        // A call that cannot see the code stands in for it with what it passes under that name.
        let stands_in = !site.sees(read.node.text());
        for name in names::used_in(template)
            .iter()
            .chain(site.passed.iter().flatten())
        {
            if !(same.contains(&name.as_str()) || stands_in && site.passes(name)) {
                taken.insert(name.clone());
            }
        }
    }
    taken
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
