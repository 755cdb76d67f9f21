//! The globs of `--exclude` and `exclude`.

use globset::{Glob, GlobBuilder, GlobSet};

use crate::model::path;

pub(super) struct Exclusions(GlobSet);

/// A glob relative to a folder. Without a slash inside it, it matches a name at any depth.
pub(super) fn glob(folder: &str, pattern: &str) -> Result<Glob, String> {
    let trimmed = pattern.trim_end_matches('/');
    let depth = if trimmed.contains('/') { "" } else { "**/" };
    let own = format!(
        "{depth}{}",
        trimmed.trim_start_matches("./").trim_start_matches('/')
    );
    let built = GlobBuilder::new(&path::child(&globset::escape(folder), &own))
        .literal_separator(true)
        .build();
    built.map_err(|error| format!("`{pattern}` is not a valid glob: {}", error.kind()))
}

impl Exclusions {
    pub fn new(globs: impl IntoIterator<Item = Glob>) -> Result<Self, String> {
        GlobSet::new(globs)
            .map(Self)
            .map_err(|error| error.to_string())
    }

    /// Whether a glob matches the path or a folder above it.
    pub fn covers(&self, path: &str) -> bool {
        !self.0.is_empty()
            && path::upwards(path).any(|path| !path.is_empty() && self.0.is_match(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_like_ignore_files() {
        let covers =
            |folder, pattern, path| Exclusions::new(glob(folder, pattern)).unwrap().covers(path);
        assert!(covers("", "legacy/**", "legacy/a/main.tf"));
        assert!(covers("", "legacy", "live/legacy/main.tf"));
        assert!(covers("", "./legacy/", "legacy/main.tf"));
        assert!(covers("a[1]", "*.gen.tf", "a[1]/b/x.gen.tf"));
        assert!(!covers("", "./legacy", "live/legacy/main.tf"));
        assert!(!covers("", "live/*.tf", "live/a/main.tf"));
        assert!(!covers("a", "*.tf", "b/main.tf"));
    }
}
