//! Every codemod that is loaded, and the choice of those to run.

use std::collections::BTreeMap;
use std::sync::Arc;

use include_dir::{Dir, include_dir};

use super::definition::Codemod;
use super::example::Example;
use super::reading::{self, LoadError, Loaded};
use super::rule::Rule;
use super::run::ActiveRule;
use crate::change::suggest;
use crate::eval::Value;
use crate::syntax::{Node, SourceFile};

static SHIPPED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/codemods");

#[derive(Clone)]
pub struct Catalogue {
    codemods: BTreeMap<String, Arc<Codemod>>,
}

#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// If there are any, exactly these run.
    pub only: Vec<String>,
    pub enable: Vec<String>,
    pub disable: Vec<String>,
    /// Each name is that of a parameter, or `CODEMOD.PARAMETER`.
    pub params: Vec<(String, String)>,
}

/// The codemods to run, each after those that it uses.
#[derive(Default)]
pub struct RuleSet {
    chosen: Vec<Chosen>,
}

struct Chosen {
    codemod: Arc<Codemod>,
    params: Vec<(String, Value)>,
}

impl Catalogue {
    pub fn shipped() -> Loaded<Self> {
        let mut codemods = BTreeMap::new();
        for file in SHIPPED.files() {
            let path = format!("codemods/{}", file.path().display());
            let codemod =
                Codemod::load(&path, String::from_utf8_lossy(file.contents()).into_owned())?;
            codemods.insert(
                codemod.name.clone(),
                Arc::new(Codemod {
                    is_shipped: true,
                    ..codemod
                }),
            );
        }
        Ok(Self { codemods })
    }

    /// Loads a user's file in place of any codemod of the same name, and returns that name.
    pub fn add(&mut self, path: &str, text: String) -> Loaded<String> {
        let codemod = Codemod::load(path, text)?;
        let name = codemod.name.clone();
        self.codemods.insert(name.clone(), Arc::new(codemod));
        Ok(name)
    }

    pub fn all(&self) -> impl Iterator<Item = &Codemod> {
        self.codemods.values().map(|codemod| &**codemod)
    }

    pub fn get(&self, name: &str) -> Loaded<&Codemod> {
        self.shared(name).map(|codemod| &**codemod)
    }

    fn shared(&self, name: &str) -> Loaded<&Arc<Codemod>> {
        let unknown = || {
            LoadError::new(format!(
                "unknown codemod `{name}`{}",
                suggest(name, self.codemods.keys())
            ))
        };
        self.codemods.get(name).ok_or_else(unknown)
    }

    /// Checks that each codemod which this one uses is loaded.
    pub fn check_uses(&self, codemod: &Codemod) -> Loaded<()> {
        codemod.file.root().blocks("use").try_for_each(|block| {
            self.get(reading::label(block)?)
                .map(drop)
                .map_err(|error| LoadError::at(block, error.message))
        })
    }

    pub fn select(&self, choice: &Choice) -> Loaded<RuleSet> {
        choice
            .only
            .iter()
            .chain(&choice.enable)
            .chain(&choice.disable)
            .try_for_each(|name| self.get(name).map(drop))?;
        let is_chosen = |codemod: &Codemod| match choice.only.is_empty() {
            true => {
                (!codemod.opt_in || choice.enable.contains(&codemod.name))
                    && !choice.disable.contains(&codemod.name)
            }
            false => choice.only.contains(&codemod.name) && !choice.disable.contains(&codemod.name),
        };
        let mut rules = RuleSet::default();
        for codemod in self.codemods.values().filter(|codemod| is_chosen(codemod)) {
            self.choose(
                &mut rules,
                codemod,
                Vec::new(),
                &choice.params,
                &mut Vec::new(),
            )?;
        }
        let spellings = |it: &Chosen| {
            Vec::from_iter(
                it.params
                    .iter()
                    .flat_map(|(name, _)| [name.clone(), format!("{}.{name}", it.codemod.name)]),
            )
        };
        let known: Vec<String> = rules.chosen.iter().flat_map(spellings).collect();
        match choice.params.iter().find(|(name, _)| !known.contains(name)) {
            Some((name, _)) => Err(LoadError::new(format!(
                "no codemod of this run has a parameter `{name}`{}",
                suggest(name, &known)
            ))),
            None => Ok(rules),
        }
    }

    /// One codemod, set up as one of its examples says.
    pub fn select_for(&self, codemod: &Codemod, example: &Example) -> Loaded<RuleSet> {
        let mut rules = RuleSet::default();
        let chosen = self.choose(
            &mut rules,
            self.shared(&codemod.name)?,
            example.params.clone(),
            &[],
            &mut Vec::new(),
        );
        chosen.map(|()| rules).map_err(|error| LoadError {
            at: error.at.or(Some(example.at.clone())),
            ..error
        })
    }

