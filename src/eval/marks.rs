//! What travels with a value: whether it is sensitive, and where it came from.

use std::sync::Arc;

/// How far a source of values can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// A literal, a var file, a flag or a caller's argument.
    Evidence,
    /// A root variable's default or a sample var file, which a pipeline may override.
    Default,
    /// An input of a published module, which has callers elsewhere.
    Callers,
    /// A resource's argument read back as an attribute, which its provider may normalise.
    Argument,
}

/// One source of a value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    /// Such as `env/prod.tfvars:4` or `TF_VAR_zones`.
    pub place: String,
    /// What the source sets, such as `var.zones`.
    pub subject: String,
    pub trust: Trust,
}

/// The marks on a collection apply to all that is taken out of it.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    /// It is sensitive or, if it is unknown, it may hold something that is.
    pub sensitive: bool,
    /// The mark is on all of it for certain, and was not taken from a part.
    pub is_wholly_sensitive: bool,
    /// It comes from instances that cannot be told, which hold a secret. Any part that is taken from it may be that one.
    pub may_hide_secret: bool,
    /// The engine does not know it while it plans a fresh deployment, although its final value can be told.
    pub is_late: bool,
    /// Sorted, without repeats.
    origins: Option<Arc<[Origin]>>,
}

impl Marks {
    pub const SENSITIVE: Self = Self {
        sensitive: true,
        is_wholly_sensitive: true,
        may_hide_secret: false,
        is_late: false,
        origins: None,
    };

    pub fn origins(&self) -> &[Origin] {
        self.origins.as_deref().unwrap_or_default()
    }

    pub fn add(&mut self, other: &Marks) {
        self.sensitive |= other.sensitive;
        self.is_wholly_sensitive |= other.is_wholly_sensitive;
        self.may_hide_secret |= other.may_hide_secret;
        self.is_late |= other.is_late;
        let Some(theirs) = &other.origins else { return };
        match &self.origins {
            None => self.origins = Some(Arc::clone(theirs)),
            Some(ours) if Arc::ptr_eq(ours, theirs) => {}
            Some(ours)
                if theirs
                    .iter()
                    .all(|origin| ours.binary_search(origin).is_ok()) => {}
            Some(ours) => {
                let mut all: Vec<Origin> = ours.iter().chain(theirs.iter()).cloned().collect();
                all.sort();
                all.dedup();
                self.origins = Some(all.into());
            }
        }
    }

    /// Takes in the marks of a part of the value.
    pub(super) fn add_of_part(&mut self, part: &Marks) {
        let is_wholly_sensitive = self.is_wholly_sensitive;
        self.add(part);
        self.is_wholly_sensitive = is_wholly_sensitive;
    }

    /// These marks without their origins.
    pub(super) fn sensitivity(&self) -> Self {
        Self {
            origins: None,
            ..*self
        }
    }

    /// These marks without their sensitivity.
    pub fn provenance(&self) -> Self {
        Self {
            sensitive: false,
            is_wholly_sensitive: false,
            may_hide_secret: false,
            ..self.clone()
        }
    }

    /// These marks, once other evidence has borne out the origins of some kinds.
    pub fn confirmed(&self, kinds: &[Trust]) -> Self {
        let mut marks = self.sensitivity();
        for origin in self.origins() {
            let trust = if kinds.contains(&origin.trust) {
                Trust::Evidence
            } else {
                origin.trust
            };
            marks.add(
                &Origin {
                    trust,
                    ..origin.clone()
                }
                .into(),
            );
        }
        marks
    }

    /// Whether the value rests on anything less than evidence.
    pub fn is_assumed(&self) -> bool {
        self.origins()
            .iter()
            .any(|origin| origin.trust != Trust::Evidence)
    }
}

impl From<Origin> for Marks {
    fn from(origin: Origin) -> Self {
        Self {
            origins: Some(Arc::new([origin])),
            ..Self::default()
        }
    }
}
