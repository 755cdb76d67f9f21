//! The strings in the lists that blocks count, worked out once for each block.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::{Declaration, declaration_of};
use crate::analysis::comparison::inventory::Object;
use crate::analysis::{Context, Values};
use crate::eval::{Marks, Value};
use crate::model::Project;

/// For each block of one revision, its list in each instance of its module.
#[derive(Default)]
pub(super) struct CountedLists(RefCell<BTreeMap<Declaration, Vec<Vec<Value>>>>);

impl CountedLists {
    /// The string at an index, in each list that is known to have one.
    pub fn element<'a>(
        &self,
        project: &'a Project<'a>,
        object: &Object,
        index: usize,
    ) -> Vec<String> {
        let mut known = self.0.borrow_mut();
        let lists = known
            .entry(declaration_of(object))
            .or_insert_with(|| lists_of(project, object).unwrap_or_default());
        lists
            .iter()
            .filter_map(|list| Some(list.get(index)?.as_str()?.to_owned()))
            .collect()
    }
}

fn lists_of<'a>(project: &'a Project<'a>, object: &Object) -> Option<Vec<Vec<Value>>> {
    let module = project.module(&object.folder)?;
    let [list] = module
        .follow_locals(module.repeater(object.symbol())?)
        .call("length")?;
    let items = |values: &Values<'_, '_>| Some(values.of(list).items()?.to_vec());
    // They only speak against a move, so what they rest on does not matter.
    Some(
        Context::new(project, module)
            .answers(module, items)?
            .add_to(&mut Marks::default()),
    )
}
