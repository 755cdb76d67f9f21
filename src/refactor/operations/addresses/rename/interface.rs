//! Names that are known outside their module: who else has to follow, and who would be hurt.

use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::instance::given_value;
use crate::model::{Assumption, Input, Reference, Symbol, SymbolKind, Usage, path};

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
    let is_passed_in = |it: &Reference<'_>| {
        it.node
            .top_block()
            .is_some_and(|block| block.name() == "terraform")
    };
    let is_interface = match old.kind {
        SymbolKind::Variable | SymbolKind::Output => true,
        SymbolKind::Provider => references.iter().any(is_passed_in),
        _ => false,
    };
    if is_interface && cx.project.is_published(cx.module) {
        draft.assume(
            Assumption::Callers,
            format!("{old} belongs to a published module, whose other callers cannot be seen"),
        );
    }
    if !is_of_root(cx, old) {
        return Ok(());
    }
    let (from, to) = (old.name, new.name);
    if old.kind == SymbolKind::Output {
        draft.note(format!(
            "whatever reads the output {from} must now read {to}: terraform_remote_state and other remote state readers, \
             Terragrunt dependencies and `terraform output`"
        ));
        return Ok(());
    }
    draft.note(format!(
        "whatever sets {from} from outside must now set {to}: TF_VAR_{from} becomes TF_VAR_{to}, and -var flags and \
         workspace variables change too"
    ));
    let settings: Vec<_> = references
        .iter()
        .filter(|it| it.usage == Usage::Setting)
        .collect();
    check_units(cx, old, &settings)?;
    settings
        .into_iter()
        .try_for_each(|setting| check_unshared(cx, old, setting))
}

/// A Terragrunt input that is not written under its own name would silently stop arriving.
fn check_units<'a>(
    cx: &Context<'a>,
    old: Symbol<'a>,
    settings: &[&Reference<'a>],
) -> Result<(), Refusal> {
    for unit in cx.project.units(cx.module) {
        let is_found = unit
            .files
            .iter()
            .any(|file| settings.iter().any(|it| file.root().encloses(it.node)));
        let given =
            given_value(cx.project, cx.module, Input::Terragrunt(unit), old).filter(|_| !is_found);
        let mention = given.and_then(|_| {
            unit.files
                .iter()
                .find_map(|file| Some(file.locate(file.mention(old.name)?)))
        });
        if let Some(place) = mention {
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

/// A var file or an included Terragrunt file may set the variable of another root too.
fn check_unshared<'a>(
    cx: &Context<'a>,
    old: Symbol<'a>,
    setting: &Reference<'a>,
) -> Result<(), Refusal> {
    let file = setting.node.file();
    if !file.holds_values() {
        return Ok(());
    }
    let others = cx
        .project
        .folders()
        .filter(|folder| *folder != cx.module.folder);
    let mut rivals = others
        .filter_map(|folder| cx.project.module(folder))
        .filter(|it| it.declaration(old).is_some());
    let is_set_there = |rival| {
        cx.project
            .references(rival, old)
            .is_ok_and(|all| all.iter().any(|it| it.node == setting.node))
    };
    let Some(rival) = rivals.find(|rival| is_set_there(*rival)) else {
        return Ok(());
    };
    let reason = format!(
        "{} also sets {old} for {}",
        file.path(),
        path::display(rival.folder)
    );
    let refusal = Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "set it for each of them apart, and run again",
    );
    Err(refusal.located(file.locate(setting.name), "shared"))
}
