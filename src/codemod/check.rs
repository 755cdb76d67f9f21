//! Finds a rule's mistakes when it loads: unbound holes, and unknown names in what is evaluated.

use super::pattern::{hole_name, param_name, unparenthesised};
use super::reading::{LoadError, Loaded};
use super::rule::{Action, Pattern, Rule};
use crate::eval;
use crate::refactor::facts;
use crate::syntax::{Expr, Kind, Node};

/// What the code of one rule may name.
#[derive(Clone)]
struct Names<'c> {
    holes: Vec<&'c str>,
    params: Vec<&'c str>,
}

/// Whether evaluated code may see the user's values. What is written or printed must not.
#[derive(Clone, Copy, PartialEq)]
enum Values {
    Visible,
    Hidden,
}

pub(super) fn check<'c>(root: Node<'c>, rule: &Rule<'c>) -> Loaded<()> {
    let params = root
        .blocks("param")
        .filter_map(|block| block.label(0))
        .collect();
    Names {
        holes: Vec::new(),
        params,
    }
    .check_rule(rule)
}

fn holes_in(code: Node<'_>) -> impl Iterator<Item = &str> {
    code.descendants()
        .filter_map(hole_name)
        .filter(|name| *name != "_")
}

impl<'c> Names<'c> {
    fn check_rule(mut self, rule: &Rule<'c>) -> Loaded<()> {
        let patterns = match &rule.pattern {
            Pattern::None => Vec::new(),
            Pattern::Expressions(patterns) => patterns.clone(),
            Pattern::Items(block) => vec![*block],
        };
        let in_all = |name: &&str| {
            patterns
                .iter()
                .all(|pattern| holes_in(*pattern).any(|own| own == *name))
        };
        self.holes.extend(
            patterns
                .iter()
                .flat_map(|pattern| holes_in(*pattern))
                .filter(in_all),
        );
        for &pattern in &patterns {
            if hole_name(unparenthesised(pattern)).is_some() && rule.when.is_none() {
                return Err(LoadError::at(
                    pattern,
                    "a bare hole matches every expression, so the rule needs a `when`",
                ));
            }
            pattern
                .descendants()
                .try_for_each(|node| self.check_param(node).and(self.check_literal_name(node)))?;
        }
        let conditions = rule
            .when
            .into_iter()
            .chain(rule.requirements.iter().map(|it| it.condition));
        conditions
            .into_iter()
            .try_for_each(|condition| self.check_evaluated(condition, Values::Visible))?;
        let mut messages = rule
            .message
            .into_iter()
            .chain(rule.requirements.iter().map(|it| it.message));
        messages.try_for_each(|message| self.check_evaluated(message, Values::Hidden))?;
        for action in &rule.actions {
            let own = if let Action::Run(operation, _) = action {
                operation.holes
            } else {
                &[]
            };
            self.check_written(action.template(), own)?;
        }
        rule.also
            .iter()
            .try_for_each(|also| self.clone().check_rule(also))
    }

    fn check_written(&self, code: Node<'c>, own_holes: &[&str]) -> Loaded<()> {
        if code.kind() == Kind::Call && code.name() == "eval" {
            let [inner] = code
                .call("eval")
                .ok_or_else(|| LoadError::at(code, "`eval` takes one argument"))?;
            return self.check_evaluated(inner, Values::Hidden);
        }
        if hole_name(code).is_some_and(|name| !own_holes.contains(&name)) {
            self.check_hole(code)?;
        }
        self.check_param(code).and(self.check_literal_name(code))?;
        code.children()
            .try_for_each(|child| self.check_written(child, own_holes))
    }

    fn check_evaluated(&self, code: Node<'c>, values: Values) -> Loaded<()> {
        code.descendants().try_for_each(|node| match node.expr() {
            _ if node.as_loop().is_some() => {
                Err(LoadError::at(node, "a codemod cannot evaluate `for`"))
            }
            Expr::Variable("this" | "owner" | "param") => Ok(()),
            Expr::Variable(name) if name.starts_with('_') => self.check_hole(node),
            Expr::Variable(name) => {
                let known = [&["this", "owner", "param"], &self.holes[..]].concat();
                Err(LoadError::unknown(node, "name", name, &known))
            }
            Expr::Call { name: "value", .. } if values == Values::Hidden => Err(LoadError::at(
                node,
                "`value` is for conditions only, since a value may be a secret",
            )),
            Expr::Attribute { target, name } if matches!(target.text(), "this" | "owner") => {
                let advice = format!("capture an argument with `match {{ {name} = _{name} }}`");
                Err(LoadError::at(
                    node,
                    format!(
                        "`{}` is code, and has no attributes; {advice}",
                        target.text()
                    ),
                ))
            }
            Expr::Call {
                name, arguments, ..
            } => check_call(node, name, arguments.count()),
            _ => self.check_param(node),
        })
    }

    fn check_hole(&self, hole: Node<'_>) -> Loaded<()> {
        if self.holes.contains(&hole.name()) {
            return Ok(());
        }
        let hint = crate::change::suggest(hole.name(), &self.holes);
        Err(LoadError::at(
            hole,
            format!(
                "the hole `{}` is not bound by every pattern of this rule{hint}",
                hole.name()
            ),
        ))
    }

    fn check_param(&self, node: Node<'_>) -> Loaded<()> {
        match param_name(node) {
            Some(name) if !self.params.contains(&name) => {
                Err(LoadError::unknown(node, "parameter", name, &self.params))
            }
            _ => Ok(()),
        }
    }

    fn check_literal_name(&self, node: Node<'_>) -> Loaded<()> {
        if node.kind() != Kind::Name || !self.holes.contains(&node.name()) {
            return Ok(());
        }
        let advice = "a hole stands only where an expression starts: write `m[_k]` for a step, and `(_k) =` for a key";
        Err(LoadError::at(
            node,
            format!("`{}` is a literal name here; {advice}", node.name()),
        ))
    }
}

fn check_call(call: Node<'_>, name: &str, given: usize) -> Loaded<()> {
    let place = call.name_node().unwrap_or(call);
    match facts::all().find(|fact| fact.name == name) {
        Some(fact) if fact.parameters.len() != given => Err(LoadError::at(
            place,
            format!(
                "this fact is called as `{name}({})`",
                fact.parameters.join(", ")
            ),
        )),
        Some(_) => Ok(()),
        None if eval::function_names().any(|function| function == name) => Ok(()),
        None => {
            let known: Vec<&str> = facts::all()
                .map(|fact| fact.name)
                .chain(eval::function_names())
                .collect();
            Err(LoadError::unknown(place, "fact or function", name, &known))
        }
    }
}
