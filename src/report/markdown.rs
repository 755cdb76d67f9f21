//! Markdown for text that comes from a repository. It stays text: it cannot close a fence, mention a
//! person, link to anything or start a command.

/// A fenced block, with a fence that the text cannot close.
pub fn fenced(info: &str, text: &str) -> String {
    let fence = "`".repeat(longest_run(text).max(2) + 1);
    let last_break = if text.is_empty() || text.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    format!("{fence}{info}\n{text}{last_break}{fence}")
}

/// A code span, on one line.
pub fn code(text: &str) -> String {
    let text = one_line(text);
    let fence = "`".repeat(longest_run(&text) + 1);
    let pad = if text.is_empty() || text.starts_with('`') || text.ends_with('`') {
        " "
    } else {
        ""
    };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A message, on one line. All but plain words become code, since no escape stops a mention.
pub fn prose(message: &str) -> String {
    let message = one_line(message);
    let command = [": tfrefit ", ": terraform "]
        .iter()
        .filter_map(|start| message.find(start))
        .min();
    let (mut rest, command) = command.map_or((&*message, ""), |at| message.split_at(at + 2));
    let mut parts = Vec::new();
    while !rest.trim().is_empty() {
        rest = rest.trim_start();
        let quoted = rest
            .strip_prefix('`')
            .and_then(|it| it.find('`'))
            .map_or(0, |length| length + 2);
        let (word, tail) = rest.split_at(
            rest[quoted..]
                .find(' ')
                .map_or(rest.len(), |at| quoted + at),
        );
        parts.push(word_in_prose(word));
        rest = tail;
    }
    parts.extend((!command.is_empty()).then(|| code(command)));
    parts.join(" ")
}

fn word_in_prose(word: &str) -> String {
    let bare = word.trim_end_matches(['.', ',', ';', ':', '?']);
    let (open, core, close) = match bare.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
        Some(inner) => ("(", inner, ")"),
        None => ("", bare, ""),
    };
    let is_word = core.starts_with(char::is_alphabetic)
        && core
            .chars()
            .all(|it| it.is_alphabetic() || "-'".contains(it));
    if is_word || core.chars().all(|it| it.is_ascii_digit()) {
        return word.to_owned();
    }
    let unquoted = core
        .strip_prefix('`')
        .and_then(|it| it.strip_suffix('`'))
        .unwrap_or(core);
    format!("{open}{}{close}{}", code(unquoted), &word[bare.len()..])
}

/// A table whose cells are already Markdown.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let row = |cells: [String; N]| {
        format!(
            "| {} |\n",
            cells.map(|cell| cell.replace('|', "\\|")).join(" | ")
        )
    };
    let head = row(headings.map(str::to_owned)) + &"|---".repeat(N) + "|\n";
    head + &rows.into_iter().map(row).collect::<String>()
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn longest_run(text: &str) -> usize {
    text.split(|it| it != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fence_outlasts_the_backticks_inside() {
        assert_eq!(
            fenced("diff", "a\n  ````\nb"),
            "`````diff\na\n  ````\nb\n`````"
        );
        assert_eq!(fenced("suggestion", ""), "```suggestion\n```");
        assert_eq!(code("`a`\n/merge"), "`` `a` /merge ``");
    }

    #[test]
    fn prose_keeps_only_plain_words_as_text() {
        assert_eq!(
            prose("aws_vpc.a has 2 keys (main.tf:3), see `a b`."),
            "`aws_vpc.a` has 2 keys (`main.tf:3`), see `a b`."
        );
        assert_eq!(
            prose("ask @ana,\n/close #1 <img> [a](b) `"),
            "ask `@ana`, `/close` `#1` `<img>` `[a](b)` `` ` ``"
        );
        assert_eq!(prose("`a`@ana`b`"), "``a`@ana`b``");
        assert_eq!(
            prose("choose: tfrefit rekey a.b --key x"),
            "choose: `tfrefit rekey a.b --key x`"
        );
    }
}
