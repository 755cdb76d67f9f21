//! The part of a reference that is passed over a module's boundary, and a name for it.

use crate::analysis::{Context, Sensitivity, schema};
use crate::change::layout::snake_case;
use crate::change::{Draft, Refusal, RefusalCode, names};
use crate::model::{self, Address, Module, Repetition, Symbol, SymbolKind, attributes};
use crate::syntax::{Kind, Node};

/// A variable or an output is always evaluated, so it holds only code that cannot fail.
pub struct BoundaryValue<'a> {
    pub name: String,
    /// What is passed.
    pub code: String,
    /// The code that it stands in for.
    pub node: Node<'a>,
    /// A type that holds it, where the provider's conventions tell one.
    pub known_type: Option<&'static str>,
    /// The attribute after an instance key, where `code` has picked that from every instance.
    picked: Option<Node<'a>>,
}

impl<'a> BoundaryValue<'a> {
    /// `reference` is the code that names `symbol`.
    pub fn of(cx: &Context<'a>, symbol: Symbol<'a>, reference: Node<'a>) -> Self {
        Self::attribute(cx, symbol, reference)
            .or_else(|| Self::plain_entry(cx, symbol, reference))
            .unwrap_or_else(|| Self::whole(symbol, reference))
    }

    /// Only the entry that is read, where another one would make the whole ephemeral.
    fn plain_entry(cx: &Context<'a>, local: Symbol<'a>, reference: Node<'a>) -> Option<Self> {
        let graph = cx.dependencies();
        if local.kind != SymbolKind::Local || !graph.is_ephemeral(local, reference) {
            return None;
        }
        let mut steps = std::iter::successors(step_after(reference), |step| step_after(*step));
        let entry = steps.find(|step| !graph.is_ephemeral(local, *step))?;
        let name = format!("{}_{}", local.name, snake_case(&entry.step_name()?));
        Some(Self::plain(name, entry.code().into_owned(), entry))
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

    /// Only the attribute that is read, where that cannot fail.
    fn attribute(cx: &Context<'a>, symbol: Symbol<'a>, reference: Node<'a>) -> Option<Self> {
        if matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Local)
            || cx.module.enabled(symbol).is_some()
        {
            return None;
        }
        let step = step_after(reference)?;
        match (step.modern_kind(), cx.module.repetition(symbol)) {
            (Kind::Splat, Repetition::Single | Repetition::Count(_)) => {
                let attribute = attribute_name(cx, symbol, step.splat_attribute()?)?;
                Some(Self::plain(
                    plural(noun(symbol), attribute),
                    format!("{symbol}[*].{attribute}"),
                    step,
                ))
            }
            (_, Repetition::Single) => {
                let attribute = attribute_name(cx, symbol, step)?;
                let value = Self::plain(
                    format!("{}_{attribute}", noun(symbol)),
                    format!("{symbol}.{attribute}"),
                    step,
                );
                Some(value.typed(symbol, attribute, "string"))
            }
            (Kind::Index, _) => Self::attribute_of_instance(cx, symbol, reference, step),
            _ => None,
        }
    }

    /// The attribute of one instance if that always exists, and else of all of them.
    fn attribute_of_instance(
        cx: &Context<'a>,
        symbol: Symbol<'a>,
        reference: Node<'a>,
        index: Node<'a>,
    ) -> Option<Self> {
        let read = step_after(index)?;
        let attribute = attribute_name(cx, symbol, read)?;
        let noun = noun(symbol);
        if let Some(Address(mut steps)) = Address::from_node(index)
            && let Some(key) = steps.pop()?.key
            && cx.always_has_instance(symbol, &key)
        {
            let name = format!("{noun}_{}_{attribute}", snake_case(&key.to_string()));
            return Some(
                Self::plain(name, format!("{symbol}{key}.{attribute}"), read)
                    .typed(symbol, attribute, "string"),
            );
        }
        let (code, ty) = match cx.module.repetition(symbol) {
            Repetition::Count(_) => (format!("{symbol}[*].{attribute}"), "list(string)"),
            _ => (
                format!("{{ for key, instance in {symbol} : key => instance.{attribute} }}"),
                "map(string)",
            ),
        };
        let mut all = Self::plain(plural(noun, attribute), code, reference);
        // A sensitive key marks what it picks from a map, and not from an object.
        if index
            .child(1)
            .is_none_or(|key| cx.sensitivity(key) != Sensitivity::Sensitive)
        {
            all = all.typed(symbol, attribute, ty);
        }
        Some(Self {
            picked: Some(read),
            ..all
        })
    }

