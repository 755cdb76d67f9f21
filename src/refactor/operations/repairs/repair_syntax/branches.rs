//! Conditionals with several values in one branch.

use super::fault::{Choices, FaultKind};
use super::scan::{Place, Scan};
use crate::syntax::TokenTree;

pub fn check(scan: &mut Scan<'_, '_>, trees: &[TokenTree<'_>], place: Place) {
    for (question, _) in trees.iter().enumerate().filter(|(_, tree)| tree.is("?")) {
        let Some((yes, no)) = branches(&trees[question + 1..], place) else {
            continue;
        };
        let Some(comma) = yes.iter().chain(no).find(|tree| tree.is(",")) else {
            continue;
        };
        let starts = |tree: &TokenTree<'_>| tree.is_any(&[",", "=", ":", "=>", "?"]);
        let start = trees[..question]
            .iter()
            .rposition(starts)
            .map_or(0, |at| at + 1);
        let condition = scan.code(&trees[start..question]);
        let (yes, no) = (values(scan, yes), values(scan, no));
        let choice = format!("{condition} ? [{yes}] : [{no}]");
        let forms = [
            ("for one list of those values", choice.clone()),
            (
                "to add them to a list around this one",
                format!("concat([...], {choice})"),
            ),
            (
                "to join lists into a flat one",
                format!("flatten({choice})"),
            ),
        ];
        let choices = Choices::new(
            "the values may be one list, or items of an outer list",
            &forms,
        );
        let message = "A branch of a conditional is one value, and this one lists several.";
        return scan.explain(FaultKind::Conditional, comma.span, message, choices);
    }
}

/// The two branches that follow a `?`. Where commas separate items, one ends the second branch.
fn branches<'n, 'a>(
    trees: &'n [TokenTree<'a>],
    place: Place,
) -> Option<(&'n [TokenTree<'a>], &'n [TokenTree<'a>])> {
    let mut open = 1;
    let colon = trees
        .iter()
        .take_while(|tree| !tree.is("="))
        .position(|tree| {
            open += isize::from(tree.is("?")) - isize::from(tree.is(":"));
            open == 0
        })?;
    let rest = &trees[colon + 1..];
    let ends = |tree: &TokenTree<'_>| match place {
        Place::Single => false,
        Place::Arguments | Place::Tuple => tree.is(","),
        Place::Object => tree.is_any(&[",", "\n", "\r\n"]),
    };
    let no = &rest[..rest.iter().position(ends).unwrap_or(rest.len())];
    // A comma after the whole conditional is another mistake.
    let last = no
        .iter()
        .rposition(|tree| !tree.is_trivia() && !tree.is(","))?;
    Some((&trees[..colon], &no[..=last]))
}

fn values(scan: &Scan<'_, '_>, branch: &[TokenTree<'_>]) -> String {
    let values = branch
        .split(|tree| tree.is(","))
        .map(|value| scan.code(value));
    values
        .filter(|value| !value.is_empty())
        .collect::<Vec<_>>()
        .join(", ")
}
