//! Facts about values and providers that migrations ask before they rewrite.

use crate::analysis::reads::{Read, Reads};
use crate::analysis::{branches, schema, templates, waits};
use crate::eval::{Cause, Family};
use crate::model;
use crate::model::{Repetition, Symbol, SymbolKind, block_name, first_word, implied_provider};
use crate::refactor::{Fact, GuardValue, Question};
use crate::syntax::{Expr, Kind, Node};

pub const FACTS: &[Fact] = &[
    Fact {
        name: "is_list",
        parameters: &["x"],
        answer: "Whether `x` is known to be a list or a tuple for any inputs, as a block with `count` is.",
        ask: is_list,
    },
    Fact {
        name: "is_sensitive",
        parameters: &["x"],
        answer: "Whether `x`, or a part of it, is sensitive in some deployment, or comes from unknown instances that hold a secret.",
        ask: is_sensitive,
    },
    Fact {
        name: "is_module_call",
        parameters: &["x"],
        answer: "Whether `x` is a module call or one instance of it. Code that reads one output by name waits only for that.",
        ask: is_module_call,
    },
    Fact {
        name: "may_narrow_wait",
        parameters: &["x"],
        answer: "Whether `x` is a resource with several instances, or one of those, that the code picks from by a literal key. With the bare key right after the resource, it waits for that instance alone.",
        ask: may_narrow_wait,
    },
    Fact {
        name: "may_hide_failure",
        parameters: &["splat"],
        answer: "Whether a splat stands in `try` or `can`, and may fail for some of its elements only.",
        ask: may_hide_failure,
    },
    Fact {
        name: "may_miss_attribute",
        parameters: &["x"],
        answer: "Whether `x`, a splat, a template or a call of `lookup` or `element`, stands in `try`, `can` or a branch, and takes an attribute that a resource may not have.",
        ask: may_miss_attribute,
    },
    Fact {
        name: "may_convert_other_branch",
        parameters: &["x"],
        answer: "Whether `x`, which fails, stands in a branch that may not be taken, and could change the type of the other once it is repaired.",
        ask: |question| {
            Some(branches::repair_may_convert_other_branch(question.cx, question.code(0)?).into())
        },
    },
    Fact {
        name: "is_caught",
        parameters: &["x"],
        answer: "Whether `x` stands in `try` or `can`, where an error is an answer.",
        ask: |question| Some(model::may_fail(question.code(0)?).into()),
    },
    Fact {
        name: "is_read_whole",
        parameters: &["block", "attribute"],
        answer: "Whether some code outside a provisioner takes that attribute as one value, so that its type matters.",
        ask: is_read_whole,
    },
    Fact {
        name: "is_compared_with_null",
        parameters: &["block", "attribute"],
        answer: "Whether some code compares that attribute with `null`, also through locals and modules.",
        ask: |question| Some(reads(question)?.is_compared_with_null(question.cx).into()),
    },
    Fact {
        name: "is_compared",
        parameters: &["block", "attribute"],
        answer: "Whether that attribute, or a part of it, reaches `==`, `!=` or `startswith`.",
        ask: |question| Some(reads(question)?.is_compared(question.cx).into()),
    },
    Fact {
        name: "may_need_digits",
        parameters: &["block", "attribute"],
        answer: "Whether that attribute reaches arithmetic, something that takes a number, or a condition.",
        ask: |question| Some(reads(question)?.may_need_digits(question.cx).into()),
    },
    Fact {
        name: "may_wait_for_apply",
        parameters: &["code"],
        answer: "Whether the value may be unknown while the engine plans.",
        ask: may_wait_for_apply,
    },
    Fact {
        name: "is_used_in",
        parameters: &["block", "name"],
        answer: "Whether a resource of that type, or a nested block of that name, refers to the declaration, through locals too.",
        ask: is_used_in,
    },
    Fact {
        name: "uses_provider",
        parameters: &["name"],
        answer: "Whether the module has a resource, a data source or a function of that provider, or passes it on.",
        ask: uses_provider,
    },
];

fn is_list<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let family = question.cx.generic_value(question.code(0)?).family();
    Some(family.is_some_and(Family::is_sequence).into())
}

fn is_sensitive<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    Some(question.cx.may_be_sensitive(question.code(0)?).into())
}

fn is_module_call<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let (module, code) = (question.cx.module, question.code(0)?.unwrapped());
    let of_instance = code
        .target()
        .and_then(Symbol::named_by)
        .filter(|call| !matches!(module.repetition(*call), Repetition::Single));
    let symbol = Symbol::named_by(code).or(of_instance);
    Some(
        symbol
            .is_some_and(|symbol| symbol.kind == SymbolKind::Module)
            .into(),
    )
}

fn may_narrow_wait<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let code = question.code(0)?.unwrapped();
    let code = code
        .target()
        .filter(|_| code.kind() == Kind::Index)
        .unwrap_or(code);
    let all = code
        .next_step()
        .filter(|step| step.modern_kind() == Kind::Splat)
        .unwrap_or(code);
    let key = all.consumer().and_then(|pick| match pick.expr() {
        Expr::Index { key, .. } => Some(key),
        _ => pick
            .call("element")
            .or(pick.call("lookup"))
            .map(|[_, key]| key),
    });
    let is_literal =
        key.is_some_and(|key| matches!(key.unwrapped().kind(), Kind::Number | Kind::String));
    let block = Symbol::named_by(code).filter(|_| is_literal);
    Some(
        block
            .is_some_and(|block| {
                waits::has_several_instances(question.cx.module, block)
                    && waits::is_awaited(question.cx, code)
            })
            .into(),
    )
}

