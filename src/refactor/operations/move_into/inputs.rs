//! What the moved code reads from the module that it leaves, as variables of the one that it joins.

use super::Transfer;
use super::crossing::{self, Crossing};
use super::waits::Waits;
use crate::change::layout::snake_case;
use crate::change::{Draft, Refusal, RefusalCode, layout};
use crate::eval::{Trust, Type, Value};
use crate::model::{self, Reference, Symbol, SymbolKind, Usage, path};
use crate::refactor::addresses;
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
        waits: &mut Waits<'_, '_, 'a>,
    ) -> Result<Self, Refusal> {
        let mut inputs = Self {
            transfer,
            variables: Vec::new(),
        };
        for &(user, node) in &transfer.cargo.items {
            let uses = transfer.cx.dependencies().uses(user).iter();
            for (used, reference) in uses.filter(|(used, _)| !transfer.cargo.has(*used)) {
                inputs.bring(draft, waits, user, *used, reference)?;
            }
            let paths = model::free_variables(node)
                .filter(|it| it.name() == "path")
                .filter_map(Node::next_step);
            for folder in paths.filter(|step| step.step_name().is_some_and(|name| name == "module"))
            {
                inputs.bring_path(draft, folder)?;
            }
        }
        Ok(inputs)
    }

    fn bring(
        &mut self,
        draft: &mut Draft<'a>,
        waits: &mut Waits<'_, '_, 'a>,
        user: Symbol<'a>,
        used: Symbol<'a>,
        reference: &Reference<'a>,
    ) -> Result<(), Refusal> {
        let (cx, node) = (self.transfer.cx, reference.node);
        if used.kind == SymbolKind::Provider {
            return Ok(());
        }
        if cx.module.declaration(used).is_none() {
            let reason = format!("{user} uses {used}, which cannot be passed to a module");
            let refusal = || {
                Refusal::new(
                    RefusalCode::NotEquivalent,
                    reason,
                    "check that it is declared, or leave that block out",
                )
                .at(node, "used here")
            };
            return Err(cx
                .module
                .unreadable_mention(used.name)
                .map_or_else(refusal, Refusal::from));
        }
        match reference.usage {
            Usage::Value
                if used == self.transfer.to.call && self.inline_output(draft, user, node) => {}
            Usage::Value => {
                let crossing = Crossing::of(cx, used, node);
                let variable = self.variable(draft, &crossing, Some(used));
                crossing.replace(draft, &variable)?;
                waits.keep_implied(user, used, variable);
            }
            Usage::DependsOn | Usage::Quoted => {
                let settled = waits.inside(used);
                let instead = settled.unwrap_or_else(|| {
                    vec![self.variable(draft, &Crossing::whole(used, node), Some(used))]
                });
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
    fn inline_output(&self, draft: &mut Draft<'a>, user: Symbol<'a>, call: Node<'a>) -> bool {
        let find = || {
            let (module, step) = (self.transfer.to.module()?, call.next_step()?);
            let output = addresses::sole_definition(
                module,
                Symbol::untyped(SymbolKind::Output, &step.step_name()?),
            )
            .ok()?;
            let value = output.get("value").filter(|_| {
                output
                    .items()
                    .all(|it| matches!(it.name(), "value" | "description"))
            })?;
            let is_captured =
                model::free_variables(value).any(|it| model::lookup(it.name(), step).is_some());
            (!is_captured && !value.text().contains('\n') && user.kind != SymbolKind::Data)
                .then_some((step, value))
        };
        let Some((step, value)) = find() else {
            return false;
        };
        let code = draft.code(value);
        draft.replace(step, &code);
        true
    }

    /// `path.module` has to go on naming the old folder, where the files stay.
    fn bring_path(&mut self, draft: &mut Draft<'a>, folder: Node<'a>) -> Result<(), Refusal> {
        let cx = self.transfer.cx;
        if model::runs_on_destroy(folder) {
            if cx.project.root(cx.module).is_some()
                && cx.project.callers(cx.module).calls.is_empty()
            {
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
        let crossing = named_file(folder)
            .unwrap_or_else(|| Crossing::plain("parent_path".into(), "path.module".into(), folder));
        let variable = self.variable(draft, &crossing, None);
        crossing.replace(draft, &variable)
    }

    /// The code that reads what crosses, from a variable that is declared if need be.
    fn variable(
        &mut self,
        draft: &Draft<'a>,
        crossing: &Crossing<'a>,
        used: Option<Symbol<'a>>,
    ) -> String {
        if let Some(known) = self.variables.iter().find(|it| it.code == crossing.code) {
            return format!("var.{}", known.name);
        }
        let settings = used.map_or_else(
            || vec![("type", "string".to_owned())],
            |used| self.settings(draft, crossing, used),
        );
        let name = self
            .passed_already(&crossing.code, &settings)
            .map(str::to_owned)
            .unwrap_or_else(|| {
                let name = crossing::fresh(&crossing.name, "parent", |name| {
                    addresses::is_reserved_for_variables(name)
                        || self.transfer.to.declares(SymbolKind::Variable, name)
                        || self.variables.iter().any(|it| it.name == name)
                });
                self.variables.push(Variable {
                    name: name.clone(),
                    code: crossing.code.clone(),
                    settings,
                });
                name
            });
        format!("var.{name}")
    }

    fn settings(
        &self,
        draft: &Draft<'a>,
        crossing: &Crossing<'a>,
        used: Symbol<'a>,
    ) -> Vec<(&'static str, String)> {
        let cx = self.transfer.cx;
        let copy = |name| {
            let written = cx.module.argument(used, name).filter(|_| {
                used.kind == SymbolKind::Variable && !cx.module.is_contested(used, name)
            })?;
            Some((
                name,
                layout::without_indentation(draft.code(written).trim_end()),
            ))
        };
        let ty = copy("type").unwrap_or_else(|| {
            (
                "type",
                self.exact_type(crossing)
                    .unwrap_or_else(|| "any".to_owned()),
            )
        });
        let ephemeral = cx
            .dependencies()
            .is_ephemeral(used)
            .then(|| ("ephemeral", "true".to_owned()));
        [copy("description"), Some(ty), copy("sensitive"), ephemeral]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Any other type would convert the value, and that can change a plan.
    fn exact_type(&self, crossing: &Crossing<'a>) -> Option<String> {
        fn code(ty: &Type) -> Option<String> {
            Some(match ty {
                Type::String => "string".to_owned(),
                Type::Number => "number".to_owned(),
                Type::Bool => "bool".to_owned(),
                Type::List(element) => format!("list({})", code(element)?),
                Type::Set(element) => format!("set({})", code(element)?),
                Type::Map(element) => format!("map({})", code(element)?),
                Type::Any | Type::Tuple(_) | Type::Object(_) => return None,
            })
        }
        let value = Some(crossing.node)
            .filter(|_| crossing.is_verbatim())
            .map(|node| self.transfer.cx.generic_value(node));
        let is_exact = |value: &Value| {
            value
                .all_marks()
                .origins()
                .iter()
                .all(|origin| origin.trust != Trust::Argument)
        };
        value
            .filter(is_exact)
            .and_then(|value| code(&value.ty()))
            .or_else(|| crossing.known_type.map(str::to_owned))
    }

    /// The variable through which the call already passes some code, unchanged.
    fn passed_already(&self, code: &str, settings: &[(&str, String)]) -> Option<&'a str> {
        let (existing, wanted) = (
            self.transfer.to.existing.as_ref()?,
            SourceFile::expression(code),
        );
        let mut arguments = existing
            .block
            .arguments()
            .filter(|it| it.value().same_code(wanted.root()));
        arguments.find_map(|argument| {
            let variable = existing
                .module
                .resolve(Symbol::untyped(SymbolKind::Variable, argument.name()))?;
            let theirs = |name| existing.module.argument(variable, name);
            let is_ours = |name| {
                theirs(name).is_none_or(|it| {
                    settings.iter().any(|(own, code)| {
                        *own == name && it.same_code(SourceFile::expression(code).root())
                    })
                })
            };
            let keeps_type = theirs("type").is_some_and(|it| it.text() == "any") || is_ours("type");
            let keeps_null = existing.module.is_nullable(variable) || theirs("default").is_none();
            (keeps_type && keeps_null && is_ours("sensitive") && is_ours("ephemeral"))
                .then_some(variable.name)
        })
    }

    /// What the call has to pass, by name.
    pub fn arguments(&self) -> Vec<(&str, &str)> {
        self.variables
            .iter()
            .map(|it| (it.name.as_str(), it.code.as_str()))
            .collect()
    }

    pub fn declarations(&self) -> Vec<String> {
        let block = |variable: &Variable| {
            let lines: String = variable
                .settings
                .iter()
                .map(|(name, code)| format!("{name} = {code}\n"))
                .collect();
            format!("variable {} {{\n{lines}}}", quote(&variable.name))
        };
        self.variables.iter().map(block).collect()
    }
}

pub fn parted_trigger(user: Symbol<'_>, used: Symbol<'_>, place: Node<'_>) -> Refusal {
    let reason = format!(
        "{user} is replaced with {used}, and replace_triggered_by cannot reach into another module"
    );
    Refusal::new(
        RefusalCode::NotEquivalent,
        reason,
        format!("move {user} and {used} together"),
    )
    .at(place, "named here")
}

/// `"${path.module}/schema.sql"` is passed whole, as `schema_file`.
fn named_file(folder: Node<'_>) -> Option<Crossing<'_>> {
    let template = folder
        .parent()?
        .parent()
        .filter(|it| it.kind() == Kind::Template && it.children().count() == 2)?;
    let rest = template
        .child(1)
        .filter(|it| it.kind() == Kind::Text && it.text().starts_with('/'))?;
    let (stem, suffix) = path::file_name(rest.text())
        .split_once('.')
        .map_or((path::file_name(rest.text()), "path"), |(stem, _)| {
            (stem, "file")
        });
    let name = format!("{}_{suffix}", snake_case(stem));
    (is_identifier(&name) && !stem.is_empty())
        .then(|| Crossing::plain(name, template.text().to_owned(), template))
}
