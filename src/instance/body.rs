//! The values in the body of a block, with its `dynamic` blocks expanded.

use std::collections::{BTreeMap, BTreeSet};

use super::evaluator::Parent;
use super::possible::any_entry;
use super::{Evaluator, Instance};
use crate::eval::{Bindings, Cause, Digester, EvalResult, Invalid, Value};
use crate::model::{
    self, Binder, ProviderConfig, ProviderName, Symbol, SymbolKind, attributes, block_name,
    merged_items,
};
use crate::syntax::{Kind, Node};

/// An argument, or all the nested blocks of one type as a tuple of objects.
pub struct Setting<'a> {
    /// The argument, or the first of the blocks.
    pub code: Node<'a>,
    pub value: EvalResult,
}

pub type Body<'a> = BTreeMap<String, Setting<'a>>;

/// A provider configuration as one instance of a block uses it.
pub struct ProviderUse {
    /// Such as `provider.aws.east`, or the same in a module.
    pub address: String,
    /// Its source and its arguments.
    pub settings: Value,
    /// Which of its instances is used, if it has `for_each`.
    pub key: Value,
}

/// What the settings of a block call the files that it names.
pub const NAMED_FILES: &str = "(files)";

/// These are not passed to a provider or a module.
const META_ITEMS: [&str; 7] = [
    "count",
    "for_each",
    "depends_on",
    "provider",
    "lifecycle",
    "provisioner",
    "connection",
];

