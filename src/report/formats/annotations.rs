//! `--format github`: workflow commands, which GitHub Actions shows as annotations.

use super::{Entry, entries};
use crate::engine::{Outcome, lines_of};

pub fn render(outcome: &Outcome) -> String {
    entries(outcome).iter().map(command).collect()
}

fn command(
    Entry {
        rule,
        at,
        severity,
        text,
        ..
    }: &Entry<'_>,
) -> String {
    let (first, last) = lines_of(at).into_inner();
    // GitHub takes columns only within one line.
    let columns = if at.file.line(at.span.end) == first {
        format!(
            ",col={},endColumn={}",
            at.column(),
            at.file.column(at.span.end)
        )
    } else {
        String::new()
    };
    let (file, title) = (property(at.path()), property(&format!("tfrefit {rule}")));
    format!(
        "::{} file={file},line={first},endLine={last}{columns},title={title}::{}\n",
        severity.name(),
        data(text)
    )
}

fn data(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_cannot_start_a_command() {
        insta::assert_snapshot!(super::render(&super::super::sample()).replace('\u{1}', ""), @r#"
        ::warning file=a b%2Cc/main.tf,line=2,endLine=2,col=14,endColumn=17,title=tfrefit renew::it is old%0AFix: tfrefit fix --only renew
        ::warning file=a b%2Cc/main.tf,line=3,endLine=4,title=tfrefit fill::it is old%0ANot fixed (no-values): 100%25 <unknown> & %0A::error::x%0ANext step: pass "it"
        "#);
    }
}
