//! `move`: blocks go into a local module, with variables and outputs for all that crosses its boundary.

mod boundary;
mod depends_on;
mod destination;
mod inputs;
mod moved_blocks;
mod outputs;
mod partial_runs;
mod providers;
mod redundant_inputs;

use self::depends_on::DependsOnEdits;
use self::destination::Destination;
use self::inputs::Inputs;
use self::moved_blocks::MovedBlocks;
use super::checks;
use crate::analysis::Context;
use crate::change::{self, Draft, Refusal, RefusalCode, and_list, layout};
use crate::model;
use crate::model::{Address, Symbol, SymbolKind, path};
use crate::refactor::parameter::{Parameter, ParameterKind};
use crate::refactor::unread::check_mocks_hold;
use crate::refactor::{Operation, Request, Rewrites, Target};
use crate::syntax::{Kind, Node, quote};

pub const OPERATION: Operation = Operation {
    name: "move",
    doc: "Moves all the blocks that the rule matches into a local module.",
    target: Target::Block,
    parameters: &[
        Parameter::required("to", ParameterKind::Text),
        Parameter::optional("source", ParameterKind::Text),
    ],
    holes: &[],
    rewrites: Rewrites::Proved,
    run,
};

/// What goes where.
struct Transfer<'c, 'a> {
    cx: &'c Context<'a>,
    blocks: MovedBlocks<'a>,
    to: Destination<'c, 'a>,
}

/// Moves all that the rule matches in a module, as one fix.
fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let (to, source) = (request.required_text("to"), request.text("source"));
    let call = checks::new_address(&to, Symbol::untyped(SymbolKind::Module, ""));
    // The rule also matches the blocks where they arrive, and there they stay.
    if cx
        .project
        .callers(cx.module)
        .calls
        .iter()
        .any(|own| own.symbol == call)
    {
        return Ok(());
    }
    let mut symbols = Vec::new();
    for (symbol, block) in cx.module.declarations() {
        if symbol != call && (request.also_matches)(block) {
            // The finding belongs to the first block.
            if symbols.is_empty() && block != request.target {
                return Ok(());
            }
            symbols.push(symbol);
        }
    }
    if symbols.is_empty() {
        return Ok(());
    }
    move_into(cx, draft, &symbols, call, source.as_deref())
}

/// The `move` command.
pub fn command<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    symbols: &[Symbol<'a>],
    to: &str,
    source: Option<&str>,
) -> Result<(), Refusal> {
    if let Some(outer) = checks::outer_call(to) {
        draft.message = Some(format!("move {} into {to}", and_list(symbols)));
        let remedy = format!("move them to {outer}, and from there on with --chdir");
        return Err(Refusal::new(
            RefusalCode::InvalidName,
            "blocks go down one module at a time",
            remedy,
        ));
    }
    let call = checks::new_address(to, Symbol::untyped(SymbolKind::Module, ""));
    draft.message = Some(format!("move {} into {call}", and_list(symbols)));
    move_into(cx, draft, symbols, call, source)
}

/// `source` is the folder of a new module, relative to this one.
fn move_into<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    symbols: &[Symbol<'a>],
    call: Symbol<'_>,
    source: Option<&str>,
) -> Result<(), Refusal> {
    let to = Destination::find(cx, draft, call, source)?;
    let transfer = Transfer {
        cx,
        blocks: MovedBlocks::gather(cx, symbols, &to)?,
        to,
    };
    check_mocks_hold(cx, symbols)?;
    partial_runs::check(&transfer)?;
    let mut waits = DependsOnEdits::new(&transfer)?;
    let dropped = redundant_inputs::remove(&transfer, draft);
    let inputs = Inputs::wire(&transfer, draft, &mut waits)?;
    let outputs = outputs::wire(&transfer, draft, &mut waits, &dropped)?;
    let providers = providers::wire(&transfer, draft)?;
    let awaited = waits.write(draft)?;

    transfer.to.check_interface(cx, !outputs.is_empty())?;
    for block in transfer.blocks.blocks() {
        transfer.redirect_source(draft, block)?;
    }
    let new_call = transfer.write_call(draft, &providers, &inputs.arguments(), &awaited);
    transfer.carry(draft, &new_call)?;
    transfer.to.add(draft, "variable", &inputs.declarations());
    transfer.to.add(draft, "output", &outputs);
    for &(symbol, _) in &transfer.blocks.items {
        draft.writes(cx.module, symbol);
        let own = Address::of(symbol, None);
        let inside = Address::of(call, None).join(&own);
        draft.gives_address(cx.module, symbol, inside.clone());
        if symbol.kind.has_state() {
            checks::spell_out_implied_move(cx, draft, symbol);
            draft.moves(cx.module, own, inside);
        }
    }
    draft.writes(cx.module, call);
    if transfer.to.existing.is_none()
        || symbols
            .iter()
            .any(|symbol| symbol.kind == SymbolKind::Module)
    {
        checks::note_changed_calls(cx, draft, symbols);
    }
    Ok(())
}

