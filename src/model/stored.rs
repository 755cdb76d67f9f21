//! What the known states hold of a module's blocks.

use std::collections::BTreeMap;

use super::{Address, InstanceKey, Module, Project, State, Symbol};

impl<'a> Project<'a> {
    /// The keys that states hold for a resource or a call, in any instance of its module.
    pub fn stored_keys(
        &'a self,
        module: &'a Module<'a>,
        block: Symbol<'_>,
    ) -> Vec<(&'a State, Option<InstanceKey>)> {
        let stored = self.stored_instances(module, block).into_iter();
        stored
            .map(|(_, state, address)| (state, address.last_key().cloned()))
            .collect()
    }

    /// The same with their whole addresses, each after the folder of its root.
    pub fn stored_instances(
        &'a self,
        module: &'a Module<'a>,
        block: Symbol<'_>,
    ) -> Vec<(&'a str, &'a State, Address)> {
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
                    match self.depth_of(outer, address, module, block) {
                        Some(depth) if address.0[depth].is_module() => found.push((
                            outer.folder,
                            &**state,
                            Address(address.0[..=depth].to_vec()),
                        )),
                        Some(_) => found.extend(instances.keys().map(|key| {
                            (outer.folder, &**state, address.with_last_key(key.clone()))
                        })),
                        None => {}
                    }
                }
            }
        }
        found
    }

    /// The step of an address from a root that names a block of a module.
    fn depth_of(
        &'a self,
        root: &'a Module<'a>,
        address: &Address,
        module: &Module<'a>,
        block: Symbol<'_>,
    ) -> Option<usize> {
        let mut holder = root;
        for (depth, step) in address.0.iter().enumerate() {
            let symbol = step.symbol()?;
            if holder.folder == module.folder && symbol == block {
                return Some(depth);
            }
            holder = self.callee(holder, holder.resolve(symbol)?)?;
        }
        None
    }
}
