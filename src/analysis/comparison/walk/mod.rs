//! Walks down from a root, and lists the affected objects.

mod entries;
mod imports;
mod lifecycle;
mod providers;

use std::collections::BTreeMap;
use std::iter;

use crate::analysis::comparison::affected::Affected;
use crate::analysis::comparison::inventory::{
    Existence, Failure, Inventory, Object, ObjectKind, Setting, SettingRole, without_sensitivity,
};
use crate::eval::{self, Cause, EvalResult, Invalid, Scope, Term, Type, Value};
use crate::instance::{self, Body, Evaluator, Instance, Member, ProviderUse};
use crate::model::{Address, Module, Symbol, SymbolKind, is_override, merged_items};
use crate::syntax::{Kind, Location, Node};

/// The instances of one block whose reads are checked for entries that may be missing.
const MAX_CHECKED_INSTANCES: usize = 100;

/// One instance of a module, or of a block in it.
#[derive(Clone)]
struct Place<'a> {
    instance: Instance,
    module: &'a Module<'a>,
    address: Address,
    existence: Existence,
}

struct Walk<'w, 'a> {
    evaluator: &'w Evaluator<'a>,
    root: &'a Module<'a>,
    is_for_pairing: bool,
    /// The directories of the modules on the way down.
    calling: Vec<&'a str>,
    found: Inventory,
}

pub(super) fn list(
    evaluator: &Evaluator<'_>,
    root: Instance,
    affected: &Affected,
    is_for_pairing: bool,
) -> Inventory {
    let module = evaluator.module(root);
    let mut walk = Walk {
        evaluator,
        root: module,
        is_for_pairing,
        calling: Vec::new(),
        found: Inventory::default(),
    };
    let place = Place {
        instance: root,
        module,
        address: Address::default(),
        existence: Existence::default(),
    };
    walk.module(&place, affected);
    if is_for_pairing {
        let outputs = walk
            .found
            .objects
            .extract_if(.., |object| object.kind == ObjectKind::Output);
        walk.found.outputs = outputs.collect();
    } else {
        walk.imports(&place);
    }
    walk.found
}