impl<'a> Transfer<'_, 'a> {
    /// Keeps the local `source` of a moved call pointing at the same folder.
    fn redirect_source(&self, draft: &mut Draft<'a>, block: Node<'a>) -> Result<(), Refusal> {
        let (Some(source), "module") = (block.get("source"), block.name()) else {
            return Ok(());
        };
        let old = source.string().unwrap_or_default();
        if !old.starts_with("./") && !old.starts_with("../") {
            return Ok(());
        }
        let new = match path::join(self.cx.module.folder, &old) {
            Some(folder) => destination::source_from(&self.to.folder, &folder),
            None => {
                let back = destination::source_from(&self.to.folder, self.cx.module.folder);
                format!("{}/{old}", back.trim_end_matches('/'))
            }
        };
        // The engine joins the sources as they are written.
        let way_in = destination::source_from(self.cx.module.folder, &self.to.folder);
        if path::clean(&format!("{way_in}/{new}")) != path::clean(&old) {
            self.check_path_is_unused(source)?;
        }
        draft.replace(source, &quote(&new));
        Ok(())
    }

    /// Another spelling of `path.module` is harmless only where it names a file that is read.
    fn check_path_is_unused(&self, source: Node<'a>) -> Result<(), Refusal> {
        let project = self.cx.project;
        let callee = project.module_at(self.cx.module, source);
        let modules = callee
            .into_iter()
            .flat_map(|callee| project.descendants(callee));
        for file in modules.flat_map(|module| &module.files) {
            for path in model::builtin_uses(&[file.root()], "path") {
                let is_read = |outer: Node<'_>| {
                    outer.kind() == Kind::Call
                        && outer.name().contains("file")
                        && outer.child(1).is_some_and(|name| name.encloses(path))
                };
                if path.next_step().is_some_and(|step| step.name() == "module")
                    && !path.ancestors().any(is_read)
                {
                    let reason = "the called module would get another `path.module`, since the way to it would leave this directory";
                    let remedy = "give --source a directory below this module";
                    return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy)
                        .at(path, "read here"));
                }
            }
        }
        Ok(())
    }

    /// Completes the call that is there, or returns the lines of a new one.
    fn write_call(
        &self,
        draft: &mut Draft<'a>,
        providers: &[String],
        arguments: &[(&str, &str)],
        awaited: &[String],
    ) -> String {
        let Some(existing) = &self.to.existing else {
            return self.new_call(providers, arguments, awaited);
        };
        for (name, code) in arguments {
            draft.add_argument(existing.block, name, code);
        }
        match existing.block.get("providers") {
            _ if providers.is_empty() => {}
            Some(map) => draft.add_elements(map, providers),
            None => draft.add_items(
                existing.block,
                &format!("\n{}", providers_argument(providers)),
            ),
        }
        String::new()
    }

    fn new_call(
        &self,
        providers: &[String],
        arguments: &[(&str, &str)],
        awaited: &[String],
    ) -> String {
        let source = destination::source_from(self.cx.module.folder, &self.to.folder);
        let mut parts = vec![format!("source = {}", quote(&source))];
        if !providers.is_empty() {
            parts.push(providers_argument(providers));
        }
        if !arguments.is_empty() {
            let lines: Vec<String> = arguments
                .iter()
                .map(|(name, code)| format!("{name} = {code}"))
                .collect();
            parts.push(lines.join("\n"));
        }
        if !awaited.is_empty() {
            parts.push(format!("depends_on = [{}]", awaited.join(", ")));
        }
        format!(
            "module {} {{\n{}\n}}\n",
            quote(self.to.call.name),
            parts.join("\n\n")
        )
    }

    /// Takes the code over, and leaves `new_call` in the place of the first block.
    fn carry(&self, draft: &mut Draft<'a>, new_call: &str) -> Result<(), Refusal> {
        let file = self.to.file_for("resource");
        self.check_line_ends(&file)?;
        let (mut blocks, mut locals) = (Vec::new(), Vec::new());
        for (at, block) in self.blocks.blocks().enumerate() {
            let code = draft.exchange(block, if at == 0 { new_call } else { "" });
            let is_thinned = !code.contains(block.text());
            blocks.push(if is_thinned {
                layout::without_stray_blank_lines(&code)
            } else {
                code
            });
        }
        for holder in self.cx.module.blocks("locals") {
            let taken: Vec<Node<'a>> = holder
                .items()
                .filter(|item| self.blocks.holds(*item))
                .collect();
            if taken.is_empty() {
                continue;
            }
            if taken.len() == holder.items().count() {
                locals.push(draft.cut(holder));
            } else {
                let lines: Vec<String> = taken.into_iter().map(|item| draft.cut(item)).collect();
                locals.push(format!("locals {{\n{}\n}}", lines.join("\n")));
            }
        }
        draft.append(
            file,
            [locals, blocks].concat().join("\n\n").replace("\r\n", "\n"),
        );
        Ok(())
    }

    /// The line ends inside a heredoc are part of its value.
    fn check_line_ends(&self, file: &str) -> Result<(), Refusal> {
        let sources = self.cx.project.sources;
        let is_crlf = change::uses_crlf(
            sources,
            file,
            sources.file(file).map_or("", |file| file.text()),
        );
        for node in self.blocks.nodes() {
            if node.kind() == Kind::Heredoc && node.text().contains("\r\n") != is_crlf {
                let reason = format!(
                    "a heredoc would take the other line ends of {file}, and so change its value"
                );
                return Err(Refusal::new(
                    RefusalCode::NotEquivalent,
                    reason,
                    "give the files the same line ends",
                )
                .at(node, "this one"));
            }
        }
        Ok(())
    }
}

fn providers_argument(entries: &[String]) -> String {
    format!("providers = {{\n{}\n}}", entries.join("\n"))
}
