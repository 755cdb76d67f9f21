//! The files and lines that a change touched, read from git's patch of it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::syntax::Location;

/// Whole lines of a file, counted from 1.
pub type Lines = RangeInclusive<usize>;

pub fn lines_of(at: &Location) -> Lines {
    at.line()
        ..=at
            .file
            .line(at.span.end.saturating_sub(1).max(at.span.start))
}

#[derive(Clone, Debug, Default)]
pub struct Diff {
    /// The files that the change added or edited, by their new path.
    pub files: BTreeMap<String, FileDiff>,
    pub deleted: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct FileDiff {
    /// `None` for a new file.
    pub old_path: Option<String>,
    hunks: Vec<Hunk>,
}

#[derive(Clone, Debug)]
struct Hunk {
    first: usize,
    /// For each line of the new text, its old number, or `None` if it was added.
    old_lines: Vec<Option<usize>>,
}

impl Diff {
    /// Reads the output of `git diff` with the prefixes `a/` and `b/`.
    pub fn parse(patch: &str) -> Self {
        let mut diff = Self::default();
        // Every line of content starts with a marker, so this cannot match inside a file.
        for section in format!("\n{patch}").split("\ndiff --git ").skip(1) {
            let (header, hunks) = section.split_once("\n@@ ").unwrap_or((section, ""));
            let field = |name: &str| {
                header
                    .lines()
                    .skip(1)
                    .find_map(|line| line.strip_prefix(name))
            };
            let renamed = field("rename from ")
                .map(unquote)
                .zip(field("rename to ").map(unquote));
            let Some((old, new)) = renamed.or_else(|| same_path(header).map(|it| (it.clone(), it)))
            else {
                continue;
            };
            if field("deleted file mode").is_some() {
                diff.deleted.push(old);
                continue;
            }
            let old_path = field("new file mode").is_none().then_some(old);
            let hunks = hunks.split("\n@@ ").filter_map(Hunk::parse).collect();
            diff.files.insert(new, FileDiff { old_path, hunks });
        }
        diff
    }

    /// Counts a file that git does not track as new.
    pub fn add_file(&mut self, path: String, lines: usize) {
        let hunks = vec![Hunk {
            first: 1,
            old_lines: vec![None; lines],
        }];
        self.files.insert(
            path,
            FileDiff {
                old_path: None,
                hunks,
            },
        );
    }

    /// Every path whose content differs, the old names of files included.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let edited = self
            .files
            .iter()
            .flat_map(|(path, file)| file.old_path.iter().chain([path]));
        edited.chain(&self.deleted).map(String::as_str)
    }

    /// Those of some lines that the diff shows, each with its old number unless it was added.
    pub fn shown(&self, path: &str, lines: &Lines) -> Vec<(usize, Option<usize>)> {
        let numbered = self.hunks(path).flat_map(|hunk| {
            let from = hunk.first.max(*lines.start());
            (from..=*lines.end()).zip(hunk.old_lines.iter().copied().skip(from - hunk.first))
        });
        numbered.collect()
    }

    /// Whether the change wrote any of these lines.
    pub fn adds(&self, path: &str, lines: &Lines) -> bool {
        self.shown(path, lines).iter().any(|(_, old)| old.is_none())
    }

    /// Whether the change left any of a file's first lines as git had them.
    pub fn keeps_a_line(&self, path: &str, lines: usize) -> bool {
        let shown = self.shown(path, &(1..=lines));
        shown.len() < lines || shown.iter().any(|(_, old)| old.is_some())
    }

    /// Whether one hunk holds all these lines, as it must for a comment on them.
    pub fn holds(&self, path: &str, lines: &Lines) -> bool {
        self.hunks(path).any(|hunk| {
            hunk.first <= *lines.start() && *lines.end() < hunk.first + hunk.old_lines.len()
        })
    }

    fn hunks(&self, path: &str) -> impl Iterator<Item = &Hunk> {
        self.files
            .get(path)
            .into_iter()
            .flat_map(|file| &file.hunks)
    }
}

impl Hunk {
    /// From `-3,7 +3,8 @@` to the last line.
    fn parse(text: &str) -> Option<Self> {
        let mut lines = text.split_terminator('\n');
        let mut starts = lines
            .next()?
            .split(' ')
            .map(|range| range.get(1..)?.split(',').next()?.parse().ok());
        let (mut old, first): (usize, usize) = (starts.next()??, starts.next()??);
        let mut old_lines = Vec::new();
        for marker in lines.map(|line| line.bytes().next()) {
            match marker {
                Some(b'+') => old_lines.push(None),
                Some(b' ') => old_lines.push(Some(old)),
                _ => {}
            }
            old += usize::from(matches!(marker, Some(b' ' | b'-')));
        }
        Some(Self { first, old_lines })
    }
}

/// The path in `a/PATH b/PATH`. It may hold spaces, but both halves are equally long.
fn same_path(header: &str) -> Option<String> {
    let names = header.lines().next()?;
    unquote(names.get(..names.len() / 2)?)
        .strip_prefix("a/")
        .map(str::to_owned)
}

/// Git writes unusual paths as C strings.
fn unquote(path: &str) -> String {
    let Some(inner) = path.strip_prefix('"').and_then(|it| it.strip_suffix('"')) else {
        return path.to_owned();
    };
    let (mut bytes, mut plain) = (inner.bytes(), Vec::new());
    while let Some(byte) = bytes.next() {
        plain.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
            None => byte,
            Some(digit @ b'0'..=b'3') => bytes
                .by_ref()
                .take(2)
                .fold(digit & 7, |sum, it| sum << 3 | it & 7),
            Some(other) => (7..)
                .zip(b"abtnvfr")
                .find(|it| *it.1 == other)
                .map_or(other, |it| it.0),
        });
    }
    String::from_utf8_lossy(&plain).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATCH: &str = r#"diff --git a/my net/main.tf b/my net/main.tf
index 1..2 100644
--- a/my net/main.tf	
+++ b/my net/main.tf	
@@ -2,3 +2,4 @@ resource "a" "b" {
 kept
-gone
+++ b/looks-like-a-header.tf
+diff --git a/x b/x
 kept
@@ -20 +21 @@
-old
\ No newline at end of file
+new
diff --git a/old.tf "b/caf\303\251\t\".tf"
similarity index 100%
rename from old.tf
rename to "caf\303\251\t\".tf"
diff --git a/gone.tf b/gone.tf
deleted file mode 100644
@@ -1 +0,0 @@
-x
diff --git a/empty.tf b/empty.tf
new file mode 100644
"#;

    #[test]
    fn numbers_the_lines_of_hunks() {
        let (diff, path) = (Diff::parse(PATCH), "my net/main.tf");
        assert_eq!(
            diff.shown(path, &(1..=99)),
            [(2, Some(2)), (3, None), (4, None), (5, Some(4)), (21, None)]
        );
        assert!(diff.holds(path, &(2..=5)));
        assert!(!diff.holds(path, &(2..=6)) && !diff.holds(path, &(5..=21)));
        assert!(diff.adds(path, &(1..=3)) && !diff.adds(path, &(5..=20)));
    }

    #[test]
    fn reads_renamed_deleted_and_empty_files() {
        let diff = Diff::parse(PATCH);
        assert_eq!(
            diff.files["café\t\".tf"].old_path.as_deref(),
            Some("old.tf")
        );
        assert_eq!(diff.files["empty.tf"].old_path, None);
        assert_eq!(
            (diff.files.len(), diff.deleted),
            (3, vec!["gone.tf".to_owned()])
        );
    }
}
