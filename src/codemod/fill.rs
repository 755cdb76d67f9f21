//! Fills holes and parameters into a rule's code, and folds the literals that this brings together.

use super::guard::Match;
use super::pattern::{self, Capture, hole_name};
use crate::analysis::Proven;
use crate::change::{Draft, Refusal, RefusalCode, layout, names};
use crate::eval;
use crate::model::{self, Repetition, Symbol, SymbolKind, binder_of};
use crate::refactor::GuardValue;
use crate::syntax::{Expr, Kind, Node, SourceFile, Span, UnaryOp};

impl<'a> Match<'_, '_, 'a> {
    /// An expression, an argument or a block of the rule, as the code that it stands for at this match.
    pub fn fill(&self, draft: &mut Draft<'a>, code: Node<'_>) -> Result<String, Refusal> {
        if let Some(term) = self.filler(draft, code)? {
            return write(draft, &term);
        }
        match code.expr() {
            Expr::Variable(name) => return self.variable(code, name),
            Expr::Index { target, key } if is_filled(key) => return self.index(draft, target, key),
            Expr::Conditional { condition, yes, no } if is_filled(condition) => {
                if let Some(choice) = self.truth(draft, condition)? {
                    return self.fill(draft, if choice { yes } else { no });
                }
            }
            Expr::Unary {
                op: UnaryOp::Not,
                operand,
            } if is_filled(operand) => {
                if let Some(truth) = self.truth(draft, operand)? {
                    return Ok((!truth).to_string());
                }
            }
            _ if code.kind() == Kind::Name
                && code.parent().is_some_and(|it| it.as_loop().is_some()) =>
            {
                return Ok(self.loop_name(code));
            }
            _ => {}
        }
        let (source, mut text, mut at) = (code.file().text(), String::new(), code.span().start);
        for child in code.children() {
            let (span, filled) = self.fill_part(draft, code, child)?;
            text.extend([&unindented(&source[at..span.start], code), &filled].map(String::as_str));
            at = span.end;
        }
        Ok(text + &unindented(&source[at..code.span().end], code))
    }

    /// The items of a block of the rule, a line or more each.
    pub fn fill_items(&self, draft: &mut Draft<'a>, block: Node<'_>) -> Result<String, Refusal> {
        let body = self.fill(draft, block.body())?;
        Ok(body[1..body.len() - 1].trim().to_owned())
    }

    /// What a hole, a parameter or an `eval` stands for. An operation's own holes are left to it.
    pub fn filler(
        &self,
        draft: &mut Draft<'a>,
        code: Node<'_>,
    ) -> Result<Option<GuardValue<'a>>, Refusal> {
        if let Some([inner]) = code.call("eval") {
            let term = self.evaluate(draft, inner)?;
            if let GuardValue::Value(value) = &term {
                draft.rely_on(Proven::from(value.clone()));
            }
            return Ok(Some(term));
        }
        Ok(
            match hole_name(code).and_then(|hole| self.captures.get(hole)) {
                Some(Capture::Value(term)) => Some(term.clone()),
                Some(Capture::Steps { end, .. }) => {
                    return Err(unfit("it takes these steps for one key").at(*end, "several steps"));
                }
                None => pattern::param(self.params, code)
                    .cloned()
                    .map(GuardValue::Value),
            },
        )
    }

    /// What a condition is, if it is filled with a literal. Older code quotes its bools.
    fn truth(&self, draft: &mut Draft<'a>, condition: Node<'_>) -> Result<Option<bool>, Refusal> {
        let filled = SourceFile::expression(self.fill(draft, condition)?);
        let literal = filled.root().unwrapped();
        Ok(match literal.kind() {
            Kind::Null => return Err(unfit("it would test null, which is neither true nor false")),
            Kind::String => literal.string().and_then(|text| text.parse().ok()),
            Kind::Bool | Kind::Unary => eval::constant(literal)
                .ok()
                .and_then(|value| value.as_bool()),
            _ => None,
        })
    }

    /// A child's new text, and the span of the rule's code that it replaces.
    fn fill_part(
        &self,
        draft: &mut Draft<'a>,
        parent: Node<'_>,
        child: Node<'_>,
    ) -> Result<(Span, String), Refusal> {
        let is_spread = matches!(
            parent.expr(),
            Expr::Call {
                expands_last: true,
                ..
            }
        ) && parent.children().last() == Some(child);
        if is_spread && let Some(GuardValue::Pieces(pieces)) = self.filler(draft, child)? {
            let start = match child.previous_sibling() {
                Some(previous) if pieces.is_empty() && previous.kind() != Kind::Name => {
                    previous.span().end
                }
                _ => child.span().start,
            };
            return Ok((
                Span::new(start, parent.span().end - 1),
                spread(draft, &pieces),
            ));
        }
        let inner = child.child(0).filter(|inner| is_filled(*inner));
        let is_key = parent.kind() == Kind::Entry && parent.child(0) == Some(child);
        let folded = match (child.kind(), inner) {
            (Kind::Interpolation, Some(inner)) => {
                layout::as_template_text(&self.fill(draft, inner)?, child)
            }
            (Kind::Parentheses, Some(inner)) if is_key => {
                literal(&self.fill(draft, inner)?).map(|key| layout::object_key(&key))
            }
            _ => None,
        };
        let filled = match folded {
            Some(folded) => folded,
            None if child.kind().is_expression() && is_filled(child) => {
                layout::fit_in_place(&self.fill(draft, child)?, child)
            }
            None => self.fill(draft, child)?,
        };
        Ok((child.span(), filled))
    }

    fn index(
        &self,
        draft: &mut Draft<'a>,
        target: Node<'_>,
        key: Node<'_>,
    ) -> Result<String, Refusal> {
        let holder = layout::fit_in_place(&self.fill(draft, target)?, target);
        if let Some(Capture::Steps { start, end }) =
            hole_name(key).and_then(|hole| self.captures.get(hole))
        {
            return Ok(holder + &draft.code(*end)[draft.code(*start).len()..]);
        }
        let key = self.fill(draft, key)?;
        let parsed = SourceFile::expression(&holder);
        let has_instances = Symbol::named_by(parsed.root()).is_some_and(|symbol| {
            let is_single = self.cx.module.declaration(symbol).is_some()
                && matches!(self.cx.module.repetition(symbol), Repetition::Single);
            !matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Local)
                && !is_single
                && model::lookup(parsed.root().traversal_root().name(), self.this).is_none()
        });
        Ok(
            match literal(&key).filter(|name| !has_instances && crate::syntax::is_identifier(name))
            {
                Some(name) => format!("{holder}.{name}"),
                None => format!("{holder}[{key}]"),
            },
        )
    }

    fn variable(&self, variable: Node<'_>, name: &str) -> Result<String, Refusal> {
        match (binder_of(variable), model::lookup(name, self.this)) {
            (Some(own), _) if own.name.kind() == Kind::Name => Ok(self.loop_name(own.name)),
            // A rule inside a `dynamic` block may mean its iterator.
            (None, Some(theirs))
                if theirs.owner.kind() != Kind::Block || model::is_builtin(name) =>
            {
                Err(names::hidden_by(theirs))
            }
            _ => Ok(name.to_owned()),
        }
    }

    /// A loop variable of the pattern keeps the user's name. Any other must not capture one of theirs.
    fn loop_name(&self, name: Node<'_>) -> String {
        if let Some((_, theirs)) = self
            .captures
            .loops
            .iter()
            .find(|(ours, _)| ours.name() == name.name())
        {
            return theirs.name().to_owned();
        }
        let mut taken = name.parent().map(names::bound_in).unwrap_or_default();
        taken.remove(name.name());
        taken.extend(
            self.captures
                .nodes()
                .flat_map(model::free_variables)
                .map(|used| used.name().to_owned()),
        );
        names::first_free(&[name.name()], &taken)
    }
}

