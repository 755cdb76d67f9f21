//! What the moved code reads from the module that it leaves, as variables of the one that it joins.

use super::boundary::BoundaryValue;
use super::depends_on::DependsOnEdits;
use super::destination::Existing;
use super::{Transfer, boundary};
use crate::analysis::{Proven, schema, validation, waits};
use crate::change::layout::snake_case;
use crate::change::{Draft, Refusal, RefusalCode, layout, names};
use crate::eval;
use crate::eval::Type;
use crate::model::{self, Module, Reference, Symbol, SymbolKind, Usage, builtin_uses, path};
use crate::refactor::operations::addresses::checks;
use crate::syntax::{Kind, Node, SourceFile, is_identifier, quote};

pub struct Inputs<'t, 'c, 'a> {
    transfer: &'t Transfer<'c, 'a>,
    variables: Vec<Variable>,
}

struct Variable {
    name: String,
    /// What the call passes.
    code: String,
    /// The arguments of its block.
    settings: Vec<(&'static str, String)>,
}

impl<'t, 'c, 'a> Inputs<'t, 'c, 'a> {
    pub fn wire(
        transfer: &'t Transfer<'c, 'a>,
        draft: &mut Draft<'a>,
        waits: &mut DependsOnEdits<'_, '_, 'a>,
    ) -> Result<Self, Refusal> {
        let mut inputs = Self {
            transfer,
            variables: Vec::new(),
        };
        for &(user, node) in &transfer.blocks.items {
            for (used, reference) in transfer.cx.dependencies().uses(user) {
                if !transfer.blocks.has(*used) {
                    inputs.bring(draft, waits, user, *used, reference)?;
                }
            }
            for step in builtin_uses(&[node], "path")
                .into_iter()
                .filter_map(Node::next_step)
            {
                if step.step_name().as_deref() == Some("module") {
                    inputs.bring_path(draft, step)?;
                }
            }
        }
        Ok(inputs)
    }

