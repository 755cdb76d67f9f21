//! Adding and removing the arguments, blocks and entries of a body or an object.

use super::draft::Draft;
use super::layout;
use crate::syntax::{self, Dialect, Kind, Node, Span};

impl<'a> Draft<'a> {
    /// Removes an argument, a block, an entry or a tuple's element. Its comments stay in its place.
    pub fn remove(&mut self, item: Node<'a>) {
        let kept = if item.file().is_json() {
            Vec::new()
        } else {
            syntax::comments(item.text()).map(|it| it.text).collect()
        };
        self.take_out(item, kept);
    }

    /// Removes an item whose code goes elsewhere, and returns that code with the comments in and after it.
    pub fn cut(&mut self, item: Node<'a>) -> String {
        self.exchange(item, "")
    }

    /// Cuts an item, and puts whole lines in its place.
    pub fn exchange(&mut self, item: Node<'a>, new: &str) -> String {
        let Some(lines) = own_lines(item) else {
            let code = self.code(item);
            if new.is_empty() {
                self.take_out(item, Vec::new())
            } else {
                self.splice(item.file(), item.span(), new.trim_end())
            }
            return code;
        };
        let start = attached_comments_start(item);
        let end = item.file().line_end(item.span().end);
        let code = self.text(item.file(), Span::new(start, end));
        self.splice(
            item.file(),
            Span::new(start, lines.end),
            if end == lines.end {
                new.trim_end()
            } else {
                new
            },
        );
        code.trim().to_owned()
    }

    fn take_out(&mut self, item: Node<'a>, mut comments: Vec<&'a str>) {
        let Some(parent) = item.parent() else { return };
        let (file, span) = (item.file(), item.span());
        let is_only = parent.children().count() == 1 && parent.parent().is_some();
        if is_only
            && parent.kind() != Kind::Body
            && syntax::comments(parent.text()).next().is_none()
        {
            return self.splice(
                file,
                Span::new(parent.span().start + 1, parent.span().end - 1),
                "",
            );
        }
        let next = parent
            .children()
            .skip_while(|sibling| *sibling != item)
            .nth(1);
        let previous = parent
            .children()
            .take_while(|sibling| *sibling != item)
            .last();
        match (own_lines(item).filter(|_| !item.is_json()), previous, next) {
            (Some(lines), ..) => {
                let indent = &file.text()[lines.start..span.start];
                comments.extend(
                    syntax::comments(&file.text()[span.end..lines.end]).map(|comment| comment.text),
                );
                self.splice(
                    file,
                    lines,
                    comments
                        .iter()
                        .map(|comment| format!("{indent}{comment}\n"))
                        .collect::<String>(),
                );
            }
            (None, _, Some(next))
                if item.is_json() || file.line(next.span().start) == file.line(span.end) =>
            {
                self.splice(file, Span::new(span.start, next.span().start), "");
            }
            (None, Some(previous), _) => {
                self.splice(file, Span::new(previous.span().end, span.end), "")
            }
            (None, None, _) if is_only && !parent.text().contains('\n') => {
                self.splice(
                    file,
                    Span::new(parent.span().start + 1, parent.span().end - 1),
                    "",
                );
            }
            (None, None, _) => {
                let comma = file.text()[span.end..]
                    .trim_start_matches(' ')
                    .starts_with(',');
                let end = if comma {
                    span.end + file.text()[span.end..].find(',').map_or(0, |at| at + 1)
                } else {
                    span.end
                };
                self.splice(file, Span::new(span.start, end), "");
            }
        }
    }

