//! Finds the attributes that spell out an instance's key, so that a state can tell it.

use rustc_hash::FxHashSet;
use serde_json::Value as Json;

use super::body::{self, Meaning};
use super::domain::Domain;
use crate::analysis::Context;
use crate::instance::{Instance, Member};
use crate::model::{Address, Instances, Module, Repetition, Step, Symbol, SymbolKind, Usage};
use crate::syntax::{Kind, Node, SourceFile};

/// How far a value is followed through locals and module calls.
const MAX_HOPS: usize = 8;

/// An attribute whose value is the key between a known prefix and suffix.
#[derive(Clone, Default)]
pub struct Probe {
    /// For a module call, the way from it to the resource.
    pub inner: Address,
    path: Vec<String>,
    prefix: String,
    suffix: String,
    /// The field of the value at hand that is the key, until the code picks it.
    field: Option<String>,
}

pub fn probes<'a>(
    cx: &Context<'a>,
    instance: Instance,
    symbol: Symbol<'a>,
    domain: Domain<'a>,
    key: Node<'_>,
) -> Vec<Probe> {
    let key = key.call("tostring").map_or(key, |[inner]| inner);
    let field = key.step_name().map(String::from);
    let mut search = Search {
        cx,
        found: Vec::new(),
    };
    if key
        .target()
        .filter(|_| field.is_some())
        .unwrap_or(key)
        .text()
        == "_item"
    {
        for item in body::index_uses(cx, symbol, domain)
            .into_iter()
            .filter(|it| it.meaning == Meaning::Item)
        {
            search.follow(
                instance,
                item.whole,
                Probe {
                    field: field.clone(),
                    ..Probe::default()
                },
                0,
            );
        }
    }
    search
        .found
        .sort_by_key(|probe| probe.prefix.len() + probe.suffix.len());
    search.found
}

struct Search<'s, 'a> {
    cx: &'s Context<'a>,
    found: Vec<Probe>,
}

impl<'a> Search<'_, 'a> {
    fn follow(
        &mut self,
        instance: Instance,
        value: Node<'a>,
        mut probe: Probe,
        hops: usize,
    ) -> Option<()> {
        if let Some((field, read)) = body::field_read(value) {
            probe.field.take().filter(|wanted| *wanted == field)?;
            return self.follow(instance, read, probe, hops);
        }
        let user = value.consumer().filter(|_| hops < MAX_HOPS)?;
        match user.kind() {
            Kind::Call if user.name() == "tostring" => self.follow(instance, user, probe, hops),
            Kind::Interpolation if probe.field.is_none() && probe.path.is_empty() => {
                let template = user
                    .parent()
                    .filter(|it| it.kind() == Kind::Template && !it.text().contains('~'))?;
                let text = |part: Node<'a>| match part.kind() {
                    Kind::Text => Some(part.template_text()),
                    Kind::Interpolation => Some(self.cx.value_in(instance, part.child(0)?))
                        .filter(|it| !it.marks.is_assumed())?
                        .to_text(),
                    _ => None,
                };
                probe.prefix.insert_str(
                    0,
                    &template
                        .children()
                        .take_while(|part| *part != user)
                        .map(text)
                        .collect::<Option<String>>()?,
                );
                probe.suffix += &template
                    .children()
                    .skip_while(|part| *part != user)
                    .skip(1)
                    .map(text)
                    .collect::<Option<String>>()?;
                self.follow(instance, template, probe, hops)
            }
            Kind::Entry if user.value() == value.dressed() => {
                probe.path.insert(0, user.key()?.into_owned());
                self.follow(instance, user.parent()?, probe, hops)
            }
            Kind::Tuple => {
                probe.path.insert(
                    0,
                    user.children()
                        .position(|it| it == value.dressed())?
                        .to_string(),
                );
                self.follow(instance, user, probe, hops)
            }
            Kind::Argument => self.argument(instance, user, probe, hops),
            _ => None,
        }
    }

    fn argument(
        &mut self,
        instance: Instance,
        argument: Node<'a>,
        mut probe: Probe,
        hops: usize,
    ) -> Option<()> {
        let module = self.cx.evaluator.module(instance);
        let (owner, declaration) = Symbol::enclosing(argument)?;
        let is_direct =
            declaration == argument || argument.enclosing(Kind::Block) == Some(declaration);
        let is_inner = module.folder != self.cx.module.folder;
        let is_single = matches!(module.repetition(owner), Repetition::Single);
        (is_direct
            && module.argument(owner, argument.name()) == Some(argument.value())
            && (is_single || !is_inner))
            .then_some(())?;
        if is_inner && owner.kind != SymbolKind::Local {
            probe.inner.0.push(Step::new(owner, None));
        }
        match owner.kind {
            SymbolKind::Local if probe.path.is_empty() => {
                self.uses(instance, module, owner, &probe, hops)
            }
            SymbolKind::Module if probe.path.is_empty() => {
                let callee = self.cx.project.callee(module, owner)?;
                let variable =
                    callee.resolve(Symbol::untyped(SymbolKind::Variable, argument.name()))?;
                self.uses(
                    self.cx.evaluator.generic(callee),
                    callee,
                    variable,
                    &probe,
                    hops,
                );
            }
            SymbolKind::Resource | SymbolKind::Data => {
                probe.path.insert(0, argument.name().to_owned());
                probe.path.extend(probe.field.take());
                self.found.push(probe);
            }
            _ => {}
        }
        Some(())
    }

    fn uses(
        &mut self,
        instance: Instance,
        module: &'a Module<'a>,
        symbol: Symbol<'a>,
        probe: &Probe,
        hops: usize,
    ) {
        for reference in module
            .own_references(symbol)
            .iter()
            .filter(|it| it.usage == Usage::Value)
        {
            self.follow(instance, reference.node, probe.clone(), hops + 1);
        }
    }
}

