//! Finds what a change broke in a module and in those that call it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::invalid_code;
use super::trial::{Extent, Fault};
use crate::change::{MoveFaultKind, move_faults};
use crate::model::{
    IGNORE_DEPRECATIONS, META_ARGUMENTS, Module, Project, ProviderName, Reference, Repetition,
    Symbol, SymbolKind, Usage, may_fail,
};
use crate::syntax::{Kind, Location, Node};

/// What would keep a module from planning, or from keeping an object that it moves.
pub(super) struct Defect {
    pub at: Location,
    pub message: String,
    pub kind: DefectKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum DefectKind {
    Move(MoveFaultKind),
    RejectedStep,
    UnusedCode,
    Other,
}

impl DefectKind {
    fn remedy(self) -> &'static str {
        match self {
            Self::Move(MoveFaultKind::Cycle) => {
                "a called module's moves count for every key; move the object with `terraform state mv`, or in a later apply"
            }
            Self::Move(
                MoveFaultKind::SourceDeclared
                | MoveFaultKind::TwoSources
                | MoveFaultKind::TwoTargets,
            ) => {
                "another block or move, here or in a caller, claims that address; move the object with `terraform state mv`, or in a later apply"
            }
            Self::RejectedStep => {
                "read the attribute as `.NAME`, or drop the read if there is no such attribute"
            }
            Self::UnusedCode => {
                "the engine validates code that is not in use; give that expression a valid fallback with `try`, or change this block by hand"
            }
            Self::Move(_) | Self::Other => Fault::OF_THE_FIX,
        }
    }
}

/// What a change has touched of a module.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Touched {
    /// Its own code, or a file that it may read.
    Itself,
    /// Only a module that it calls.
    Callee,
}

impl Defect {
    pub fn at(code: Node<'_>, message: impl Into<String>) -> Self {
        Self {
            at: code.heading(),
            message: message.into(),
            kind: DefectKind::Other,
        }
    }

    fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.message == self.message)
    }

    fn count_of_kind(&self, all: &[Self]) -> usize {
        all.iter().filter(|other| other.kind == self.kind).count()
    }
}

/// A workspace before and after a change.
pub(super) struct DefectSearch<'a, 'b> {
    pub before: &'a Project<'a>,
    pub after: &'b Project<'b>,
    pub extent: Extent,
}

impl DefectSearch<'_, '_> {
    /// A defect that the change of one module brings about, in it or in a caller.
    pub fn new_defect(&self, folder: &str) -> Option<Fault> {
        if let Some(defect) = self.new_defect_in(folder, Touched::Itself) {
            return Some(defect);
        }
        let (old, new) = (self.before.module(folder)?, self.after.module(folder)?);
        if outline(old) == outline(new)
            && old.blocks("moved").count() == new.blocks("moved").count()
        {
            return None;
        }
        let callers: BTreeSet<&str> = self
            .before
            .ancestry(old)
            .iter()
            .map(|(caller, _)| caller.folder)
            .collect();
        callers
            .into_iter()
            .find_map(|caller| self.new_defect_in(caller, Touched::Callee))
    }

    fn new_defect_in(&self, folder: &str, touched: Touched) -> Option<Fault> {
        let old = self.before.module(folder);
        // A file that did not parse hid both declarations and defects.
        if old.is_some_and(|module| !is_readable(module)) {
            return None;
        }
        let new = defects(self.after, self.after.module(folder)?, self.extent, touched);
        let known = match old {
            Some(module) if !new.is_empty() => defects(self.before, module, self.extent, touched),
            _ => Vec::new(),
        };
        // A rename rewords the defects that were there, so only more of one kind are the fix's own.
        new.iter()
            .find(|defect| {
                !defect.is_among(&known)
                    && defect.count_of_kind(&new) > defect.count_of_kind(&known)
            })
            .map(|defect| Fault {
                text: defect.message.clone(),
                remedy: defect.kind.remedy(),
            })
    }

    /// Every defect of one module that its earlier revision lacks.
    pub fn all_new_in(&self, folder: &str, touched: Touched) -> Vec<Defect> {
        let Some(module) = self.after.module(folder) else {
            return Vec::new();
        };
        let mut new = defects(self.after, module, self.extent, touched);
        if !new.is_empty()
            && let Some(old) = self.before.module(folder)
        {
            let known = defects(self.before, old, self.extent, touched);
            new.retain(|defect| !defect.is_among(&known));
        }
        new
    }
}

fn is_readable(module: &Module<'_>) -> bool {
    module.files.iter().all(|file| file.error().is_none())
}

