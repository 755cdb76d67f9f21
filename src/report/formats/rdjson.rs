//! `--format rdjson`: reviewdog's diagnostics.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::entries;
use crate::engine::{Outcome, Suggestion};
use crate::report::excerpt::may_suggest_secret;
use crate::report::review::gitlab::REACH;
use crate::syntax::SourceFile;

/// reviewdog may pass a suggestion on to GitLab, anchored at its first line.
pub fn takes(suggestion: &Suggestion) -> bool {
    suggestion.lines.end() - suggestion.lines.start() <= REACH && !may_suggest_secret(suggestion)
}

pub fn report(outcome: &Outcome, suggestions: &[Suggestion]) -> Json {
    let by_first_finding: BTreeMap<usize, &Suggestion> =
        suggestions.iter().map(|it| (it.findings[0], it)).collect();
    let diagnostics = entries(outcome)
        .into_iter()
        .enumerate()
        .map(|(position, entry)| {
            let (file, span) = (&entry.at.file, entry.at.span);
            let range = json!({ "start": point(file, span.start), "end": point(file, span.end) });
            let mut diagnostic = json!({
                "message": entry.text,
                "location": { "path": file.path(), "range": range },
                "severity": entry.severity.name().to_uppercase(),
                "code": { "value": entry.rule },
            });
            // Only whole lines that are the diagnostic's own work with every reporter.
            if let Some(Suggestion { lines, text, .. }) = by_first_finding.get(&position) {
                let range =
                    json!({ "start": { "line": lines.start() }, "end": { "line": lines.end() } });
                diagnostic["suggestions"] =
                    json!([{ "range": range, "text": text.strip_suffix('\n').unwrap_or(text) }]);
                diagnostic["location"]["range"] = range;
            }
            diagnostic
        });
    json!({ "source": { "name": "tfrefit" }, "diagnostics": diagnostics.collect::<Vec<_>>() })
}

/// Columns count bytes.
fn point(file: &SourceFile, offset: usize) -> Json {
    json!({ "line": file.line(offset), "column": offset - file.line_start(offset) + 1 })
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_count_bytes() {
        let report = super::report(&super::super::sample(), &[]);
        assert_eq!(
            report["diagnostics"][0]["location"]["range"]["start"]["column"],
            18
        );
    }
}