/// Whether filling can change this code.
pub(super) fn is_filled(code: Node<'_>) -> bool {
    code.descendants().any(|node| {
        hole_name(node).is_some()
            || pattern::param_name(node).is_some()
            || node.call::<1>("eval").is_some()
    })
}

fn literal(code: &str) -> Option<String> {
    SourceFile::expression(code).root().string().map(Into::into)
}

/// The layout module indents new lines as their new place asks.
fn unindented(gap: &str, holder: Node<'_>) -> String {
    let is_text = |node: Node<'_>| matches!(node.kind(), Kind::Heredoc | Kind::Template);
    if is_text(holder) || holder.ancestors().any(is_text) {
        return gap.to_owned();
    }
    let mut lines = gap.split('\n').map(|line| line.trim_end_matches('\r'));
    let first = lines.next().unwrap_or_default().to_owned();
    lines.fold(first, |text, line| text + "\n" + line.trim_start())
}

fn write(draft: &Draft<'_>, term: &GuardValue<'_>) -> Result<String, Refusal> {
    match term {
        GuardValue::Code(node) => Ok(draft.code(*node)),
        GuardValue::Pieces(pieces) => Ok(format!("[{}]", spread(draft, pieces))),
        GuardValue::Written(code) => Ok(code.clone()),
        GuardValue::Value(value) => eval::to_code(value)
            .ok_or_else(|| unfit("`eval` needs a constant where this code has none")),
    }
}

/// Arguments with the commas, comments and line breaks between them.
fn spread(draft: &Draft<'_>, pieces: &[Node<'_>]) -> String {
    let Some((first, call)) = pieces
        .first()
        .and_then(|first| Some((*first, first.parent()?)))
    else {
        return String::new();
    };
    if call.is_embedded() {
        return pieces
            .iter()
            .map(|piece| draft.code(*piece))
            .collect::<Vec<_>>()
            .join(", ");
    }
    let after_bracket = call.span().start + call.text().find('(').map_or(0, |at| at + 1);
    let start = if call.child(1) == Some(first) {
        after_bracket
    } else {
        first.span().start
    };
    draft.text(call.file(), Span::new(start, call.span().end - 1))
}

fn unfit(why: &str) -> Refusal {
    Refusal::new(
        RefusalCode::NotEquivalent,
        format!("the codemod cannot write its code here, since {why}"),
        "make this change by hand",
    )
}
