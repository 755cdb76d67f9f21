//! Writes the parts of a list or an object as one expression, with `concat` or `merge`.
//! Code is built without a margin, and indented when it is put inside other code.

use super::parts::{Item, Part};
use super::scan::Scan;
use crate::change::{layout, names};
use crate::syntax::{self, Dialect, Kind, Precedence, SourceFile, TokenKind, TokenTree};

/// The longest run of items that shares a line.
const WIDTH: usize = 72;

/// One argument of the `concat` or the `merge`.
#[derive(Default)]
struct Piece {
    above: Vec<String>,
    code: String,
    beside: Option<String>,
    /// A conditional gives a list, and `concat` converts the elements if all its arguments are lists.
    is_conditional: bool,
    has_only_strings: bool,
    /// A loop may give items of several types, which a conditional would convert to one.
    may_be_mixed: bool,
}

struct Writer<'w> {
    is_object: bool,
    is_one_line: bool,
    /// One level of indentation.
    unit: &'w str,
}

/// `None` where the parts have no one meaning.
pub fn collection(scan: &Scan<'_, '_>, bracket: &TokenTree<'_>, parts: &[Part]) -> Option<String> {
    let file = scan.file;
    let margin = layout::indentation(file, bracket.span.start);
    let inner = bracket
        .inner
        .iter()
        .map(|tree| layout::indentation(file, tree.span.start));
    let unit = inner
        .filter_map(|own| own.strip_prefix(margin))
        .filter(|unit| !unit.is_empty())
        .min();
    let writer = Writer {
        is_object: bracket.is("{"),
        is_one_line: !file.text()[bracket.span.range()].contains('\n'),
        unit: unit.unwrap_or(if margin.starts_with('\t') { "\t" } else { "  " }),
    };
    Some(reindent(
        &writer.joined(writer.pieces(parts, false)?),
        "",
        margin,
    ))
}

/// Swaps the margin of each line but the first. The text of heredocs stays as it is.
pub fn reindent(code: &str, from: &str, to: &str) -> String {
    let (mut text, mut at) = (String::new(), 0);
    for newline in syntax::lex(code, Dialect::Hcl).filter(|token| token.kind == TokenKind::Newline)
    {
        let rest = &code[newline.end()..];
        text += &code[at..newline.end()];
        text += if rest.starts_with(['\r', '\n']) {
            ""
        } else {
            to
        };
        at = newline.end()
            + if rest.starts_with(from) {
                from.len()
            } else {
                0
            };
    }
    text + &code[at..]
}

