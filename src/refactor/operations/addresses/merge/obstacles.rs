//! What keeps blocks from being the instances of one.

use std::collections::BTreeSet;

use super::Member;
use super::differences::{self, Comparison, Difference, Site};
use crate::analysis::{Context, Sensitivity, dependencies, repetition};
use crate::change::{Refusal, RefusalCode, names};
use crate::model::{self, Engine, InstanceKey, Symbol, SymbolKind, TestRun, Usage};
use crate::refactor::operations::addresses::checks;
use crate::refactor::operations::addresses::checks::{check_has_outputs, check_index_can_be_zero};
use crate::refactor::unread::retyped_instances;
use crate::syntax::{Kind, Node, quote};

/// The blocks of some symbols, if each could be an instance of `into`.
pub fn members<'a>(
    cx: &Context<'a>,
    symbols: &[Symbol<'a>],
    into: Symbol<'_>,
) -> Result<Vec<Member<'a>>, Refusal> {
    let mut members: Vec<Member<'a>> = Vec::new();
    for &symbol in symbols {
        if members.iter().any(|member| member.symbol == symbol) {
            continue;
        }
        let block = checks::sole_definition(cx.module, symbol)?;
        if !symbol.kind.has_attributes() && symbol.kind != SymbolKind::Module {
            let remedy = "merge resources, data sources or module calls";
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                format!("{symbol} cannot have for_each"),
                remedy,
            ));
        }
        if (symbol.kind, symbol.ty) != (into.kind, into.ty) {
            let reason = format!("{symbol} and {into} are not of one type");
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "name blocks of one type, and an address of that type",
            ));
        }
        let toggle = block
            .get("count")
            .and_then(|count| repetition::toggle(cx.module, count));
        let member = Member {
            symbol,
            block,
            toggle,
        };
        if symbol == into && member.rows().is_some() {
            members.insert(0, member);
            continue;
        }
        check_single(cx, member)?;
        // An empty list would lose the type of its elements.
        if member.toggle.is_some()
            && !cx.always_has_instance(symbol, &InstanceKey::Index(0))
            && let Some(read) = cx.project.typed_read_of_all_instances(cx.module, symbol)
        {
            return Err(retyped_instances(symbol, read));
        }
        check_uses(cx, symbol)?;
        checks::check_history_follows(cx, symbol)?;
        members.push(member);
    }
    let is_joined = members.first().and_then(Member::rows).is_some();
    if is_joined && let Some(count) = members.iter().find_map(Member::count) {
        let reason = format!("every row of {into} exists always, and this block may not");
        return Err(
            Refusal::new(RefusalCode::NotEquivalent, reason, "merge only the others")
                .at(count, "its count"),
        );
    }
    if members.len() < 2 {
        return Err(Refusal::new(
            RefusalCode::NeedsDecision,
            "there is only one block to merge",
            "name two or more",
        ));
    }
    Ok(members)
}

/// Refuses a block that may have several instances, or that cannot have `for_each`.
fn check_single<'a>(cx: &Context<'a>, member: Member<'a>) -> Result<(), Refusal> {
    let symbol = member.symbol;
    if member.toggle.is_some() {
        if let Some(count) = member.count()
            && cx.sensitivity(count) == Sensitivity::Sensitive
        {
            let reason = format!(
                "a sensitive value switches {symbol} on, and for_each cannot depend on one"
            );
            return Err(
                Refusal::new(RefusalCode::SensitiveKey, reason, "merge only the others")
                    .at(count, "here"),
            );
        }
    } else if let Some(argument) = cx.module.repeater(symbol).and_then(Node::parent) {
        let reason = format!(
            "{symbol} already has `{}`, so its label cannot be its only key",
            argument.name()
        );
        let remedy = "merge only the others; or, if its for_each is a literal map or set, name it with --into";
        return Err(
            Refusal::new(RefusalCode::NotEquivalent, reason, remedy).at(argument, "set here")
        );
    }
    if let Some(provider) = dependencies::own_provider(cx.project, cx.module, symbol) {
        let reason =
            format!("{symbol} configures a provider of its own, so it cannot have for_each");
        let remedy = "configure the provider in the caller, and run again";
        return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy)
            .at(provider, "configured here"));
    }
    Ok(())
}

