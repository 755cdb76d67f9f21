//! Runs one rule on one match, from its guards to its finding.

use std::sync::Arc;

use super::guard::Match;
use super::pattern::{Captures, Matcher, Params, unparenthesised};
use super::rule::{Action, Pattern, Requirement, Rule};
use super::{instances, selector};
use crate::analysis::Context;
use crate::analysis::nested_blocks::{counterparts, items_named};
use crate::change::{Draft, Finding, Fix, Refusal, RefusalCode};
use crate::model::{self, Symbol};
use crate::refactor::{Argument, Memo, Operation, Request, Rewrites, Target};
use crate::syntax::{Kind, Location, Node, Span};

/// A rule of a chosen codemod.
pub(super) struct ActiveRule<'c> {
    pub rule: Rule<'c>,
    pub codemod: &'c str,
    pub description: &'c str,
    pub params: &'c Params,
    /// The author confirms that the codemod's rewrites leave every instance key as it is.
    pub keeps_instances: bool,
    /// The author wants each fix refused that changes anything but addresses.
    pub keeps_the_plan: bool,
}

/// Whether the user wants a codemod's findings at a place.
pub type Wanted<'w> = &'w dyn Fn(&str, &Location) -> bool;

/// One module in one pass.
pub(super) struct ModuleScan<'s, 'a> {
    pub cx: &'s Context<'a>,
    pub wanted: Wanted<'s>,
    pub memo: Memo<'a>,
}

/// What the actions of a rule and of its `also` rules share.
struct Run<'r, 'a> {
    also_matches: &'r dyn Fn(Node<'a>) -> bool,
    memo: &'r Memo<'a>,
    /// The first `require` of an `also` rule that failed.
    objection: Option<Refusal>,
}

impl<'c> Rule<'c> {
    /// The `from` of its `rename_argument`, if it also edits something else. A rule that relabels runs once, on all definitions.
    fn renamed_with_other_edits(&self) -> Option<Node<'c>> {
        let has_other_edits = !self.also.is_empty()
            || self
                .actions
                .iter()
                .any(|action| matches!(action, Action::ReplaceItems(_)));
        if !has_other_edits
            || self
                .actions
                .iter()
                .any(|action| action.rewrites() == Rewrites::Labels)
        {
            return None;
        }
        self.actions.iter().find_map(|action| match action {
            Action::Run(operation, block) if operation.name == "rename_argument" => {
                block.get("from")
            }
            _ => None,
        })
    }
    /// The holes of a match at this node, on top of those of an outer rule.
    fn capture<'a>(
        &self,
        params: &Params,
        node: Node<'a>,
        outer: &Captures<'c, 'a>,
    ) -> Option<Captures<'c, 'a>> {
        match &self.pattern {
            Pattern::None => Some(Matcher::new(params, outer).captures),
            Pattern::Items(pattern) => {
                let mut matcher = Matcher::new(params, outer);
                (node.kind() == Kind::Block && matcher.items(*pattern, node))
                    .then_some(matcher.captures)
            }
            Pattern::Expressions(patterns) => {
                for &pattern in patterns {
                    // A wrapper is looked through, so only a pattern that spells it out may match it.
                    if unparenthesised(pattern).wrapped().is_some() != node.wrapped().is_some() {
                        continue;
                    }
                    let mut matcher = Matcher::new(params, outer);
                    if matcher.expression(pattern, node) {
                        return is_evaluated(node).then_some(matcher.captures);
                    }
                }
                None
            }
        }
    }
}

impl<'c> ActiveRule<'c> {
    /// The match at a node, if the pattern fits and `when` holds.
    fn admit<'m, 'a>(
        &'m self,
        cx: &'m Context<'a>,
        node: Node<'a>,
    ) -> Option<(Match<'m, 'c, 'a>, Draft<'a>)> {
        let captures = self.rule.capture(self.params, node, &Captures::default())?;
        // An override is relabelled with its declaration, so the rule's other edits must not go ahead alone.
        if self
            .rule
            .actions
            .iter()
            .any(|action| action.rewrites() == Rewrites::Labels)
            && Symbol::declared_by(node).is_some()
        {
            definitions_led_by(cx, node)?;
        }
        let found = Match {
            cx,
            params: self.params,
            this: node,
            captures,
        };
        let mut draft = Draft::new(cx.project, found.place());
        draft.keeps_the_plan(self.keeps_the_plan);
        if let Some(when) = self.rule.when
            && !found.holds(&mut draft, when).unwrap_or(false)
        {
            return None;
        }
        Some((found, draft))
    }

