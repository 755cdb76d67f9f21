//! Finds the blocks that would read better as one, and a name for it.

use std::cmp::Reverse;

use super::differences::{self, Comparison};
use super::table::{self, Table};
use super::{Member, obstacles};
use crate::analysis::{Context, dependencies};
use crate::change::layout::snake_case;
use crate::model::{Symbol, path};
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
    let symbol = request
        .symbol()
        .ok()
        .filter(|it| cx.module.repeater(*it).is_none())?;
    let is_sibling = |other: &Node<'a>| {
        is_same_type(leader, *other) && same_shape(leader, *other) && (request.also_matches)(*other)
    };
    let run = neighbours(leader, is_sibling);
    // Most blocks of a long run are settled here, which keeps the search from being cubic.
    if run[0] != leader && depth(cx, run[0], &run) == depth(cx, leader, &run) {
        return None;
    }
    let [by_stem, by_ending] = [stem, ending].map(|part| namesakes(cx, leader, part, is_sibling));
    let independent = |group: Vec<Node<'a>>| -> Vec<Node<'a>> {
        let own = depth(cx, leader, &group);
        group
            .iter()
            .copied()
            .filter(|block| depth(cx, *block, &group) == own)
            .collect()
    };
    let mut groups: Vec<_> = [run, by_stem, by_ending]
        .into_iter()
        .filter(|it| it.len() >= at_least)
        .map(independent)
        .collect();
    groups.retain(|group| group.len() >= at_least.max(2));
    groups.sort_by_key(|group| Reverse(group.len()));
    let worthwhile = |group: &Vec<Node<'a>>| {
        let symbols: Vec<Symbol<'a>> = group
            .iter()
            .copied()
            .filter_map(Symbol::declared_by)
            .collect();
        let members = obstacles::members(cx, &symbols, symbol).ok()?;
        reads_better(&members, &obstacles::compare(cx, &members).ok()?).then_some(symbols)
    };
    let may_lead = groups.iter().any(|group| group[0] == leader);
    let symbols = may_lead
        .then(|| groups.iter().find_map(worthwhile))?
        .filter(|it| it[0] == symbol)?;
    name_for(cx, &symbols).map(|name| (symbols, name))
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
fn neighbours<'a>(block: Node<'a>, is_sibling: impl Fn(&Node<'a>) -> bool) -> Vec<Node<'a>> {
    let all: Vec<Node<'a>> = block.file().root().items().collect();
    let Some(at) = all.iter().position(|it| *it == block) else {
        return vec![block];
    };
    let is_joined = |pair: &&[Node<'a>]| {
        pair.iter()
            .all(|it| is_same_type(block, *it) || is_aside(*it))
            && !is_parted(pair[0], pair[1])
    };
    let before = all[..=at].windows(2).rev().take_while(is_joined).count();
    let after = all[at..].windows(2).take_while(is_joined).count();
    all[at - before..=at + after]
        .iter()
        .copied()
        .filter(|it| *it == block || is_sibling(it))
        .collect()
}

/// The siblings whose labels have a part in common that says more than their type does. One under a section's
/// heading belongs to that section, and one that works with other blocks of its file belongs to that file.
fn namesakes<'a>(
    cx: &Context<'a>,
    leader: Node<'a>,
    part: fn(&str) -> Option<&str>,
    is_sibling: impl Fn(&Node<'a>) -> bool,
) -> Vec<Node<'a>> {
    let part_of = |block: Node<'a>| part(block.labels().last()?.name());
    let ty = leader
        .label(0)
        .filter(|_| leader.name() != "module")
        .unwrap_or_default();
    let is_telling = |part: &&str| part.split(SEPARATORS).any(|word| !ty.contains(word));
    let Some(own) = part_of(leader).filter(is_telling) else {
        return Vec::new();
    };
    let named = cx
        .module
        .blocks(leader.name())
        .filter(|block| part_of(*block) == Some(own));
    let mut found: Vec<Node<'a>> = named
        .filter(is_sibling)
        .filter(|block| !is_in_section(*block))
        .collect();
    if found.iter().any(|block| works_with_its_file(cx, *block)) {
        found.retain(|block| block.file().path() == leader.file().path());
    }
    found
}

