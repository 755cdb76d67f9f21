//! Sets up the evaluation of one deployment in each revision.

use std::rc::Rc;
use std::sync::Arc;

use super::affected::Affected;
use super::deployments::{Pair, Side};
use super::inventory::Inventory;
use super::replay::Replay;
use super::{Revisions, walk};
use crate::eval::Digests;
use crate::instance::{Evaluator, StoredObjects, Symbolic};
use crate::model::{Address, Assumption, Project, State};

/// Lists one deployment in both revisions.
pub(super) struct Lister<'l, 'o, 'n> {
    pub revisions: Revisions<'l, 'o, 'n>,
    pub pair: &'l Pair<'o, 'n>,
    pub affected: &'l Affected,
    pub takes_defaults: bool,
    /// Whether the objects are listed to be paired, and not for a proof.
    pub is_for_pairing: bool,
    pub state: Option<Arc<State>>,
    pub stored: StoredObjects,
}

impl<'l, 'o, 'n> Lister<'l, 'o, 'n> {
    pub fn new(
        revisions: Revisions<'l, 'o, 'n>,
        pair: &'l Pair<'o, 'n>,
        affected: &'l Affected,
    ) -> Self {
        let takes_defaults = revisions
            .new
            .settings
            .assumptions
            .contains(&Assumption::Defaults);
        Self {
            revisions,
            pair,
            affected,
            takes_defaults,
            is_for_pairing: false,
            state: None,
            stored: StoredObjects::default(),
        }
    }

    /// The old objects. Where they read one another, they read what the moves make of the other.
    pub fn old(&self, replay: &Arc<Replay>) -> Inventory {
        let replay = Arc::clone(replay);
        let symbolic = Symbolic {
            final_address: Box::new(move |address| replay.final_address(address)),
            state: self.state.clone(),
            ..self.symbolic()
        };
        self.list(self.revisions.old, self.pair.old, symbolic)
    }

    pub fn new_objects(&self) -> Inventory {
        self.list(self.revisions.new, self.pair.new, self.symbolic())
    }

    fn symbolic(&self) -> Symbolic {
        Symbolic {
            final_address: Box::new(Address::clone),
            changed_files: if self.is_for_pairing {
                Vec::new()
            } else {
                self.changed_files()
            },
            takes_defaults: self.takes_defaults,
            names_suffice: self.is_for_pairing,
            state: None,
            stored: Rc::clone(&self.stored),
            digests: Digests::default(),
        }
    }

    fn changed_files(&self) -> Vec<String> {
        let mut files = self.revisions.changed_data_files();
        if let Some(unit) = self.pair.new.and_then(|side| side.unit()) {
            files.extend(self.revisions.changed_var_files_of(unit));
        }
        files
    }

    fn list<'a>(
        &self,
        project: &'a Project<'a>,
        side: Option<Side<'a>>,
        symbolic: Symbolic,
    ) -> Inventory {
        let Some(Side { module, deployment }) = side else {
            return Inventory::default();
        };
        let evaluator = Evaluator::with_terms(project, symbolic);
        let instance = match deployment {
            Some(deployment) => evaluator.root(module, deployment),
            None => evaluator.generic(module),
        };
        walk::list(&evaluator, instance, self.affected, self.is_for_pairing)
    }
}
