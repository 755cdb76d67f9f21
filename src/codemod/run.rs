//! Runs one rule on one match, from its guards to its finding.

use super::guard::Match;
use super::instances;
use super::pattern::{Captures, Matcher, Params};
use super::rule::{Action, Pattern, Requirement, Rule};
use super::selector;
use crate::change::{Draft, Finding, Refusal, RefusalCode};
use crate::model::Symbol;
use crate::refactor::{Argument, Context, Operation, Request};
use crate::syntax::{Kind, Location, Node, Span};

/// A rule of a chosen codemod.
pub(super) struct ActiveRule<'c> {
    pub rule: Rule<'c>,
    pub codemod: &'c str,
    pub description: &'c str,
    pub params: &'c Params,
    /// The author vouches that the codemod's rewrites leave every instance key as it is.
    pub keeps_instances: bool,
}

/// Whether the user wants a codemod's findings at a place.
pub type Wanted<'w> = &'w dyn Fn(&str, &Location) -> bool;

impl<'c> Rule<'c> {
    fn capture<'a>(
        &self,
        params: &Params,
        node: Node<'a>,
        outer: &Captures<'c, 'a>,
    ) -> Option<Captures<'c, 'a>> {
        let attempt = |test: &dyn Fn(&mut Matcher<'_, 'c, 'a>) -> bool| {
            let mut matcher = Matcher {
                params,
                captures: outer.clone(),
            };
            matcher.captures.items.clear();
            test(&mut matcher).then_some(matcher.captures)
        };
        match &self.pattern {
            Pattern::None => attempt(&|_| true),
            Pattern::Items(pattern) => {
                attempt(&|matcher| node.kind() == Kind::Block && matcher.items(*pattern, node))
            }
            Pattern::Expressions(patterns) => {
                // A wrapper is looked through, so only a pattern that spells it out may match it.
                let is_wrapper = |pattern: &Node<'_>| {
                    super::pattern::unparenthesised(*pattern)
                        .wrapped()
                        .is_some()
                };
                let mut fitting = patterns
                    .iter()
                    .filter(|pattern| is_wrapper(pattern) == node.wrapped().is_some());
                let captures = fitting
                    .find_map(|pattern| attempt(&|matcher| matcher.expression(*pattern, node)))?;
                (node.kind() != Kind::Parentheses
                    && !node.is_json()
                    && !crate::model::is_static(node))
                .then_some(captures)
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
        let relabels =
            |action: &Action<'_>| matches!(action, Action::Run(it, _) if it.name == "rename");
        if self.rule.actions.iter().any(relabels) && Symbol::declared_by(node).is_some() {
            definitions_led_by(cx, node)?;
        }
        let mut draft = Draft::new(
            cx.project,
            place(captures.items.first().map_or(node, |(_, item)| *item)),
        );
        let found = Match {
            cx,
            params: self.params,
            this: node,
            captures,
        };
        let is_wanted = self
            .rule
            .when
            .is_none_or(|when| found.holds(&mut draft, when).unwrap_or(false));
        is_wanted.then_some((found, draft))
    }

    pub fn run<'a>(&self, cx: &Context<'a>, node: Node<'a>, wanted: Wanted<'_>) -> Option<Finding> {
        cx.evaluator.refill_budget();
        let (found, mut draft) = self.admit(cx, node)?;
        let also_matches = |other: Node<'a>| {
            let mut is_selected = self.rule.selector.is_everywhere();
            selector::enter(
                other.top_block().unwrap_or(other),
                &mut Vec::new(),
                &mut |block, words| {
                    is_selected |= block == other && self.rule.selector.selects(words);
                },
            );
            let folder = cx
                .project
                .owner(other.file().path())
                .filter(|it| *it != cx.module.folder);
            let elsewhere = folder
                .and_then(|it| cx.project.module(it))
                .map(|it| Context::new(cx.project, it));
            let admitted = self
                .admit(elsewhere.as_ref().unwrap_or(cx), other)
                .filter(|(_, draft)| is_selected && wanted(self.codemod, &draft.at));
            admitted.is_some_and(|(found, mut draft)| {
                found.require(&mut draft, &self.rule.requirements).is_ok()
            })
        };
        let mut objection = None;
        let edited = found.act(&mut draft, &self.rule, &also_matches, &mut objection);
        if edited.is_ok() && draft.is_idle() && !self.rule.only_reports()
            || !wanted(self.codemod, &draft.at)
        {
            return None;
        }
        let required = found.require(&mut draft, &self.rule.requirements);
        let written = self
            .rule
            .message
            .map(|message| found.message(&mut draft, message));
        let message = written
            .or(draft.message.take())
            .unwrap_or_else(|| self.description.to_owned());
        let at = draft.at.clone();
        let outcome = required
            .and(objection.map_or(Ok(()), Err))
            .and(edited)
            .and_then(|()| {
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
                if !self.keeps_instances && writes_values(&self.rule) {
                    instances::compare(cx, &mut draft)?;
                }
                draft.finish(&cx.evaluator)
            });
        Some(Finding {
            codemod: self.codemod.to_owned(),
            rule: self.rule.block.label(0).unwrap_or_default().to_owned(),
            at,
            message,
            outcome,
        })
    }
}

