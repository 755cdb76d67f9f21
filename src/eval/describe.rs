//! The digest of an expression: its operation, with the value of each part that has one of its own.
//! A part that uses the variable of a loop inside the expression is taken apart in the same way.

use std::collections::BTreeSet;
use std::iter;

use rustc_hash::FxHashMap;

use super::expression::ExpressionEvaluator;
use super::{Digest, Digester, EvalResult, Value, functions, template};
use crate::syntax::{Expr, Kind, Node};

/// The expression that is being described, and its digest so far.
struct Description<'s, 'a> {
    whole: Node<'a>,
    digester: Digester<'s, 'a>,
}

impl<'a, 's> ExpressionEvaluator<'a, 's> {
    pub fn describe(&mut self, whole: Node<'a>) -> Option<Digest> {
        let mut description = Description {
            whole,
            digester: Digester::new(self.scope, "code"),
        };
        self.describe_parts(whole, &mut description);
        description.digester.finish()
    }

    /// The steps that a splat takes from each element.
    pub fn describe_steps(&mut self, splat: Node<'a>) -> Option<Digest> {
        let mut description = Description {
            whole: splat,
            digester: Digester::new(self.scope, "steps"),
        };
        self.describe_part(splat.child(1)?, &mut description);
        description.digester.finish()
    }

    fn describe_part(&mut self, code: Node<'a>, out: &mut Description<'s, 'a>) {
        let described = self.budget().descend(|| {
            if code.kind().is_expression() && stands_alone(code, out.whole) {
                self.describe_value(code, out);
            } else {
                self.describe_parts(code.unwrapped(), out);
            }
        });
        if described.is_err() {
            out.digester.digest(None);
        }
    }

    fn describe_value(&mut self, code: Node<'a>, out: &mut Description<'s, 'a>) {
        let mut outer = code
            .ancestors()
            .take_while(|outer| out.whole.encloses(*outer));
        let result = if outer.any(catches_errors) {
            self.value_with_risks(code, out)
        } else {
            self.operand(code)
        };
        match result {
            Ok(value) => out.digester.value(&as_argument(code, value)),
            // A branch that fails may still lend its type.
            Err(_) => out
                .digester
                .text("error")
                .text(&self.stand_in(code).ty().to_string()),
        };
    }

    /// In `try` and `can`, the ways to fail count as much as the value.
    fn value_with_risks(&mut self, code: Node<'a>, out: &mut Description<'s, 'a>) -> EvalResult {
        self.trail.risks = Some(Vec::new());
        let result = self.value(code);
        let risks = BTreeSet::from_iter(self.trail.risks.take().unwrap_or_default());
        if result.is_ok() {
            for risk in risks {
                out.digester.text("risk").digest(risk);
            }
        }
        result
    }

    fn describe_parts(&mut self, code: Node<'a>, out: &mut Description<'s, 'a>) {
        let mut parts: Vec<Node<'a>> = code.children().collect();
        let head = match code.expr() {
            Expr::Variable(_) => binder_name(code),
            Expr::Attribute { .. } | Expr::Index { .. } => "entry".to_owned(),
            Expr::Call {
                name, expands_last, ..
            } => {
                parts.remove(0);

                if (name.starts_with("file") || name == "templatefile")
                    && !parts.is_empty()
                    && self.describe_file(name, parts[0], out)
                {
                    parts.remove(0);
                }
                // OpenTofu lets the template of `templatestring` read files.
                if name.starts_with("provider::local::") || name == "templatestring" {
                    out.digester.digest(self.scope.changed_files("", ""));
                }
                if name == "abspath" {
                    out.digester.text(&self.scope.directory());
                }
                if code.call::<2>("lookup").is_some() {
                    "entry".to_owned()
                } else {
                    format!("{name}({expands_last})")
                }
            }
            Expr::Unary { op, .. } => format!("{op:?}"),
            Expr::Binary { op, .. } => format!("{op:?}"),
            _ => match code.as_loop() {
                Some(loop_parts) => {
                    parts.retain(|part| part.kind() != Kind::Name);
                    format!(
                        "{:?} {} {}",
                        code.kind(),
                        loop_parts.key.is_some(),
                        loop_parts.groups
                    )
                }
                None if code.kind() == Kind::Heredoc => format!("{:?}", Kind::Template),
                None => format!("{:?}", code.modern_kind()),
            },
        };
        out.digester.text(&head);
        let mut literals = FxHashMap::default();
        if parts.iter().any(|part| part.kind() == Kind::Text) {
            literals = template::literals(template_around(code));
        }
        for part in parts {
            match part.kind() {
                Kind::Name => _ = out.digester.value(&part.name().into()),
                Kind::Text => {
                    _ = out
                        .digester
                        .text("text")
                        .text(literals.get(&part.span()).map_or("", String::as_str))
                }
                _ => self.describe_part(part, out),
            }
        }
        out.digester.text("end");
    }

