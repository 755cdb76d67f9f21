//! Conditionals with several values in one branch.

use super::fault::{Choices, FaultKind};
use super::scan::{Place, Scan};
use crate::syntax::Nest;

pub fn check(scan: &mut Scan<'_, '_>, nests: &[Nest<'_>], place: Place) {
    for (question, _) in nests.iter().enumerate().filter(|(_, nest)| nest.is("?")) {
        let Some((yes, no)) = branches(&nests[question + 1..], place) else {
            continue;
        };
        let Some(comma) = yes.iter().chain(no).find(|nest| nest.is(",")) else {
            continue;
        };
        let starts = |nest: &Nest<'_>| nest.is_any(&[",", "=", ":", "=>", "?"]);
        let start = nests[..question]
            .iter()
            .rposition(starts)
            .map_or(0, |at| at + 1);
        let condition = scan.code(&nests[start..question]);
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
    nests: &'n [Nest<'a>],
    place: Place,
) -> Option<(&'n [Nest<'a>], &'n [Nest<'a>])> {
    let mut open = 1;
    let colon = nests
        .iter()
        .take_while(|nest| !nest.is("="))
        .position(|nest| {
            open += isize::from(nest.is("?")) - isize::from(nest.is(":"));
            open == 0
        })?;
    let rest = &nests[colon + 1..];
    let ends = |nest: &Nest<'_>| match place {
        Place::Single => false,
        Place::Arguments | Place::Tuple => nest.is(","),
        Place::Object => nest.is_any(&[",", "\n", "\r\n"]),
    };
    let no = &rest[..rest.iter().position(ends).unwrap_or(rest.len())];
    // A comma after the whole conditional is another mistake.
    let last = no
        .iter()
        .rposition(|nest| !nest.is_trivia() && !nest.is(","))?;
    Some((&nests[..colon], &no[..=last]))
}

fn values(scan: &Scan<'_, '_>, branch: &[Nest<'_>]) -> String {
    let values = branch
        .split(|nest| nest.is(","))
        .map(|value| scan.code(value));
    values
        .filter(|value| !value.is_empty())
        .collect::<Vec<_>>()
        .join(", ")
}
