//! Gives the moved blocks the provider configurations that they had.

use std::collections::{BTreeMap, BTreeSet};

use super::Transfer;
use crate::analysis::dependencies::default_providers;
use crate::analysis::templates;
use crate::change::{Draft, Refusal, RefusalCode, names};
use crate::model::{self, Module, Symbol, SymbolKind};
use crate::refactor::operations::addresses::move_into::Context;
use crate::syntax::{Kind, Node, quote};

/// One use of a configuration, which is written as `aws` or `aws.east`.
struct Need<'a> {
    configuration: String,
    site: Site<'a>,
}

enum Site<'a> {
    /// A resource, which names it in `provider` unless its type implies it.
    Resource(Node<'a>),
    /// A value in a moved call's `providers`.
    Passed(Node<'a>),
    /// A moved call, which takes the default without naming it.
    Inherited(Node<'a>),
}

struct Wiring<'t, 'c, 'a> {
    transfer: &'t Transfer<'c, 'a>,
    /// The call's `providers`, old and then new: each name inside, with the configuration outside.
    passed: Vec<(String, String)>,
    /// The providers that the module has to require, each with its new aliases.
    required: BTreeMap<String, Vec<String>>,
}

/// Returns the entries that the call's `providers` gains.
pub fn wire<'a>(
    transfer: &Transfer<'_, 'a>,
    draft: &mut Draft<'a>,
) -> Result<Vec<String>, Refusal> {
    let map = transfer
        .to
        .existing
        .as_ref()
        .and_then(|existing| existing.block.get("providers"));
    let mut wiring = Wiring {
        transfer,
        passed: Vec::new(),
        required: BTreeMap::new(),
    };
    for entry in map.into_iter().flat_map(Node::children) {
        if let Some(inner) = entry.child(0) {
            wiring.passed.push((written(inner), written(entry.value())));
        }
    }
    let known = wiring.passed.len();

    let needs = needs(transfer);
    for need in &needs {
        let inner = wiring.inner_name(need, &needs)?;
        point_at(draft, need, &inner)?;
    }
    for node in transfer.blocks.nodes() {
        for provider in templates::providers_called(transfer.cx, node) {
            wiring.required.entry(provider.to_owned()).or_default();
        }
    }
    if wiring.passed.len() > known && map.is_none() {
        wiring.spell_out_defaults(&needs);
    }
    wiring.require(draft)?;

    let mut new = wiring.passed.split_off(known);
    new.sort();
    Ok(new
        .iter()
        .map(|(inner, outer)| format!("{inner} = {outer}"))
        .collect())
}

fn written(configuration: Node<'_>) -> String {
    configuration.text().trim_matches('"').to_owned()
}

fn provider_of(configuration: &str) -> &str {
    configuration.split('.').next().unwrap_or_default()
}

fn implied_by(resource: Node<'_>) -> &str {
    model::implied_provider(resource.label(0).unwrap_or_default())
}

fn needs<'a>(transfer: &Transfer<'_, 'a>) -> Vec<Need<'a>> {
    let cx = transfer.cx;
    let mut needs = Vec::new();
    for &(symbol, block) in &transfer.blocks.items {
        match (symbol.kind, block.get("providers")) {
            (SymbolKind::Local, _) => {}
            (SymbolKind::Module, Some(map)) => {
                for value in map.children().map(Node::value) {
                    needs.push(Need {
                        configuration: written(value),
                        site: Site::Passed(value),
                    });
                }
            }
            (SymbolKind::Module, None) => {
                for name in inherited(transfer, symbol) {
                    needs.push(Need {
                        configuration: name.to_owned(),
                        site: Site::Inherited(block),
                    });
                }
            }
            _ => needs.push(Need {
                configuration: cx.module.provider_of(symbol).to_owned(),
                site: Site::Resource(block),
            }),
        }
    }
    // The built-in provider needs no configuration.
    if requirement(cx.module, "terraform").is_none() {
        needs.retain(|need| need.configuration != "terraform");
    }
    needs
}

/// A remote module may use any default that its caller configures.
fn inherited<'a>(transfer: &Transfer<'_, 'a>, call: Symbol<'a>) -> Vec<&'a str> {
    let cx = transfer.cx;
    if cx.project.callee(cx.module, call).is_some() {
        return default_providers(cx.project, cx.module, call);
    }
    default_configurations(cx.module)
}

/// The providers that a module configures without an alias.
fn default_configurations<'a>(module: &Module<'a>) -> Vec<&'a str> {
    let defaults = module
        .blocks("provider")
        .filter(|block| block.get("alias").is_none());
    defaults.filter_map(|block| block.label(0)).collect()
}

