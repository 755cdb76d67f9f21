//! The `for_each` of a merged block: a row for each old block, with its comments, and a column for each difference.

use super::Member;
use super::differences::{Cell, Comparison, Difference};
use crate::change::layout::snake_case;
use crate::change::{self, layout};
use crate::syntax::{self, Kind, Node, SourceFile, Span, quote};

/// The widest row, and the most fields, that stay on one line.
const ROW_WIDTH: usize = 90;
const ROW_FIELDS: usize = 3;

#[derive(Default)]
pub struct Table<'a> {
    rows: Vec<Row<'a>>,
    pub columns: Vec<String>,
    /// For each difference, the code that reads it.
    pub reads: Vec<String>,
    /// The comments of the first block that have gone into its row.
    pub taken_from_first: Vec<Span>,
    /// How many comments have lost the line that they were about.
    pub strays: usize,
    /// Whether a row is its only value, with no object around it.
    has_plain_rows: bool,
}

struct Row<'a> {
    key: &'a str,
    above: Vec<&'a str>,
    fields: Vec<Field<'a>>,
}

#[derive(Default)]
struct Field<'a> {
    above: Vec<&'a str>,
    code: String,
    after: Vec<&'a str>,
}

impl<'a> Table<'a> {
    pub fn new(members: &[Member<'a>], comparison: &Comparison<'a>) -> Self {
        let keys: Vec<String> = members
            .iter()
            .map(|member| quote(member.symbol.name))
            .collect();
        let mut columns: Vec<Vec<&Difference<'a>>> = Vec::new();
        let mut column_of = Vec::new();
        for difference in &comparison.differences {
            if codes(difference) == keys {
                column_of.push(None);
            } else if let Some(at) = columns
                .iter()
                .position(|column| share_column(column[0], difference))
            {
                columns[at].push(difference);
                column_of.push(Some(at));
            } else {
                column_of.push(Some(columns.len()));
                columns.push(vec![difference]);
            }
        }

        let names = column_names(&columns);
        let mut reads = Vec::new();
        for column in column_of {
            reads.push(match column {
                None => "each.key".to_owned(),
                Some(_) if names.len() == 1 => "each.value".to_owned(),
                Some(at) => format!("each.value.{}", names[at]),
            });
        }
        let mut table = Self {
            has_plain_rows: names.len() == 1,
            columns: names,
            reads,
            ..Self::default()
        };
        for at in 0..members.len() {
            table.add_row(members, at, &columns);
        }
        table
    }

    /// The rows that the other blocks add to the first one's `for_each`, whose columns are given.
    pub fn joining(members: &[Member<'a>], columns: &[(String, Vec<&Difference<'a>>)]) -> Self {
        let (names, columns): (Vec<_>, Vec<_>) = columns.iter().cloned().unzip();
        let mut table = Self {
            has_plain_rows: names == [""],
            columns: names,
            ..Self::default()
        };
        for at in 1..members.len() {
            table.add_row(members, at, &columns);
        }
        table
    }

    fn add_row(&mut self, members: &[Member<'a>], at: usize, columns: &[Vec<&Difference<'a>>]) {
        let Member { symbol, block, .. } = members[at];
        let comments =
            |span: Span| syntax::comments(&block.file().text()[span.range()]).map(|it| it.text);
        let mut row = Row {
            key: symbol.name,
            above: Vec::new(),
            fields: Vec::new(),
        };
        let (mut taken, mut copied) = (Vec::new(), Vec::new());
        if let Some(margins) = change::margins(block)
            && (at > 0 || !heads_all(members))
        {
            row.above
                .extend(comments(margins.above).chain(comments(margins.after)));
            taken.extend([margins.above, margins.after]);
        }
        for column in columns {
            let mut field = Field {
                code: field_code(&column[0].cells[at]),
                ..Field::default()
            };
            copied.extend(column[0].cells[at].node.map(Node::span));
            for difference in column {
                let Some(margins) = margins_of(&difference.cells[at]) else {
                    continue;
                };
                field.above.extend(comments(margins.above));
                if field.after.is_empty() && !field.code.starts_with("<<") {
                    field.after.extend(comments(margins.after));
                } else {
                    field.above.extend(comments(margins.after));
                }
                taken.extend([margins.above, margins.after]);
            }
            row.fields.push(field);
        }
        if at == 0 {
            taken.retain(|span| comments(*span).next().is_some());
            self.taken_from_first = taken;
        } else {
            for comment in syntax::comments(block.text()) {
                let offset = block.span().start + comment.start;
                if !taken
                    .iter()
                    .chain(&copied)
                    .any(|span| span.range().contains(&offset))
                {
                    self.strays += 1;
                    row.above.push(comment.text);
                }
            }
        }
        self.rows.push(row);
    }

