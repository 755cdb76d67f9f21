//! Blocks that a `count` of 1 or 0 switches on and off. Their conditions filter the merged `for_each`.

use std::collections::BTreeSet;

use super::Member;
use super::differences::{Cell, Comparison, Site};
use super::table::Table;
use crate::analysis::{Context, repetition};
use crate::change::{Draft, layout, names};
use crate::model::{InstanceKey, Module, Reference, Symbol, Usage, builtin_uses};
use crate::syntax::{Kind, Node, Precedence, SourceFile, Span, quote};

/// A column of the conditions, unless all the blocks have the same one or none.
pub fn differing<'a>(members: &[Member<'a>]) -> Option<Vec<Cell<'a>>> {
    let mut cells = Vec::new();
    for member in members {
        let code = member.condition().unwrap_or_else(|| "true".to_owned());
        let code = if code.contains('\n') && !code.starts_with('(') {
            format!("(\n{}\n)", code.trim_end())
        } else {
            code
        };
        cells.push(Cell { code, node: None });
    }
    cells
        .iter()
        .any(|cell| cell.code != cells[0].code)
        .then_some(cells)
}

/// The value of `for_each`. A conditional would convert the rows to one type, so a loop filters them.
pub fn collection(
    members: &[Member<'_>],
    comparison: &Comparison<'_>,
    table: &Table<'_>,
) -> String {
    let column = comparison
        .differences
        .iter()
        .position(|difference| matches!(difference.site, Site::Filter));
    let (filter, taken) = match (column, members[0].condition()) {
        (Some(column), _) => (
            table.reads[column].replace("each.value", "row"),
            BTreeSet::new(),
        ),
        (None, Some(shared)) => {
            let taken = names::used_in(SourceFile::expression(&shared).root());
            (shared, taken)
        }
        (None, None) => return table.code(),
    };
    if table.columns.is_empty() {
        return format!(
            "{} ? {} : toset([])",
            layout::fit(&filter, Precedence::Or),
            table.code()
        );
    }
    let (key, row) = (
        names::first_free(&["key"], &taken),
        names::first_free(&["row"], &taken),
    );
    format!(
        "{{\nfor {key}, {row} in {} : {key} => {row} if {filter}\n}}",
        table.code()
    )
}

/// The only index that the block had is 0.
pub fn settle_index<'a>(draft: &mut Draft<'a>, block: Node<'a>) {
    for index in builtin_uses(&[block], "count")
        .into_iter()
        .filter_map(Node::next_step)
    {
        draft.replace(index, "0");
    }
}

/// `BLOCK[0]` becomes the instance. The block as a whole was a list of one instance or none, and stays that.
pub fn update<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    reference: &Reference<'a>,
    into: Symbol<'_>,
    label: &str,
) {
    let (node, key) = (reference.node, InstanceKey::Key(label.to_owned()));
    let index = node
        .next_step()
        .filter(|step| step.modern_kind() == Kind::Index);
    match (reference.usage, index) {
        (Usage::Value, None) => as_list(cx, draft, node, into, label),
        (Usage::Value, Some(index)) if !repetition::is_first_index(cx.module, index) => {
            as_list(cx, draft, node, into, label)
        }
        (Usage::History, _) => {}
        (Usage::Quoted, _) | (_, None) => super::update(draft, reference, into, &key),
        (_, Some(index)) => {
            draft.splice(node.file(), reference.name, into.name);
            draft.splice_in(
                node,
                Span::new(node.with_wrappers().span().end, index.span().end),
                &key.to_string(),
            );
        }
    }
}

fn as_list<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    node: Node<'a>,
    into: Symbol<'_>,
    label: &str,
) {
    let (mut whole, mut step) = (node, String::new());
    if let Some(splat) = node.next_step()
        && let Some(attribute) = splat.splat_attribute()
    {
        (whole, step) = (splat, format!(".{}", attribute.name()));
    }
    let tuple = format!(
        "[for key, instance in {into} : instance{step} if key == {}]",
        quote(label)
    );
    let callee = cx.project.callee(
        cx.module,
        Symbol {
            name: label,
            ..into
        },
    );
    if callee.is_some_and(Module::has_typed_outputs) {
        draft.replace(whole, &format!("tolist({tuple})"));
    } else {
        draft.replace(whole, &tuple);
    }
}
