//! Why the instances of a block cannot be given keys.

use crate::eval::Cause;
use crate::model::{Address, Deployment, InstanceKey};
use crate::syntax::Node;

pub enum KeyProblem<'a> {
    /// The keys cannot be told, and no state tells them either.
    Unknown {
        cause: Cause,
        has_state: bool,
    },
    /// This condition of the count is sensitive.
    SensitiveCondition(Node<'a>),
    SensitiveKey,
    /// This state marks an attribute that holds the key as sensitive.
    SensitiveInState(String),
    /// The problem arises with the values of this `run` block.
    InTest(Node<'a>, Box<KeyProblem<'a>>),
    /// The count is more than `range` lists.
    CountTooLarge,
    /// The collection is a set in some instances of the module only.
    SometimesSet,
    /// What is counted is no collection, but this.
    NoCollection(&'static str),
    /// One instance has no usable key. The places are those that the collection comes from.
    Unusable {
        old: InstanceKey,
        fault: KeyFault,
        places: Vec<String>,
    },
    Duplicate {
        key: String,
        instances: [InstanceKey; 2],
    },
    /// A state cannot be read, for this reason.
    UnreadableState(String),
    /// A state holds an instance under the key that another one would get.
    StateCollision {
        state: String,
        old: InstanceKey,
        new: InstanceKey,
    },
    StateDisagrees {
        state: String,
        places: Vec<String>,
        difference: StateDifference,
    },
    /// A state holds an instance in a call that the source does not make.
    OnlyInState {
        state: String,
        address: Address,
    },
    /// Since the last commit, another element has come to this index. The places are those of the list.
    EditedList {
        index: InstanceKey,
        key: String,
        places: Vec<String>,
    },
    /// One instance needs two new keys.
    TwoKeys {
        old: InstanceKey,
        keys: [String; 2],
        parties: [Party<'a>; 2],
    },
    /// One new key is that of two instances.
    TwoSources {
        new: InstanceKey,
        olds: [InstanceKey; 2],
        parties: [Party<'a>; 2],
    },
    /// An address is both left and moved to.
    OldAndNew(Address),
    /// Scripts are wanted, and the deployments cannot be told.
    UnknownCallers,
}

pub enum KeyFault {
    Null,
    /// The key's code fails with this message.
    Fails(String),
    NotPrimitive,
}

/// How a state differs from the source.
pub enum StateDifference {
    Key {
        old: InstanceKey,
        held: String,
        given: String,
    },
    Order,
    Count {
        held: usize,
        given: usize,
    },
}

/// One side of a disagreement.
pub struct Party<'a> {
    pub deployment: Option<&'a Deployment<'a>>,
    /// Where its keys were read.
    pub places: Vec<String>,
    pub has_state: bool,
}

/// A result whose error, which is large and rare, is kept out of line.
pub(super) type Keyed<'a, T> = Result<T, Box<KeyProblem<'a>>>;

pub(super) fn unknown<'a>(cause: Cause) -> Box<KeyProblem<'a>> {
    Box::new(KeyProblem::Unknown {
        cause,
        has_state: false,
    })
}
