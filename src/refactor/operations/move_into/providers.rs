//! Gives the moved blocks the provider configurations that they had.

use std::collections::{BTreeMap, BTreeSet};

use super::Transfer;
use super::crossing::fresh;
use crate::analysis::dependencies::default_providers;
use crate::change::{Draft, Refusal, RefusalCode};
use crate::model::{self, Module, Symbol, SymbolKind};
use crate::syntax::{Kind, Node, Span, quote};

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
) -> Result<Vec<(String, String)>, Refusal> {
    let map = transfer
        .to
        .existing
        .as_ref()
        .and_then(|existing| existing.block.get("providers"));
    let sides = |entry: Node<'_>| Some((written(entry.child(0)?), written(entry.value())));
    let passed: Vec<_> = map
        .into_iter()
        .flat_map(Node::children)
        .filter_map(sides)
        .collect();
    let (known, needs) = (passed.len(), needs(transfer));
    let mut wiring = Wiring {
        transfer,
        passed,
        required: BTreeMap::new(),
    };
    for need in &needs {
        let inner = wiring.inner_name(need, &needs)?;
        point_at(draft, need, &inner)?;
    }
    let calls = transfer
        .cargo
        .items
        .iter()
        .flat_map(|(_, node)| node.descendants())
        .filter(|it| it.kind() == Kind::Call);
    for provider in
        calls.filter_map(|call| call.name().strip_prefix("provider::")?.split("::").next())
    {
        wiring.required.entry(provider.to_owned()).or_default();
    }
    if wiring.passed.len() > known && map.is_none() {
        wiring.spell_out_defaults(&needs);
    }
    wiring.require(draft)?;
    wiring.passed[known..].sort();
    Ok(wiring.passed.split_off(known))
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
    let (cx, mut needs) = (transfer.cx, Vec::new());
    for &(symbol, block) in &transfer.cargo.items {
        let mut add = |configuration: String, site| {
            needs.push(Need {
                configuration,
                site,
            })
        };
        match (symbol.kind, block.get("providers")) {
            (SymbolKind::Local, _) => {}
            (SymbolKind::Module, Some(map)) => map
                .children()
                .map(Node::value)
                .for_each(|it| add(written(it), Site::Passed(it))),
            (SymbolKind::Module, None) => inherited(transfer, symbol)
                .into_iter()
                .for_each(|it| add(it.to_owned(), Site::Inherited(block))),
            _ => add(
                cx.module.provider_of(symbol).to_owned(),
                Site::Resource(block),
            ),
        }
    }
    needs.retain(|need| {
        need.configuration != "terraform" || requirement(cx.module, "terraform").is_some()
    });
    needs
}

