//! The module that blocks go into: whether it can take them, and in which files.

use crate::analysis::Context;
use crate::analysis::reads::Reads;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{self, Assumption, Module, Role, Symbol, SymbolKind, path};
use crate::refactor::addresses;
use crate::syntax::Node;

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
        let locate = |source: &str| {
            let reason = || format!("{source} is not a relative path inside the workspace");
            path::join(cx.module.folder, source).ok_or_else(|| {
                Refusal::new(
                    RefusalCode::InvalidName,
                    reason(),
                    "give a folder such as ./modules/network",
                )
            })
        };
        let Some(symbol) = cx.module.resolve(call) else {
            addresses::check_free(cx, cx.module, call, &[])?;
            let folder = locate(source.unwrap_or(&format!("modules/{}", call.name)))?;
            check_vacant(cx, &folder)?;
            return Ok(Self {
                call,
                folder,
                existing: None,
            });
        };
        let existing = Existing::find(cx, symbol)?;
        let folder = existing.module.folder.to_owned();
        if source
            .map(locate)
            .transpose()?
            .is_some_and(|given| given != folder)
        {
            let reason = format!("{call} already calls {}", path::display(&folder));
            let refusal = Refusal::new(
                RefusalCode::NameTaken,
                reason,
                "leave out --source, or choose another name",
            );
            return Err(refusal.at(existing.block, "declared here"));
        }
        if cx.project.is_published(existing.module) {
            draft.assume(
                Assumption::Callers,
                format!("{folder} is published, and its other callers would get these blocks too"),
            );
        }
        Ok(Self {
            call,
            folder,
            existing: Some(existing),
        })
    }

    pub fn module(&self) -> Option<&'a Module<'a>> {
        self.existing.as_ref().map(|existing| existing.module)
    }

    pub fn declares(&self, kind: SymbolKind, name: &str) -> bool {
        self.module()
            .is_some_and(|module| module.declaration(Symbol::untyped(kind, name)).is_some())
    }

    /// Refuses new variables and outputs that would break a present user of the module.
    pub fn check_interface(
        &self,
        cx: &Context<'a>,
        gains_variables: bool,
        gains_outputs: bool,
    ) -> Result<(), Refusal> {
        let Some(Existing { module, .. }) = self.existing else {
            return Ok(());
        };
        if gains_variables && let Some(run) = cx.project.runs_of(module).first() {
            let reason = format!(
                "a test runs {} by itself, and would lack its new variables",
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
        let is_plain = |file: &str| {
            file.ends_with(".tf") && !model::is_override(file) && module.twin_of(file).is_none()
        };
        let present = module
            .files
            .iter()
            .map(|file| file.path())
            .filter(|file| *file == usual);
        let holders = module.blocks(block).map(|it| it.file().path());
        let mut candidates = present
            .chain(holders)
            .chain([usual.as_str()])
            .filter(|file| is_plain(file));
        candidates.next().map_or_else(
            || path::child(&self.folder, &format!("common_{name}")),
            str::to_owned,
        )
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
        let block = addresses::sole_definition(cx.module, symbol)?;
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
            .find(|it| (it.caller.folder, it.symbol) != (cx.module.folder, symbol))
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
        let broken = module
            .files
            .iter()
            .find_map(|file| Some(file.locate(file.error()?.span)));
        broken
            .or_else(|| callers.unreadable.first().cloned())
            .map_or(
                Ok(Self {
                    symbol,
                    block,
                    module,
                }),
                |at| Err(Refusal::from(at)),
            )
    }
}

/// A second call of a module that is there would deploy its blocks again.
fn check_vacant(cx: &Context<'_>, folder: &str) -> Result<(), Refusal> {
    let sources = cx.project.sources;
    let is_module = sources
        .below(folder)
        .any(|(file, role)| role == Role::Configuration && path::folder(file) == folder);
    let reason = match path::upwards(folder).find(|outer| sources.contains(outer)) {
        Some(file) => format!("{file} is a file"),
        None if is_module => format!(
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

/// The `source` that leads from one module to another.
pub fn source_from(caller: &str, callee: &str) -> String {
    match path::relative(caller, callee) {
        relative if relative == ".." => "../".to_owned(),
        relative if relative.starts_with("../") => relative,
        relative => format!("./{relative}"),
    }
}
