//! `merge`: look-alike blocks become the instances of one `for_each`, keyed by their old labels.

mod differences;
mod join;
mod obstacles;
mod siblings;
mod table;
mod toggles;
mod words;

use self::differences::{Comparison, Site};
use self::table::Table;
use super::checks;
use crate::analysis::repetition::Switch;
use crate::analysis::{Context, Sensitivity};
use crate::change::{self, Draft, Refusal, and_list};
use crate::model::{
    Address, Assumption, Feature, InstanceKey, Reference, Symbol, SymbolKind, Usage,
};
use crate::refactor::parameter::{Parameter, ParameterKind};
use crate::refactor::{Argument, Operation, Request, Rewrites, Target, conditions};
use crate::syntax::{Kind, Node, Span};

pub const OPERATION: Operation = Operation {
    name: "merge",
    doc: "Joins a block and its look-alikes into one `for_each`, keyed by their labels.",
    target: Target::Block,
    parameters: &[
        Parameter::optional("name", ParameterKind::Text),
        Parameter::optional("at_least", ParameterKind::Number),
    ],
    holes: &[],
    rewrites: Rewrites::Proved,
    run,
};

/// One of the blocks that are merged. The first becomes the merged block.
#[derive(Clone, Copy)]
struct Member<'a> {
    symbol: Symbol<'a>,
    block: Node<'a>,
    /// Set if its `count` is 1 or 0.
    toggle: Option<Switch<'a>>,
}

impl<'a> Member<'a> {
    fn count(&self) -> Option<Node<'a>> {
        self.block.get("count")
    }

    /// The code that is true while the block exists, if it has a toggle.
    fn condition(&self) -> Option<String> {
        self.toggle.map(conditions::of_switch)
    }

    /// Set for a block that the others can join.
    fn rows(&self) -> Option<Node<'a>> {
        self.block.get("for_each").and_then(join::rows_of)
    }
}

/// With a `name`, merges all that the rule matches of one type. Without, it picks the blocks and the name.
fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let symbol = request.symbol()?;
    let at_least = request
        .argument("at_least")
        .and_then(Argument::number)
        .unwrap_or(2);
    let (symbols, name) = match request.text("name") {
        Some(name) => (matched_like(cx, request, symbol), name),
        None => siblings::led_by(cx, request, at_least).unwrap_or_default(),
    };
    if symbols.len() < at_least.max(2) || symbols[0] != symbol {
        return Ok(());
    }
    let into = Symbol {
        name: &name,
        ..symbol
    };
    let labels = and_list(symbols.iter().map(|symbol| symbol.name));
    draft.message = Some(format!(
        "{labels} can be the instances of one block, {into}"
    ));
    merge(cx, draft, &symbols, into)
}

/// All the blocks of one type that the rule matches.
fn matched_like<'a>(
    cx: &Context<'a>,
    request: &Request<'_, 'a>,
    symbol: Symbol<'a>,
) -> Vec<Symbol<'a>> {
    let mut found = Vec::new();
    for (other, block) in cx.module.declarations() {
        if (other.kind, other.ty) == (symbol.kind, symbol.ty) && (request.also_matches)(block) {
            found.push(other);
        }
    }
    found
}

/// The `merge` command.
pub fn command<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    symbols: &[Symbol<'a>],
    into: &str,
) -> Result<(), Refusal> {
    let into = checks::new_address(into, symbols[0]);
    draft.message = Some(format!("merge {} into {into}", and_list(symbols)));
    merge(cx, draft, symbols, into)
}

fn merge<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    symbols: &[Symbol<'a>],
    into: Symbol<'_>,
) -> Result<(), Refusal> {
    let members = obstacles::members(cx, symbols, into)?;
    if !symbols.contains(&into) {
        checks::check_free(cx, cx.module, into, symbols)?;
    }
    let comparison = obstacles::compare(cx, &members)?;
    if into.kind == SymbolKind::Resource {
        obstacles::check_same_replacement_order(cx, &members)?;
    }
    for count in members.iter().filter_map(Member::count) {
        if let Sensitivity::UpToCallers(input) = cx.sensitivity(count) {
            draft.assume(
                Assumption::Callers,
                format!("a caller elsewhere may pass a sensitive {input}"),
            );
        }
    }
    let is_call = into.kind == SymbolKind::Module;
    draft.requires(cx.module, &Feature::for_each_on(into))?;
    let rows = members[0].rows();
    match rows {
        Some(rows) => join::add_rows(cx, draft, &members, &comparison, rows)?,
        None => write_block(draft, &members, &comparison, into),
    }
    write_waits(draft, members[0].block, &comparison, into);
    for member in &members[1..] {
        draft.cut(member.block);
    }
    // A script can give a key to the block that keeps its name only while that has no other instance.
    let (kept, others): (Vec<&Member<'a>>, Vec<_>) =
        members.iter().partition(|member| member.symbol == into);
    let moved = if rows.is_some() {
        others
    } else {
        [kept, others].concat()
    };
    for member in moved {
        become_instance(cx, draft, member, into)?;
    }
    draft.writes(cx.module, into);
    // Two merges that are sound apart can close a loop together.
    for used in cx.dependencies().reach(symbols.iter().copied()) {
        draft.reads(cx.module, used);
    }
    if is_call {
        checks::note_changed_calls(cx, draft, symbols);
    }
    if is_call && cx.project.callee(cx.module, members[0].symbol).is_none() {
        draft.note(
            "`terraform init` rejects for_each on a remote module that configures a provider of its own",
        );
    }
    Ok(())
}

/// Points the references and the state of an old block at its instance.
fn become_instance<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    member: &Member<'a>,
    into: Symbol<'_>,
) -> Result<(), Refusal> {
    let symbol = member.symbol;
    let index = member.toggle.and(Some(InstanceKey::Index(0)));
    let key = InstanceKey::Key(symbol.name.to_owned());
    for reference in &cx.references(symbol)? {
        match index {
            Some(_) => toggles::update(cx, draft, reference, into, symbol.name),
            None => update(draft, reference, into, &key),
        }
    }
    draft.writes(cx.module, symbol);
    if cx.never_has_instances(symbol) {
        return Ok(());
    }
    draft.gives_address(cx.module, symbol, Address::of(into, None));
    if symbol.kind.has_state() {
        checks::spell_out_implied_move(cx, draft, symbol);
        draft.moves(
            cx.module,
            Address::of(symbol, index),
            Address::of(into, Some(key)),
        );
    }
    Ok(())
}