fn point_at<'a>(draft: &mut Draft<'a>, need: &Need<'a>, inner: &str) -> Result<(), Refusal> {
    match need.site {
        _ if inner == need.configuration => {}
        Site::Passed(value) => draft.replace(value, inner),
        Site::Resource(block) => match block.argument("provider") {
            Some(argument) if inner == implied_by(block) => draft.remove(argument),
            Some(argument) => draft.replace(argument.value(), inner),
            None => draft.add_argument(block, "provider", inner),
        },
        Site::Inherited(block) => {
            let reason = format!(
                "this call inherits the provider {}, which is another one in that module",
                need.configuration
            );
            return Err(Refusal::new(
                RefusalCode::NotEquivalent,
                reason,
                "give it `providers`, and run again",
            )
            .at(block, "this call"));
        }
    }
    Ok(())
}

impl<'a> Wiring<'_, '_, 'a> {
    /// What a configuration is called inside the module, once it is passed if need be.
    fn inner_name(&mut self, need: &Need<'a>, all: &[Need<'a>]) -> Result<String, Refusal> {
        let outer = need.configuration.as_str();
        if let Site::Resource(place) | Site::Passed(place) = need.site
            && outer.contains('[')
        {
            let reason =
                "one instance of a provider is chosen here, and a module cannot be passed them all";
            return Err(
                Refusal::new(RefusalCode::NotEquivalent, reason, "leave that block out")
                    .at(place, "here"),
            );
        }
        if let Some((inner, _)) = self.passed.iter().find(|(_, passed)| passed == outer) {
            return Ok(inner.clone());
        }
        let provider = provider_of(outer);
        let taken = self.aliases_inside(provider);
        let cx = self.transfer.cx;
        let is_implied =
            outer == provider && !default_configurations(cx.module).contains(&provider);
        let is_required = requirement(cx.module, provider).is_some();
        let is_inherited_as_it_is = outer == provider && !taken.contains("");
        // The name is then that of a module below, which has its own requirement.
        if is_implied
            && !is_required
            && is_inherited_as_it_is
            && matches!(need.site, Site::Inherited(_))
        {
            return Ok(provider.to_owned());
        }
        let must_be_passed =
            is_implied && (!is_inherited_as_it_is || matches!(need.site, Site::Passed(_)));
        let is_root = cx.project.callers(cx.module).calls.is_empty();
        if must_be_passed
            && !(if is_root {
                is_required
            } else {
                is_given_default(cx, cx.module, provider)
            })
        {
            let reason = format!(
                "the default configuration of {provider} is only implied here, so it cannot be passed on"
            );
            let remedy = format!(
                "add a provider block for {provider} to the root, pass it down, and run again"
            );
            return Err(Refusal::new(RefusalCode::NotEquivalent, reason, remedy));
        }
        let aliases = self.required.entry(provider.to_owned()).or_default();
        if is_inherited_as_it_is {
            if must_be_passed && is_root {
                self.passed.push((provider.to_owned(), provider.to_owned()));
            }
            return Ok(provider.to_owned());
        }

        // The only configuration that a new module needs becomes its default.
        let is_only = all.iter().all(|other| {
            other.configuration == outer || provider_of(&other.configuration) != provider
        });
        let is_inherited = all
            .iter()
            .any(|other| matches!(other.site, Site::Inherited(_)));
        let inner = if is_only && !is_inherited && self.transfer.to.existing.is_none() {
            provider.to_owned()
        } else {
            let wish = outer.split_once('.').map_or("parent", |(_, alias)| alias);
            let alias = format!("{provider}.{}", names::free_label(wish, "parent", &taken));
            aliases.push(alias.clone());
            alias
        };
        self.passed.push((inner.clone(), outer.to_owned()));
        Ok(inner)
    }

    /// The aliases of a provider that the module is passed or configures itself. Its default has an empty one.
    fn aliases_inside(&self, provider: &str) -> BTreeSet<String> {
        let mut aliases = BTreeSet::new();
        for (inner, _) in &self.passed {
            let (name, alias) = inner.split_once('.').unwrap_or((inner, ""));
            if name == provider {
                aliases.insert(alias.to_owned());
            }
        }
        if let Some(module) = self.transfer.to.module() {
            for block in module.blocks("provider") {
                if block.label(0) == Some(provider) {
                    aliases.insert(block.get("alias").map(written).unwrap_or_default());
                }
            }
        }
        aliases
    }

    /// The providers whose default the module uses already.
    fn used_inside(&self) -> Vec<&'a str> {
        let cx = self.transfer.cx;
        match &self.transfer.to.existing {
            Some(existing) => default_providers(cx.project, cx.module, existing.symbol),
            None => Vec::new(),
        }
    }

    /// A call with `providers` is documented to inherit nothing, so the defaults are passed as well.
    fn spell_out_defaults(&mut self, needs: &[Need<'a>]) {
        let module = self.transfer.cx.module;
        let mut wanted: BTreeSet<&str> = needs
            .iter()
            .map(|need| need.configuration.as_str())
            .collect();
        wanted.extend(self.used_inside());
        for name in wanted {
            let is_known = default_configurations(module).contains(&name)
                || requirement(module, name).is_some()
                    && is_given_default(self.transfer.cx, module, name);
            if is_known && !self.aliases_inside(name).contains("") {
                self.required.entry(name.to_owned()).or_default();
                self.passed.push((name.to_owned(), name.to_owned()));
            }
        }
    }

    /// Adds what the module now needs to its `required_providers`.
    fn require(&self, draft: &mut Draft<'a>) -> Result<(), Refusal> {
        let Transfer { cx, to, .. } = self.transfer;
        let used = self.used_inside();
        let mut entries = Vec::new();
        for (name, aliases) in &self.required {
            if let Some(place) = cx.module.unreadable_requirement(name) {
                return Err(place.into());
            }
            let source = source_of(cx.module, name);
            let theirs = to.module().and_then(|module| requirement(module, name));
            let is_used = used.contains(&name.as_str());
            if let Some(module) = to.module()
                && (theirs.is_some() || is_used)
                && !is_same_source(&source_of(module, name), &source)
            {
                let reason = format!("the provider {name} has another source in {}", to.folder);
                return Err(Refusal::new(
                    RefusalCode::NameTaken,
                    reason,
                    "give the two providers different names",
                ));
            }
            let is_passed = self
                .passed
                .iter()
                .any(|(inner, _)| provider_of(inner) == name);
            match theirs {
                Some(requirement) => add_aliases(draft, requirement, aliases),
                None if is_used && !is_passed => {}
                None => entries.push((
                    name,
                    format!(
                        "{{\nsource = {}\n{}}}",
                        quote(&source),
                        aliases_line(aliases)
                    ),
                )),
            }
        }
        if let Some(holder) = to
            .module()
            .and_then(|module| requirement_blocks(module).next())
        {
            for (name, object) in &entries {
                draft.add_argument(holder, name, object);
            }
        } else if !entries.is_empty() {
            let lines: String = entries
                .iter()
                .map(|(name, object)| format!("{name} = {object}\n"))
                .collect();
            to.add(
                draft,
                "terraform",
                &[format!(
                    "terraform {{\nrequired_providers {{\n{lines}}}\n}}"
                )],
            );
        }
        Ok(())
    }
}