    /// The finding at a node, if the rule matches there and has something to do or say.
    pub fn run<'a>(&self, scan: &ModuleScan<'_, 'a>, node: Node<'a>) -> Option<Finding> {
        scan.cx.refill_budget();
        let (found, mut draft) = self.admit(scan.cx, node)?;
        let also_matches = |other| self.matches_block(scan, other);
        let mut run = Run {
            also_matches: &also_matches,
            memo: &scan.memo,
            objection: None,
        };
        let edited = found
            .act(&mut draft, &self.rule, &mut run)
            .and_then(|()| self.act_on_counterparts(&found, &mut draft, &mut run));
        let has_nothing_to_do = edited.is_ok() && draft.is_idle() && !self.rule.only_reports();
        if has_nothing_to_do || !(scan.wanted)(self.codemod, &draft.at) {
            return None;
        }

        let refusal = found
            .require(&mut draft, &self.rule.requirements)
            .err()
            .or(run.objection)
            .or(edited.err());
        let message = match self.rule.message {
            Some(message) => found.message(&mut draft, message),
            None => draft
                .message
                .take()
                .unwrap_or_else(|| self.description.to_owned()),
        };
        Some(Finding {
            codemod: self.codemod.to_owned(),
            rule: self.rule.block.label(0).unwrap_or_default().to_owned(),
            at: draft.at.clone(),
            message,
            outcome: match refusal {
                Some(refusal) => Err(refusal),
                None => self.finish(scan.cx, draft),
            },
        })
    }

    /// `rename_argument` changes all the blocks of one name, so the rule's other edits have to reach them too.
    fn act_on_counterparts<'a>(
        &self,
        found: &Match<'_, 'c, 'a>,
        draft: &mut Draft<'a>,
        run: &mut Run<'_, 'a>,
    ) -> Result<(), Refusal> {
        let Some(renamed) = self.rule.renamed_with_other_edits() else {
            return Ok(());
        };
        if draft.is_idle() {
            return Ok(());
        }
        let name = found.fill(draft, renamed)?;
        for block in counterparts(found.cx.module, found.this) {
            let is_renamed = items_named(block, name.trim_matches('"')).first().copied();
            let Some(item) = is_renamed.filter(|_| block != found.this) else {
                continue;
            };
            let Some((other, _)) = self.admit(found.cx, block) else {
                let reason = format!(
                    "{name} would be renamed here too, where the rest of the rule does not apply"
                );
                return Err(Refusal::new(
                    RefusalCode::NotEquivalent,
                    reason,
                    "make this change by hand",
                )
                .at(item, "not matched"));
            };
            other.require(draft, &self.rule.requirements)?;
            other.act(draft, &self.rule, run)?;
        }
        Ok(())
    }

    fn finish<'a>(&self, cx: &Context<'a>, mut draft: Draft<'a>) -> Result<Arc<Fix>, Refusal> {
        if self.rule.only_reports() {
            let remedy = format!(
                "change it by hand, or silence this with `# tfrefit-ignore: {}`",
                self.codemod
            );
            return Err(Refusal::new(
                RefusalCode::NeedsDecision,
                "this rule has no fix",
                remedy,
            ));
        }
        if !self.keeps_instances && self.rule.rewrites(Rewrites::Values) {
            instances::compare(cx, &mut draft)?;
        }
        draft.finish(cx)
    }

    /// Whether the rule would act on another block, in any module.
    fn matches_block<'a>(&self, scan: &ModuleScan<'_, 'a>, block: Node<'a>) -> bool {
        if !self.rule.selector.selects_block(block) {
            return false;
        }
        let project = scan.cx.project;
        let cx = match project.module_of(block.file().path()) {
            Some(module) if module.folder != scan.cx.module.folder => {
                &Context::new(project, module)
            }
            _ => scan.cx,
        };
        let Some((found, mut draft)) = self.admit(cx, block) else {
            return false;
        };
        (scan.wanted)(self.codemod, &draft.at)
            && found.require(&mut draft, &self.rule.requirements).is_ok()
    }
}

/// Whether a node is an expression of its own, in a place where Terraform evaluates it.
fn is_evaluated(node: Node<'_>) -> bool {
    node.kind() != Kind::Parentheses && !node.is_json() && !model::is_static(node)
}

/// A declaration with its twin and its overrides. `None` for any other node, those two included.
fn definitions_led_by<'a>(cx: &Context<'a>, node: Node<'a>) -> Option<&'a [Node<'a>]> {
    let definitions = cx.module.definitions(Symbol::declared_by(node)?);
    (definitions.first() == Some(&node)).then_some(definitions)
}

/// A block is pointed at by its header, a local by its name, and a file by its start.
fn heading(node: Node<'_>) -> Location {
    match node.kind() {
        Kind::Body => node.file().locate(Span::at(0)),
        Kind::Argument if Symbol::declared_by(node).is_none() => node.location(),
        _ => node.heading(),
    }
}

