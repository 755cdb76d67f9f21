//! What the operations that give a block another address share: is it free, and what do states hold?

use crate::analysis::reads::Reads;
use crate::analysis::{Context, validation};
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{
    Address, Engine, IGNORE_DEPRECATIONS, InstanceKey, META_ARGUMENTS, Module, Move, Repetition,
    Step, Symbol, SymbolKind, Usage,
};
use crate::syntax::{Node, SourceFile, is_identifier};

/// Says what follows when calls are new or get other addresses.
pub fn note_changed_calls<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, moved: &[Symbol<'a>]) {
    draft.note("run `terraform init` before the next plan, since the module calls have changed");
    let mut calls = moved
        .iter()
        .filter(|symbol| symbol.kind == SymbolKind::Module);
    if calls.any(|call| cx.project.runs_remote_module(cx.module, *call)) {
        draft.note("a remote module is installed under the name of its call, so its `path.module` changes: the plan updates any resource in it that keeps this path");
    }
}

/// The engines disagree on the value of a repeated call whose module has no outputs.
pub fn check_has_outputs<'a>(
    cx: &Context<'a>,
    call: Symbol<'a>,
    read: Node<'a>,
) -> Result<(), Refusal> {
    let callee = cx.project.callee(cx.module, call);
    if callee.is_none_or(|callee| callee.blocks("output").next().is_some()) {
        return Ok(());
    }
    let reason = format!("{call} is read as a value, but its module has no outputs");
    let remedy = "give the module an output, or use depends_on there, and run again";
    Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy).at(read, "read here"))
}

/// Refuses to write 0 for `count.index` where that fails while the block is switched off.
pub fn check_index_can_be_zero<'a>(cx: &Context<'a>, block: Node<'a>) -> Result<(), Refusal> {
    let Some(index) = validation::index_that_needs_an_instance(cx, block) else {
        return Ok(());
    };
    let reason = "with 0 in the place of count.index, the engine would check this even while the block has no instance";
    let remedy = "put `try` around it, and run again";
    Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy).at(index, "may be missing"))
}

/// Reads an address that does not exist yet. Text that is no address is a name for one like `model`, which may not be legal.
pub fn new_address<'t>(text: &'t str, model: Symbol<'t>) -> Symbol<'t> {
    Symbol::parse(text).unwrap_or(Symbol {
        name: text,
        ..model
    })
}

/// The module call that an address starts with, if it goes on into that module.
pub fn outer_call(text: &str) -> Option<String> {
    match &Address::parse(text)?.0[..] {
        [call, _, ..] => Some(call.name.clone()),
        _ => None,
    }
}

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
        // Only an alias that callers pass in can be named without being declared.
        [] => {
            return Err(refuse(
                "is passed in by the module's callers",
                "name a block of this module",
            ));
        }
        [_, other, ..] => {
            let refusal = refuse(
                "is also defined in an override or a .tofu file",
                "fold its definitions into one, and run again",
            );
            return Err(refusal.at(other, "defined again"));
        }
    };
    let obstacle = if node.is_json() {
        refuse(
            "is written in JSON",
            "write it in a .tf file, and run again",
        )
    } else if is_for_one_engine(module, node.file()) {
        refuse(
            "is in a file that only one engine reads",
            "put it in a file that both read, and run again",
        )
    } else if node.top_block().map(Node::name) == Some("check") {
        refuse("belongs to a check block", "leave it out")
    } else {
        return Ok(node);
    };
    Err(obstacle.at(node, "declared here"))
}

/// Whether an engine that reads some of a module's files does not read this one.
fn is_for_one_engine(module: &Module<'_>, file: &SourceFile) -> bool {
    for engine in [Engine::Terraform, Engine::OpenTofu] {
        if !module.is_read_by(engine, file)
            && module
                .files
                .iter()
                .any(|other| module.is_read_by(engine, other))
        {
            return true;
        }
    }
    false
}

/// The names that a module call could not set as variables.
pub fn reserved_for_variables() -> impl Iterator<Item = &'static str> {
    META_ARGUMENTS
        .into_iter()
        .chain(["lifecycle", "locals", "provider", "_", IGNORE_DEPRECATIONS])
}

