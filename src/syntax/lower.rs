//! Turns hcl-edit's tree into ours. Only structure and spans are taken from it, never values.

use hcl_edit::Decorated;
use hcl_edit::expr::{
    Expression, ForExpr, FuncCall, Object, ObjectKey, Traversal, TraversalOperator,
};
use hcl_edit::structure::{Block, Body, Structure};
use hcl_edit::template::{Directive, Element, Template};

use super::lex::lex;
use super::node::{Kind, NodeData, TreeBuilder, detail};
use super::parse::{MAX_DEPTH, parse_hcl, too_deep};
use super::shape::BinaryOp;
use super::source::{Dialect, Span, SyntaxError};

pub(super) enum Parsed {
    Body(Body),
    Template(Template),
    Expression {
        expression: Expression,
        offset: usize,
    },
}

type Step = Decorated<TraversalOperator>;

pub(super) struct Lowering<'a> {
    text: &'a str,
    cutouts: &'a [Span],
    /// What hcl-edit's offsets lack.
    offset: usize,
    depth: usize,
    tree: TreeBuilder,
    error: Option<SyntaxError>,
}

impl<'a> Lowering<'a> {
    pub fn new(text: &'a str, cutouts: &'a [Span], depth: usize) -> Self {
        Self {
            text,
            cutouts,
            offset: 0,
            depth,
            tree: TreeBuilder::default(),
            error: None,
        }
    }

    pub fn finish(mut self, parsed: &Parsed) -> Result<Vec<NodeData>, SyntaxError> {
        let whole = Span::new(0, self.text.len());
        match parsed {
            Parsed::Body(body) => self.body(body, whole),
            Parsed::Template(template) => self.node(Kind::Template, whole, |this| {
                this.parts(template.iter(), whole)
            }),
            Parsed::Expression { expression, offset } => {
                self.offset = *offset;
                self.expression(expression);
            }
        }
        self.error.map_or(Ok(self.tree.nodes), Err)
    }

    fn span(&self, item: &impl hcl_edit::Span) -> Span {
        let range = item.span().unwrap_or_default();
        Span::new(range.start + self.offset, range.end + self.offset)
    }

    fn fail(&mut self, error: SyntaxError) {
        self.error.get_or_insert(error);
    }

    fn node(&mut self, kind: Kind, span: Span, children: impl FnOnce(&mut Self)) {
        self.detailed(kind, 0, span, children);
    }

    fn detailed(&mut self, kind: Kind, detail: u8, span: Span, children: impl FnOnce(&mut Self)) {
        self.tree.open(kind, span).detail = detail;
        children(self);
        self.tree.close();
    }

    fn name(&mut self, name: &impl hcl_edit::Span) {
        self.tree.leaf(Kind::Name, self.span(name));
    }

    fn body(&mut self, body: &Body, span: Span) {
        self.node(Kind::Body, span, |this| {
            for structure in body {
                match structure {
                    Structure::Block(block) => this.block(block),
                    Structure::Attribute(argument) => {
                        let span = Span::new(
                            this.span(&argument.key).start,
                            this.span(&argument.value).end,
                        );
                        this.node(Kind::Argument, span, |this| {
                            this.name(&argument.key);
                            this.expression(&argument.value);
                        });
                    }
                }
            }
        });
    }

    fn block(&mut self, block: &Block) {
        let span = self.span(block);
        self.node(Kind::Block, span, |this| {
            this.name(&block.ident);
            let mut head_end = this.span(&block.ident).end;
            for label in &block.labels {
                head_end = this.span(label).end;
                this.tree.leaf(Kind::Label, this.span(label));
            }
            let brace = lex(&this.text[head_end..], Dialect::Hcl).find(|token| token.is("{"));
            this.body(
                &block.body,
                Span::new(head_end + brace.map_or(0, |brace| brace.start), span.end),
            );
        });
    }

