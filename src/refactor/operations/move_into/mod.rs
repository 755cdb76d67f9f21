//! `move`: blocks go into a local module, with variables and outputs for all that crosses its boundary.

mod cargo;
mod crossing;
mod destination;
mod feedback;
mod inputs;
mod outputs;
mod providers;
mod waits;

use self::cargo::Cargo;
use self::destination::Destination;
use self::inputs::Inputs;
use self::waits::Waits;
use crate::analysis::Context;
use crate::change::{self, Draft, Refusal, RefusalCode, layout};
use crate::model::{Address, Symbol, SymbolKind, path};
use crate::refactor::{Operation, Request, Target, addresses};
use crate::syntax::{Kind, Node, quote};

pub const OPERATION: Operation = Operation {
    name: "move",
    target: Target::Block,
    required: &["to"],
    optional: &["source"],
    holes: &[],
    run,
};

/// What goes where.
struct Transfer<'c, 'a> {
    cx: &'c Context<'a>,
    cargo: Cargo<'a>,
    to: Destination<'c, 'a>,
}

/// Moves all that the rule matches in a module, as one fix.
fn run<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let (to, source) = (
        request.text("to")?.unwrap_or_default(),
        request.text("source")?,
    );
    let call = Symbol::parse(&to).unwrap_or(Symbol::untyped(SymbolKind::Module, &to));
    let matched = || {
        cx.module
            .declarations()
            .filter(|(symbol, block)| *symbol != call && (request.also_matches)(*block))
    };
    // The rule also matches the blocks where they arrive, and there they stay.
    let callers = &cx.project.callers(cx.module).calls;
    if matched()
        .next()
        .is_none_or(|(_, first)| first != request.target)
        || callers.iter().any(|it| it.symbol == call)
    {
        return Ok(());
    }
    move_into(
        cx,
        draft,
        &matched().map(|(symbol, _)| symbol).collect::<Vec<_>>(),
        call,
        source.as_deref(),
    )
}

/// `source` is the folder of a new module, relative to this one.
pub fn move_into<'a>(
    cx: &Context<'a>,
    draft: &mut Draft<'a>,
    symbols: &[Symbol<'a>],
    call: Symbol<'_>,
    source: Option<&str>,
) -> Result<(), Refusal> {
    let to = Destination::find(cx, draft, call, source)?;
    let transfer = Transfer {
        cx,
        cargo: Cargo::gather(cx, symbols, &to)?,
        to,
    };
    let mut waits = Waits::new(&transfer)?;
    let dropped = feedback::remove(&transfer, draft);
    let inputs = Inputs::wire(&transfer, draft, &mut waits)?;
    let outputs = outputs::wire(&transfer, draft, &mut waits, &dropped)?;
    let providers = providers::wire(&transfer, draft)?;
    let awaited = waits.write(draft)?;
    transfer
        .to
        .check_interface(cx, !inputs.arguments().is_empty(), !outputs.is_empty())?;
    transfer
        .cargo
        .blocks()
        .for_each(|block| transfer.redirect_source(draft, block));
    let new_call = transfer.write_call(draft, &providers, &inputs.arguments(), &awaited);
    transfer.carry(draft, &new_call)?;
    transfer.to.add(draft, "variable", &inputs.declarations());
    transfer.to.add(draft, "output", &outputs);
    for &(symbol, _) in &transfer.cargo.items {
        draft.writes(cx.module, symbol);
        if symbol.kind.has_state() {
            let own = Address::of(symbol, None);
            addresses::spell_out_implied_move(cx.project, draft, cx.module, symbol);
            draft.moves(cx.module, own.clone(), Address::of(call, None).join(&own));
        }
    }
    draft.writes(cx.module, call);
    if transfer.to.existing.is_none() || symbols.iter().any(|it| it.kind == SymbolKind::Module) {
        draft.note(addresses::INIT_AGAIN);
    }
    Ok(())
}

