//! Lays blocks side by side, and finds the values in which they differ.

use super::{Member, toggles, words};
use crate::analysis::{Context, dependencies};
use crate::change::{Refusal, RefusalCode};
use crate::eval;
use crate::model::{self, Symbol, SymbolKind, block_name};
use crate::syntax::{Expr, Kind, Node, SourceFile, Span, quote};

#[derive(Default)]
pub struct Comparison<'a> {
    pub differences: Vec<Difference<'a>>,
    /// How many values all the blocks have in common.
    pub shared: usize,
    /// All that any of them waits for, where their lists differ.
    pub depends_on: Option<Vec<Node<'a>>>,
}

pub struct Difference<'a> {
    pub site: Site<'a>,
    /// The blocks, arguments and keys that lead to it.
    pub path: Vec<String>,
    /// One for each block.
    pub cells: Vec<Cell<'a>>,
}

/// Where the first block is to read a difference.
pub enum Site<'a> {
    Value(Node<'a>),
    /// Part of a template's literal text.
    Text(Span),
    Missing {
        holder: Node<'a>,
        name: &'a str,
    },
    /// The condition under which a row is kept.
    Filter,
}

pub struct Cell<'a> {
    pub code: String,
    /// `None` where the code is not an expression of the block.
    pub node: Option<Node<'a>>,
}

impl<'a> Cell<'a> {
    fn holding(value: Node<'a>) -> Self {
        Self {
            code: value.text().to_owned(),
            node: Some(value),
        }
    }

    fn written(code: String) -> Self {
        Self { code, node: None }
    }
}

