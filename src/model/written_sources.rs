//! The module sources and the paths in a file's text. Searching is far cheaper than parsing, and works on a broken file too.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::data_paths::DataPath;
use super::path;
use super::source_address::is_local;
use super::spelling::UNKNOWN;

static LOCAL_PATH: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""\.\.?[/\\][^"\n]*""#).ok());
static SOURCE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?-u)\bsource(?:\s*(?:/\*.*?\*/\s*)?=|"\s*:)\s*(?:"([^"\n]*)"|\S)"#).ok()
});

static CALL: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?-u)\bmodule(?:\s+["\w/]|")"#).ok());

static VARIABLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?-u)\bvariable(?:\s*["/]|\s+[\w-]+\s*\{)"#).ok());
/// The start of a block that holds no call.
static OTHER_BLOCK: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"\n(?:resource "|data "|locals \{)"#).ok());

/// It may list strings that are no sources.
#[derive(Default)]
pub(super) struct WrittenSources {
    /// Every quoted string that starts like a local path.
    pub local: Vec<String>,
    /// What else is given to a `source`. One that is computed is unknown.
    pub others: Vec<String>,
    pub data: Vec<DataPath>,
    /// False if it has no `module` block.
    pub may_have_calls: bool,
    /// False if it has no `variable` block.
    pub may_have_variables: bool,
}

impl WrittenSources {
    /// Finds them in UTF-16 too.
    pub fn in_bytes(bytes: &[u8]) -> Self {
        let narrow: Option<Vec<u8>> = bytes
            .contains(&0)
            .then(|| bytes.iter().copied().filter(|&byte| byte != 0).collect());
        let bytes = narrow.as_deref().unwrap_or(bytes);
        let mut written = Self {
            data: DataPath::all_in(bytes),
            may_have_variables: VARIABLE
                .as_ref()
                .is_none_or(|pattern| pattern.is_match(bytes)),
            may_have_calls: CALL.as_ref().is_none_or(|pattern| pattern.is_match(bytes)),
            ..Self::default()
        };
        for quoted in LOCAL_PATH
            .iter()
            .flat_map(|pattern| pattern.find_iter(bytes))
        {
            written.local.push(
                String::from_utf8_lossy(quoted.as_bytes())
                    .trim_matches('"')
                    .to_owned(),
            );
        }
        for found in SOURCE
            .iter()
            .flat_map(|pattern| pattern.captures_iter(bytes))
        {
            match found
                .get(1)
                .map(|text| String::from_utf8_lossy(text.as_bytes()))
            {
                Some(text) if text.contains("\\u") || text.contains("\\U") => {
                    written.others.push(UNKNOWN.to_string())
                }
                Some(text) if !text.contains('{') && is_local(&text) => {}
                Some(text) if !text.contains('{') => written.others.push(text.into_owned()),
                _ if written.may_have_calls
                    && found
                        .get(0)
                        .is_some_and(|whole| ends_after_the_last_call(&bytes[..whole.start()])) => {
                }
                _ => written.others.push(UNKNOWN.to_string()),
            }
        }
        written
    }

    /// The sources that are no paths inside the workspace, for a file in some folder.
    pub fn unfollowed(&self, folder: &str) -> impl Iterator<Item = &String> {
        let leaving = self
            .local
            .iter()
            .filter(move |source| path::join(folder, source).is_none());
        self.others.iter().chain(leaving)
    }

    pub fn has_computed(&self) -> bool {
        self.others.iter().any(|source| source.contains(UNKNOWN))
    }
}

/// Whether another block starts after the last `module` block of some text, and not in a heredoc or a comment.
fn ends_after_the_last_call(text: &[u8]) -> bool {
    let call = CALL
        .iter()
        .flat_map(|pattern| pattern.find_iter(text))
        .last();
    let rest = &text[call.map_or(0, |call| call.end())..];
    let next = OTHER_BLOCK.as_ref().and_then(|pattern| pattern.find(rest));
    next.is_some_and(|next| {
        !rest[..next.start()]
            .windows(2)
            .any(|pair| pair == b"<<" || pair == b"/*")
    })
}