/// Whether every caller hands a module a default configuration. An empty one that the engine implies cannot be passed on.
fn is_given_default<'a>(cx: &Context<'a>, module: &'a Module<'a>, provider: &str) -> bool {
    let mut pending = vec![module];
    let mut seen = BTreeSet::new();
    while let Some(inner) = pending.pop() {
        for call in &cx.project.callers(inner).calls {
            match call.caller.argument(call.symbol, "providers") {
                Some(map)
                    if map
                        .children()
                        .any(|entry| entry.child(0).map(written).as_deref() == Some(provider)) => {}
                None if default_configurations(call.caller).contains(&provider) => {}
                None if cx.project.root(call.caller).is_none() => {
                    pending.extend(seen.insert(call.caller.folder).then_some(call.caller))
                }
                _ => return false,
            }
        }
    }
    true
}

fn requirement_blocks<'a>(module: &Module<'a>) -> impl Iterator<Item = Node<'a>> {
    module
        .blocks("terraform")
        .flat_map(|block| block.blocks("required_providers"))
}

fn requirement<'a>(module: &Module<'a>, provider: &str) -> Option<Node<'a>> {
    requirement_blocks(module)
        .filter_map(|block| block.get(provider))
        .last()
}

fn source_of(module: &Module<'_>, provider: &str) -> String {
    match requirement(module, provider).and_then(|object| object.entry("source")?.value().string())
    {
        Some(source) => source.into_owned(),
        None => format!("hashicorp/{provider}"),
    }
}

fn is_same_source(a: &str, b: &str) -> bool {
    without_default_host(a).eq_ignore_ascii_case(without_default_host(b))
}

fn without_default_host(source: &str) -> &str {
    source
        .trim_start_matches("registry.terraform.io/")
        .trim_start_matches("registry.opentofu.org/")
}

fn aliases_line(aliases: &[String]) -> String {
    if aliases.is_empty() {
        String::new()
    } else {
        format!("configuration_aliases = [{}]\n", aliases.join(", "))
    }
}

fn add_aliases<'a>(draft: &mut Draft<'a>, requirement: Node<'a>, aliases: &[String]) {
    match requirement.entry("configuration_aliases") {
        _ if aliases.is_empty() => {}
        Some(entry) => draft.add_elements(entry.value(), aliases),
        None if requirement.kind() == Kind::Object => draft.add_argument(
            requirement,
            "configuration_aliases",
            &format!("[{}]", aliases.join(", ")),
        ),
        // A requirement in the older form is only a version.
        None => draft.replace(
            requirement,
            &format!(
                "{{\nversion = {}\n{}}}",
                requirement.text(),
                aliases_line(aliases)
            ),
        ),
    }
}
