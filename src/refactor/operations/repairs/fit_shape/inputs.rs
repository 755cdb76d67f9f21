//! A collection that is passed to a local module whose variable takes elements of another shape.

use super::elements::Elements;
use super::{grouping, shape};
use crate::analysis::origins::Reach;
use crate::analysis::{Context, visits};
use crate::change::{Draft, Refusal, RefusalCode};
use crate::eval::{self, Family, PathStep, Type, Value};
use crate::model::{Symbol, SymbolKind};
use crate::syntax::{Kind, Node};

pub fn run<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, call: Node<'a>) -> Result<(), Refusal> {
    let Some(callee) =
        Symbol::declared_by(call).and_then(|call| cx.project.callee(cx.module, call))
    else {
        return Ok(());
    };
    for argument in call.arguments() {
        if matches!(
            argument.value().kind(),
            Kind::String | Kind::Bool | Kind::Number
        ) {
            continue;
        }
        let variable = Symbol::untyped(SymbolKind::Variable, argument.name());
        let Some(declared) = callee.argument(variable, "type") else {
            continue;
        };
        if callee.is_contested(variable, "type")
            || !matches!(declared.name(), "map" | "list" | "set")
        {
            continue;
        }

        let source = grouping::source(cx, argument.value());
        if source.is_none() && !is_suspect(cx, argument.value(), declared)
            || visits::is_overridden(cx.module, argument.value())
        {
            continue;
        }
        let Ok(ty) = eval::parse_type(declared) else {
            continue;
        };
        let Some(found) = misfit(cx, argument.value(), &ty, source.is_some()) else {
            continue;
        };
        let (name, needed) = (argument.name(), ty.element().unwrap_or(&ty));
        draft.at = argument.location();
        draft.message = Some(format!(
            "The elements of `{name}` are not of the shape that the module takes."
        ));
        let shapes = format!("an element of `{name}` is {found}, but the module needs {needed}");
        let refusal = match source {
            Some(source) if grouping::remove(cx, draft, argument.value(), source) => return Ok(()),
            Some(source) => grouping::refusal(
                source,
                shapes,
                &format!("or have the module take the groups:\n    type = map(list({needed}))"),
            ),
            None => {
                let remedy = format!(
                    "pass elements of the type:\n    {needed}\nor have the module take elements of the type:\n    {found}"
                );
                Refusal::new(RefusalCode::NeedsDecision, shapes, remedy)
            }
        };
        return Err(refusal.at(declared, "the type of the variable"));
    }
    Ok(())
}

/// Whether the type wants objects, and the code gives a reason to doubt that it passes those.
fn is_suspect<'a>(cx: &Context<'a>, code: Node<'a>, ty: Node<'a>) -> bool {
    let Some([fields]) = ty.child(1).and_then(|element| element.call("object")) else {
        return false;
    };
    let required = fields
        .children()
        .filter(|field| field.value().name() != "optional");
    let names: Vec<&str> = required
        .filter_map(|field| Some(field.child(0)?.name()))
        .collect();
    Elements::of(cx, code, Reach::UntilTyped).may_lack(&names)
}

/// The shape of an element that is of the wrong kind altogether, or lacks an attribute.
fn misfit<'a>(cx: &Context<'a>, code: Node<'a>, ty: &Type, is_grouped: bool) -> Option<String> {
    let (value, needed) = (cx.generic_value(code), ty.element()?);
    if let Some(unknown) = value.as_unknown() {
        if !is_grouped {
            let element = unknown.ty.element()?;
            return element
                .family()?
                .is_primitive()
                .then(|| element.to_string());
        }
        let family = needed.family()?;
        if family.is_sequence() || family == Family::Set {
            return None;
        }
        return Some("a list".to_owned());
    }
    let mismatch = eval::convert(&value, ty).err()?;
    let element: &Value = match &mismatch.path[..] {
        [PathStep::Key(key)] => value.entries()?.get(key)?,
        [PathStep::Index(index)] => value.items()?.get(*index)?,
        _ => return None,
    };
    Some(shape(&element.clone().marked(&value.marks)))
}