/// Whether a rule puts code of its own where a value was, and so might change one.
fn writes_values(rule: &Rule<'_>) -> bool {
    let is_free = |action: &Action<'_>| !matches!(action, Action::Run(operation, _) if !matches!(operation.name, "set" | "inline"));
    rule.actions.iter().any(is_free) || rule.also.iter().any(writes_values)
}

/// A declaration with its twin and its overrides. `None` for any other node, those two included.
fn definitions_led_by<'a>(cx: &Context<'a>, node: Node<'a>) -> Option<&'a [Node<'a>]> {
    Some(cx.module.definitions(Symbol::declared_by(node)?)).filter(|all| all.first() == Some(&node))
}

/// A block is pointed at by its header, and a local by its name.
fn place(node: Node<'_>) -> Location {
    let head = match node.kind() {
        Kind::Block => node.labels().last().or(node.name_node()),
        Kind::Argument if Symbol::declared_by(node).is_some() => node.name_node(),
        Kind::Body => return node.file().locate(Span::at(0)),
        _ => None,
    };
    head.map_or_else(
        || node.location(),
        |head| {
            node.file().locate(Span::new(
                node.span().start.min(head.span().start),
                head.span().end,
            ))
        },
    )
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

    /// Makes the edits of a rule, those of its `also` rules first. Their first failed `require` is the objection.
    fn act(
        &self,
        draft: &mut Draft<'a>,
        rule: &Rule<'c>,
        also_matches: &dyn Fn(Node<'a>) -> bool,
        objection: &mut Option<Refusal>,
    ) -> Result<(), Refusal> {
        let mut edited: Vec<Node<'a>> = Vec::new();
        for also in &rule.also {
            for node in self.candidates(also) {
                let Some(captures) = also.capture(self.params, node, &self.captures) else {
                    continue;
                };
                let found = Match {
                    this: node,
                    captures,
                    ..*self
                };
                let items = || found.captures.items.iter().map(|(_, item)| *item);
                let is_taken = !also.actions.is_empty()
                    && (items().any(|it| edited.contains(&it)) || draft.is_replaced(node));
                if is_taken
                    || !also
                        .when
                        .map_or(Ok(true), |when| found.holds(draft, when))?
                {
                    continue;
                }
                if let Err(refusal) = found.require(draft, &also.requirements) {
                    objection.get_or_insert(
                        refusal.located(place(items().next().unwrap_or(node)), "here"),
                    );
                }
                found.act(draft, also, also_matches, objection)?;
                edited.extend(items().filter(|_| !also.actions.is_empty()));
            }
        }
        let pattern = if let Pattern::Items(pattern) = rule.pattern {
            Some(pattern)
        } else {
            None
        };
        rule.actions.iter().try_for_each(|action| match *action {
            Action::ReplaceExpression(template) => self.replace_expression(draft, template),
            Action::ReplaceItems(template) => {
                self.replace_items(draft, pattern, template, self.this)
            }
            Action::Run(operation, block) => self.operate(draft, operation, block, also_matches),
        })
    }

    /// Where an `also` rule may match, inner code ahead of the code around it.
    fn candidates(&self, also: &Rule<'c>) -> Vec<Node<'a>> {
        let mut blocks = Vec::new();
        for &definition in definitions_led_by(self.cx, self.this).unwrap_or(&[self.this]) {
            blocks.extend(also.selector.is_everywhere().then_some(definition));
            selector::walk(definition, &mut Vec::new(), &mut |block, words| {
                blocks.extend(also.selector.selects(words).then_some(block))
            });
        }
        match also.pattern {
            Pattern::Expressions(_) => blocks
                .iter()
                .flat_map(|it| it.descendants().rev())
                .filter(|it| it.kind().is_expression())
                .collect(),
            Pattern::None | Pattern::Items(_) => blocks,
        }
    }

    fn operate(
        &self,
        draft: &mut Draft<'a>,
        operation: &Operation,
        block: Node<'c>,
        also_matches: &dyn Fn(Node<'a>) -> bool,
    ) -> Result<(), Refusal> {
        let mut arguments = Vec::new();
        for argument in block.arguments() {
            let capture = self
                .filler(draft, argument.value())?
                .and_then(|term| term.node());
            arguments.push(Argument {
                name: argument.name().to_owned(),
                code: self.fill(draft, argument.value())?,
                capture,
            });
        }
        let body = block
            .blocks("body")
            .next()
            .map(|body| self.fill_items(draft, body))
            .transpose()?;
        let request = Request {
            target: self.this,
            label: block.label(0).map(str::to_owned),
            arguments,
            body,
            also_matches,
        };
        (operation.run)(self.cx, draft, &request)
    }
}
