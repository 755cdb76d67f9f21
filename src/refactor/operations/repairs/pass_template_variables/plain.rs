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
    let mut refusal = Refusal::new(RefusalCode::NeedsDecision, reason, remedy);
    for variable in open {
        refusal = refusal.at(variable, "not passed");
    }
    Err(refusal)
}

fn candidates(site: &Site<'_>, name: &str) -> Vec<String> {
    let mut candidates = vec![format!("var.{name}"), format!("local.{name}")];
    candidates.retain(|code| site.sees(code));
    if model::lookup(name, site.rendering.call).is_some() {
        candidates.push(name.to_owned());
    }
    candidates
}

/// A "did you mean" among the names that are passed and never read.
fn misspelling(site: &Site<'_>, name: &str) -> String {
    let read: Vec<&str> = free_variables(site.rendering.file.root())
        .map(Node::name)
        .collect();
    let mut unread = Vec::new();
    for passed in site.passed.iter().flatten() {
        if read.contains(&passed.as_str()) {
            continue;
        }
        if passed.eq_ignore_ascii_case(name) {
            return suggest(passed, [passed]);
        }
        unread.push(passed);
    }
    suggest(name, &unread)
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
    let mut remedy = "pass it in the call's second argument:".to_owned();
    for value in values {
        remedy += &format!("\n    {name} = {value}");
    }
    if let Some(marker) = variable.parent()
        && marker.kind() == Kind::Interpolation
    {
        remedy += "\nor, if it is meant for a shell or another tool, escape it in the template:";
        remedy += &format!("\n    ${}", marker.text());
    }
    (reason, remedy)
}