    fn bring(
        &mut self,
        draft: &mut Draft<'a>,
        waits: &mut DependsOnEdits<'_, '_, 'a>,
        user: Symbol<'a>,
        used: Symbol<'a>,
        reference: &Reference<'a>,
    ) -> Result<(), Refusal> {
        let (cx, node) = (self.transfer.cx, reference.node);
        if used.kind == SymbolKind::Provider {
            return Ok(());
        }
        if cx.module.declaration(used).is_none() {
            if let Some(place) = cx.module.unreadable_mention(used.name) {
                return Err(place.into());
            }
            let reason = format!("{user} uses {used}, which cannot be passed to a module");
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "check that it is declared, or leave that block out",
            )
            .at(node, "used here"));
        }
        match reference.usage {
            Usage::Value
                if used == self.transfer.to.call
                    && let Some((step, code)) = self.inlined_output(draft, user, node) =>
            {
                draft.replace(step, &code)
            }
            Usage::Value => {
                let boundary_value = BoundaryValue::of(cx, used, node);
                boundary::check_not_partly_ephemeral(cx, used, boundary_value.node)?;
                let variable = self.variable(draft, &boundary_value, Some(used));
                boundary_value.replace(draft, &variable)?;
                waits.keep_implied(user, used, variable);
            }
            Usage::DependsOn | Usage::Quoted => {
                let instead = match waits.inside(used) {
                    Some(settled) => settled,
                    None => {
                        vec![self.variable(draft, &BoundaryValue::whole(used, node), Some(used))]
                    }
                };
                waits.replace(node, instead);
            }
            Usage::ReplaceTrigger => return Err(parted_trigger(user, used, node)),
            Usage::ImportTarget
            | Usage::History
            | Usage::TestTarget
            | Usage::Provider
            | Usage::Setting => {}
        }
        Ok(())
    }

    /// Inside a module, one of its outputs is the code that gives it. A data source keeps the detour,
    /// since naming a resource would make it wait.
    fn inlined_output(
        &self,
        draft: &Draft<'a>,
        user: Symbol<'a>,
        call: Node<'a>,
    ) -> Option<(Node<'a>, String)> {
        let (module, step) = (self.transfer.to.module()?, call.next_step()?);
        let output = checks::sole_definition(module, module.output(&step.step_name()?)?).ok()?;
        let value = output.get("value")?;
        let is_plain = output
            .items()
            .all(|item| matches!(item.name(), "value" | "description"));
        let is_template = step
            .consumer()
            .is_some_and(|call| call.name() == "templatestring");
        if !is_plain
            || is_template
            || step.next_step().is_some_and(|next| {
                !schema::takes_step(module, value, next) || waits::narrows_wait(module, value, next)
            })
            || validation::would_check_value(
                self.transfer.cx,
                self.transfer.cx.module,
                step,
                module,
                value,
            )
            || value.descendants().any(depends_on_when_it_runs)
            || value.text().contains('\n')
            || user.kind.is_read()
        {
            return None;
        }
        Some((step, draft.copy(value, step).ok()?))
    }

    /// `path.module` has to go on naming the old folder, where the files stay.
    fn bring_path(&mut self, draft: &mut Draft<'a>, folder: Node<'a>) -> Result<(), Refusal> {
        let cx = self.transfer.cx;
        if model::runs_on_destroy(folder) {
            if cx.project.root(cx.module).is_some()
                && cx.project.callers(cx.module).calls.is_empty()
            {
                draft.assume_callers(
                    cx.module,
                    "a destroy provisioner would read path.root for path.module of",
                );
                draft.replace(folder, "path.root");
                return Ok(());
            }
            let reason = "a destroy provisioner uses path.module, and cannot read the old folder from a variable";
            let remedy = "have it read the folder from `self`, and run again";
            return Err(
                Refusal::new(RefusalCode::DestroyProvisioner, reason, remedy)
                    .at(folder, "used here"),
            );
        }
        let boundary_value = named_file(folder).unwrap_or_else(|| {
            BoundaryValue::plain("parent_path".into(), "path.module".into(), folder)
        });
        let variable = self.variable(draft, &boundary_value, None);
        boundary_value.replace(draft, &variable)
    }

    /// The code that reads what crosses, from a variable that is declared if need be.
    fn variable(
        &mut self,
        draft: &Draft<'a>,
        boundary_value: &BoundaryValue<'a>,
        used: Option<Symbol<'a>>,
    ) -> String {
        let settings = match used {
            Some(used) => self.settings(draft, boundary_value, used),
            None => vec![("type", "string".to_owned())],
        };
        // One read may allow a type that would convert the value for another.
        let is_alike = |variable: &&Variable| {
            variable.code == boundary_value.code && variable.settings == settings
        };
        if let Some(known) = self.variables.iter().find(is_alike) {
            return format!("var.{}", known.name);
        }
        if let Some(name) = self.passed_already(&boundary_value.code, &settings) {
            return format!("var.{name}");
        }
        let mut taken = self.transfer.to.names_of(SymbolKind::Variable);
        taken.extend(checks::reserved_for_variables().map(str::to_owned));
        taken.extend(self.variables.iter().map(|variable| variable.name.clone()));
        let name = names::free_label(&boundary_value.name, "parent", &taken);
        let code = format!("var.{name}");
        self.variables.push(Variable {
            name,
            code: boundary_value.code.clone(),
            settings,
        });
        code
    }

    fn settings(
        &self,
        draft: &Draft<'a>,
        boundary_value: &BoundaryValue<'a>,
        used: Symbol<'a>,
    ) -> Vec<(&'static str, String)> {
        let mut settings = Vec::new();
        settings.extend(self.copied_setting(draft, used, "description"));
        settings.push(
            self.copied_setting(draft, used, "type")
                .unwrap_or_else(|| ("type", self.exact_type(boundary_value))),
        );
        settings.extend(self.copied_setting(draft, used, "sensitive"));
        if self
            .transfer
            .cx
            .dependencies()
            .is_ephemeral(used, boundary_value.node)
        {
            settings.push(("ephemeral", "true".to_owned()));
        }
        settings
    }

    /// An argument of the variable that is passed on, if it is one.
    fn copied_setting(
        &self,
        draft: &Draft<'a>,
        used: Symbol<'a>,
        name: &'static str,
    ) -> Option<(&'static str, String)> {
        let module = self.transfer.cx.module;
        if used.kind != SymbolKind::Variable || module.is_contested(used, name) {
            return None;
        }
        let code = draft.code(module.argument(used, name)?);
        Some((name, layout::without_indentation(code.trim_end())))
    }

    /// Any other type would convert the value, and that can change a plan.
    fn exact_type(&self, boundary_value: &BoundaryValue<'a>) -> String {
        if boundary_value.is_verbatim()
            && let Some(value) = Proven::from(self.transfer.cx.generic_value(boundary_value.node))
                .without_assumptions()
            && let Some(code) = type_code(&value.ty())
        {
            return code;
        }
        boundary_value.known_type.unwrap_or("any").to_owned()
    }

    /// The variable through which the call already passes some code, unchanged.
    fn passed_already(&self, code: &str, settings: &[(&str, String)]) -> Option<&'a str> {
        let Existing { module, block, .. } = *self.transfer.to.existing.as_ref()?;
        let wanted = SourceFile::expression(code);
        for argument in block.arguments() {
            if argument.value().same_code(wanted.root())
                && let Some(variable) = module.variable(argument.name())
                && passes_unchanged(module, variable, settings)
            {
                return Some(variable.name);
            }
        }
        None
    }

    /// What the call has to pass, by name.
    pub fn arguments(&self) -> Vec<(&str, &str)> {
        self.variables
            .iter()
            .map(|variable| (variable.name.as_str(), variable.code.as_str()))
            .collect()
    }

    pub fn declarations(&self) -> Vec<String> {
        self.variables.iter().map(Variable::declaration).collect()
    }
}

