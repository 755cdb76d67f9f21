//! Changes as a patch that `git apply` takes.

use std::sync::Arc;

use anstyle::{AnsiColor, Style};
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, ChangeTag, DiffOp, TextDiff, capture_diff, group_diff_ops};

use super::Palette;
use crate::engine::ChangedFile;
use crate::model::secret_lines::may_quote_secret;
use crate::model::{Role, Storage, path};
use crate::syntax::SourceFile;

/// A file that is linked into several modules appears once, under its real path.
pub fn patch(storage: &dyn Storage, changes: &[ChangedFile], palette: Palette) -> String {
    below("", storage, changes, palette)
}

/// For a workspace that lies in `folder`, seen from where the patch will be applied.
pub fn below(
    folder: &str,
    storage: &dyn Storage,
    changes: &[ChangedFile],
    palette: Palette,
) -> String {
    let real = |file: &ChangedFile| {
        storage
            .resolve(file.new.path())
            .unwrap_or_else(|| file.new.path().to_owned())
    };
    let mut files: Vec<(String, &ChangedFile)> =
        changes.iter().map(|file| (real(file), file)).collect();
    files.sort_by(|a, b| a.0.cmp(&b.0));
    files.dedup_by(|a, b| a.0 == b.0);
    let diff = |(path, file): &(String, &ChangedFile)| {
        file_patch(
            &path::child(folder, path),
            file.old.as_ref().map(|old| old.text()),
            file.new.text(),
            palette,
        )
    };
    files.iter().map(diff).collect()
}

/// The patch of some files, each with its old and new text, for others to read. Where it could show a secret,
/// only the path is given.
pub(super) fn without_values<'f>(
    files: impl IntoIterator<Item = (&'f str, Option<&'f Arc<SourceFile>>, &'f str)>,
) -> (String, Vec<&'f str>) {
    let (mut patch, mut withheld) = (String::new(), Vec::new());
    for (path, old, new) in files {
        let own = file_patch(path, old.map(|old| old.text()), new, Palette::Plain);
        if Role::of(path) != Role::Script && old.is_some_and(|old| may_quote_secret(old, &own)) {
            withheld.push(path);
        } else {
            patch += &own;
        }
    }
    (patch, withheld)
}

/// `old` is `None` for a new file.
pub fn file_patch(path: &str, old: Option<&str>, new: &str, palette: Palette) -> String {
    let (before, after) = (quoted(&format!("a/{path}")), quoted(&format!("b/{path}")));
    // A tab tells `git apply` and `patch` where a name with spaces ends.
    let end = if path.contains(' ') { "\t" } else { "" };
    let mode = if Role::of(path) == Role::Script {
        "100755"
    } else {
        "100644"
    };
    let source = match old {
        Some(_) => format!("--- {before}{end}"),
        None => format!("new file mode {mode}\n--- /dev/null"),
    };
    let header = format!("diff --git {before} {after}\n{source}\n+++ {after}{end}");
    format!(
        "{}\n{}",
        palette.paint(Style::new().bold(), &header),
        hunks(old.unwrap_or_default(), new, palette)
    )
}

/// Only a line feed ends a line, as in git.
pub fn hunks(old: &str, new: &str, palette: Palette) -> String {
    let (old, new): (Vec<&str>, Vec<&str>) = (
        old.split_inclusive('\n').collect(),
        new.split_inclusive('\n').collect(),
    );
    let mut text = String::new();
    for operations in group_diff_ops(differences(&old, &new), 3)
        .iter()
        .filter(|it| !it.is_empty())
    {
        let header = UnifiedHunkHeader::new(operations).to_string();
        text += &(palette.paint(AnsiColor::Cyan.on_default(), &header) + "\n");
        for change in operations
            .iter()
            .flat_map(|operation| operation.iter_changes(&old, &new))
        {
            let (sign, style) = match change.tag() {
                ChangeTag::Equal => (' ', Style::new()),
                ChangeTag::Delete => ('-', AnsiColor::Red.on_default()),
                ChangeTag::Insert => ('+', AnsiColor::Green.on_default()),
            };
            let (line, end) = match change.value().strip_suffix('\n') {
                Some(line) => (line, "\n"),
                None => (change.value(), "\n\\ No newline at end of file\n"),
            };
            text += &(palette.paint(style, &format!("{sign}{line}")) + end);
        }
    }
    text
}

/// A review makes a patch for each fix in a file, so the lines far from any change are not compared.
fn differences(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    const MARGIN: usize = 50;
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let (start, tail) = (start.saturating_sub(MARGIN), tail.saturating_sub(MARGIN));
    capture_diff(
        Algorithm::Patience,
        old,
        start..old.len() - tail,
        new,
        start..new.len() - tail,
    )
}

/// Every line of a short text, each with its sign.
pub fn whole(old: &str, new: &str) -> String {
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    let diff = TextDiff::configure()
        .algorithm(Algorithm::Patience)
        .diff_slices(&old, &new);
    let lines = diff
        .iter_all_changes()
        .map(|it| format!("{}{}", it.tag(), it.value()).trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n")
}

/// Git's quoting, for the names that need it.
fn quoted(name: &str) -> String {
    let is_special = |c: char| c.is_ascii_control() || matches!(c, '"' | '\\');
    if !name.contains(is_special) {
        return name.to_owned();
    }
    let escape = |c: char| {
        if is_special(c) {
            format!("\\{:03o}", c as u32)
        } else {
            c.to_string()
        }
    };
    format!("\"{}\"", name.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hunk_deep_in_a_file_has_its_own_line_numbers() {
        let old: String = (1..=300).map(|number| format!("{number}\n")).collect();
        let patch = hunks(&old, &old.replace("\n150\n", "\nx\ny\n"), Palette::Plain);
        assert_eq!(
            patch,
            "@@ -147,7 +147,8 @@\n 147\n 148\n 149\n-150\n+x\n+y\n 151\n 152\n 153\n"
        );
    }
}
