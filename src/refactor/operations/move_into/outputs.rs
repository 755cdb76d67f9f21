//! What the code that stays reads from the moved blocks, as outputs of their new module.

use super::Transfer;
use super::crossing::{self, Crossing};
use super::inputs::parted_trigger;
use super::waits::Waits;
use crate::analysis::dependencies::user_of;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{Reference, Symbol, SymbolKind, Usage};
use crate::syntax::{Kind, Node, Span, quote};

struct Outputs<'t, 'c, 'a> {
    transfer: &'t Transfer<'c, 'a>,
    /// Each name with its value and its block.
    declared: Vec<(String, String, String)>,
}

/// Updates every use of the moved blocks, and returns the outputs that this takes. `dropped` is code that is gone.
pub fn wire<'a>(
    transfer: &Transfer<'_, 'a>,
    draft: &mut Draft<'a>,
    waits: &mut Waits<'_, '_, 'a>,
    dropped: &[Node<'a>],
) -> Result<Vec<String>, Refusal> {
    let mut outputs = Outputs {
        transfer,
        declared: Vec::new(),
    };
    let stays = |it: &&Reference<'a>| {
        !transfer.cargo.holds(it) && !dropped.iter().any(|code| code.encloses(it.node))
    };
    for symbol in transfer.cargo.symbols() {
        for reference in transfer.cx.references(symbol)?.iter().filter(stays) {
            outputs.update(draft, waits, symbol, reference)?;
        }
    }
    Ok(outputs
        .declared
        .into_iter()
        .map(|(.., block)| block)
        .collect())
}

impl<'a> Outputs<'_, '_, 'a> {
    fn update(
        &mut self,
        draft: &mut Draft<'a>,
        waits: &mut Waits<'_, '_, 'a>,
        symbol: Symbol<'a>,
        reference: &Reference<'a>,
    ) -> Result<(), Refusal> {
        let (node, call) = (reference.node, self.transfer.to.call);
        let user = user_of(node);
        match reference.usage {
            Usage::Value => {
                let crossing = Crossing::of(self.transfer.cx, symbol, node);
                let output = self.output(&crossing, symbol);
                crossing.replace(draft, &output)?;
                if user == Some(call) {
                    draft.note(format!(
                        "{call} is passed its own output {output}, which the module could now read directly"
                    ));
                }
                user.into_iter()
                    .for_each(|user| waits.keep_implied(user, symbol, output.clone()));
            }
            Usage::DependsOn | Usage::Quoted => {
                let takes_all = user.is_some_and(|user| waits.may_wait_for_call(user));
                let instead = if takes_all {
                    call.to_string()
                } else {
                    self.output(&Crossing::whole(symbol, node), symbol)
                };
                waits.replace(node, vec![instead]);
            }
            Usage::TestTarget
                if node
                    .enclosing(Kind::Argument)
                    .is_some_and(|it| it.name() == "expect_failures") =>
            {
                let reason =
                    format!("a test expects {symbol} to fail, and cannot name it inside a module");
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
                let import = node.top_block().filter(|block| block.name() == "import");
                import
                    .and_then(|it| it.argument("provider"))
                    .into_iter()
                    .for_each(|it| draft.remove(it));
            }
            Usage::ReplaceTrigger => {
                return Err(parted_trigger(user.unwrap_or(symbol), symbol, node));
            }
            Usage::History | Usage::Provider | Usage::Setting => {}
        }
        Ok(())
    }

    /// The code that reads what crosses, from an output that is declared if need be.
    fn output(&mut self, crossing: &Crossing<'a>, symbol: Symbol<'a>) -> String {
        let Transfer { cx, to, .. } = self.transfer;
        if let Some((name, ..)) = self
            .declared
            .iter()
            .find(|(_, code, _)| *code == crossing.code)
        {
            return format!("{}.{name}", to.call);
        }
        let is_taken = |name: &str| {
            to.declares(SymbolKind::Output, name) || self.declared.iter().any(|it| it.0 == name)
        };
        let name = crossing::fresh(
            &crossing.name,
            if symbol.ty.is_empty() {
                "own"
            } else {
                symbol.ty
            },
            is_taken,
        );
        let flag = if cx.dependencies().is_ephemeral(symbol) {
            "ephemeral = true\n"
        } else {
            ""
        };
        let block = format!(
            "output {} {{\nvalue = {}\n{flag}}}",
            quote(&name),
            crossing.code
        );
        self.declared
            .push((name.clone(), crossing.code.clone(), block));
        format!("{}.{name}", to.call)
    }
}

/// Where a symbol starts in an address, which a caller writes with module calls before it.
fn last_step_start(address: Node<'_>, symbol: Symbol<'_>) -> usize {
    let words = symbol.to_string().split('.').count();
    let first = std::iter::successors(Some(address), |node| node.target())
        .nth(words - 1)
        .unwrap_or(address);
    let is_prefixed = first
        .target()
        .is_some_and(|it| it.kind() == Kind::Variable && it.name() == "resource");
    first
        .name_node()
        .filter(|_| !is_prefixed)
        .unwrap_or(first)
        .span()
        .start
}
