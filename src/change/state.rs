//! Changes to the state: recording them on a fix, choosing their file, and writing them out.

use std::collections::BTreeMap;
use std::iter;

use super::codes::RefusalCode;
use super::draft::Draft;
use super::finding::Refusal;
use super::moves::{MoveFaultKind, conflicts};
use super::script;
use crate::analysis::comparison::NewAddress;
use crate::analysis::{Context, DeployedModule, keys};
use crate::model::{
    self, Address, Deployment, Feature, Module, Move, MoveStyle, Step, Symbol, Unit, path,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StateEffect {
    Move {
        from: Address,
        to: Address,
    },
    /// `id` is code, and so is `provider`, such as `aws.east`.
    Import {
        to: Address,
        id: String,
        provider: Option<String>,
    },
    /// Leaves the object in place and stops managing it.
    Forget {
        from: Address,
    },
}

#[derive(Clone, Debug)]
pub struct StateChange {
    /// The file that it is written to.
    pub path: String,
    /// The folder of the module that the addresses are relative to.
    pub folder: String,
    pub effect: StateEffect,
    /// Set if it is a line of a script: the deployment's name, and its workspace where that is known.
    pub script_for: Option<(String, Option<String>)>,
}

#[derive(Clone)]
pub(super) struct Pending<'a> {
    module: &'a Module<'a>,
    effect: StateEffect,
    /// Set if the effect holds for one deployment only.
    deployment: Option<&'a Deployment<'a>>,
}

impl StateChange {
    /// What a new file needs ahead of this.
    pub(super) fn preamble(&self) -> Option<String> {
        self.script_for
            .as_ref()
            .map(|(name, workspace)| script::preamble(name, workspace.as_deref()))
    }

    /// The block, or the line of the script.
    pub fn text(&self) -> String {
        match &self.effect {
            StateEffect::Move { from, to } if self.script_for.is_some() => {
                model::script::line(from, to)
            }
            StateEffect::Move { from, to } => {
                format!("moved {{\n  from = {from}\n  to   = {to}\n}}")
            }
            StateEffect::Import { to, id, provider } => {
                let provider = provider
                    .as_ref()
                    .map(|provider| format!("  provider = {provider}\n"))
                    .unwrap_or_default();
                format!("import {{\n{provider}  to = {to}\n  id = {id}\n}}")
            }
            StateEffect::Forget { from } => {
                format!(
                    "removed {{\n  from = {from}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}"
                )
            }
        }
    }
}

impl<'a> Draft<'a> {
    /// Tells the comparison which block a declaration ends up in. It cannot see that for a data source.
    pub fn gives_address(&mut self, module: &Module<'_>, block: Symbol<'_>, to: Address) {
        self.fix.new_addresses.push(NewAddress {
            folder: module.folder.to_owned(),
            from: Step::new(block, None),
            to,
        });
    }

    /// Records an effect on every instance of a module, with addresses relative to it.
    pub fn affects_state(&mut self, module: &'a Module<'a>, effect: StateEffect) {
        self.pending.push(Pending {
            module,
            effect,
            deployment: None,
        });
    }

    pub fn moves(&mut self, module: &'a Module<'a>, from: Address, to: Address) {
        self.affects_state(module, StateEffect::Move { from, to });
    }

    /// Records a move in one deployment's script, with addresses from its root.
    pub fn moves_in(&mut self, deployment: &'a Deployment<'a>, from: Address, to: Address) {
        let pending = |module| Pending {
            module,
            effect: StateEffect::Move { from, to },
            deployment: Some(deployment),
        };
        self.pending
            .extend(self.project.module(deployment.root).map(pending));
    }

    /// Takes on the assumption that moving a module's objects with scripts needs.
    pub fn scripts_reach_all_callers(&mut self, module: &'a Module<'a>) {
        self.assume_callers(
            module,
            "scripts reach only the states of callers that are seen, and this is",
        );
    }