    /// Gives it a type if the attribute is a string.
    fn typed(self, symbol: Symbol<'_>, attribute: &str, ty: &'static str) -> Self {
        Self {
            known_type: attributes::is_string(symbol, attribute).then_some(ty),
            ..self
        }
    }

    /// Whether `code` has the value of `node`.
    pub fn is_verbatim(&self) -> bool {
        self.picked.is_none()
    }

    /// Puts the code that reads the passed value in place.
    pub fn replace(&self, draft: &mut Draft<'a>, code: &str) -> Result<(), Refusal> {
        names::check_code(code, self.node)?;
        draft.replace(self.node, code);
        if let Some(step) = self.picked {
            draft.remove_step(step);
        }
        Ok(())
    }
}

/// The step that is applied to a node itself, with no parentheses between.
fn step_after(node: Node<'_>) -> Option<Node<'_>> {
    let step = node.parent()?;
    (step.target() == Some(node)).then_some(step)
}

/// The attribute that a step reads, if it is sure to exist. Only `try` and `can` let code name one that does not.
fn attribute_name<'a>(cx: &Context<'a>, symbol: Symbol<'a>, step: Node<'a>) -> Option<&'a str> {
    if step.kind() != Kind::Attribute {
        return None;
    }
    let name = step.name();
    let exists = match symbol.kind {
        SymbolKind::Module if cx.project.callee(cx.module, symbol).is_some() => {
            cx.project.callee(cx.module, symbol)?.output(name).is_some()
        }
        _ if !model::may_fail_unseen(step) => true,
        SymbolKind::Module => false,
        _ => schema::has_attribute(cx.module, symbol, name),
    };
    exists.then_some(name)
}

/// A label such as `this` says nothing outside its block, so the type speaks for it.
fn noun(symbol: Symbol<'_>) -> &str {
    match (symbol.name, symbol.ty.split_once('_')) {
        ("this" | "main" | "default" | "current", Some((_, thing))) => thing,
        _ => symbol.name,
    }
}

fn plural(noun: &str, attribute: &str) -> String {
    let takes_s =
        attribute.ends_with(|last: char| last.is_ascii_alphabetic() && !"sxyh".contains(last));
    format!("{noun}_{attribute}{}", if takes_s { "s" } else { "" })
}

/// Whether code gives a string, whatever the values that it reads.
pub fn gives_string(code: Node<'_>) -> bool {
    let is_text =
        matches!(code.kind(), Kind::Template | Kind::Heredoc) && code.children().count() > 1;
    is_text || attributes::reads_string(code)
}

/// A variable or an output makes all of a value ephemeral, its plain parts too.
pub fn check_not_partly_ephemeral<'a>(
    cx: &Context<'a>,
    used: Symbol<'a>,
    read: Node<'a>,
) -> Result<(), Refusal> {
    let drops_parts = |module: &&Module<'a>| {
        module
            .files
            .iter()
            .any(|file| file.mention("ephemeralasnull").is_some())
    };
    // The code that takes a part may be after a plain one, unless it takes ephemeral values too.
    let takes_ephemeral = read.ancestors().any(|outer| {
        matches!(outer.kind(), Kind::Block | Kind::Argument)
            && (matches!(
                outer.name(),
                "provisioner" | "connection" | "ephemeral" | "provider"
            ) || outer.name().ends_with("_wo"))
    });
    let is_unseen = |step| {
        used.kind == SymbolKind::Local && cx.dependencies().entry_read_by(used, step).is_none()
    };
    let may_take_plain_part = read.next_step().is_some_and(is_unseen) && !takes_ephemeral;
    if matches!(used.kind, SymbolKind::Local | SymbolKind::Module)
        && cx.dependencies().is_ephemeral(used, read)
        && (may_take_plain_part || cx.project.descendants(cx.module).iter().any(drops_parts))
    {
        let reason = format!(
            "only a part of {used} may be ephemeral, and all of it would be in another module"
        );
        let remedy = "read its ephemeral part on its own, and run again";
        return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy).at(read, "read here"));
    }
    Ok(())
}