    /// Adds what a function may read from the files. True if that stands for its path too.
    fn describe_file(
        &mut self,
        function: &str,
        path: Node<'a>,
        out: &mut Description<'s, 'a>,
    ) -> bool {
        let mut pieces = Vec::new();
        if stands_alone(path, out.whole)
            && let Ok(value) = self.operand(path)
        {
            pieces = value.pieces();
        }
        if let [only] = &pieces[..]
            && let Some(path) = only.as_str()
            && let Ok(Some((bytes, _))) = self.scope.read_file(path)
        {
            out.digester.digest(Some(Digest::of_bytes(&bytes)));
            if function == "templatefile" && calls_file_function(&bytes) {
                out.digester.digest(self.scope.changed_files("", ""));
            }
            return true;
        }
        let pattern = path
            .parent()
            .and_then(|call| call.child(2))
            .filter(|_| function == "fileset");
        let pattern = pattern
            .filter(|pattern| stands_alone(*pattern, out.whole))
            .and_then(|pattern| self.operand(pattern).ok());
        let later = pieces
            .iter()
            .skip(1)
            .cloned()
            .chain(pattern.iter().flat_map(Value::pieces));
        let start = pieces
            .first()
            .and_then(Value::as_str)
            .filter(|_| !climbs(later))
            .unwrap_or_default();
        let end = pieces.last().and_then(Value::as_str).unwrap_or_default();
        out.digester.digest(match function {
            // A template may read other files in turn.
            "templatefile" => self.scope.changed_files("", ""),
            "fileset" => self.scope.changed_files(start, ""),
            _ => self.scope.changed_files(start, end),
        });
        false
    }
}

fn calls_file_function(template: &[u8]) -> bool {
    let text = String::from_utf8_lossy(template);
    text.match_indices("file").any(|(at, _)| {
        text[at..]
            .trim_start_matches(char::is_alphanumeric)
            .trim_start()
            .starts_with('(')
    })
}

fn catches_errors(node: Node<'_>) -> bool {
    node.kind() == Kind::Call && matches!(node.name(), "try" | "can")
}

/// A value as the function that it is passed to takes it.
fn as_argument(code: Node<'_>, value: Value) -> Value {
    if let Some(call) = code.parent()
        && let Expr::Call {
            name,
            mut arguments,
            expands_last: false,
        } = call.expr()
        && let Some(position) = arguments.position(|argument| argument == code)
        && let Some(accepted) = functions::accept(name, position, &value)
        && !accepted.lacks_term()
    {
        return accepted;
    }
    value
}

fn template_around(code: Node<'_>) -> Node<'_> {
    let mut outer = iter::once(code).chain(code.ancestors());
    outer
        .find(|node| matches!(node.kind(), Kind::Template | Kind::Heredoc))
        .unwrap_or(code)
}

/// Whether a part of an expression has a value of its own: no loop or splat between the two binds anything in it.
fn stands_alone(code: Node<'_>, whole: Node<'_>) -> bool {
    for inner in code.descendants() {
        if matches!(inner.kind(), Kind::Variable | Kind::SplatElement)
            && let Some(owner) = owner_of(inner)
            && whole.encloses(owner)
            && !code.encloses(owner)
        {
            return false;
        }
    }
    true
}

/// The `for` that binds a variable, or the splat that an element belongs to.
fn owner_of(bound: Node<'_>) -> Option<Node<'_>> {
    bound
        .ancestors()
        .find(|outer| match (outer.as_loop(), outer.expr()) {
            (Some(parts), _) => {
                let mut names = parts.key_name.into_iter().chain([parts.value_name]);
                !parts.collection.encloses(bound) && names.any(|name| name.text() == bound.text())
            }
            (None, Expr::Splat { each, .. }) => {
                bound.kind() == Kind::SplatElement && each.encloses(bound)
            }
            _ => false,
        })
}

/// Names a loop's variable by how far out its loop is, so that the name it was given does not count.
fn binder_name(variable: Node<'_>) -> String {
    let owner = owner_of(variable);
    let between = variable
        .ancestors()
        .take_while(|outer| Some(*outer) != owner);
    let distance = between.filter(|outer| outer.as_loop().is_some()).count();
    let is_value = owner
        .and_then(Node::as_loop)
        .is_some_and(|parts| parts.value_name.text() == variable.text());
    format!("{} {distance}", if is_value { "value" } else { "key" })
}

/// Whether some pieces of a path take a step up, which may leave the directory that it starts in.
pub fn climbs(pieces: impl IntoIterator<Item = Value>) -> bool {
    pieces
        .into_iter()
        .any(|piece| piece.as_str().is_some_and(|text| text.contains("..")))
}
