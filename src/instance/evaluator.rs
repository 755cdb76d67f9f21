//! The instances of modules, each with the values worked out in it so far.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::expansion::Expansion;
use super::references::{Handle, InstanceScope};
use super::{Member, Symbolic};
use crate::eval::{self, Bindings, Budget, Cause, EvalResult, Marks, Value};
use crate::model::{
    Address, Deployment, InstanceKey, Module, Project, Root, Step, Symbol, TestRun,
};
use crate::syntax::Node;

/// One instance of a module in one deployment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instance(usize);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CallKey {
    /// `None` for a call without `count` or `for_each`.
    Known(Option<InstanceKey>),
    /// Stands for all the instances of a call whose keys cannot be told.
    Unknown(Cause),
    /// Stands for the instances that a call would have if its `count` or `for_each` had another value.
    Possible,
}

pub(super) enum Parent<'a> {
    /// Every variable is unknown, so what is known here holds for any inputs.
    Generic,
    Root(&'a Deployment<'a>),
    Call {
        caller: Instance,
        call: Symbol<'a>,
        key: CallKey,
        bindings: Bindings<'a>,
    },
}

/// A file's path, and an offset in it.
type Place<'a> = (&'a str, usize);

pub(super) struct Frame<'a> {
    pub module: &'a Module<'a>,
    pub parent: Parent<'a>,
    pub deployment: Option<&'a Deployment<'a>>,
    /// The folder of the module at the top of the calls.
    pub top: &'a str,
    /// What the instance's existence rests on.
    pub marks: Marks,
    /// `None` while a value is being worked out, to catch cycles.
    pub values: RefCell<FxHashMap<Symbol<'a>, Option<EvalResult>>>,
    pub children: RefCell<FxHashMap<(Symbol<'a>, CallKey), Instance>>,
    /// Any one key and element of each loop's collection, by the place of the loop.
    pub loops: RefCell<FxHashMap<Place<'a>, (Value, Value)>>,
    pub expansions: RefCell<FxHashMap<Symbol<'a>, Rc<Expansion<'a>>>>,
    pub providers: RefCell<FxHashMap<String, Value>>,
}

type Instances = Result<Rc<[Instance]>, Cause>;

/// Serves one analysis on one thread, so that its limits do not depend on the order of work.
pub struct Evaluator<'a> {
    pub(super) project: &'a Project<'a>,
    pub(super) budget: Budget,
    pub(super) symbolic: Option<Symbolic>,
    frames: RefCell<Vec<Rc<Frame<'a>>>>,
    pub(super) handles: RefCell<Vec<Rc<Handle<'a>>>>,
    generic: RefCell<FxHashMap<&'a str, Instance>>,
    instances: RefCell<FxHashMap<&'a str, Option<Instances>>>,
    /// Whether an attribute of a block with untold instances is a secret.
    pub(super) secrets: RefCell<FxHashMap<(Instance, Symbol<'a>, String), bool>>,

    pub(super) tested: RefCell<FxHashMap<&'a str, Vec<(TestRun<'a>, Instance)>>>,
}

impl<'a> Evaluator<'a> {
    pub const MAX_INSTANCES: usize = 100_000;

    pub fn new(project: &'a Project<'a>) -> Self {
        Self {
            project,
            budget: Budget::default(),
            symbolic: None,
            frames: RefCell::default(),
            handles: RefCell::default(),
            generic: RefCell::default(),
            instances: RefCell::default(),
            tested: RefCell::default(),
            secrets: RefCell::default(),
        }
    }

    /// An evaluator whose unknowns have terms.
    pub fn with_terms(project: &'a Project<'a>, symbolic: Symbolic) -> Self {
        Self {
            symbolic: Some(symbolic),
            ..Self::new(project)
        }
    }

    pub fn refill_budget(&self) {
        self.budget.refill();
    }

