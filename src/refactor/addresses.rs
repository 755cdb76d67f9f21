//! What the operations that give a block another address share: is it free, and what do states hold?

use crate::analysis::Context;
use crate::analysis::reads::Reads;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{
    Address, Engine, InstanceKey, META_ARGUMENTS, Module, Move, Project, Repetition, State, Step,
    Symbol, SymbolKind, Usage,
};
use crate::syntax::{Node, is_identifier};

pub const INIT_AGAIN: &str =
    "run `terraform init` before the next plan, since the module calls have changed";

/// The one block or local that declares a symbol, if it is plain HCL that both engines read.
pub fn sole_definition<'a>(module: &Module<'a>, symbol: Symbol<'_>) -> Result<Node<'a>, Refusal> {
    let refuse = |why: &str, remedy: &str| {
        Refusal::new(
            RefusalCode::NotEquivalent,
            format!("{symbol} {why}"),
            remedy,
        )
    };
    let node = match *module.definitions(symbol) {
        [node] => node,
        [] => return Err(refuse("is not declared", "name a block of this module")),
        [_, other, ..] => {
            let refusal = refuse(
                "is also defined in an override or a .tofu file",
                "fold its definitions into one, and run again",
            );
            return Err(refusal.at(other, "defined again"));
        }
    };
    let is_common = [Engine::Terraform, Engine::OpenTofu].iter().all(|engine| {
        module.is_read_by(*engine, node.file())
            || module
                .files
                .iter()
                .all(|file| !module.is_read_by(*engine, file))
    });
    let obstacle = if node.is_json() {
        refuse(
            "is written in JSON",
            "write it in a .tf file, and run again",
        )
    } else if !is_common {
        refuse(
            "is in a file that only one engine reads",
            "put it in a file that both read, and run again",
        )
    } else if node
        .top_block()
        .is_some_and(|block| block.name() == "check")
    {
        refuse("belongs to a check block", "leave it out")
    } else {
        return Ok(node);
    };
    Err(obstacle.at(node, "declared here"))
}

/// Whether a module call could not set a variable of this name.
pub fn is_reserved_for_variables(name: &str) -> bool {
    META_ARGUMENTS.contains(&name) || matches!(name, "lifecycle" | "locals" | "provider" | "_")
}

pub fn check_legal(new: Symbol<'_>) -> Result<(), Refusal> {
    let invalid = |reason, remedy| Err(Refusal::new(RefusalCode::InvalidName, reason, remedy));
    if let Some(word) = [new.name]
        .into_iter()
        .chain(Some(new.ty).filter(|it| !it.is_empty()))
        .find(|it| !is_identifier(it))
    {
        let remedy = "start with a letter or an underscore, and go on with letters, digits, underscores and dashes";
        return invalid(format!("`{word}` is not a valid name"), remedy);
    }
    if new.kind == SymbolKind::Variable && is_reserved_for_variables(new.name) {
        return invalid(
            format!(
                "`{}` is reserved in module calls, so no variable can have it",
                new.name
            ),
            "choose another name",
        );
    }
    Ok(())
}

/// Refuses an address that a module declares, uses or has given up. `coming` are the module's
/// symbols that are to go there.
pub fn check_free<'a>(
    cx: &Context<'a>,
    module: &'a Module<'a>,
    new: Symbol<'_>,
    coming: &[Symbol<'a>],
) -> Result<(), Refusal> {
    check_legal(new)?;
    if let Some(declaration) = module.declaration(new) {
        return Err(taken(new, "is already declared").at(declaration, "declared here"));
    }
    for reference in cx.project.references(module, new)? {
        match reference.usage {
            Usage::History => check_history(module, new, coming, reference.node)?,
            Usage::Setting => {
                let place = reference.node.file().locate(reference.name);
                return Err(taken(new, "is already given a value").located(place, "set here"));
            }
            Usage::Provider => {
                return Err(taken(new, "is already in use").at(reference.node, "used here"));
            }
            Usage::Value
            | Usage::DependsOn
            | Usage::ReplaceTrigger
            | Usage::ImportTarget
            | Usage::TestTarget
            | Usage::Quoted => {}
        }
    }
    // A caller that reads an output which is not there has a fallback for it, and would now get a value.
    if new.kind == SymbolKind::Output
        && let Some(read) = Reads::of_output(cx, module, new.name)?.possible.first()
    {
        return Err(taken(new, "is already in use").at(*read, "used here"));
    }
    if new.kind.has_state()
        && let Some((state, _)) = stored(cx.project, module, new).first()
    {
        let reason = format!(
            "{} still holds {new}, so the object moved there would be destroyed",
            state.label
        );
        return Err(Refusal::new(
            RefusalCode::NameTaken,
            reason,
            "apply the pending changes first, or choose another name",
        ));
    }
    Ok(())
}

