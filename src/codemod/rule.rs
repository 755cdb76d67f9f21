//! A rule as it is written: where it looks, what it matches, its guards and its operations.

use super::pattern::hole_name;
use super::reading::{self, LoadError, Loaded};
use super::selector::Selector;
use crate::change::RefusalCode;
use crate::model::Assumption;
use crate::refactor::{Operation, Target, operations};
use crate::syntax::{Kind, Node};

pub(super) struct Rule<'c> {
    pub block: Node<'c>,
    pub selector: Selector,
    pub pattern: Pattern<'c>,
    pub when: Option<Node<'c>>,
    /// Those of the whole file come first.
    pub requirements: Vec<Requirement<'c>>,
    pub message: Option<Node<'c>>,
    pub actions: Vec<Action<'c>>,
    pub also: Vec<Rule<'c>>,
}

pub(super) enum Pattern<'c> {
    /// Every selected block matches.
    None,
    Expressions(Vec<Node<'c>>),
    /// The `match` block.
    Items(Node<'c>),
}

pub(super) struct Requirement<'c> {
    pub condition: Node<'c>,
    pub message: Node<'c>,
    pub code: RefusalCode,
    pub unless_assumed: Option<Assumption>,
}

#[derive(Clone, Copy)]
pub(super) enum Action<'c> {
    ReplaceExpression(Node<'c>),
    /// The `replace` block.
    ReplaceItems(Node<'c>),
    Run(&'static Operation, Node<'c>),
}

impl<'c> Rule<'c> {
    pub fn all_in(root: Node<'c>) -> Loaded<Vec<Self>> {
        root.blocks("rule")
            .map(|block| Self::read(block, Some(root)))
            .collect()
    }

    /// `root` is the file, unless this is an `also` block.
    fn read(block: Node<'c>, root: Option<Node<'c>>) -> Loaded<Self> {
        reading::label(block)?;
        let mut blocks = vec!["match", "replace", "require"];
        blocks.extend(
            root.map(|_| "also")
                .into_iter()
                .chain(operations::ALL.iter().map(|operation| operation.name)),
        );
        reading::allow(
            block,
            &["inside", "match", "match_any", "when", "message", "replace"],
            &blocks,
        )?;
        let requirements = root
            .into_iter()
            .chain([block])
            .flat_map(|holder| holder.blocks("require"));
        let rule = Self {
            block,
            selector: Selector::read(block)?,
            pattern: Pattern::read(block)?,
            when: block.get("when"),
            requirements: requirements.map(Requirement::read).collect::<Loaded<_>>()?,
            message: block.get("message"),
            actions: block
                .items()
                .filter_map(Action::read)
                .collect::<Loaded<_>>()?,
            also: block
                .blocks("also")
                .map(|also| Self::read(also, None))
                .collect::<Loaded<_>>()?,
        };
        rule.check_targets()?;
        Ok(rule)
    }

    pub fn target(&self) -> Target {
        match self.pattern {
            Pattern::Expressions(_) => Target::Expression,
            Pattern::None if self.selector.selects_files() => Target::File,
            Pattern::None | Pattern::Items(_) => Target::Block,
        }
    }

    pub fn only_reports(&self) -> bool {
        self.actions.is_empty() && self.also.iter().all(Self::only_reports)
    }

    fn check_targets(&self) -> Loaded<()> {
        let also = self.also.iter().map(|also| (also.block, Target::Block));
        let actions = self.actions.iter().map(|action| match *action {
            Action::ReplaceExpression(code) => (code.parent().unwrap_or(code), Target::Expression),
            Action::ReplaceItems(block) => (block, Target::Block),
            Action::Run(operation, block) => (block, operation.target),
        });
        let Some((item, wanted)) = actions
            .chain(also)
            .find(|(_, wanted)| *wanted != self.target())
        else {
            return Ok(());
        };
        let need = match wanted {
            Target::Expression => "an expression pattern: `match = ...`",
            Target::Block => "a block: use `inside`, with `match { ... }` or no pattern",
            Target::File => "`inside = \"file\"`, and no pattern",
        };
        let form = if item.kind() == Kind::Block {
            "{ ... }"
        } else {
            "= ..."
        };
        Err(LoadError::at(
            item,
            format!("`{} {form}` needs {need}", item.name()),
        ))
    }
}

impl<'c> Pattern<'c> {
    fn read(rule: Node<'c>) -> Loaded<Self> {
        let mut patterns = rule
            .items()
            .filter(|item| matches!(item.name(), "match" | "match_any"));
        let Some(pattern) = patterns.next() else {
            return Ok(Self::None);
        };
        if let Some(second) = patterns.next() {
            return Err(LoadError::at(
                second,
                "a rule has one pattern; list several in `match_any = [...]`",
            ));
        }
        Ok(match (pattern.kind(), pattern.name()) {
            (Kind::Block, _) => Self::Items(pattern),
            (_, "match") => Self::Expressions(vec![pattern.value()]),
            _ => Self::Expressions(reading::one_or_more(pattern.value())),
        })
    }
}

impl<'c> Requirement<'c> {
    fn read(block: Node<'c>) -> Loaded<Self> {
        reading::allow(
            block,
            &["condition", "error_message", "code", "unless_assumed"],
            &[],
        )?;
        let code = |node| {
            let name = reading::string(node)?;
            let known: Vec<&str> = RefusalCode::ALL.iter().map(|code| code.name()).collect();
            RefusalCode::named(&name)
                .ok_or_else(|| LoadError::unknown(node, "refusal code", &name, &known))
        };
        Ok(Self {
            condition: reading::required(block, "condition")?,
            message: reading::required(block, "error_message")?,
            code: block
                .get("code")
                .map(code)
                .transpose()?
                .unwrap_or(RefusalCode::NotEquivalent),
            unless_assumed: block
                .get("unless_assumed")
                .map(reading::string)
                .transpose()?
                .as_deref()
                .map(Assumption::named),
        })
    }
}

impl<'c> Action<'c> {
    fn read(item: Node<'c>) -> Option<Loaded<Self>> {
        match (item.kind(), item.name()) {
            (Kind::Argument, "replace") => Some(Ok(Self::ReplaceExpression(item.value()))),
            (Kind::Block, "replace") => Some(Ok(Self::ReplaceItems(item))),
            (Kind::Block, name) => {
                let operation = operations::ALL
                    .iter()
                    .find(|operation| operation.name == name)?;
                Some(check_arguments(operation, item).map(|()| Self::Run(operation, item)))
            }
            _ => None,
        }
    }

    /// The code that holes are filled into.
    pub fn template(self) -> Node<'c> {
        match self {
            Self::ReplaceExpression(node) | Self::ReplaceItems(node) | Self::Run(_, node) => node,
        }
    }
}

