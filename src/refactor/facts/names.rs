//! Facts that convert names.

use heck::ToSnakeCase;

use crate::refactor::{Fact, Term};

pub const FACTS: &[Fact] = &[Fact {
    name: "snake_case",
    parameters: &["text"],
    answer: "The string in lower case, with underscores between its words. One that has neither capitals nor dashes stays as it is.",
    ask: |_, _, terms| {
        Ok(Term::of(
            terms[0].text().as_deref().map(snake_case).as_deref(),
        ))
    },
}];

/// Leading underscores stay, since authors use them to mark a name as private.
pub fn snake_case(name: &str) -> String {
    if name
        .chars()
        .all(|it| it == '_' || it.is_alphanumeric() && !it.is_uppercase())
    {
        return name.to_owned();
    }
    let words = name.trim_start_matches('_');
    format!(
        "{}{}",
        &name[..name.len() - words.len()],
        with_whole_acronyms(words).to_snake_case()
    )
}

/// `IDs` and `IPv6` are one word each, though their last capital seems to start another.
fn with_whole_acronyms(name: &str) -> String {
    let mut letters: Vec<char> = name.chars().collect();
    for at in 2..letters.len() {
        let next = letters.get(at + 1);
        let is_suffix = match letters[at] {
            's' => !next.is_some_and(char::is_ascii_lowercase),
            'v' => next.is_some_and(char::is_ascii_digit),
            _ => false,
        };
        if is_suffix && letters[at - 2..at].iter().all(char::is_ascii_uppercase) {
            letters[at].make_ascii_uppercase();
        }
    }
    letters.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::snake_case;

    #[test]
    fn words_are_split_at_dashes_and_capitals() {
        let names = [
            "web-App",
            "healthCheck",
            "EC2Instance",
            "_Private-x",
            "a__b",
            "ipv6-1a",
        ];
        let expected = [
            "web_app",
            "health_check",
            "ec2_instance",
            "_private_x",
            "a__b",
            "ipv6_1a",
        ];
        assert_eq!(names.map(snake_case), expected);
    }

    #[test]
    fn acronyms_keep_their_plurals_and_versions() {
        let names = ["subnetIDs", "VPCsByName", "enableIPv6", "DBUser"];
        assert_eq!(
            names.map(snake_case),
            ["subnet_ids", "vpcs_by_name", "enable_ipv6", "db_user"]
        );
    }
}
