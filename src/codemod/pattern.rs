//! Matches a pattern against code, and captures its holes.

use crate::analysis::is_same_code;
use crate::eval::{self, Value};
use crate::model::{Symbol, binder_of};
use crate::refactor::GuardValue;
use crate::syntax::{Expr, Kind, Node};

pub(super) type Params = [(String, Value)];

#[derive(Clone)]
pub(super) enum Capture<'a> {
    Value(GuardValue<'a>),
    /// The steps of a splat from after `start` to the end of `end`.
    Steps {
        start: Node<'a>,
        end: Node<'a>,
    },
}

#[derive(Clone, Default)]
pub(super) struct Captures<'c, 'a> {
    holes: Vec<(&'c str, Capture<'a>)>,
    /// Each loop variable of the pattern, with the one that it stands for.
    pub loops: Vec<(Node<'c>, Node<'a>)>,
    /// Each item of a `match` block at any depth, with the item that it matched.
    pub items: Vec<(Node<'c>, Node<'a>)>,
}

pub(super) fn hole_name(node: Node<'_>) -> Option<&str> {
    (node.kind() == Kind::Variable && node.text().starts_with('_')).then(|| node.text())
}

pub(super) fn param_name(node: Node<'_>) -> Option<&str> {
    match node.expr() {
        Expr::Attribute { target, name }
            if target.kind() == Kind::Variable && target.text() == "param" =>
        {
            Some(name)
        }
        _ => None,
    }
}

pub(super) fn param<'p>(params: &'p Params, node: Node<'_>) -> Option<&'p Value> {
    let name = param_name(node)?;
    params
        .iter()
        .find(|(own, _)| own == name)
        .map(|(_, value)| value)
}

pub(super) fn unparenthesised(node: Node<'_>) -> Node<'_> {
    match node.wrapped() {
        Some(inner) if node.kind() == Kind::Parentheses => unparenthesised(inner),
        _ => node,
    }
}

/// Whether a node is only the start of a reference, such as `var` or `data.aws_ami`, and so no value.
fn is_fragment(node: Node<'_>) -> bool {
    let root = node.traversal_root();
    if root.kind() != Kind::Variable || node.target().and_then(Node::target).is_some() {
        return false;
    }
    let is_short = match Symbol::starting_at(root) {
        Some((_, whole)) => whole != node && whole.encloses(node),
        None => {
            root == node
                && matches!(
                    root.name(),
                    "count" | "each" | "path" | "terraform" | "tofu"
                )
        }
    };
    is_short && binder_of(root).is_none()
}

impl<'c, 'a> Captures<'c, 'a> {
    pub fn get(&self, hole: &str) -> Option<&Capture<'a>> {
        self.holes
            .iter()
            .find(|(name, _)| *name == hole)
            .map(|(_, capture)| capture)
    }

    /// All the code that the holes hold.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        self.holes
            .iter()
            .flat_map(|(_, capture)| match capture {
                Capture::Value(GuardValue::Code(node)) | Capture::Steps { end: node, .. } => {
                    std::slice::from_ref(node)
                }
                Capture::Value(GuardValue::Pieces(nodes)) => nodes,
                Capture::Value(_) => &[],
            })
            .copied()
    }

    /// Gives a hole its capture. A hole that has one already matches only the same code again.
    fn bind(&mut self, hole: &'c str, capture: Capture<'a>) -> bool {
        if hole == "_" {
            return true;
        }
        let Some(earlier) = self.get(hole) else {
            self.holes.push((hole, capture));
            return true;
        };
        match (earlier, &capture) {
            (Capture::Value(GuardValue::Code(a)), Capture::Value(GuardValue::Code(b)))
            | (Capture::Steps { end: a, .. }, Capture::Steps { end: b, .. }) => {
                is_same_code(*a, *b)
            }
            (Capture::Value(GuardValue::Pieces(a)), Capture::Value(GuardValue::Pieces(b))) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same_code(*a, *b))
            }
            (Capture::Value(a), Capture::Value(b)) => a.text().is_some() && a.text() == b.text(),
            _ => false,
        }
    }
}