impl Writer<'_> {
    fn function(&self) -> &'static str {
        if self.is_object { "merge" } else { "concat" }
    }

    fn wrap(&self, code: &str) -> String {
        match (self.is_object, code) {
            (true, "") => "{}".to_owned(),
            (true, _) => format!("{{ {code} }}"),
            (false, _) => format!("[{code}]"),
        }
    }

    fn lines(&self, lines: &[String]) -> String {
        reindent(&format!("\n{}", lines.join("\n")), "", self.unit) + "\n"
    }

    fn joined(&self, mut pieces: Vec<Piece>) -> String {
        let may_convert = pieces
            .iter()
            .all(|it| it.is_conditional || it.code.is_empty())
            && !pieces.iter().all(|it| it.has_only_strings);
        match &pieces[..] {
            [] => return self.wrap(""),
            [only] if only.above.is_empty() && only.beside.is_none() => return only.code.clone(),
            _ if may_convert && !self.is_object => pieces.insert(
                0,
                Piece {
                    code: self.wrap(""),
                    ..Piece::default()
                },
            ),
            _ => {}
        }
        let has_comments = pieces
            .iter()
            .any(|it| !it.above.is_empty() || it.beside.is_some());
        if self.is_one_line && !has_comments {
            let codes: Vec<&str> = pieces.iter().map(|it| it.code.as_str()).collect();
            return format!("{}({})", self.function(), codes.join(", "));
        }
        let lines = pieces.into_iter().flat_map(|piece| {
            let own =
                (!piece.code.is_empty()).then(|| line(&piece.code, ",", piece.beside.as_deref()));
            piece.above.into_iter().chain(own)
        });
        format!(
            "{}({})",
            self.function(),
            self.lines(&lines.collect::<Vec<_>>())
        )
    }

    /// A conditional converts the items of a branch to one type, so guarded ones stay apart unless all are strings.
    fn pieces(&self, mut parts: &[Part], is_guarded: bool) -> Option<Vec<Piece>> {
        let (mut pieces, mut comments) = (Vec::new(), Vec::new());
        while let Some(first) = parts.first() {
            let mut length = 1;
            let mut new = match first {
                Part::Comment(text) => {
                    comments.push(text.clone());
                    Vec::new()
                }
                Part::Item(_) => {
                    length = self.run_length(parts, is_guarded);
                    vec![self.literal(&parts[..length])]
                }
                Part::Clause(item) => vec![self.comprehension(&item.code, item.comment.clone())],
                Part::If { condition, yes, no } => self.guarded(condition, yes, no)?,
                Part::For { head, body } => vec![self.repeated(head, body)?],
            };
            if let Some(first) = new.first_mut() {
                first.above.splice(..0, comments.drain(..));
            }
            pieces.append(&mut new);
            parts = &parts[length..];
        }
        pieces.extend((!comments.is_empty()).then(|| Piece {
            above: comments,
            ..Piece::default()
        }));
        Some(pieces)
    }

    fn run_length(&self, parts: &[Part], is_guarded: bool) -> usize {
        let joins = |part: &&Part| match part {
            Part::Item(item) => !is_guarded || self.is_string(item),
            other => matches!(other, Part::Comment(_)),
        };
        let run = &parts[..parts.iter().take_while(joins).count()];
        run.iter()
            .rposition(|part| matches!(part, Part::Item(_)))
            .map_or(1, |last| last + 1)
    }

    fn is_string(&self, item: &Item) -> bool {
        let parsed = SourceFile::expression(self.wrap(&item.code));
        let kind = parsed
            .root()
            .child(0)
            .map(|only| only.value().unwrapped().kind());
        matches!(kind, Some(Kind::String | Kind::Template))
    }

    fn literal(&self, run: &[Part]) -> Piece {
        let items: Vec<&Item> = run
            .iter()
            .filter_map(|part| {
                if let Part::Item(item) = part {
                    Some(item)
                } else {
                    None
                }
            })
            .collect();
        let has_only_strings = items.iter().all(|item| self.is_string(item));
        let flat = items
            .iter()
            .map(|item| unpadded(&item.code))
            .collect::<Vec<_>>()
            .join(", ");
        let is_bare = items.len() == run.len() && items.iter().all(|item| item.comment.is_none());
        let is_short = self.is_one_line || flat.len() <= WIDTH && !flat.contains('\n');
        if let [only] = items[..]
            && (!flat.contains('\n') || !self.is_object && !ends_in_heredoc(&flat))
        {
            return Piece {
                code: self.wrap(&flat),
                beside: only.comment.clone(),
                has_only_strings,
                ..Piece::default()
            };
        }
        let (open, comma, close) = if self.is_object {
            ("{", "", "}")
        } else {
            ("[", ",", "]")
        };
        let lines = run.iter().filter_map(|part| match part {
            Part::Item(item) => Some(line(&item.code, comma, item.comment.as_deref())),
            Part::Comment(text) => Some(text.clone()),
            _ => None,
        });
        let spread = || format!("{open}{}{close}", self.lines(&lines.collect::<Vec<_>>()));
        Piece {
            code: if is_bare && is_short {
                self.wrap(&flat)
            } else {
                spread()
            },
            has_only_strings,
            ..Piece::default()
        }
    }

    fn comprehension(&self, clause: &str, beside: Option<String>) -> Piece {
        let code = match (clause.contains('\n'), self.is_object) {
            (false, _) => self.wrap(clause),
            (true, true) => format!("{{{}}}", self.lines(&[clause.to_owned()])),
            (true, false) => format!("[{}]", self.lines(&[clause.to_owned()])),
        };
        Piece {
            code,
            beside,
            may_be_mixed: true,
            ..Piece::default()
        }
    }

    fn guarded(&self, condition: &str, yes: &[Part], no: &[Part]) -> Option<Vec<Piece>> {
        let (mut yes, no) = (self.pieces(yes, true)?, self.pieces(no, true)?);
        let choose = |piece: &mut Piece, condition: &str, other: &str| {
            let condition = layout::fit(condition, Precedence::Or);
            if piece.may_be_mixed {
                let unused = names::first_free(
                    &["_"],
                    &names::used_in(SourceFile::expression(&piece.code).root()),
                );
                piece.code = self.all_rounds(&format!(
                    "for {unused} in range({condition} ? 1 : 0) : {}",
                    piece.code
                ));
                return;
            }
            let code = if piece.is_conditional {
                format!("({})", piece.code)
            } else {
                piece.code.clone()
            };
            piece.code = format!("{condition} ? {code} : {other}");
            piece.is_conditional = true;
        };
        if let ([first], [second]) = (&mut yes[..], &no[..])
            && first.has_only_strings
            && second.has_only_strings
            && !second.is_conditional
            && second.above.is_empty()
            && second.beside.is_none()
        {
            choose(first, condition, &second.code);
            return Some(yes);
        }
        let opposite = layout::negate(condition);
        let all = yes
            .into_iter()
            .map(|it| (it, condition))
            .chain(no.into_iter().map(|it| (it, &*opposite)));
        let guarded = all.map(|(mut piece, condition)| {
            if !piece.code.is_empty() {
                choose(&mut piece, condition, &self.wrap(""));
            }
            piece
        });
        Some(guarded.collect())
    }

    fn repeated(&self, head: &str, body: &[Part]) -> Option<Piece> {
        let (content, filter) = match body {
            [Part::If { condition, yes, no }] if no.is_empty() => {
                (&yes[..], format!(" if {condition}"))
            }
            _ => (body, String::new()),
        };
        let (comments, rest): (Vec<&Part>, Vec<&Part>) = content
            .iter()
            .partition(|it| matches!(it, Part::Comment(_)));
        if let [Part::Item(item)] = rest[..] {
            let result = if self.is_object {
                arrow(&item.code)?
            } else {
                item.code.clone()
            };
            let end = if ends_in_heredoc(&result) { "\n" } else { "" };
            let text = |part: &Part| {
                if let Part::Comment(text) = part {
                    Some(text.clone())
                } else {
                    None
                }
            };
            let piece = self.comprehension(
                &format!("{head} : {result}{end}{filter}"),
                item.comment.clone(),
            );
            let (above, has_only_strings) = (
                comments.into_iter().filter_map(text).collect(),
                self.is_string(item),
            );
            return Some(Piece {
                above,
                has_only_strings,
                may_be_mixed: !has_only_strings,
                ..piece
            });
        }
        if self.is_object && !has_computed_keys(content) {
            return None;
        }
        let clause = format!(
            "{head} : {}{filter}",
            self.joined(self.pieces(content, false)?)
        );
        Some(Piece {
            code: self.all_rounds(&clause),
            may_be_mixed: true,
            ..Piece::default()
        })
    }

    /// Joins what the rounds of a loop give. The empty first argument serves when there are none.
    fn all_rounds(&self, clause: &str) -> String {
        format!("{}({}, [{clause}]...)", self.function(), self.wrap(""))
    }
}

