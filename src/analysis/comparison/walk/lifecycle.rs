//! The parts of a block that no plan shows: provisioners, `lifecycle` and conditions.

use std::collections::{BTreeMap, BTreeSet};

use super::{Place, Walk};
use crate::analysis::comparison::inventory::{Check, Setting, SettingRole};
use crate::eval::{self, Bindings, Cause, Digester, EvalResult, Invalid, Type, Value};
use crate::instance;
use crate::model::{self, block_name};
use crate::syntax::{Kind, Node};

/// The name of the setting that holds all the provisioners of a resource, in order.
const PROVISIONERS: &str = "provisioner";

impl<'a> Walk<'_, 'a> {
    /// The provisioners, the connection and the arguments of `lifecycle`.
    pub(super) fn behaviour(
        &mut self,
        place: &Place<'a>,
        items: &[Node<'a>],
        lifecycle: &[Node<'a>],
        bindings: &Bindings<'a>,
    ) -> BTreeMap<String, Setting> {
        let mut items = items.to_vec();
        items.retain(|item| matches!(block_name(*item), PROVISIONERS | "connection"));
        let mut body = self.evaluator.body(place.instance, &items, bindings);
        for &item in lifecycle {
            let value = match item.name() {
                "enabled" | "precondition" | "postcondition" => continue,
                "ignore_changes" => Ok(ignored_paths(item.value())),
                "action_trigger" => self.action_trigger(place, item, bindings),
                "replace_triggered_by" => self
                    .evaluator
                    .evaluate(place.instance, item.value(), bindings)
                    .map(|list| self.triggers(place, &list)),
                _ if let Some(flag) = model::constant_bool(item.value()) => Ok(flag.into()),
                name => self
                    .evaluator
                    .body(place.instance, &[item], bindings)
                    .remove(name)
                    .map_or(Ok(Value::null()), |setting| setting.value),
            };
            let mut name = format!("lifecycle.{}", item.name());
            // Several triggers run in their order.
            if item.is_block("action_trigger") {
                name += &format!(
                    "[{}]",
                    body.keys()
                        .filter(|earlier| earlier.starts_with(&name))
                        .count()
                );
            }
            body.remove(&name);
            let default = item.name() == "destroy";
            if !value.as_ref().is_ok_and(|value| {
                value.as_bool() == Some(default) || value.items().is_some_and(<[Value]>::is_empty)
            }) {
                body.insert(name, instance::Setting { code: item, value });
            }
        }
        self.settings(place, body, Some(SettingRole::Behaviour))
    }

    /// An action counts by what it is given, whatever its name and its key.
    fn action_trigger(
        &self,
        place: &Place<'a>,
        block: Node<'a>,
        bindings: &Bindings<'a>,
    ) -> EvalResult {
        let mut entries = Vec::new();
        for argument in block.arguments() {
            let value = match argument.name() {
                "events" | "on_failure" => ignored_paths(argument.value()),
                _ => self
                    .evaluator
                    .evaluate(place.instance, argument.value(), bindings)?,
            };
            entries.push((argument.name().to_owned(), value));
        }
        Ok(Value::object(entries))
    }

    /// One unknown for the objects and values in `replace_triggered_by`, whatever their order and their keys.
    fn triggers(&self, place: &Place<'a>, list: &Value) -> Value {
        let scope = self.evaluator.scope(place.instance);
        let mut digests = BTreeSet::new();
        for trigger in list.parts() {
            let is_whole_block = trigger.as_unknown().is_none()
                && trigger
                    .family()
                    .is_some_and(|family| !family.is_primitive())
                && trigger.parts().all(|part| {
                    part.as_unknown()
                        .is_some_and(|unknown| unknown.instance.is_some())
                });
            if is_whole_block {
                digests.extend(trigger.parts().map(|part| eval::digest_of(part, &scope)));
            } else {
                digests.insert(eval::digest_of(trigger, &scope));
            }
        }
        let mut digester = Digester::new(&scope, "triggers");
        for digest in digests {
            digester.digest(digest);
        }
        Value::unknown(Cause::Apply("what replace_triggered_by names".to_owned()))
            .identified_as(digester.finish())
    }

    /// An assertion that does not hold is only a warning, but an error in it stops the plan.
    pub(super) fn assertions(&mut self, place: &Place<'a>) {
        let checks = place.module.blocks_in_force("check");
        for assertion in checks.flat_map(|check| check.blocks("assert")) {
            for argument in assertion.arguments() {
                self.check_evaluates(place, argument, &Vec::new());
            }
        }
    }

    fn check_evaluates(&mut self, place: &Place<'a>, argument: Node<'a>, bindings: &Bindings<'a>) {
        if let Err(Invalid(message)) =
            self.evaluator
                .evaluate(place.instance, argument.value(), bindings)
        {
            self.fail(place, argument.location(), message);
        }
    }

    pub(super) fn checks(
        &mut self,
        place: &Place<'a>,
        items: &[Node<'a>],
        bindings: &Bindings<'a>,
    ) {
        for block in items {
            if !matches!(
                block.name(),
                "validation" | "precondition" | "postcondition"
            ) {
                continue;
            }
            let Some(argument) = block.argument("condition") else {
                continue;
            };
            let at = argument.location();
            if let Some(message) = block.argument("error_message") {
                self.check_evaluates(place, message, bindings);
            }
            match self
                .evaluator
                .evaluate(place.instance, argument.value(), bindings)
                .and_then(|value| Ok(eval::convert(&value, &Type::Bool)?))
            {
                Err(Invalid(message)) => self.fail(place, at, message),
                Ok(value) if value.as_bool() == Some(true) => {}
                Ok(value) if value.as_unknown().is_none() => {
                    self.fail(place, at, format!("its {} does not hold", block.name()))
                }
                Ok(value) => {
                    let condition = eval::detached(&value, &self.evaluator.scope(place.instance));
                    self.found.checks.push(Check {
                        address: place.address.clone(),
                        at,
                        condition,
                        existence: place.existence.clone(),
                    });
                }
            }
        }
    }
}

/// The paths in `ignore_changes`, sorted and in one spelling.
fn ignored_paths(list: Node<'_>) -> Value {
    let written = if list.kind() == Kind::Tuple {
        list.children().collect()
    } else {
        vec![list]
    };
    let spelled = |path: Node<'_>| match path.code().replace(['"', ']'], "").replace('[', ".") {
        all if all == "*" => "all".to_owned(),
        path => path,
    };
    let paths: BTreeSet<String> = written.into_iter().map(spelled).collect();
    Value::tuple(paths.iter().map(|path| path.as_str().into()))
}