    /// Adds `name = value` to a block, after its last argument, or to an object, as its last entry.
    pub fn add_argument(&mut self, holder: Node<'a>, name: &str, value: &str) {
        let body = holder.body();
        let last = if body.kind() == Kind::Object {
            body.children().last()
        } else {
            body.arguments().last()
        };
        self.reserves(body);
        if body.is_json() {
            let property = format!(
                "\"{}\": {}",
                syntax::escape_json(name),
                layout::hcl_as_json(value)
            );
            let last = body
                .children()
                .last()
                .filter(|last| last.kind() != Kind::Block);
            let at = last.map_or(body.span().start + 1, |last| last.span().end);
            let gap = last.and_then(own_lines).map_or(" ".to_owned(), |lines| {
                format!("\n{}", layout::indentation(body.file(), lines.start))
            });
            let comma = if body.children().next().is_some() {
                ","
            } else {
                ""
            };
            let text = if last.is_some() {
                format!(",{gap}{property}")
            } else {
                format!("{property}{comma}")
            };
            return self.splice(body.file(), Span::at(at), text);
        }
        let key = if body.kind() == Kind::Object {
            layout::object_key(name)
        } else {
            name.to_owned()
        };
        let item = format!("{key} = {}", value.trim_end());
        match (last, last.and_then(own_lines)) {
            (Some(last), Some(lines)) => {
                let has_comma = body.file().text()[last.span().end..].starts_with(',');
                self.splice(
                    body.file(),
                    Span::at(lines.end),
                    format!("{item}{}\n", if has_comma { "," } else { "" }),
                );
            }
            (Some(last), None) if body.kind() == Kind::Object => {
                self.splice_in(body, Span::at(last.span().end), &format!(", {item}"))
            }
            (None, _) if body.kind() == Kind::Object && !body.text().contains('\n') => {
                let so_far = self.code(body);
                let lead = so_far[..so_far.len() - 1].trim_end();
                let comma = if self.is_replaced(body) { "," } else { "" };
                self.splice_in(body, body.span(), &format!("{lead}{comma} {item} }}"));
            }
            (None, _) if body.text().contains('\n') && body.parent().is_some() => {
                self.splice(
                    body.file(),
                    Span::at(body.file().next_line_start(body.span().start)),
                    format!("{item}\n"),
                );
            }
            _ => self.add_items(holder, &item),
        }
    }

    /// Adds arguments or blocks at the end of a block in HCL's native syntax.
    pub fn add_items(&mut self, block: Node<'a>, items: &str) {
        let (body, file) = (block.body(), block.file());
        self.reserves(body);
        self.unfold(block);
        let brace = body.span().end - 1;
        let at = if is_one_line(body) {
            brace
        } else {
            file.line_start(brace)
        };
        self.splice(file, Span::at(at), format!("{items}\n"));
    }

    /// Spreads a one-line block over several, which it must be to hold more than one argument.
    pub fn unfold(&mut self, block: Node<'a>) {
        let (body, file) = (block.body(), block.file());
        if !is_one_line(body) {
            return;
        }
        let inside = Span::new(body.span().start + 1, body.span().end - 1);
        let content = &file.text()[inside.range()];
        let lead = Span::new(inside.start, inside.end - content.trim_start().len());
        let trail = Span::new(inside.start + content.trim_end().len(), inside.end);
        let is_unfolded = self
            .text(file, Span::new(body.span().start, lead.end + 1))
            .contains('\n');
        for gap in [
            Some(lead),
            Some(trail).filter(|_| !content.trim().is_empty()),
        ]
        .into_iter()
        .flatten()
        .filter(|_| !is_unfolded)
        {
            self.splice(file, gap, "\n");
        }
    }

    /// Adds elements to a list, or entries to an object: on the line of the last one, or each on a line of its own.
    pub fn add_elements(&mut self, collection: Node<'a>, elements: &[String]) {
        let (file, closer) = (collection.file(), collection.span().end - 1);
        let is_list = collection.kind() == Kind::Tuple;
        match collection.children().last() {
            Some(last) if file.line(last.span().end) == file.line(closer) => self.splice(
                file,
                Span::at(last.span().end),
                format!(", {}", elements.join(", ")),
            ),
            None if is_list => self.replace(collection, &format!("[{}]", elements.join(", "))),
            _ => {
                let end = if is_list { ",\n" } else { "\n" };
                self.add_lines(collection, &(elements.join(end) + end));
            }
        }
    }

