//! Blocks join one that already has a literal `for_each`, as more rows of it.

use super::Member;
use super::differences::{Comparison, Difference};
use super::table::Table;
use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::model::Usage;
use crate::syntax::{self, Kind, Node, SourceFile, Span, quote};

/// The object, or the list inside `toset`, that has the rows of a `for_each`.
pub fn rows_of(for_each: Node<'_>) -> Option<Node<'_>> {
    let rows = for_each.call("toset").map_or(for_each, |[list]| list);
    let kind = if rows == for_each {
        Kind::Object
    } else {
        Kind::Tuple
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
    let (file, closer) = (rows.file(), rows.span().end - 1);
    if !file.text()[file.line_start(closer)..closer]
        .trim()
        .is_empty()
    {
        let comma = if rows.kind() == Kind::Tuple { "," } else { "" };
        let line = |row: Node<'_>| format!("{}{comma}\n", layout::without_indentation(row.text()));
        let old: String = rows.children().map(line).collect();
        draft.splice(
            file,
            Span::new(rows.span().start + 1, closer),
            format!("\n{old}{code}"),
        );
        return Ok(());
    }
    if let Some(end) = rows
        .children()
        .last()
        .map(|it| it.span().end)
        .filter(|_| rows.kind() == Kind::Tuple)
        && !syntax::lex(&file.text()[end..closer], syntax::Dialect::Hcl).any(|token| token.is(","))
    {
        draft.splice(file, Span::at(end), ",");
    }
    draft.splice(file, Span::at(file.line_start(closer)), code);
    Ok(())
}

/// The new keys must be free, and no code may see that there are more instances.
fn check_room<'a>(cx: &Context<'a>, members: &[Member<'a>], rows: Node<'a>) -> Result<(), Refusal> {
    let host = members[0].symbol;
    for row in rows.children() {
        if let Some(member) = members[1..]
            .iter()
            .find(|it| key_of(row).is_some_and(|key| key == it.symbol.name))
        {
            let reason = format!("{host} already has the key {}", quote(member.symbol.name));
            let remedy = format!(
                "give it another name first: tfrefit rename {} NEW",
                member.symbol
            );
            return Err(Refusal::new(RefusalCode::NameTaken, reason, remedy).at(row, "this one"));
        }
    }
    let references = cx.references(host)?;
    let mut readers = references
        .iter()
        .filter(|it| matches!(it.usage, Usage::Value | Usage::ReplaceTrigger));
    let whole = readers.find(|it| {
        it.node
            .next_step()
            .is_none_or(|step| step.modern_kind() == Kind::Splat)
    });
    whole.map_or(Ok(()), |whole| {
        let reason = format!("{host} is used whole, so more instances would change that value");
        let remedy = "read its instances by key there, and run again";
        Err(Refusal::new(RefusalCode::ValueEscapes, reason, remedy).at(whole.node, "used whole"))
    })
}

/// The fields that the block reads from a row, each with the places that read it. A bare `each.value` has no name.
fn columns<'c, 'a>(
    members: &[Member<'a>],
    comparison: &'c Comparison<'a>,
    rows: Node<'a>,
) -> Result<Vec<(String, Vec<&'c Difference<'a>>)>, Refusal> {
    let mut columns: Vec<(String, Vec<&Difference<'a>>)> = Vec::new();
    for difference in &comparison.differences {
        let (read, codes) = (difference.cells[0].code.as_str(), codes_of(difference));
        let is_key = read == "each.key" || read == "each.value" && rows.kind() == Kind::Tuple;
        if is_key
            && codes
                .iter()
                .zip(&members[1..])
                .all(|(code, it)| *code == quote(it.symbol.name))
        {
            continue;
        }
        let refusal = || {
            let reason = format!(
                "the rows of {} cannot say how `{}` differs",
                members[0].symbol,
                difference.path.join(".")
            );
            let remedy = "have it read that value from a field of `each.value`, and run again";
            let place = difference
                .cells
                .iter()
                .find_map(|cell| cell.node)
                .unwrap_or(rows);
            Refusal::new(RefusalCode::NotEquivalent, reason, remedy).at(place, "differs")
        };
        let name = field_read_by(read)
            .filter(|_| rows.kind() == Kind::Object)
            .ok_or_else(refusal)?;
        match columns
            .iter_mut()
            .find(|(known, _)| *known == name || known.is_empty() || name.is_empty())
        {
            Some((known, column)) if *known == name && codes_of(column[0]) == codes => {
                column.push(difference)
            }
            Some(_) => return Err(refusal()),
            None => columns.push((name, vec![difference])),
        }
    }
    Ok(columns)
}

fn codes_of<'d>(difference: &'d Difference<'_>) -> Vec<&'d str> {
    difference.cells[1..]
        .iter()
        .map(|cell| cell.code.as_str())
        .collect()
}

fn field_read_by(code: &str) -> Option<String> {
    let parsed = SourceFile::expression(code);
    let field = || {
        parsed.root().step_name().filter(|_| {
            parsed
                .root()
                .target()
                .is_some_and(|it| it.text() == "each.value")
        })
    };
    if code == "each.value" {
        Some(String::new())
    } else {
        field().map(|name| layout::object_key(&name))
    }
}