fn write_block<'a>(
    draft: &mut Draft<'a>,
    members: &[Member<'a>],
    comparison: &Comparison<'a>,
    into: Symbol<'_>,
) {
    let (table, block) = (Table::new(members, comparison), members[0].block);
    if let Some(label) = block.labels().last() {
        draft.rename(label, into.name);
    }
    for span in &table.taken_from_first {
        draft.splice(block.file(), *span, "");
    }
    toggles::settle_index(draft, block);
    add_for_each(
        draft,
        block,
        &toggles::collection(members, comparison, &table),
    );
    for (difference, read) in comparison.differences.iter().zip(&table.reads) {
        match &difference.site {
            Site::Value(node) => draft.replace(*node, read),
            Site::Text(span) => draft.splice(block.file(), *span, format!("${{{read}}}")),
            Site::Missing { holder, name } => draft.add_argument(*holder, name, read),
            Site::Filter => {}
        }
    }
}

fn write_waits<'a>(
    draft: &mut Draft<'a>,
    block: Node<'a>,
    comparison: &Comparison<'a>,
    into: Symbol<'_>,
) {
    if let Some(all) = &comparison.depends_on {
        let awaited: Vec<String> = all
            .iter()
            .map(|element| element.text().to_owned())
            .collect();
        draft.set_list(block, "depends_on", &awaited);
        draft.note(format!(
            "every instance of {into} now waits for all that any of them waited for"
        ));
    }
}

/// It takes the place of `count`, or else goes first, after only a module's `source` and `version`.
fn add_for_each<'a>(draft: &mut Draft<'a>, block: Node<'a>, collection: &str) {
    let (file, argument) = (block.file(), format!("for_each = {collection}"));
    draft.unfold(block);
    if let Some(count) = block.argument("count") {
        let end = count.span().end;
        let below = file.text()[file.next_line_start(end)..]
            .lines()
            .next()
            .unwrap_or_default();
        let needs_gap = file.line_end(end) == end && !matches!(below.trim(), "" | "}");
        return draft.splice(
            file,
            count.span(),
            if needs_gap { argument + "\n" } else { argument },
        );
    }
    let heading = block
        .items()
        .take_while(|item| block.name() == "module" && matches!(item.name(), "source" | "version"))
        .count();
    let Some(next) = block.items().nth(heading) else {
        let lead = if heading > 0 { "\n" } else { "" };
        return draft.add_items(block, &format!("{lead}{argument}"));
    };
    let at = change::margins(next).map_or(next.span().start, |margins| margins.above.start);
    let follows_blank = file.text()[..at].lines().next_back().map(str::trim) == Some("");
    let lead = if heading > 0 && !follows_blank {
        "\n"
    } else {
        ""
    };
    draft.splice(file, Span::at(at), format!("{lead}{argument}\n\n"));
}

fn update<'a>(
    draft: &mut Draft<'a>,
    reference: &Reference<'a>,
    into: Symbol<'_>,
    key: &InstanceKey,
) {
    let Reference {
        node, name, usage, ..
    } = *reference;
    let is_indexed = node
        .next_step()
        .is_some_and(|step| step.kind() == Kind::Index);
    match usage {
        // The engine would read a second literal index of a call as a second key.
        Usage::Value if into.kind == SymbolKind::Module && is_indexed => {
            draft.replace(node, &format!("({into}{key})"))
        }
        Usage::Value
        | Usage::DependsOn
        | Usage::ReplaceTrigger
        | Usage::ImportTarget
        | Usage::TestTarget => {
            draft.splice(node.file(), name, into.name);
            draft.splice_in(node, Span::at(node.span().end), &key.to_string());
        }
        Usage::Quoted => draft.replace(node, &format!("{into}{key}")),
        Usage::History | Usage::Provider | Usage::Setting => {}
    }
}