impl Probe {
    /// The key that an instance's attributes hold.
    pub fn read(&self, attributes: &Json) -> Option<String> {
        let (first, rest) = self.path.split_first()?;
        let found = rest
            .iter()
            .try_fold(unwrapped(attributes.get(first)?), |json, step| {
                json.get(step)
                    .or_else(|| json.get(step.parse::<usize>().ok()?))
            })?;
        let text = match found {
            Json::String(text) => text.clone(),
            Json::Number(_) | Json::Bool(_) => found.to_string(),
            _ => return None,
        };
        Some(
            text.strip_prefix(&self.prefix)?
                .strip_suffix(&self.suffix)?
                .to_owned(),
        )
    }
}

/// Whether an instance holds in some attribute what the source now gives to another instance. That shows a
/// reordered list even where no attribute spells out the key.
pub fn is_shuffled<'a>(
    cx: &Context<'a>,
    instance: Instance,
    symbol: Symbol<'a>,
    stored: &Instances,
) -> bool {
    let (expansion, encode) = (
        cx.evaluator.expansion(instance, symbol),
        SourceFile::expression("jsonencode(it)"),
    );
    let mut arguments = cx
        .module
        .definitions(symbol)
        .iter()
        .flat_map(|block| block.arguments());
    arguments.any(|argument| {
        let written = |member: &Member<'a>| {
            let value = cx
                .evaluator
                .evaluate(instance, argument.value(), &member.bindings)
                .ok()?;
            let text = cx
                .evaluator
                .evaluate(instance, encode.root(), &[("it", value)])
                .ok()?;
            serde_json::from_str::<Json>(text.as_str()?).ok()
        };
        let values: Vec<Option<Json>> = expansion.members.iter().map(written).collect();
        let all: FxHashSet<&Json> = values.iter().flatten().collect();
        expansion.members.iter().zip(&values).any(|(member, own)| {
            let held = stored
                .get(&member.key)
                .and_then(|attributes| attributes.get(argument.name()))
                .map(unwrapped);
            held.zip(own.as_ref())
                .is_some_and(|(held, own)| held != own && all.contains(held))
        })
    })
}

/// A raw state wraps an attribute of any type in an object with its type.
fn unwrapped(json: &Json) -> &Json {
    let is_wrapper = json
        .as_object()
        .is_some_and(|object| object.len() == 2 && object.contains_key("type"));
    json.get("value").filter(|_| is_wrapper).unwrap_or(json)
}
