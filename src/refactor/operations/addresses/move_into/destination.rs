//! The module that blocks go into: whether it can take them, and in which files.

use std::collections::BTreeSet;

use crate::analysis::Context;
use crate::analysis::reads::Reads;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{self, Module, Symbol, SymbolKind, Usage, path};
use crate::refactor::operations::addresses::checks;
use crate::syntax::{Kind, Node};

pub struct Destination<'n, 'a> {
    pub call: Symbol<'n>,
    pub folder: String,
    pub existing: Option<Existing<'a>>,
}

pub struct Existing<'a> {
    pub symbol: Symbol<'a>,
    /// The call.
    pub block: Node<'a>,
    pub module: &'a Module<'a>,
}

impl<'n, 'a> Destination<'n, 'a> {
    pub fn find(
        cx: &Context<'a>,
        draft: &mut Draft<'a>,
        call: Symbol<'n>,
        source: Option<&str>,
    ) -> Result<Self, Refusal> {
        if call.kind != SymbolKind::Module {
            return Err(Refusal::new(
                RefusalCode::InvalidName,
                format!("{call} is not a module call"),
                "write it as module.NAME",
            ));
        }
        let Some(symbol) = cx.module.resolve(call) else {
            checks::check_free(cx, cx.module, call, &[])?;
            let folder = locate(cx, source.unwrap_or(&format!("modules/{}", call.name)))?;
            check_vacant(cx, &folder)?;
            check_copied(cx, &folder)?;
            return Ok(Self {
                call,
                folder,
                existing: None,
            });
        };
        let existing = Existing::find(cx, symbol)?;
        let folder = existing.module.folder.to_owned();
        check_copied(cx, &folder)?;
        if let Some(source) = source
            && locate(cx, source)? != folder
        {
            let reason = format!("{call} already calls {}", path::display(&folder));
            let refusal = Refusal::new(
                RefusalCode::NameTaken,
                reason,
                "leave out --source, or choose another name",
            );
            return Err(refusal.at(existing.block, "declared here"));
        }
        draft.assume_callers(
            existing.module,
            format!("every caller of {folder} would get these blocks, and it is"),
        );
        Ok(Self {
            call,
            folder,
            existing: Some(existing),
        })
    }

    pub fn module(&self) -> Option<&'a Module<'a>> {
        self.existing.as_ref().map(|existing| existing.module)
    }

    /// The names of the module's declarations of one kind.
    pub fn names_of(&self, kind: SymbolKind) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for (symbol, _) in self.module().into_iter().flat_map(Module::declarations) {
            if symbol.kind == kind {
                names.insert(symbol.name.to_owned());
            }
        }
        names
    }

    /// Refuses new code and outputs that would break a present user of the module.
    pub fn check_interface(&self, cx: &Context<'a>, gains_outputs: bool) -> Result<(), Refusal> {
        let Some(Existing { module, .. }) = self.existing else {
            return Ok(());
        };
        if let Some(run) = cx.project.runs_of(module).first() {
            let reason = format!(
                "a test runs {} by itself, and would then run the new code too",
                self.folder
            );
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "move the blocks into a new module",
            )
            .at(run.block, "runs it"));
        }
        // No output has an empty name, so only the uses of the whole call count.
        if gains_outputs && let Some(whole) = Reads::of_output(cx, module, "")?.escapes.first() {
            let reason = format!(
                "{} is used whole, so a new output would change that value",
                self.call
            );
            return Err(Refusal::new(
                RefusalCode::ValueEscapes,
                reason,
                "read its outputs by name there, and run again",
            )
            .at(whole.reference, "used whole"));
        }
        Ok(())
    }

    /// The file for blocks of a type: the usual one, or else the one that has them now.
    pub fn file_for(&self, block: &str) -> String {
        let name = match block {
            "variable" => "variables.tf",
            "output" => "outputs.tf",
            "terraform" => "versions.tf",
            _ => "main.tf",
        };
        let usual = path::child(&self.folder, name);
        let Some(module) = self.module() else {
            return usual;
        };
        let mut candidates: Vec<&str> = module
            .blocks(block)
            .map(|holder| holder.file().path())
            .collect();
        if module.files.iter().any(|file| file.path() == usual) {
            candidates.insert(0, &usual);
        } else {
            candidates.push(&usual);
        }
        match candidates
            .into_iter()
            .find(|file| is_plain_file(module, file))
        {
            Some(file) => file.to_owned(),
            None => path::child(&self.folder, &format!("common_{name}")),
        }
    }

    pub fn add(&self, draft: &mut Draft<'a>, block: &str, declarations: &[String]) {
        if !declarations.is_empty() {
            draft.append(
                self.file_for(block),
                declarations.join("\n\n").replace("\r\n", "\n"),
            );
        }
    }
}

