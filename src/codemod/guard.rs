//! Evaluates `when`, `condition`, messages and the inside of `eval`, where holes are pieces of code.

use super::pattern::{self, Capture, Captures, Params};
use crate::analysis::{Context, Proven};
use crate::change::{Draft, Refusal};
use crate::eval::{self, Budget, Cause, EvalResult, Invalid, Scope, Value};
use crate::refactor::{Fact, GuardValue, Question, facts};
use crate::syntax::{BinaryOp, Expr, Kind, Node, SourceFile};

/// One match of one rule, with all that its code can name.
pub(super) struct Match<'m, 'c, 'a> {
    pub cx: &'m Context<'a>,
    pub params: &'m Params,
    pub this: Node<'a>,
    pub captures: Captures<'c, 'a>,
}

enum Stop {
    Invalid,
    Refused(Box<Refusal>),
}

impl From<Invalid> for Stop {
    fn from(_: Invalid) -> Self {
        Self::Invalid
    }
}

impl<'a> Match<'_, '_, 'a> {
    /// A computation that fails is unknown.
    pub fn evaluate(
        &self,
        draft: &mut Draft<'a>,
        node: Node<'_>,
    ) -> Result<GuardValue<'a>, Refusal> {
        self.term(draft, node).or_else(|stop| match stop {
            Stop::Invalid => Ok(GuardValue::unknown()),
            Stop::Refused(refusal) => Err(*refusal),
        })
    }

    /// Whether a condition is known to be true. If so, the fix takes on its assumptions.
    pub fn holds(&self, draft: &mut Draft<'a>, condition: Node<'_>) -> Result<bool, Refusal> {
        let value = value_of(self.evaluate(draft, condition)?);
        if value.as_bool() != Some(true) {
            return Ok(false);
        }
        draft.rely_on(Proven::from(value));
        Ok(true)
    }

    pub fn message(&self, draft: &mut Draft<'a>, node: Node<'_>) -> String {
        let text = self.evaluate(draft, node).ok().and_then(|term| term.text());
        text.unwrap_or_else(|| node.text().trim_matches('"').to_owned())
            .trim_end()
            .to_owned()
    }

    fn term(&self, draft: &mut Draft<'a>, node: Node<'_>) -> Result<GuardValue<'a>, Stop> {
        let node = pattern::unparenthesised(node);
        if let Some(value) = pattern::param(self.params, node) {
            return Ok(GuardValue::Value(value.clone()));
        }
        Ok(match node.expr() {
            Expr::Variable("this") => GuardValue::Code(self.this),
            Expr::Variable("owner") => GuardValue::Code(self.this.top_block().unwrap_or(self.this)),
            Expr::Variable(hole) => match self.captures.get(hole) {
                Some(Capture::Value(term)) => term.clone(),
                Some(Capture::Steps { .. }) | None => GuardValue::unknown(),
            },
            Expr::Binary {
                op: op @ (BinaryOp::And | BinaryOp::Or),
                left,
                right,
            } => GuardValue::Value(self.logic(draft, op == BinaryOp::Or, left, right)?),
            Expr::Binary { op, left, right } => GuardValue::Value(binary(
                op,
                self.term(draft, left)?,
                self.term(draft, right)?,
            )?),
            Expr::Unary { op, operand } => {
                GuardValue::Value(eval::unary(op, &value_of(self.term(draft, operand)?))?)
            }
            Expr::Conditional { condition, yes, no } => {
                let condition = value_of(self.term(draft, condition)?);
                let Some(choice) = condition.as_bool() else {
                    return Ok(GuardValue::unknown());
                };
                draft.rely_on(Proven::from(condition));
                self.term(draft, if choice { yes } else { no })?
            }
            Expr::Call {
                name: "can",
                mut arguments,
                ..
            } => {
                let attempt = arguments
                    .next()
                    .map(|inner| self.term(draft, inner).map(value_of));
                match attempt {
                    Some(Ok(value)) if value.cause().is_none() => {
                        GuardValue::Value(Value::from(true).marked(&value.all_marks()))
                    }
                    Some(Err(Stop::Invalid)) => GuardValue::Value(false.into()),
                    _ => GuardValue::unknown(),
                }
            }
            Expr::Call {
                name: "try",
                mut arguments,
                ..
            } => arguments
                .find_map(|inner| self.term(draft, inner).ok())
                .ok_or(Stop::Invalid)?,
            Expr::Call {
                name, arguments, ..
            } => {
                let terms = arguments
                    .map(|inner| self.term(draft, inner))
                    .collect::<Result<Vec<_>, _>>()?;
                match facts::all().find(|fact| fact.name == name) {
                    Some(fact) => self.ask(draft, fact, &terms)?,
                    None => GuardValue::Value(eval::call(
                        name,
                        &Vec::from_iter(terms.into_iter().map(value_of)),
                        &Pure::default(),
                    )?),
                }
            }
            Expr::Index { target, key } => match self.term(draft, target)? {
                GuardValue::Pieces(pieces) => {
                    let index = value_of(self.term(draft, key)?).as_index();
                    GuardValue::Code(
                        *index
                            .and_then(|index| pieces.get(index))
                            .ok_or(Stop::Invalid)?,
                    )
                }
                _ => GuardValue::Value(self.compound(draft, node)?),
            },
            _ => GuardValue::Value(self.compound(draft, node)?),
        })
    }

    fn ask(
        &self,
        draft: &mut Draft<'a>,
        fact: &Fact,
        arguments: &[GuardValue<'a>],
    ) -> Result<GuardValue<'a>, Stop> {
        let mut question = Question {
            cx: self.cx,
            draft,
            arguments,
            refusal: None,
        };
        let answer = (fact.ask)(&mut question);
        match question.refusal {
            Some(refusal) => Err(Stop::Refused(refusal.into())),
            None => Ok(answer.unwrap_or_else(GuardValue::unknown)),
        }
    }

    /// `false && x` is false and `true || x` is true, on either side, whatever `x` is.
    fn logic(
        &self,
        draft: &mut Draft<'a>,
        decisive: bool,
        left: Node<'_>,
        right: Node<'_>,
    ) -> Result<Value, Stop> {
        let mut operand = |node| {
            self.evaluate(draft, node)
                .map(value_of)
                .map_err(|refusal| Stop::Refused(refusal.into()))
        };
        let left = operand(left)?;
        if left.as_bool() == Some(decisive) {
            return Ok(left);
        }
        let right = operand(right)?;
        Ok(match (left.as_bool(), right.as_bool()) {
            (_, Some(answer)) if answer == decisive => right,
            (Some(_), Some(_)) => right.marked(&left.marks),
            _ => value_of(GuardValue::unknown()),
        })
    }

    /// Leaves tuples, objects, steps and templates to the evaluator, once their parts are values.
    fn compound(&self, draft: &mut Draft<'a>, node: Node<'_>) -> Result<Value, Stop> {
        if node
            .descendants()
            .all(|inner| !matches!(inner.kind(), Kind::Variable | Kind::Call))
        {
            return Ok(eval::constant(node)?);
        }
        let (mut code, mut values, mut at) = (String::new(), Vec::new(), node.span().start);
        let is_part = |inner: &Node<'_>| {
            inner.kind().is_expression() && inner.traversal_root().kind() != Kind::SplatElement
        };
        for part in node.descendants().skip(1).filter(is_part) {
            if part.span().start < at
                || part
                    .parent()
                    .is_some_and(|it| it.kind() == Kind::LegacyIndex && it.target() != Some(part))
            {
                continue;
            }
            let is_shown = part
                .parent()
                .is_some_and(|parent| parent.kind() == Kind::Interpolation);
            let value = match self.term(draft, part)? {
                GuardValue::Code(code) if is_shown => shown(code).as_str().into(),
                GuardValue::Pieces(pieces) if is_shown => {
                    Vec::from_iter(pieces.into_iter().map(shown))
                        .join(", ")
                        .as_str()
                        .into()
                }
                term => value_of(term),
            };
            code += &format!(
                "{}(v{})",
                &node.file().text()[at..part.span().start],
                values.len()
            );
            values.push((format!("v{}", values.len()), value));
            at = part.span().end;
        }
        let parsed = SourceFile::expression(format!(
            "{code}{}\n",
            &node.file().text()[at..node.span().end]
        ));
        let bindings: Vec<(&str, Value)> = values
            .iter()
            .map(|(name, value)| (name.as_str(), value.clone()))
            .collect();
        Ok(eval::evaluate(parsed.root(), &Pure::default(), &bindings)?)
    }
}

