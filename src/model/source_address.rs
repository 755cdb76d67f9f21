//! Which folders of the workspace a `source` may name, where it is no plain local path.

use super::spelling::UNKNOWN;
use super::{Repository, path};

/// The folders that a source may name.
#[derive(Debug, PartialEq)]
pub(super) enum Folders {
    Exactly(String),
    /// Those whose path starts and ends like this. The end is compared with a slash before the path.
    Like {
        start: String,
        end: String,
    },
    /// The workspace may lie anywhere on this absolute path.
    AtEndOf(String),
}

impl Folders {
    /// `None` if the source is known to lie elsewhere. `base` is where a relative path starts.
    pub fn named_by(source: &str, base: &str, repository: &Repository) -> Option<Self> {
        let address = source.split('?').next().unwrap_or_default();
        let address = address.split_once("::").map_or(address, |(_, rest)| rest);
        let address = address.strip_prefix("file://").unwrap_or(address);
        if is_local(address) || address == "." || address == ".." {
            return Self::under(base, address);
        }
        if address.starts_with('/') && !address.contains(UNKNOWN) {
            return Some(Self::AtEndOf(format!("/{}", tidy(address))));
        }
        if address.starts_with(['/', UNKNOWN]) {
            return Some(Self::Like {
                start: String::new(),
                end: ending(address),
            });
        }
        let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
        let (package, folder) = match rest.split_once("//") {
            Some((package, folder)) => (package, folder.trim_start_matches('/')),
            // On GitHub, whatever follows the repository is a subdirectory.
            None if rest.starts_with("github.com/")
                && let Some((at, _)) = rest.match_indices('/').nth(2) =>
            {
                (&rest[..at], &rest[at + 1..])
            }
            None => (rest, ""),
        };
        if package.ends_with(UNKNOWN) && folder.is_empty() {
            let is_open = package.trim_end_matches(UNKNOWN).ends_with(['/', ':']);
            return is_open.then(|| Self::Like {
                start: String::new(),
                end: String::new(),
            });
        }
        let is_git = source.starts_with("git")
            || source.starts_with("bitbucket.org")
            || package.ends_with(".git");
        let is_here = match package.rsplit(['/', ':']).collect::<Vec<_>>()[..] {
            [name, ..] if name.contains(UNKNOWN) => true,
            [name, ..] if is_git => {
                repository.is_called(name) || repository.remotes.is_empty() && !folder.is_empty()
            }
            // A registry takes `NAMESPACE/NAME/PROVIDER` from the repository `terraform-PROVIDER-NAME`.
            [provider, name, _, ..] if matches!(scheme, "" | "tfr") => {
                repository.is_called(&format!("terraform-{provider}-{name}"))
            }
            _ => false,
        };
        Self::under("", folder).filter(|_| is_here)
    }

    fn under(base: &str, relative: &str) -> Option<Self> {
        let Some((head, _)) = relative.split_once(UNKNOWN) else {
            // A path that leaves the workspace may come back into it.
            return Some(
                path::join(base, relative)
                    .map_or_else(|| Self::AtEndOf(ending(relative)), Self::Exactly),
            );
        };
        let (folder, name) = head.rsplit_once('/').unwrap_or(("", head));
        let start = match path::join(base, folder) {
            Some(folder) if !relative[head.len()..].contains("..") => path::child(&folder, name),
            _ => String::new(),
        };
        Some(Self::Like {
            start,
            end: ending(relative),
        })
    }

    pub fn hold(&self, folder: &str) -> bool {
        match self {
            Self::Exactly(own) => own == folder,
            Self::Like { start, end } => {
                let own = format!("/{folder}");
                // The unknown part may be the path of the workspace, or of something above it.
                folder.starts_with(start)
                    && (own.ends_with(end) || start.is_empty() && end.ends_with(&own))
            }
            Self::AtEndOf(path) => path.ends_with(&format!("/{folder}")),
        }
    }

    /// Whether the source says nothing of the folder's own name.
    pub fn is_vague(&self) -> bool {
        matches!(self, Self::Like { end, .. } if end.is_empty())
    }

    /// Whether it says nothing of the folder at all.
    pub fn is_anywhere(&self) -> bool {
        matches!(self, Self::Like { start, end } if start.is_empty() && end.is_empty())
    }
}

pub(super) fn is_local(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"]
        .iter()
        .any(|prefix| source.starts_with(prefix))
}

/// What follows the last unknown part and the last step up.
fn ending(address: &str) -> String {
    let known = address.rsplit(UNKNOWN).next().unwrap_or_default();
    let known = known.rsplit("..").next().unwrap_or_default();
    match tidy(known) {
        end if known.starts_with('/') && !end.is_empty() => format!("/{end}"),
        end => end,
    }
}

fn tidy(path: &str) -> String {
    let parts = path
        .split('/')
        .filter(|part| !matches!(*part, "" | "." | ".git"));
    parts.collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn may_name(source: &str, remotes: &[&str], folder: &str) -> bool {
        let repository = Repository {
            folder_name: "checkout".to_owned(),
            remotes: remotes.iter().map(|url| (*url).to_owned()).collect(),
        };
        let source = source.replace('*', &UNKNOWN.to_string());
        Folders::named_by(&source, "live/prod", &repository)
            .is_some_and(|folders| folders.hold(folder))
    }

    #[test]
    fn a_source_may_name_a_folder_or_not() {
        let remotes = ["git@example.com:acme/infra.git"];
        let cases = [
            ("git::../..//modules/app?ref=v3", true),
            (
                "git::https://example.com/acme/infra.git//modules/app?ref=v3",
                true,
            ),
            ("git@example.com:acme/infra//modules/app", true),
            ("github.com/acme/infra//modules/app", true),
            (
                "git::https://example.com/acme/other.git//modules/app",
                false,
            ),
            ("git::https://example.com/acme/infra.git//modules/db", false),
            (
                "git::https://example.com/acme/infra.git//modules/app?ref=*",
                true,
            ),
            ("git::file:///home/ci/infra//modules/app", true),
            ("/home/ci/infra/modules/app/", true),
            ("acme/app/aws//modules/app", false),
            ("github.com/acme/infra/modules/app", true),
            (
                "git::https://example.com/acme/infra.git///modules/app",
                true,
            ),
            ("*", true),
            ("*/app", true),
            ("*//modules/app?ref=v1", true),
            ("*/infra/modules/app", true),
            ("*/db", false),
            ("*/../app", true),
            ("../../modules/*", true),
            ("../../modules/d*", false),
            ("./*", false),
        ];
        for (source, expected) in cases {
            assert_eq!(
                may_name(source, &remotes, "modules/app"),
                expected,
                "{source}"
            );
        }
    }

    #[test]
    fn without_a_remote_the_subdirectory_decides() {
        assert!(may_name(
            "git::https://example.com/any.git//modules/app",
            &[],
            "modules/app"
        ));
        assert!(!may_name("git::https://example.com/any.git", &[], ""));
    }
}
