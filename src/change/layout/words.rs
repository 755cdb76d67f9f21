//! The forms of names: singular, and snake case.

use heck::ToSnakeCase;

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

/// A name in lower case, with underscores between its words. Leading underscores stay, since authors
/// use them to mark a name as private.
pub fn snake_case(name: &str) -> String {
    if name
        .chars()
        .all(|letter| letter == '_' || letter.is_alphanumeric() && !letter.is_uppercase())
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
