//! What the code that stays reads from the moved blocks, as outputs of their new module.

use super::boundary::BoundaryValue;
use super::depends_on::DependsOnEdits;
use super::inputs::parted_trigger;
use super::{Transfer, boundary};
use crate::analysis::Sensitivity;
use crate::analysis::reads::Reads;
use crate::change::{Draft, Refusal, RefusalCode, names};
use crate::model::{Reference, Symbol, SymbolKind, TestRun, Usage};
use crate::syntax::{Node, Span, quote};

struct Outputs<'t, 'c, 'a> {
    transfer: &'t Transfer<'c, 'a>,
    declared: Vec<Output>,
}

struct Output {
    name: String,
    value: String,
    is_ephemeral: bool,
}

impl Output {
    fn declaration(&self) -> String {
        let flag = if self.is_ephemeral {
            "ephemeral = true\n"
        } else {
            ""
        };
        format!(
            "output {} {{\nvalue = {}\n{flag}}}",
            quote(&self.name),
            self.value
        )
    }
}

/// Updates every use of the moved blocks, and returns the outputs that this takes. `dropped` is code that is gone.
pub fn wire<'a>(
    transfer: &Transfer<'_, 'a>,
    draft: &mut Draft<'a>,
    waits: &mut DependsOnEdits<'_, '_, 'a>,
    dropped: &[Node<'a>],
) -> Result<Vec<String>, Refusal> {
    let mut outputs = Outputs {
        transfer,
        declared: Vec::new(),
    };
    for symbol in transfer.blocks.symbols() {
        for reference in transfer.cx.references(symbol)? {
            let is_gone = dropped.iter().any(|code| code.encloses(reference.node));
            if !is_gone && !transfer.blocks.holds(reference.node) {
                outputs.update(draft, waits, symbol, &reference)?;
            }
        }
    }
    Ok(outputs.declared.iter().map(Output::declaration).collect())
}

impl<'a> Outputs<'_, '_, 'a> {
    fn update(
        &mut self,
        draft: &mut Draft<'a>,
        waits: &mut DependsOnEdits<'_, '_, 'a>,
        symbol: Symbol<'a>,
        reference: &Reference<'a>,
    ) -> Result<(), Refusal> {
        let (node, call) = (reference.node, self.transfer.to.call);
        let user = Symbol::user_of(node);
        match reference.usage {
            Usage::Value => {
                check_untargeted(node, symbol, call)?;
                let boundary_value = BoundaryValue::of(self.transfer.cx, symbol, node);
                let output = self.output(&boundary_value, symbol)?;
                boundary_value.replace(draft, &output)?;
                if user == Some(call) {
                    draft.note(format!(
                        "{call} is passed its own output {output}, which the module could now read directly"
                    ));
                }
                if let Some(user) = user {
                    waits.keep_implied(user, symbol, output);
                }
            }
            Usage::DependsOn | Usage::Quoted => {
                let takes_all = user.is_some_and(|user| waits.may_wait_for_call(user));
                let instead = if takes_all {
                    call.to_string()
                } else {
                    self.output(&BoundaryValue::whole(symbol, node), symbol)?
                };
                waits.replace(node, vec![instead]);
            }
            Usage::TestTarget if node.is_in_argument("expect_failures") => {
                let reason =
                    format!("a test expects {symbol} to fail, and cannot name it inside a module");
                return Err(Refusal::new(
                    RefusalCode::NotEquivalent,
                    reason,
                    "move that test by hand first",
                )
                .at(node, "named here"));
            }
            Usage::TestTarget
                if node.top_item_name() == "plan_options" && node.is_in_argument("target") =>
            {
                let reason =
                    format!("a test plans only {symbol}, and would not get the outputs of {call}");
                return Err(Refusal::new(
                    RefusalCode::NotEquivalent,
                    reason,
                    "move that test by hand first",
                )
                .at(node, "named here"));
            }
            Usage::ImportTarget | Usage::TestTarget => {
                draft.splice_in(
                    node,
                    Span::at(last_step_start(node, symbol)),
                    &format!("{call}."),
                );
                // Inside a module, an import takes the provider of its target and may not name one.
                if let Some(block) = node.top_block()
                    && block.name() == "import"
                    && let Some(provider) = block.argument("provider")
                {
                    draft.remove(provider);
                }
            }
            Usage::ReplaceTrigger => {
                return Err(parted_trigger(user.unwrap_or(symbol), symbol, node));
            }
            Usage::History | Usage::Provider | Usage::Setting => {}
        }
        Ok(())
    }

