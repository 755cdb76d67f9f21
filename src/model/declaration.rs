//! What a declaration says about itself: its type, its flags, its provider and what decides its addresses.

use super::module::Module;
use super::symbol::{Symbol, SymbolKind};
use crate::eval::{self, Type};
use crate::syntax::Node;

impl<'a> Module<'a> {
    /// The expression of a local.
    pub fn local(&self, local: Symbol<'_>) -> Option<Node<'a>> {
        if local.kind != SymbolKind::Local {
            return None;
        }
        self.argument(local, "value")
    }

    /// The variable of this name, if the module declares one.
    pub fn variable(&self, name: &str) -> Option<Symbol<'a>> {
        self.resolve(Symbol::untyped(SymbolKind::Variable, name))
    }

    pub fn output(&self, name: &str) -> Option<Symbol<'a>> {
        self.resolve(Symbol::untyped(SymbolKind::Output, name))
    }

    /// The type of a variable or an output. One that is missing or invalid is `any`.
    pub fn declared_type(&self, symbol: Symbol<'_>) -> Type {
        match self.argument(symbol, "type") {
            Some(written) => eval::parse_type(written).unwrap_or_default(),
            None => Type::Any,
        }
    }

    pub fn is_ephemeral(&self, symbol: Symbol<'_>) -> bool {
        self.may_be_set(symbol, "ephemeral")
    }

    pub fn is_constant(&self, symbol: Symbol<'_>) -> bool {
        self.may_be_set(symbol, "const")
    }

    /// Terraform makes a list or a map, and no tuple or object, of the instances of a module whose outputs all have types.
    pub fn has_typed_outputs(&self) -> bool {
        let mut outputs = self
            .blocks("output")
            .filter_map(Symbol::declared_by)
            .peekable();
        outputs.peek().is_some() && outputs.all(|output| !self.declared_type(output).has_any())
    }

    /// Whether a variable or an output is sensitive or ephemeral. Neither may be shown or be a key.
    pub fn is_secret(&self, symbol: Symbol<'_>) -> bool {
        self.may_be_set(symbol, "sensitive") || self.is_ephemeral(symbol)
    }

    /// Whether a variable keeps a null that it is given. Otherwise it takes its default.
    pub fn is_nullable(&self, variable: Symbol<'_>) -> bool {
        self.argument(variable, "nullable").and_then(constant_bool) != Some(false)
    }

    /// Whether a flag is true, or is written in a way that cannot be read.
    fn may_be_set(&self, symbol: Symbol<'_>, flag: &str) -> bool {
        if !matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Output) {
            return false;
        }
        self.argument(symbol, flag)
            .is_some_and(|code| constant_bool(code) != Some(false))
    }

    /// The provider configuration of a resource or a data source, such as `aws` or `aws.east`.
    pub fn provider_of(&self, resource: Symbol<'a>) -> &'a str {
        match self.argument(resource, "provider") {
            Some(written) => written.text().trim_matches('"'),
            None => implied_provider(resource.ty),
        }
    }

    /// The code that gives a declaration its value, in each definition: a local's expression, a
    /// variable's default, an output's value or a block's `for_each`.
    pub fn own_values(&self, symbol: Symbol<'_>) -> Vec<Node<'a>> {
        let mut values = Vec::new();
        for definition in self.definitions(symbol) {
            values.extend(match symbol.kind {
                SymbolKind::Local => Some(definition.value()),
                SymbolKind::Variable => definition.get("default"),
                SymbolKind::Output => definition.get("value"),
                _ => definition.get("for_each"),
            });
        }
        values
    }

    /// The paths in a declaration's `ignore_changes`.
    pub fn ignored_changes(&self, symbol: Symbol<'_>) -> Vec<Node<'a>> {
        let mut paths = Vec::new();
        for block in self.definitions(symbol) {
            for lifecycle in block.blocks("lifecycle") {
                if let Some(list) = lifecycle.get("ignore_changes") {
                    paths.extend(list.children());
                }
            }
        }
        paths
    }

    /// The actions that a resource triggers.
    pub fn actions_of(&self, resource: Symbol<'_>) -> Vec<Symbol<'a>> {
        let lifecycles = self
            .definitions(resource)
            .iter()
            .flat_map(|block| block.blocks("lifecycle"));
        let lists = lifecycles
            .flat_map(|block| block.blocks("action_trigger"))
            .filter_map(|trigger| trigger.get("actions"));
        lists
            .flat_map(Node::descendants)
            .filter_map(Symbol::starting_at)
            .map(|(action, _)| action)
            .collect()
    }

    /// The first path in `ignore_changes` that starts with an argument's name, quoted or not.
    pub fn ignored_change(&self, symbol: Symbol<'_>, argument: &str) -> Option<Node<'a>> {
        let mut roots = self
            .ignored_changes(symbol)
            .into_iter()
            .map(Node::traversal_root);
        roots.find(|root| first_word(*root) == argument)
    }

    /// Whether `ignore_changes` covers any part of an argument.
    pub fn ignores(&self, symbol: Symbol<'_>, argument: &str) -> bool {
        let lifecycles = self
            .definitions(symbol)
            .iter()
            .flat_map(|block| block.blocks("lifecycle"));
        let ignores_all = lifecycles
            .filter_map(|lifecycle| lifecycle.get("ignore_changes"))
            .any(|list| list.text().trim_matches('"') == "all");
        ignores_all
            || self.ignored_change(symbol, argument).is_some()
            || self.ignored_change(symbol, "*").is_some()
    }
}

/// The name that a path starts with, which Terraform 0.11 wrote in quotes.
pub fn first_word(path: Node<'_>) -> &str {
    let unquoted = path.text().trim_matches('"');
    unquoted.split(['.', '[']).next().unwrap_or_default()
}

/// Terraform converts a flag, so `"false"` is false.
pub fn constant_bool(code: Node<'_>) -> Option<bool> {
    let value = eval::constant(code).ok()?;
    eval::convert(&value, &Type::Bool).ok()?.as_bool()
}

/// The provider that a resource type belongs to unless its block names another.
pub fn implied_provider(resource_type: &str) -> &str {
    resource_type.split('_').next().unwrap_or_default()
}

/// The provider in a name such as `provider::aws::arn_parse`.
pub fn provider_of_function(name: &str) -> Option<&str> {
    name.strip_prefix("provider::")?.split("::").next()
}

/// Whether an argument of this block has a say in which objects the state holds.
pub fn decides_addresses(block: Node<'_>, argument: &str) -> bool {
    let is_top = block.top_block() == Some(block);
    match block.name() {
        "moved" | "import" | "removed" => is_top,
        "module" if argument == "source" => is_top,
        "resource" | "data" | "ephemeral" | "module" => {
            Symbol::declared_by(block).is_some() && matches!(argument, "count" | "for_each")
        }
        "lifecycle" => argument == "enabled",
        _ => false,
    }
}