    pub fn has_long_values(&self) -> bool {
        self.rows
            .iter()
            .flat_map(|row| &row.fields)
            .any(|field| field.code.contains('\n'))
    }

    pub fn code(&self) -> String {
        if !self.columns.is_empty() {
            return format!("{{\n{}}}", self.rows(Kind::Object));
        }
        let keys = self
            .rows
            .iter()
            .map(|row| quote(row.key))
            .collect::<Vec<_>>()
            .join(", ");
        if keys.len() + 2 <= ROW_WIDTH - 20 && self.rows.iter().all(|row| row.above.is_empty()) {
            return format!("toset([{keys}])");
        }
        format!("toset([\n{}])", self.rows(Kind::Tuple))
    }

    /// The lines inside an object, or inside a list of keys.
    pub fn rows(&self, holder: Kind) -> String {
        let is_flat = self.rows.iter().all(|row| self.on_one_line(row).is_some());
        self.rows
            .iter()
            .map(|row| lines(&row.above) + &self.row(row, holder, is_flat))
            .collect()
    }

    fn row(&self, row: &Row<'_>, holder: Kind, is_flat: bool) -> String {
        let key = layout::object_key(row.key);
        match &row.fields[..] {
            [] if holder == Kind::Tuple => return format!("{},\n", quote(row.key)),
            [] => return format!("{key} = {{}}\n"),
            [only] if self.has_plain_rows => return only.written_as(&key),
            _ => {}
        }
        if is_flat && let Some(object) = self.on_one_line(row) {
            return format!("{key} = {object}\n");
        }
        let mut entries = String::new();
        for (field, name) in row.fields.iter().zip(&self.columns) {
            entries += &field.written_as(name);
        }
        format!("{key} = {{\n{entries}}}\n")
    }

    fn on_one_line(&self, row: &Row<'_>) -> Option<String> {
        let mut entries = Vec::new();
        for (field, name) in row.fields.iter().zip(&self.columns) {
            if !field.above.is_empty() || !field.after.is_empty() || field.code.contains('\n') {
                return None;
            }
            entries.push(format!("{name} = {}", field.code));
        }
        let object = format!("{{ {} }}", entries.join(", "));
        let fits = row.fields.len() <= ROW_FIELDS && row.key.len() + object.len() <= ROW_WIDTH;
        fits.then_some(object)
    }
}

impl Field<'_> {
    fn written_as(&self, name: &str) -> String {
        let after: String = self
            .after
            .iter()
            .map(|comment| format!(" {comment}"))
            .collect();
        format!("{}{name} = {}{after}\n", lines(&self.above), self.code)
    }
}

/// Outside brackets, a line break would end an operation.
fn field_code(cell: &Cell<'_>) -> String {
    let code = layout::without_indentation(&cell.code);
    if code.contains('\n') && cell.node.is_some_and(breaks_between_operands) {
        format!("({code})")
    } else {
        code
    }
}

fn breaks_between_operands(code: Node<'_>) -> bool {
    let text = code.file().text();
    let mut gaps = code.children().zip(code.children().skip(1));
    matches!(code.kind(), Kind::Conditional | Kind::Binary)
        && (gaps.any(|(left, right)| text[left.span().end..right.span().start].contains('\n'))
            || code.children().any(breaks_between_operands))
}

