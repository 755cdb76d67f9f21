//! What can still be learned from a file that does not parse. tree-sitter reads it as far as it can;
//! it never judges validity, and none of its expressions is rewritten.

use tree_sitter::{Parser, Tree};

use super::source::Span;

fn tolerant_tree(text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_hcl::LANGUAGE.into())
        .ok()?;
    parser.parse(text, None)
}

/// The first place where `name` stands as a whole word, outside comments.
pub(super) fn mention(text: &str, name: &str) -> Option<Span> {
    let is_word = |character: char| character.is_alphanumeric() || matches!(character, '_' | '-');
    let mut words = text
        .match_indices(name)
        .map(|(start, _)| Span::new(start, start + name.len()))
        .filter(|span| {
            !text[..span.start].ends_with(is_word) && !text[span.end..].starts_with(is_word)
        })
        .peekable();
    let first = *words.peek()?;
    let Some(tree) = tolerant_tree(text) else {
        return Some(first);
    };
    words.find(|span| {
        let node = tree
            .root_node()
            .descendant_for_byte_range(span.start, span.end);
        node.is_none_or(|node| node.kind() != "comment")
    })
}
