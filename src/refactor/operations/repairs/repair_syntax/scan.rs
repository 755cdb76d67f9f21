//! Walks a broken file from the inside out, so that each repair carries those made within it.

use std::sync::Arc;

use super::fault::{Choices, Fault, FaultKind, Verdict};
use super::{adjacent, branches, directives, loops};
use crate::change::Draft;
use crate::syntax::{Dialect, SourceFile, Span, TokenKind, TokenTree};

/// What a run of neighbouring tokens stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// An argument's value, parentheses, an index or an interpolation, which hold one expression.
    Single,
    Arguments,
    Tuple,
    Object,
}

pub struct Scan<'s, 'a> {
    pub file: &'a Arc<SourceFile>,
    draft: &'s mut Draft<'a>,
    /// The loop variables and iterators around the current place.
    pub bound: Vec<&'a str>,
    faults: Vec<Fault>,
}

impl<'s, 'a> Scan<'s, 'a> {
    /// Makes in the draft each repair that is certain, and returns all the faults in order.
    pub fn run(file: &'a Arc<SourceFile>, draft: &'s mut Draft<'a>) -> Vec<Fault> {
        let mut scan = Self {
            file,
            draft,
            bound: Vec::new(),
            faults: Vec::new(),
        };
        let trees = TokenTree::read(file.text(), file.dialect()).unwrap_or_default();
        if scan.is_template() {
            scan.template(&trees);
        } else {
            scan.body(&trees);
        }
        scan.faults.sort_by_key(|fault| fault.span);
        scan.faults
    }

    pub fn is_template(&self) -> bool {
        matches!(self.file.dialect(), Dialect::Template)
    }

    /// A stretch of the file, with the repairs made in it so far.
    pub fn text(&self, span: Span) -> String {
        self.draft.text(self.file, span)
    }

    pub fn code(&self, trees: &[TokenTree<'_>]) -> String {
        TokenTree::span_of(trees)
            .map(|span| self.text(span))
            .unwrap_or_default()
    }

    pub fn replace(&mut self, span: Span, code: &str) {
        self.draft.splice(self.file, span, code);
    }

    pub fn report(&mut self, kind: FaultKind, span: Span, message: &str, verdict: Verdict) {
        self.faults.push(Fault {
            kind,
            span,
            message: message.to_owned(),
            verdict,
        });
    }

    /// Reports a fault, and puts `code` in its place.
    pub fn repair(&mut self, kind: FaultKind, span: Span, message: &str, code: String) {
        self.replace(span, &code);
        self.report(kind, span, message, Verdict::Repaired(code));
    }

    pub fn explain(&mut self, kind: FaultKind, span: Span, message: &str, choices: Choices) {
        self.report(kind, span, message, Verdict::Undecided(choices));
    }

    fn body(&mut self, trees: &[TokenTree<'a>]) {
        for line in trees.split(|tree| tree.kind() == TokenKind::Newline) {
            match (
                line.iter().position(|tree| tree.is("=")),
                line.iter().find(|tree| tree.is("{")),
            ) {
                _ if line.first().is_some_and(directives::is_directive) => {
                    directives::in_body(self, &line[0])
                }
                (Some(equals), _) => self.expression(&line[equals + 1..], Place::Single),
                (None, Some(block)) => {
                    let outer = self.bound.len();
                    self.bound.extend(iterator(line, block));
                    self.body(&block.inner);
                    self.bound.truncate(outer);
                }
                (None, None) => {}
            }
        }
    }

    fn template(&mut self, trees: &[TokenTree<'a>]) {
        let outer = self.bound.len();
        for marker in trees
            .iter()
            .filter(|tree| tree.kind() == TokenKind::OpenTemplate)
        {
            if !adjacent::is_shell_expansion(self, marker) {
                self.expression(&marker.inner, Place::Single);
            }
            self.bound.extend(loops::variables(&marker.inner));
        }
        self.bound.truncate(outer);
    }

    fn expression(&mut self, trees: &[TokenTree<'a>], place: Place) {
        let outer = self.bound.len();
        self.bound.extend(loops::variables(trees));
        for (position, tree) in trees.iter().enumerate() {
            match tree.kind() {
                TokenKind::OpenQuote | TokenKind::OpenHeredoc => self.template(&tree.inner),
                TokenKind::OpenTemplate => {
                    self.expression(&tree.inner, Place::Single);
                    self.bound.extend(loops::variables(&tree.inner));
                }
                TokenKind::Open => self.bracket(tree, place_in(tree, trees[..position].last())),
                _ => {}
            }
        }
        adjacent::check(self, trees, place);
        branches::check(self, trees, place);
        directives::as_values(self, trees, place);
        self.bound.truncate(outer);
    }

    fn bracket(&mut self, bracket: &TokenTree<'a>, place: Place) {
        self.expression(&bracket.inner, place);
        if matches!(place, Place::Tuple | Place::Object) && !directives::among_items(self, bracket)
        {
            loops::check(self, bracket);
        }
    }
}

fn place_in(bracket: &TokenTree<'_>, before: Option<&TokenTree<'_>>) -> Place {
    let follows_operand = before.is_some_and(|before| match before.kind() {
        TokenKind::Identifier => !before.is_any(&["in", "if"]),
        kind => kind == TokenKind::Open,
    });
    match bracket.token.text {
        "(" if follows_operand => Place::Arguments,
        "[" if !follows_operand => Place::Tuple,
        "{" if !before.is_some_and(|before| before.is("$")) => Place::Object,
        _ => Place::Single,
    }
}

/// The name through which a `dynamic` block's content sees its element.
fn iterator<'a>(header: &[TokenTree<'a>], block: &TokenTree<'a>) -> Option<&'a str> {
    let [keyword, label, ..] = header else {
        return None;
    };
    let named = block
        .inner
        .windows(3)
        .find(|three| three[0].is("iterator") && three[1].is("="));
    let name = named.map_or(label.inner.first().unwrap_or(label), |three| &three[2]);
    keyword.is("dynamic").then_some(name.token.text)
}