pub fn find<'a>(cx: &Context<'a>, members: &[Member<'a>]) -> Result<Comparison<'a>, Refusal> {
    let mut walk = Walk {
        cx,
        first: members[0].symbol,
        members,
        path: Vec::new(),
        found: Comparison::default(),
    };
    walk.blocks(
        &members
            .iter()
            .map(|member| member.block)
            .collect::<Vec<_>>(),
    )?;
    if let Some(cells) = toggles::differing(members) {
        walk.found.differences.push(Difference {
            site: Site::Filter,
            path: vec!["enabled".to_owned()],
            cells,
        });
    }
    Ok(walk.found)
}

/// Whether Terraform reads an argument before it knows any instance.
pub fn is_fixed(argument: Node<'_>) -> bool {
    let block = argument.enclosing(Kind::Block);
    let holder = block.map_or("", Node::name);
    let events = block
        .and_then(|trigger| trigger.get("events"))
        .map_or("", Node::text);
    model::is_static(argument.value())
        || holder == "action_trigger"
            && argument.name() == "condition"
            && events.contains("before_")
        || matches!(
            (holder, argument.name()),
            ("lifecycle", _) | ("module", "source" | "version")
        )
}

/// The blocks of each kind keep their order, which for provisioners is that of all of them.
pub fn nested_blocks(block: Node<'_>) -> Vec<Node<'_>> {
    let mut blocks: Vec<_> = block
        .items()
        .filter(|item| item.kind() == Kind::Block)
        .collect();
    blocks.sort_by_key(|block| block_name(*block));
    blocks
}

pub fn same_header(a: Node<'_>, b: Node<'_>) -> bool {
    a.name() == b.name() && a.labels().map(Node::name).eq(b.labels().map(Node::name))
}

struct Walk<'c, 'a> {
    cx: &'c Context<'a>,
    first: Symbol<'a>,
    members: &'c [Member<'a>],
    path: Vec<String>,
    found: Comparison<'a>,
}

impl<'a> Walk<'_, 'a> {
    fn below(
        &mut self,
        name: &str,
        visit: impl FnOnce(&mut Self) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        self.path.push(name.to_owned());
        let result = visit(self);
        self.path.pop();
        result
    }

    fn blocks(&mut self, blocks: &[Node<'a>]) -> Result<(), Refusal> {
        let mut seen = Vec::new();
        for argument in blocks.iter().flat_map(|block| block.arguments()) {
            let is_repeater =
                self.path.is_empty() && matches!(argument.name(), "count" | "for_each");
            if !is_repeater && !seen.contains(&argument.name()) {
                seen.push(argument.name());
                self.below(argument.name(), |walk| walk.arguments(blocks, argument))?;
            }
        }
        let nested: Vec<Vec<Node<'a>>> = blocks.iter().map(|block| nested_blocks(*block)).collect();
        for other in &nested[1..] {
            let alike = nested[0]
                .iter()
                .zip(other)
                .take_while(|(a, b)| same_header(**a, **b))
                .count();
            let unmatched = nested[0].get(alike).into_iter().chain(other.get(alike));
            if let Some(odd) = unmatched.min_by_key(|block| block_name(**block)) {
                let reason = format!(
                    "the blocks do not have the same `{}` blocks",
                    block_name(*odd)
                );
                return Err(unlike(reason).at(*odd, "has no counterpart in another"));
            }
        }
        let mut order: Vec<usize> = (0..nested[0].len()).collect();
        order.sort_by_key(|&at| nested[0][at].span());
        for at in order {
            let peers: Vec<Node<'a>> = nested.iter().map(|own| own[at]).collect();
            if peers[0].name() == "content" {
                self.blocks(&peers)?;
            } else {
                self.below(block_name(peers[0]), |walk| walk.blocks(&peers))?;
            }
        }
        Ok(())
    }

    /// `sample` is the argument in the first block that has it.
    fn arguments(&mut self, blocks: &[Node<'a>], sample: Node<'a>) -> Result<(), Refusal> {
        let name = sample.name();
        let values: Vec<Option<Node<'a>>> = blocks.iter().map(|block| block.get(name)).collect();
        let is_read_at_init = self.path.len() == 1
            && dependencies::is_read_at_init(self.cx.project, self.cx.module, self.first, name);
        if is_fixed(sample) || self.first.kind == SymbolKind::Module && is_read_at_init {
            let Some(odd) = values
                .iter()
                .position(|it| !it.is_some_and(|it| it.same_code(sample.value())))
            else {
                return Ok(());
            };
            let Context {
                project, module, ..
            } = *self.cx;
            if self.path == ["depends_on"]
                && !dependencies::may_read_data(project, module, self.first)
            {
                self.found.depends_on = Some(union(&values));
                return Ok(());
            }
            let refusal = unlike(format!(
                "`{name}` differs, and all instances of a block share it"
            ))
            .at(sample, "set here");
            return Err(refusal.at(
                values[odd].or(blocks[odd].name_node()).unwrap_or(sample),
                "and not the same here",
            ));
        }
        if let Some(values) = values.iter().copied().collect::<Option<Vec<_>>>() {
            return self.values(&values);
        }
        if let Some(bound) = values.iter().flatten().find(|value| !can_leave(**value)) {
            return Err(tied(*bound));
        }
        let omitted = self.omitted(sample)?;
        let mut cells = Vec::new();
        for value in &values {
            let code = value.map_or(omitted.as_str(), Node::text).to_owned();
            cells.push(Cell { code, node: *value });
        }
        let site = match values[0] {
            Some(value) => Site::Value(value),
            None => Site::Missing {
                holder: blocks[0],
                name,
            },
        };
        self.record(site, cells);
        Ok(())
    }

    /// The value that means the same as leaving an argument out.
    fn omitted(&self, argument: Node<'a>) -> Result<String, Refusal> {
        if self.first.kind != SymbolKind::Module {
            return Ok("null".to_owned());
        }
        if let Some(default) = self.default_of(argument.name()) {
            return Ok(default);
        }
        let reason = format!(
            "only some calls set `{}`, and its default cannot be seen",
            argument.name()
        );
        let remedy = "set it in every call, and run again";
        Err(Refusal::new(RefusalCode::NoValues, reason, remedy).at(argument, "set here"))
    }

    /// The default of a variable of the called module, as code.
    fn default_of(&self, name: &'a str) -> Option<String> {
        let callee = self.cx.project.callee(self.cx.module, self.first)?;
        let variable = callee.resolve(Symbol::untyped(SymbolKind::Variable, name))?;
        // A default is converted to each type that an override gives.
        let types = callee
            .definitions(variable)
            .iter()
            .filter_map(|block| block.get("type"));
        if callee.is_contested(variable, "default") || types.count() > 1 {
            return None;
        }
        let default = eval::constant(callee.argument(variable, "default")?).ok()?;
        // A secret is not copied.
        if callee.is_secret(variable) && !default.is_null() && default.as_str() != Some("") {
            return None;
        }
        // The code of a value does not show its type, which only a declared one gives back.
        let code = eval::to_code(&default)?;
        let written = eval::constant(SourceFile::expression(&code).root()).ok()?;
        (!callee.declared_type(variable).has_any() || written.ty() == default.ty()).then_some(code)
    }

    fn values(&mut self, values: &[Node<'a>]) -> Result<(), Refusal> {
        if values[1..].iter().all(|other| other.same_code(values[0])) {
            let leaves = values[0]
                .descendants()
                .filter(|it| it.kind() == Kind::Entry && it.value().kind() != Kind::Object);
            self.found.shared += leaves.count().max(1);
            return Ok(());
        }
        let labels: Vec<&str> = self
            .members
            .iter()
            .map(|member| member.symbol.name)
            .collect();
        if let Some(places) = words::labels_in(values, &labels) {
            for place in places {
                let keys = labels.iter().map(|label| Cell::written(quote(label)));
                self.record(Site::Text(place), keys.collect());
            }
            return Ok(());
        }
        let bound = values.iter().find(|value| !can_leave(**value));
        if line_up(values, bound.is_some()) {
            return self.parts(values);
        }
        if let Some(bound) = bound {
            return Err(tied(*bound));
        }
        let cells = values.iter().copied().map(Cell::holding);
        self.record(Site::Value(values[0]), cells.collect());
        Ok(())
    }

    fn parts(&mut self, values: &[Node<'a>]) -> Result<(), Refusal> {
        let mut children: Vec<_> = values.iter().map(|value| value.children()).collect();
        while let Some(parts) = children
            .iter_mut()
            .map(Iterator::next)
            .collect::<Option<Vec<_>>>()
        {
            match (parts[0].kind(), parts[0].key()) {
                (Kind::Entry, Some(key)) => {
                    let inner: Vec<_> = values
                        .iter()
                        .filter_map(|it| it.entry(&key))
                        .map(Node::value)
                        .collect();
                    self.below(&key, |walk| walk.values(&inner))?;
                }
                (Kind::Name, _) => {}
                (Kind::Text, _) => self.texts(&parts)?,
                (Kind::Interpolation, _) => self.parts(&parts)?,
                _ => self.values(&parts)?,
            }
        }
        Ok(())
    }

    /// Takes the differing words out of a template that has to stay.
    fn texts(&mut self, texts: &[Node<'a>]) -> Result<(), Refusal> {
        let lines: Vec<Vec<&str>> = texts
            .iter()
            .map(|text| text.text().split_inclusive('\n').collect())
            .collect();
        if lines.iter().any(|own| own.len() != lines[0].len()) {
            return Err(tied(texts[0]));
        }
        let is_quoted = texts[0]
            .parent()
            .is_some_and(|parent| parent.kind() == Kind::Template);
        let mut start = texts[0].span().start;
        for (at, first) in lines[0].iter().enumerate() {
            let peers: Vec<&str> = lines.iter().map(|own| own[at]).collect();
            if peers.iter().any(|line| line != first) {
                let Some((before, middles)) = words::middles(&peers) else {
                    return Err(tied(texts[0]));
                };
                let mut cells = Vec::new();
                for middle in &middles {
                    let code = if is_quoted {
                        format!("\"{middle}\"")
                    } else {
                        quote(middle)
                    };
                    cells.push(Cell::written(code));
                }
                let place = Span::new(start + before, start + before + middles[0].len());
                self.record(Site::Text(place), cells);
            }
            start += first.len();
        }
        Ok(())
    }

    fn record(&mut self, site: Site<'a>, cells: Vec<Cell<'a>>) {
        self.found.differences.push(Difference {
            site,
            path: self.path.clone(),
            cells,
        });
    }
}

/// Whether code means the same in the block's `for_each`, which is evaluated always and while planning.
fn can_leave(code: Node<'_>) -> bool {
    for variable in model::free_variables(code) {
        if variable.name() == "self" || model::binder_of(variable).is_some() {
            return false;
        }
    }
    let runs_at_apply = is_inside(code, "provisioner") || is_inside(code, "connection");
    if runs_at_apply && code.descendants().any(reads_file) {
        return false;
    }
    let has_count = code
        .top_block()
        .is_some_and(|block| block.get("count").is_some());
    let may_be_skipped = has_count
        || [
            "content",
            "provisioner",
            "connection",
            "precondition",
            "postcondition",
        ]
        .iter()
        .any(|block| is_inside(code, block));
    !may_be_skipped || cannot_fail(code)
}

fn is_inside(code: Node<'_>, block_type: &str) -> bool {
    code.ancestors().any(|outer| outer.is_block(block_type))
}

fn reads_file(node: Node<'_>) -> bool {
    node.kind() == Kind::Call
        && (node.name().contains("file") || node.name().starts_with("provider::"))
}

fn cannot_fail(code: Node<'_>) -> bool {
    match code.kind() {
        Kind::Null | Kind::Bool | Kind::Number | Kind::String | Kind::Name => true,
        Kind::Tuple | Kind::Object => code.children().all(cannot_fail),
        Kind::Entry => code.key().is_some() && cannot_fail(code.value()),
        _ => Symbol::named_by(code).is_some(),
    }
}

/// Whether values are best compared part by part. Only code that is always evaluated is entered,
/// since `for_each` evaluates all that it holds.
fn line_up(values: &[Node<'_>], must_stay: bool) -> bool {
    values
        .iter()
        .all(|other| lines_up(values[0], *other, must_stay))
}

fn lines_up(first: Node<'_>, other: Node<'_>, must_stay: bool) -> bool {
    if other.kind() != first.kind() || other.children().count() != first.children().count() {
        return false;
    }
    match first.kind() {
        Kind::Object => have_same_keys(first, other),
        Kind::Tuple => must_stay || holds_object(first),
        Kind::Call => {
            let is_same_call = matches!(other.expr(), Expr::Call { name, expands_last: false, .. } if name == first.name());
            is_same_call
                && !matches!(first.name(), "try" | "can" | "convert")
                && (must_stay || holds_object(first))
        }
        Kind::Template | Kind::Heredoc => must_stay && have_same_parts(first, other),
        Kind::Attribute => must_stay && other.name() == first.name(),
        Kind::Index | Kind::Parentheses => must_stay,
        _ => false,
    }
}

fn holds_object(code: Node<'_>) -> bool {
    code.descendants().any(|inner| inner.kind() == Kind::Object)
}

/// Whether each key of an object is written out, once, and is in the other object too.
fn have_same_keys(first: Node<'_>, other: Node<'_>) -> bool {
    let mut seen = Vec::new();
    for entry in first.children() {
        let Some(key) = entry.key() else {
            return false;
        };
        if seen.contains(&key) || other.entry(&key).is_none() {
            return false;
        }
        seen.push(key);
    }
    true
}

/// Whether two templates have text and interpolations in the same order, and trim the same way.
fn have_same_parts(first: Node<'_>, other: Node<'_>) -> bool {
    let text = other.text();
    if text.contains("~}")
        || text.contains("{~")
        || text.starts_with("<<-") != first.text().starts_with("<<-")
    {
        return false;
    }
    for (ours, theirs) in first.children().zip(other.children()) {
        if ours.kind() != theirs.kind() || !matches!(ours.kind(), Kind::Text | Kind::Interpolation)
        {
            return false;
        }
    }
    true
}

fn union<'a>(lists: &[Option<Node<'a>>]) -> Vec<Node<'a>> {
    let mut all: Vec<Node<'a>> = Vec::new();
    for element in lists.iter().flatten().flat_map(|list| list.children()) {
        if !all.iter().any(|known| known.same_code(element)) {
            all.push(element);
        }
    }
    all
}

fn unlike(reason: String) -> Refusal {
    Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        "make them agree on it, or merge only those that do",
    )
}

fn tied(code: Node<'_>) -> Refusal {
    let reason = "code that differs works only where it stands, so `for_each` cannot hold it";
    unlike(reason.to_owned()).at(code, "differs")
}
