//! Finds the attributes that spell out an instance's key, so that a state can tell it.

use rustc_hash::FxHashSet;
use serde_json::Value as Json;

use super::Domain;
use super::index_uses::from_items;
use crate::analysis::flow::{Carrier, How, Place, Search, Start};
use crate::analysis::{Context, Proven};
use crate::eval::{Type, Value};
use crate::instance::Instance;
use crate::model;
use crate::model::attributes::{self, Typing};
use crate::model::{
    Address, InstanceKey, Repetition, State, Step, Symbol, SymbolKind, stored_attribute,
};
use crate::syntax::{Kind, Node};

/// An attribute whose value is the key between a known prefix and suffix.
#[derive(Clone, Default)]
pub(super) struct Probe {
    /// For a module call, the way from it to the resource.
    inner: Address,
    /// From the resource's attributes to the text.
    path: Vec<String>,
    prefix: String,
    suffix: String,
    /// The key is a string, so a number or a bool in the state may be spelled in another way than it.
    is_text: bool,
}

/// What a state holds in the place of a probe.
pub(super) enum Stored {
    Key(String),
    /// The key itself is sensitive.
    Secret,
}

/// The probes of a block for a key that is its element or a field of that, the plainest first.
pub(super) fn find<'a>(
    cx: &Context<'a>,
    instance: Instance,
    block: Symbol<'a>,
    domain: Domain<'a>,
    key: Node<'_>,
) -> Vec<Probe> {
    let [key] = key.call("tostring").unwrap_or([key]);
    let field = match key.target() {
        None if key.text() == "_item" => None,
        Some(item) if item.text() == "_item" && key.step_name().is_some() => key.step_name(),
        _ => return Vec::new(),
    };
    let field = field.as_deref();
    let mut finder = Finder {
        cx,
        instance,
        found: Vec::new(),
        seen: FxHashSet::default(),
        field,
    };
    let start = Probe {
        is_text: may_be_text(cx, instance, domain, field),
        ..Probe::default()
    };
    finder.follow(
        from_items(cx.module, block, domain, field.unwrap_or_default()),
        field,
        &start,
    );
    finder
        .found
        .sort_by_key(|probe| probe.prefix.len() + probe.suffix.len());
    finder.found
}

/// Whether the element, or its field, is not known to be a number or a bool.
fn may_be_text<'a>(
    cx: &Context<'a>,
    instance: Instance,
    domain: Domain<'a>,
    field: Option<&str>,
) -> bool {
    let collection = domain.elements_in(cx, instance);
    let types: Vec<Type> = match (collection.ty().element(), collection.items()) {
        (Some(element), _) => vec![element.clone()],
        (None, Some(items)) => items.iter().map(Value::ty).collect(),
        (None, None) => return true,
    };
    types.iter().any(|ty| {
        let own = match (ty, field) {
            (Type::Object(fields), Some(field)) => fields.get(field).map(|field| &field.ty),
            (_, Some(_)) => ty.element(),
            (_, None) => Some(ty),
        };
        !matches!(own, Some(Type::Number | Type::Bool))
    })
}

struct Finder<'s, 'a> {
    cx: &'s Context<'a>,
    instance: Instance,
    found: Vec<Probe>,
    seen: FxHashSet<Node<'a>>,
    /// The field of the element that is the key.
    field: Option<&'s str>,
}

