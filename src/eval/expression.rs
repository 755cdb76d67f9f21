//! Walks an expression: literals, traversals, operators and calls.

use std::collections::BTreeMap;

use super::access::{get_attribute, get_index, noun};
use super::identity::Trail;
use super::number::{self, Precision};
use super::operators::{binary_at, required, unary};
use super::scope::{Budget, Scope};
use super::types::{Family, Type};
use super::unknown::{Cause, Inputs};
use super::value::{Computed, EvalResult, Value, invalid, unsupported};
use super::{convert, functions, parse_type};
use crate::syntax::{BinaryOp, Expr, Kind, Node};

/// Names that shadow the scope, innermost last.
pub type Bindings<'a> = Vec<(&'a str, Value)>;

/// No identifier is spelled like this, so a splat can bind its element as a loop does.
pub(super) const SPLAT_ELEMENT: &str = "*";

pub fn evaluate<'a>(
    node: Node<'a>,
    scope: &dyn Scope<'a>,
    bindings: &[(&'a str, Value)],
) -> EvalResult {
    ExpressionEvaluator {
        scope,
        bindings: bindings.to_vec(),
        doubt: None,
        trail: Trail::default(),
    }
    .value(node)
}

/// Evaluates with no references and no files.
pub fn constant(node: Node<'_>) -> EvalResult {
    evaluate(node, &Nothing::default(), &[])
}

/// The scope of constants, and of values that are detached from theirs.
#[derive(Default)]
pub struct Nothing(Budget);

impl<'a> Scope<'a> for Nothing {
    fn reference(&self, root: Node<'a>) -> (Node<'a>, EvalResult) {
        let named = root
            .parent()
            .filter(|parent| parent.kind() == Kind::Attribute)
            .unwrap_or(root);
        (
            root,
            Ok(Value::unknown(Cause::NoValue(named.code().into_owned()))),
        )
    }

    fn budget(&self) -> &Budget {
        &self.0
    }
}

pub(super) struct ExpressionEvaluator<'a, 's> {
    pub scope: &'s dyn Scope<'a>,
    pub bindings: Bindings<'a>,
    /// Inside `try` or `can`: the unknowns met so far, any of which may hide an error.
    pub doubt: Option<Inputs>,
    pub trail: Trail<'a>,
}

impl<'a, 's> ExpressionEvaluator<'a, 's> {
    pub fn budget(&self) -> &'s Budget {
        self.scope.budget()
    }

    pub fn value(&mut self, node: Node<'a>) -> EvalResult {
        match self.scope.digests() {
            Some(_) => self.identified_value(node),
            None => self.plain_value(node),
        }
    }

    pub fn plain_value(&mut self, node: Node<'a>) -> EvalResult {
        let computed = self
            .budget()
            .descend(|| self.compute(node))
            .unwrap_or_else(|limit| Err(limit.into()));
        let value = computed.or_else(|stop| stop.or_unknown(Value::unknown))?;
        self.note_doubt(&value);
        if matches!(node.kind(), Kind::Call | Kind::Conditional) && self.doubt.is_some() {
            self.note_partial(&value);
        }
        Ok(value)
    }

    fn compute(&mut self, node: Node<'a>) -> Computed {
        match node.expr() {
            Expr::Variable(_)
            | Expr::Attribute { .. }
            | Expr::Index { .. }
            | Expr::Splat { .. } => self.traversal(node),
            Expr::Call {
                name,
                arguments,
                expands_last,
            } => self.call(name, &arguments.collect::<Vec<_>>(), expands_last),
            Expr::Unary { op, operand } => Ok(unary(op, &self.value(operand)?)?),
            Expr::Binary {
                op: op @ (BinaryOp::And | BinaryOp::Or),
                left,
                right,
            } => self.logic(op, left, right),
            Expr::Binary { op, left, right } => self.binary(op, left, right),
            Expr::Conditional { condition, yes, no } => self.conditional(condition, yes, no),
            Expr::For(parts) => self.for_expression(parts),
            Expr::Other => self.literal(node),
        }
    }

    fn literal(&mut self, node: Node<'a>) -> Computed {
        if let Some(inner) = node.wrapped() {
            return Ok(self.value(inner)?);
        }
        match node.kind() {
            Kind::Null => Ok(Value::null()),
            Kind::Bool => Ok((node.code() == "true").into()),
            Kind::Number => match number::parse(&node.code().replace(char::is_whitespace, "")) {
                Ok(number) => Ok(number.into()),
                Err(_) => Ok(Value::unknown_of(
                    Cause::Unsupported("this number".to_owned()),
                    Type::Number,
                )),
            },
            Kind::String => {
                self.budget().reserve_text(node.text().len())?;
                Ok(node.string().unwrap_or_default().as_ref().into())
            }
            Kind::Name => Ok(node.name().into()),
            Kind::Template | Kind::Heredoc => self.template(node),
            Kind::Tuple => {
                let items = node
                    .children()
                    .map(|item| self.value(item))
                    .collect::<Result<Vec<_>, _>>()?;
                self.admit(Value::tuple(items))
            }
            Kind::Object => self.object(node),
            Kind::SplatElement => self
                .bound(SPLAT_ELEMENT)
                .ok_or_else(|| unsupported("a part of a splat")),
            _ => Err(unsupported("code that cannot be read")),
        }
    }

    /// Pays for a collection that was just built, and refuses one that is too large.
    pub fn admit(&self, collection: Value) -> Computed {
        self.budget()
            .reserve_items(collection.parts().count() + 4)?;
        self.budget().weigh([&collection])?;
        Ok(collection)
    }

    fn object(&mut self, node: Node<'a>) -> Computed {
        let mut entries = BTreeMap::new();
        let mut keys = Inputs::default();
        let mut unplaced = Vec::new();
        for entry in node.children() {
            let key = required(&self.value(entry.child(0).unwrap_or(entry))?, &Type::String)?;
            let value = self.value(entry.value())?;
            keys.add(&key);
            let Some(name) = key.as_str() else {
                unplaced.push(value);
                continue;
            };
            if entries.insert(name.to_owned(), value).is_some() && node.is_json() {
                return Err(invalid("a JSON object repeats a key"));
            }
        }
        let Some(cause) = keys.cause else {
            return self.admit(Value::object(entries).marked(&keys.marks));
        };
        unplaced.extend(entries.into_values());
        self.budget().weigh(&unplaced)?;
        Ok(Inputs::of(&unplaced)
            .unknown(cause, Family::Object)
            .marked(&keys.marks))
    }

    fn bound(&self, name: &str) -> Option<Value> {
        self.bindings
            .iter()
            .rev()
            .find(|binding| binding.0 == name)
            .map(|binding| binding.1.clone())
    }

    fn traversal(&mut self, node: Node<'a>) -> Computed {
        let root = node.traversal_root();
        let (mut reached, mut value) = match root.kind() {
            // The tree spells it as a variable, for the sake of the null provider's aliases.
            Kind::Variable if root.text() == "null" => (root, Value::null()),
            Kind::Variable => match self.bound(root.text()) {
                Some(value) => (root, value),
                None => {
                    let (reached, outcome) = self.scope.reference(root);
                    if !node.encloses(reached) {
                        return Err(unsupported("a part of a reference"));
                    }
                    (reached, outcome?)
                }
            },
            _ => (root, self.value(root)?),
        };
        while let Some(step) = reached.parent().filter(|_| reached != node) {
            self.budget().spend(1)?;
            self.note_doubt(&value);
            value = self.step(&value, step)?;
            reached = step;
        }
        Ok(value)
    }

    fn step(&mut self, value: &Value, step: Node<'a>) -> Computed {
        match step.expr() {
            Expr::Attribute { name, .. } => {
                let attribute = get_attribute(value, name, self.scope)?;
                if self.scope.digests().is_none() || value.as_unknown().is_none() {
                    return Ok(attribute);
                }
                Ok(self.identify_entry(value, &name.into(), attribute))
            }
            Expr::Index { key, .. } => {
                let key = self.value(key)?;
                let element = get_index(value, &key, self.scope)?;
                if value.as_unknown().or(key.as_unknown()).is_none() {
                    return Ok(element);
                }
                Ok(self.identify_entry(value, &key, element))
            }
            Expr::Splat { each, .. } => {
                let first_risk = self.trail.risks.as_ref().map_or(0, Vec::len);
                let result = self
                    .splat(value, each)
                    .or_else(|stop| stop.or_unknown(Value::unknown))?;
                Ok(self.identify_splat(value, step, result, first_risk))
            }
            _ => Err(unsupported("this traversal")),
        }
    }

    fn binary(&mut self, op: BinaryOp, left: Node<'a>, right: Node<'a>) -> Computed {
        if let Some(answer) = self.compare_estimates(op, left, right) {
            return Ok(answer);
        }
        let operands = [self.value(left)?, self.value(right)?];
        self.budget().weigh(&operands)?;
        let has_literal = [left, right]
            .iter()
            .any(|operand| operand.unwrapped().kind() == Kind::Number);
        let precision = if has_literal {
            Precision::Full
        } else {
            Precision::Uncertain
        };
        Ok(binary_at(op, &operands[0], &operands[1], precision)?)
    }

    fn call(&mut self, name: &str, nodes: &[Node<'a>], expands_last: bool) -> Computed {
        match (name, nodes) {
            ("try" | "can", _) if expands_last => {
                return Err(unsupported(format!("{name} with expanded arguments")));
            }
            ("try", _) => return self.try_each(nodes),
            ("can", [attempt]) => return self.can(*attempt),
            ("floor" | "ceil", [number]) if !expands_last => {
                if let Some(answer) = self.round_estimate(name, *number) {
                    return Ok(answer);
                }
            }
            // Terraform looks at how the template is written, and not only at its value.
            ("templatestring", [template, _])
                if template.kind() != Kind::Variable && template.target().is_none() =>
            {
                return Err(unsupported("templatestring without a reference"));
            }
            ("convert", [value, ty]) if !expands_last && let Ok(ty) = parse_type(*ty) => {
                let converted = convert(&self.value(*value)?, &ty);
                return converted.map_err(|_| invalid("convert: the value does not fit the type"));
            }
            ("convert", _) => return Err(unsupported("the function convert")),
            _ => {}
        }
        let mut arguments = nodes
            .iter()
            .map(|node| self.value(*node))
            .collect::<Result<Vec<_>, _>>()?;
        match arguments.pop_if(|_| expands_last) {
            Some(last) => self.call_expanded(name, arguments, &last),
            None if let Some(result) = self.scope.function(name, &arguments) => Ok(result),
            None => {
                let mut result = functions::call(name, &arguments, self.scope)?;
                // A provider may mark any attribute. A comparison leaves that to the terms.
                result.marks.sensitive |= name.ends_with("encode")
                    && self.scope.digests().is_none()
                    && arguments.iter().any(Value::holds_instance);
                Ok(result)
            }
        }
    }

    fn call_expanded(&self, name: &str, mut arguments: Vec<Value>, last: &Value) -> Computed {
        if let Some(unknown) = last.as_unknown() {
            self.budget().weigh(&arguments)?;
            let shape = functions::expanded_shape(name);
            return Ok(Inputs::of(&arguments)
                .unknown(unknown.cause.clone(), shape)
                .marked(&last.marks));
        }
        let items = last
            .items()
            .ok_or_else(|| invalid(format!("{} cannot be expanded", noun(last))))?;
        self.budget().reserve_items(items.len())?;
        arguments.extend(items.iter().map(|item| item.clone().marked(&last.marks)));
        // Even with no elements to carry them, the origins decide the result.
        Ok(functions::call(name, &arguments, self.scope)?.marked(&last.marks.provenance()))
    }
}
