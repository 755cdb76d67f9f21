//! The values that a module gets from its root without a variable. A caller that is not seen may give others.

use std::fmt::Display;
use std::iter;

use super::{Evaluator, Instance};
use crate::eval::{Marks, Origin, Trust};
use crate::model::Assumption;
use crate::syntax::{Kind, Node};

impl Evaluator<'_> {
    /// What a value rests on that a module's caller decides.
    pub(super) fn marks_of_caller(
        &self,
        instance: Instance,
        subject: impl Display,
        code: Node<'_>,
    ) -> Marks {
        let frame = self.frame(instance);
        if frame.deployment.is_none() || self.project.unseen_caller(frame.module).is_none() {
            return Marks::default();
        }
        Marks::from(Origin {
            place: code.location().to_string(),
            subject: subject.to_string(),
            trust: Trust::Callers,
        })
    }

    /// The text of `path.module` depends on the root. A file that it leads to does not.
    pub(super) fn marks_of_path(&self, instance: Instance, path: Node<'_>) -> Marks {
        let mut calls = path.ancestors().filter(|node| node.kind() == Kind::Call);
        if calls.any(|call| call.name().contains("file")) {
            return Marks::default();
        }
        self.marks_of_caller(instance, "path.module", path)
    }

    /// Whether a module, or one on the way down to it, may have a caller that is not seen.
    pub(super) fn may_have_other_root(&self, instance: Instance) -> bool {
        let mut chain = iter::successors(Some(instance), |inner| Some(self.caller(*inner)?.0));
        self.symbolic.is_none()
            && !self
                .project
                .settings
                .assumptions
                .contains(&Assumption::Callers)
            && chain.any(|outer| self.project.unseen_caller(self.module(outer)).is_some())
    }
}
