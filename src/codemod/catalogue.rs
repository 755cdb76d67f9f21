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
use crate::syntax::{Dialect, Node, Precedence, SourceFile};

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

impl Choice {
    fn includes(&self, codemod: &Codemod) -> bool {
        let name = &codemod.name;
        if self.disable.contains(name) {
            return false;
        }
        if !self.only.is_empty() {
            return self.only.contains(name);
        }
        !codemod.opt_in || self.enable.contains(name)
    }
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
        match self.codemods.get(name) {
            Some(codemod) => Ok(codemod),
            None => Err(LoadError::new(format!(
                "unknown codemod `{name}`{}",
                suggest(name, self.codemods.keys())
            ))),
        }
    }

    /// Checks that each codemod which this one uses is loaded.
    pub fn check_uses(&self, codemod: &Codemod) -> Loaded<()> {
        for block in codemod.file.root().blocks("use") {
            if let Err(error) = self.get(reading::label(block)?) {
                return Err(LoadError::at(block, error.message));
            }
        }
        Ok(())
    }

    pub fn select(&self, choice: &Choice) -> Loaded<RuleSet> {
        for name in choice
            .only
            .iter()
            .chain(&choice.enable)
            .chain(&choice.disable)
        {
            self.get(name)?;
        }
        let mut rules = RuleSet::default();
        for codemod in self.codemods.values() {
            if choice.includes(codemod) {
                self.choose(
                    &mut rules,
                    codemod,
                    Vec::new(),
                    &choice.params,
                    &mut Vec::new(),
                )?;
            }
        }

        let mut known = Vec::new();
        for chosen in &rules.chosen {
            for (name, _) in &chosen.params {
                known.push(name.clone());
                known.push(format!("{}.{name}", chosen.codemod.name));
            }
        }
        for (name, _) in &choice.params {
            if !known.contains(name) {
                let hint = suggest(name, &known);
                return Err(LoadError::new(format!(
                    "no codemod of this run has a parameter `{name}`{hint}"
                )));
            }
        }
        Ok(rules)
    }

    /// One codemod, set up as one of its examples says.
    pub fn select_for(&self, codemod: &Codemod, example: &Example) -> Loaded<RuleSet> {
        let mut rules = RuleSet::default();
        let codemod = self.shared(&codemod.name)?;
        if let Err(mut error) = self.choose(
            &mut rules,
            codemod,
            example.params.clone(),
            &[],
            &mut Vec::new(),
        ) {
            error.at.get_or_insert(example.at.clone());
            return Err(error);
        }
        Ok(rules)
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
            let mut given = Vec::new();
            for argument in block.arguments() {
                given.push((
                    argument.name().to_owned(),
                    passed_value(argument.value(), &params)?,
                ));
            }
            match self
                .shared(name)
                .and_then(|used| self.choose(rules, used, given, flags, users))
            {
                Err(error) if error.at.is_none() => {
                    return Err(LoadError::at(block, error.message));
                }
                result => result?,
            }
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
    let flag = |wanted: &str| flags.iter().rfind(|(name, _)| name == wanted);
    let mut values = Vec::new();
    for param in &codemod.params {
        let name = &param.name;
        let value = if let Some((_, value)) = given.iter().find(|(own, _)| own == name) {
            param.accept(value)?
        } else if let Some((_, text)) = flag(&format!("{}.{name}", codemod.name)).or(flag(name)) {
            param.parse(text)?
        } else if let Some(default) = &param.default {
            default.clone()
        } else {
            return Err(LoadError::new(format!(
                "{} needs the parameter `{name}`: pass --param {name}=VALUE",
                codemod.name
            )));
        };
        values.push((name.clone(), value));
    }
    Ok(values)
}

impl RuleSet {
    /// A one-off rule, under the name `search`.
    pub fn search(pattern: &str, replacement: Option<&str>) -> Loaded<Self> {
        let replace = match replacement {
            Some(code) => argument_from_flag("replace", "--replace", code)?,
            None => String::new(),
        };
        let description = crate::syntax::quote(&format!("matches `{}`", pattern.trim()));
        let text = format!(
            "description = {description}\nrule \"search\" {{\n{}{replace}}}\n",
            argument_from_flag("match", "PATTERN", pattern)?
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
        let Some(codemod) = self.codemod(user) else {
            return false;
        };
        for block in codemod.file.root().blocks("use") {
            if let Some(name) = block.label(0)
                && (name == used || self.waits_for(name, used))
            {
                return true;
            }
        }
        false
    }

    pub(super) fn active_rules(&self) -> Vec<ActiveRule<'_>> {
        let mut active = Vec::new();
        for Chosen { codemod, params } in &self.chosen {
            // Both were read without a fault when the codemod loaded.
            let rules = Rule::all_in(codemod.file.root()).unwrap_or_default();
            let keeps_instances =
                reading::flag(codemod.file.root(), "same_instances").unwrap_or_default();
            let keeps_the_plan =
                reading::flag(codemod.file.root(), "same_plan").unwrap_or_default();
            let (codemod, description) = (codemod.name.as_str(), codemod.description.as_str());
            for rule in rules {
                active.push(ActiveRule {
                    rule,
                    codemod,
                    description,
                    params,
                    keeps_instances,
                    keeps_the_plan,
                });
            }
        }
        active
    }
}

/// A line of a rule, with an expression from the command line as its value.
fn argument_from_flag(name: &str, flag: &str, code: &str) -> Loaded<String> {
    let parsed = SourceFile::parse(flag, code, Dialect::Expression);
    if let Some(error) = parsed.error() {
        return Err(LoadError {
            at: Some(parsed.locate(error.span)),
            message: format!("this is not an expression: {}", error.message),
        });
    }
    Ok(format!(
        "  {name} = {}\n",
        crate::change::layout::fit(code.trim(), Precedence::Conditional)
    ))
}
