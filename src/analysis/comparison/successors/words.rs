//! The words that addresses and values are made of.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use super::differences::is_label;
use super::parents::sources_of;
use super::readers::through_locals;
use super::signature;
use crate::analysis::comparison::inventory::Object;
use crate::analysis::comparison::{Revisions, arguments};
use crate::eval::{Cause, PathStep, Value};
use crate::model::{Address, InstanceKey, Project};
use crate::syntax::{Kind, Location, Node};

/// The key of an instance, or the label of a block that has none.
pub(super) fn last_word(address: &Address) -> Option<&str> {
    match address.last_key() {
        Some(InstanceKey::Key(key)) => Some(key),
        Some(_) => None,
        None => Some(address.0.last()?.symbol()?.name),
    }
}

/// Whether the last key or label in which two addresses differ has, in one of them, all the words of the other's.
pub(super) fn share_word(old: &Address, new: &Address) -> bool {
    differing_words(old, new).is_some_and(|(old, new)| old.is_subset(&new) || new.is_subset(&old))
}

pub(super) fn have_same_words(old: &Address, new: &Address) -> bool {
    differing_words(old, new).is_some_and(|(old, new)| old == new)
}

fn differing_words(old: &Address, new: &Address) -> Option<(BTreeSet<String>, BTreeSet<String>)> {
    let shortest = old.0.len().min(new.0.len());
    let shared = iter::zip(old.0.iter().rev(), new.0.iter().rev())
        .take_while(|(old, new)| old == new)
        .count();
    let [old, new] = [old, new].map(|address| {
        let own = Address(address.0[..address.0.len() - shared.min(shortest - 1)].to_vec());
        last_word(&own).map(words)
    });
    old.zip(new)
}

/// Whether a value changes as the address does, such as `staging` to `prod`. The address then tells two things apart.
pub(super) fn follows_a_value(old: &Object, new: &Object) -> bool {
    changes_like(old, new, (&old.address, &new.address))
}

/// Whether an argument of an object loses a word of one address, and gains one of another.
pub(super) fn changes_like(old: &Object, new: &Object, (from, to): (&Address, &Address)) -> bool {
    let (gone, come) = own_words(from, to);

    let mut changes: BTreeMap<(String, String), [BTreeSet<String>; 2]> = BTreeMap::new();
    for (name, difference) in arguments::differences(old, new) {
        if is_label(&name) {
            continue;
        }
        let [was, is] = [(old, &difference.old), (new, &difference.new)].map(|(object, value)| {
            let mut found = words_given(object, &name, value);
            if let Some(PathStep::Key(key)) = difference.path.last()
                && value.as_ref().is_some_and(|value| !value.is_null())
            {
                found.extend(words(key));
            }
            singulars(found)
        });
        // Known parts of one argument count together, such as a key that goes and one that comes.
        let part = if difference.is_certain() {
            String::new()
        } else {
            format!("{:?}", difference.path)
        };
        let [lost, gained] = changes.entry((name, part)).or_default();
        lost.extend(&was - &is);
        gained.extend(&is - &was);
    }
    // An address may only gain or only lose words.
    let follows = |found, label: &BTreeSet<String>| label.is_empty() || spells_out(found, label);
    !(gone.is_empty() && come.is_empty())
        && changes
            .values()
            .any(|[lost, gained]| follows(lost, &gone) && follows(gained, &come))
}

/// The same of the code that both revisions have and the object reads, such as a local, a data source or its parent.
/// A name that is not known may come from any edited file.
pub(super) fn follows_what_it_reads(
    revisions: Revisions<'_, '_, '_>,
    old: &Object,
    new: &Object,
) -> bool {
    let (mut gone, come) = own_words(&old.address, &new.address);
    gone.retain(|was| {
        !come
            .iter()
            .any(|is| abbreviates(is, was) || abbreviates(was, is))
    });
    if gone.is_empty() || come.is_empty() {
        return false;
    }
    let follows = |was: &BTreeSet<String>, is: &BTreeSet<String>| {
        !(was - is).is_disjoint(&gone) && !(is - was).is_disjoint(&come)
    };
    if signature::has_unknown_name(new) {
        let mut edited = revisions.changed_data_files().into_iter();
        if edited.any(|file| {
            follows(
                &words_in_file(revisions.old, &file),
                &words_in_file(revisions.new, &file),
            )
        }) {
            return true;
        }
    }
    if old.folder != new.folder {
        return false;
    }
    let before = words_read(revisions.old, old);
    let after = words_read(revisions.new, new);
    before
        .iter()
        .any(|(source, was)| after.get(source).is_some_and(|is| follows(was, is)))
}

