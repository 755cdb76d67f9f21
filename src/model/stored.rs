//! What the known states hold of a module's blocks.

use std::collections::BTreeMap;

use super::{Address, InstanceKey, Module, Project, State, Step, Symbol};

impl<'a> Project<'a> {
    /// The keys that states hold for a resource or a call, in any instance of its module.
    pub fn stored_keys(
        &'a self,
        module: &'a Module<'a>,
        block: Symbol<'_>,
    ) -> Vec<(&'a State, Option<InstanceKey>)> {
        let mut above = BTreeMap::from([(module.folder, module)]);
        above.extend(
            self.ancestry(module)
                .into_iter()
                .map(|(caller, _)| (caller.folder, caller)),
        );
        let mut found = Vec::new();
        for outer in above.into_values() {
            let Some(root) = self.root(outer) else {
                continue;
            };
            for state in root.states.iter().flatten() {
                for (address, instances) in state.resources() {
                    match self.step_of(outer, address, module, block) {
                        Some(call) if call.is_module() => found.push((&**state, call.key.clone())),
                        Some(_) => {
                            found.extend(instances.keys().map(|key| (&**state, key.clone())))
                        }
                        None => {}
                    }
                }
            }
        }
        found
    }

    /// The step of an address from a root that names a block of a module.
    fn step_of<'s>(
        &'a self,
        root: &'a Module<'a>,
        address: &'s Address,
        module: &Module<'a>,
        block: Symbol<'_>,
    ) -> Option<&'s Step> {
        let mut holder = root;
        for step in &address.0 {
            let symbol = step.symbol()?;
            if holder.folder == module.folder && symbol == block {
                return Some(step);
            }
            holder = self.callee(holder, holder.resolve(symbol)?)?;
        }
        None
    }
}