fn may_hide_failure<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let splat = question.code(0)?.unwrapped();
    let list = splat.splat_source();
    // All the instances of a block have the same attributes, and none of them is null.
    let is_attribute_of_block = splat.splat_attribute().is_some()
        && Symbol::named_by(list).is_some_and(|symbol| {
            symbol.kind.has_attributes() || symbol.kind == SymbolKind::Module
        });
    let never_fails = || question.cx.generic_value(splat).items().is_some();
    // A branch that fails has no say in the type of its conditional.
    let fails_in_branch = || {
        splat.enclosing(Kind::Conditional).is_some()
            && question.cx.generic_value(list).items().is_some()
    };
    Some(
        ((model::may_fail(splat) || fails_in_branch()) && !is_attribute_of_block && !never_fails())
            .into(),
    )
}

fn may_miss_attribute<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let code = question.code(0)?.unwrapped();
    let (object, name) = match code.name() {
        _ if code.modern_kind() == Kind::Splat => (
            code.splat_source(),
            code.splat_attribute().and_then(Node::step_name),
        ),
        "lookup" => (code.child(1)?, code.child(2)?.string()),
        _ if code.kind() != Kind::Call => (
            code,
            question
                .code(0)?
                .next_step()
                .and_then(|step| step.splat_attribute().unwrap_or(step).step_name()),
        ),
        _ => (code.child(1)?, code.next_step().and_then(Node::step_name)),
    };
    let Some((block, start)) = Symbol::starting_at(object.traversal_root()) else {
        return Some(false.into());
    };
    if !model::may_fail_unseen(code) || !block.kind.has_attributes() {
        return Some(false.into());
    }
    let is_instance =
        object == start || object.kind() == Kind::Index && object.target() == Some(start);
    let may_miss = match name {
        Some(name) if is_instance => !schema::has_attribute(question.cx.module, block, &name),
        Some(_) => block.ty != "terraform_data",
        None => code.modern_kind() == Kind::Splat,
    };
    Some(may_miss.into())
}

fn is_read_whole<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let (cx, block) = (question.cx, Symbol::declared_by(question.code(0)?)?);
    // The operation that follows reports a file that cannot be read.
    let reads = Reads::of(cx, cx.module, block, &[], &question.text(1)?).unwrap_or_default();
    let is_whole = |read: &Read<'a>| {
        !read.is_taken_apart()
            && read.node.top_item_name() != "provisioner"
            && !model::is_static(read.node)
    };
    Some(reads.of_field.iter().any(is_whole).into())
}

fn reads<'a>(question: &mut Question<'_, 'a>) -> Option<Reads<'a>> {
    let (cx, block) = (question.cx, Symbol::declared_by(question.code(0)?)?);
    Some(Reads::of(cx, cx.module, block, &[], &question.text(1)?).unwrap_or_default())
}

fn may_wait_for_apply<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let (cx, code) = (question.cx, question.code(0)?);
    let is_root =
        cx.project.callers(cx.module).calls.is_empty() && !cx.project.has_unseen_caller(cx.module);
    let value = cx.generic_value(code);
    let may_wait = match value.cause() {
        None => value.all_marks().is_late,
        Some(Cause::NoValue(_) | Cause::Workspace) => !is_root,
        Some(_) => true,
    };
    Some(may_wait.into())
}

fn is_used_in<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let (module, name) = (question.cx.module, question.text(1)?);
    let mut symbols = vec![Symbol::declared_by(question.code(0)?)?];
    let mut next = 0;
    while let Some(&symbol) = symbols.get(next) {
        for reference in module.own_references(symbol) {
            let user = Symbol::enclosing(reference.node).map(|(user, _)| user);
            let mut blocks = reference
                .node
                .ancestors()
                .filter(|outer| outer.kind() == Kind::Block);
            if user.is_some_and(|user| user.ty == name)
                || blocks.any(|block| block_name(block) == name)
            {
                return Some(true.into());
            }
            symbols.extend(
                user.filter(|user| user.kind == SymbolKind::Local && !symbols.contains(user)),
            );
        }
        next += 1;
    }
    Some(false.into())
}

fn uses_provider<'a>(question: &mut Question<'_, 'a>) -> Option<GuardValue<'a>> {
    let (module, provider) = (question.cx.module, question.text(0)?);
    if module.unreadable_mention(&provider).is_some() {
        return None;
    }
    let mut nodes = module
        .files
        .iter()
        .flat_map(|file| file.root().descendants());
    Some(
        nodes
            .any(|node| {
                needs_provider(node, &provider)
                    || templates::providers_called(question.cx, node).contains(&&*provider)
            })
            .into(),
    )
}

fn needs_provider(node: Node<'_>, provider: &str) -> bool {
    match node.name() {
        "resource" | "data" | "ephemeral" | "action" => {
            node.label(0).map(implied_provider) == Some(provider)
        }
        "provider" | "providers" => {
            node.value() != node
                && node
                    .value()
                    .descendants()
                    .any(|part| first_word(part) == provider)
        }
        _ => false,
    }
}