fn lines(comments: &[&str]) -> String {
    comments
        .iter()
        .map(|comment| format!("{comment}\n"))
        .collect()
}

fn codes<'d>(difference: &'d Difference<'_>) -> Vec<&'d str> {
    difference
        .cells
        .iter()
        .map(|cell| cell.code.as_str())
        .collect()
}

fn share_column(a: &Difference<'_>, b: &Difference<'_>) -> bool {
    // Numbers and flags are often equal by chance, and sharing would tie them together.
    let may_be_chance = codes(b).into_iter().all(is_number_or_flag);
    let is_random = |code: &&str| {
        SourceFile::expression(*code)
            .root()
            .descendants()
            .any(|node| node.kind() == Kind::Call && matches!(node.name(), "uuid" | "bcrypt"))
    };
    codes(a) == codes(b)
        && !codes(a).iter().any(is_random)
        && (!may_be_chance || last_word(a) == last_word(b))
}

fn is_number_or_flag(code: &str) -> bool {
    matches!(code, "true" | "false" | "null") || code.trim_matches('"').parse::<f64>().is_ok()
}

/// The comments around the argument or entry that a cell is the value of.
fn margins_of(cell: &Cell<'_>) -> Option<change::Margins> {
    let item = cell.node?.parent()?;
    match item.kind() {
        Kind::Argument | Kind::Entry => change::margins(item),
        _ => None,
    }
}

/// The comment lines directly above a block.
pub fn heading(block: Node<'_>) -> &str {
    change::margins(block).map_or("", |margins| &block.file().text()[margins.above.range()])
}

pub fn is_banner(comment: &str) -> bool {
    ["###", "---", "===", "***", "///"]
        .iter()
        .any(|rule| comment.contains(rule))
}

/// Whether the comment above the first block is about them all, and so stays above the merged one.
fn heads_all(members: &[Member<'_>]) -> bool {
    let own = heading(members[0].block);
    !own.is_empty()
        && (is_banner(own)
            || members[1..]
                .iter()
                .all(|member| heading(member.block).is_empty()))
}

/// Each column takes the shortest end of its path that no other has.
fn column_names(columns: &[Vec<&Difference<'_>>]) -> Vec<String> {
    let paths: Vec<Vec<String>> = columns.iter().map(|column| shared_path(column)).collect();
    let mut names: Vec<String> = Vec::new();
    for path in &paths {
        let wish = telling_end(path, &paths);
        let mut name = wish.clone();
        let mut number = 2;
        while names.contains(&name) || layout::object_key(&name) != name {
            if number > columns.len() + 1 {
                name = format!("value_{}", names.len() + 1);
                break;
            }
            name = format!("{wish}_{number}");
            number += 1;
        }
        names.push(name);
    }
    names
}

/// The shortest end of a path that tells it from the others, if that makes a name. Else all of it.
fn telling_end(path: &[String], all: &[Vec<String>]) -> String {
    for length in 1..path.len() {
        let own = end_of(path, length);
        if all
            .iter()
            .any(|other| other != path && end_of(other, length) == own)
        {
            continue;
        }
        if syntax::is_identifier(&own) {
            return own;
        }
        break;
    }
    end_of(path, path.len())
}

fn end_of(path: &[String], length: usize) -> String {
    snake_case(&path[path.len().saturating_sub(length)..].join("_"))
}

/// A column for both `from_port` and `to_port` is a `port`.
fn shared_path(column: &[&Difference<'_>]) -> Vec<String> {
    let (mut path, word) = (column[0].path.clone(), last_word(column[0]));
    if column.iter().all(|it| last_word(it) == word)
        && column.iter().any(|it| it.path.last() != path.last())
    {
        path.pop();
        path.push(word);
    }
    path
}

fn last_word(difference: &Difference<'_>) -> String {
    let name = difference
        .path
        .last()
        .map(|name| snake_case(name))
        .unwrap_or_default();
    name.rsplit('_').next().unwrap_or_default().to_owned()
}
