//! Finds the blocks that would read better as one, and a name for it.

use std::cmp::Reverse;
use std::iter;

use super::differences::{self, Comparison};
use super::table::{self, Table};
use super::{Member, obstacles};
use crate::analysis::Context;
use crate::change::layout::snake_case;
use crate::model::{Symbol, SymbolKind, path};
use crate::refactor::Request;
use crate::refactor::operations::addresses::checks;
use crate::syntax::{self, Kind, Node};

/// More columns than these make a table only if as many values are shared.
const FEW_COLUMNS: usize = 3;
const MAX_COLUMNS: usize = 6;
/// What stands between the words of a label.
const SEPARATORS: [char; 2] = ['_', '-'];

/// The group that the matched block is the first of, with its name.
pub fn led_by<'a>(
    cx: &Context<'a>,
    request: &Request<'_, 'a>,
    at_least: usize,
) -> Option<(Vec<Symbol<'a>>, String)> {
    let leader = request.target;
    let symbol = request.symbol().ok()?;
    if cx.module.repeater(symbol).is_some() {
        return None;
    }
    let run = neighbours(request);
    // Most blocks of a long run are settled here, which keeps the search from being cubic.
    if run[0] != leader && depth(cx, run[0], &run) == depth(cx, leader, &run) {
        return None;
    }

    let mut groups = Vec::new();
    for candidates in [
        run,
        namesakes(cx, request, stem),
        namesakes(cx, request, ending),
    ] {
        if candidates.len() < at_least {
            continue;
        }
        let group = independent_of(cx, leader, &candidates);
        if group.len() >= at_least.max(2) {
            groups.push(group);
        }
    }
    groups.sort_by_key(|group| Reverse(group.len()));
    if groups.iter().all(|group| group[0] != leader) {
        return None;
    }

    for group in groups {
        let symbols: Vec<Symbol<'a>> = group.into_iter().filter_map(Symbol::declared_by).collect();
        if !is_worth_merging(cx, &symbols, symbol) {
            continue;
        }
        if symbols[0] != symbol {
            return None;
        }
        let name = name_for(cx, &symbols)?;
        return Some((symbols, name));
    }
    None
}

/// Whether a block is like the matched one.
fn is_sibling<'a>(request: &Request<'_, 'a>, other: Node<'a>) -> bool {
    is_same_type(request.target, other)
        && same_shape(request.target, other)
        && (request.also_matches)(other)
}

/// The blocks of a group that neither read the leader nor are read by it.
fn independent_of<'a>(cx: &Context<'a>, leader: Node<'a>, group: &[Node<'a>]) -> Vec<Node<'a>> {
    let own_depth = depth(cx, leader, group);
    let mut independent = group.to_vec();
    independent.retain(|block| depth(cx, *block, group) == own_depth);
    independent
}

fn is_worth_merging<'a>(cx: &Context<'a>, symbols: &[Symbol<'a>], into: Symbol<'a>) -> bool {
    let Ok(members) = obstacles::members(cx, symbols, into) else {
        return false;
    };
    let Ok(comparison) = obstacles::compare(cx, &members) else {
        return false;
    };
    reads_better(&members, &comparison)
}

/// How many of a group a block depends on. That is more than for any of those, so blocks of one depth are independent.
fn depth<'a>(cx: &Context<'a>, block: Node<'a>, group: &[Node<'a>]) -> usize {
    let reached = cx.dependencies().reach(Symbol::declared_by(block));
    reached
        .into_iter()
        .filter_map(|it| cx.module.declaration(it))
        .filter(|it| group.contains(it))
        .count()
}

/// A block and the siblings that stand together with it.
fn neighbours<'a>(request: &Request<'_, 'a>) -> Vec<Node<'a>> {
    let block = request.target;
    let all: Vec<Node<'a>> = block.file().root().items().collect();
    let Some(at) = all.iter().position(|other| *other == block) else {
        return vec![block];
    };
    let (mut first, mut last) = (at, at);
    while first > 0 && stand_together(block, all[first - 1], all[first]) {
        first -= 1;
    }
    while last + 1 < all.len() && stand_together(block, all[last], all[last + 1]) {
        last += 1;
    }
    let mut run = all[first..=last].to_vec();
    run.retain(|other| *other == block || is_sibling(request, *other));
    run
}

