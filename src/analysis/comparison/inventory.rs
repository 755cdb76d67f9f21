//! The objects of one deployment in one revision, with their values.

use std::collections::{BTreeMap, BTreeSet};

use crate::eval::{Cause, Digest, Marks, Value};
use crate::instance::ProviderUse;
use crate::model::{Address, Step, Symbol, SymbolKind};
use crate::syntax::Location;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ObjectKind {
    Resource,
    /// A call of a module that is not in the workspace, with all its objects.
    RemoteCall,
    /// A call whose objects are listed too. It only helps to pair those.
    LocalCall,
    Output,
    Provider,
    /// A block of a kind that is not modelled.
    Other,
}

/// One instance of a block, or all of them if its keys are unknown. It borrows nothing from its revision.
pub(super) struct Object {
    pub kind: ObjectKind,
    pub address: Address,
    /// The directory of the module that declares it.
    pub folder: String,
    pub at: Location,
    pub existence: Existence,
    pub settings: BTreeMap<String, Setting>,
    /// By the name that the block, or its module, has for each.
    pub providers: BTreeMap<String, ProviderUse>,
}

pub(super) struct Setting {
    pub value: Value,
    /// The argument, or the first block.
    pub at: Location,
    pub role: SettingRole,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SettingRole {
    Argument,
    Blocks,
    /// The value of an output that may be null, and then does not exist.
    NullableOutput,
    /// A provisioner, a connection or a part of `lifecycle`, which no plan shows.
    Behaviour,
}

/// The unknowns that decide whether an object exists.
#[derive(Clone, Default)]
pub(super) struct Existence {
    pub conditions: BTreeSet<Option<Digest>>,
    /// The innermost of them, with the code that reads it.
    pub doubt: Option<(Cause, Location)>,
    /// What its keys rest on.
    pub marks: Marks,
}

/// Code on which a plan would fail.
pub(super) struct Failure {
    pub address: Address,
    pub at: Location,
    pub message: String,
    /// The code that goes unseen because of it.
    pub hidden_code: String,
    /// False if the code belongs to an object that may not exist.
    pub is_certain: bool,
}

/// A validation, a precondition or a postcondition whose outcome is unknown.
pub(super) struct Check {
    pub address: Address,
    pub at: Location,
    pub condition: Value,
    pub existence: Existence,
}

#[derive(Default)]
pub(super) struct Inventory {
    pub objects: Vec<Object>,
    /// A listing for pairing keeps the root's outputs apart from the objects.
    pub outputs: Vec<Object>,
    /// The address, without keys, of each declaration that was looked at.
    pub declarations: BTreeSet<Address>,
    /// The module instances with data sources of their own, which the state lists too.
    pub data_holders: Vec<Address>,
    pub failures: Vec<Failure>,
    pub checks: Vec<Check>,
    /// Where a limit ended the listing.
    pub cut_off: Option<(Cause, Location)>,
}

impl Object {
    pub fn symbol(&self) -> Symbol<'_> {
        let symbol = self.address.0.last().and_then(Step::symbol);
        symbol.unwrap_or(Symbol::untyped(SymbolKind::Provider, ""))
    }

    /// What its keys and its values rest on.
    pub fn marks(&self) -> Marks {
        let mut marks = self.existence.marks.clone();
        for setting in self.settings.values() {
            marks.add(&setting.value.all_marks());
        }
        marks
    }
}

impl Existence {
    pub fn is_certain(&self) -> bool {
        self.conditions.is_empty()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.conditions == other.conditions && !self.conditions.contains(&None)
    }
}

pub(super) fn without_sensitivity(value: &Value) -> Value {
    let mut plain = value.with_parts(without_sensitivity);
    plain.marks = plain.marks.provenance();
    plain
}
