//! `templatefile` and `templatestring`.

use std::collections::BTreeMap;

use super::Parameter::{Present, Text};
use super::arguments::Arguments;
use super::files::read;
use super::{Function, Reads, Returns, function};
use crate::eval::value::{Computed, invalid, unsupported};
use crate::eval::{
    Budget, Cause, Digest, Digests, EvalResult, Family, Invalid, Marks, Scope, Value, evaluate,
};
use crate::syntax::{Dialect, Kind, Node, SourceFile, is_identifier};

pub(super) const FUNCTIONS: &[Function] = &[
    function(
        "templatefile",
        &[Text, Present],
        Returns::Anything,
        templatefile,
    )
    .reads(Reads::Structure),
    function(
        "templatestring",
        &[Present, Present],
        Returns::String,
        templatestring,
    )
    .reads(Reads::Structure),
];

/// A template that is one interpolation gives that value, whatever its type.
fn templatefile(call: &Arguments<'_, '_>) -> Computed {
    read(call, |bytes| {
        let text =
            String::from_utf8(bytes).map_err(|_| unsupported("a template that is not UTF-8"))?;
        render(call, &text, &["template"])
    })
}

fn templatestring(call: &Arguments<'_, '_>) -> Computed {
    let result = render(call, call.text(0)?, &["template", "file"])?;
    if result.family() == Some(Family::String) && !result.is_null() {
        return Ok(result);
    }
    Err(result.cause().map_or_else(
        || unsupported("a template that gives no string"),
        |c| c.clone().into(),
    ))
}

/// `barred` holds how the names start of the functions that Terraform forbids here and OpenTofu allows.
fn render(call: &Arguments<'_, '_>, text: &str, barred: &[&str]) -> Computed {
    let variables = call.entries(1)?;
    if !variables.keys().all(|name| is_identifier(name)) {
        return Err(unsupported(
            "a template variable whose name is no identifier",
        ));
    }
    call.budget().spend(text.len())?;
    let file = SourceFile::parse("<template>", text, Dialect::Template);
    if file.error().is_some() || text.starts_with('\u{FEFF}') {
        return Err(unsupported("a template that cannot be read"));
    }
    for node in file.root().descendants() {
        let name = node.name();
        if node.kind() == Kind::Call && barred.iter().any(|start| name.starts_with(start)) {
            return Err(unsupported(
                "a template that reads another file or template",
            ));
        }
        // Even a branch that is not taken counts.
        if node.kind() == Kind::Variable && !variables.contains_key(name) && !is_loop_variable(node)
        {
            return Err(invalid(MISSING_VARIABLE));
        }
    }
    let result = evaluate(
        file.root(),
        &TemplateScope {
            variables,
            outer: call.scope,
        },
        &[],
    )?;
    Ok(result.marked(&call.values[1].all_marks()))
}

const MISSING_VARIABLE: &str = "the template uses a variable that it is not given";

fn is_loop_variable(variable: Node<'_>) -> bool {
    variable.ancestors().filter_map(Node::as_loop).any(|parts| {
        let mut names = parts.key_name.into_iter().chain([parts.value_name]);
        !parts.collection.encloses(variable) && names.any(|name| name.text() == variable.text())
    })
}

/// The caller's files, instances and budget, with only the template's own variables.
struct TemplateScope<'c, 'a> {
    variables: &'c BTreeMap<String, Value>,
    outer: &'c dyn Scope<'a>,
}

impl<'t> Scope<'t> for TemplateScope<'_, '_> {
    fn reference(&self, root: Node<'t>) -> (Node<'t>, EvalResult) {
        (
            root,
            self.variables
                .get(root.text())
                .cloned()
                .ok_or_else(|| Invalid(MISSING_VARIABLE.to_owned())),
        )
    }

    fn attribute(&self, instance: usize, name: &str) -> EvalResult {
        self.outer.attribute(instance, name)
    }

    fn read_file(&self, path: &str) -> Result<Option<(Vec<u8>, Marks)>, Cause> {
        self.outer.read_file(path)
    }

    fn list_files(&self, folder: &str) -> Result<Vec<String>, Cause> {
        self.outer.list_files(folder)
    }

    fn budget(&self) -> &Budget {
        self.outer.budget()
    }

    fn digests(&self) -> Option<&Digests> {
        self.outer.digests()
    }

    fn whole_instance(&self, instance: usize) -> Option<Value> {
        self.outer.whole_instance(instance)
    }

    fn changed_files(&self, start: &str, end: &str) -> Option<Digest> {
        self.outer.changed_files(start, end)
    }

    fn directory(&self) -> String {
        self.outer.directory()
    }
}