impl<'a> Finder<'_, 'a> {
    /// Follows a value that spells the key, or whose `field` does.
    fn follow(&mut self, search: Search<'a>, field: Option<&str>, so_far: &Probe) {
        let uses = search.run(self.cx);
        for read in &uses.reads {
            if Some(&*read.attribute) == field
                && let Some(probe) = self.along(&uses.trail_to_read(read), so_far)
            {
                self.follow_text(read.node, probe);
            }
        }
        for escape in &uses.escapes {
            let Some(probe) = self.along(&uses.trail_to_escape(escape), so_far) else {
                continue;
            };
            match escape.how {
                How::Argument(argument) => self.add(argument, field, probe),
                How::Function(call) if call.name() == "tostring" && field.is_none() => {
                    self.follow_text(call, probe)
                }
                How::Whole
                    if field.is_none()
                        && let Some((template, probe)) = self.in_template(escape.value, probe) =>
                {
                    self.follow_text(template, probe)
                }
                _ => {}
            }
        }
    }

    /// Goes on from new code that spells the key.
    fn follow_text(&mut self, code: Node<'a>, probe: Probe) {
        if probe.path.is_empty()
            && self.seen.insert(code)
            && let Some(module) = self.cx.project.module_of(code.file().path())
        {
            let start = Start {
                module,
                place: Place::Code(code),
                carrier: Carrier::keyless(&[]),
            };
            self.follow(Search::new("", vec![start]), None, &probe);
        }
    }

    /// The probe at the end of a trail. `None` unless the value goes there unchanged and in any case.
    fn along(&self, trail: &[Node<'a>], so_far: &Probe) -> Option<Probe> {
        let mut probe = so_far.clone();
        let (_, before_last) = trail.split_last()?;
        for value in before_last {
            let user = value.consumer()?;
            match user.kind() {
                // A later key that is computed may be the same.
                Kind::Entry if user.later_siblings().any(|entry| entry.key().is_none()) => {
                    return None;
                }
                Kind::Entry => probe.path.insert(0, user.key()?.into_owned()),
                Kind::Tuple => probe.path.insert(
                    0,
                    user.children()
                        .position(|element| element == value.with_wrappers())?
                        .to_string(),
                ),
                Kind::Argument if probe.path.is_empty() => {
                    let owner = self.enter(user, &mut probe)?;
                    if !matches!(owner.kind, SymbolKind::Local | SymbolKind::Module)
                        || user.name() == "for_each"
                        || probe.is_text && self.converts_text(owner, user)
                        || self.replaces_null(owner, user)
                    {
                        return None;
                    }
                }
                _ => return None,
            }
        }
        Some(probe)
    }

    /// Whether an input of a call takes its default in the place of null.
    fn replaces_null(&self, call: Symbol<'a>, input: Node<'a>) -> bool {
        let project = self.cx.project;
        let callee = project
            .module_of(input.file().path())
            .and_then(|module| project.callee(module, call));
        let variable = callee.and_then(|callee| Some((callee, callee.variable(input.name())?)));
        variable.is_some_and(|(callee, variable)| {
            !callee.is_nullable(variable) && callee.argument(variable, "default").is_some()
        })
    }

    /// Whether an argument of a call goes to a variable that makes a number or a bool of a string in it.
    fn converts_text(&self, call: Symbol<'a>, argument: Node<'a>) -> bool {
        let project = self.cx.project;
        let callee = project
            .module_of(argument.file().path())
            .and_then(|module| project.callee(module, call));
        let ty =
            callee.and_then(|callee| Some(callee.declared_type(callee.variable(argument.name())?)));
        match (ty, self.field) {
            (Some(Type::Object(fields)), Some(field)) => fields
                .get(field)
                .is_some_and(|own| matches!(own.ty, Type::Number | Type::Bool)),
            (Some(ty), _) => matches!(ty.element().unwrap_or(&ty), Type::Number | Type::Bool),
            (None, _) => false,
        }
    }

    /// The declaration that an argument belongs to. Inside a called module, that is one more step of the address.
    fn enter(&self, argument: Node<'a>, probe: &mut Probe) -> Option<Symbol<'a>> {
        let module = self.cx.project.module_of(argument.file().path())?;
        let (owner, _) = Symbol::enclosing(argument)?;
        if module.argument(owner, argument.name()) != Some(argument.value()) {
            return None;
        }
        if module.folder != self.cx.module.folder && owner.kind != SymbolKind::Local {
            if !matches!(module.repetition(owner), Repetition::Single) {
                return None;
            }
            probe.inner.0.push(Step::new(owner, None));
        }
        Some(owner)
    }

    fn add(&mut self, argument: Node<'a>, field: Option<&str>, mut probe: Probe) {
        if let Some(owner) = self.enter(argument, &mut probe)
            && matches!(owner.kind, SymbolKind::Resource | SymbolKind::Data)
// The state keeps the first value of an argument whose changes are ignored.
&& let Some(module) = self.cx.project.module_of(argument.file().path())
&& !module.ignores(owner, argument.name())
        {
            probe.path.insert(0, argument.name().to_owned());
            probe.path.extend(field.map(str::to_owned));
            probe.is_text &= attributes::typing(owner) != Typing::Exact;
            self.found.push(probe);
        }
    }

    /// The template around a value, if all its other parts are known, with those added to the probe.
    fn in_template(&self, value: Node<'a>, mut probe: Probe) -> Option<(Node<'a>, Probe)> {
        let interpolation = value.parent()?;
        let template = interpolation.parent()?;
        if interpolation.kind() != Kind::Interpolation
            || template.kind() != Kind::Template
            || template.text().contains('~')
        {
            return None;
        }
        let before = template
            .children()
            .take_while(|part| *part != interpolation);
        probe.prefix.insert_str(0, &self.text_of(before)?);
        probe.suffix += &self.text_of(interpolation.later_siblings())?;
        Some((template, probe))
    }

    fn text_of(&self, parts: impl Iterator<Item = Node<'a>>) -> Option<String> {
        let mut text = String::new();
        for part in parts {
            match part.kind() {
                Kind::Text => text += &part.template_text(),
                Kind::Interpolation => {
                    let module = self.cx.project.module_of(part.file().path())?;
                    let instance = if module.folder == self.cx.module.folder {
                        self.instance
                    } else {
                        self.cx.evaluator.generic(module)
                    };
                    text += &Proven::from(self.cx.value_in(instance, part.child(0)?))
                        .without_assumptions()?
                        .to_text()?;
                }
                _ => return None,
            }
        }
        Some(text)
    }
}

impl Probe {
    /// The key that a state's attributes hold for one instance of the block at an address.
    pub fn read(
        &self,
        state: &State,
        block: &Address,
        old: &Option<InstanceKey>,
    ) -> Option<Stored> {
        let attributes = if self.inner.0.is_empty() {
            state.instances(block)?.get(old)?
        } else {
            let mut call = block.clone();
            call.0.last_mut()?.key.clone_from(old);
            state.instances(&call.join(&self.inner))?.get(&None)?
        };
        let (first, rest) = self.path.split_first()?;
        let mut found = stored_attribute(attributes, first)?;
        for step in rest {
            if model::is_secret(found) {
                break;
            }
            found = found
                .get(step)
                .or_else(|| found.get(step.parse::<usize>().ok()?))?;
        }
        let text = match found {
            Json::String(text) => text.clone(),
            Json::Number(_) | Json::Bool(_) if !self.is_text => found.to_string(),
            // A longer text may be sensitive for the sake of its other parts.
            _ if model::is_secret(found) && self.prefix.is_empty() && self.suffix.is_empty() => {
                return Some(Stored::Secret);
            }
            _ => return None,
        };
        let key = text
            .strip_prefix(&self.prefix)?
            .strip_suffix(&self.suffix)?;
        Some(Stored::Key(key.to_owned()))
    }
}