impl<'a> Transfer<'_, 'a> {
    /// Keeps the local `source` of a moved call pointing at the same folder.
    fn redirect_source(&self, draft: &mut Draft<'a>, block: Node<'a>) {
        let Some(source) = block.get("source").filter(|_| block.name() == "module") else {
            return;
        };
        let Some(old) = source
            .string()
            .filter(|it| it.starts_with("./") || it.starts_with("../"))
        else {
            return;
        };
        let new = match path::join(self.cx.module.folder, &old) {
            Some(folder) => destination::source_from(&self.to.folder, &folder),
            None => format!(
                "{}/{old}",
                destination::source_from(&self.to.folder, self.cx.module.folder)
                    .trim_end_matches('/')
            ),
        };
        draft.replace(source, &quote(&new));
    }

    /// Completes the call that is there, or returns the lines of a new one.
    fn write_call(
        &self,
        draft: &mut Draft<'a>,
        providers: &[(String, String)],
        arguments: &[(&str, &str)],
        awaited: &[String],
    ) -> String {
        let entries: String = providers
            .iter()
            .map(|(inner, outer)| format!("{inner} = {outer}\n"))
            .collect();
        let passed = (!providers.is_empty()).then(|| format!("providers = {{\n{entries}}}\n"));
        let Some(existing) = &self.to.existing else {
            let source = quote(&destination::source_from(
                self.cx.module.folder,
                &self.to.folder,
            ));
            let arguments = arguments
                .iter()
                .map(|(name, code)| format!("{name} = {code}\n"))
                .collect();
            let waits =
                (!awaited.is_empty()).then(|| format!("depends_on = [{}]\n", awaited.join(", ")));
            let parts = [
                Some(format!("source = {source}\n")),
                passed,
                Some(arguments),
                waits,
            ];
            let parts: Vec<String> = parts
                .into_iter()
                .flatten()
                .filter(|part| !part.is_empty())
                .collect();
            return format!(
                "module {} {{\n{}}}\n",
                quote(self.to.call.name),
                parts.join("\n")
            );
        };
        arguments
            .iter()
            .for_each(|(name, code)| draft.add_argument(existing.block, name, code));
        match (existing.block.get("providers"), passed) {
            (Some(map), Some(_)) => providers::extend_map(draft, map, providers),
            (None, Some(passed)) => {
                draft.add_items(existing.block, &format!("\n{}", passed.trim_end()))
            }
            (_, None) => {}
        }
        String::new()
    }

    /// Takes the code over, and leaves `new_call` in the place of the first block.
    fn carry(&self, draft: &mut Draft<'a>, new_call: &str) -> Result<(), Refusal> {
        let file = self.to.file_for("resource");
        self.check_line_ends(&file)?;
        let (mut blocks, mut locals) = (Vec::new(), Vec::new());
        for (at, block) in self.cargo.blocks().enumerate() {
            let code = draft.exchange(block, if at == 0 { new_call } else { "" });
            let is_thinned = !code.contains(block.text());
            blocks.push(if is_thinned {
                layout::without_stray_blank_lines(&code)
            } else {
                code
            });
        }
        let is_taken = |item: Node<'a>| self.cargo.items.iter().any(|(_, node)| *node == item);
        for holder in self
            .cx
            .module
            .blocks("locals")
            .filter(|holder| holder.items().any(is_taken))
        {
            if holder.items().all(is_taken) {
                locals.push(draft.cut(holder));
                continue;
            }
            let lines: Vec<String> = holder
                .items()
                .filter(|item| is_taken(*item))
                .map(|item| draft.cut(item))
                .collect();
            locals.push(format!("locals {{\n{}\n}}", lines.join("\n")));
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
        let is_crlf =
            change::uses_crlf(sources, file, sources.file(file).map_or("", |it| it.text()));
        let mut heredocs = self
            .cargo
            .items
            .iter()
            .flat_map(|(_, node)| node.descendants())
            .filter(|it| it.kind() == Kind::Heredoc);
        heredocs
            .find(|heredoc| heredoc.text().contains("\r\n") != is_crlf)
            .map_or(Ok(()), |heredoc| {
                let reason = format!(
                    "a heredoc would take the other line ends of {file}, and so change its value"
                );
                Err(Refusal::new(
                    RefusalCode::NotEquivalent,
                    reason,
                    "give the files the same line ends",
                )
                .at(heredoc, "this one"))
            })
    }
}