fn check_arguments(operation: &Operation, block: Node<'_>) -> Loaded<()> {
    let mut names: Vec<&str> = operation
        .required
        .iter()
        .chain(operation.optional)
        .copied()
        .collect();
    let [takes_label, takes_body, takes_any] =
        ["label", "body", "*"].map(|special| names.contains(&special));
    names.retain(|name| !matches!(*name, "label" | "body" | "*"));
    names.extend(block.arguments().map(Node::name).filter(|_| takes_any));
    reading::allow(block, &names, if takes_body { &["body"] } else { &[] })?;
    if block.label(0).is_some() && !takes_label {
        return Err(LoadError::at(
            block,
            format!("`{}` takes no label", operation.name),
        ));
    }
    if operation.name == "rename" && block.items().next().is_none() {
        return Err(LoadError::at(block, "`rename` needs `name` or `type`"));
    }
    // A lone word is no reference, so it can only be a name that lacks its quotes.
    let is_word = |value: &Node<'_>| value.kind() == Kind::Variable && hole_name(*value).is_none();
    let names = ["from", "to", "key", "name", "type", "take", "as"]
        .into_iter()
        .filter(|_| !takes_any);
    if let Some(word) = names.filter_map(|name| block.get(name)).find(is_word) {
        return Err(reading::unquoted(word));
    }
    operation.required.iter().try_for_each(|name| match *name {
        "label" => reading::label(block).map(drop),
        "body" | "*" => Ok(()),
        name => reading::required(block, name).map(drop),
    })
}