impl<'a> Existing<'a> {
    /// The blocks must come out once, so this has to be the module's only instance.
    fn find(cx: &Context<'a>, symbol: Symbol<'a>) -> Result<Self, Refusal> {
        let refuse = |reason: String| {
            Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "move the blocks into a new module",
            )
        };
        let block = checks::sole_definition(cx.module, symbol)?;
        let Some(module) = cx.project.callee(cx.module, symbol) else {
            return Err(
                refuse(format!("the source of {symbol} is not in this workspace"))
                    .at(block.get("source").unwrap_or(block), "its source"),
            );
        };
        if let Some(node) = cx.module.repeater(symbol) {
            return Err(refuse(format!(
                "{symbol} is repeated, and each of its instances would have the blocks"
            ))
            .at(node, "repeated here"));
        }
        let (callers, folder) = (cx.project.callers(module), path::display(module.folder));
        if let Some(other) = callers
            .calls
            .iter()
            .find(|call| (call.caller.folder, call.symbol) != (cx.module.folder, symbol))
        {
            let refusal = refuse(format!(
                "{} also calls {folder}, and would get the blocks too",
                other.symbol
            ));
            return Err(refusal.at(
                other.caller.declaration(other.symbol).unwrap_or(block),
                "the other call",
            ));
        }
        if cx.project.root(module).is_some() {
            return Err(refuse(format!(
                "{folder} is also deployed by itself, and would get the blocks there too"
            )));
        }
        for reference in cx.references(symbol)? {
            let is_whole_call = reference.node.next_step().is_none();
            if reference.usage == Usage::TestTarget
                && is_whole_call
                && reference.node.is_in_argument("target")
                && reference
                    .node
                    .enclosing(Kind::Block)
                    .is_some_and(|outer| outer.name() == "override_module")
            {
                return Err(refuse(format!(
                    "a test overrides all of {symbol}, and would lose the blocks"
                ))
                .at(reference.node, "overridden here"));
            }
        }
        let broken = module
            .files
            .iter()
            .find_map(|file| Some(file.locate(file.error()?.span)));
        if let Some(place) = broken.or(callers.unreadable.first().cloned()) {
            return Err(place.into());
        }
        Ok(Self {
            symbol,
            block,
            module,
        })
    }
}

/// The folder of the workspace that a `--source` names.
fn locate(cx: &Context<'_>, source: &str) -> Result<String, Refusal> {
    match path::join(cx.module.folder, source) {
        Some(folder) => Ok(folder),
        None => {
            let reason = format!("{source} is not a relative path inside the workspace");
            Err(Refusal::new(
                RefusalCode::InvalidName,
                reason,
                "give a folder such as ./modules/network",
            ))
        }
    }
}

/// Whether both engines read a file, and it overrides nothing.
fn is_plain_file(module: &Module<'_>, file: &str) -> bool {
    file.ends_with(".tf") && !model::is_override(file) && module.twin_of(file).is_none()
}

/// A second call of a module that is there would deploy its blocks again.
fn check_vacant(cx: &Context<'_>, folder: &str) -> Result<(), Refusal> {
    let sources = cx.project.sources;
    let reason = match path::upwards(folder).find(|outer| sources.contains(outer)) {
        Some(file) => format!("{file} is a file"),
        None if sources.has_module(folder) => format!(
            "{} already holds a module, and a new call would deploy its blocks",
            path::display(folder)
        ),
        None => return Ok(()),
    };
    Err(Refusal::new(
        RefusalCode::NameTaken,
        reason,
        "give --source a new folder, or name that module's call with --to",
    ))
}

/// Terragrunt runs the engine in a copy of a part of the workspace.
fn check_copied(cx: &Context<'_>, folder: &str) -> Result<(), Refusal> {
    for module in cx.project.with_outer_modules(cx.module) {
        if let Some(unit) = cx
            .project
            .units(module)
            .find(|unit| !unit.copies(folder) || unit.overlays(folder))
        {
            let reason = format!(
                "Terragrunt would not copy {folder} as it is for {}",
                unit.own_file().path()
            );
            let remedy = "give --source another folder below this module";
            return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy));
        }
    }
    Ok(())
}

/// The `source` that leads from one module to another.
pub fn source_from(caller: &str, callee: &str) -> String {
    match path::relative(caller, callee) {
        relative if relative == ".." => "../".to_owned(),
        relative if relative.starts_with("../") => relative,
        relative => format!("./{relative}"),
    }
}