pub(super) struct Matcher<'m, 'c, 'a> {
    pub params: &'m Params,
    pub captures: Captures<'c, 'a>,
}

impl<'m, 'c, 'a> Matcher<'m, 'c, 'a> {
    /// A matcher that starts with the holes of an outer rule.
    pub fn new(params: &'m Params, outer: &Captures<'c, 'a>) -> Self {
        let mut captures = outer.clone();
        captures.items.clear();
        Self { params, captures }
    }
    /// Whether a block holds every item of a pattern.
    pub fn items(&mut self, pattern: Node<'c>, block: Node<'a>) -> bool {
        pattern.items().all(|wanted| self.take_item(wanted, block))
    }

    /// Matches an item of a pattern with the first item of a block that fits and is not taken.
    fn take_item(&mut self, wanted: Node<'c>, block: Node<'a>) -> bool {
        for item in block.items() {
            if item.kind() != wanted.kind() || item.name() != wanted.name() {
                continue;
            }
            if self.captures.items.iter().any(|(_, taken)| *taken == item) {
                continue;
            }
            let before = self.captures.clone();
            self.captures.items.push((wanted, item));
            let is_match = match wanted.kind() {
                Kind::Block => {
                    wanted
                        .labels()
                        .map(Node::name)
                        .eq(item.labels().map(Node::name))
                        && self.items(wanted, item)
                }
                _ => self.expression(wanted.value(), item.value()),
            };
            if is_match {
                return true;
            }
            self.captures = before;
        }
        false
    }

    pub fn expression(&mut self, pattern: Node<'c>, code: Node<'a>) -> bool {
        let pattern = unparenthesised(pattern);
        if let Some(hole) = hole_name(pattern) {
            return !is_fragment(code)
                && self
                    .captures
                    .bind(hole, Capture::Value(GuardValue::Code(code)));
        }
        if let Some(inner) = pattern.wrapped() {
            return unparenthesised(code)
                .wrapped()
                .is_some_and(|wrapped| self.expression(inner, wrapped));
        }
        let code = code.unwrapped();
        if let Some(value) = param(self.params, pattern) {
            return eval::constant(code)
                .is_ok_and(|own| eval::convert(&own, &value.ty()).is_ok_and(|own| own == *value));
        }
        // An older spelling in a pattern asks for just that spelling.
        if pattern.kind() != pattern.modern_kind() && pattern.kind() != code.kind() {
            return false;
        }
        match (pattern.expr(), code.expr()) {
            (Expr::Variable(wanted), Expr::Variable(name)) => {
                match (binder_of(pattern), binder_of(code)) {
                    (None, None) => wanted == name,
                    (Some(ours), Some(theirs)) => {
                        self.captures.loops.contains(&(ours.name, theirs.name))
                    }
                    _ => false,
                }
            }
            (Expr::Attribute { target, name }, _) => {
                code.step_name().is_some_and(|own| own == name)
                    && code
                        .target()
                        .is_some_and(|own| self.expression(target, own))
            }
            (Expr::Index { target, key }, Expr::Attribute { target: own, name }) => {
                self.expression(target, own) && self.key(key, name)
            }
            (
                Expr::Splat { source, each },
                Expr::Splat {
                    source: own,
                    each: steps,
                },
            ) => self.expression(source, own) && self.splat_steps(each, steps),
            (
                Expr::Call {
                    name, expands_last, ..
                },
                Expr::Call {
                    name: own,
                    expands_last: expands,
                    ..
                },
            ) => name == own && self.arguments(pattern, code, expands_last, expands),
            (Expr::Unary { op, .. }, Expr::Unary { op: own, .. }) if op != own => false,
            (Expr::Binary { op, .. }, Expr::Binary { op: own, .. }) if op != own => false,
            (Expr::For(ours), Expr::For(theirs))
                if (ours.groups, ours.key.is_some()) != (theirs.groups, theirs.key.is_some()) =>
            {
                false
            }
            _ => pattern.modern_kind() == code.modern_kind() && self.parts(pattern, code),
        }
    }