fn taken(new: Symbol<'_>, why: &str) -> Refusal {
    Refusal::new(
        RefusalCode::NameTaken,
        format!("{new} {why}"),
        "choose another name",
    )
}

/// Refuses to declare again what a `moved` or `removed` block has given up.
fn check_history(
    module: &Module<'_>,
    new: Symbol<'_>,
    coming: &[Symbol<'_>],
    mention: Node<'_>,
) -> Result<(), Refusal> {
    let Some(block) = mention
        .top_block()
        .filter(|it| it.get("from").is_some_and(|from| from.encloses(mention)))
    else {
        return Ok(());
    };
    let remedy = format!(
        "choose another name, or delete that `{}` block once every state has applied it",
        block.name()
    );
    let (code, reason) = match coming.iter().find(|old| leads_to(module, new, **old)) {
        Some(old) => (
            RefusalCode::Cycle,
            format!("{new} was moved to {old}, so moving it back would form a loop"),
        ),
        None => (
            RefusalCode::NameTaken,
            format!("a `{}` block has given up the address {new}", block.name()),
        ),
    };
    Err(Refusal::new(code, reason, remedy).at(block, format!("earlier `{}` block", block.name())))
}

/// Whether a chain of a module's moves goes from one of its names to another.
fn leads_to(module: &Module<'_>, start: Symbol<'_>, end: Symbol<'_>) -> bool {
    let head = |address: &Address| address.0.first().map(|step| step.name.clone());
    let moves = Move::all_in(module);
    let mut links: Vec<_> = moves
        .iter()
        .filter_map(|it| head(&it.from).zip(head(&it.to)))
        .collect();
    let mut reached = vec![start.to_string()];
    while let Some(at) = links.iter().position(|(from, _)| reached.contains(from)) {
        reached.push(links.swap_remove(at).1);
    }
    reached.contains(&end.to_string())
}

/// The keys that known states hold for a resource or a call, in any instance of its module.
fn stored<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    symbol: Symbol<'_>,
) -> Vec<(&'a State, Option<InstanceKey>)> {
    let mut roots: Vec<_> = project
        .ancestry(module)
        .into_iter()
        .map(|(caller, _)| caller)
        .chain([module])
        .collect();
    roots.sort_by_key(|root| root.folder);
    roots.dedup_by_key(|root| root.folder);
    let (name, mut found) = (symbol.to_string(), Vec::new());
    for root in roots {
        let is_here = |calls: &[Step]| {
            let enter = |outer: &'a Module<'a>, call: &Step| {
                project.callee(outer, outer.resolve(call.symbol()?)?)
            };
            calls
                .iter()
                .try_fold(root, enter)
                .is_some_and(|holder| holder.folder == module.folder)
        };
        for state in project
            .root(root)
            .into_iter()
            .flat_map(|it| it.states.iter().flatten())
        {
            for (Address(steps), instances) in state.resources() {
                match (0..steps.len()).find(|&at| steps[at].name == name && is_here(&steps[..at])) {
                    Some(at) if steps[at].is_module() => {
                        found.push((&**state, steps[at].key.clone()))
                    }
                    Some(_) => found.extend(instances.keys().map(|key| (&**state, key.clone()))),
                    None => {}
                }
            }
        }
    }
    found
}

/// Terraform follows an added or dropped `count` unasked, but only while no `moved` block names the
/// resource. So where a state still waits for that step, it is written out.
pub fn spell_out_implied_move<'a>(
    project: &'a Project<'a>,
    draft: &mut Draft<'a>,
    module: &'a Module<'a>,
    symbol: Symbol<'a>,
) {
    let first = Some(InstanceKey::Index(0));
    let (from, to) = match module.repetition(symbol) {
        Repetition::Single => (first, None),
        Repetition::Count(_) => (None, first),
        Repetition::ForEach(_) => return,
    };
    let has_history = module
        .own_references(symbol)
        .iter()
        .any(|it| it.usage == Usage::History);
    if !has_history
        && stored(project, module, symbol)
            .iter()
            .any(|(_, key)| *key == from)
    {
        draft.moves(module, Address::of(symbol, from), Address::of(symbol, to));
    }
}