fn check_uses<'a>(cx: &Context<'a>, symbol: Symbol<'a>) -> Result<(), Refusal> {
    for block in cx.module.definitions(symbol) {
        check_index_can_be_zero(cx, *block)?;
    }
    let mut overridden: Option<Node<'a>> = None;
    for reference in cx.references(symbol)? {
        if reference.usage == Usage::Value {
            check_has_outputs(cx, symbol, reference.node)?;
        }
        let holder = reference.node.enclosing(Kind::Block).map_or("", Node::name);
        if reference.usage == Usage::TestTarget
            && holder.starts_with("override_")
            && cx.project.settings.engine != Some(Engine::Terraform)
        {
            let reason =
                format!("a test overrides {symbol}, and OpenTofu cannot override one instance");
            let remedy = "if only Terraform runs this code, pass --engine terraform";
            return Err(Refusal::new(RefusalCode::OldVersion, reason, remedy)
                .at(reference.node, "overridden here"));
        }
        if reference.usage == Usage::TestTarget
            && holder.starts_with("override_")
            && let Some(earlier) = overridden.replace(reference.node)
            && earlier.next_step().is_some() != reference.node.next_step().is_some()
        {
            let reason = format!(
                "tests override {symbol} both whole and by its index, and the two would get one address"
            );
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "use one of the two forms in the tests",
            )
            .at(reference.node, "overridden here"));
        }
    }
    Ok(())
}

/// The differences between blocks, if a `for_each` can hold them all.
pub fn compare<'a>(cx: &Context<'a>, members: &[Member<'a>]) -> Result<Comparison<'a>, Refusal> {
    check_independent(cx, members)?;
    check_same_waits(cx, members)?;
    check_partial_runs(cx, members)?;
    let comparison = differences::find(cx, members)?;
    for difference in &comparison.differences {
        check_difference(cx, members, difference)?;
    }
    Ok(comparison)
}

fn check_independent<'a>(cx: &Context<'a>, members: &[Member<'a>]) -> Result<(), Refusal> {
    let graph = cx.dependencies();
    let reached = graph.reach(members.iter().map(|member| member.symbol));
    let undeclared = reached
        .iter()
        .filter(|used| cx.module.declaration(**used).is_none());
    let mut generated =
        undeclared.filter(|used| !matches!(used.kind, SymbolKind::Variable | SymbolKind::Provider));
    if let Some(place) = generated.find_map(|used| cx.module.unreadable_override(used.name)) {
        return Err(place.into());
    }
    let Some(&Member {
        symbol: needed,
        block,
        ..
    }) = members
        .iter()
        .find(|member| reached.contains(&member.symbol))
    else {
        return Ok(());
    };
    let mut users = members.iter().map(|member| member.symbol);
    let user = users
        .find(|user| graph.reach([*user]).contains(&needed))
        .unwrap_or(needed);
    let way = graph
        .uses(user)
        .iter()
        .find(|(used, _)| graph.leads_to(*used, needed));
    let place = way.map_or(block, |(_, reference)| reference.node);
    let (what, remedy) = if user == needed {
        (
            "itself".to_owned(),
            "in a provisioner, use `self`: tfrefit fix --only self-in-provisioner".to_owned(),
        )
    } else {
        (needed.to_string(), format!("leave {user} or {needed} out"))
    };
    let reason = format!(
        "{user} depends on {what}, and the instances of one block cannot depend on each other"
    );
    Err(Refusal::new(RefusalCode::Cycle, reason, remedy).at(place, "through this"))
}

/// A data source is not read while a resource that it names has changes pending, and then all its
/// instances wait.
fn check_same_waits<'a>(cx: &Context<'a>, members: &[Member<'a>]) -> Result<(), Refusal> {
    let first = members[0].symbol;
    if !first.kind.is_read() {
        return Ok(());
    }
    for other in &members[1..] {
        if resources_named_by(cx, other.symbol) != resources_named_by(cx, first) {
            let reason = format!(
                "{first} and {} wait for different resources, so one would be read later than it is now",
                other.symbol
            );
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "merge only those that wait for the same",
            )
            .at(other.block, "differs"));
        }
    }
    Ok(())
}

/// With a condition, a data source also waits for what it reads through other declarations.
fn resources_named_by<'a>(cx: &Context<'a>, user: Symbol<'a>) -> BTreeSet<Symbol<'a>> {
    let lifecycles = cx
        .module
        .definitions(user)
        .iter()
        .flat_map(|block| block.blocks("lifecycle"));
    let mut used: BTreeSet<Symbol<'a>> = cx.dependencies().used_by(user).collect();
    if lifecycles
        .flat_map(Node::items)
        .any(|item| item.name().ends_with("condition"))
    {
        used.extend(cx.dependencies().reach([user]));
    }
    used.retain(|used| used.kind == SymbolKind::Resource);
    used
}

