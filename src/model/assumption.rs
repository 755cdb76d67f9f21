//! The things that a user can confirm with `--assume`.

use std::fmt;

use crate::eval::Trust;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// A root variable's default, or a sample var file, is what was deployed.
    Defaults,
    /// A published module has no callers outside the workspace.
    Callers,
    /// A provider reports a string argument back as it was written.
    Arguments,
    /// Nothing outside sets a root's variable or reads its output.
    RootInterface,
    /// An edit leaves the instance keys as they are.
    SameInstances,
    /// One that a codemod names in `unless_assumed`.
    Named(String),
}

impl Assumption {
    pub const BUILT_IN: [Self; 5] = [
        Self::Defaults,
        Self::Callers,
        Self::Arguments,
        Self::RootInterface,
        Self::SameInstances,
    ];

    pub fn named(name: &str) -> Self {
        let built_in = Self::BUILT_IN
            .into_iter()
            .find(|known| known.name() == name);
        built_in.unwrap_or(Self::Named(name.to_owned()))
    }

    /// What has to be assumed to believe a source of values.
    pub fn behind(trust: Trust) -> Option<Self> {
        match trust {
            Trust::Evidence => None,
            Trust::Default => Some(Self::Defaults),
            Trust::Callers => Some(Self::Callers),
            Trust::Argument => Some(Self::Arguments),
        }
    }

    /// As `--assume` takes it.
    pub fn name(&self) -> &str {
        match self {
            Self::Defaults => "defaults",
            Self::Callers => "callers",
            Self::Arguments => "arguments",
            Self::RootInterface => "root-interface",
            Self::SameInstances => "same-instances",
            Self::Named(name) => name,
        }
    }
}

/// By name, which is the order that reports list them in.
impl Ord for Assumption {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.name().cmp(other.name())
    }
}

impl PartialOrd for Assumption {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