/// A remote module may use any default that its caller configures.
fn inherited<'a>(transfer: &Transfer<'_, 'a>, call: Symbol<'a>) -> Vec<&'a str> {
    let cx = transfer.cx;
    if cx.project.callee(cx.module, call).is_some() {
        return default_providers(cx.project, cx.module, call);
    }
    cx.module
        .blocks("provider")
        .filter(|it| it.get("alias").is_none())
        .filter_map(|it| it.label(0))
        .collect()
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
        let (outer, to) = (need.configuration.as_str(), &self.transfer.to);
        if let (true, Site::Resource(place) | Site::Passed(place)) =
            (outer.contains('['), &need.site)
        {
            let reason =
                "one instance of a provider is chosen here, and a module cannot be passed them all";
            return Err(
                Refusal::new(RefusalCode::NotEquivalent, reason, "leave that block out")
                    .at(*place, "here"),
            );
        }
        if let Some((inner, _)) = self.passed.iter().find(|(_, passed)| passed == outer) {
            return Ok(inner.clone());
        }
        let provider = provider_of(outer);
        let aliases = self.required.entry(provider.to_owned()).or_default();
        let own = || {
            to.module()
                .into_iter()
                .flat_map(|it| it.blocks("provider"))
                .filter(|it| it.label(0) == Some(provider))
        };
        let is_taken = |inner: &str| {
            let alias = inner.split_once('.').map(|(_, alias)| alias.into());
            self.passed.iter().any(|(known, _)| known == inner)
                || own().any(|it| it.get("alias").and_then(Node::string) == alias)
        };
        if outer == provider && !is_taken(provider) {
            return Ok(provider.to_owned());
        }
        let is_only = all
            .iter()
            .all(|it| it.configuration == outer || provider_of(&it.configuration) != provider);
        let inner = if is_only
            && to.existing.is_none()
            && !all.iter().any(|it| matches!(it.site, Site::Inherited(_)))
        {
            provider.to_owned()
        } else {
            let wish = outer.split_once('.').map_or("parent", |(_, alias)| alias);
            let alias = format!(
                "{provider}.{}",
                fresh(wish, "parent", |alias| is_taken(&format!(
                    "{provider}.{alias}"
                )))
            );
            aliases.push(alias.clone());
            alias
        };
        self.passed.push((inner.clone(), outer.to_owned()));
        Ok(inner)
    }

    /// A call with `providers` is documented to inherit nothing, so the defaults are passed as well.
    fn spell_out_defaults(&mut self, needs: &[Need<'a>]) {
        let cx = self.transfer.cx;
        let present = self
            .transfer
            .to
            .existing
            .iter()
            .flat_map(|it| default_providers(cx.project, cx.module, it.symbol));
        let wanted: BTreeSet<&str> = needs
            .iter()
            .map(|it| it.configuration.as_str())
            .chain(present)
            .collect();
        let configures = |module: &Module<'_>, name| {
            module
                .blocks("provider")
                .any(|it| it.label(0) == Some(name) && it.get("alias").is_none())
        };
        for name in wanted.into_iter().filter(|name| !name.contains('.')) {
            let is_known = configures(cx.module, name) || requirement(cx.module, name).is_some();
            let is_settled = self.passed.iter().any(|(inner, _)| inner == name)
                || self
                    .transfer
                    .to
                    .module()
                    .is_some_and(|it| configures(it, name));
            if is_known && !is_settled {
                self.required.entry(name.to_owned()).or_default();
                self.passed.push((name.to_owned(), name.to_owned()));
            }
        }
    }

    fn require(&self, draft: &mut Draft<'a>) -> Result<(), Refusal> {
        let (Transfer { cx, to, .. }, mut entries) = (self.transfer, Vec::new());
        for (name, aliases) in &self.required {
            let source = source_of(cx.module, name);
            let theirs = to.module().and_then(|module| requirement(module, name));
            let is_used = to.existing.as_ref().is_some_and(|it| {
                default_providers(cx.project, cx.module, it.symbol).contains(&name.as_str())
            });
            if to.module().is_some_and(|module| {
                (theirs.is_some() || is_used) && !is_same_source(&source_of(module, name), &source)
            }) {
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
        let holder = to
            .module()
            .and_then(|module| requirement_blocks(module).next());
        if let Some(holder) = holder {
            entries
                .iter()
                .for_each(|(name, object)| draft.add_argument(holder, name, object));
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
    let written = requirement(module, provider).and_then(|it| it.entry("source")?.value().string());
    written.map_or_else(|| format!("hashicorp/{provider}"), Into::into)
}

fn is_same_source(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|it| {
        it.trim_start_matches("registry.terraform.io/")
            .trim_start_matches("registry.opentofu.org/")
    });
    a.eq_ignore_ascii_case(b)
}

fn aliases_line(aliases: &[String]) -> String {
    if aliases.is_empty() {
        String::new()
    } else {
        format!("configuration_aliases = [{}]\n", aliases.join(", "))
    }
}

fn add_aliases<'a>(draft: &mut Draft<'a>, requirement: Node<'a>, aliases: &[String]) {
    let list = requirement.entry("configuration_aliases").map(Node::value);
    match (list.and_then(|list| list.children().last()), list) {
        _ if aliases.is_empty() => {}
        (Some(last), _) => draft.splice(
            last.file(),
            Span::at(last.span().end),
            format!(", {}", aliases.join(", ")),
        ),
        (None, Some(empty)) => draft.replace(empty, &format!("[{}]", aliases.join(", "))),
        (None, None) if requirement.kind() == Kind::Object => {
            draft.add_argument(
                requirement,
                "configuration_aliases",
                &format!("[{}]", aliases.join(", ")),
            );
        }
        (None, None) => draft.replace(
            requirement,
            &format!(
                "{{\nversion = {}\n{}}}",
                requirement.text(),
                aliases_line(aliases)
            ),
        ),
    }
}

/// Adds entries to a call's `providers`, whose keys are traversals and must stay bare.
pub fn extend_map<'a>(draft: &mut Draft<'a>, map: Node<'a>, entries: &[(String, String)]) {
    let new: Vec<String> = entries
        .iter()
        .map(|(inner, outer)| format!("{inner} = {outer}"))
        .collect();
    let (file, brace) = (map.file(), map.span().end - 1);
    match map.children().last() {
        Some(last) if file.line(last.span().end) == file.line(brace) => draft.splice(
            file,
            Span::at(last.span().end),
            format!(", {}", new.join(", ")),
        ),
        Some(_) => draft.splice(
            file,
            Span::at(file.line_start(brace)),
            new.join("\n") + "\n",
        ),
        None => draft.replace(map, &format!("{{\n{}\n}}", new.join("\n"))),
    }
}