fn words_in_file(project: &Project<'_>, file: &str) -> BTreeSet<String> {
    let read = |text: &[u8]| singulars(words(&String::from_utf8_lossy(text)));
    project.sources.peek(file, read).unwrap_or_default()
}

/// The words that each declaration spells out which an object reads, itself or through locals.
fn words_read<'a>(project: &'a Project<'a>, object: &Object) -> BTreeMap<String, BTreeSet<String>> {
    let mut found = BTreeMap::new();
    for source in through_locals(project, &object.folder, object.symbol(), sources_of) {
        let code = project
            .module(&object.folder)
            .and_then(|module| module.declaration(source));
        let literals = code.into_iter().flat_map(Node::descendants).filter(|code| {
            matches!(code.kind(), Kind::String | Kind::Text) && !is_label(code.top_item_name())
        });
        found.insert(
            source.to_string(),
            singulars(literals.flat_map(|literal| words(literal.text())).collect()),
        );
    }
    found
}

/// The words that only the one address has, and those that only the other has.
fn own_words(from: &Address, to: &Address) -> (BTreeSet<String>, BTreeSet<String>) {
    let [before, after] = [from, to].map(|address| singulars(words(&address.to_string())));
    (&before - &after, &after - &before)
}

/// Whether some words have one of a label's, or a longer or shorter form of it, such as `production` or `prd` for `prod`.
fn spells_out(found: &BTreeSet<String>, label: &BTreeSet<String>) -> bool {
    let is_short_for = |short: &str, long: &str| short.len() > 2 && has_letters(short, long);
    label.iter().any(|own| {
        found
            .iter()
            .any(|word| word == own || is_short_for(own, word) || is_short_for(word, own))
    })
}

/// As `db` does `database`.
fn abbreviates(short: &str, long: &str) -> bool {
    short.len() * 2 < long.len() && has_letters(short, long)
}

/// Whether two words start alike, and the letters of the short one follow each other in the long one.
fn has_letters(short: &str, long: &str) -> bool {
    let mut letters = long.chars();
    short.chars().next() == long.chars().next()
        && short
            .chars()
            .all(|own| own.is_alphabetic() && letters.any(|letter| letter == own))
}

fn singulars(words: BTreeSet<String>) -> BTreeSet<String> {
    let singular = |word: String| {
        word.strip_suffix('s')
            .filter(|stem| stem.len() > 2 && *stem != "http")
            .map(str::to_owned)
            .unwrap_or(word)
    };
    words.into_iter().map(singular).collect()
}

/// The words in the known pieces of a value. If it has none, those that the argument's code spells out, and the
/// label of the data source that it comes from.
fn words_given(object: &Object, argument: &str, value: &Option<Value>) -> BTreeSet<String> {
    let Some(value) = value else {
        return BTreeSet::new();
    };
    let mut found = BTreeSet::new();
    for piece in value
        .items()
        .into_iter()
        .flatten()
        .chain([value])
        .flat_map(Value::pieces)
    {
        found.extend(words(&piece.to_text().unwrap_or_default()));
    }
    for (key, _) in value.entries().into_iter().flatten() {
        found.extend(words(key));
    }
    if found.is_empty()
        && value.as_unknown().is_some()
        && let Some(setting) = object.settings.get(argument)
    {
        found = words_spelled(&setting.at);
        if let Some(Cause::Outside(source)) = value.cause() {
            found.extend(words(source));
        }
    }
    found
}

fn words_spelled(Location { file, span }: &Location) -> BTreeSet<String> {
    let code = file
        .item_at(span.start)
        .into_iter()
        .flat_map(Node::descendants);
    code.filter(|code| {
        matches!(code.kind(), Kind::String | Kind::Text)
            && span.range().contains(&code.span().start)
    })
    .flat_map(|literal| words(literal.text()))
    .collect()
}

pub(super) fn words(text: &str) -> BTreeSet<String> {
    BTreeSet::from_iter(words_in_order(text))
}

/// `appProd2` is three words.
pub(super) fn words_in_order(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in text.chars() {
        let starts_word = spaced.chars().next_back().is_some_and(|last| {
            last.is_lowercase() && letter.is_uppercase() || last.is_numeric() != letter.is_numeric()
        });
        spaced.extend(starts_word.then_some(' '));
        spaced.push(if letter.is_alphanumeric() {
            letter
        } else {
            ' '
        });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}