    pub(super) fn settle_state(&mut self, cx: &Context<'a>) -> Result<(), Refusal> {
        let is_scripted = self.project.settings.moves == MoveStyle::Script;
        let mut blocks: BTreeMap<&str, (&'a Module<'a>, Vec<StateEffect>)> = BTreeMap::new();
        for Pending {
            module,
            effect,
            deployment,
        } in std::mem::take(&mut self.pending)
        {
            if matches!(effect, StateEffect::Move { .. }) {
                self.check_no_unit_targets(module)?;
            }
            match (effect, deployment) {
                (effect, Some(deployment)) => self.add_line(deployment, effect),
                (StateEffect::Move { from, to }, None) if is_scripted => {
                    self.script_everywhere(cx, module, &from, &to)?
                }
                (effect, None) => blocks
                    .entry(module.folder)
                    .or_insert((module, Vec::new()))
                    .1
                    .push(effect),
            }
        }
        blocks
            .into_values()
            .try_for_each(|(module, effects)| self.add_blocks(module, effects))?;
        self.read_calls_on_the_way();
        Ok(())
    }

    /// The engine stops at a move that its targets leave out.
    fn check_no_unit_targets(&self, module: &'a Module<'a>) -> Result<(), Refusal> {
        let callers = self
            .project
            .ancestry(module)
            .into_iter()
            .map(|(caller, _)| caller);
        let roots = callers
            .chain([module])
            .filter_map(|outer| self.project.root(outer));
        let mut units = roots
            .flat_map(|root| &root.deployments)
            .filter_map(Deployment::unit);
        let Some(flags) = units.find_map(Unit::targeting) else {
            return Ok(());
        };
        let reason =
            "a Terragrunt unit plans only a part of the module, and a move may fall outside it";
        Err(Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "take that flag out until the move is applied",
        )
        .located(flags, "passed here"))
    }

    /// An address that goes through a module call is right only while that call keeps its name and keys.
    fn read_calls_on_the_way(&mut self) {
        let mut calls = BTreeMap::new();
        for StateChange { folder, effect, .. } in &self.fix.state {
            let (StateEffect::Move { from: address, .. }
            | StateEffect::Import { to: address, .. }
            | StateEffect::Forget { from: address }) = effect;
            let mut holder = self.project.module(folder);
            for step in address.0.split_last().map_or(&[][..], |(_, way)| way) {
                let Some((module, call)) =
                    holder.and_then(|it| Some((it, it.resolve(step.symbol()?)?)))
                else {
                    break;
                };
                calls.insert((module.folder, call), module);
                holder = self.project.callee(module, call);
            }
        }
        calls
            .into_iter()
            .for_each(|((_, call), module)| self.reads(module, call));
    }

    fn add_line(&mut self, deployment: &Deployment<'a>, effect: StateEffect) {
        let path = model::script::path(deployment);
        let script_for = Some((deployment.name.clone(), deployment.workspace.clone()));
        self.fix.state.push(StateChange {
            path,
            folder: deployment.root.to_owned(),
            effect,
            script_for,
        });
    }

    fn script_everywhere(
        &mut self,
        cx: &Context<'a>,
        module: &'a Module<'a>,
        from: &Address,
        to: &Address,
    ) -> Result<(), Refusal> {
        self.scripts_reach_all_callers(module);
        // The lines name every call on the way, and would miss one that an earlier line has moved.
        for (caller, call) in self.project.ancestry(module) {
            self.reads(caller, call);
        }
        let deployed = cx
            .deployed(module)
            .map_err(|cause| Refusal::unknown_keys(&cause))?;
        for DeployedModule {
            deployment,
            address,
            ..
        } in self.rely_on(deployed)
        {
            // A script runs before the plan, so the state may not have applied the moves of the calls on the way.
            let block = from.without_last_key();
            let earlier =
                keys::earlier_addresses(self.project, deployment.root, &address.join(&block));
            let calls = earlier
                .iter()
                .filter_map(|own| own.0.strip_suffix(&block.0[..]));
            for call in iter::once(&address.0[..]).chain(calls) {
                let call = Address(call.to_vec());
                let (from, to) = (call.join(from), call.join(to));
                self.add_line(deployment, StateEffect::Move { from, to });
            }
        }
        Ok(())
    }

    fn add_blocks(
        &mut self,
        module: &'a Module<'a>,
        effects: Vec<StateEffect>,
    ) -> Result<(), Refusal> {
        let mut checked = Vec::new();
        for effect in &effects {
            let (feature, name) = match effect {
                StateEffect::Move { .. } => (Feature::MOVED, "moved.tf"),
                StateEffect::Import { .. } => (Feature::IMPORT, "imports.tf"),
                StateEffect::Forget { .. } => (Feature::REMOVED, "removed.tf"),
            };
            let path = self
                .inline_path(module)
                .unwrap_or_else(|| self.file_for_blocks(module, name));
            if !checked.contains(&name) {
                checked.push(name);
                self.requires(module, &feature)
                    .map_err(|refusal| match effect {
                        StateEffect::Move { .. } => Refusal {
                            remedy: format!("{}, or pass --moves script", refusal.remedy),
                            ..refusal
                        },
                        _ => refusal,
                    })?;
                let broken = module.files.iter().find_map(|file| {
                    file.error()
                        .filter(|_| file.path() == path)
                        .map(|it| file.locate(it.span))
                });
                broken.map_or(Ok(()), |place| Err(Refusal::from(place)))?;
            }
            let twin = module.twin_of(&path).map(|twin| twin.path().to_owned());
            for path in [Some(path), twin].into_iter().flatten() {
                self.fix.state.push(StateChange {
                    path,
                    folder: module.folder.to_owned(),
                    effect: effect.clone(),
                    script_for: None,
                });
            }
        }
        check_against_history(module, &effects)
    }

    /// A unit's own `moved.tf` is copied over its module's, so the module then needs another name.
    fn file_for_blocks(&self, module: &Module<'_>, name: &str) -> String {
        let usual = path::child(module.folder, name);
        if self.project.replacement_of(&usual).is_none() {
            return usual;
        }
        path::child(module.folder, &format!("module_{name}"))
    }

    /// The finding's own file, if state blocks are wanted there and both engines would read them.
    fn inline_path(&self, module: &Module<'a>) -> Option<String> {
        let file = self.at.path();
        let fits = file.ends_with(".tf")
            && !model::is_override(file)
            && path::folder(file) == module.folder;
        (self.project.settings.moves == MoveStyle::Inline && fits).then(|| file.to_owned())
    }
}

