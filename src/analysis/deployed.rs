//! The instances of a module and of its blocks that the deployments have, with their addresses.

use super::visits::Visit;
use super::{Context, Proven};
use crate::eval::{Cause, Marks};
use crate::instance::{CallKey, Instance};
use crate::model::{Address, Deployment, InstanceKey, Module, Symbol};

/// One instance of a module in one deployment.
pub struct DeployedModule<'a> {
    pub deployment: &'a Deployment<'a>,
    /// From the root.
    pub address: Address,
    pub(super) instance: Instance,
}

/// One instance of a block in a [`DeployedModule`].
pub struct DeployedBlock<'a> {
    pub key: Option<InstanceKey>,
    /// Evaluates the block's arguments for this instance.
    pub visit: Visit<'a>,
}

impl<'a> Context<'a> {
    /// Every instance of a module that is deployed. The error says why they cannot be told.
    pub fn deployed(
        &self,
        module: &'a Module<'a>,
    ) -> Result<Proven<Vec<DeployedModule<'a>>>, Cause> {
        let mut found = Vec::new();
        let mut marks = Marks::default();
        for &instance in self.evaluator.instances(module)?.iter() {
            marks.add(&self.evaluator.existence(instance));
            match (
                self.evaluator.address(instance),
                self.evaluator.deployment(instance),
            ) {
                (Ok(address), Some(deployment)) => found.push(DeployedModule {
                    deployment,
                    address,
                    instance,
                }),
                (Err(CallKey::Unknown(cause)), _) => return Err(cause),
                _ => {}
            }
        }
        Ok(Proven::new(found, marks))
    }
}

impl<'a> DeployedModule<'a> {
    pub fn instances_of(
        &self,
        cx: &Context<'a>,
        block: Symbol<'a>,
    ) -> Result<Proven<Vec<DeployedBlock<'a>>>, Cause> {
        let expansion = cx.evaluator.expansion(self.instance, block);
        if let Some(cause) = &expansion.unknown {
            return Err(cause.clone());
        }
        let mut found = Vec::new();
        for member in &expansion.members {
            found.push(DeployedBlock {
                key: member.key.clone(),
                visit: Visit::to(self.instance).with(&member.bindings),
            });
        }
        Ok(Proven::new(found, expansion.marks.clone()))
    }
}
