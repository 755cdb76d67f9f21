//! Blocks that a `count` of 1 or 0 switches on and off. Their conditions filter the merged `for_each`.

use super::Member;
use super::differences::{Cell, Comparison, Site};
use super::table::Table;
use crate::change::{Draft, layout};
use crate::model::{self, InstanceKey, Reference, Symbol, Usage};
use crate::refactor::Context;
use crate::refactor::operations::drop_count::is_first;
use crate::syntax::{Expr, Kind, Node, Span, quote};

/// The condition under which a `count` is 1, if otherwise it is 0.
pub fn condition(count: Node<'_>) -> Option<String> {
    let Expr::Conditional { condition, yes, no } = count.bare().expr() else {
        return None;
    };
    match (yes.index_literal()?, no.index_literal()?) {
        (1, 0) => Some(condition.text().to_owned()),
        (0, 1) => Some(layout::negate(condition.text())),
        _ => None,
    }
}

fn condition_of(member: &Member<'_>) -> Option<String> {
    member.count().and_then(condition)
}

/// A column of the conditions, unless all the blocks have the same one or none.
pub fn differing<'a>(members: &[Member<'a>]) -> Option<Vec<Cell<'a>>> {
    let cell = |member| Cell {
        code: condition_of(member).unwrap_or_else(|| "true".to_owned()),
        node: None,
    };
    let cells: Vec<Cell<'a>> = members.iter().map(cell).collect();
    cells
        .iter()
        .any(|it| it.code != cells[0].code)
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
        .position(|it| matches!(it.site, Site::Filter));
    let filter = column.map(|at| table.reads[at].replace("each.value", "row"));
    match filter.or_else(|| condition_of(&members[0])) {
        None => table.code(),
        Some(filter) if table.columns.is_empty() => {
            format!("{filter} ? {} : toset([])", table.code())
        }
        Some(filter) => {
            let is_taken = |name: &str| filter.contains(&format!("{name}.")) && column.is_none();
            let [key, row] = ["key", "row"].map(|wish| layout::fresh_name([wish], is_taken));
            format!(
                "{{\nfor {key}, {row} in {} : {key} => {row} if {filter}\n}}",
                table.code()
            )
        }
    }
}

/// The only index that the block had is 0.
pub fn settle_index<'a>(draft: &mut Draft<'a>, block: Node<'a>) {
    let indexes = model::free_variables(block)
        .filter(|it| it.name() == "count")
        .filter_map(Node::next_step);
    indexes.for_each(|index| draft.replace(index, "0"));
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
        .filter(|step| matches!(step.expr(), Expr::Index { .. }));
    match (reference.usage, index) {
        (Usage::Value, _) if !index.is_some_and(|index| is_first(cx, index)) => {
            as_list(draft, node, into, label)
        }
        (Usage::History, _) => {}
        (Usage::Quoted, _) | (_, None) => super::update(draft, reference, into, &key),
        (_, Some(index)) => {
            draft.splice(node.file(), reference.name, into.name);
            draft.splice_in(
                node,
                Span::new(node.dressed().span().end, index.span().end),
                &key.to_string(),
            );
        }
    }
}

fn as_list<'a>(draft: &mut Draft<'a>, node: Node<'a>, into: Symbol<'_>, label: &str) {
    let (whole, step) = match node.next_step().map(|step| (step, step.expr())) {
        Some((splat, Expr::Splat { each, .. }))
            if each.kind() == Kind::Attribute && each.target() == Some(each.traversal_root()) =>
        {
            (splat, format!(".{}", each.name()))
        }
        _ => (node, String::new()),
    };
    draft.replace(
        whole,
        &format!(
            "[for key, instance in {into} : instance{step} if key == {}]",
            quote(label)
        ),
    );
}
