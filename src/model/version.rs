//! Version constraints, and whether the engines that they allow take a language feature.

use std::fmt;

use super::module::Module;
use super::project::Project;
use super::settings::Engine;
use super::{Symbol, SymbolKind, is_override, path};
use crate::syntax::{Location, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub [u32; 3]);

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let release = text
            .trim()
            .trim_start_matches('v')
            .split(['-', '+'])
            .next()?;
        let mut numbers = [0; 3];
        for (position, part) in release.split('.').enumerate() {
            *numbers.get_mut(position)? = part.parse().ok()?;
        }
        Some(Self(numbers))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [major, minor, 0] => write!(f, "{major}.{minor}"),
            [major, minor, patch] => write!(f, "{major}.{minor}.{patch}"),
        }
    }
}

pub const LOCK_FILE: &str = ".terraform.lock.hcl";

const OLDEST: Version = Version([0, 0, 0]);
const FIRST_OPENTOFU: Version = Version([1, 6, 0]);

/// The versions from `lowest` up to but not including `limit`, less the excluded ones.
#[derive(Clone, Debug)]
struct Allowed {
    lowest: Version,
    limit: Version,
    excluded: Vec<Version>,
}

impl Allowed {
    fn any() -> Self {
        Self {
            lowest: OLDEST,
            limit: Version([u32::MAX; 3]),
            excluded: Vec::new(),
        }
    }

    /// A clause that cannot be read restricts nothing.
    fn restrict(&mut self, constraint: &str) {
        for clause in constraint.split(',').map(str::trim) {
            let (operator, number) =
                clause.split_at(clause.find(|c: char| c.is_alphanumeric()).unwrap_or(0));
            let Some(version @ Version([major, minor, patch])) = Version::parse(number) else {
                continue;
            };
            let next = Version([major, minor, patch.saturating_add(1)]);
            let (lowest, limit) = match operator.trim() {
                "" | "=" => (version, next),
                ">=" => (version, self.limit),
                ">" => (next, self.limit),
                "<=" => (OLDEST, next),
                "<" => (OLDEST, version),
                "~>" if number.matches('.').count() == 2 => {
                    (version, Version([major, minor.saturating_add(1), 0]))
                }
                "~>" => (version, Version([major.saturating_add(1), 0, 0])),
                _ => {
                    self.excluded.push(version);
                    continue;
                }
            };
            (self.lowest, self.limit) = (self.lowest.max(lowest), self.limit.min(limit));
        }
    }

    fn reaches(&self, floor: Version) -> bool {
        let Version([major, minor, patch]) = self.lowest.max(floor);
        let mut candidates = (0..=self.excluded.len() as u32)
            .map(|skip| Version([major, minor, patch.saturating_add(skip)]));
        candidates.any(|version| version < self.limit && !self.excluded.contains(&version))
    }
}

/// Something that a fix writes, with the first version of each engine that takes it.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub name: &'static str,
    pub terraform: Option<Version>,
    pub opentofu: Option<Version>,
}

impl Feature {
    pub const MOVED: Self = Self::since("`moved` blocks", [1, 1, 0], [1, 6, 0]);
    pub const MOVED_TYPE: Self = Self::since(
        "`moved` blocks between resource types",
        [1, 8, 0],
        [1, 10, 0],
    );
    const FOR_EACH: Self = Self::since("`for_each` arguments", [0, 12, 6], [1, 6, 0]);
    const MODULE_FOR_EACH: Self = Self::since(
        "`for_each` arguments on module calls",
        [0, 13, 0],
        [1, 6, 0],
    );
    pub const IMPORT: Self = Self::since("`import` blocks", [1, 5, 0], [1, 6, 0]);
    pub const REMOVED: Self = Self::since(
        "`removed` blocks with `destroy = false`",
        [1, 7, 0],
        [1, 10, 0],
    );
    pub const ENABLED: Self = Self {
        name: "`enabled` arguments",
        terraform: None,
        opentofu: Some(Version([1, 11, 0])),
    };

    pub const fn since(name: &'static str, terraform: [u32; 3], opentofu: [u32; 3]) -> Self {
        Self {
            name,
            terraform: Some(Version(terraform)),
            opentofu: Some(Version(opentofu)),
        }
    }

    /// What `for_each` needs on a block of this kind.
    pub fn for_each_on(block: Symbol<'_>) -> Self {
        if block.kind == SymbolKind::Module {
            Self::MODULE_FOR_EACH
        } else {
            Self::FOR_EACH
        }
    }

    pub fn floor(&self, engine: Engine) -> Option<Version> {
        match engine {
            Engine::Terraform => self.terraform,
            Engine::OpenTofu => self.opentofu,
        }
    }
}

/// Whether the target engines take a feature. A location is that of a `required_version`.
#[derive(Debug)]
pub enum Support {
    Full,
    /// A constraint also allows versions that are too old.
    Partial(Engine, Location),
    Missing(Engine, Option<Location>),
}