/// Refuses new moves that clash with the module's earlier ones, or with one another.
fn check_against_history(module: &Module<'_>, effects: &[StateEffect]) -> Result<(), Refusal> {
    let new = effects.iter().filter_map(|effect| match effect {
        StateEffect::Move { from, to } => Some(Move {
            from: from.clone(),
            to: to.clone(),
            block: None,
        }),
        _ => None,
    });
    let new: Vec<Move<'_>> = new.collect();
    let mut moves = Move::linked_to(module, &new);
    let first_new = moves.len();
    moves.extend(new);
    let Some(fault) = conflicts(&moves)
        .into_iter()
        .find(|fault| fault.index >= first_new)
    else {
        return Ok(());
    };
    let refusal = match fault.kind {
        MoveFaultKind::Cycle => Refusal::new(RefusalCode::Cycle, fault.message, ""),
        _ => Refusal::new(RefusalCode::NameTaken, fault.message, ""),
    };
    let own = &moves[fault.index];
    let or_chain = match fault.other {
        Some(other) if moves[other].to == own.to => format!(", or make it lead to {}", own.from),
        _ => String::new(),
    };
    Err(match fault.other.and_then(|other| moves[other].block) {
        Some(block) => Refusal {
            remedy: format!("remove the earlier move once every state has applied it{or_chain}"),
            ..refusal
        }
        .at(block, "earlier move"),
        None => Refusal {
            remedy: "choose addresses that are not in use".to_owned(),
            ..refusal
        },
    })
}
