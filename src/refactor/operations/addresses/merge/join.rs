//! Blocks join one that already has a literal `for_each`, as more rows of it.

use super::Member;
use super::differences::{Comparison, Difference};
use super::table::Table;
use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::model;
use crate::model::{Symbol, Usage};
use crate::syntax::{Kind, Node, SourceFile, quote};

/// The object, or the list inside `toset`, that has the rows of a `for_each`.
pub fn rows_of(for_each: Node<'_>) -> Option<Node<'_>> {
    let (rows, kind) = match for_each.call("toset") {
        Some([list]) => (list, Kind::Tuple),
        None => (for_each, Kind::Object),
    };
    (rows.kind() == kind && rows.children().all(|row| key_of(row).is_some())).then_some(rows)
}

fn key_of(row: Node<'_>) -> Option<std::borrow::Cow<'_, str>> {
    if row.kind() == Kind::Entry {
        row.key()
    } else {
        row.string()
    }
}

/// The first member is the block that has `rows`.
pub fn add_rows<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    members: &[Member<'a>],
    comparison: &Comparison<'a>,
    rows: Node<'a>,
) -> Result<(), Refusal> {
    check_room(cx, members, rows)?;
    let code = Table::joining(members, &columns(members, comparison, rows)?).rows(rows.kind());
    draft.add_lines(rows, &code);
    Ok(())
}

/// The new keys must be free, and no code may see that there are more instances.
fn check_room<'a>(cx: &Context<'a>, members: &[Member<'a>], rows: Node<'a>) -> Result<(), Refusal> {
    let host = members[0].symbol;
    for row in rows.children() {
        for member in &members[1..] {
            if key_of(row).as_deref() == Some(member.symbol.name) {
                let reason = format!("{host} already has the key {}", quote(member.symbol.name));
                let remedy = format!(
                    "give it another name first: tfrefit rename {} NEW",
                    member.symbol
                );
                return Err(
                    Refusal::new(RefusalCode::NameTaken, reason, remedy).at(row, "this one")
                );
            }
        }
    }
    for reference in cx.references(host)? {
        let is_whole = reference
            .node
            .next_step()
            .is_none_or(|step| step.modern_kind() == Kind::Splat);
        if is_whole && matches!(reference.usage, Usage::Value | Usage::ReplaceTrigger) {
            let reason = format!("{host} is used whole, so more instances would change that value");
            let remedy = "read its instances by key there, and run again";
            return Err(Refusal::new(RefusalCode::ValueEscapes, reason, remedy)
                .at(reference.node, "used whole"));
        }
        let has_key = reference
            .node
            .next_step()
            .is_some_and(|step| step.modern_kind() == Kind::Index);
        if !has_key
            && reference.usage == Usage::TestTarget
            && !reference.node.is_in_argument("expect_failures")
        {
            let reason =
                format!("a test names all of {host}, and would reach its new instances too");
            let remedy = "merge the others into a block of their own";
            return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy)
                .at(reference.node, "named here"));
        }
        if let Some(step) = reference.node.next_step()
            && model::may_fail_unseen(step)
            && step
                .step_name()
                .is_none_or(|key| members[1..].iter().any(|member| member.symbol.name == key))
        {
            let reason = format!(
                "this asks whether {host} has a key, and a new instance could change the answer"
            );
            let remedy = "merge the others into a block of their own";
            return Err(
                Refusal::new(RefusalCode::ValueEscapes, reason, remedy).at(step, "may fail here")
            );
        }
    }
    Ok(())
}

/// The fields that the block reads from a row, each with the places that read it. A bare `each.value` has no name.
fn columns<'c, 'a>(
    members: &[Member<'a>],
    comparison: &'c Comparison<'a>,
    rows: Node<'a>,
) -> Result<Vec<(String, Vec<&'c Difference<'a>>)>, Refusal> {
    let labels: Vec<String> = members[1..]
        .iter()
        .map(|member| quote(member.symbol.name))
        .collect();
    let mut columns: Vec<(String, Vec<&Difference<'a>>)> = Vec::new();
    for difference in &comparison.differences {
        let (read, codes) = (difference.cells[0].code.as_str(), codes_of(difference));
        let is_key = read == "each.key" || read == "each.value" && rows.kind() == Kind::Tuple;
        if is_key && codes == labels {
            continue;
        }
        let (Some(name), Kind::Object) = (field_read_by(read), rows.kind()) else {
            return Err(no_column(members[0].symbol, difference, rows));
        };
        match columns
            .iter_mut()
            .find(|(known, _)| *known == name || known.is_empty() || name.is_empty())
        {
            Some((known, column)) if *known == name && codes_of(column[0]) == codes => {
                column.push(difference)
            }
            Some(_) => return Err(no_column(members[0].symbol, difference, rows)),
            None => columns.push((name, vec![difference])),
        }
    }
    Ok(columns)
}

fn no_column<'a>(host: Symbol<'a>, difference: &Difference<'a>, rows: Node<'a>) -> Refusal {
    let reason = format!(
        "the rows of {host} cannot say how `{}` differs",
        difference.path.join(".")
    );
    let remedy = "have it read that value from a field of `each.value`, and run again";
    let place = difference
        .cells
        .iter()
        .find_map(|cell| cell.node)
        .unwrap_or(rows);
    Refusal::new(RefusalCode::NotEquivalent, reason, remedy).at(place, "differs")
}

fn codes_of<'d>(difference: &'d Difference<'_>) -> Vec<&'d str> {
    difference.cells[1..]
        .iter()
        .map(|cell| cell.code.as_str())
        .collect()
}

fn field_read_by(code: &str) -> Option<String> {
    if code == "each.value" {
        return Some(String::new());
    }
    let parsed = SourceFile::expression(code);
    if parsed.root().target()?.text() != "each.value" {
        return None;
    }
    Some(layout::object_key(&parsed.root().step_name()?))
}