fn check_legal(new: Symbol<'_>) -> Result<(), Refusal> {
    let words = if new.ty.is_empty() {
        &[new.name][..]
    } else {
        &[new.name, new.ty]
    };
    if let Some(word) = words.iter().find(|word| !is_identifier(word)) {
        let remedy = "start with a letter or an underscore, and go on with letters, digits, underscores and dashes";
        return Err(Refusal::new(
            RefusalCode::InvalidName,
            format!("`{word}` is not a valid name"),
            remedy,
        ));
    }
    if new.kind == SymbolKind::Variable && reserved_for_variables().any(|name| name == new.name) {
        let reason = format!(
            "`{}` is reserved in module calls, so no variable can have it",
            new.name
        );
        return Err(Refusal::new(
            RefusalCode::InvalidName,
            reason,
            "choose another name",
        ));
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
    let mut in_tests = cx
        .project
        .test_files_of(module)
        .into_iter()
        .flat_map(|file| file.root().blocks("variable"));
    if new.kind == SymbolKind::Variable
        && let Some(own) = in_tests.find(|block| block.label(0) == Some(new.name))
    {
        return Err(taken(new, "is already declared by a test").at(own, "declared here"));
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
            Usage::TestTarget => {
                return Err(
                    taken(new, "is already the target of a test").at(reference.node, "named here")
                );
            }
            Usage::Value
            | Usage::DependsOn
            | Usage::ReplaceTrigger
            | Usage::ImportTarget
            | Usage::Quoted => {}
        }
    }
    if new.kind == SymbolKind::Output
        && let Some(entry) = cx.project.overrides_of_output(module, new.name).first()
    {
        return Err(taken(new, "is already given a value by a test").at(*entry, "set here"));
    }
    if new.kind == SymbolKind::Variable
        && let Some(setting) = cx.project.stray_setting(module, new.name)
    {
        return Err(taken(new, "may already be given a value").at(setting, "set here"));
    }
    // A caller that reads an output which is not there has a fallback for it, and would now get a value.
    if new.kind == SymbolKind::Output
        && let Some(read) = Reads::of_output(cx, module, new.name)?.possible.first()
    {
        return Err(taken(new, "is already in use").at(*read, "used here"));
    }
    if new.kind.has_state()
        && let Some((state, _)) = cx.project.stored_keys(module, new).first()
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
    let Some(block) = mention.top_block() else {
        return Ok(());
    };
    if !mention.is_in_argument("from") {
        return Ok(());
    }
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
    let mut moves = Move::all_in(module);
    let mut reached = vec![start.to_string()];
    while let Some(next) = moves
        .iter()
        .position(|found| reached.contains(&found.from.0[0].name))
    {
        reached.push(moves.swap_remove(next).to.0.swap_remove(0).name);
    }
    reached.contains(&end.to_string())
}

/// Refuses to move a block that an earlier `moved` or `removed` block could not follow.
pub fn check_history_follows<'a>(cx: &Context<'a>, symbol: Symbol<'a>) -> Result<(), Refusal> {
    check_no_removal_inside(cx, symbol)?;
    check_no_change_of_type(cx, symbol)
}

/// Terraform cannot plan a move that goes on from a change of type.
fn check_no_change_of_type(cx: &Context<'_>, symbol: Symbol<'_>) -> Result<(), Refusal> {
    if cx.project.settings.engine == Some(Engine::OpenTofu) {
        return Ok(());
    }
    for earlier in Move::all_in(cx.module) {
        let old = earlier.from.0.last().and_then(Step::symbol);
        if earlier.to.0.len() == 1
            && earlier.to.starts_at(symbol)
            && old.is_some_and(|old| old.ty != symbol.ty)
            && let Some(block) = earlier.block
        {
            let reason = format!(
                "{symbol} had another type, and Terraform cannot move it on in the same plan"
            );
            let remedy = "delete that `moved` block once every state has applied it";
            return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy)
                .at(block, "earlier `moved` block"));
        }
    }
    Ok(())
}

/// Refuses to move a call out of the reach of a `removed` block, since what that keeps would then be destroyed.
fn check_no_removal_inside<'a>(cx: &Context<'a>, call: Symbol<'a>) -> Result<(), Refusal> {
    for reference in cx.references(call)? {
        if let Some(block) = reference
            .node
            .top_block()
            .filter(|block| block.is_block("removed"))
            && reference.usage == Usage::History
            && reference.node.next_step().is_some()
        {
            let reason =
                format!("a `removed` block names something inside {call}, and would not follow it");
            let remedy = "delete that block once every state has applied it";
            return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy)
                .at(block, "earlier `removed` block"));
        }
    }
    Ok(())
}

/// Terraform follows an added or dropped `count` unasked, but only while no `moved` block names the
/// resource. So where a state still waits for that step, it is written out.
pub fn spell_out_implied_move<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, symbol: Symbol<'a>) {
    let module = cx.module;
    let first = Some(InstanceKey::Index(0));
    let (from, to) = match module.repetition(symbol) {
        Repetition::Single => (first, None),
        Repetition::Count(_) => (None, first),
        Repetition::ForEach(_) => return,
    };
    let has_history = module
        .own_references(symbol)
        .iter()
        .any(|reference| reference.usage == Usage::History);
    if !has_history
        && cx
            .project
            .stored_keys(module, symbol)
            .iter()
            .any(|(_, key)| *key == from)
    {
        draft.moves(module, Address::of(symbol, from), Address::of(symbol, to));
    }
}
