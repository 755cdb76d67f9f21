//! An import is evaluated in every plan, also once it is done, and its target must exist.

use super::{Place, Walk};
use crate::eval::Invalid;
use crate::instance::Expansion;
use crate::model::{Address, InstanceKey};
use crate::syntax::Node;

impl<'a> Walk<'_, 'a> {
    pub(super) fn imports(&mut self, root: &Place<'a>) {
        for block in root.module.blocks_in_force("import") {
            if let Err(Invalid(message)) = self.import(root, block) {
                let address = Address::named("import");
                self.fail(
                    &Place {
                        address,
                        ..root.clone()
                    },
                    block.heading(),
                    message,
                );
            }
        }
    }

    fn import(&self, root: &Place<'a>, block: Node<'a>) -> Result<(), Invalid> {
        let each = match block.get("for_each") {
            Some(code) => {
                let collection = self.evaluator.evaluate(root.instance, code, &[])?;
                let members = Expansion::of_for_each(&collection).members;
                members.into_iter().map(|member| member.bindings).collect()
            }
            None => vec![Vec::new()],
        };
        for bindings in &each {
            if let Some(id) = block.get("id") {
                self.evaluator.evaluate(root.instance, id, bindings)?;
            }
            let mut instance = root.instance;
            for (symbol, _, key) in block
                .get("to")
                .and_then(Address::steps_of)
                .unwrap_or_default()
            {
                let Some(symbol) = self.evaluator.module(instance).resolve(symbol) else {
                    break;
                };
                let key = key
                    .map(|key| self.evaluator.evaluate(root.instance, key, bindings))
                    .transpose()?;
                let expansion = self.evaluator.expansion(instance, symbol);
                if expansion.unknown.is_some()
                    || key.as_ref().is_some_and(|key| key.as_unknown().is_some())
                {
                    break;
                }
                let text = key.and_then(|key| key.to_text());
                let Some(member) = expansion
                    .members
                    .iter()
                    .find(|member| key_text(member.key.as_ref()) == text)
                else {
                    return Err(Invalid(format!("its target is no instance of {symbol}")));
                };
                match self.evaluator.enter(instance, symbol, member) {
                    Some(inner) => instance = inner,
                    None => break,
                }
            }
        }
        Ok(())
    }
}

fn key_text(key: Option<&InstanceKey>) -> Option<String> {
    match key? {
        InstanceKey::Index(index) => Some(index.to_string()),
        InstanceKey::Key(key) => Some(key.clone()),
        InstanceKey::AnyIndex | InstanceKey::AnyKey => None,
    }
}
