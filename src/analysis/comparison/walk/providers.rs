//! The provider configurations of a module, and those that a call passes on.

use std::collections::{BTreeMap, BTreeSet};

use super::{Place, Walk, role_of};
use crate::analysis::comparison::inventory::{ObjectKind, Setting};
use crate::eval::{self};
use crate::model::{
    Address, Module, ProviderConfig, ProviderName, Symbol, block_name, merged_items,
};

impl<'a> Walk<'_, 'a> {
    /// A module that is not installed may use any provider that the root configures.
    pub(super) fn providers_of_call(
        &self,
        module: &'a Module<'a>,
        call: Symbol<'a>,
    ) -> BTreeMap<String, ProviderName<'a>> {
        let mut names = BTreeMap::new();
        for name in self
            .root
            .blocks_in_force("provider")
            .filter_map(|block| block.label(0))
        {
            names.insert(name.to_owned(), ProviderName::plain(name));
        }
        names.extend(module.passed_providers(call));
        names
    }

    pub(super) fn providers(&mut self, module: &Place<'a>) {
        let names: BTreeSet<String> = module
            .module
            .blocks_in_force("provider")
            .map(ProviderName::configured_by)
            .collect();
        for name in names {
            let config = ProviderConfig::find(&[], module.module, &ProviderName::plain(&name));
            let value = self.evaluator.provider_arguments(module.instance, &config);
            let value = eval::detached(&value, &self.evaluator.scope(module.instance));
            let items = merged_items(&config.blocks);
            let mut settings = BTreeMap::new();
            for (argument, value) in value.entries().into_iter().flatten() {
                let code = items
                    .iter()
                    .find(|item| block_name(**item) == argument)
                    .unwrap_or(&config.blocks[0]);
                settings.insert(
                    argument.clone(),
                    Setting {
                        value: value.clone(),
                        at: code.location(),
                        role: role_of(*code),
                    },
                );
            }
            let place = Place {
                address: module
                    .address
                    .join(&Address::named(format!("provider.{name}"))),
                ..module.clone()
            };
            self.add(
                ObjectKind::Provider,
                &place,
                config.blocks[0],
                settings,
                BTreeMap::new(),
            );
        }
    }
}
