//! Names for new loop variables.

use crate::model::is_builtin;
use crate::syntax::is_identifier;

const RESERVED: [&str; 13] = [
    "var",
    "local",
    "data",
    "module",
    "resource",
    "ephemeral",
    "output",
    "for",
    "in",
    "if",
    "true",
    "false",
    "null",
];

/// The first of the wishes that is legal and free, or else the last one with a number.
pub fn fresh_name<'w>(
    wishes: impl IntoIterator<Item = &'w str>,
    is_taken: impl Fn(&str) -> bool,
) -> String {
    let wishes: Vec<&str> = wishes
        .into_iter()
        .filter(|wish| is_identifier(wish))
        .collect();
    let last = wishes.last().copied().unwrap_or("item");
    let numbered = (2..).map(|number: usize| format!("{last}{number}"));
    let mut names = wishes.iter().map(|wish| (*wish).to_owned()).chain(numbered);
    names
        .find(|name| !RESERVED.contains(&name.as_str()) && !is_builtin(name) && !is_taken(name))
        .unwrap_or_default()
}

/// What one element of a collection is called, going by its last plural word: `subnet` for
/// `private_subnets` and `subnets_private`.
pub fn singular(collection: &str) -> Option<String> {
    let words: Vec<String> = collection
        .split(['_', '-'])
        .map(str::to_lowercase)
        .collect();
    let before_list = words
        .iter()
        .rposition(|word| word == "list")
        .and_then(|at| words.get(at.checked_sub(1)?));
    words
        .iter()
        .rev()
        .find_map(|word| singular_word(word))
        .or_else(|| before_list.cloned())
}

fn singular_word(word: &str) -> Option<String> {
    const NOT_PLURAL: [&str; 14] = [
        "aws", "dns", "eks", "aks", "ecs", "rds", "kms", "sns", "sqs", "tls", "https", "k8s",
        "windows", "alias",
    ];
    if word.len() < 3
        || NOT_PLURAL.contains(&word)
        || ["ss", "us", "is"].iter().any(|end| word.ends_with(end))
    {
        return None;
    }
    if let Some(stem) = word.strip_suffix("ies") {
        return Some(format!("{stem}y"));
    }
    let takes_es = ["sses", "xes", "shes", "tches", "nches", "aliases", "uses"]
        .iter()
        .any(|end| word.ends_with(end));
    word.strip_suffix(if takes_es { "es" } else { "s" })
        .map(str::to_owned)
}