    pub(super) fn frame(&self, instance: Instance) -> Rc<Frame<'a>> {
        Rc::clone(&self.frames.borrow()[instance.0])
    }

    fn add(&self, module: &'a Module<'a>, parent: Parent<'a>, mut marks: Marks) -> Instance {
        let (deployment, top) = match &parent {
            Parent::Generic => (None, module.folder),
            Parent::Root(deployment) => (Some(*deployment), module.folder),
            Parent::Call { caller, .. } => {
                let caller = self.frame(*caller);
                marks.add(&caller.marks);
                (caller.deployment, caller.top)
            }
        };
        let (values, children, loops, expansions, providers) = Default::default();
        let mut frames = self.frames.borrow_mut();
        frames.push(Rc::new(Frame {
            module,
            parent,
            deployment,
            top,
            marks,
            values,
            children,
            loops,
            expansions,
            providers,
        }));
        Instance(frames.len() - 1)
    }

    /// The instance whose known values hold whatever the module is given.
    pub fn generic(&self, module: &'a Module<'a>) -> Instance {
        let known = self.generic.borrow().get(module.folder).copied();
        known.unwrap_or_else(|| {
            let instance = self.add(module, Parent::Generic, Marks::default());
            self.generic.borrow_mut().insert(module.folder, instance);
            instance
        })
    }

    /// The root module in one of its deployments.
    pub fn root(&self, module: &'a Module<'a>, deployment: &'a Deployment<'a>) -> Instance {
        self.add(module, Parent::Root(deployment), Marks::default())
    }

    /// The module that one instance of a call runs, if it is in the workspace.
    pub fn enter(
        &self,
        caller: Instance,
        call: Symbol<'a>,
        member: &Member<'a>,
    ) -> Option<Instance> {
        let callee = self.project.callee(self.module(caller), call)?;
        Some(self.child(
            caller,
            call,
            callee,
            CallKey::Known(member.key.clone()),
            &member.bindings,
        ))
    }

    /// Every instance of a module, in every deployment that reaches it.
    pub fn instances(&self, module: &'a Module<'a>) -> Result<Rc<[Instance]>, Cause> {
        if let Some(known) = self.instances.borrow().get(module.folder) {
            let cycle = || Cause::Unsupported("a cycle of module calls".to_owned());
            return known.clone().unwrap_or_else(|| Err(cycle()));
        }
        self.instances.borrow_mut().insert(module.folder, None);
        let found = self
            .budget
            .descend(|| self.find_instances(module))
            .and_then(|found| found);
        self.instances
            .borrow_mut()
            .insert(module.folder, Some(found.clone()));
        found
    }

    fn find_instances(&self, module: &'a Module<'a>) -> Result<Rc<[Instance]>, Cause> {
        let callers = self.project.callers(module);
        let deployments = self.project.root(module).into_iter().flat_map(Root::all);
        let mut found: Vec<Instance> = deployments.map(|it| self.root(module, it)).collect();
        if let Some(place) = callers.unreadable.first() {
            return Err(Cause::Unreadable(place.to_string()));
        }
        for call in &callers.calls {
            for &caller in self.instances(call.caller)?.iter() {
                let expansion = self.expansion(caller, call.symbol);
                let mut keys: Vec<CallKey> = expansion
                    .members
                    .iter()
                    .map(|it| CallKey::Known(it.key.clone()))
                    .collect();
                if let Some(cause) = &expansion.unknown {
                    keys.push(CallKey::Unknown(cause.clone()));
                } else if keys.is_empty() || expansion.marks.is_assumed() {
                    keys.push(CallKey::Possible);
                }
                let bindings = expansion
                    .members
                    .iter()
                    .map(|member| &member.bindings)
                    .chain([&expansion.any]);
                found.extend(
                    keys.into_iter()
                        .zip(bindings)
                        .map(|(key, it)| self.child(caller, call.symbol, module, key, it)),
                );
                if found.len() > Self::MAX_INSTANCES {
                    return Err(Cause::Limit(format!(
                        "{} instances of a module",
                        Self::MAX_INSTANCES
                    )));
                }
            }
        }
        Ok(found.into())
    }

    pub(super) fn child(
        &self,
        caller: Instance,
        call: Symbol<'a>,
        module: &'a Module<'a>,
        key: CallKey,
        bindings: &Bindings<'a>,
    ) -> Instance {
        let frame = self.frame(caller);
        if let Some(known) = frame.children.borrow().get(&(call, key.clone())) {
            return *known;
        }
        let marks = self.expansion(caller, call).marks.clone();
        let child = self.add(
            module,
            Parent::Call {
                caller,
                call,
                key: key.clone(),
                bindings: bindings.clone(),
            },
            marks,
        );
        frame.children.borrow_mut().insert((call, key), child);
        child
    }

    /// Evaluates any expression of an instance's module. A loop variable, `each` or `count` that
    /// `bindings` leaves out is unknown, with whatever type its collection gives it.
    pub fn evaluate<'n>(
        &self,
        instance: Instance,
        node: Node<'n>,
        bindings: &[(&'n str, Value)],
    ) -> EvalResult
    where
        'a: 'n,
    {
        eval::evaluate(
            node,
            &InstanceScope {
                evaluator: self,
                instance,
            },
            bindings,
        )
    }

    pub fn module(&self, instance: Instance) -> &'a Module<'a> {
        self.frame(instance).module
    }

    pub fn deployment(&self, instance: Instance) -> Option<&'a Deployment<'a>> {
        self.frame(instance).deployment
    }

    /// The directory that Terraform runs in. For any inputs it is known only in a module that nothing calls.
    pub fn working_directory(&self, instance: Instance) -> Option<&'a str> {
        let frame = self.frame(instance);
        if let Some(deployment) = frame.deployment {
            return Some(deployment.root);
        }
        let top = self.project.module(frame.top)?;
        let callers = self.project.callers(top);
        let may_be_called = !callers.calls.is_empty()
            || !callers.unreadable.is_empty()
            || self.project.has_unseen_caller(top);
        if may_be_called { None } else { Some(frame.top) }
    }

    /// What the existence of an instance rests on: the `count` and `for_each` of the calls above it.
    pub fn existence(&self, instance: Instance) -> Marks {
        self.frame(instance).marks.clone()
    }

    /// The instance that calls this one, with the call and the key.
    pub fn caller(&self, instance: Instance) -> Option<(Instance, Symbol<'a>, CallKey)> {
        match &self.frame(instance).parent {
            Parent::Call {
                caller, call, key, ..
            } => Some((*caller, *call, key.clone())),
            Parent::Generic | Parent::Root(_) => None,
        }
    }

    /// The address from the root, or the first key on the way that is not a real one.
    pub fn address(&self, instance: Instance) -> Result<Address, CallKey> {
        let calls =
            std::iter::successors(self.caller(instance), |(caller, ..)| self.caller(*caller));
        let calls: Vec<_> = calls.collect();
        if calls.iter().any(|(.., key)| *key == CallKey::Possible) {
            return Err(CallKey::Possible);
        }
        let steps = calls.into_iter().rev().map(|(_, call, key)| match key {
            CallKey::Known(key) => Ok(Step::new(call, key)),
            other => Err(other),
        });
        steps.collect::<Result<_, _>>().map(Address)
    }

    /// Whether an instance only stands for some that could exist with other values.
    pub fn is_hypothetical(&self, instance: Instance) -> bool {
        self.address(instance) == Err(CallKey::Possible)
    }
}