impl<'a> Walk<'_, 'a> {
    fn module(&mut self, place: &Place<'a>, affected: &Affected) {
        self.calling.push(place.module.folder);
        if place.module.blocks("data").next().is_some() {
            self.found.data_holders.push(place.address.clone());
        }
        for symbol in place.module.symbols() {
            let is_affected = affected.includes(symbol)
                || affected.inside(symbol).is_some() && symbol.kind == SymbolKind::Module;
            let is_needed = symbol.kind.has_state()
                || symbol.kind == SymbolKind::Output && place.address.0.is_empty()
                || !self.is_for_pairing && symbol.kind != SymbolKind::Provider;
            if is_affected && is_needed && self.found.cut_off.is_none() {
                self.declaration(place, symbol, affected);
            }
        }
        if !self.is_for_pairing {
            self.providers(place);
            self.other_blocks(place);
            self.assertions(place);
        }
        self.calling.pop();
    }

    fn declaration(&mut self, module: &Place<'a>, symbol: Symbol<'a>, affected: &Affected) {
        let definitions = module.module.definitions_in_force(symbol);
        let block = definitions[0];
        let whole = Place {
            address: module.address.join(&Address::of(symbol, None)),
            ..module.clone()
        };
        if let Some(twin) = definitions[1..]
            .iter()
            .find(|other| !is_override(other.file().path()))
        {
            self.fail(&whole, twin.heading(), "it is declared twice".to_owned());
        }
        self.found.declarations.insert(whole.address.without_keys());
        self.evaluator.refill_budget();
        match symbol.kind {
            SymbolKind::Variable | SymbolKind::Local | SymbolKind::Output => {
                self.required_entries(&whole, &definitions, &Vec::new());
                self.named_value(&whole, symbol, &definitions)
            }
            // What a `check` reads only leads to a warning.
            _ if block.enclosing(Kind::Block).is_some() => {}
            _ => self.block(&whole, symbol, &definitions, affected),
        }
        let limit = self
            .evaluator
            .scope(module.instance)
            .budget()
            .spend(1)
            .err();
        let too_many = (self.found.objects.len() > Evaluator::MAX_INSTANCES)
            .then(|| Cause::Limit(format!("{} instances", Evaluator::MAX_INSTANCES)));
        if let Some(cause) = limit.or(too_many) {
            self.found.cut_off.get_or_insert((cause, block.heading()));
        }
    }

    fn named_value(&mut self, place: &Place<'a>, symbol: Symbol<'a>, definitions: &[Node<'a>]) {
        let code = match symbol.kind {
            SymbolKind::Variable => None,
            _ => place.module.argument(symbol, "value"),
        };
        let at = code.map_or(definitions[0].heading(), |code| {
            code.parent().unwrap_or(code).location()
        });
        let value = self.evaluator.value_of(place.instance, symbol);
        let value = self.or_failure(place, &at, value);
        if symbol.kind == SymbolKind::Variable
            && let Some(Ok(default)) = place.module.argument(symbol, "default").map(eval::constant)
            && eval::convert(&default, &place.module.declared_type(symbol)).is_err()
        {
            self.fail(
                place,
                at.clone(),
                "its default does not fit its type".to_owned(),
            );
        }
        if symbol.kind != SymbolKind::Local {
            self.checks(place, &merged_items(definitions), &Vec::new());
        }
        if symbol.kind != SymbolKind::Output || place.address.0.len() > 1 {
            return;
        }

        let converted = eval::convert(&value, &place.module.declared_type(symbol));
        let value = self.or_failure(place, &at, converted.map_err(Invalid::from));
        let is_string_attribute = value.ty() == Type::String
            && matches!(value.cause(), Some(Cause::Apply(_)))
            && !matches!(
                value.term(),
                Some(Term::Choice { .. } | Term::Converted(..))
            )
            && place
                .module
                .argument(symbol, "value")
                .is_some_and(|code| place.module.follow_locals(code).kind() != Kind::Conditional);
        let role = if value.may_be_null() && !is_string_attribute {
            SettingRole::NullableOutput
        } else {
            SettingRole::Argument
        };
        let value = eval::detached(&value, &self.evaluator.scope(place.instance));
        if value.is_null() {
            return;
        }
        // A root's output is sensitive as a whole, or not at all.
        let is_sensitive = place.module.is_secret(symbol) || value.all_marks().sensitive;
        if is_sensitive
            && !place.module.is_secret(symbol)
            && self.evaluator.deployment(place.instance).is_some()
        {
            self.fail(
                place,
                at.clone(),
                "its value is sensitive, and it does not say so".to_owned(),
            );
        }
        let mut value = without_sensitivity(&value);
        value.marks.sensitive = is_sensitive;
        let settings = BTreeMap::from([("value".to_owned(), Setting { value, at, role })]);
        self.add(
            ObjectKind::Output,
            place,
            definitions[0],
            settings,
            BTreeMap::new(),
        );
    }

    fn block(
        &mut self,
        whole: &Place<'a>,
        symbol: Symbol<'a>,
        definitions: &[Node<'a>],
        affected: &Affected,
    ) {
        let expansion = self.evaluator.expansion(whole.instance, symbol);
        let repeater = whole
            .module
            .repeater(symbol)
            .map(|code| code.parent().unwrap_or(code).location());
        match (&expansion.failure, &expansion.unknown, &repeater) {
            (_, Some(cause @ Cause::Limit(_)), Some(at)) => {
                self.found.cut_off = Some((cause.clone(), at.clone()))
            }
            (Some(Invalid(message)), _, Some(at)) => {
                let code = merged_items(definitions)
                    .into_iter()
                    .map(|item| item.spelling(&|_| None));
                self.fail_with_code(whole, at.clone(), message.clone(), code.collect());
            }
            _ => {}
        }
        if expansion.failure.is_some() || self.found.cut_off.is_some() {
            return;
        }

        self.required_entries(whole, whole.module.repeater(symbol).as_slice(), &Vec::new());

        for (position, member) in expansion
            .members
            .iter()
            .chain(&expansion.possible)
            .enumerate()
        {
            let mut place = Place {
                address: whole.address.with_last_key(member.key.clone()),
                ..whole.clone()
            };
            place.existence.marks.add(&expansion.marks);
            for condition in &member.conditions {
                place.existence.conditions.insert(eval::digest_of(
                    condition,
                    &self.evaluator.scope(place.instance),
                ));
                place.existence.doubt = condition.cause().cloned().zip(repeater.clone());
            }
            if position < MAX_CHECKED_INSTANCES {
                self.required_entries(&place, definitions, &member.bindings);
            }
            match self.evaluator.enter(place.instance, symbol, member) {
                Some(instance) => self.local_call(&place, symbol, member, instance, affected),
                None => self.instance(&place, symbol, definitions, member),
            }
            if self.found.cut_off.is_some() {
                return;
            }
        }
    }

    fn local_call(
        &mut self,
        place: &Place<'a>,
        call: Symbol<'a>,
        member: &Member<'a>,
        instance: Instance,
        affected: &Affected,
    ) {
        let (module, block) = (
            self.evaluator.module(instance),
            place.module.definitions(call)[0],
        );
        if self.calling.contains(&module.folder) {
            return self.fail(place, block.heading(), "its module calls itself".to_owned());
        }
        if self.is_for_pairing {
            let mut settings = self.settings(
                place,
                self.evaluator
                    .arguments_of(place.instance, call, &member.bindings),
                None,
            );
            if let Some(source) = settings.get_mut("source") {
                source.value = module.folder.into();
            }
            self.add(
                ObjectKind::LocalCall,
                place,
                block,
                settings,
                BTreeMap::new(),
            );
        }
        if let Some(inside) = affected.inside(call) {
            self.module(
                &Place {
                    instance,
                    module,
                    ..place.clone()
                },
                inside,
            );
        }
    }

    fn instance(
        &mut self,
        place: &Place<'a>,
        symbol: Symbol<'a>,
        definitions: &[Node<'a>],
        member: &Member<'a>,
    ) {
        let mut settings = self.settings(
            place,
            self.evaluator
                .arguments_of(place.instance, symbol, &member.bindings),
            None,
        );
        let mut bindings = member.bindings.clone();
        bindings.push((
            "self",
            self.evaluator
                .instance_value(place.instance, symbol, member),
        ));
        let items = merged_items(definitions);
        let lifecycle: Vec<Node<'a>> = items
            .iter()
            .filter(|item| item.is_block("lifecycle"))
            .flat_map(|block| block.items())
            .collect();
        if !self.is_for_pairing {
            self.checks(place, &lifecycle, &bindings);
            settings.extend(self.behaviour(place, &items, &lifecycle, &bindings));
        } else if matches!(symbol.ty, "null_resource" | "terraform_data") {
            // These may be there for their commands alone.
            settings.extend(self.behaviour(place, &items, &[], &bindings));
        }
        let (kind, names) = match symbol.kind {
            SymbolKind::Resource => (
                ObjectKind::Resource,
                BTreeMap::from([(String::new(), place.module.provider_name(symbol))]),
            ),
            SymbolKind::Module => (
                ObjectKind::RemoteCall,
                self.providers_of_call(place.module, symbol),
            ),
            _ => return,
        };
        let scope = self.evaluator.scope(place.instance);
        let mut providers = BTreeMap::new();
        for (inner_name, name) in names {
            let ProviderUse {
                address,
                settings,
                key,
            } = self
                .evaluator
                .provider(place.instance, &name, &member.bindings);
            providers.insert(
                inner_name,
                ProviderUse {
                    address,
                    settings: eval::detached(&settings, &scope),
                    key: eval::detached(&key, &scope),
                },
            );
        }
        self.add(kind, place, definitions[0], settings, providers);
    }

    fn other_blocks(&mut self, module: &Place<'a>) {
        const MODELLED: [&str; 13] = [
            "resource",
            "data",
            "ephemeral",
            "module",
            "variable",
            "locals",
            "output",
            "provider",
            "terraform",
            "moved",
            "removed",
            "import",
            "check",
        ];
        for block in module
            .module
            .files
            .iter()
            .filter(|file| module.module.is_in_force(file))
            .flat_map(|file| file.root().items())
        {
            if MODELLED.contains(&block.name()) && block.kind() == Kind::Block {
                continue;
            }
            let words: Vec<&str> = iter::once(block.name())
                .chain(block.labels().map(Node::name))
                .collect();
            let place = Place {
                address: module.address.join(&Address::named(words.join("."))),
                ..module.clone()
            };
            let items = if block.kind() == Kind::Block {
                block.items().collect()
            } else {
                vec![block]
            };
            let body = self.evaluator.body(place.instance, &items, &Vec::new());
            let settings = self.settings(&place, body, None);
            self.add(ObjectKind::Other, &place, block, settings, BTreeMap::new());
        }
    }

    fn settings(
        &mut self,
        place: &Place<'a>,
        body: Body<'a>,
        role: Option<SettingRole>,
    ) -> BTreeMap<String, Setting> {
        let mut settings = BTreeMap::new();
        for (name, instance::Setting { code, value }) in body {
            let at = code.location();
            let value = self.or_failure(place, &at, value);
            let value = eval::detached(&value, &self.evaluator.scope(place.instance));
            settings.insert(
                name,
                Setting {
                    value,
                    at,
                    role: role.unwrap_or(role_of(code)),
                },
            );
        }
        settings
    }

    fn or_failure(&mut self, place: &Place<'a>, at: &Location, value: EvalResult) -> Value {
        value.unwrap_or_else(|error| {
            self.fail(place, at.clone(), error.0.clone());
            self.evaluator.failed(place.instance, error)
        })
    }

    fn fail(&mut self, place: &Place<'a>, at: Location, message: String) {
        self.fail_with_code(place, at, message, String::new());
    }
    fn fail_with_code(
        &mut self,
        place: &Place<'a>,
        at: Location,
        message: String,
        hidden_code: String,
    ) {
        self.found.failures.push(Failure {
            address: place.address.clone(),
            at,
            message,
            hidden_code,
            is_certain: place.existence.is_certain(),
        });
    }

    fn add(
        &mut self,
        kind: ObjectKind,
        place: &Place<'a>,
        block: Node<'a>,
        settings: BTreeMap<String, Setting>,
        providers: BTreeMap<String, ProviderUse>,
    ) {
        self.found.objects.push(Object {
            kind,
            address: place.address.clone(),
            folder: place.module.folder.to_owned(),
            at: block.heading(),
            existence: place.existence.clone(),
            settings,
            providers,
        });
    }
}

fn role_of(item: Node<'_>) -> SettingRole {
    if item.kind() == Kind::Block {
        SettingRole::Blocks
    } else {
        SettingRole::Argument
    }
}