fn works_with_its_file<'a>(cx: &Context<'a>, block: Node<'a>) -> bool {
    let Some(symbol) = Symbol::declared_by(block) else {
        return false;
    };
    let used = cx.dependencies().uses(symbol).iter().map(|(used, _)| *used);
    let users = cx
        .module
        .own_references(symbol)
        .iter()
        .filter_map(|it| dependencies::user_of(it.node));
    let mut partners = used
        .chain(users)
        .filter(|it| it.kind.has_state())
        .filter_map(|it| cx.module.declaration(it));
    partners.any(|partner| partner.file().path() == block.file().path())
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
    let has_peer = |own: Node<'_>| {
        let is_alike = |peer| {
            if differences::is_fixed(own) {
                own.value().same_code(peer)
            } else {
                same_keys(own.value(), peer)
            }
        };
        b.get(own.name()).is_some_and(is_alike)
    };
    a.items().count() == b.items().count()
        && ours.len() == theirs.len()
        && a.arguments().all(has_peer)
        && ours
            .iter()
            .zip(&theirs)
            .all(|(a, b)| differences::same_header(*a, *b) && same_shape(*a, *b))
}

fn same_keys(a: Node<'_>, b: Node<'_>) -> bool {
    let has_peer = |own: Node<'_>| {
        own.key().is_none_or(|key| {
            b.entry(&key)
                .is_some_and(|peer| same_keys(own.value(), peer.value()))
        })
    };
    match (a.kind(), b.kind()) {
        (Kind::Object, Kind::Object) => {
            a.children().count() == b.children().count() && a.children().all(has_peer)
        }
        (a, b) => a != Kind::Object && b != Kind::Object,
    }
}

/// A table must be shorter than the blocks, easy to scan, and keep each comment beside its subject.
fn reads_better<'a>(members: &[Member<'a>], comparison: &Comparison<'a>) -> bool {
    let table = Table::new(members, comparison);
    let height = |member: &Member<'_>| {
        member.block.text().lines().count() + table::heading(member.block).lines().count() + 1
    };
    let saved: usize = members[1..].iter().map(height).sum();
    let columns = table.columns.len();
    (columns <= FEW_COLUMNS || columns <= comparison.shared.min(MAX_COLUMNS))
        && table.rows(Kind::Object).lines().count() <= saved
        && !table.has_long_values()
        && table.strays <= 1
        && !members.iter().any(|member| has_directive(member.block))
}

/// Whether a comment speaks to a linter or a scanner, which looks for it at a block of its own.
fn has_directive(block: Node<'_>) -> bool {
    let mut comments =
        syntax::comments(table::heading(block)).chain(syntax::comments(block.text()));
    comments.any(|it| {
        [":skip", ":ignore", "-ignore", "nosemgrep"]
            .iter()
            .any(|word| it.text.contains(word))
    })
}

/// What all the labels have in common, or else a word for what the blocks are.
fn name_for<'a>(cx: &Context<'a>, symbols: &[Symbol<'a>]) -> Option<String> {
    let labels: Vec<String> = symbols
        .iter()
        .map(|symbol| snake_case(symbol.name))
        .collect();
    let stem = shared_words(&labels);
    let unnumbered = labels[0].trim_end_matches(|it: char| it.is_ascii_digit() || it == '_');
    let numbered = labels
        .iter()
        .all(|label| label.starts_with(unnumbered))
        .then(|| unnumbered.to_owned());
    let source = cx
        .module
        .argument(symbols[0], "source")
        .and_then(Node::string)
        .filter(|_| symbols[0].ty.is_empty());
    let folder = source.map(|it| {
        snake_case(path::file_name(
            it.split('?')
                .next()
                .unwrap_or_default()
                .trim_end_matches('/'),
        ))
    });
    let is_free = |name: &String| {
        let into = Symbol { name, ..symbols[0] };
        name.len() > 1
            && (symbols.contains(&into) || checks::check_free(cx, cx.module, into, symbols).is_ok())
    };
    numbered
        .into_iter()
        .chain([stem])
        .chain(folder)
        .chain(["this".to_owned()])
        .find(is_free)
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
