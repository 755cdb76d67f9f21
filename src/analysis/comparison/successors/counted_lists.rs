//! The strings in the lists that blocks count or number, worked out once for each block.

use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;

use super::elements::for_each_loop;
use super::{Declaration, declaration_of};
use crate::analysis::comparison::inventory::Object;
use crate::analysis::repetition::{Basis, Source};
use crate::analysis::{Context, Values};
use crate::eval::{Cause, Digest, Marks, Value};
use crate::model::{
    InstanceKey, Module, Project, Repetition, Symbol, builtin_uses, free_variables,
};
use crate::syntax::{Kind, Node};

/// The elements by their positions.
type List = BTreeMap<usize, Value>;

/// For each block of one revision, its list in each instance of its module.
#[derive(Default)]
pub(super) struct CountedLists(RefCell<BTreeMap<Declaration, Vec<List>>>);

impl CountedLists {
    /// An instance's index, or the number in a key that only tells a position.
    pub fn position<'a>(&self, project: &'a Project<'a>, object: &Object) -> Option<usize> {
        match object.address.last_key()? {
            InstanceKey::Index(index) => Some(*index),
            InstanceKey::Key(key) => {
                number_in(key).filter(|_| !self.lists(project, object).is_empty())
            }
            InstanceKey::AnyIndex | InstanceKey::AnyKey => None,
        }
    }

    /// What tells the element at an instance's own position from others: its texts, and what its unknown parts come from.
    pub fn own_element<'a>(&self, project: &'a Project<'a>, object: &Object) -> Vec<String> {
        let Some(position) = self.position(project, object) else {
            return Vec::new();
        };
        let text = |part: &Value| match part.cause() {
            Some(Cause::Apply(source) | Cause::NoValue(source) | Cause::Outside(source))
                if part.as_unknown().is_some() =>
            {
                Some(source.clone())
            }
            _ => Some(part.to_text()?.to_string()),
        };
        let texts = |element: &Value| {
            Some(Vec::from_iter(
                element.parts().chain([element]).filter_map(text),
            ))
        };
        self.each_element(project, object, position, texts).concat()
    }
    /// The texts of an element, from all the lists.
    pub fn element<'a>(
        &self,
        project: &'a Project<'a>,
        object: &Object,
        index: usize,
    ) -> Vec<String> {
        self.elements(project, object, index).concat()
    }

    /// The text of one field of an element, from all the lists that have it.
    pub fn field<'a>(
        &self,
        project: &'a Project<'a>,
        object: &Object,
        index: usize,
        name: &str,
    ) -> Vec<String> {
        self.each_element(project, object, index, |element| {
            Some(element.entries()?.get(name)?.to_text()?.to_string())
        })
    }

    /// For each list that is known, the text at an index, or the texts of the object there.
    pub fn elements<'a>(
        &self,
        project: &'a Project<'a>,
        object: &Object,
        index: usize,
    ) -> Vec<Vec<String>> {
        self.each_element(project, object, index, |element| {
            let parts = element.parts().chain([element]);
            Some(
                parts
                    .filter_map(|part| Some(part.to_text()?.to_string()))
                    .collect(),
            )
        })
    }

    fn each_element<'a, T>(
        &self,
        project: &'a Project<'a>,
        object: &Object,
        index: usize,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Vec<T> {
        self.lists(project, object)
            .iter()
            .filter_map(|list| read(list.get(&index)?))
            .collect()
    }

    fn lists<'a>(&self, project: &'a Project<'a>, object: &Object) -> Ref<'_, [List]> {
        let block = declaration_of(object);
        self.0
            .borrow_mut()
            .entry(block.clone())
            .or_insert_with(|| lists_of(project, object).unwrap_or_default());
        Ref::map(self.0.borrow(), |known| &known[&block][..])
    }

    /// Equal for the instances of one block that stand for the same element.
    pub fn signature<'a>(&self, project: &'a Project<'a>, object: &Object) -> Option<Digest> {
        let strings = self.own_element(project, object);
        let text = format!("{} {strings:?}", object.address.without_last_key());
        (!strings.is_empty()).then(|| Digest::of_bytes(text.as_bytes()))
    }
}

fn lists_of<'a>(project: &'a Project<'a>, object: &Object) -> Option<Vec<List>> {
    let module = project.module(&object.folder)?;
    let block = module.resolve(object.symbol())?;
    if let Repetition::ForEach(code) = module.repetition(block) {
        return numbered(project, module, block, code);
    }
    let counted = match Source::of(module, block).map(|source| source.basis) {
        Some(Basis::Length(list)) => Some(list),
        _ => None,
    };
    // Where `count` is not the length of a list, the block may still pick from one.
    let indexes = builtin_uses(module.definitions(block), "count")
        .into_iter()
        .filter_map(Node::next_step);
    let picked = indexes.filter_map(|index| match index.consumer()? {
        call if call.kind() == Kind::Call && call.name() == "element" => call.child(1),
        step if step.kind() == Kind::Index => step.target(),
        _ => None,
    });
    counted
        .into_iter()
        .chain(picked)
        .find_map(|list| values_of(project, module, list))
}

fn values_of<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    list: Node<'a>,
) -> Option<Vec<List>> {
    let items = |values: &Values<'_, '_>| {
        let collection = values.of(list);
        match collection.entries() {
            Some(entries) => Some(
                entries
                    .keys()
                    .map(|key| key.as_str().into())
                    .enumerate()
                    .collect(),
            ),
            None => Some(collection.items()?.iter().cloned().enumerate().collect()),
        }
    };
    in_each_instance(project, module, items)
}

/// The values of a `for_each` whose keys are positions, as in `{ for i, x in LIST : i => x }`.
fn numbered<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    block: Symbol<'a>,
    code: Node<'a>,
) -> Option<Vec<List>> {
    let numbering = for_each_loop(module, block).filter(|parts| {
        let reads = |variable: Node<'_>| {
            parts
                .key
                .into_iter()
                .flat_map(free_variables)
                .any(|read| read.name() == variable.name())
        };
        parts.key_name.is_some_and(reads) && !reads(parts.value_name)
    });
    let lists = in_each_instance(project, module, |values| {
        let collection = values.of(code);
        let entries = collection.entries()?;
        let is_numbered = numbering
            .as_ref()
            .is_some_and(|parts| values.of(parts.collection).items().is_some())
            || (0..entries.len()).all(|position| entries.contains_key(&position.to_string()));
        let numbered = entries
            .iter()
            .filter(|_| is_numbered)
            .filter_map(|(key, value)| Some((number_in(key)?, value.clone())));
        Some(numbered.collect::<List>())
    })?;
    Some(lists.into_iter().filter(|list| !list.is_empty()).collect())
}

/// The last number in a key.
fn number_in(key: &str) -> Option<usize> {
    key.rsplit(|letter: char| !letter.is_ascii_digit())
        .find_map(|digits| digits.parse().ok())
}

fn in_each_instance<'a>(
    project: &'a Project<'a>,
    module: &'a Module<'a>,
    list: impl Fn(&Values<'_, '_>) -> Option<List>,
) -> Option<Vec<List>> {
    // They only speak against a move, so what they rest on does not matter.
    Some(
        Context::new(project, module)
            .answers(module, list)?
            .add_to(&mut Marks::default()),
    )
}
