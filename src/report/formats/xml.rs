//! `--format junit` and `--format checkstyle`.

use std::collections::BTreeMap;

use super::{Entry, Severity, entries};
use crate::engine::Outcome;

const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";

/// A failed test for each finding. With none there is one that passes, since CI servers reject empty reports.
pub fn junit(outcome: &Outcome) -> String {
    let entries = entries(outcome);
    let case = |Entry {
                    rule,
                    at,
                    severity,
                    text,
                    ..
                }: &Entry<'_>| {
        let element = if *severity == Severity::Error {
            "error"
        } else {
            "failure"
        };
        let (path, line, column) = (escape(at.path()), at.line(), at.column());
        let (rule, headline, text) = (
            escape(rule),
            escape(text.lines().next().unwrap_or_default()),
            escape(text),
        );
        format!(
            "    <testcase classname=\"{path}\" name=\"{rule} at {line}:{column}\" file=\"{path}\" line=\"{line}\">\n      \
             <{element} type=\"{rule}\" message=\"{headline}\">{text}</{element}>\n    </testcase>\n"
        )
    };
    let mut cases: String = entries.iter().map(case).collect();
    if entries.is_empty() {
        cases += "    <testcase classname=\"tfrefit\" name=\"nothing to fix\"/>\n";
    }
    let errors = entries
        .iter()
        .filter(|entry| entry.severity == Severity::Error)
        .count();
    let (tests, failures) = (entries.len().max(1), entries.len() - errors);
    let totals =
        format!("name=\"tfrefit\" tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\"");
    format!(
        "{DECLARATION}<testsuites {totals}>\n  <testsuite {totals}>\n{cases}  </testsuite>\n</testsuites>\n"
    )
}

pub fn checkstyle(outcome: &Outcome) -> String {
    let mut files: BTreeMap<&str, String> = BTreeMap::new();
    for Entry {
        rule,
        at,
        severity,
        text,
        ..
    } in entries(outcome)
    {
        let (line, column, severity, rule, text) = (
            at.line(),
            at.column(),
            severity.name(),
            escape(rule),
            escape(&text),
        );
        *files.entry(at.path()).or_default() += &format!(
            "    <error line=\"{line}\" column=\"{column}\" severity=\"{severity}\" source=\"tfrefit.{rule}\" \
             message=\"{text}\"/>\n"
        );
    }
    let file = |(path, errors)| format!("  <file name=\"{}\">\n{errors}  </file>\n", escape(path));
    format!(
        "{DECLARATION}<checkstyle version=\"4.3\">\n{}</checkstyle>\n",
        files.into_iter().map(file).collect::<String>()
    )
}

/// For content and for attributes, in XML and in HTML. XML has no way to write most control characters.
pub(in crate::report) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '"' => escaped += "&quot;",
            '\n' => escaped += "&#10;",
            '\0'..='\u{8}' | '\u{B}'..='\u{1F}' | '\u{FFFE}' | '\u{FFFF}' => {
                escaped.push('\u{FFFD}')
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::super::sample;

    #[test]
    fn text_stays_text() {
        for report in [super::junit(&sample()), super::checkstyle(&sample())] {
            assert!(report.contains(
                "100% &lt;unknown&gt; &amp; \u{FFFD}&#10;::error::x&#10;Next step: pass &quot;it&quot;"
            ));
        }
    }

    #[test]
    fn a_clean_run_is_a_passing_test() {
        let clean = crate::engine::Outcome {
            findings: Vec::new(),
            ..sample()
        };
        assert!(super::junit(&clean).contains(r#"tests="1" failures="0" errors="0""#));
    }
}
