//! The `for_each` of a merged block: a row for each old block, with its comments, and a column for each difference.

use super::Member;
use super::differences::{Comparison, Difference};
use crate::change::layout::snake_case;
use crate::change::{self, layout};
use crate::syntax::{self, Kind, Node, Span, quote};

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
    is_bare: bool,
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
        let mut columns: Vec<Vec<&Difference<'a>>> = Vec::new();
        let mut column_of = Vec::new();
        for difference in &comparison.differences {
            let codes = || difference.cells.iter().map(|cell| cell.code.as_str());
            if codes().eq(members.iter().map(|member| quote(member.symbol.name))) {
                column_of.push(None);
                continue;
            }
            // Numbers and flags are often equal by chance, and sharing would tie them together.
            let is_trivial = codes().all(|code| {
                matches!(code, "true" | "false" | "null")
                    || code.trim_matches('"').parse::<f64>().is_ok()
            });
            let known = columns.iter().position(|column| {
                column[0]
                    .cells
                    .iter()
                    .map(|cell| cell.code.as_str())
                    .eq(codes())
                    && (!is_trivial || last_word(column[0]) == last_word(difference))
            });
            let at = known.unwrap_or(columns.len());
            columns.resize(columns.len().max(at + 1), Vec::new());
            columns[at].push(difference);
            column_of.push(Some(at));
        }
        let names = column_names(&columns);
        let read = |column: Option<usize>| match column {
            None => "each.key".to_owned(),
            Some(_) if names.len() == 1 => "each.value".to_owned(),
            Some(at) => format!("each.value.{}", names[at]),
        };
        let reads = column_of.into_iter().map(read).collect();
        let mut table = Self {
            is_bare: names.len() == 1,
            columns: names,
            reads,
            ..Self::default()
        };
        (0..members.len()).for_each(|at| table.add_row(members, at, &columns));
        table
    }

    /// The rows that the other blocks add to the first one's `for_each`, whose columns are given.
    pub fn joining(members: &[Member<'a>], columns: &[(String, Vec<&Difference<'a>>)]) -> Self {
        let (names, columns): (Vec<_>, Vec<_>) = columns.iter().cloned().unzip();
        let mut table = Self {
            is_bare: names == [""],
            columns: names,
            ..Self::default()
        };
        (1..members.len()).for_each(|at| table.add_row(members, at, &columns));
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
        if let Some(margins) = change::margins(block).filter(|_| at > 0 || !heads_all(members)) {
            row.above
                .extend(comments(margins.above).chain(comments(margins.after)));
            taken.extend([margins.above, margins.after]);
        }
        for column in columns {
            let mut field = Field {
                code: layout::without_indentation(&column[0].cells[at].code),
                ..Field::default()
            };
            let nodes = column
                .iter()
                .filter_map(|difference| difference.cells[at].node);
            copied.extend(column[0].cells[at].node.map(Node::span));
            let items = nodes
                .filter_map(Node::parent)
                .filter(|it| matches!(it.kind(), Kind::Argument | Kind::Entry));
            for margins in items.filter_map(change::margins) {
                field.above.extend(comments(margins.above));
                let is_free = field.after.is_empty() && !field.code.starts_with("<<");
                (if is_free {
                    &mut field.after
                } else {
                    &mut field.above
                })
                .extend(comments(margins.after));
                taken.extend([margins.above, margins.after]);
            }
            row.fields.push(field);
        }
        if at == 0 {
            self.taken_from_first = taken
                .into_iter()
                .filter(|span| comments(*span).next().is_some())
                .collect();
        } else {
            let is_placed = |offset: usize| {
                taken
                    .iter()
                    .chain(&copied)
                    .any(|span| span.range().contains(&offset))
            };
            let strays: Vec<_> = syntax::comments(block.text())
                .filter(|it| !is_placed(block.span().start + it.start))
                .collect();
            self.strays += strays.len();
            row.above.extend(strays.iter().map(|comment| comment.text));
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
        let keys = || self.rows.iter().map(|row| quote(row.key));
        let is_short = keys().map(|key| key.len() + 2).sum::<usize>() <= ROW_WIDTH - 20;
        if self.columns.is_empty() && is_short && self.rows.iter().all(|row| row.above.is_empty()) {
            return format!("toset([{}])", keys().collect::<Vec<_>>().join(", "));
        }
        if self.columns.is_empty() {
            format!("toset([\n{}])", self.rows(Kind::Tuple))
        } else {
            format!("{{\n{}}}", self.rows(Kind::Object))
        }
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
        match (&row.fields[..], self.on_one_line(row).filter(|_| is_flat)) {
            ([], _) if holder == Kind::Tuple => format!("{},\n", quote(row.key)),
            ([], _) => format!("{key} = {{}}\n"),
            ([only], _) if self.is_bare => only.written_as(&key),
            (_, Some(object)) => format!("{key} = {object}\n"),
            (fields, None) => {
                let entries = fields
                    .iter()
                    .zip(&self.columns)
                    .map(|(field, name)| field.written_as(name));
                format!("{key} = {{\n{}}}\n", entries.collect::<String>())
            }
        }
    }

    fn on_one_line(&self, row: &Row<'_>) -> Option<String> {
        let is_plain = |field: &Field<'_>| {
            field.above.is_empty() && field.after.is_empty() && !field.code.contains('\n')
        };
        let entries = row
            .fields
            .iter()
            .zip(&self.columns)
            .map(|(field, name)| format!("{name} = {}", field.code));
        let object = format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "));
        let fits = row.fields.len() <= ROW_FIELDS && row.key.len() + object.len() <= ROW_WIDTH;
        (fits && row.fields.iter().all(is_plain)).then_some(object)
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

fn lines(comments: &[&str]) -> String {
    comments
        .iter()
        .map(|comment| format!("{comment}\n"))
        .collect()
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
    let end = |path: &[String], length: usize| {
        snake_case(&path[path.len().saturating_sub(length)..].join("_"))
    };
    let paths: Vec<Vec<String>> = columns.iter().map(|column| shared_path(column)).collect();
    let mut names: Vec<String> = Vec::new();
    for (at, path) in paths.iter().enumerate() {
        let is_own = |length: &usize| {
            paths
                .iter()
                .all(|other| other == path || end(other, *length) != end(path, *length))
        };
        let wish = end(path, (1..path.len()).find(is_own).unwrap_or(path.len()));
        let wish = if syntax::is_identifier(&wish) {
            wish
        } else {
            end(path, path.len())
        };
        let is_taken = |name: &str| {
            names.iter().any(|known| known == name) || layout::object_key(name) != name
        };
        let numbered = (2..).map(|number| format!("{wish}_{number}"));
        let name = [wish.clone()]
            .into_iter()
            .chain(numbered)
            .take(columns.len() + 1)
            .find(|name| !is_taken(name));
        names.push(name.unwrap_or_else(|| format!("value_{}", at + 1)));
    }
    names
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