/// Whether two adjacent blocks continue a run of the leader's type.
fn stand_together(leader: Node<'_>, above: Node<'_>, below: Node<'_>) -> bool {
    let belongs = |block| is_same_type(leader, block) || is_aside(block);
    belongs(above) && belongs(below) && !is_parted(above, below)
}

/// The siblings whose labels have a part in common that says more than their type does. One under a section's
/// heading belongs to that section, and one that works with other blocks of its file belongs to that file.
fn namesakes<'a>(
    cx: &Context<'a>,
    request: &Request<'_, 'a>,
    part: fn(&str) -> Option<&str>,
) -> Vec<Node<'a>> {
    let leader = request.target;
    let part_of = |block: Node<'a>| part(block.labels().last()?.name());
    let Some(own_part) = part_of(leader) else {
        return Vec::new();
    };
    let ty = match leader.name() {
        "module" => "",
        _ => leader.label(0).unwrap_or_default(),
    };
    if own_part.split(SEPARATORS).all(|word| ty.contains(word)) {
        return Vec::new();
    }

    let mut found = Vec::new();
    for block in cx.module.blocks(leader.name()) {
        if part_of(block) == Some(own_part) && is_sibling(request, block) && !is_in_section(block) {
            found.push(block);
        }
    }
    if found.iter().any(|block| works_with_its_file(cx, *block)) {
        found.retain(|block| block.file().path() == leader.file().path());
    }
    found
}

fn works_with_its_file<'a>(cx: &Context<'a>, block: Node<'a>) -> bool {
    let Some(symbol) = Symbol::declared_by(block) else {
        return false;
    };
    let mut partners = Vec::new();
    for (used, _) in cx.dependencies().uses(symbol) {
        partners.push(*used);
    }
    for reference in cx.module.own_references(symbol) {
        partners.extend(Symbol::user_of(reference.node));
    }
    for partner in partners {
        if partner.kind.has_state()
            && let Some(declaration) = cx.module.declaration(partner)
            && declaration.file().path() == block.file().path()
        {
            return true;
        }
    }
    false
}

/// A label without its last word.
fn stem(label: &str) -> Option<&str> {
    label.rsplit_once(SEPARATORS).map(|(stem, _)| stem)
}

/// A label without its first word.
fn ending(label: &str) -> Option<&str> {
    label.split_once(SEPARATORS).map(|(_, ending)| ending)
}

fn is_in_section(block: Node<'_>) -> bool {
    let blocks: Vec<Node<'_>> = block
        .file()
        .root()
        .items()
        .take_while(|it| it.span().start <= block.span().start)
        .collect();
    blocks.windows(2).any(|pair| is_parted(pair[0], pair[1]))
}

fn is_same_type(a: Node<'_>, b: Node<'_>) -> bool {
    a.name() == b.name() && (a.name() == "module" || a.label(0) == b.label(0))
}

/// Whether a block may stand among siblings without making them separate stories.
fn is_aside(block: Node<'_>) -> bool {
    matches!(
        block.name(),
        "output" | "locals" | "variable" | "import" | "moved"
    )
}

/// Whether a comment that heads a new section stands between two blocks.
fn is_parted(above: Node<'_>, below: Node<'_>) -> bool {
    let file = above.file();
    let between = file
        .text()
        .get(file.line_end(above.span().end)..below.span().start)
        .unwrap_or_default();
    let heading = table::heading(below);
    table::is_banner(heading)
        || syntax::comments(between).count() > syntax::comments(heading).count()
}

/// The same arguments, keys and nested blocks, and the same code wherever instances cannot differ.
fn same_shape(a: Node<'_>, b: Node<'_>) -> bool {
    let (ours, theirs) = (differences::nested_blocks(a), differences::nested_blocks(b));
    if a.items().count() != b.items().count() || ours.len() != theirs.len() {
        return false;
    }
    for argument in a.arguments() {
        let Some(peer) = b.get(argument.name()) else {
            return false;
        };
        let is_alike = if differences::is_fixed(argument) {
            argument.value().same_code(peer)
        } else {
            same_keys(argument.value(), peer)
        };
        if !is_alike {
            return false;
        }
    }
    iter::zip(ours, theirs).all(|(a, b)| differences::same_header(a, b) && same_shape(a, b))
}

