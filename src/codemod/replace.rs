//! `replace`, of an expression or of a block's items. It is the one operation that needs the pattern.

use super::guard::Match;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{self, Symbol, block_name, decides_addresses};
use crate::refactor::check_unread;
use crate::syntax::{Kind, Node, SourceFile};

impl<'c, 'a> Match<'_, 'c, 'a> {
    pub fn replace_expression(
        &self,
        draft: &mut Draft<'a>,
        template: Node<'c>,
    ) -> Result<(), Refusal> {
        let code = self.fill(draft, template)?;
        let root = self.this.traversal_root();
        if root.kind() == Kind::SplatElement {
            // The steps after `[*]` can only become other steps, and those after `.*` cannot take an index.
            let steps = code.strip_prefix(root.text());
            let fits =
                steps.is_some_and(|steps| root.text().starts_with('[') || !steps.contains('['));
            let swallows_a_step =
                self.this.modern_kind() == Kind::Splat && self.this.next_step().is_some();
            if fits
                && !swallows_a_step
                && template.traversal_root().kind() == Kind::Variable
                && template.target().is_some()
            {
                draft.splice_in(self.this, self.this.span(), &code);
            }
            return Ok(());
        }
        let parsed = SourceFile::expression(&code);
        let is_free = |name: &Node<'_>| {
            model::free_variables(parsed.root()).any(|used| used.name() == name.name())
        };
        let used_inside = |name: &Node<'a>| {
            self.captures
                .nodes()
                .flat_map(model::free_variables)
                .any(|it| model::binder_of(it).is_some_and(|binder| binder.name == *name))
        };
        if let Some(name) = self
            .captures
            .loops
            .iter()
            .map(|(_, theirs)| *theirs)
            .find(|name| is_free(name) && used_inside(name))
        {
            return Err(refuse(format!(
                "the replacement uses `{}` outside its loop",
                name.name()
            ))
            .at(name, "bound here"));
        }
        if self
            .this
            .enclosing(Kind::Argument)
            .is_some_and(|argument| is_module_source(argument))
        {
            return Err(refuse("`replace` cannot change a module's source"));
        }
        draft.replace(self.this, &code);
        Ok(())
    }

    /// Swaps the items of `block` that `pattern` matched for those of `template`.
    pub fn replace_items(
        &self,
        draft: &mut Draft<'a>,
        pattern: Option<Node<'c>>,
        template: Node<'c>,
        block: Node<'a>,
    ) -> Result<(), Refusal> {
        if block.kind() != Kind::Block {
            return Err(refuse("a local has no items to replace"));
        }
        let matched = self
            .captures
            .items
            .iter()
            .filter(|(wanted, _)| pattern.is_some_and(|it| wanted.parent() == Some(it.body())));
        let mut old: Vec<(Node<'c>, Node<'a>)> = matched.copied().collect();
        let mut new = Vec::new();
        for item in template.items() {
            let is_same = |own: &Node<'_>| own.kind() == item.kind() && own.name() == item.name();
            match old
                .iter()
                .position(|(_, own)| is_same(own))
                .map(|at| old.remove(at))
            {
                Some((wanted, own)) if own.kind() == Kind::Block => {
                    self.replace_items(draft, Some(wanted), item, own)?
                }
                Some((_, own)) => self.replace_value(draft, own, item.value())?,
                None => new.push(item),
            }
        }
        let mut old: Vec<Node<'a>> = old.into_iter().map(|(_, own)| own).collect();
        old.sort_by_key(|item| item.span());
        self.check_swap(block, &old, &new)?;
        let texts = new
            .iter()
            .map(|item| self.fill(draft, *item))
            .collect::<Result<Vec<_>, _>>()?;
        if old.is_empty() && pattern.is_none() && is_present(block, &texts) {
            return Ok(());
        }
        // Blocks may repeat, but an argument shares its name with nothing.
        let clashes = |own: &Node<'a>| {
            let mut namesakes = new
                .iter()
                .filter(|item| block_name(**item) == block_name(*own));
            !old.contains(own)
                && namesakes.any(|item| [item.kind(), own.kind()].contains(&Kind::Argument))
        };
        if let Some(existing) = block.items().find(clashes) {
            let refusal = Refusal::new(
                RefusalCode::NameTaken,
                format!("`{}` is already set", block_name(existing)),
                "merge the two by hand",
            );
            return Err(refusal.at(existing, "set here"));
        }
        if block.is_json() && new.iter().any(|item| item.kind() == Kind::Block) {
            return Err(Refusal::new(
                RefusalCode::UnreadableFile,
                "blocks are not added to JSON files",
                "make this change by hand",
            ));
        }
        self.swap(draft, block, &old, &new, &texts)
    }

    fn swap(
        &self,
        draft: &mut Draft<'a>,
        block: Node<'a>,
        old: &[Node<'a>],
        new: &[Node<'c>],
        texts: &[String],
    ) -> Result<(), Refusal> {
        match (old, new) {
            ([own], [item]) if own.kind() == Kind::Argument && item.kind() == Kind::Argument => {
                self.replace_value(draft, *own, item.value())?;
                draft.reserves(block.body());
                own.name_node()
                    .into_iter()
                    .for_each(|name| draft.rename(name, item.name()));
            }
            ([first, rest @ ..], [_, ..]) if !block.is_json() => {
                draft.reserves(block.body());
                draft.unfold(block);
                draft.splice(first.file(), first.span(), texts.join("\n"));
                rest.iter().for_each(|item| draft.remove(*item));
            }
            _ => {
                for (item, text) in new.iter().zip(texts) {
                    match item.kind() {
                        Kind::Argument => {
                            let value = self.fill(draft, item.value())?;
                            draft.add_argument(block, item.name(), &value);
                        }
                        _ => draft.add_items(block, text),
                    }
                }
                old.iter().for_each(|item| draft.remove(*item));
            }
        }
        Ok(())
    }

    fn replace_value(
        &self,
        draft: &mut Draft<'a>,
        argument: Node<'a>,
        template: Node<'c>,
    ) -> Result<(), Refusal> {
        let code = self.fill(draft, template)?;
        if code.trim_end() == draft.code(argument.value()).trim_end() {
            return Ok(());
        }
        if is_module_source(argument) || is_state_block(argument) {
            return Err(refuse(
                "`replace` cannot change a module's source or a block that records state",
            ));
        }
        draft.replace(argument.value(), &code);
        Ok(())
    }

    /// Refuses a swap that would change addresses, lose code, or leave a read behind.
    fn check_swap(
        &self,
        block: Node<'a>,
        old: &[Node<'a>],
        new: &[Node<'c>],
    ) -> Result<(), Refusal> {
        let sets_instances = |item: &Node<'_>| {
            decides_addresses(block, item.name())
                || item.is_block("lifecycle") && item.argument("enabled").is_some()
        };
        if is_state_block(block) && old.len() + new.len() > 0
            || old.iter().any(sets_instances)
            || new.iter().any(sets_instances)
        {
            return Err(refuse(
                "`replace` cannot add or drop what decides a block's addresses",
            ));
        }
        let is_matched = |item: &Node<'_>| self.captures.items.iter().any(|(_, own)| own == item);
        let inner = old
            .iter()
            .flat_map(|item| item.descendants())
            .filter(|it| matches!(it.kind(), Kind::Argument | Kind::Block));
        if let Some(lost) = inner.into_iter().find(|item| !is_matched(item)) {
            return Err(refuse(format!(
                "`{}` would be lost with the block around it",
                lost.name()
            ))
            .at(lost, "not in the pattern"));
        }
        let Some(symbol) = Symbol::declared_by(block) else {
            return Ok(());
        };
        let mut dropped = old
            .iter()
            .filter(|item| new.iter().all(|kept| kept.name() != item.name()));
        dropped.try_for_each(|item| check_unread(self.cx, symbol, item.name()))
    }
}

/// Whether a block already holds the items that would be appended, so that a second run adds nothing.
fn is_present(block: Node<'_>, texts: &[String]) -> bool {
    texts.iter().all(|text| {
        let parsed = SourceFile::parse("", format!("{text}\n"), crate::syntax::Dialect::Hcl);
        parsed
            .root()
            .items()
            .all(|item| block.items().any(|own| own.same_code(item)))
    })
}

fn is_module_source(argument: Node<'_>) -> bool {
    argument.name() == "source"
        && argument
            .enclosing(Kind::Block)
            .is_some_and(|block| block.name() == "module")
}

fn is_state_block(node: Node<'_>) -> bool {
    node.top_block()
        .is_some_and(|block| matches!(block.name(), "moved" | "removed" | "import"))
}

fn refuse(reason: impl Into<String>) -> Refusal {
    Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "make this change by hand",
    )
}
