//! Puts a change into words: its argument, its values, the code that left it open, and what would settle it.

use std::iter;

use super::deployments::{ANY_CALLER, Pair};
use super::inventory::{Object, ObjectKind, SettingRole};
use super::result::VALUE_CHANGES;
use super::values::{Difference, How};
use super::{Action, Change, Sameness};
use crate::eval::{self, Cause, Family, Origin, PathStep, Term, Value};
use crate::instance::{NAMED_FILES, STATE};
use crate::model::{Symbol, attributes, block_name};
use crate::syntax::{Kind, Location, Node, is_identifier, quote};

const LONGEST_VALUE: usize = 100;

/// One difference in an object that stays.
pub(super) fn update(old: &Object, new: &Object, name: &str, difference: &Difference) -> Change {
    let setting = new.settings.get(name).or(old.settings.get(name));
    let argument = format!("{name}{}", path_text(&difference.path, difference));
    let at = setting.map_or(new.at.clone(), |setting| {
        place_of(&setting.at, &difference.path)
    });
    let mut change = Change::new(Action::Update, new.address.clone(), at, "");
    change.old_address = Some(old.address.clone());
    change.is_in_base = !new.settings.contains_key(name) && setting.is_some();
    change.cause = [&difference.new, &difference.old]
        .into_iter()
        .flatten()
        .filter_map(Value::cause)
        .min()
        .cloned();

    let is_secret = attributes::may_be_secret(new.symbol(), &argument)
        || [&difference.old, &difference.new]
            .into_iter()
            .flatten()
            .any(is_hidden)
        || [old, new]
            .iter()
            .filter_map(|object| object.settings.get(name))
            .any(|setting| lies_beside_secret_name(&setting.value, &difference.path));
    if !is_secret {
        (change.old_value, change.new_value) = shown_values(difference);
    }
    change.reason = match difference.how {
        How::Value if setting.is_some_and(|setting| setting.role == SettingRole::Behaviour) => {
            "it changes, which a plan does not show".to_owned()
        }
        How::Value if is_ignored(new, name) => {
            "its value changes, though ignore_changes may hide that from a plan".to_owned()
        }
        How::Value => VALUE_CHANGES.to_owned(),
        How::Type => format!(
            "its type changes from {} to {}",
            type_name(&difference.old),
            type_name(&difference.new)
        ),
        How::Sensitivity
            if difference
                .new
                .as_ref()
                .is_some_and(|new| new.marks.sensitive) =>
        {
            "it becomes sensitive".to_owned()
        }
        How::Sensitivity => "it is no longer sensitive".to_owned(),
        How::Form(what) => {
            format!("the values differ only in {what}, and no schema tells whether that counts")
        }
        How::Unknown if name == NAMED_FILES => format!(
            "it may read {}, which changed",
            change.cause.as_ref().map(subject).unwrap_or_default()
        ),
        How::Unknown => format!(
            "the old and the new value may differ: it {}",
            change.cause.as_ref().map(doubt).unwrap_or_default()
        ),
    };
    if matches!(difference.how, How::Type | How::Sensitivity) {
        (change.old_value, change.new_value) = (None, None);
    }
    if difference.how == How::Unknown && !is_secret {
        change.expression = expression_at(&change.at);
    }
    if name != NAMED_FILES {
        change.argument = Some(argument);
    }

    if !difference.is_certain() {
        change.action = Action::Undecided;
    } else if matches!(new.kind, ObjectKind::RemoteCall | ObjectKind::Other) {
        (change.action, change.cause) = (Action::Undecided, None);
        change.reason = match new.kind {
            ObjectKind::RemoteCall => "it changes, and the module is not in the workspace",
            _ => "it changes, in a kind of block that is not modelled",
        }
        .to_owned();
    } else {
        change.cause = None;
        let at = change.at.clone();
        add_existence(
            &mut change,
            if new.existence.is_certain() { old } else { new },
            false,
        );
        change.at = at;
    }
    change
}

fn is_ignored(object: &Object, argument: &str) -> bool {
    let paths = object
        .settings
        .get("lifecycle.ignore_changes")
        .into_iter()
        .flat_map(|setting| setting.value.parts());
    paths
        .filter_map(Value::as_str)
        .any(|path| path == "all" || path.split('.').next() == Some(argument))
}

/// What a state holds may be a secret that only the provider knows of.
fn is_hidden(value: &Value) -> bool {
    let marks = value.all_marks();
    let is_from_secret =
        |origin: &Origin| origin.place == STATE || attributes::is_secret_name(&origin.subject);
    marks.sensitive || marks.origins().iter().any(is_from_secret) || holds_named_secret(value)
}