    /// The code that reads what crosses, from an output that is declared if need be.
    fn output(
        &mut self,
        boundary_value: &BoundaryValue<'a>,
        symbol: Symbol<'a>,
    ) -> Result<String, Refusal> {
        let Transfer { cx, to, .. } = self.transfer;
        boundary::check_not_partly_ephemeral(cx, symbol, boundary_value.node)?;
        if let Some(known) = self
            .declared
            .iter()
            .find(|output| output.value == boundary_value.code)
        {
            return Ok(format!("{}.{}", to.call, known.name));
        }
        self.check_plain_if_tested(boundary_value, symbol)?;
        let mut taken = to.names_of(SymbolKind::Output);
        taken.extend(self.declared.iter().map(|output| output.name.clone()));
        let word = if symbol.ty.is_empty() {
            "own"
        } else {
            symbol.ty
        };
        // Code that reads an output which is not there has a fallback for it.
        if let Some(module) = to.module()
            && Reads::of_output(cx, module, &boundary_value.name)
                .is_ok_and(|reads| !reads.of_field.is_empty())
        {
            taken.insert(boundary_value.name.clone());
        }
        let name = names::free_label(&boundary_value.name, word, &taken);
        let code = format!("{}.{name}", to.call);
        self.declared.push(Output {
            name,
            value: boundary_value.code.clone(),
            is_ephemeral: cx.dependencies().is_ephemeral(symbol, boundary_value.node),
        });
        Ok(code)
    }

    /// A test makes a root of the module, whose outputs must say whether they are sensitive.
    fn check_plain_if_tested(
        &self,
        boundary_value: &BoundaryValue<'a>,
        symbol: Symbol<'a>,
    ) -> Result<(), Refusal> {
        let Transfer { cx, to, .. } = self.transfer;
        let runs = to
            .module()
            .map(|module| cx.project.runs_of(module))
            .unwrap_or_default();
        let is_whole_block =
            symbol.kind != SymbolKind::Local && boundary_value.code == symbol.to_string();
        if let Some(run) = runs.first()
            && (is_whole_block
                || cx.generic_value(boundary_value.node).holds_instance()
                || cx.sensitivity(boundary_value.node) == Sensitivity::Sensitive)
        {
            let reason = format!(
                "a test runs {} by itself, where an output of {symbol} may be sensitive",
                to.folder
            );
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "move the blocks into a new module",
            )
            .at(run.block, "runs it"));
        }
        Ok(())
    }
}

/// A run that plans only some targets does not get the outputs of a module.
fn check_untargeted(read: Node<'_>, symbol: Symbol<'_>, call: Symbol<'_>) -> Result<(), Refusal> {
    if let Some(run) = TestRun::around(read)
        && run
            .block
            .blocks("plan_options")
            .any(|options| options.get("target").is_some())
    {
        let reason =
            format!("a test with targets reads {symbol}, and would not get the outputs of {call}");
        return Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "move that test by hand first",
        )
        .at(read, "read here"));
    }
    Ok(())
}

/// Where a symbol starts in an address, which a caller writes with module calls before it.
fn last_step_start(address: Node<'_>, symbol: Symbol<'_>) -> usize {
    let words = symbol.to_string().split('.').count();
    let first = std::iter::successors(Some(address), |node| node.target())
        .nth(words - 1)
        .unwrap_or(address);
    match (first.target(), first.name_node()) {
        (Some(prefix), Some(name)) if prefix.text() != "resource" => name.span().start,
        _ => first.span().start,
    }
}