impl<'c, 'a> Match<'_, 'c, 'a> {
    fn require(
        &self,
        draft: &mut Draft<'a>,
        requirements: &[Requirement<'c>],
    ) -> Result<(), Refusal> {
        for requirement in requirements {
            if self.holds(draft, requirement.condition)? {
                continue;
            }
            let reason = self.message(draft, requirement.message);
            let granted = &self.cx.project.settings.assumptions;
            let remedy = match &requirement.unless_assumed {
                Some(name) if granted.contains(name) => {
                    draft.assume(name.clone(), reason);
                    continue;
                }
                Some(name) => format!("if that is no concern, pass --assume {name}"),
                None => "change it by hand, and run again".to_owned(),
            };
            return Err(Refusal::new(requirement.code, reason, remedy));
        }
        Ok(())
    }

    /// Makes the edits of a rule, those of its `also` rules first.
    fn act(
        &self,
        draft: &mut Draft<'a>,
        rule: &Rule<'c>,
        run: &mut Run<'_, 'a>,
    ) -> Result<(), Refusal> {
        let mut edited = Vec::new();
        for also in &rule.also {
            for node in self.candidates(rule, also) {
                if let Some(captures) = also.capture(self.params, node, &self.captures) {
                    let found = Match {
                        this: node,
                        captures,
                        ..*self
                    };
                    found.act_also(draft, also, run, &mut edited)?;
                }
            }
        }
        let pattern = match rule.pattern {
            Pattern::Items(pattern) => Some(pattern),
            Pattern::None | Pattern::Expressions(_) => None,
        };
        for action in &rule.actions {
            match *action {
                Action::ReplaceExpression(template) => self.replace_expression(draft, template)?,
                Action::ReplaceItems(template) => {
                    self.replace_items(draft, pattern, template, self.this)?
                }
                Action::Run(operation, block) => self.operate(draft, operation, block, run)?,
            }
        }
        Ok(())
    }

    /// Runs an `also` rule on this match, unless an earlier one has `edited` the same items.
    fn act_also(
        &self,
        draft: &mut Draft<'a>,
        also: &Rule<'c>,
        run: &mut Run<'_, 'a>,
        edited: &mut Vec<Node<'a>>,
    ) -> Result<(), Refusal> {
        let items: Vec<Node<'a>> = self.captures.items.iter().map(|(_, item)| *item).collect();
        let edits = !also.actions.is_empty();
        if edits && (draft.is_replaced(self.this) || items.iter().any(|item| edited.contains(item)))
        {
            return Ok(());
        }
        if let Some(when) = also.when
            && !self.holds(draft, when)?
        {
            return Ok(());
        }
        if let Err(refusal) = self.require(draft, &also.requirements) {
            run.objection
                .get_or_insert(refusal.located(self.place(), "here"));
        }
        self.act(draft, also, run)?;
        if edits {
            edited.extend(items);
        }
        Ok(())
    }

    /// Where the finding points: at the first item that the pattern matched, or else at the match.
    fn place(&self) -> Location {
        match self.captures.items.first() {
            Some((_, item)) => heading(*item),
            None => heading(self.this),
        }
    }

    /// Where an `also` rule may match, inner code ahead of the code around it.
    fn candidates(&self, rule: &Rule<'c>, also: &Rule<'c>) -> Vec<Node<'a>> {
        let mut blocks = Vec::new();
        let definitions = definitions_led_by(self.cx, self.this)
            .filter(|_| rule.renamed_with_other_edits().is_none());
        for &definition in definitions.unwrap_or(&[self.this]) {
            if also.selector.is_everywhere() {
                blocks.push(definition);
            }
            for (block, words) in selector::blocks_in(definition) {
                if also.selector.selects(&words) {
                    blocks.push(block);
                }
            }
        }
        if also.target() != Target::Expression {
            return blocks;
        }
        blocks
            .iter()
            .flat_map(|block| block.descendants().rev())
            .filter(|node| node.kind().is_expression())
            .collect()
    }

    fn operate(
        &self,
        draft: &mut Draft<'a>,
        operation: &Operation,
        block: Node<'c>,
        run: &Run<'_, 'a>,
    ) -> Result<(), Refusal> {
        let mut arguments = Vec::new();
        for argument in block.arguments() {
            let capture = self
                .filler(draft, argument.value())?
                .and_then(|term| term.node());
            let argument = Argument {
                name: argument.name().to_owned(),
                code: self.fill(draft, argument.value())?,
                capture,
            };
            if let Some(parameter) = operation.parameter(&argument.name)
                && let Err(problem) = parameter.check(&argument)
            {
                let reason = format!("{problem}, which is not what the codemod gives it here");
                return Err(Refusal::new(
                    RefusalCode::InvalidResult,
                    reason,
                    "correct the codemod",
                ));
            }
            arguments.push(argument);
        }
        let body = match block.blocks("body").next() {
            Some(body) => Some(self.fill_items(draft, body)?),
            None => None,
        };
        let request = Request {
            target: self.this,
            label: block.label(0).map(str::to_owned),
            arguments,
            body,
            also_matches: run.also_matches,
            memo: run.memo,
        };
        (operation.run)(self.cx, draft, &request)
    }
}