fn line(code: &str, comma: &str, comment: Option<&str>) -> String {
    let gap = if ends_in_heredoc(code) && !comma.is_empty() {
        "\n"
    } else {
        ""
    };
    format!(
        "{code}{gap}{comma}{}",
        comment
            .map(|comment| format!(" {comment}"))
            .unwrap_or_default()
    )
}

/// An entry without the spaces that lined its `=` up with its old neighbours.
fn unpadded(item: &str) -> String {
    let trees = TokenTree::read(item, Dialect::Hcl).unwrap_or_default();
    match trees.windows(2).find(|pair| pair[1].is("=")) {
        Some(pair) => format!(
            "{} {}",
            &item[..pair[0].span.end],
            &item[pair[1].span.start..]
        ),
        None => item.to_owned(),
    }
}

fn ends_in_heredoc(code: &str) -> bool {
    syntax::lex(code, Dialect::Hcl)
        .last()
        .is_some_and(|token| token.kind == TokenKind::CloseHeredoc)
}

/// An entry as `key => value`. `None` for a literal key, which every round would overwrite.
fn arrow(entry: &str) -> Option<String> {
    let parsed = SourceFile::expression(format!("{{\n{entry}\n}}"));
    let entry = parsed
        .root()
        .child(0)
        .filter(|entry| entry.key().is_none())?;
    Some(format!(
        "{} => {}",
        entry.child(0)?.unwrapped().text(),
        entry.value().text()
    ))
}

fn has_computed_keys(parts: &[Part]) -> bool {
    parts.iter().all(|part| match part {
        Part::Item(item) => arrow(&item.code).is_some(),
        Part::If { yes, no, .. } => has_computed_keys(yes) && has_computed_keys(no),
        Part::For { .. } | Part::Clause(_) | Part::Comment(_) => true,
    })
}
