//! Finds the matches of all chosen rules in a file, in one walk over its blocks and one over its nodes.

use super::catalogue::RuleSet;
use super::pattern::{hole_name, param_name, unparenthesised};
use super::rule::{Pattern, Rule};
use super::run::{ActiveRule, ModuleScan, Wanted};
use super::selector;
use crate::analysis::Context;
use crate::change::Finding;
use crate::refactor::facts::kind_name;
use crate::refactor::{Memo, Rewrites, Target};
use crate::syntax::{BinaryOp, Expr, Kind, Node};

pub struct Scanner<'c> {
    rules: Vec<ActiveRule<'c>>,
    /// For each kind of node, the expression rules that may match it, with a screen for each pattern.
    by_kind: [Vec<(usize, Vec<Screen<'c>>)>; Kind::COUNT],
}

/// A test that is far cheaper than a pattern, and passes all that the pattern matches.
#[derive(Clone, Copy)]
enum Screen<'c> {
    Calls(&'c str),
    /// A step that follows the attribute of this name.
    Follows(&'c str),
    /// A step that follows a splat, a call or the like.
    FollowsKind(Kind),
    Wraps,
    Open,
}

impl<'c> Screen<'c> {
    fn of(pattern: Node<'c>) -> Self {
        let pattern = unparenthesised(pattern);
        match pattern.target().map(unparenthesised) {
            _ if pattern.kind() == Kind::Call => Self::Calls(pattern.name()),
            _ if pattern.wrapped().is_some() => Self::Wraps,
            Some(target) if param_name(target).is_some() => Self::Open,
            Some(target) if target.kind() == Kind::Attribute => Self::Follows(target.name()),
            Some(target) if matches!(target.modern_kind(), Kind::Splat | Kind::Call) => {
                Self::FollowsKind(target.modern_kind())
            }
            _ => Self::Open,
        }
    }

    fn passes(self, node: Node<'_>) -> bool {
        match self {
            Self::Calls(name) => node.name() == name,
            Self::Follows(name) => node.target().is_some_and(|target| match target.kind() {
                Kind::Attribute => target.name() == name,
                kind => kind != Kind::Variable,
            }),
            Self::FollowsKind(kind) => node
                .target()
                .is_some_and(|target| target.unwrapped().modern_kind() == kind),
            Self::Wraps => node.wrapped().is_some(),
            Self::Open => true,
        }
    }
}

impl<'c> Scanner<'c> {
    pub fn new(chosen: &'c RuleSet) -> Self {
        let rules = chosen.active_rules();
        let mut by_kind: [Vec<_>; Kind::COUNT] = std::array::from_fn(|_| Vec::new());
        for (index, active) in rules.iter().enumerate() {
            let Pattern::Expressions(patterns) = &active.rule.pattern else {
                continue;
            };
            let screens: Vec<Screen<'c>> = patterns.iter().copied().map(Screen::of).collect();
            for &kind in Kind::EXPRESSIONS
                .iter()
                .filter(|kind| may_match(&active.rule, patterns, **kind))
            {
                by_kind[kind as usize].push((index, screens.clone()));
            }
        }
        Self { rules, by_kind }
    }

    /// Whether a rule's moves depend on what has changed since the base.
    pub fn follows_the_base(&self) -> bool {
        self.rules
            .iter()
            .any(|active| active.rule.rewrites(Rewrites::State))
    }

    /// The findings of all the rules in some files of the context's module.
    pub fn scan<'a>(
        &self,
        cx: &Context<'a>,
        roots: &[Node<'a>],
        wanted: Wanted<'_>,
    ) -> Vec<Finding> {
        let scan = ModuleScan {
            cx,
            wanted,
            memo: Memo::default(),
        };
        let mut findings = Vec::new();
        for &root in roots {
            for (rule, node) in self.attempts(root) {
                findings.extend(self.rules[rule].run(&scan, node));
            }
        }
        findings
    }

    /// Each rule, by its position, with each node of a file that it may match.
    fn attempts<'a>(&self, root: Node<'a>) -> Vec<(usize, Node<'a>)> {
        let mut attempts = self.attempts_in_blocks(root);
        for node in root.descendants() {
            for index in self.candidates(node) {
                if self.rules[index].rule.selector.is_everywhere() {
                    attempts.push((index, node));
                }
            }
        }
        for (index, active) in self.rules.iter().enumerate() {
            if active.rule.target() == Target::File {
                attempts.push((index, root));
            }
        }
        attempts
    }

    fn attempts_in_blocks<'a>(&self, root: Node<'a>) -> Vec<(usize, Node<'a>)> {
        let mut attempts = Vec::new();
        // For each rule, the last block that it searched, so that none inside it is searched again.
        let mut searched: Vec<Option<Node<'a>>> = vec![None; self.rules.len()];
        for (block, words) in selector::blocks_in(root) {
            for (index, ActiveRule { rule, .. }) in self.rules.iter().enumerate() {
                let is_selected = rule.selector.selects(&words);
                match rule.target() {
                    Target::Block
                        if is_selected
                            || rule.selector.is_everywhere() && block.kind() == Kind::Block =>
                    {
                        attempts.push((index, block))
                    }
                    Target::Expression
                        if is_selected
                            && !searched[index].is_some_and(|outer| outer.encloses(block)) =>
                    {
                        searched[index] = Some(block);
                        for node in block.descendants() {
                            if self.candidates(node).any(|candidate| candidate == index) {
                                attempts.push((index, node));
                            }
                        }
                    }
                    _ => {}
                }
            }
        }
        attempts
    }

    fn candidates(&self, node: Node<'_>) -> impl Iterator<Item = usize> {
        let rules = self.by_kind[node.kind() as usize].iter();
        rules
            .filter(move |(_, screens)| screens.iter().any(|screen| screen.passes(node)))
            .map(|(index, _)| *index)
    }
}

fn may_match(rule: &Rule<'_>, patterns: &[Node<'_>], kind: Kind) -> bool {
    let is_step = |kind| matches!(kind, Kind::Attribute | Kind::Index | Kind::LegacyIndex);
    let fits = |pattern: Node<'_>| {
        hole_name(pattern).or(param_name(pattern)).is_some()
            || pattern.kind() == kind
            || pattern.kind() == Kind::Splat && kind == Kind::LegacySplat
            || is_step(pattern.kind()) && is_step(kind)
    };
    patterns
        .iter()
        .any(|pattern| fits(unparenthesised(*pattern)))
        && rule.when.is_none_or(|when| allows(when, kind))
}

/// False if a guard rules a kind out, by way of `kind(this) == "..."`.
fn allows(when: Node<'_>, kind: Kind) -> bool {
    match when.unwrapped().expr() {
        Expr::Binary {
            op: BinaryOp::And,
            left,
            right,
        } => allows(left, kind) && allows(right, kind),
        Expr::Binary {
            op: BinaryOp::Or,
            left,
            right,
        } => allows(left, kind) || allows(right, kind),
        Expr::Binary {
            op: BinaryOp::Equal,
            left,
            right,
        } => match (left.call("kind"), right.string()) {
            (Some([subject]), Some(name)) if subject.text() == "this" => kind_name(kind) == name,
            _ => true,
        },
        _ => true,
    }
}
