//! The part of a reference that is passed over a module's boundary, and a name for it.

use crate::analysis::Context;
use crate::change::layout::snake_case;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{self, Address, Repetition, Symbol, SymbolKind, attributes};
use crate::syntax::{Expr, Kind, Node, Span};

/// A variable or an output is always evaluated, so it holds only code that cannot fail.
pub struct Crossing<'a> {
    pub name: String,
    /// What is passed.
    pub code: String,
    /// The code that it stands in for.
    pub node: Node<'a>,
    /// A type that holds it, where the provider's conventions tell one.
    pub known_type: Option<&'static str>,
    /// The attribute after an instance key, where `code` has picked that from every instance.
    picked: Option<Span>,
}

impl<'a> Crossing<'a> {
    /// `reference` is the code that names `symbol`.
    pub fn of(cx: &Context<'a>, symbol: Symbol<'a>, reference: Node<'a>) -> Self {
        Self::attribute(cx, symbol, reference).unwrap_or_else(|| Self::whole(symbol, reference))
    }

    pub fn whole(symbol: Symbol<'_>, reference: Node<'a>) -> Self {
        Self::plain(noun(symbol).to_owned(), symbol.to_string(), reference)
    }

    pub fn plain(name: String, code: String, node: Node<'a>) -> Self {
        Self {
            name,
            code,
            node,
            known_type: None,
            picked: None,
        }
    }

    fn attribute(cx: &Context<'a>, symbol: Symbol<'a>, reference: Node<'a>) -> Option<Self> {
        if matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Local)
            || cx.module.enabled(symbol).is_some()
        {
            return None;
        }
        let after = |node: Node<'a>| node.parent().filter(|step| step.target() == Some(node));
        let name_of = |step: Node<'a>| {
            Some(step.name())
                .filter(|it| step.kind() == Kind::Attribute && exists(cx, symbol, it, step))
        };
        let (step, noun) = (after(reference)?, noun(symbol));
        match (step.expr(), cx.module.repetition(symbol)) {
            (Expr::Splat { each, .. }, Repetition::Single | Repetition::Count(_)) => {
                let attribute =
                    name_of(each).filter(|_| each.target() == Some(each.traversal_root()))?;
                Some(Self::plain(
                    plural(noun, attribute),
                    format!("{symbol}[*].{attribute}"),
                    step,
                ))
            }
            (_, Repetition::Single) => {
                let attribute = name_of(step)?;
                let crossing = Self::plain(
                    format!("{noun}_{attribute}"),
                    format!("{symbol}.{attribute}"),
                    step,
                );
                Some(Self {
                    known_type: attributes::is_string(symbol, attribute).then_some("string"),
                    ..crossing
                })
            }
            (Expr::Index { .. }, repetition) => {
                let read = after(step)?;
                let attribute = name_of(read)?;
                let key = Address::from_node(step).and_then(|mut it| it.0.pop()?.key);
                if let Some(key) = key
                    && cx.always_has_instance(symbol, &key)
                {
                    let name = format!("{noun}_{}_{attribute}", snake_case(&key.to_string()));
                    let crossing = Self::plain(name, format!("{symbol}{key}.{attribute}"), read);
                    return Some(Self {
                        known_type: attributes::is_string(symbol, attribute).then_some("string"),
                        ..crossing
                    });
                }
                let (code, ty) = match repetition {
                    Repetition::Count(_) => (format!("{symbol}[*].{attribute}"), "list(string)"),
                    _ => (
                        format!(
                            "{{ for key, instance in {symbol} : key => instance.{attribute} }}"
                        ),
                        "map(string)",
                    ),
                };
                let known_type = attributes::is_string(symbol, attribute).then_some(ty);
                let picked = Some(Span::new(step.span().end, read.span().end));
                Some(Self {
                    name: plural(noun, attribute),
                    code,
                    node: reference,
                    known_type,
                    picked,
                })
            }
            _ => None,
        }
    }

    /// Whether `code` has the value of `node`.
    pub fn is_verbatim(&self) -> bool {
        self.picked.is_none()
    }

    /// Puts the code that reads the passed value in place. It starts with `var` or `module`.
    pub fn replace(&self, draft: &mut Draft<'a>, code: &str) -> Result<(), Refusal> {
        let root = code.split('.').next().unwrap_or_default();
        if let Some(binder) = model::lookup(root, self.node) {
            let refusal = Refusal::new(
                RefusalCode::NameTaken,
                format!("a loop variable hides `{root}`"),
                "rename it, and run again",
            );
            return Err(refusal.at(binder.name, "bound here"));
        }
        draft.replace(self.node, code);
        self.picked
            .into_iter()
            .for_each(|span| draft.splice(self.node.file(), span, ""));
        Ok(())
    }
}

/// Only `try` and `can` let code name an attribute that is not there.
fn exists<'a>(cx: &Context<'a>, symbol: Symbol<'a>, attribute: &str, place: Node<'_>) -> bool {
    if !crate::model::may_fail(place) {
        return true;
    }
    if symbol.kind != SymbolKind::Module {
        return attribute == "id" || cx.module.argument(symbol, attribute).is_some();
    }
    let output = Symbol::untyped(SymbolKind::Output, attribute);
    cx.project
        .callee(cx.module, symbol)
        .is_some_and(|callee| callee.declaration(output).is_some())
}

/// A label such as `this` says nothing outside its block, so the type speaks for it.
fn noun(symbol: Symbol<'_>) -> &str {
    let thing = symbol.ty.split_once('_').map(|(_, thing)| thing);
    thing
        .filter(|_| matches!(symbol.name, "this" | "main" | "default" | "current"))
        .unwrap_or(symbol.name)
}

fn plural(noun: &str, attribute: &str) -> String {
    let takes_s =
        attribute.ends_with(|last: char| last.is_ascii_alphabetic() && !"sxyh".contains(last));
    format!("{noun}_{attribute}{}", if takes_s { "s" } else { "" })
}

/// The wish, or else the wish with a word before it, or else with a number.
pub fn fresh(wish: &str, word: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number: usize| format!("{wish}_{number}"));
    let mut names = [wish.to_owned(), format!("{word}_{wish}")]
        .into_iter()
        .chain(numbered);
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

/// Whether code gives a string, whatever the values that it reads.
pub fn gives_string(code: Node<'_>) -> bool {
    let is_text =
        matches!(code.kind(), Kind::Template | Kind::Heredoc) && code.children().count() > 1;
    is_text || attributes::reads_string(code)
}