fn same_keys(a: Node<'_>, b: Node<'_>) -> bool {
    if a.kind() != Kind::Object && b.kind() != Kind::Object {
        return true;
    }
    if a.kind() != b.kind() || a.children().count() != b.children().count() {
        return false;
    }
    for entry in a.children() {
        let Some(key) = entry.key() else { continue };
        let Some(peer) = b.entry(&key) else {
            return false;
        };
        if !same_keys(entry.value(), peer.value()) {
            return false;
        }
    }
    true
}

/// A table must be shorter than the blocks, easy to scan, and keep each comment beside its subject.
fn reads_better<'a>(members: &[Member<'a>], comparison: &Comparison<'a>) -> bool {
    let table = Table::new(members, comparison);
    let mut saved = 0;
    for member in &members[1..] {
        saved +=
            table::heading(member.block).lines().count() + member.block.text().lines().count() + 1;
    }
    let columns = table.columns.len();
    (columns <= FEW_COLUMNS || columns <= comparison.shared.min(MAX_COLUMNS))
        && table.rows(Kind::Object).lines().count() <= saved
        && !table.has_long_values()
        && table.strays <= 1
        && !members.iter().any(|member| has_directive(member.block))
}

/// Whether a comment speaks to a linter or a scanner, which looks for it at a block of its own.
fn has_directive(block: Node<'_>) -> bool {
    const DIRECTIVES: [&str; 4] = [":skip", ":ignore", "-ignore", "nosemgrep"];
    for comment in syntax::comments(table::heading(block)).chain(syntax::comments(block.text())) {
        if DIRECTIVES.iter().any(|word| comment.text.contains(word)) {
            return true;
        }
    }
    false
}

/// What all the labels have in common, or else a word for what the blocks are.
fn name_for<'a>(cx: &Context<'a>, symbols: &[Symbol<'a>]) -> Option<String> {
    let labels: Vec<String> = symbols
        .iter()
        .map(|symbol| snake_case(symbol.name))
        .collect();
    let mut wishes = Vec::new();
    let unnumbered = labels[0].trim_end_matches(|last: char| last.is_ascii_digit() || last == '_');
    if labels.iter().all(|label| label.starts_with(unnumbered)) {
        wishes.push(unnumbered.to_owned());
    }
    wishes.push(shared_words(&labels));
    if symbols[0].kind == SymbolKind::Module
        && let Some(source) = cx
            .module
            .argument(symbols[0], "source")
            .and_then(Node::string)
    {
        let directory = source
            .split('?')
            .next()
            .unwrap_or_default()
            .trim_end_matches('/');
        wishes.push(snake_case(path::file_name(directory)));
    }
    wishes.push("this".to_owned());

    for name in wishes {
        let into = Symbol {
            name: &name,
            ..symbols[0]
        };
        if name.len() > 1
            && (symbols.contains(&into) || checks::check_free(cx, cx.module, into, symbols).is_ok())
        {
            return Some(name);
        }
    }
    None
}

/// The words that every label has, once each, and not ending in one that calls for another.
fn shared_words(labels: &[String]) -> String {
    let mut words = Vec::new();
    for word in labels[0].split('_') {
        if !words.contains(&word)
            && labels
                .iter()
                .all(|label| label.split('_').any(|own| own == word))
        {
            words.push(word);
        }
    }
    while words
        .pop_if(|word| matches!(*word, "to" | "from" | "for" | "of" | "and"))
        .is_some()
    {}
    words.join("_")
}

#[cfg(test)]
mod tests {
    use super::shared_words;

    #[test]
    fn shared_words_read_as_a_name() {
        let name = |labels: [&str; 2]| shared_words(&labels.map(str::to_owned));
        assert_eq!(
            name(["ec2_policy_instance_policy", "ec2_policy_ssm"]),
            "ec2_policy"
        );
        assert_eq!(name(["ecs_scaling_to_hub", "ecs_to_admin"]), "ecs");
    }
}
