//! The strings in the lists that blocks count, worked out once for each block.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::{Declaration, declaration_of};
use crate::analysis::comparison::inventory::Object;
use crate::analysis::repetition::{Basis, Source};
use crate::analysis::{Context, Values};
use crate::eval::{Digest, Marks, Value};
use crate::model::{InstanceKey, Module, Project, builtin_uses};
use crate::syntax::{Kind, Node};

/// For each block of one revision, its list in each instance of its module.
#[derive(Default)]
pub(super) struct CountedLists(RefCell<BTreeMap<Declaration, Vec<Vec<Value>>>>);

impl CountedLists {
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
        let mut known = self.0.borrow_mut();
        let lists = known
            .entry(declaration_of(object))
            .or_insert_with(|| lists_of(project, object).unwrap_or_default());
        lists
            .iter()
            .filter_map(|list| read(list.get(index)?))
            .collect()
    }

    /// Equal for the instances of one block that stand for the same element.
    pub fn signature<'a>(&self, project: &'a Project<'a>, object: &Object) -> Option<Digest> {
        let Some(InstanceKey::Index(index)) = object.address.last_key() else {
            return None;
        };
        let strings = self.element(project, object, *index);
        let text = format!("{} {strings:?}", object.address.without_last_key());
        (!strings.is_empty()).then(|| Digest::of_bytes(text.as_bytes()))
    }
}

fn lists_of<'a>(project: &'a Project<'a>, object: &Object) -> Option<Vec<Vec<Value>>> {
    let module = project.module(&object.folder)?;
    let block = module.resolve(object.symbol())?;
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
) -> Option<Vec<Vec<Value>>> {
    let items = |values: &Values<'_, '_>| {
        let collection = values.of(list);
        match collection.entries() {
            Some(entries) => Some(entries.keys().map(|key| key.as_str().into()).collect()),
            None => Some(collection.items()?.to_vec()),
        }
    };
    // They only speak against a move, so what they rest on does not matter.
    Some(
        Context::new(project, module)
            .answers(module, items)?
            .add_to(&mut Marks::default()),
    )
}
