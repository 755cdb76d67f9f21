//! Plain names, such as `${port}`, that a call does not pass.

use super::Site;
use crate::change::{Refusal, RefusalCode, or_list, suggest};
use crate::model::{self, free_variables};
use crate::syntax::{Kind, Node};

/// Passes each one for which the call's place has exactly one value of that name.
pub fn pass(site: &mut Site<'_>) -> Result<(), Refusal> {
    let mut open: Vec<Node<'_>> = Vec::new();
    for variable in site.missing() {
        let name = variable.name();
        let is_handled = site.added.iter().any(|(added, _)| added == name)
            || open.iter().any(|it| it.name() == name);
        if is_handled || super::references::Read::at(site.rendering.module, variable).is_some() {
            continue;
        }
        match &candidates(site, name)[..] {
            [only] if misspelling(site, name).is_empty() => {
                site.added.push((name.to_owned(), only.clone()))
            }
            _ => open.push(variable),
        }
    }
    let Some(first) = open.first() else {
        return Ok(());
    };
    let (reason, remedy) = explain(site, *first);
    let refusal = Refusal::new(RefusalCode::NeedsDecision, reason, remedy);
    Err(open.iter().fold(refusal, |refusal, variable| {
        refusal.at(*variable, "not passed")
    }))
}

fn candidates(site: &Site<'_>, name: &str) -> Vec<String> {
    let declared = [format!("var.{name}"), format!("local.{name}")]
        .into_iter()
        .filter(|code| site.sees(code));
    let bound = model::lookup(name, site.rendering.call).map(|_| name.to_owned());
    declared.chain(bound).collect()
}

/// A "did you mean" among the names that are passed and never read.
fn misspelling(site: &Site<'_>, name: &str) -> String {
    let is_read =
        |passed: &String| free_variables(site.rendering.file.root()).any(|it| it.name() == passed);
    let unread: Vec<&String> = site
        .passed
        .iter()
        .flatten()
        .filter(|passed| !is_read(passed))
        .collect();
    let same_letters = unread
        .iter()
        .find(|passed| passed.eq_ignore_ascii_case(name));
    same_letters.map_or_else(
        || suggest(name, &unread),
        |passed| suggest(passed, [passed]),
    )
}

fn explain(site: &Site<'_>, variable: Node<'_>) -> (String, String) {
    let (name, hint) = (variable.name(), misspelling(site, variable.name()));
    let values = candidates(site, name);
    let reason = match &values[..] {
        _ if !hint.is_empty() => format!("`{name}` may be misspelt{hint}"),
        [] => format!("nothing here tells what `{name}` should be"),
        several => format!("`{name}` may be {}", or_list(several)),
    };
    let values = if values.is_empty() {
        vec!["VALUE".to_owned()]
    } else {
        values
    };
    let entries: String = values
        .iter()
        .map(|value| format!("\n    {name} = {value}"))
        .collect();
    let escape = variable.parent().filter(|parent| parent.kind() == Kind::Interpolation).map(|marker| {
        format!(
            "\nor, if it is meant for a shell or another tool, escape it in the template:\n    ${}",
            marker.text()
        )
    });
    (
        reason,
        format!(
            "pass it in the call's second argument:{entries}{}",
            escape.unwrap_or_default()
        ),
    )
}
