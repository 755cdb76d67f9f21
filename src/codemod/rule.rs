//! A rule as it is written: where it looks, what it matches, its guards and its operations.

use super::fill::is_filled;
use super::reading::{self, LoadError, Loaded};
use super::selector::Selector;
use crate::change::{RefusalCode, layout, or_list};
use crate::model::Assumption;
use crate::refactor::{
    Argument, Need, Operation, Parameter, ParameterKind, Rewrites, Target, operations,
};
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
        if root.is_some() {
            blocks.push("also");
        }
        blocks.extend(operations::ALL.iter().map(|operation| operation.name));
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

    /// Whether one of its actions, or of those of its `also` rules, rewrites in this way.
    pub fn rewrites(&self, wanted: Rewrites) -> bool {
        self.actions
            .iter()
            .any(|action| action.rewrites() == wanted)
            || self.also.iter().any(|also| also.rewrites(wanted))
    }

    fn check_targets(&self) -> Loaded<()> {
        for action in &self.actions {
            match *action {
                Action::ReplaceExpression(code) => {
                    self.check_target(code.parent().unwrap_or(code), Target::Expression)?
                }
                Action::ReplaceItems(block) => self.check_target(block, Target::Block)?,
                Action::Run(operation, block) => self.check_target(block, operation.target)?,
            }
        }
        for also in &self.also {
            self.check_target(also.block, Target::Block)?;
        }
        Ok(())
    }

    /// Checks that the rule matches what one of its items needs.
    fn check_target(&self, item: Node<'_>, wanted: Target) -> Loaded<()> {
        if wanted == self.target() {
            return Ok(());
        }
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
        Ok(Self {
            condition: reading::required(block, "condition")?,
            message: reading::required(block, "error_message")?,
            code: block
                .get("code")
                .map(refusal_code)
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

    pub fn rewrites(self) -> Rewrites {
        match self {
            Self::ReplaceExpression(_) | Self::ReplaceItems(_) => Rewrites::Values,
            Self::Run(operation, _) => operation.rewrites,
        }
    }
}

/// Checks what a rule gives an operation, as far as that is known before its holes are filled.
fn check_arguments(operation: &Operation, block: Node<'_>) -> Loaded<()> {
    let arguments = operation
        .parameters
        .iter()
        .filter(|parameter| parameter.is_argument());
    let mut names: Vec<&str> = arguments.map(|parameter| parameter.name).collect();
    if operation.takes(ParameterKind::AnyName) {
        names.extend(block.arguments().map(Node::name));
    }
    let blocks: &[&str] = if operation.takes(ParameterKind::Body) {
        &["body"]
    } else {
        &[]
    };
    reading::allow(block, &names, blocks)?;
    if block.label(0).is_some() && !operation.takes(ParameterKind::Label) {
        return Err(LoadError::at(
            block,
            format!("`{}` takes no label", operation.name),
        ));
    }
    for argument in block.arguments() {
        if let Some(parameter) = operation.parameter(argument.name()) {
            check_constant(parameter, argument.value())?;
        }
    }
    check_needs(operation, block)
}

fn check_constant(parameter: &Parameter, value: Node<'_>) -> Loaded<()> {
    if is_filled(value) {
        return Ok(());
    }
    // A lone word is no reference, so it can only be a name that lacks its quotes.
    if parameter.kind == ParameterKind::Text && value.kind() == Kind::Variable {
        return Err(reading::unquoted(value));
    }
    let argument = Argument {
        name: parameter.name.to_owned(),
        code: layout::code_of(value),
        capture: None,
    };
    parameter
        .check(&argument)
        .map_err(|message| LoadError::at(value, message))
}

fn check_needs(operation: &Operation, block: Node<'_>) -> Loaded<()> {
    let mut alternatives = Vec::new();
    for parameter in operation.parameters {
        match parameter.need {
            Need::Required if parameter.kind == ParameterKind::Label => {
                reading::label(block)?;
            }
            Need::Required => {
                reading::required(block, parameter.name)?;
            }
            Need::OneOf => alternatives.push(parameter.name),
            Need::Optional => {}
        }
    }
    if alternatives.is_empty()
        || alternatives
            .iter()
            .any(|name| block.argument(name).is_some())
    {
        return Ok(());
    }
    let names = or_list(alternatives.iter().map(|name| format!("`{name}`")));
    Err(LoadError::at(
        block,
        format!("`{}` needs {names}", operation.name),
    ))
}

fn refusal_code(node: Node<'_>) -> Loaded<RefusalCode> {
    let name = reading::string(node)?;
    let known: Vec<&str> = RefusalCode::ALL.iter().map(|code| code.name()).collect();
    RefusalCode::named(&name).ok_or_else(|| LoadError::unknown(node, "refusal code", &name, &known))
}