/// Code as a message shows it: a declaration by its address, and anything else on one line.
fn shown(code: Node<'_>) -> String {
    let symbol = crate::model::Symbol::declared_by(code).map(|symbol| symbol.to_string());
    symbol.unwrap_or_else(|| {
        code.code()
            .lines()
            .map(str::trim)
            .collect::<Vec<_>>()
            .join(" ")
    })
}

/// Code has a value here only if it is a constant.
fn value_of(term: GuardValue<'_>) -> Value {
    let unknown = || Value::unknown(Cause::NoValue("code".to_owned()));
    let constant = |node: Node<'_>| {
        node.kind()
            .is_expression()
            .then(|| eval::constant(node).ok())
            .flatten()
            .unwrap_or_else(unknown)
    };
    match term {
        GuardValue::Value(value) => value,
        GuardValue::Code(node) => constant(node),
        GuardValue::Pieces(pieces) => Value::tuple(pieces.into_iter().map(constant)),
        GuardValue::Written(code) => constant(SourceFile::expression(code).root()),
    }
}

fn binary(op: BinaryOp, left: GuardValue<'_>, right: GuardValue<'_>) -> EvalResult {
    let is_equal = match (&left, &right) {
        (GuardValue::Code(a), GuardValue::Code(b)) => Some(if a.kind().is_expression() {
            a.same_code(*b)
        } else {
            a == b
        }),
        (GuardValue::Code(code), GuardValue::Value(value))
        | (GuardValue::Value(value), GuardValue::Code(code))
            if value.is_null() =>
        {
            Some(code.unwrapped().kind() == Kind::Null)
        }
        _ => None,
    };
    match (op, is_equal) {
        (BinaryOp::Equal | BinaryOp::NotEqual, Some(is_equal)) => {
            Ok((is_equal == (op == BinaryOp::Equal)).into())
        }
        _ => eval::binary(op, &value_of(left), &value_of(right)),
    }
}

/// A codemod reads no references and no files.
#[derive(Default)]
struct Pure(Budget);

impl<'n> Scope<'n> for Pure {
    fn reference(&self, root: Node<'n>) -> (Node<'n>, EvalResult) {
        (
            root,
            Ok(Value::unknown(Cause::NoValue(root.name().to_owned()))),
        )
    }

    fn budget(&self) -> &Budget {
        &self.0
    }
}