/// Text such as JSON or a connection string may give a value to a name such as `password`.
fn holds_named_secret(value: &Value) -> bool {
    let before_last_value = value.as_str().and_then(|text| text.rsplit_once([':', '=']));
    before_last_value.is_some_and(|(names, _)| attributes::is_secret_name(names))
        || has_secret_name(value)
        || value.parts().any(holds_named_secret)
}

/// Such as `{ name = "DB_PASSWORD", value = "..." }` in a list of environment variables.
fn has_secret_name(pair: &Value) -> bool {
    let mut entries = pair.entries().into_iter().flatten();
    entries.any(|(key, name)| {
        matches!(key.to_lowercase().as_str(), "name" | "key")
            && name.as_str().is_some_and(attributes::is_secret_name)
    })
}

fn lies_beside_secret_name(value: &Value, path: &[PathStep]) -> bool {
    let inner = match path.first() {
        Some(PathStep::Key(key)) if key.eq_ignore_ascii_case("value") && has_secret_name(value) => {
            return true;
        }
        Some(PathStep::Key(key)) => value.entries().and_then(|entries| entries.get(key)),
        Some(PathStep::Index(index)) => value.items().and_then(|items| items.get(*index)),
        None => None,
    };
    inner.is_some_and(|inner| lies_beside_secret_name(inner, &path[1..]))
}

/// The keys of a sensitive map are part of the secret.
fn path_text(path: &[PathStep], difference: &Difference) -> String {
    let mut text = String::new();
    if [&difference.old, &difference.new]
        .into_iter()
        .flatten()
        .any(is_hidden)
    {
        return text;
    }
    for step in path {
        text += &match step {
            PathStep::Index(index) => format!("[{index}]"),
            PathStep::Key(key) if is_identifier(key) => format!(".{key}"),
            PathStep::Key(key) => format!("[{}]", quote(key)),
        };
    }
    text
}

fn type_name(value: &Option<Value>) -> String {
    match value {
        Some(value)
            if value
                .ty()
                .element()
                .is_some_and(|element| element.family().is_some_and(Family::is_primitive)) =>
        {
            value.ty().to_string()
        }
        _ => value
            .as_ref()
            .and_then(Value::family)
            .map_or("null", Family::noun)
            .to_owned(),
    }
}

/// Both values as code. Long ones are cut down to where they differ.
fn shown_values(difference: &Difference) -> (Option<String>, Option<String>) {
    let [old, new] = [&difference.old, &difference.new]
        .map(|value| code_of(value.as_ref().unwrap_or(&Value::null())));
    let shared = iter::zip(
        old.as_deref().unwrap_or_default().chars(),
        new.as_deref().unwrap_or_default().chars(),
    )
    .take_while(|(a, b)| a == b)
    .count();
    let start = shared.saturating_sub(LONGEST_VALUE / 3);
    (
        old.map(|code| excerpt(&code, start)),
        new.map(|code| excerpt(&code, start)),
    )
}

/// `None` for a value of which nothing is known.
fn code_of(value: &Value) -> Option<String> {
    if let Some(Term::Text(pieces)) = value.term() {
        let quoted = |text: &str| quote(text)[1..quote(text).len() - 1].to_owned();
        return Some(format!(
            "\"{}\"",
            String::from_iter(
                pieces
                    .iter()
                    .map(|piece| piece.as_str().map_or("${...}".to_owned(), quoted))
            )
        ));
    }
    if let Some(items) = value.items() {
        return Some(format!(
            "[{}]",
            Vec::from_iter(
                items
                    .iter()
                    .map(|item| code_of(item).unwrap_or("...".to_owned()))
            )
            .join(", ")
        ));
    }
    if let Some(entries) = value.entries()
        && !entries.is_empty()
    {
        let mut shown = Vec::new();
        for (key, entry) in entries {
            let code = if attributes::is_secret_name(key) {
                None
            } else {
                code_of(entry)
            };
            shown.push(format!(
                "{} = {}",
                if is_identifier(key) {
                    key.clone()
                } else {
                    quote(key)
                },
                code.unwrap_or("...".to_owned())
            ));
        }
        return Some(format!("{{ {} }}", shown.join(", ")));
    }
    eval::to_code(value)
}

fn excerpt(code: &str, start: usize) -> String {
    let length = code.chars().count();
    if length <= LONGEST_VALUE {
        return code.to_owned();
    }
    let middle: String = code.chars().skip(start).take(LONGEST_VALUE).collect();
    format!(
        "{}{middle}{}",
        if start > 0 { "..." } else { "" },
        if start + LONGEST_VALUE < length {
            "..."
        } else {
            ""
        }
    )
}

fn item_at(place: &Location) -> Option<Node<'_>> {
    let mut nodes = place
        .file
        .item_at(place.span.start)
        .unwrap_or(place.file.root())
        .descendants();
    nodes.find(|node| {
        node.span() == place.span
            && matches!(node.kind(), Kind::Argument | Kind::Block | Kind::Entry)
    })
}

