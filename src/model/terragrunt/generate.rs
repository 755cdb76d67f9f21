//! The files that Terragrunt writes beside a module's own.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::reader::{CHECKOUT, Reader, texts};
use super::scope::FileScope;
use crate::eval::Value;
use crate::model::Role;
use crate::model::spelling::{self, UNKNOWN};
use crate::syntax::{Location, SourceFile};

/// One `generate` block.
#[derive(Debug)]
pub(in crate::model) struct Generated {
    pub at: Location,
    /// Relative to the module. `None` if it cannot be told.
    pub path: Option<String>,
    /// The texts that it may have, each of which may hold [`UNKNOWN`].
    contents: Vec<String>,
    /// A file of the same name stays as it is.
    pub skips_existing: bool,
    /// `disable` cannot be told, or it removes a file of the same name.
    pub may_be_disabled: bool,
}

/// A file's `generate` blocks and its `generate` argument, as one object with their labels as keys.
pub(super) fn settings(scope: &FileScope<'_>) -> Value {
    let root = scope.file.root();
    let mut all = BTreeMap::new();
    if let Some(code) = root.get("generate") {
        let value = scope.value(code);
        let Some(entries) = value.entries() else {
            return value;
        };
        all.extend(entries.clone());
    }
    for block in root.blocks("generate") {
        let mut fields = Vec::new();
        for argument in block.arguments() {
            let value = match argument.name() {
                "path" => spelling::only(spelling::spellings(argument.value(), scope))
                    .as_str()
                    .into(),
                "contents" => match &spelling::spellings(argument.value(), scope)[..] {
                    [text] => text.as_str().into(),
                    texts => Value::tuple(texts.iter().map(|text| text.as_str().into())),
                },
                _ => scope.value(argument.value()),
            };
            fields.push((argument.name().to_owned(), value));
        }
        all.insert(
            block.label(0).unwrap_or_default().to_owned(),
            Value::object(fields),
        );
    }
    Value::object(all)
}

impl Generated {
    /// By label. `None` is for one that is disabled, and so takes back that of an included file.
    pub(super) fn all_in(reader: &Reader<'_>) -> Vec<(String, Option<Self>)> {
        let root = reader.root();
        let Some(first) = root.items().find(|item| item.name() == "generate") else {
            return Vec::new();
        };
        let all = reader.ask(settings);
        let unknown = BTreeMap::from([(UNKNOWN.to_string(), all.clone())]);
        let mut found = Vec::new();
        for (label, fields) in all.entries().unwrap_or(&unknown) {
            let block = root
                .blocks("generate")
                .find(|block| block.label(0) == Some(label));
            found.push((
                label.clone(),
                Self::of(fields, block.unwrap_or(first).heading()),
            ));
        }
        found
    }

    fn of(fields: &Value, at: Location) -> Option<Self> {
        let field = |name: &str| fields.entries()?.get(name);
        let text = |name| field(name)?.as_str();
        let is_disabled = field("disable").map_or(Some(false), |flag| {
            flag.as_bool().or(flag.is_null().then_some(false))
        });
        let removes = text("if_disabled").is_some_and(|action| action.starts_with("remove"));
        if is_disabled == Some(true) && !removes {
            return None;
        }
        // The end of a name tells its kind.
        let path = text("path").filter(|path| !path.ends_with(UNKNOWN));
        Some(Self {
            at,
            path: path.map(|path| path.trim_start_matches("./").to_owned()),
            contents: text("contents").map_or_else(
                || texts(field("contents").unwrap_or(fields)),
                |text| vec![text.to_owned()],
            ),
            skips_existing: text("if_exists") == Some("skip"),
            may_be_disabled: is_disabled != Some(false),
        })
    }

    /// Whether the engine may load it as a file of this kind.
    pub fn may_be(&self, role: Role) -> bool {
        self.path
            .as_ref()
            .is_none_or(|path| !path.contains('/') && Role::of(path) == role)
    }

    /// Each file that it may write, with a name in place of each part that cannot be told. `None` unless all parse.
    pub fn code(&self) -> Option<Vec<Arc<SourceFile>>> {
        let path = self.path.as_ref()?;
        let mut files = Vec::new();
        for contents in &self.contents {
            let text = contents
                .replace(UNKNOWN, Self::PLACEHOLDER)
                .replace(CHECKOUT, Self::PLACEHOLDER);
            files.push(SourceFile::parse(path, text, Role::of(path).dialect(path)));
        }
        files
            .iter()
            .all(|file| file.error().is_none())
            .then_some(files)
    }

    pub const PLACEHOLDER: &str = "tfrefit_cannot_tell";
}
