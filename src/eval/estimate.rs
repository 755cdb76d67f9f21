//! Rounds and compares quotients such as `10 / 3`, which have no exact value here but a close one.

use bigdecimal::{BigDecimal, ToPrimitive};

use super::expression::ExpressionEvaluator;
use super::marks::Marks;
use super::number::are_apart;
use super::operators::compare;
use super::value::Value;
use crate::syntax::{BinaryOp, Expr, Node};

fn may_be_inexact(node: Node<'_>) -> bool {
    matches!(
        node.unwrapped().expr(),
        Expr::Binary {
            op: BinaryOp::Divide | BinaryOp::Multiply,
            ..
        }
    )
}

impl<'a> ExpressionEvaluator<'a, '_> {
    /// Products and quotients keep the relative error small, which sums would not.
    fn estimate(&mut self, node: Node<'a>, marks: &mut Marks) -> Option<f64> {
        let Expr::Binary {
            op: op @ (BinaryOp::Divide | BinaryOp::Multiply),
            left,
            right,
        } = node.unwrapped().expr()
        else {
            let value = self.value(node).ok()?;
            marks.add(&value.marks);
            return value.as_number()?.to_f64();
        };
        let operands = self
            .budget()
            .descend(|| Some((self.estimate(left, marks)?, self.estimate(right, marks)?)));
        let (a, b) = operands.ok()??;
        Some(if op == BinaryOp::Divide { a / b } else { a * b }).filter(|result| result.is_normal())
    }

    /// `function` is `floor` or `ceil`.
    pub fn round_estimate(&mut self, function: &str, number: Node<'a>) -> Option<Value> {
        let mut marks = Marks::default();
        let estimate = may_be_inexact(number).then(|| self.estimate(number, &mut marks))??;
        let whole = if function == "floor" {
            estimate.floor()
        } else {
            estimate.ceil()
        };
        are_apart(estimate, estimate.round())
            .then(|| Value::from(BigDecimal::from(whole as i64)).marked(&marks))
    }

    pub fn compare_estimates(
        &mut self,
        op: BinaryOp,
        left: Node<'a>,
        right: Node<'a>,
    ) -> Option<Value> {
        if compare(op, std::cmp::Ordering::Equal).is_none()
            || !(may_be_inexact(left) || may_be_inexact(right))
        {
            return None;
        }
        let mut marks = Marks::default();
        let (a, b) = (
            self.estimate(left, &mut marks)?,
            self.estimate(right, &mut marks)?,
        );
        let holds = compare(op, a.total_cmp(&b)).filter(|_| are_apart(a, b))?;
        Some(Value::from(holds).marked(&marks))
    }
}