/// What callers can depend on in a module: its names, which of its variables are required, and how its blocks repeat.
fn outline<'a>(module: &Module<'a>) -> BTreeSet<(Symbol<'a>, &'a str)> {
    let mut outline = BTreeSet::new();
    for (symbol, declaration) in module.declarations() {
        if symbol.kind == SymbolKind::Local {
            continue;
        }
        outline.insert((symbol, ""));
        for argument in declaration.arguments() {
            if matches!(argument.name(), "default" | "count" | "for_each") {
                outline.insert((symbol, argument.name()));
            }
        }
    }
    outline
}

/// References to nothing, calls that do not fit their module, and faulty moves.
fn defects<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    extent: Extent,
    touched: Touched,
) -> Vec<Defect> {
    let mut defects = Vec::new();
    if extent == Extent::Whole {
        for (&symbol, references) in module.reference_index() {
            if symbol.kind != SymbolKind::Provider
                && module.declaration(symbol).is_none()
                && let Some(reference) = references
                    .iter()
                    .find(|reference| needs_declaration(reference))
            {
                defects.push(Defect::at(
                    reference.node,
                    format!("{symbol} would be used but not declared"),
                ));
            }
        }
        for call in module.blocks("module").filter_map(Symbol::declared_by) {
            if let Some(callee) = project.callee(module, call)
                && is_readable(callee)
            {
                defects.extend(misfits(module, call, callee));
            }
        }
        if touched == Touched::Itself {
            defects.extend(invalid_code::of(project, module));
        }
        defects.sort_by(|a, b| a.message.cmp(&b.message));
    }
    let (moves, faults) = move_faults(project, module);
    for fault in faults {
        defects.extend(moves[fault.index].block.map(|block| Defect {
            kind: DefectKind::Move(fault.kind),
            ..Defect::at(block, fault.message)
        }));
    }
    defects
}

fn needs_declaration(reference: &Reference<'_>) -> bool {
    matches!(
        reference.usage,
        Usage::Value | Usage::DependsOn | Usage::ReplaceTrigger | Usage::ImportTarget
    )
}

/// Where a call sets a variable or reads an output that its module lacks, or leaves out a required variable or provider.
fn misfits<'a>(caller: &Module<'a>, call: Symbol<'a>, callee: &Module<'a>) -> Vec<Defect> {
    let mut misfits = Vec::new();
    for argument in caller
        .definitions(call)
        .iter()
        .flat_map(|block| block.arguments())
    {
        let name = argument.name();
        if !META_ARGUMENTS.contains(&name)
            && name != IGNORE_DEPRECATIONS
            && callee.variable(name).is_none()
        {
            misfits.push(Defect::at(
                argument,
                format!("{call} would set `{name}`, which its module does not declare"),
            ));
        }
    }
    for variable in callee.blocks("variable").filter_map(Symbol::declared_by) {
        if callee.argument(variable, "default").is_none()
            && caller.argument(call, variable.name).is_none()
        {
            misfits.push(Defect::at(
                caller.definitions(call)[0],
                format!("{call} would not set {variable}, which has no default"),
            ));
        }
    }
    let passed = caller.passed_providers(call);
    let configured = Vec::from_iter(callee.blocks("provider").map(ProviderName::configured_by));
    for resource in callee
        .symbols()
        .into_iter()
        .filter(|own| own.kind.has_attributes())
    {
        let ProviderName { name, .. } = callee.provider_name(resource);
        if name.contains('.') && !passed.contains_key(&name) && !configured.contains(&name) {
            misfits.push(Defect::at(
                caller.definitions(call)[0],
                format!("{call} would not pass the provider {name}"),
            ));
        }
    }
    for reference in caller.own_references(call) {
        if let Some(name) = output_read_by(caller, call, reference)
            && callee.output(&name).is_none()
        {
            misfits.push(Defect::at(
                reference.node,
                format!("`{name}` of {call} would be read, but is no output"),
            ));
        }
    }
    misfits
}

/// The output that a reference to a call goes straight on to, if the code needs it to exist.
fn output_read_by<'a>(
    caller: &Module<'a>,
    call: Symbol<'a>,
    reference: &Reference<'a>,
) -> Option<Cow<'a, str>> {
    if reference.usage != Usage::Value || may_fail(reference.node) {
        return None;
    }
    let instance = match caller.repetition(call) {
        Repetition::Single => reference.node,
        Repetition::Count(_) | Repetition::ForEach(_) => reference
            .node
            .next_step()
            .filter(|step| step.modern_kind() == Kind::Index)?,
    };
    instance.next_step()?.step_name()
}