impl Variable {
    fn declaration(&self) -> String {
        let lines: String = self
            .settings
            .iter()
            .map(|(name, code)| format!("{name} = {code}\n"))
            .collect();
        format!("variable {} {{\n{lines}}}", quote(&self.name))
    }
}

/// Whether a copy of a call may give something else than the call does.
fn depends_on_when_it_runs(code: Node<'_>) -> bool {
    let name = code.name();
    code.kind() == Kind::Call
        && (eval::differs_on_each_call(name)
            || name.contains("file")
            || name.starts_with("provider::"))
}

/// Whether a variable does nothing to its value that one with these settings would not.
fn passes_unchanged<'a>(
    module: &Module<'a>,
    variable: Symbol<'a>,
    settings: &[(&str, String)],
) -> bool {
    for name in ["type", "sensitive", "ephemeral"] {
        let Some(theirs) = module.argument(variable, name) else {
            continue;
        };
        let is_ours = settings.iter().any(|(own, code)| {
            *own == name && theirs.same_code(SourceFile::expression(code).root())
        });
        if !is_ours && theirs.text() != "any" {
            return false;
        }
    }
    module.is_nullable(variable) || module.argument(variable, "default").is_none()
}

/// The code for a type that is made of primitives and collections alone.
fn type_code(ty: &Type) -> Option<String> {
    Some(match ty {
        Type::String => "string".to_owned(),
        Type::Number => "number".to_owned(),
        Type::Bool => "bool".to_owned(),
        Type::List(element) => format!("list({})", type_code(element)?),
        Type::Set(element) => format!("set({})", type_code(element)?),
        Type::Map(element) => format!("map({})", type_code(element)?),
        Type::Any | Type::Tuple(_) | Type::Object(_) => return None,
    })
}

pub fn parted_trigger(user: Symbol<'_>, used: Symbol<'_>, place: Node<'_>) -> Refusal {
    let reason = match used.kind {
        SymbolKind::Action => {
            format!("{user} triggers {used}, and action_trigger cannot reach into another module")
        }
        _ => format!(
            "{user} is replaced with {used}, and replace_triggered_by cannot reach into another module"
        ),
    };
    Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        format!("move {user} and {used} together"),
    )
    .at(place, "named here")
}

/// `"${path.module}/schema.sql"` is passed whole, as `schema_file`.
fn named_file(folder: Node<'_>) -> Option<BoundaryValue<'_>> {
    let template = folder.parent()?.parent()?;
    let rest = template.child(1)?;
    if template.kind() != Kind::Template
        || template.children().count() != 2
        || rest.kind() != Kind::Text
        || !rest.text().starts_with('/')
    {
        return None;
    }
    let file = path::file_name(rest.text());
    let (stem, suffix) = match file.split_once('.') {
        Some((stem, _)) => (stem, "file"),
        None => (file, "path"),
    };
    let name = format!("{}_{suffix}", snake_case(stem));
    if stem.is_empty() || !is_identifier(&name) {
        return None;
    }
    Some(BoundaryValue::plain(
        name,
        template.text().to_owned(),
        template,
    ))
}
