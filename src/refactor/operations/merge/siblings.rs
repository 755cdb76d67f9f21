//! Finds the neighbouring blocks that would read better as one, and a name for it.

use super::differences::{self, Comparison};
use super::table::{self, Table};
use super::{Member, obstacles};
use crate::model::{Symbol, path};
use crate::refactor::facts::names::snake_case;
use crate::refactor::{Context, Request, addresses};
use crate::syntax::{self, Kind, Node};

/// More columns than these make a table only if as many values are shared.
const FEW_COLUMNS: usize = 3;
const MAX_COLUMNS: usize = 6;

/// The group that the matched block is the first of, with its name.
pub fn led_by<'a>(
    cx: &Context<'a>,
    request: &Request<'_, 'a>,
    at_least: usize,
) -> Option<(Vec<Symbol<'a>>, String)> {
    let (leader, symbol) = (request.target, request.symbol().ok()?);
    let is_sibling = |other: &Node<'a>| {
        is_same_type(leader, *other) && same_shape(leader, *other) && (request.also_matches)(*other)
    };
    let blocks: Vec<Node<'a>> = leader.file().root().items().collect();
    let at = blocks.iter().position(|block| *block == leader)?;
    let is_joined = |pair: &&[Node<'a>]| {
        pair.iter().all(|it| is_same_type(leader, *it) || is_aside(*it)) && !is_parted(pair[0], pair[1])
    };
    if blocks[..=at].windows(2).rev().take_while(is_joined).any(|pair| is_sibling(&pair[0])) {
        return None;
    }
    let later = blocks[at..].windows(2).take_while(is_joined).map(|pair| pair[1]).filter(is_sibling);
    let symbols: Vec<Symbol<'a>> =
        [leader].into_iter().chain(later).filter_map(Symbol::declared_by).collect();
    let members = obstacles::members(cx, &symbols, symbol).ok().filter(|it| it.len() >= at_least)?;
    let comparison = obstacles::compare(cx, &members).ok()?;
    reads_better(&members, &comparison).then(|| name_for(cx, &symbols))?.map(|name| (symbols, name))
}

fn is_same_type(a: Node<'_>, b: Node<'_>) -> bool {
    a.name() == b.name() && (a.name() == "module" || a.label(0) == b.label(0))
}

/// Whether a block may stand among siblings without making them separate stories.
fn is_aside(block: Node<'_>) -> bool {
    matches!(block.name(), "output" | "locals" | "variable" | "import" | "moved")
}

/// Whether a comment that heads a new section stands between two blocks.
fn is_parted(above: Node<'_>, below: Node<'_>) -> bool {
    let file = above.file();
    let between = file.text().get(file.line_end(above.span().end)..below.span().start).unwrap_or_default();
    let heading = table::heading(below);
    table::is_banner(heading) || syntax::comments(between).count() > syntax::comments(heading).count()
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
        && ours.iter().zip(&theirs).all(|(a, b)| differences::same_header(*a, *b) && same_shape(*a, *b))
}

fn same_keys(a: Node<'_>, b: Node<'_>) -> bool {
    let has_peer = |own: Node<'_>| {
        own.key().is_none_or(|key| b.entry(&key).is_some_and(|peer| same_keys(own.value(), peer.value())))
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
        && table.code().lines().count() <= saved
        && !table.has_long_values()
        && !table.has_strays
        && !members.iter().any(|member| has_directive(member.block))
}

/// Whether a comment speaks to a linter or a scanner, which looks for it at a block of its own.
fn has_directive(block: Node<'_>) -> bool {
    let mut comments = syntax::comments(table::heading(block)).chain(syntax::comments(block.text()));
    comments.any(|it| [":skip", ":ignore", "-ignore", "nosemgrep"].iter().any(|word| it.text.contains(word)))
}

/// What all the labels have in common, or else a word for what the blocks are.
fn name_for<'a>(cx: &Context<'a>, symbols: &[Symbol<'a>]) -> Option<String> {
    let labels: Vec<String> = symbols.iter().map(|symbol| snake_case(symbol.name)).collect();
    let stem = shared_words(&labels);
    let unnumbered = labels[0].trim_end_matches(|it: char| it.is_ascii_digit() || it == '_');
    let numbered = labels.iter().all(|label| label.starts_with(unnumbered)).then(|| unnumbered.to_owned());
    let source =
        cx.module.argument(symbols[0], "source").and_then(Node::string).filter(|_| symbols[0].ty.is_empty());
    let folder = source.map(|it| {
        snake_case(path::file_name(it.split('?').next().unwrap_or_default().trim_end_matches('/')))
    });
    let is_free = |name: &String| {
        let into = Symbol { name, ..symbols[0] };
        name.len() > 1
            && (symbols.contains(&into)
                || addresses::check_free(cx.project, cx.module, into, symbols).is_ok())
    };
    numbered.into_iter().chain([stem]).chain(folder).chain(["this".to_owned()]).find(is_free)
}

/// The words that every label has, once each, and not ending in one that calls for another.
fn shared_words(labels: &[String]) -> String {
    let mut words = Vec::new();
    for word in labels[0].split('_') {
        if !words.contains(&word) && labels.iter().all(|label| label.split('_').any(|own| own == word)) {
            words.push(word);
        }
    }
    while words.pop_if(|word| matches!(*word, "to" | "from" | "for" | "of" | "and")).is_some() {}
    words.join("_")
}

#[cfg(test)]
mod tests {
    use super::shared_words;

    #[test]
    fn shared_words_read_as_a_name() {
        let name = |labels: [&str; 2]| shared_words(&labels.map(str::to_owned));
        assert_eq!(name(["ec2_policy_instance_policy", "ec2_policy_ssm"]), "ec2_policy");
        assert_eq!(name(["ecs_scaling_to_hub", "ecs_to_admin"]), "ecs");
    }
}
