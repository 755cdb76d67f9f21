//! One codemod file: its documentation, parameters and examples. Its rules are checked here too.

use std::sync::Arc;

use super::example::{self, Example};
use super::reading::{self, LoadError, Loaded};
use super::rule::Rule;
use crate::eval::{self, Type, Value};
use crate::model::path;
use crate::syntax::{Dialect, Node, SourceFile};

/// The newest version of the file format.
const FORMAT: usize = 1;

pub struct Codemod {
    pub name: String,
    pub description: String,
    /// In Markdown.
    pub doc: String,
    pub opt_in: bool,
    pub is_shipped: bool,
    pub params: Vec<Param>,
    pub examples: Vec<Example>,
    pub file: Arc<SourceFile>,
}

pub struct Param {
    pub name: String,
    pub description: String,
    pub ty: Type,
    pub default: Option<Value>,
}

impl Codemod {
    pub(super) fn load(path: &str, text: String) -> Loaded<Self> {
        let file = SourceFile::parse(path, text, Dialect::Hcl);
        if let Some(error) = file.error() {
            return Err(LoadError {
                at: Some(file.locate(error.span)),
                message: error.message.clone(),
            });
        }
        let root = file.root();
        check_format(root)?;
        let arguments = [
            "description",
            "doc",
            "opt_in",
            "format",
            "same_instances",
            "same_plan",
        ];
        reading::allow(
            root,
            &arguments,
            &["param", "use", "require", "rule", "example"],
        )?;
        for kind in ["param", "use", "rule", "example"] {
            check_labels(root, kind)?;
        }
        let missing = |what| LoadError {
            at: Some(file.locate(Default::default())),
            message: format!("a codemod needs {what}"),
        };
        if root
            .blocks("rule")
            .chain(root.blocks("use"))
            .next()
            .is_none()
        {
            return Err(missing("a `rule` or a `use` block"));
        }
        reading::flag(root, "same_instances")?;
        reading::flag(root, "same_plan")?;
        Rule::all_in(root)?
            .iter()
            .try_for_each(|rule| super::check::check(root, rule))?;
        let name = path::file_name(path).rsplit('\\').next().unwrap_or(path);
        Ok(Self {
            name: name.strip_suffix(".hcl").unwrap_or(name).to_owned(),
            description: reading::string(
                root.get("description")
                    .ok_or_else(|| missing("a `description`"))?,
            )?,
            doc: root
                .get("doc")
                .map(example::verbatim)
                .transpose()?
                .unwrap_or_default(),
            opt_in: reading::flag(root, "opt_in")?,
            is_shipped: false,
            params: root
                .blocks("param")
                .map(Param::read)
                .collect::<Loaded<_>>()?,
            examples: root
                .blocks("example")
                .map(Example::read)
                .collect::<Loaded<_>>()?,
            file: Arc::clone(&file),
        })
    }
}

fn check_format(root: Node<'_>) -> Loaded<()> {
    match root.get("format") {
        Some(format)
            if !format
                .index_literal()
                .is_some_and(|version| (1..=FORMAT).contains(&version)) =>
        {
            Err(LoadError::at(
                format,
                format!(
                    "this tfrefit reads codemods of format {FORMAT}; a later one needs an upgrade"
                ),
            ))
        }
        _ => Ok(()),
    }
}

fn check_labels(root: Node<'_>, kind: &str) -> Loaded<()> {
    let mut seen = Vec::new();
    for block in root.blocks(kind) {
        let name = reading::label(block)?;
        if seen.contains(&name) {
            return Err(LoadError::at(
                block,
                format!("there is already a `{kind}` named `{name}`"),
            ));
        }
        seen.push(name);
    }
    Ok(())
}

impl Param {
    fn read(block: Node<'_>) -> Loaded<Self> {
        reading::allow(block, &["type", "default", "description"], &[])?;
        let ty = block
            .get("type")
            .map(|ty| eval::parse_type(ty).map_err(|invalid| LoadError::at(ty, invalid.0)));
        let mut param = Self {
            name: reading::label(block)?.to_owned(),
            description: block
                .get("description")
                .map(reading::string)
                .transpose()?
                .unwrap_or_default(),
            ty: ty.transpose()?.unwrap_or_default(),
            default: None,
        };
        if let Some(default) = block.get("default") {
            let value = param.accept(&reading::constant(default)?);
            param.default = Some(value.map_err(|error| LoadError::at(default, error.message))?);
        }
        Ok(param)
    }

    pub(super) fn accept(&self, value: &Value) -> Loaded<Value> {
        eval::convert(value, &self.ty).map_err(|mismatch| {
            LoadError::new(format!(
                "the parameter `{}` is wrong: {}",
                self.name,
                eval::Invalid::from(mismatch).0
            ))
        })
    }

    /// Reads a flag's text as `-var` would: literally for a plain type, and else as an expression.
    pub(super) fn parse(&self, text: &str) -> Loaded<Value> {
        if self.ty.family().is_none_or(|family| family.is_primitive()) {
            return self.accept(&text.into());
        }
        let parsed = SourceFile::expression(text);
        let value = parsed
            .error()
            .is_none()
            .then(|| reading::constant(parsed.root()).ok())
            .flatten();
        let advice = || {
            format!(
                "the parameter `{0}` takes a literal, as in --param '{0}=[\"a\", \"b\"]'",
                self.name
            )
        };
        self.accept(&value.ok_or_else(|| LoadError::new(advice()))?)
    }
}