/// The innermost argument or entry that is written out on the way to a part of a setting.
fn place_of(setting: &Location, path: &[PathStep]) -> Location {
    let Some(mut item) = item_at(setting) else {
        return setting.clone();
    };
    let mut code = item.value();
    for step in path {
        let next = match (step, code.kind()) {
            (PathStep::Index(index), Kind::Block) => {
                let same_type: Vec<Node<'_>> = iter::once(code)
                    .chain(code.later_siblings())
                    .filter(|other| block_name(*other) == block_name(code))
                    .collect();
                if same_type.iter().any(|other| other.is_block("dynamic")) {
                    None
                } else {
                    same_type.get(*index).copied()
                }
            }
            (PathStep::Key(key), Kind::Block) => {
                code.items().find(|inner| block_name(*inner) == key)
            }
            (PathStep::Index(index), Kind::Tuple) => code.child(*index),
            (PathStep::Key(key), Kind::Object) => code.entry(key),
            _ => None,
        };
        let Some(next) = next else {
            break;
        };
        if matches!(next.kind(), Kind::Argument | Kind::Block | Kind::Entry) {
            item = next;
        }
        code = next.value();
    }
    if item.kind() == Kind::Block {
        item.heading()
    } else {
        item.location()
    }
}

/// The start of the expression that an argument has.
pub(super) fn expression_at(argument: &Location) -> Option<String> {
    let code = item_at(argument)?.value();
    let has_secret = code.descendants().any(|inner| {
        inner
            .key()
            .is_some_and(|key| attributes::is_secret_name(&key))
            || inner.name() == "sensitive"
    });
    if code.kind() == Kind::Block || has_secret {
        return None;
    }
    Some(excerpt(
        &Vec::from_iter(code.code().split_whitespace()).join(" "),
        0,
    ))
}

/// Makes a change depend on whether an object exists, if that is not certain.
pub(super) fn add_existence(change: &mut Change, object: &Object, is_in_base: bool) {
    let Some((cause, at)) = &object.existence.doubt else {
        return;
    };
    if change.action == Action::Undecided {
        (change.at, change.is_in_base) = (at.clone(), is_in_base);
    }
    change.is_certain = false;
    change.reason += &format!("; which instances exist {}", doubt(cause));
    change.expression = expression_at(at);
    change.cause = Some(cause.clone());
}

pub(super) fn split(object: &Object) -> &'static str {
    if object.address.has_known_keys() {
        "a move names objects inside the module, which is not in the workspace"
    } else {
        "moves name some of its keys"
    }
}

fn subject(cause: &Cause) -> String {
    match cause {
        Cause::Workspace => "terraform.workspace".to_owned(),
        Cause::NoValue(what)
        | Cause::Outside(what)
        | Cause::Unsupported(what)
        | Cause::Limit(what)
        | Cause::Unreadable(what)
        | Cause::Apply(what) => what.clone(),
    }
}

pub(super) fn doubt(cause: &Cause) -> String {
    match cause {
        Cause::Limit(limit) => format!("takes more than {limit}"),
        _ => format!("depends on {}", subject(cause)),
    }
}

pub(super) fn add_remedies(pair: &Pair<'_, '_>, changes: &mut [Change]) {
    for change in changes
        .iter_mut()
        .filter(|change| change.sameness() == Sameness::Undecided && change.remedy.is_none())
    {
        change.remedy = Some(remedy(pair, change.cause.as_ref()));
    }
}

fn remedy(pair: &Pair<'_, '_>, cause: Option<&Cause>) -> String {
    let has_default = |name| {
        Symbol::parse(name).is_some_and(|variable| {
            pair.new
                .is_some_and(|new| new.module.argument(variable, "default").is_some())
        })
    };
    match cause {
        Some(Cause::NoValue(_)) if pair.name == ANY_CALLER => {
            "if the module has no callers outside this workspace, pass --assume callers".to_owned()
        }
        Some(Cause::NoValue(name)) if has_default(name) => format!(
            "give {name} its deployed value with --var-file or --var, or pass --assume defaults"
        ),
        Some(Cause::NoValue(name)) if name.starts_with("var.") => {
            format!("give {name} its deployed value with --var-file or --var")
        }
        Some(Cause::Workspace) => "name each workspace with --workspace NAME".to_owned(),
        Some(Cause::Outside(source) | Cause::Apply(source)) if is_attribute(source) => {
            "pass the state with --state, or run a plan with `tfrefit verify`".to_owned()
        }
        _ => "only a plan can tell: run `tfrefit verify`".to_owned(),
    }
}

/// Whether some text names an attribute of a resource or a data source, which a state holds.
fn is_attribute(source: &str) -> bool {
    source
        .rsplit_once('.')
        .and_then(|(block, _)| Symbol::parse(block))
        .is_some_and(|block| block.kind.has_attributes())
}
