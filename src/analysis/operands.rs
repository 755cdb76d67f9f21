//! Uses of an attribute that tell the resources which hold it apart: by what is known before apply, or by its digits.

use rustc_hash::FxHashSet;

use super::flow::Search;
use super::reads::{Reads, start};
use super::templates::Rendering;
use super::{Context, templates};
use crate::model::{Module, Role, Symbol};
use crate::syntax::{BinaryOp, Expr, Kind, Node};

const TAKE_ANY_TEXT: [&str; 36] = [
    "can",
    "chomp",
    "coalesce",
    "coalescelist",
    "compact",
    "concat",
    "contains",
    "distinct",
    "flatten",
    "join",
    "jsonencode",
    "keys",
    "length",
    "list",
    "lookup",
    "lower",
    "map",
    "md5",
    "merge",
    "nonsensitive",
    "one",
    "replace",
    "sensitive",
    "sort",
    "split",
    "templatefile",
    "templatestring",
    "trimprefix",
    "trimspace",
    "trimsuffix",
    "try",
    "upper",
    "urlencode",
    "values",
    "yamlencode",
    "zipmap",
];

impl<'a> Reads<'a> {
    /// Whether the attribute's value is compared with `null` anywhere on its way.
    pub fn is_compared_with_null(&self, cx: &Context<'a>) -> bool {
        self.reaches(cx, &|module, user, _| {
            is_equality(user)
                && user.children().any(|side| {
                    side.unwrapped().kind() == Kind::Null
                        || cx.generic_value_in(module, side).is_null()
                })
        })
    }

    /// Whether it is tested in a way that the engine may answer from the start of an unknown string.
    pub fn is_compared(&self, cx: &Context<'a>) -> bool {
        self.reaches(cx, &|_, user, _| {
            is_equality(user)
                || user.kind() == Kind::Call
                    && matches!(user.name(), "startswith" | "length" | "strlen")
        })
    }

    /// Whether it is taken for a number, or has to meet a condition that may hold only for digits.
    pub fn may_need_digits(&self, cx: &Context<'a>) -> bool {
        self.reaches(cx, &|module, user, value| {
            let is_tested = cx.project.sources.role(value.file().path()) == Role::Test;
            let is_decoded = value
                .ancestors()
                .any(|outer| outer.kind() == Kind::Call && outer.name().ends_with("decode"));
            is_decoded
                || takes_number(user, value)
                || !is_equality(user) && (is_tested || is_checked(cx, module, value))
        })
    }

    /// Whether some operation takes the value, also in a template or after a resource has given it back.
    fn reaches(
        &self,
        cx: &Context<'a>,
        is_wanted: &dyn Fn(&'a Module<'a>, Node<'a>, Node<'a>) -> bool,
    ) -> bool {
        let (mut pending, mut seen) = (self.possible.clone(), FxHashSet::default());
        let holder_of = |code: Node<'_>| cx.project.module(cx.project.owner(code.file().path())?);
        while let Some(value) = pending.pop() {
            let Some(module) = holder_of(value).filter(|_| seen.insert(value)) else {
                continue;
            };
            let uses = Search::new("", vec![start(module, value, &[])]).run(cx);
            for operand in uses.all_code().chain([value]) {
                let Some(user) = operand.consumer().or(operand.parent()) else {
                    continue;
                };
                match user.kind() {
                    _ if is_wanted(holder_of(user).unwrap_or(module), user, operand) => {
                        return true;
                    }
                    Kind::Call if matches!(user.name(), "one" | "element") => pending.push(user),
                    _ => {}
                }
            }
            pending.extend(value.next_step());
            let calls = uses
                .all_code()
                .flat_map(Node::ancestors)
                .filter(|outer| outer.kind() == Kind::Call && outer.name().starts_with("template"));
            for call in calls {
                // What a template in a string does with it is not followed.
                if call.name() == "templatestring" {
                    return true;
                }
                let has_test = |rendering: &Rendering<'a>| {
                    rendering.file.root().descendants().any(|code| {
                        is_wanted(module, code, code)
                            && takes_variable(code, call, &uses.all_code().collect::<Vec<_>>())
                    })
                };
                if templates::renderings(cx, module, call).rules_out(|all| all.iter().any(has_test))
                {
                    return true;
                }
            }
            // These resources give their arguments back.
            for holder in uses.all_code().filter_map(Symbol::user_of) {
                if matches!(holder.ty, "null_resource" | "terraform_data")
                    || holder.ty.starts_with("random_")
                {
                    let reads = module
                        .own_references(holder)
                        .iter()
                        .filter_map(|read| read.node.next_step());
                    let gives_it_back = |step: &Node<'a>| match step.step_name() {
                        Some(name) if holder.ty.starts_with("random_") => name == "keepers",
                        name => name.as_deref() != Some("id"),
                    };
                    pending.extend(reads.filter(gives_it_back));
                }
            }
        }
        false
    }
}

/// Only the functions that are known to take any text do not count.
fn takes_number(user: Node<'_>, value: Node<'_>) -> bool {
    let is_first = user.child(1).is_some_and(|first| first.encloses(value));
    match user.kind() {
        Kind::Binary => !is_equality(user),
        Kind::Unary => true,
        Kind::Index => is_first,
        Kind::Call => match user.name() {
            "format" | "formatlist" => user.child(1).is_some_and(|pattern| {
                let mut verbs = pattern.text().split('%').skip(1);
                !matches!(
                    pattern.kind(),
                    Kind::String | Kind::Template | Kind::Heredoc
                ) || verbs.any(|verb| {
                    verb.trim_start_matches(|own: char| !own.is_alphabetic())
                        .starts_with(|own| !"svq".contains(own))
                })
            }),
            "element" | "substr" | "slice" | "chunklist" => !is_first,
            name => {
                !TAKE_ANY_TEXT.contains(&name)
                    && !["base64", "sha", "to"]
                        .iter()
                        .any(|start| name.starts_with(start))
                    || name == "tonumber"
            }
        },
        _ => false,
    }
}

/// Whether a value is in a condition, or goes to an input or an output that is validated or holds a number.
fn is_checked<'a>(cx: &Context<'a>, module: &'a Module<'a>, value: Node<'a>) -> bool {
    let Some(argument) = value.enclosing(Kind::Argument) else {
        return false;
    };
    let callee = Symbol::user_of(value).and_then(|call| cx.project.callee(module, call));
    let input = callee.and_then(|callee| callee.declaration(callee.variable(argument.name())?));
    let is_strict = |input: Node<'_>| {
        input.blocks("validation").next().is_some()
            || input
                .get("type")
                .is_some_and(|ty| ty.text().contains("number"))
    };
    let output = argument
        .enclosing(Kind::Block)
        .filter(|block| block.name() == "output");
    matches!(argument.name(), "condition" | "min" | "max")
        || input.or(output).is_some_and(is_strict)
}

fn is_equality(code: Node<'_>) -> bool {
    matches!(
        code.expr(),
        Expr::Binary {
            op: BinaryOp::Equal | BinaryOp::NotEqual,
            ..
        }
    )
}

/// Whether some code of a template may read the variable that a call gives one of some values to.
fn takes_variable(code: Node<'_>, call: Node<'_>, values: &[Node<'_>]) -> bool {
    let Some(variables) = call.child(2).filter(|given| given.kind() == Kind::Object) else {
        return true;
    };
    let mut names = code
        .descendants()
        .filter(|name| name.kind() == Kind::Variable);
    names.any(|name| {
        variables
            .entry(name.name())
            .is_none_or(|entry| values.iter().any(|value| entry.encloses(*value)))
    })
}
