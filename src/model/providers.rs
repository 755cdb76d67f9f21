//! Which provider configuration a block uses, through the module calls above it.

use std::collections::BTreeMap;

use super::{Module, Symbol, implied_provider};
use crate::syntax::{Expr, Node};

/// A provider configuration as code names it.
#[derive(Clone)]
pub struct ProviderName<'a> {
    /// Such as `aws` or `aws.east`.
    pub name: String,
    /// Picks an instance of a provider that has `for_each`.
    pub key: Option<Node<'a>>,
}

/// Where a provider configuration is made.
pub struct ProviderConfig<'a> {
    /// How many calls lead to its module.
    pub depth: usize,
    pub name: String,
    /// Empty for a provider that is used without a `provider` block.
    pub blocks: Vec<Node<'a>>,
    /// The code that picks one of its instances, with the depth of the module that holds that code.
    pub key: Option<(usize, Node<'a>)>,
}

impl<'a> ProviderName<'a> {
    pub fn plain(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            key: None,
        }
    }

    pub fn written(code: Node<'a>) -> Self {
        let code = code.unwrapped();
        match code.expr() {
            Expr::Index { target, key } => Self {
                key: Some(key),
                ..Self::written(target)
            },
            _ => Self::plain(code.text().trim_matches('"')),
        }
    }

    /// The name that a `provider` block configures.
    pub fn configured_by(block: Node<'_>) -> String {
        let name = block.label(0).unwrap_or_default();
        match block.get("alias").and_then(Node::string) {
            Some(alias) => format!("{name}.{alias}"),
            None => name.to_owned(),
        }
    }

    /// Without the alias.
    pub fn local_name(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }
}

impl<'a> Module<'a> {
    pub fn provider_name(&self, resource: Symbol<'a>) -> ProviderName<'a> {
        match self.argument(resource, "provider") {
            Some(written) => ProviderName::written(written),
            None => ProviderName::plain(implied_provider(resource.ty)),
        }
    }

    /// What a call's `providers` passes, by the name that the called module has for it.
    pub fn passed_providers(&self, call: Symbol<'a>) -> BTreeMap<String, ProviderName<'a>> {
        let mut passed = BTreeMap::new();
        for entry in self
            .argument(call, "providers")
            .into_iter()
            .flat_map(Node::children)
        {
            if let Some(inner) = entry.child(0) {
                passed.insert(
                    ProviderName::written(inner).name,
                    ProviderName::written(entry.value()),
                );
            }
        }
        passed
    }

    /// The entries of `required_providers`. One in an override file comes later.
    pub fn provider_requirements(&self) -> impl Iterator<Item = Node<'a>> {
        let settings = self.blocks_in_force("terraform");
        settings
            .flat_map(|block| block.blocks("required_providers"))
            .flat_map(Node::arguments)
    }

    /// Such as `hashicorp/aws`.
    pub fn provider_source(&self, local_name: &str) -> String {
        let requirement = self
            .provider_requirements()
            .filter(|entry| entry.name() == local_name)
            .last();
        if let Some(entry) = requirement
            && let Some(source) = entry.value().entry("source")
            && let Some(source) = source.value().string()
        {
            let source = source.to_lowercase();
            let source = source
                .trim_start_matches("registry.terraform.io/")
                .trim_start_matches("registry.opentofu.org/");
            return if source.contains('/') {
                source.to_owned()
            } else {
                format!("hashicorp/{source}")
            };
        }
        match local_name {
            "terraform" => "terraform.io/builtin/terraform".to_owned(),
            _ => format!("hashicorp/{local_name}"),
        }
    }

    /// The name that this module has for a provider, if it declares one.
    fn local_name_of(&self, source: &str) -> Option<&'a str> {
        self.provider_requirements()
            .map(Node::name)
            .find(|name| self.provider_source(name) == source)
    }
}

impl<'a> ProviderConfig<'a> {
    /// `calls` leads from the root to `module`, each call with the module that holds it.
    pub fn find(
        calls: &[(&'a Module<'a>, Symbol<'a>)],
        module: &'a Module<'a>,
        name: &ProviderName<'a>,
    ) -> Self {
        let depth = calls.len();
        let mut blocks: Vec<Node<'a>> = module.blocks_in_force("provider").collect();
        blocks.retain(|block| ProviderName::configured_by(*block) == name.name);
        // In a called module, an empty block only says that the caller passes the provider.
        let is_configured = blocks
            .iter()
            .flat_map(|block| block.items())
            .any(|item| !matches!(item.name(), "alias" | "version"));
        let mut config = match calls.split_last() {
            Some((&(caller, call), above)) if !is_configured => {
                let inherited = caller
                    .local_name_of(&module.provider_source(&name.name))
                    .unwrap_or(&name.name);
                let passed = caller.passed_providers(call).remove(&name.name);
                Self::find(
                    above,
                    caller,
                    &passed.unwrap_or(ProviderName::plain(inherited)),
                )
            }
            _ => Self {
                depth,
                name: name.name.clone(),
                blocks,
                key: None,
            },
        };
        if let Some(key) = name.key {
            config.key = Some((depth, key));
        }
        config
    }
}