impl<'a> Evaluator<'a> {
    /// What a block passes to its provider or its module. A null argument of a resource is no argument.
    pub fn arguments_of(
        &self,
        instance: Instance,
        symbol: Symbol<'a>,
        bindings: &Bindings<'a>,
    ) -> Body<'a> {
        let mut items = merged_items(&self.module(instance).definitions_in_force(symbol));
        if symbol.kind == SymbolKind::Module {
            items.retain(|item| {
                item.kind() == Kind::Argument
                    && !matches!(
                        item.name(),
                        "count" | "for_each" | "depends_on" | "providers"
                    )
            });
        } else {
            items.retain(|item| !META_ITEMS.contains(&block_name(*item)));
        }
        let mut body = self.body(instance, &items, bindings);
        if symbol.kind != SymbolKind::Module && symbol.ty != "terraform_data" {
            body.retain(|_, setting| !setting.value.as_ref().is_ok_and(is_left_out));
        }
        if symbol.ty != "terraform_data" {
            self.add_named_files(instance, &mut body);
        }
        body
    }

    fn add_named_files(&self, instance: Instance, body: &mut Body<'a>) {
        let mut files = BTreeSet::new();
        let mut first = None;
        for (name, setting) in &*body {
            let is_module_source = name == "source"
                && setting
                    .code
                    .top_block()
                    .is_some_and(|block| block.is_block("module"));
            if let Ok(value) = &setting.value
                && !is_module_source
            {
                self.changed_files_in(instance, value, &mut files);
                if attributes::names_file(name) && value.cause().is_some() {
                    let start = value.pieces()[0].to_text().unwrap_or_default();
                    let end = value
                        .pieces()
                        .last()
                        .and_then(Value::to_text)
                        .unwrap_or_default();
                    files.extend(self.changed_files_like(instance, &start, &end));
                }
            }
            if !files.is_empty() {
                first.get_or_insert(setting.code);
            }
        }
        if let (Some(code), Some(file)) = (first, files.first()) {
            let content = Value::unknown(Cause::Outside(format!("the content of {file}")));
            body.insert(
                NAMED_FILES.to_owned(),
                Setting {
                    code,
                    value: Ok(content.identified_as(self.digest_of_files(instance, files))),
                },
            );
        }
    }

    pub fn body(
        &self,
        instance: Instance,
        items: &[Node<'a>],
        bindings: &Bindings<'a>,
    ) -> Body<'a> {
        let mut body = Body::new();
        let mut nested: BTreeMap<&str, Vec<Node<'a>>> = BTreeMap::new();
        for &item in items {
            if item.kind() == Kind::Block {
                nested.entry(block_name(item)).or_default().push(item);
            } else if model::is_static(item.value()) {
                let keyword = item.value().text().trim_matches('"');
                body.insert(
                    item.name().to_owned(),
                    Setting {
                        code: item,
                        value: Ok(keyword.into()),
                    },
                );
            } else {
                body.insert(
                    item.name().to_owned(),
                    Setting {
                        code: item,
                        value: self.evaluate(instance, item.value(), bindings),
                    },
                );
            }
        }
        for (name, blocks) in nested {
            let value = self.nested_blocks(instance, &blocks, bindings);
            if !value
                .as_ref()
                .is_ok_and(|value| value.items().is_some_and(<[Value]>::is_empty))
            {
                body.insert(
                    name.to_owned(),
                    Setting {
                        code: blocks[0],
                        value,
                    },
                );
            }
        }
        body
    }

    /// The blocks of one type. If a `dynamic` one repeats over an unknown, all of them together are one unknown.
    fn nested_blocks(
        &self,
        instance: Instance,
        blocks: &[Node<'a>],
        bindings: &Bindings<'a>,
    ) -> EvalResult {
        let scope = self.scope(instance);
        let mut objects = Vec::new();
        let mut unknown_because = None;
        for &block in blocks {
            if !block.is_block("dynamic") {
                objects.push(self.block_value(instance, block, block, bindings)?);
                continue;
            }
            let code = block
                .get("for_each")
                .ok_or(Invalid("a dynamic block needs `for_each`".to_owned()))?;
            let collection = self.evaluate(instance, code, bindings)?;
            if let Some(unknown) = collection.as_unknown() {
                let depth = block
                    .ancestors()
                    .filter(|outer| outer.is_block("dynamic"))
                    .count();
                let entry = any_entry(&collection, &format!("dynamic {depth}"), &scope);
                let content = self
                    .dynamic_content(instance, block, entry, bindings)
                    .unwrap_or_else(|error| self.failed(instance, error));
                objects.push(Value::tuple([collection.clone(), content]));
                unknown_because = Some(unknown.cause.clone());
                continue;
            }
            for entry in collection
                .elements()
                .ok_or(Invalid("a dynamic block needs a collection".to_owned()))?
            {
                objects.push(self.dynamic_content(instance, block, entry, bindings)?);
            }
        }
        let objects = Value::tuple(objects);
        self.budget
            .weigh([&objects])
            .map_err(|_| Invalid("its blocks are too large to compare".to_owned()))?;
        Ok(match unknown_because {
            Some(cause) => Value::unknown(cause)
                .identified_as(Digester::new(&scope, "blocks").value(&objects).finish()),
            None => objects,
        })
    }

    fn dynamic_content(
        &self,
        instance: Instance,
        block: Node<'a>,
        (key, value): (Value, Value),
        outer: &Bindings<'a>,
    ) -> EvalResult {
        let (Some(iterator), Some(content)) =
            (Binder::of_dynamic(block), block.blocks("content").next())
        else {
            return Err(Invalid(
                "a dynamic block needs a label and `content`".to_owned(),
            ));
        };
        let mut bindings = outer.clone();
        bindings.push((
            iterator.name.name(),
            Value::object([("key".to_owned(), key), ("value".to_owned(), value)]),
        ));
        self.block_value(instance, block, content, &bindings)
    }

    /// A nested block as an object. Its labels are an attribute too.
    fn block_value(
        &self,
        instance: Instance,
        header: Node<'a>,
        content: Node<'a>,
        bindings: &Bindings<'a>,
    ) -> EvalResult {
        self.budget
            .spend(1)
            .map_err(|_| Invalid("its blocks are too many to compare".to_owned()))?;
        let mut attributes = BTreeMap::new();
        let labels = match header.get("labels") {
            Some(labels) if header != content => self.evaluate(instance, labels, bindings)?,
            _ => Value::tuple(content.labels().map(|label| label.name().into())),
        };
        if !labels.items().is_some_and(<[Value]>::is_empty) {
            attributes.insert("(labels)".to_owned(), labels);
        }
        for (name, setting) in self.body(instance, &Vec::from_iter(content.items()), bindings) {
            let value = setting.value?;
            if !is_left_out(&value) {
                attributes.insert(name, value);
            }
        }
        Ok(Value::object(attributes))
    }

    /// The configuration that a block of a module instance gets under a name.
    pub fn provider(
        &self,
        instance: Instance,
        name: &ProviderName<'a>,
        bindings: &Bindings<'a>,
    ) -> ProviderUse {
        let mut instances = vec![(instance, bindings.clone())];
        let mut calls = Vec::new();
        while let Parent::Call {
            caller,
            call,
            bindings,
            ..
        } = &self.frame(instances[0].0).parent
        {
            instances.insert(0, (*caller, bindings.clone()));
            calls.insert(0, (self.module(*caller), *call));
        }
        let config = ProviderConfig::find(&calls, self.module(instance), name);
        let mut address = String::new();
        for (_, call) in &calls[..config.depth] {
            address += &format!("{call}.");
        }
        let key = match config.key {
            Some((depth, code)) => self
                .evaluate(instances[depth].0, code, &instances[depth].1)
                .unwrap_or_else(|error| self.failed(instance, error)),
            None => Value::null(),
        };
        let source = self.module(instance).provider_source(name.local_name());
        let arguments = self.provider_arguments(instances[config.depth].0, &config);
        ProviderUse {
            address: format!("{address}provider.{}", config.name),
            settings: Value::object([
                ("source".to_owned(), source.as_str().into()),
                ("arguments".to_owned(), arguments),
                ("key".to_owned(), key.clone()),
            ]),
            key,
        }
    }

    /// The arguments of a provider configuration as an object. With `for_each`, there is one for each key.
    pub fn provider_arguments(&self, instance: Instance, config: &ProviderConfig<'a>) -> Value {
        let frame = self.frame(instance);
        if let Some(known) = frame.providers.borrow().get(&config.name) {
            return known.clone();
        }
        let cycle = Value::unknown(Cause::Unsupported(format!(
            "a cycle through provider.{}",
            config.name
        )));
        frame
            .providers
            .borrow_mut()
            .insert(config.name.clone(), cycle);

        let mut items = merged_items(&config.blocks);
        items.retain(|item| !matches!(item.name(), "alias" | "version" | "for_each"));
        let arguments_for = |bindings: &Bindings<'a>| {
            let mut arguments = BTreeMap::new();
            for (name, setting) in self.body(instance, &items, bindings) {
                let value = setting
                    .value
                    .unwrap_or_else(|error| self.failed(instance, error));
                if !value.is_null() {
                    arguments.insert(name, value);
                }
            }
            Value::object(arguments)
        };
        let value = match config.blocks.first().copied().and_then(Symbol::declared_by) {
            Some(alias) if frame.module.repeater(alias).is_some() => {
                let expansion = self.expansion(instance, alias);
                let members = expansion.members.iter().chain(&expansion.possible);
                Value::object(members.map(|member| {
                    (
                        format!("{:?}", member.key),
                        Value::tuple(
                            member
                                .conditions
                                .iter()
                                .cloned()
                                .chain([arguments_for(&member.bindings)]),
                        ),
                    )
                }))
            }
            _ => arguments_for(&Vec::new()),
        };
        frame
            .providers
            .borrow_mut()
            .insert(config.name.clone(), value.clone());
        value
    }
}

/// A null is as good as no argument, but a plan still shows its mark.
fn is_left_out(value: &Value) -> bool {
    value.is_null() && !value.marks.sensitive
}
