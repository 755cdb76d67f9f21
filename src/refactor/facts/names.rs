//! Facts that convert names.

use heck::ToSnakeCase;

use crate::refactor::{Fact, Term};

pub const FACTS: &[Fact] = &[Fact {
    name: "snake_case",
    parameters: &["text"],
    answer: "The string in lower case, with underscores between its words. One that has neither capitals nor dashes stays as it is.",
    ask: |_, _, terms| Ok(Term::of(terms[0].text().as_deref().map(snake_case).as_deref())),
}];

/// Leading underscores stay, since authors use them to mark a name as private.
pub fn snake_case(name: &str) -> String {
    if name.chars().all(|it| it == '_' || it.is_alphanumeric() && !it.is_uppercase()) {
        return name.to_owned();
    }
    let words = name.trim_start_matches('_');
    format!("{}{}", &name[..name.len() - words.len()], words.to_snake_case())
}

#[cfg(test)]
mod tests {
    use super::snake_case;

    #[test]
    fn words_are_split_at_dashes_and_capitals() {
        let names = ["web-App", "healthCheck", "EC2Instance", "_Private-x", "a__b", "ipv6-1a"];
        let expected = ["web_app", "health_check", "ec2_instance", "_private_x", "a__b", "ipv6_1a"];
        assert_eq!(names.map(snake_case), expected);
    }
}