    fn parts(&mut self, pattern: Node<'c>, code: Node<'a>) -> bool {
        match pattern.kind() {
            Kind::Null | Kind::Bool | Kind::Number | Kind::String | Kind::SplatElement => {
                pattern.same_code(code)
            }
            Kind::Text => pattern.template_text() == code.template_text(),
            Kind::Heredoc if pattern.child(0).is_none() => pattern.same_code(code),
            Kind::Name => {
                self.captures.loops.push((pattern, code));
                true
            }
            _ if pattern.children().count() != code.children().count() => false,
            Kind::Object => self.entries(pattern, code),
            _ => pattern
                .children()
                .zip(code.children())
                .all(|(wanted, own)| self.expression(wanted, own)),
        }
    }

    /// An entry whose key is written out matches wherever it stands. Others match by position.
    fn entries(&mut self, pattern: Node<'c>, object: Node<'a>) -> bool {
        for (wanted, same_place) in pattern.children().zip(object.children()) {
            let entry = match wanted.key() {
                Some(key) => object.entry(&key),
                None if self.computed_key(wanted, same_place) => Some(same_place),
                None => None,
            };
            let Some(entry) = entry else {
                return false;
            };
            if !self.expression(wanted.value(), entry.value()) {
                return false;
            }
        }
        true
    }

    fn computed_key(&mut self, pattern: Node<'c>, entry: Node<'a>) -> bool {
        let (Some(wanted), Some(own)) = (pattern.child(0), entry.child(0)) else {
            return false;
        };
        match own.kind() {
            Kind::Name => self.key(wanted, own.name()),
            _ => self.expression(wanted, own),
        }
    }

    /// Matches a key that the code writes as a bare name.
    fn key(&mut self, pattern: Node<'c>, name: &str) -> bool {
        let pattern = unparenthesised(pattern);
        match (hole_name(pattern), param(self.params, pattern)) {
            (Some(hole), _) => self
                .captures
                .bind(hole, Capture::Value(GuardValue::Value(name.into()))),
            (_, Some(value)) => value.as_str() == Some(name),
            _ => pattern.string().is_some_and(|key| key == name),
        }
    }

    /// A hole in the last step takes all the steps that are left.
    fn splat_steps(&mut self, pattern: Node<'c>, steps: Node<'a>) -> bool {
        let length =
            |node: Node<'_>| std::iter::successors(node.target(), |node| node.target()).count();
        let surplus = length(steps).saturating_sub(length(pattern));
        let Expr::Index { target, key } = pattern.expr() else {
            return self.expression(pattern, steps);
        };
        let start = std::iter::successors(Some(steps), |node| node.target()).nth(surplus + 1);
        match (hole_name(key), start) {
            (Some(hole), Some(start)) if surplus > 0 => {
                self.expression(target, start)
                    && self
                        .captures
                        .bind(hole, Capture::Steps { start, end: steps })
            }
            _ => self.expression(pattern, steps),
        }
    }

    fn arguments(
        &mut self,
        pattern: Node<'c>,
        call: Node<'a>,
        pattern_expands: bool,
        call_expands: bool,
    ) -> bool {
        let mut wanted: Vec<Node<'c>> = pattern.children().skip(1).collect();
        let mut given: Vec<Node<'a>> = call.children().skip(1).collect();
        if pattern_expands
            && !call_expands
            && given.len() + 1 >= wanted.len()
            && let Some(hole) = wanted.last().copied().and_then(hole_name)
        {
            wanted.pop();
            let pieces = given.split_off(wanted.len());
            if !self
                .captures
                .bind(hole, Capture::Value(GuardValue::Pieces(pieces)))
            {
                return false;
            }
        } else if pattern_expands != call_expands || wanted.len() != given.len() {
            return false;
        }
        wanted
            .into_iter()
            .zip(given)
            .all(|(wanted, given)| self.expression(wanted, given))
    }
}
