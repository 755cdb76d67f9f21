//! Names that are known outside their module: who else has to follow, and who would be hurt.

use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::instance::given_value;
use crate::model::{Input, Reference, Symbol, SymbolKind, Usage, path};

pub fn is_of_root<'a>(cx: &Context<'a>, symbol: Symbol<'a>) -> bool {
    matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Output)
        && cx.project.root(cx.module).is_some()
}

pub fn check<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    old: Symbol<'a>,
    new: Symbol<'_>,
    references: &[Reference<'a>],
) -> Result<(), Refusal> {
    let is_interface = match old.kind {
        SymbolKind::Variable | SymbolKind::Output => true,
        SymbolKind::Provider => references.iter().any(is_passed_in),
        _ => false,
    };
    if is_interface {
        draft.assume_callers(cx.module, format!("{old} belongs to"));
    }
    let settings: Vec<_> = references
        .iter()
        .filter(|it| it.usage == Usage::Setting)
        .collect();
    for setting in &settings {
        check_unshared(cx, old, setting)?;
    }
    if !is_of_root(cx, old) {
        return Ok(());
    }
    draft.keeps_the_plan(false);
    let (from, to) = (old.name, new.name);
    if old.kind == SymbolKind::Output {
        draft.note(format!(
            "whatever reads the output {from} must now read {to}: terraform_remote_state and other remote state readers, \
             Terragrunt dependencies outside this workspace and `terraform output`"
        ));
        if !cx.project.dependency_outputs(cx.module).is_empty() {
            draft.note("apply this module's units before those that depend on them, which read its outputs from the state");
        }
        return Ok(());
    }
    draft.note(format!(
        "whatever sets {from} from outside must now set {to}: TF_VAR_{from} becomes TF_VAR_{to}, and -var flags and \
         workspace variables change too"
    ));

    check_units(cx, old, &settings)?;
    check_uncaptured(cx, new)
}

/// Whether a provider's alias is one that callers pass, in `configuration_aliases`.
fn is_passed_in(reference: &Reference<'_>) -> bool {
    reference
        .node
        .top_block()
        .is_some_and(|block| block.name() == "terraform")
}

/// A Terragrunt input that is not written under its own name would silently stop arriving.
fn check_units<'a>(
    cx: &Context<'a>,
    old: Symbol<'a>,
    settings: &[&Reference<'a>],
) -> Result<(), Refusal> {
    for unit in cx.project.units(cx.module) {
        let given = unit.input(old.name).and_then(|input| input.node);
        let is_followed = settings.iter().any(|setting| match given {
            Some(code) => setting.node.encloses(code),
            None => unit.holds(setting.node) && unit.unwritten_input(old.name).is_none(),
        });
        if is_followed || given_value(cx.project, cx.module, Input::Terragrunt(unit), old).is_none()
        {
            continue;
        }
        let mention = unit
            .files()
            .find_map(|file| Some(file.locate(file.mention(old.name)?)));
        if let Some(place) = unit
            .unwritten_input(old.name)
            .or(mention)
            .or(unit.input(old.name).map(|input| input.at))
        {
            let reason = format!(
                "{} may set {old} in a way that cannot be followed",
                place.path()
            );
            let remedy = "write that input as an entry of `inputs`, and run again";
            return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy)
                .located(place, "mentioned here"));
        }
    }
    Ok(())
}

/// Terragrunt passes all its inputs, so one that no variable took so far would now arrive.
fn check_uncaptured(cx: &Context<'_>, new: Symbol<'_>) -> Result<(), Refusal> {
    let Some(input) = cx
        .project
        .units(cx.module)
        .find_map(|unit| unit.input(new.name))
    else {
        return Ok(());
    };

    let reason = format!("Terragrunt may already pass an input named {}", new.name);
    Err(
        Refusal::new(RefusalCode::NameTaken, reason, "choose another name")
            .located(input.at, "passed here"),
    )
}

/// A var file or an included Terragrunt file may set the variable of another root too.
fn check_unshared<'a>(
    cx: &Context<'a>,
    old: Symbol<'a>,
    setting: &Reference<'a>,
) -> Result<(), Refusal> {
    let elsewhere = cx
        .project
        .readers_of(setting.node.value())
        .into_iter()
        .find_map(Result::err)
        .filter(|_| setting.node.file().holds_values());
    let here = cx
        .project
        .also_set_by(cx.module, old, setting.node)
        .map(|other| other.folder);
    let Some(other) = here.or(elsewhere) else {
        return Ok(());
    };
    let file = setting.node.file();
    let reason = format!(
        "{} also sets {old} for {}",
        file.path(),
        path::display(other)
    );
    let remedy = "set it for each of them apart, and run again";
    Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy)
        .located(file.locate(setting.name), "shared"))
}
