//! What an analysis produces. All of it is plain data, against one snapshot of the files.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;

use super::codes::RefusalCode;
use super::state::StateChange;
use crate::analysis::comparison::NewAddress;
use crate::eval::Cause;
use crate::model::Assumption;
use crate::syntax::{Location, Node, Span};

#[derive(Clone, Debug)]
pub struct Finding {
    pub codemod: String,
    pub rule: String,
    pub at: Location,
    pub message: String,
    /// Findings that can only be fixed together share one fix.
    pub outcome: Result<Arc<Fix>, Refusal>,
}

#[derive(Clone, Debug, Default)]
pub struct Fix {
    /// Sorted, and without overlaps.
    pub edits: Vec<Edit>,
    /// Blocks for the end of a file, which may be new: its path, and their text.
    pub additions: Vec<(String, String)>,
    pub state: Vec<StateChange>,
    /// The blocks that get another address, with or without a state to move.
    pub new_addresses: Vec<NewAddress>,
    pub assumptions: BTreeSet<Assumed>,
    /// The places that the keys came from.
    pub evidence: BTreeSet<String>,
    pub notes: BTreeSet<String>,
    pub reads: BTreeSet<Claim>,
    pub writes: BTreeSet<Claim>,
    /// It claims that a plan shows nothing but moves and imports, and is held to that.
    pub keeps_the_plan: bool,
}

#[derive(Clone, Debug)]
pub struct Edit {
    pub at: Location,
    pub text: String,
}

/// Something that a fix needs and the files cannot prove.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Assumed {
    pub assumption: Assumption,
    pub reason: String,
}

/// A name in a module. Two fixes cannot share a pass if one writes a name that the other reads or writes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Claim {
    pub folder: String,
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub code: RefusalCode,
    pub reason: String,
    /// The next step, as a command where there is one.
    pub remedy: String,
    /// The places in the way, each with a label.
    pub blockers: Vec<(Location, String)>,
    /// The fix that only waits for an assumption.
    pub ready: Option<Arc<Fix>>,
}

impl Fix {
    /// Every file that the fix changes or creates.
    pub fn paths(&self) -> BTreeSet<&str> {
        let edited = self.edits.iter().map(|edit| edit.at.path());
        let added = self.additions.iter().map(|(path, _)| path.as_str());
        edited
            .chain(added)
            .chain(self.state.iter().map(|change| change.path.as_str()))
            .collect()
    }

    /// One fix that does all that several do. They must not overlap.
    pub fn union<'f>(fixes: impl IntoIterator<Item = &'f Fix>) -> Self {
        let mut all = Self::default();
        for fix in fixes {
            let Self {
                edits,
                additions,
                state,
                new_addresses,
                assumptions,
                evidence,
                notes,
                reads,
                writes,
                keeps_the_plan,
            } = fix.clone();
            all.keeps_the_plan |= keeps_the_plan;
            all.edits.extend(edits);
            all.additions.extend(additions);
            all.state.extend(state);
            all.new_addresses.extend(new_addresses);
            all.assumptions.extend(assumptions);
            all.evidence.extend(evidence);
            all.notes.extend(notes);
            all.reads.extend(reads);
            all.writes.extend(writes);
        }
        all.edits
            .sort_by(|a, b| (a.at.path(), a.span()).cmp(&(b.at.path(), b.span())));
        all
    }

    /// Whether two findings, such as those of coupled blocks, have come to the same fix.
    pub fn has_edits_of(&self, other: &Fix) -> bool {
        fn key(edit: &Edit) -> (&str, Span, &str) {
            (edit.at.path(), edit.span(), &edit.text)
        }
        self.edits.iter().map(key).eq(other.edits.iter().map(key))
    }

    /// `keys from env/dev.tfvars:4 and env/prod.tfvars:4`
    pub fn evidence_line(&self) -> Option<String> {
        (!self.evidence.is_empty()).then(|| format!("keys from {}", list(&self.evidence, "and")))
    }
}

impl Edit {
    pub fn span(&self) -> Span {
        self.at.span
    }
}