    fn expression(&mut self, expression: &Expression) {
        let span = self.span(expression);
        if self.cutouts.contains(&span) {
            return self.cutout(span);
        }
        match expression {
            Expression::Null(_) => self.tree.leaf(Kind::Null, span),
            Expression::Bool(_) => self.tree.leaf(Kind::Bool, span),
            Expression::Number(_) => self.tree.leaf(Kind::Number, span),
            Expression::Variable(_) => self.tree.leaf(Kind::Variable, span),
            Expression::String(_) if self.text[span.range()].starts_with('<') => {
                self.tree.leaf(Kind::Heredoc, span)
            }
            Expression::String(_) => {
                self.forbid_line_break(span);
                self.tree.leaf(Kind::String, span);
            }
            Expression::StringTemplate(template) => self.quoted(template.iter(), span),
            Expression::HeredocTemplate(heredoc) => self.heredoc(&heredoc.template, span),
            Expression::Array(array) => self.all(Kind::Tuple, span, array.iter()),
            Expression::Object(object) => self.object(object, span),
            Expression::Parenthesis(inner) => self.all(Kind::Parentheses, span, [inner.inner()]),
            Expression::UnaryOp(unary) => self.all(Kind::Unary, span, [&unary.expr]),
            Expression::Conditional(choice) => {
                self.all(
                    Kind::Conditional,
                    span,
                    [&choice.cond_expr, &choice.true_expr, &choice.false_expr],
                );
            }
            Expression::BinaryOp(binary) => {
                let op = BinaryOp::from_symbol(binary.operator.as_str()).map_or(0, |op| op as u8);
                self.detailed(Kind::Binary, op, span, |this| {
                    this.expression(&binary.lhs_expr);
                    this.expression(&binary.rhs_expr);
                });
            }
            Expression::FuncCall(call) => self.call(call, span),
            Expression::ForExpr(for_expr) => self.for_expr(for_expr, span),
            Expression::Traversal(traversal) => self.traversal(traversal),
        }
    }