    /// Adds a codemod after those that it uses. `users` are the codemods on the way to it.
    fn choose(
        &self,
        rules: &mut RuleSet,
        codemod: &Arc<Codemod>,
        given: Vec<(String, Value)>,
        flags: &[(String, String)],
        users: &mut Vec<String>,
    ) -> Loaded<()> {
        let params = bind(codemod, &given, flags)?;
        users.push(codemod.name.clone());
        for block in codemod.file.root().blocks("use") {
            let name = reading::label(block)?;
            if users.iter().any(|user| user == name) {
                return Err(LoadError::at(
                    block,
                    format!(
                        "codemods use each other in a cycle: {} -> {name}",
                        users.join(" -> ")
                    ),
                ));
            }
            let given = block
                .arguments()
                .map(|it| Ok((it.name().to_owned(), passed_value(it.value(), &params)?)));
            let given = given.collect::<Loaded<_>>()?;
            let used = self
                .shared(name)
                .and_then(|used| self.choose(rules, used, given, flags, users));
            used.map_err(|error| {
                if error.at.is_some() {
                    error
                } else {
                    LoadError::at(block, error.message)
                }
            })?;
        }
        users.pop();
        if !rules
            .chosen
            .iter()
            .any(|chosen| Arc::ptr_eq(&chosen.codemod, codemod) && chosen.params == params)
        {
            rules.chosen.push(Chosen {
                codemod: Arc::clone(codemod),
                params,
            });
        }
        Ok(())
    }
}

/// An argument of `use`, in which the user's own parameters stand for their values.
fn passed_value(code: Node<'_>, params: &[(String, Value)]) -> Loaded<Value> {
    let filled = crate::change::layout::rewrite(code.text(), |node| {
        crate::eval::to_code(super::pattern::param(params, node)?)
    });
    reading::constant(SourceFile::expression(filled).root())
        .map_err(|error| LoadError::at(code, error.message))
}

fn bind(
    codemod: &Codemod,
    given: &[(String, Value)],
    flags: &[(String, String)],
) -> Loaded<Vec<(String, Value)>> {
    let names: Vec<&str> = codemod
        .params
        .iter()
        .map(|param| param.name.as_str())
        .collect();
    if let Some((name, _)) = given
        .iter()
        .find(|(name, _)| !names.contains(&name.as_str()))
    {
        return Err(LoadError::new(format!(
            "{} has no parameter `{name}`{}",
            codemod.name,
            suggest(name, &names)
        )));
    }
    let values = codemod.params.iter().map(|param| {
        let (name, qualified) = (&param.name, format!("{}.{}", codemod.name, param.name));
        let flag = |wanted: &str| {
            flags
                .iter()
                .rfind(|(own, _)| own == wanted)
                .map(|(_, text)| param.parse(text))
        };
        let passed = given
            .iter()
            .find(|(own, _)| own == name)
            .map(|(_, value)| param.accept(value));
        let value = passed
            .or_else(|| flag(&qualified))
            .or_else(|| flag(name))
            .or_else(|| param.default.clone().map(Ok));
        let missing = || {
            LoadError::new(format!(
                "{} needs the parameter `{name}`: pass --param {name}=VALUE",
                codemod.name
            ))
        };
        Ok((name.clone(), value.ok_or_else(missing)??))
    });
    values.collect()
}

impl RuleSet {
    /// A one-off rule, under the name `search`.
    pub fn search(pattern: &str, replacement: Option<&str>) -> Loaded<Self> {
        let argument = |name: &str, place: &str, code: &str| {
            let parsed = SourceFile::parse(place, code, crate::syntax::Dialect::Expression);
            match parsed.error() {
                Some(error) => Err(LoadError {
                    at: Some(parsed.locate(error.span)),
                    message: format!("this is not an expression: {}", error.message),
                }),
                None => Ok(format!(
                    "  {name} = {}\n",
                    crate::change::layout::fit(code.trim(), crate::syntax::Precedence::Conditional)
                )),
            }
        };
        let replace = replacement
            .map(|code| argument("replace", "--replace", code))
            .transpose()?
            .unwrap_or_default();
        let description = crate::syntax::quote(&format!("matches `{}`", pattern.trim()));
        let text = format!(
            "description = {description}\nrule \"search\" {{\n{}{replace}}}\n",
            argument("match", "PATTERN", pattern)?
        );
        Ok(Self {
            chosen: vec![Chosen {
                codemod: Arc::new(Codemod::load("search", text)?),
                params: Vec::new(),
            }],
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.chosen
            .iter()
            .map(|chosen| chosen.codemod.name.as_str())
    }

    pub fn codemod(&self, name: &str) -> Option<&Codemod> {
        self.chosen
            .iter()
            .map(|chosen| &*chosen.codemod)
            .find(|codemod| codemod.name == name)
    }

    /// One codemod's own rules, with the parameters that it has here.
    pub fn only(mut self, name: &str) -> Self {
        self.chosen.retain(|chosen| chosen.codemod.name == name);
        self
    }

    /// Whether one codemod has to wait for another, which it uses.
    pub fn waits_for(&self, user: &str, used: &str) -> bool {
        let uses = self
            .chosen
            .iter()
            .filter(|it| it.codemod.name == user)
            .flat_map(|it| it.codemod.file.root().blocks("use"));
        uses.filter_map(|block| block.label(0))
            .any(|name| name == used || self.waits_for(name, used))
    }

    pub(super) fn active_rules(&self) -> Vec<ActiveRule<'_>> {
        let mut active = Vec::new();
        for Chosen { codemod, params } in &self.chosen {
            // Both were read without a fault when the codemod loaded.
            let rules = Rule::all_in(codemod.file.root()).unwrap_or_default();
            let keeps_instances =
                reading::flag(codemod.file.root(), "same_instances").unwrap_or_default();
            let (codemod, description) = (codemod.name.as_str(), codemod.description.as_str());
            active.extend(rules.into_iter().map(|rule| ActiveRule {
                rule,
                codemod,
                description,
                params,
                keeps_instances,
            }));
        }
        active
    }
}