impl Refusal {
    pub fn new(code: RefusalCode, reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            code,
            reason: reason.into(),
            remedy: remedy.into(),
            blockers: Vec::new(),
            ready: None,
        }
    }

    pub fn at(self, node: Node<'_>, label: impl Into<String>) -> Self {
        self.located(node.location(), label)
    }

    pub fn located(mut self, place: Location, label: impl Into<String>) -> Self {
        self.blockers.push((place, label.into()));
        self
    }

    /// The keys of some instances cannot be told.
    pub fn unknown_keys(cause: &Cause) -> Self {
        const FROM_STATE: &str =
            "read the keys from the state: terraform state pull | tfrefit fix --state -";
        let no_values = |reason, remedy: &str| Self::new(RefusalCode::NoValues, reason, remedy);
        match cause {
            Cause::NoValue(name) => no_values(
                format!("nothing here gives {name} a value"),
                &format!("pass it with --var or --var-file, or {FROM_STATE}"),
            ),
            Cause::Workspace => no_values(
                "the keys depend on terraform.workspace, and no workspace is named".to_owned(),
                "name each one with --workspace NAME, or in a deployment block of .tfrefit.hcl",
            ),
            Cause::Outside(source) => no_values(
                format!("the keys come from {source}, which only a plan reads"),
                FROM_STATE,
            ),
            Cause::Unsupported(what) => no_values(
                format!("the keys depend on {what}, which cannot be evaluated here"),
                FROM_STATE,
            ),
            Cause::Limit(limit) => Self::new(
                RefusalCode::LimitReached,
                format!("finding the keys takes more than {limit}"),
                FROM_STATE,
            ),
            Cause::Unreadable(place) => Self::new(
                RefusalCode::UnreadableFile,
                format!("the keys may depend on {place}, which cannot be parsed or followed"),
                "repair that file, and run again",
            ),
            Cause::Apply(source) => Self::new(
                RefusalCode::UnknownKey,
                format!("the keys depend on {source}, which may be known only after apply"),
                "choose keys that the configuration states: tfrefit rekey ADDRESS --key EXPR",
            ),
        }
    }
}

/// `a`, `a or b`, `a, b or c`.
pub fn or_list(items: impl IntoIterator<Item = impl Display>) -> String {
    list(items, "or")
}

/// `a`, `a and b`, `a, b and c`.
pub fn and_list(items: impl IntoIterator<Item = impl Display>) -> String {
    list(items, "and")
}

fn list(items: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    const SHOWN: usize = 6;
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > SHOWN {
        let hidden = items.drain(SHOWN - 1..).count();
        items.push(format!("{hidden} more"));
    }
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => {
            format!("{} {conjunction} {last}", others.join(", "))
        }
        _ => items.concat(),
    }
}

/// ``; did you mean `x`?`` with the nearest of the known names, or nothing if none is near.
pub fn suggest(wrong: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let distance = |name: &str| {
        let is_part = wrong.len() >= 4 && name.contains(wrong);
        strsim::damerau_levenshtein(wrong, name).min(if is_part { 2 } else { usize::MAX })
    };
    let mut near: Vec<(usize, String)> = known
        .into_iter()
        .map(|name| (distance(name.as_ref()), name.as_ref().to_owned()))
        .collect();
    near.retain(|(distance, _)| *distance <= (wrong.len() / 3).clamp(2, 6));
    near.sort();
    near.dedup();
    let Some(&(best, _)) = near.first() else {
        return String::new();
    };
    let nearest = near
        .iter()
        .filter(|(distance, _)| *distance == best)
        .take(3);
    format!(
        "; did you mean {}?",
        or_list(nearest.map(|(_, name)| format!("`{name}`")))
    )
}

/// An analysis gives this place when code that is not understood may use a name there.
impl From<Location> for Refusal {
    fn from(place: Location) -> Self {
        let path = place.path();
        let (reason, remedy) = match place.file.error() {
            _ if place.file.is_encrypted() => (
                format!("{path} is encrypted, and may refer to this"),
                "decrypt that file, and run again",
            ),
            Some(_) => (
                format!("{path} cannot be parsed, and may refer to this"),
                "repair that file, and run again",
            ),
            None => (
                format!("{place} may refer to this, in code that a fix cannot follow"),
                "make this change by hand, or take that code out until it is made",
            ),
        };
        Self::new(RefusalCode::UnreadableFile, reason, remedy).located(place, "mentioned here")
    }
}
