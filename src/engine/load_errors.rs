//! What the engine rejects while it loads a module, before it evaluates anything.

use std::sync::Arc;

use super::defects::Defect;
use crate::eval;
use crate::model::{
    META_ARGUMENTS, Module, Move, Symbol, SymbolKind, free_variables, is_override,
    provider_of_function, runs_on_destroy,
};
use crate::syntax::{Kind, Node, SourceFile};

/// The blocks that the language itself defines, with what each may hold.
const ITEMS: [(&str, &[&str]); 8] = [
    (
        "variable",
        &[
            "type",
            "default",
            "description",
            "sensitive",
            "nullable",
            "ephemeral",
            "const",
            "deprecated",
            "validation",
        ],
    ),
    (
        "output",
        &[
            "value",
            "type",
            "description",
            "sensitive",
            "ephemeral",
            "deprecated",
            "depends_on",
            "precondition",
        ],
    ),
    (
        "lifecycle",
        &[
            "create_before_destroy",
            "prevent_destroy",
            "ignore_changes",
            "replace_triggered_by",
            "precondition",
            "postcondition",
            "action_trigger",
            "enabled",
            "destroy",
        ],
    ),
    ("validation", &["condition", "error_message"]),
    ("precondition", &["condition", "error_message"]),
    ("postcondition", &["condition", "error_message"]),
    ("assert", &["condition", "error_message"]),
    ("moved", &["from", "to"]),
];

pub(super) fn of(module: &Module<'_>) -> Vec<Defect> {
    let mut defects = Vec::new();
    for file in module.files.iter().filter(|file| module.is_in_force(file)) {
        for block in file.root().items() {
            check_items(block, &mut defects);
            match block.name() {
                "variable" => defects.extend(variable_fault(block)),
                "moved" if Move::from_block(block).is_none() => {
                    defects.push(Defect::at(
                        block,
                        "a moved block would not name two addresses",
                    ));
                }
                "removed" => defects.extend(still_declared(module, block)),
                "resource" => defects.extend(destroy_time_reference(block)),
                _ => {}
            }
            defects.extend(computed_setting(block));
        }
        defects.extend(undeclared_provider(module, file));
    }
    for (symbol, declaration) in module.declarations() {
        let mut definitions = module.definitions(symbol).iter();
        if definitions.all(|own| is_override(own.file().path())) {
            defects.push(Defect::at(
                declaration,
                format!("an override file would have {symbol}, which no other file declares"),
            ));
        }
    }
    let settings = module.blocks_in_force("terraform");
    let requirements = settings.flat_map(|block| block.blocks("required_providers"));
    if let Some(second) = requirements
        .filter(|block| !is_override(block.file().path()))
        .nth(1)
    {
        defects.push(Defect::at(
            second,
            "there would be a second required_providers block",
        ));
    }
    defects
}

fn check_items(block: Node<'_>, defects: &mut Vec<Defect>) {
    if block.kind() != Kind::Block {
        return;
    }
    let known = ITEMS.iter().find(|(name, _)| *name == block.name());
    for item in block.items() {
        match known {
            Some((name, items)) if !items.contains(&item.name()) => {
                defects.push(Defect::at(
                    item,
                    format!("a {name} block would have `{}`", item.name()),
                ));
            }
            Some(_) => check_items(item, defects),
            // A provider may have a block of its own with one of the other names.
            None if item.name() == "lifecycle" || block.name() == "check" => {
                check_items(item, defects)
            }
            None => {}
        }
    }
    let required: &[&str] = match known {
        Some((_, items @ ["condition", ..])) => items,
        Some(("output", _)) if !is_override(block.file().path()) => &["value"],
        _ => &[],
    };
    for name in required.iter().filter(|name| block.get(name).is_none()) {
        defects.push(Defect::at(
            block,
            format!("a {} block would lack `{name}`", block.name()),
        ));
    }
}

fn still_declared(module: &Module<'_>, removed: Node<'_>) -> Option<Defect> {
    let symbol = Symbol::named_by(removed.get("from")?)?;
    module.declaration(symbol)?;
    Some(Defect::at(
        removed,
        format!("a removed block would name {symbol}, which is declared"),
    ))
}

fn undeclared_provider(module: &Module<'_>, file: &Arc<SourceFile>) -> Option<Defect> {
    if !file.text().contains("provider::") {
        return None;
    }
    for call in file
        .root()
        .descendants()
        .filter(|code| code.kind() == Kind::Call)
    {
        if let Some(provider) = provider_of_function(call.name())
            && module
                .provider_requirements()
                .all(|entry| entry.name() != provider)
        {
            return Some(Defect::at(
                call,
                format!(
                    "a function of {provider} would be called in a module that does not require it"
                ),
            ));
        }
    }
    None
}

fn variable_fault(block: Node<'_>) -> Option<Defect> {
    let name = block.label(0)?;
    if META_ARGUMENTS.contains(&name) || matches!(name, "lifecycle" | "locals") {
        return Some(Defect::at(
            block,
            format!("a variable would have the reserved name `{name}`"),
        ));
    }
    if block.is_json() {
        return None;
    }
    if let Some(ty) = block.get("type")
        && eval::parse_type(ty).is_err()
    {
        return Some(Defect::at(ty, "a variable's type would not be valid"));
    }
    let default = block.get("default")?;
    let has_call = default.descendants().any(|code| code.kind() == Kind::Call);
    (has_call || free_variables(default).next().is_some())
        .then(|| Defect::at(default, "a variable's default would not be a constant"))
}

fn destroy_time_reference(resource: Node<'_>) -> Option<Defect> {
    resource.blocks("provisioner").next()?;
    for reference in free_variables(resource).filter(|code| runs_on_destroy(*code)) {
        let is_element = reference.name() == "each"
            && reference
                .next_step()
                .is_some_and(|step| step.name() == "value");
        if is_element || Symbol::starting_at(reference).is_some() {
            return Some(Defect::at(
                reference,
                "a destroy-time provisioner would read more than `self` and its key",
            ));
        }
    }
    None
}

/// A setting that takes constants or addresses, and is given an expression.
fn computed_setting(block: Node<'_>) -> Option<Defect> {
    if block.kind() != Kind::Block || block.is_json() {
        return None;
    }
    let lifecycle = block.blocks("lifecycle").flat_map(Node::arguments);
    for argument in lifecycle.chain(
        block
            .argument("depends_on")
            .filter(|_| block.name() != "locals"),
    ) {
        let value = argument.value();
        let is_list_of = |is_fit: fn(Node<'_>) -> bool| {
            value.kind() == Kind::Tuple && value.children().all(is_fit)
        };
        let is_valid = match argument.name() {
            "create_before_destroy" | "prevent_destroy" => free_variables(value).next().is_none(),
            "depends_on" => is_list_of(|entry| {
                matches!(entry.traversal_root().kind(), Kind::Variable | Kind::String)
            }),
            "replace_triggered_by" => is_list_of(|entry| {
                Symbol::starting_at(entry.traversal_root())
                    .is_some_and(|(symbol, _)| symbol.kind == SymbolKind::Resource)
            }),
            "ignore_changes" => {
                value.text().trim_matches('"') == "all" || value.kind() == Kind::Tuple
            }
            _ => true,
        };
        if !is_valid {
            return Some(Defect::at(
                argument,
                format!(
                    "`{}` would be computed, which it cannot be",
                    argument.name()
                ),
            ));
        }
    }
    None
}