    fn all<'e>(
        &mut self,
        kind: Kind,
        span: Span,
        children: impl IntoIterator<Item = &'e Expression>,
    ) {
        self.node(kind, span, |this| {
            children
                .into_iter()
                .for_each(|child| this.expression(child))
        });
    }

    fn cutout(&mut self, span: Span) {
        let shift = span.start as u32;
        match parse_hcl(
            &self.text[span.range()],
            Dialect::Expression,
            self.depth + self.tree.depth(),
        ) {
            Ok(nodes) => self.tree.graft(nodes, |node| {
                (node.start, node.end) = (node.start + shift, node.end + shift)
            }),
            Err(error) => self.fail(SyntaxError::at(
                span.start + error.span.start,
                error.message,
            )),
        }
    }

    fn forbid_line_break(&mut self, span: Span) {
        if let Some(at) = self.text[span.range()].find('\n') {
            self.fail(SyntaxError::at(
                span.start + at,
                "a quoted string must end on its line",
            ));
        }
    }

    fn object(&mut self, object: &Object, span: Span) {
        self.node(Kind::Object, span, |this| {
            for (key, value) in object {
                let key_span = this.span(key);
                this.node(
                    Kind::Entry,
                    Span::new(key_span.start, this.span(value.expr()).end),
                    |this| {
                        match key {
                            _ if super::is_identifier(&this.text[key_span.range()]) => {
                                this.name(key)
                            }
                            ObjectKey::Ident(_) => this.cutout(key_span),
                            ObjectKey::Expression(key) => this.expression(key),
                        }
                        this.expression(value.expr());
                    },
                );
            }
        });
    }

    fn call(&mut self, call: &FuncCall, span: Span) {
        let expands = if call.args.expand_final() {
            detail::EXPANDS_LAST
        } else {
            0
        };
        let name_end = match call.name.namespace[..] {
            [] => span.start + call.name.name.len(),
            _ => self.span(&call.name.name).end,
        };
        self.detailed(Kind::Call, expands, span, |this| {
            this.tree.leaf(Kind::Name, Span::new(span.start, name_end));
            call.args
                .iter()
                .for_each(|argument| this.expression(argument));
        });
    }

    fn for_expr(&mut self, for_expr: &ForExpr, span: Span) {
        let makes_object = if for_expr.key_expr.is_some() {
            detail::MAKES_OBJECT
        } else {
            0
        };
        let groups = if for_expr.grouping { detail::GROUPS } else { 0 };
        self.detailed(Kind::For, makes_object | groups, span, |this| {
            for_expr
                .intro
                .key_var
                .iter()
                .chain([&for_expr.intro.value_var])
                .for_each(|name| this.name(name));
            this.expression(&for_expr.intro.collection_expr);
            let condition = for_expr.cond.as_ref().map(|condition| &condition.expr);
            for part in for_expr
                .key_expr
                .iter()
                .chain([&for_expr.value_expr])
                .chain(condition)
            {
                this.expression(part);
            }
        });
    }

    fn traversal(&mut self, traversal: &Traversal) {
        let root = self.span(&traversal.expr);
        if self.depth + self.tree.depth() + traversal.operators.len() > MAX_DEPTH {
            return self.fail(too_deep(root.start));
        }
        self.steps(root.start, &traversal.operators, |this| {
            match &traversal.expr {
                // The null provider's aliases are written `null.alias`.
                Expression::Null(_) => this.tree.leaf(Kind::Variable, root),
                Expression::Number(_) if this.text[root.end..].starts_with(".e") => {
                    this.fail(SyntaxError::at(root.end, "a number has no attributes"));
                }
                other => this.expression(other),
            }
        });
    }

    /// Nests a flat list of steps, binding to each splat the steps that apply to its elements.
    fn steps(&mut self, start: usize, steps: &[Step], root: impl FnOnce(&mut Self)) {
        let mut groups = Vec::new();
        let mut rest = steps;
        while let Some((step, after)) = rest.split_first() {
            let is_dotted = |step: &&Step| {
                matches!(
                    step.value(),
                    TraversalOperator::GetAttr(_) | TraversalOperator::LegacyIndex(_)
                )
            };
            let (kind, bound) = match step.value() {
                TraversalOperator::FullSplat(_) => (Kind::Splat, after.len()),
                TraversalOperator::AttrSplat(_) => (
                    Kind::LegacySplat,
                    after.iter().take_while(is_dotted).count(),
                ),
                TraversalOperator::GetAttr(_) => (Kind::Attribute, 0),
                TraversalOperator::Index(_) => (Kind::Index, 0),
                TraversalOperator::LegacyIndex(_) => (Kind::LegacyIndex, 0),
            };
            groups.push((kind, step, &after[..bound]));
            rest = &after[bound..];
        }
        for &(kind, step, bound) in groups.iter().rev() {
            self.tree.open(
                kind,
                Span::new(start, self.span(bound.last().unwrap_or(step)).end),
            );
        }
        root(self);
        for (_, step, bound) in groups {
            self.step(step, bound);
            self.tree.close();
        }
    }

    fn step(&mut self, step: &Step, bound: &[Step]) {
        let span = self.span(step);
        match step.value() {
            TraversalOperator::GetAttr(name) => self
                .tree
                .leaf(Kind::Name, Span::new(span.end - name.len(), span.end)),
            TraversalOperator::Index(key) => self.expression(key),
            TraversalOperator::LegacyIndex(_) => {
                let start = self.text[..span.end]
                    .trim_end_matches(|digit: char| digit.is_ascii_digit())
                    .len();
                self.tree.leaf(Kind::Number, Span::new(start, span.end));
            }
            TraversalOperator::FullSplat(_) | TraversalOperator::AttrSplat(_) => {
                self.steps(span.start, bound, |this| {
                    this.tree.leaf(Kind::SplatElement, span)
                });
            }
        }
    }

    fn quoted<'e>(&mut self, elements: impl Iterator<Item = &'e Element>, span: Span) {
        let first = self.tree.nodes.len();
        self.node(Kind::Template, span, |this| {
            this.parts(elements, Span::new(span.start + 1, span.end - 1))
        });
        let own_text = |node: &&NodeData| node.kind == Kind::Text && node.parent as usize == first;
        let spans = self.tree.nodes[first..].iter().filter(own_text);
        let mut spans = spans.map(|node| Span::new(node.start as usize, node.end as usize));
        if let Some(broken) = spans.find(|span| self.text[span.range()].contains('\n')) {
            self.forbid_line_break(broken);
        }
    }

    fn heredoc(&mut self, template: &Template, span: Span) {
        let text = &self.text[span.range()];
        let after_break = |at: Option<usize>| span.start + at.map_or(0, |at| at + 1);
        let content = Span::new(after_break(text.find('\n')), after_break(text.rfind('\n')));
        self.node(Kind::Heredoc, span, |this| {
            this.parts(template.iter(), content)
        });
    }

    /// Literal text is whatever lies between the other elements.
    fn parts<'e>(&mut self, elements: impl Iterator<Item = &'e Element>, content: Span) {
        let mut at = content.start;
        for element in elements.filter(|element| !element.is_literal()) {
            let span = self.span(element);
            self.literal_text(at, span.start);
            match element {
                Element::Interpolation(inner) => self.all(Kind::Interpolation, span, [&inner.expr]),
                Element::Directive(directive) => self.directive(directive, span),
                Element::Literal(_) => {}
            }
            at = span.end;
        }
        self.literal_text(at, content.end);
    }

    fn literal_text(&mut self, start: usize, end: usize) {
        if start < end {
            self.tree.leaf(Kind::Text, Span::new(start, end));
        }
    }

    fn directive(&mut self, directive: &Directive, span: Span) {
        match directive {
            Directive::If(choice) => self.node(Kind::IfDirective, span, |this| {
                this.expression(&choice.if_expr.cond_expr);
                this.branch(&choice.if_expr.template);
                choice
                    .else_expr
                    .iter()
                    .for_each(|otherwise| this.branch(&otherwise.template));
            }),
            Directive::For(repeat) => self.node(Kind::ForDirective, span, |this| {
                let head = &repeat.for_expr;
                head.key_var
                    .iter()
                    .chain([&head.value_var])
                    .for_each(|name| this.name(name));
                this.expression(&head.collection_expr);
                this.branch(&head.template);
            }),
        }
    }

    fn branch(&mut self, template: &Template) {
        let span = self.span(template);
        self.node(Kind::Parts, span, |this| this.parts(template.iter(), span));
    }
}
