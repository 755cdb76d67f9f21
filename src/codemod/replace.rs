//! `replace`, of an expression or of a block's items. It is the one operation that needs the pattern.

use super::guard::Match;
use crate::change::{Draft, Refusal, RefusalCode, names};
use crate::codemod::pattern::{Captures, Matcher};
use crate::model::{self, Symbol, block_name, decides_addresses};
use crate::refactor::check_unread;
use crate::syntax::{Dialect, Kind, Node, SourceFile};

impl<'c, 'a> Match<'_, 'c, 'a> {
    pub fn replace_expression(
        &self,
        draft: &mut Draft<'a>,
        template: Node<'c>,
    ) -> Result<(), Refusal> {
        let code = self.fill(draft, template)?;
        if self.this.traversal_root().kind() == Kind::SplatElement {
            if self.fits_in_splat(template, &code) {
                draft.splice_in(self.this, self.this.span(), &code);
            }
            return Ok(());
        }
        self.check_loop_variables(&code)?;
        if self
            .this
            .enclosing(Kind::Argument)
            .is_some_and(is_module_source)
        {
            return Err(refuse("`replace` cannot change a module's source"));
        }
        draft.replace(self.this, &code);
        Ok(())
    }

    /// The steps after `[*]` can only become other steps, and those after `.*` cannot take an index.
    fn fits_in_splat(&self, template: Node<'c>, code: &str) -> bool {
        let marker = self.this.traversal_root().text();
        let Some(steps) = code.strip_prefix(marker) else {
            return false;
        };
        let swallows_a_step =
            self.this.modern_kind() == Kind::Splat && self.this.next_step().is_some();
        let is_traversal =
            template.traversal_root().kind() == Kind::Variable && template.target().is_some();
        is_traversal && !swallows_a_step && (marker.starts_with('[') || !steps.contains('['))
    }

    /// Refuses new code that takes a hole out of the matched loop whose variable it uses.
    fn check_loop_variables(&self, code: &str) -> Result<(), Refusal> {
        let parsed = SourceFile::expression(code);
        for binder in self
            .captures
            .nodes()
            .flat_map(model::free_variables)
            .filter_map(model::binder_of)
        {
            let is_matched = self
                .captures
                .loops
                .iter()
                .any(|(_, theirs)| *theirs == binder.name);
            if is_matched
                && model::free_variables(parsed.root())
                    .any(|used| used.name() == binder.name.name())
            {
                return Err(names::outside_loop(binder));
            }
        }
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
        let mut matched = self.captures.items.clone();
        matched.retain(|(wanted, _)| wanted.parent() == pattern.map(Node::body));
        // An item that keeps its name is edited where it stands.
        let mut new = Vec::new();
        for item in template.items() {
            let Some(position) = matched
                .iter()
                .position(|(_, own)| own.kind() == item.kind() && own.name() == item.name())
            else {
                new.push(item);
                continue;
            };
            match matched.remove(position) {
                (wanted, own) if own.kind() == Kind::Block => {
                    self.replace_items(draft, Some(wanted), item, own)?
                }
                (_, own) => self.replace_value(draft, own, item.value())?,
            }
        }
        let mut old: Vec<Node<'a>> = matched.into_iter().map(|(_, own)| own).collect();
        old.sort_by_key(|item| item.span());
        self.check_swap(block, &old, &new)?;
        self.check_overrides(block, pattern, &old, &new)?;
        let mut texts = Vec::new();
        for item in &new {
            texts.push(self.fill(draft, *item)?);
        }
        if old.is_empty() && pattern.is_none() && is_present(block, &texts) {
            return Ok(());
        }
        check_room(block, &old, &new)?;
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
                if let Some(name) = own.name_node() {
                    draft.rename(name, item.name());
                }
            }
            ([first, rest @ ..], [_, ..]) if !block.is_json() => {
                draft.reserves(block.body());
                draft.unfold(block);
                draft.splice(first.file(), first.span(), texts.join("\n"));
                for item in rest {
                    draft.remove(*item);
                }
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
                for item in old {
                    draft.remove(*item);
                }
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

    /// An argument that goes lets another definition's come back, and a new one may clash with that.
    fn check_overrides(
        &self,
        block: Node<'a>,
        pattern: Option<Node<'c>>,
        old: &[Node<'a>],
        new: &[Node<'c>],
    ) -> Result<(), Refusal> {
        let definitions =
            Symbol::declared_by(block).map_or(&[][..], |symbol| self.cx.module.definitions(symbol));
        let is_below = |other: &Node<'a>| {
            definitions
                .iter()
                .take_while(|own| **own != block)
                .any(|own| own == other)
        };
        for other in definitions
            .iter()
            .filter(|other| **other != block && (is_below(other) || !new.is_empty()))
        {
            let is_matched = pattern.is_some_and(|pattern| {
                Matcher::new(self.params, &Captures::default()).items(pattern, *other)
            });
            if !is_matched
                && let Some(item) = other
                    .items()
                    .find(|item| old.iter().any(|own| own.name() == item.name()))
            {
                let reason = format!(
                    "another definition of the block sets `{}` too, and the rule does not match there",
                    item.name()
                );
                return Err(refuse(reason).at(item, "also set here"));
            }
        }
        Ok(())
    }

    /// Refuses a swap that would change addresses, lose code, or leave a read behind.
    fn check_swap(
        &self,
        block: Node<'a>,
        old: &[Node<'a>],
        new: &[Node<'c>],
    ) -> Result<(), Refusal> {
        if old.iter().any(|item| has_say_in_addresses(block, *item))
            || new.iter().any(|item| has_say_in_addresses(block, *item))
        {
            return Err(refuse(
                "`replace` cannot add or drop what decides a block's addresses",
            ));
        }
        for inner in old.iter().flat_map(|item| item.descendants()) {
            if matches!(inner.kind(), Kind::Argument | Kind::Block)
                && self.captures.items.iter().all(|(_, own)| *own != inner)
            {
                return Err(refuse(format!(
                    "`{}` would be lost with the block around it",
                    inner.name()
                ))
                .at(inner, "not in the pattern"));
            }
        }
        for item in old {
            if new.iter().all(|kept| kept.name() != item.name()) {
                check_unread(self.cx, block, block_name(*item))?;
            }
        }
        Ok(())
    }
}

/// Whether a block already holds the items that would be appended, so that a second run adds nothing.
fn is_present(block: Node<'_>, texts: &[String]) -> bool {
    let parsed = SourceFile::parse("<items>", texts.join("\n") + "\n", Dialect::Hcl);
    parsed.error().is_none()
        && parsed
            .root()
            .items()
            .all(|item| block.items().any(|own| own.same_code(item)))
}

/// Refuses new items that a block cannot hold beside those that stay.
fn check_room(block: Node<'_>, old: &[Node<'_>], new: &[Node<'_>]) -> Result<(), Refusal> {
    for own in block.items().filter(|own| !old.contains(own)) {
        for item in new {
            // Blocks may repeat, but an argument shares its name with nothing.
            if block_name(*item) == block_name(own)
                && [item.kind(), own.kind()].contains(&Kind::Argument)
            {
                let refusal = Refusal::new(
                    RefusalCode::NameTaken,
                    format!("`{}` is already set", block_name(own)),
                    "merge the two by hand",
                );
                return Err(refusal.at(own, "set here"));
            }
        }
    }
    if block.is_json() && new.iter().any(|item| item.kind() == Kind::Block) {
        return Err(Refusal::new(
            RefusalCode::UnreadableFile,
            "blocks are not added to JSON files",
            "make this change by hand",
        ));
    }
    Ok(())
}

fn has_say_in_addresses(block: Node<'_>, item: Node<'_>) -> bool {
    is_state_block(block)
        || decides_addresses(block, item.name())
        || item
            .arguments()
            .any(|inner| decides_addresses(item, inner.name()))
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