/// A run with targets or an expected failure leaves out some blocks, and would treat all the instances of one alike.
fn check_partial_runs<'a>(cx: &Context<'a>, members: &[Member<'a>]) -> Result<(), Refusal> {
    let graph = cx.dependencies();
    let is_split = |holds: &dyn Fn(Symbol<'a>) -> bool| {
        members
            .iter()
            .any(|member| holds(member.symbol) != holds(members[0].symbol))
    };
    for run in cx.project.runs_of(cx.module) {
        let targets = run.targets();
        let failing = run.expected_failures();
        let goes_on = failing.len() > 1 || run.has_assertions();
        let needs_more = |member| {
            let is_left_out =
                |used: &Symbol<'a>| targets.iter().all(|target| !graph.leads_to(*target, *used));
            graph
                .used_by(member)
                .any(|used| used.kind != SymbolKind::Provider && is_left_out(&used))
        };
        let is_targeted = members.iter().any(|member| {
            targets
                .iter()
                .any(|target| graph.leads_to(*target, member.symbol))
        });
        // An output is left out with its block, but fails on a missing key.
        let misses_key = |member: &Member<'a>| {
            let is_left_out = is_targeted
                && targets
                    .iter()
                    .all(|target| !graph.leads_to(*target, member.symbol));
            let mut outputs = cx.module.blocks("output").filter_map(Symbol::declared_by);
            member.symbol.kind != SymbolKind::Module
                && (is_left_out || run.only_refreshes())
                && outputs.any(|output| graph.leads_to(output, member.symbol))
        };
        if members.iter().any(misses_key)
            || is_targeted && is_split(&needs_more)
            || goes_on
                && failing
                    .iter()
                    .any(|failed| is_split(&|member| graph.leads_to(member, *failed)))
        {
            return Err(partial_run(run));
        }
    }
    // A caller's test may leave out what one of their inputs comes from.
    let inputs = |member| {
        BTreeSet::from_iter(
            graph
                .reach([member])
                .into_iter()
                .filter(|used| used.kind == SymbolKind::Variable),
        )
    };
    if members
        .iter()
        .any(|member| inputs(member.symbol) != inputs(members[0].symbol))
    {
        for (caller, _) in cx.project.ancestry(cx.module) {
            for run in cx.project.runs_of(caller) {
                let has_failing_block = run
                    .expected_failures()
                    .iter()
                    .any(|failed| failed.kind != SymbolKind::Variable);
                if !run.targets().is_empty() || has_failing_block && run.has_assertions() {
                    return Err(partial_run(run));
                }
            }
        }
    }
    Ok(())
}

fn check_difference<'a>(
    cx: &Context<'a>,
    members: &[Member<'a>],
    difference: &Difference<'a>,
) -> Result<(), Refusal> {
    let first = members[0].block;
    let place = match difference.site {
        Site::Value(node) | Site::Missing { holder: node, .. } => node,
        Site::Filter => return Ok(()),
        Site::Text(span) => first
            .descendants()
            .rfind(|node| node.span().contains(span))
            .unwrap_or(first),
    };
    names::check_name("each", place)?;
    let mut cells = difference.cells.iter().zip(members);
    let is_key = cells
        .all(|(cell, member)| cell.code == quote(member.symbol.name) || cell.code == "each.key");
    if !is_key && model::runs_on_destroy(place) {
        let reason =
            "the destroy provisioners differ, and such a provisioner cannot see `each.value`";
        let remedy = "have them read what differs from `self`, and run again";
        return Err(
            Refusal::new(RefusalCode::DestroyProvisioner, reason, remedy).at(place, "differs"),
        );
    }
    let variables = difference
        .cells
        .iter()
        .filter_map(|cell| cell.node)
        .flat_map(model::free_variables);
    for (used, node) in variables.filter_map(Symbol::starting_at) {
        if cx.dependencies().is_ephemeral(used, node) {
            let reason = format!("{used} is ephemeral, and for_each cannot hold it");
            return Err(
                Refusal::new(RefusalCode::NotEquivalent, reason, "merge only the others")
                    .at(node, "used here"),
            );
        }
    }
    Ok(())
}

fn partial_run(run: TestRun<'_>) -> Refusal {
    let reason =
        "a test plans only a part of the module, and these blocks would no longer be apart in it";
    Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "merge them by hand, with that test",
    )
    .at(run.block, "this run")
}

/// A block is replaced in the order of any that depends on it and has `create_before_destroy`, and so are all its instances.
pub(super) fn check_same_replacement_order<'a>(
    cx: &Context<'a>,
    members: &[Member<'a>],
) -> Result<(), Refusal> {
    let creates_first = |block: &Node<'a>| {
        block.blocks("lifecycle").any(|lifecycle| {
            lifecycle
                .get("create_before_destroy")
                .and_then(model::constant_bool)
                == Some(true)
        })
    };
    let dependents = cx
        .module
        .blocks("resource")
        .filter(creates_first)
        .filter_map(Symbol::declared_by);
    let dependents: Vec<Symbol<'a>> = dependents.collect();
    let mut inheriting = cx.dependencies().reach(dependents.iter().copied());
    inheriting.extend(dependents);
    let (with, without): (Vec<&Member<'a>>, Vec<_>) = members
        .iter()
        .partition(|member| inheriting.contains(&member.symbol));
    let (Some(with), Some(without)) = (with.first(), without.first()) else {
        return Ok(());
    };
    let reason = format!(
        "{} inherits create_before_destroy from a block that depends on it, and {} would then be replaced in that order too",
        with.symbol, without.symbol
    );
    let remedy = "if that order is right for all of them, give each `create_before_destroy = true`, and run again";
    Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy)
        .at(without.block, "destroyed first"))
}
