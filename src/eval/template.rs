//! Templates: interpolation, directives, strip markers and the indentation of `<<-` heredocs.

use rustc_hash::FxHashMap;

use super::expression::ExpressionEvaluator;
use super::loops::forgive;
use super::operators::required;
use super::types::Type;
use super::unknown::Inputs;
use super::value::{Computed, Value, unsupported};
use crate::syntax::{Kind, Node, Span};

struct Rendering {
    literals: FxHashMap<Span, String>,
    text: String,
    inputs: Inputs,
}

impl<'a> ExpressionEvaluator<'a, '_> {
    pub fn template(&mut self, node: Node<'a>) -> Computed {
        self.budget().reserve_text(node.text().len())?;
        let mut rendering = Rendering {
            literals: literals(node),
            text: String::new(),
            inputs: Inputs::default(),
        };
        if let Err(stop) = self.render(node, &mut rendering) {
            return Ok(stop.or_unknown(|cause| rendering.inputs.unknown(cause, Type::String))?);
        }
        let Rendering { text, inputs, .. } = rendering;
        Ok(inputs
            .blocked(Type::String)
            .unwrap_or_else(|| Value::from(text.as_str()).marked(&inputs.marks)))
    }

    fn render(&mut self, parts: Node<'a>, out: &mut Rendering) -> Computed<()> {
        parts
            .children()
            .try_for_each(|part| self.budget().descend(|| self.render_part(part, out))?)
    }

    fn render_part(&mut self, part: Node<'a>, out: &mut Rendering) -> Computed<()> {
        if let Some(literal) = out.literals.get(&part.span()) {
            return Ok(self.budget().append(&mut out.text, literal)?);
        }
        if let Some(parts) = part.as_loop() {
            let collection = self.value(parts.collection)?;
            out.inputs.marks.add(&collection.marks);
            collection
                .as_unknown()
                .inspect(|unknown| out.inputs.add_cause(&unknown.cause));
            return self.for_each(parts, &collection, |this| this.render(parts.value, out));
        }
        let value = self.value(part.child(0).ok_or_else(|| unsupported("this template"))?)?;
        out.inputs.marks.add(&value.marks);
        if part.kind() == Kind::Interpolation {
            let piece = required(&value, &Type::String)?;
            out.inputs.add(&piece);
            return Ok(self
                .budget()
                .append(&mut out.text, piece.as_str().unwrap_or_default())?);
        }
        let condition = required(&value, &Type::Bool)?;
        out.inputs.add(&condition);
        match condition.as_bool() {
            Some(holds) => {
                let (taken, skipped) = if holds { (1, 2) } else { (2, 1) };
                part.child(skipped)
                    .into_iter()
                    .for_each(|branch| self.pass_over(branch, out));
                part.child(taken)
                    .map_or(Ok(()), |branch| self.render(branch, out))
            }
            None => part
                .children()
                .skip(1)
                .try_for_each(|branch| forgive(self.render(branch, out))),
        }
    }

    /// A branch that is not taken still lends its sensitivity, and nothing else.
    fn pass_over(&mut self, branch: Node<'a>, out: &mut Rendering) {
        let (length, inputs, doubt) = (
            out.text.len(),
            std::mem::take(&mut out.inputs),
            self.doubt.take(),
        );
        let _ = self.render(branch, out);
        let skipped = std::mem::replace(&mut out.inputs, inputs);
        out.inputs.marks.add(&skipped.marks.sensitivity());
        out.text.truncate(length);
        self.doubt = doubt;
    }
}

/// The final text of each `Text` node of a template.
pub(super) fn literals(template: Node<'_>) -> FxHashMap<Span, String> {
    let is_quoted =
        template.kind() == Kind::Template && !template.is_json() && !template.is_template_file();
    let mut texts = Vec::new();
    collect_texts(template, &mut texts);
    let mut lines: Vec<Vec<String>> = texts
        .iter()
        .map(|text| stripped_lines(*text, is_quoted))
        .collect();
    if template.kind() == Kind::Heredoc && template.code().starts_with("<<-") {
        dedent(template, &texts, &mut lines);
    }
    texts
        .into_iter()
        .map(Node::span)
        .zip(lines.into_iter().map(|lines| lines.concat()))
        .collect()
}

fn collect_texts<'a>(node: Node<'a>, texts: &mut Vec<Node<'a>>) {
    for child in node.children() {
        match child.kind() {
            Kind::Text => texts.push(child),
            Kind::IfDirective | Kind::ForDirective | Kind::Parts => collect_texts(child, texts),
            _ => {}
        }
    }
}

/// Outside quotes Terraform reads text a line at a time, and a `~` strips only the line next to it.
fn stripped_lines(text: Node<'_>, is_quoted: bool) -> Vec<String> {
    let content = text.template_text();
    let mut lines: Vec<String> = if is_quoted {
        vec![content]
    } else {
        content.split_inclusive('\n').map(str::to_owned).collect()
    };
    let (before, after) = (
        &text.file().text()[..text.span().start],
        &text.file().text()[text.span().end..],
    );
    if let Some(first) = lines.first_mut().filter(|_| before.ends_with("~}")) {
        *first = first.trim_start().to_owned();
    }
    if let Some(last) = lines
        .last_mut()
        .filter(|_| after.starts_with("${~") || after.starts_with("%{~"))
    {
        last.truncate(last.trim_end().len());
    }
    lines
}

/// Removes the indentation that all lines share. It is measured after stripping, and blank lines keep theirs.
fn dedent(heredoc: Node<'_>, texts: &[Node<'_>], lines: &mut [Vec<String>]) {
    if heredoc
        .child(0)
        .is_none_or(|first| first.kind() != Kind::Text)
    {
        return;
    }
    let last = heredoc.children().last();
    let mut indented = Vec::new();
    let mut starts_line = true;
    for (text, lines) in texts.iter().zip(lines) {
        for line in lines {
            let ends_line = line.ends_with('\n');
            if starts_line && !(ends_line && line.trim_start().is_empty()) {
                indented.push(line);
            }
            starts_line = ends_line;
        }
        if starts_line && Some(*text) != last {
            // An interpolation or a directive starts a line, so nothing is shared.
            return;
        }
    }
    let indentation = |line: &&mut String| {
        line.chars()
            .take_while(|character| character.is_whitespace())
            .count()
    };
    let shared = indented.iter().map(indentation).min().unwrap_or(0);
    for line in indented {
        *line = line.chars().skip(shared).collect();
    }
}