impl<'a> Project<'a> {
    /// Counts the constraints of a module together with those of each module that reaches it.
    pub fn support(&'a self, module: &'a Module<'a>, feature: &Feature) -> Support {
        let pinned = &self.settings.engine_versions;
        let engines = Engine::NAMES
            .map(|(_, engine)| engine)
            .into_iter()
            .filter(|engine| {
                self.settings.engine.is_none_or(|only| only == *engine)
                    && (pinned.is_empty() || pinned.contains_key(engine))
            });
        let mut modules = self.with_outer_modules(module);
        modules.rotate_right(1);
        let mut support = Support::Full;
        for (engine, outer) in
            engines.flat_map(|engine| modules.iter().map(move |outer| (engine, *outer)))
        {
            let constraints: Vec<Node<'a>> = [outer, module]
                .into_iter()
                .flat_map(|it| required_versions(it, engine))
                .collect();
            let mut allowed = Allowed::any();
            constraints
                .iter()
                .filter_map(|node| node.string())
                .for_each(|text| allowed.restrict(&text));
            pinned
                .get(&engine)
                .iter()
                .for_each(|version| allowed.restrict(&version.to_string()));
            if engine == Engine::OpenTofu {
                allowed.lowest = allowed.lowest.max(FIRST_OPENTOFU);
            }
            let place = constraints.first().map(|node| node.location());
            match (feature.floor(engine), place) {
                _ if !allowed.reaches(OLDEST) && self.settings.engine.is_none() => {}
                (Some(floor), Some(place))
                    if allowed.reaches(floor)
                        && allowed.lowest < floor
                        && outer.folder == module.folder =>
                {
                    support = if let Support::Full = support {
                        Support::Partial(engine, place)
                    } else {
                        support
                    };
                }
                (Some(floor), _) if allowed.reaches(floor) => {}
                (_, place) => return Support::Missing(engine, place),
            }
        }
        support
    }

    /// The versions of a provider in the lock files of the roots that reach a module.
    pub fn locked_versions(
        &'a self,
        module: &'a Module<'a>,
        provider: &str,
    ) -> impl Iterator<Item = Version> {
        let source = format!("/{}", module.provider_source(provider));
        let mut folders = Vec::new();
        for outer in self.with_outer_modules(module) {
            folders.extend(self.root(outer).map(|_| outer.folder));
            folders.extend(self.units(outer).map(|unit| unit.folder));
        }
        let files = folders
            .into_iter()
            .filter_map(|folder| self.sources.hcl_file(&path::child(folder, LOCK_FILE)));
        files
            .flat_map(|file| file.root().blocks("provider"))
            .filter(move |block| {
                block
                    .label(0)
                    .is_some_and(|address| address.ends_with(&source))
            })
            .filter_map(|block| Version::parse(&block.get("version")?.string()?))
    }
}

/// The constraints in force. Those of an override file take the place of all the earlier ones.
fn required_versions<'a>(module: &Module<'a>, engine: Engine) -> Vec<Node<'a>> {
    let is_read = |block: &Node<'a>| module.is_read_by(engine, block.file());
    let mut constraints: Vec<Node<'a>> = Vec::new();
    for constraint in module
        .blocks("terraform")
        .filter(is_read)
        .filter_map(|block| block.get("required_version"))
    {
        let file = constraint.file().path();
        if is_override(file) {
            constraints.retain(|earlier| earlier.file().path() == file);
        }
        constraints.push(constraint);
    }
    if engine == Engine::OpenTofu {
        let languages = module.blocks("language").filter(is_read);
        constraints.extend(
            languages
                .flat_map(|block| block.blocks("compatible_with"))
                .filter_map(|block| block.get("opentofu")),
        );
    }
    constraints
}

/// Whether a constraint takes a version.
pub fn allows(constraint: &str, version: &str) -> bool {
    let Some(version) = Version::parse(version) else {
        return false;
    };
    let mut allowed = Allowed::any();
    allowed.restrict(constraint);
    allowed.restrict(&format!("= {version}"));
    allowed.reaches(version)
}

/// Whether the constraints that modules put on a provider allow `floor` or something newer.
pub fn provider_allows<'a>(modules: &[&Module<'a>], provider: &str, floor: Version) -> bool {
    let mut allowed = Allowed::any();
    for module in modules {
        let requirements = module
            .blocks("terraform")
            .flat_map(|block| block.blocks("required_providers"));
        let required = requirements
            .filter_map(|block| block.get(provider))
            .map(|it| it.entry("version").map_or(it, Node::value));
        let configured = module
            .blocks("provider")
            .filter(|block| block.label(0) == Some(provider));
        let constraints = required.chain(configured.filter_map(|block| block.get("version")));
        constraints
            .filter_map(Node::string)
            .for_each(|text| allowed.restrict(&text));
    }
    allowed.reaches(floor)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_reach_a_floor_or_not() {
        let cases = [
            ("~> 0.14.0", false),
            ("~> 0.14", false),
            ("~> 1.0.0", false),
            ("~> 1.0", true),
            (">= 0.12", true),
            ("1.0.11", false),
            ("<= 1.1", true),
            ("< 1.1", false),
            ("> 1.0, <= 1.1.0, != 1.1.0", false),
        ];
        for (constraint, expected) in cases {
            let mut allowed = Allowed::any();
            allowed.restrict(constraint);
            assert_eq!(
                allowed.reaches(Version([1, 1, 0])),
                expected,
                "{constraint}"
            );
        }
    }
}