    /// Adds whole lines at the end of a list or an object, which is first spread over lines if need be.
    pub fn add_lines(&mut self, collection: Node<'a>, lines: &str) {
        let (file, closer) = (collection.file(), collection.span().end - 1);
        let comma = if collection.kind() == Kind::Tuple {
            ","
        } else {
            ""
        };
        if !file.text()[file.line_start(closer)..closer]
            .trim()
            .is_empty()
        {
            let mut text = "\n".to_owned();
            for old in collection.children() {
                text += &format!("{}{comma}\n", layout::without_indentation(old.text()));
            }
            return self.splice(
                file,
                Span::new(collection.span().start + 1, closer),
                text + lines,
            );
        }
        if let Some(last) = collection.children().last()
            && !syntax::lex(&file.text()[last.span().end..closer], Dialect::Hcl)
                .any(|token| token.is(","))
        {
            self.splice(file, Span::at(last.span().end), comma);
        }
        self.splice(file, Span::at(file.line_start(closer)), lines);
    }

    /// Gives a block's argument a list of these elements, in the form that it had. With none, the argument goes.
    pub fn set_list(&mut self, block: Node<'a>, name: &str, elements: &[String]) {
        let on_one_line = format!("[{}]", elements.join(", "));
        match block.argument(name) {
            Some(argument) if elements.is_empty() => self.remove(argument),
            Some(argument) if argument.text().contains('\n') => self.replace(
                argument.value(),
                &format!("[\n{},\n]", elements.join(",\n")),
            ),
            Some(argument) => self.replace(argument.value(), &on_one_line),
            None => self.add_items(block, &format!("\n{name} = {on_one_line}")),
        }
    }

    /// Adds blocks after a top-level block, with a blank line between.
    pub fn add_after(&mut self, block: Node<'a>, blocks: &str) {
        self.splice(
            block.file(),
            Span::at(block.file().line_end(block.span().end)),
            format!("\n\n{blocks}"),
        );
    }
}

/// Where the comments that belong to an item stand.
#[derive(Clone, Copy)]
pub struct Margins {
    /// The whole lines directly above it.
    pub above: Span,
    /// The rest of its last line, past any comma.
    pub after: Span,
}

/// `None` for an item that shares its lines with other code.
pub fn margins(item: Node<'_>) -> Option<Margins> {
    let (file, end) = (item.file(), item.span().end);
    let above = Span::new(attached_comments_start(item), own_lines(item)?.start);
    let rest = &file.text()[end..file.line_end(end)];
    let comments = rest.trim_start().strip_prefix(',').unwrap_or(rest);
    Some(Margins {
        above,
        after: Span::new(end + rest.len() - comments.len(), end + rest.len()),
    })
}

fn is_one_line(body: Node<'_>) -> bool {
    let first = body
        .children()
        .next()
        .map_or(body.span().end, |item| item.span().start);
    !body.file().text()[body.span().start..first].contains('\n')
}

/// The whole lines that an item stands on, if nothing but a comma and comments shares them.
fn own_lines(item: Node<'_>) -> Option<Span> {
    let (file, span) = (item.file(), item.span());
    let start = file
        .line_start(span.start)
        .max(file.text().len() - file.text().trim_start_matches('\u{FEFF}').len());
    let after = &file.text()[span.end..file.line_end(span.end)];
    let is_filler = |token: syntax::Token<'_>| {
        token.is(",")
            || token.is_comment() && (!token.text.starts_with("/*") || token.text.ends_with("*/"))
    };
    let is_alone = file.text()[start..span.start].trim().is_empty()
        && syntax::lex(after, syntax::Dialect::Hcl).all(is_filler);
    (is_alone && !item.is_embedded()).then(|| Span::new(start, file.next_line_start(span.end)))
}

/// Where the comment lines directly above an item start.
fn attached_comments_start(item: Node<'_>) -> usize {
    let file = item.file();
    let previous = item.parent().and_then(|parent| {
        parent
            .children()
            .take_while(|sibling| *sibling != item)
            .last()
    });
    let floor = previous
        .map(|previous| previous.span().end)
        .or(item.parent().map(|parent| parent.span().start))
        .unwrap_or(0);
    let mut start = own_lines(item).map_or(item.span().start, |lines| lines.start);
    for comment in syntax::comments(&file.text()[floor..start])
        .collect::<Vec<_>>()
        .into_iter()
        .rev()
    {
        let (from, to) = (floor + comment.start, floor + comment.end());
        let before = &file.text()[file.line_start(from)..from];
        if !before.trim().is_empty() || file.next_line_start(to) != start {
            break;
        }
        start = file.line_start(from);
    }
    start
}
