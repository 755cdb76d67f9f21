//! What a comparison finds. It is plain data, and holds no sensitive value.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::eval::Cause;
use crate::model::Address;
use crate::syntax::{Location, SourceFile};

/// In order of weight, so that the greatest of several is the verdict of them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sameness {
    /// Only addresses change, whatever the unknowns are.
    Same,
    Undecided,
    /// Something else certainly changes.
    Differs,
}

/// In the order in which changes are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Destroy,
    Forget,
    Update,
    Create,
    Import,
    Undecided,
    Move,
}

#[derive(Clone, Debug, Default)]
pub struct Comparison {
    pub deployments: Vec<DeploymentComparison>,
}

#[derive(Clone, Debug)]
pub struct DeploymentComparison {
    pub root: String,
    pub name: String,
    pub changes: Vec<Change>,
    pub notes: Vec<Note>,
    /// The files of either revision that do not parse. With any, nothing is compared.
    pub unreadable: Vec<Unreadable>,
    /// The directories of the modules that it runs.
    pub modules: BTreeSet<String>,
}

#[derive(Clone, Debug)]
pub struct Unreadable {
    pub file: Arc<SourceFile>,
    pub is_in_base: bool,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub action: Action,
    /// False if the action happens only for some values of the unknowns.
    pub is_certain: bool,
    /// After the change, unless the object goes.
    pub address: Address,
    /// Before the change, if the object was there.
    pub old_address: Option<Address>,
    /// Such as `tags["Name"]`.
    pub argument: Option<String>,
    /// As code, where they are known and may be shown.
    pub old_value: Option<String>,
    pub new_value: Option<String>,
    /// The code that could not be decided.
    pub expression: Option<String>,
    pub at: Location,
    /// Whether `at` is a place in the base.
    pub is_in_base: bool,
    pub reason: String,
    /// The unknown that leaves it open.
    pub cause: Option<Cause>,
    /// Whether the new code certainly fails here, while the old code did not fail anywhere.
    pub breaks_the_plan: bool,
    /// What would settle it.
    pub remedy: Option<String>,
}

/// Something that a plan would not show.
#[derive(Clone, Debug)]
pub struct Note {
    pub kind: NoteKind,
    pub text: String,
    pub at: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoteKind {
    /// A wait is lost, a data source is delayed, or a cycle is closed.
    Order,
    Other,
}

impl Sameness {
    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Undecided => "undecided",
            Self::Differs => "differs",
        }
    }
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Destroy => "destroy",
            Self::Forget => "forget",
            Self::Update => "update",
            Self::Create => "create",
            Self::Import => "import",
            Self::Undecided => "undecided",
            Self::Move => "move",
        }
    }
}

impl Comparison {
    pub fn sameness(&self) -> Sameness {
        self.deployments
            .iter()
            .map(DeploymentComparison::sameness)
            .max()
            .unwrap_or(Sameness::Same)
    }

    /// Each file that does not parse, once.
    pub fn unreadable(&self) -> Vec<&Unreadable> {
        let mut all: Vec<&Unreadable> = self
            .deployments
            .iter()
            .flat_map(|deployment| &deployment.unreadable)
            .collect();
        all.sort_by_key(|found| (found.file.path(), found.is_in_base));
        all.dedup_by_key(|found| found.file.path());
        all
    }
}

impl DeploymentComparison {
    pub(super) fn new(root: &str, name: &str) -> Self {
        Self {
            root: root.to_owned(),
            name: name.to_owned(),
            changes: Vec::new(),
            notes: Vec::new(),
            unreadable: Vec::new(),
            modules: BTreeSet::new(),
        }
    }

    pub fn sameness(&self) -> Sameness {
        let least = if self.unreadable.is_empty() {
            Sameness::Same
        } else {
            Sameness::Undecided
        };
        self.changes
            .iter()
            .map(Change::sameness)
            .fold(least, Sameness::max)
    }

    /// Takes on what another engine's reading of the same deployment adds.
    pub(super) fn add(&mut self, other: Self) {
        let known: BTreeSet<_> = self
            .changes
            .iter()
            .map(|change| {
                (
                    change.action,
                    change.address.clone(),
                    change.argument.clone(),
                )
            })
            .collect();
        for change in other.changes {
            if !known.contains(&(
                change.action,
                change.address.clone(),
                change.argument.clone(),
            )) {
                self.changes.push(change);
            }
        }
        for note in other.notes {
            if self.notes.iter().all(|own| own.text != note.text) {
                self.notes.push(note);
            }
        }
        self.changes.sort_by_key(|change| change.action);
        self.unreadable.extend(other.unreadable);
        self.modules.extend(other.modules);
    }
}

impl Change {
    pub fn new(action: Action, address: Address, at: Location, reason: impl Into<String>) -> Self {
        Self {
            action,
            is_certain: true,
            address,
            old_address: None,
            argument: None,
            old_value: None,
            new_value: None,
            expression: None,
            at,
            is_in_base: false,
            reason: reason.into(),
            cause: None,
            breaks_the_plan: false,
            remedy: None,
        }
    }

    /// Whether its action and its values say all that its reason does.
    pub fn is_self_evident(&self) -> bool {
        matches!(self.reason.as_str(), VALUE_CHANGES | IS_NEW | IS_MOVED)
    }

    pub fn sameness(&self) -> Sameness {
        match self.action {
            Action::Move => Sameness::Same,
            Action::Undecided => Sameness::Undecided,
            _ if self.is_certain => Sameness::Differs,
            _ => Sameness::Undecided,
        }
    }
}

impl Note {
    pub(super) fn new(kind: NoteKind, text: String, at: Option<Location>) -> Self {
        Self { kind, text, at }
    }
}

/// The reasons that say no more than their action does.
pub(super) const VALUE_CHANGES: &str = "its value changes";
pub(super) const IS_NEW: &str = "it is new";
pub(super) const IS_MOVED: &str = "it gets a new address";
