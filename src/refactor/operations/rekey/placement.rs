//! Puts the moves in the block's module where all its instances agree, and else in the callers.

use std::collections::BTreeMap;

use super::plan::Plan;
use super::witness::Witness;
use crate::analysis::Context;
use crate::change::{Draft, Refusal, RefusalCode, or_list};
use crate::instance::{CallKey, Instance};
use crate::model::{Address, Assumption, DeploymentKind, InstanceKey, MoveStyle, Step, Symbol};
use crate::syntax::quote;

/// A witness, seen from its own module instance or from one of those that call it.
#[derive(Clone)]
struct View<'w> {
    witness: &'w Witness,
    from: Instance,
    /// The module calls from there down to the block.
    way: Address,
}

/// From an old address to the new key, with the witness that asks for it. No key stands for the
/// instance from before `count` was added.
type Moves<'w> = BTreeMap<(Address, Option<InstanceKey>), (InstanceKey, &'w Witness)>;

pub fn place<'a>(cx: &Context<'a>, draft: &mut Draft<'a>, plan: &Plan<'a>) -> Result<(), Refusal> {
    // Where there are no instances, moves are not needed. They are still written if they come for free.
    let is_free = |it: &&Witness| {
        it.dormant
            .as_ref()
            .is_none_or(|off| it.keys.is_ok() && (!it.marks.is_assumed() || off.is_assumed()))
    };
    let placer = Placer {
        cx,
        symbol: plan.symbol,
    };
    let mut trial = Draft::new(cx.project, draft.at.clone());
    let takes_dormant = plan
        .witnesses
        .iter()
        .any(|witness| witness.dormant.is_some())
        && placer
            .place_all(&mut trial, plan, &|witness| is_free(&witness))
            .is_ok();
    placer.place_all(draft, plan, &|witness| {
        witness.dormant.is_none() || takes_dormant && is_free(&witness)
    })
}

struct Placer<'p, 'a> {
    cx: &'p Context<'a>,
    symbol: Symbol<'a>,
}

impl<'a> Placer<'_, 'a> {
    fn place_all(
        &self,
        draft: &mut Draft<'a>,
        plan: &Plan<'a>,
        counts: &dyn Fn(&Witness) -> bool,
    ) -> Result<(), Refusal> {
        let (counted, left_out): (Vec<&Witness>, Vec<&Witness>) =
            plan.witnesses.iter().partition(|it| counts(it));
        left_out
            .iter()
            .filter_map(|witness| witness.dormant.as_ref())
            .for_each(|marks| draft.relies_on(marks));
        for witness in &counted {
            draft.relies_on(&witness.marks);
            witness.places().for_each(|place| draft.cites(place));
            if let Some(state) = witness
                .state
                .as_ref()
                .filter(|_| witness.marks.origins().is_empty())
            {
                draft.note(format!("keys were read from attributes in {state}, which a provider may have normalised: run `tfrefit verify`"));
            }
        }
        if counted
            .iter()
            .all(|witness| witness.places().next().is_none())
        {
            draft.cites(plan.domain.node.location().to_string());
        }
        let views = counted.into_iter().map(|witness| View {
            witness,
            from: witness.instance,
            way: Address::default(),
        });
        match self.cx.project.settings.moves {
            _ if !self.symbol.kind.has_state() => Ok(()),
            MoveStyle::Script => self.script(draft, views.collect()),
            _ => self.settle(draft, views.collect()),
        }
    }

    /// All the views are from instances of one module.
    fn settle(&self, draft: &mut Draft<'a>, views: Vec<View<'_>>) -> Result<(), Refusal> {
        let Some(module) = views
            .first()
            .map(|view| self.cx.evaluator.module(view.from))
        else {
            return Ok(());
        };
        let disagreement = match self.merge(&views) {
            Ok(moves) => {
                self.addresses(moves)?
                    .into_iter()
                    .for_each(|(from, to)| draft.moves(module, from, to));
                return Ok(());
            }
            Err(refusal) => refusal,
        };
        let mut callers: BTreeMap<&str, Vec<View<'_>>> = BTreeMap::new();
        for view in views {
            self.cx
                .evaluator
                .caller(view.from)
                .ok_or_else(|| disagreement.clone())?;
            if let Some(outer) = self.lift(draft, view)? {
                callers
                    .entry(self.cx.evaluator.module(outer.from).folder)
                    .or_default()
                    .push(outer);
            }
        }
        callers
            .into_values()
            .try_for_each(|views| self.settle(draft, views))
    }

    /// The same witness from its caller, unless the call has no instance for it.
    fn lift<'w>(&self, draft: &mut Draft<'a>, view: View<'w>) -> Result<Option<View<'w>>, Refusal> {
        draft.relies_on(&self.cx.evaluator.existence(view.from));
        match self.cx.evaluator.caller(view.from) {
            Some((from, call, CallKey::Known(key))) => Ok(Some(View {
                from,
                way: Address::of(call, key).join(&view.way),
                ..view
            })),
            Some((.., CallKey::Unknown(cause))) => Err(Refusal::unknown_keys(&cause)),
            Some((.., CallKey::Possible)) | None => Ok(None),
        }
    }

    fn script(&self, draft: &mut Draft<'a>, views: Vec<View<'_>>) -> Result<(), Refusal> {
        if self.cx.project.is_published(self.cx.module) {
            draft.assume(Assumption::Callers,
                "scripts reach only the states of callers in this workspace, and the module is published",
            );
        }
        let mut deployments = BTreeMap::new();
        for view in views {
            let unseen = || {
                Refusal::new(
                    RefusalCode::NoValues,
                    "the module's callers cannot be told, so its states cannot be either",
                    "write `moved` blocks instead",
                )
            };
            let deployment = self.cx.evaluator.deployment(view.from).ok_or_else(unseen)?;
            let mut view = Some(view);
            while let Some(inner) = view.take_if(|it| self.cx.evaluator.caller(it.from).is_some()) {
                view = self.lift(draft, inner)?;
            }
            deployments
                .entry((deployment.root, &deployment.name))
                .or_insert((deployment, Vec::new()))
                .1
                .extend(view);
        }
        for (deployment, views) in deployments.into_values() {
            self.addresses(self.merge(&views)?)?
                .into_iter()
                .for_each(|(from, to)| draft.moves_in(deployment, from, to));
        }
        Ok(())
    }

    fn merge<'w>(&self, views: &[View<'w>]) -> Result<Moves<'w>, Refusal> {
        let mut moves = Moves::new();
        let mut sources = BTreeMap::new();
        for View { witness, way, .. } in views {
            for (old, key) in witness.keys.iter().flatten() {
                let new = InstanceKey::Key(key.clone());
                let (first, other) = moves
                    .entry((way.clone(), Some(old.clone())))
                    .or_insert((new.clone(), witness))
                    .clone();
                if first != new {
                    let clash = format!(
                        "{}{old} would need two keys: {} gives {}, and {} gives {}",
                        self.symbol,
                        self.name(other),
                        key_text(&first),
                        self.name(witness),
                        quote(key)
                    );
                    return Err(self.disagreement(clash, [other, witness]));
                }
                let (first, other) = *sources.entry((way, key)).or_insert((old, *witness));
                if first != old {
                    let clash = format!(
                        "{}{new} would come from {first} in {}, and from {old} in {}",
                        self.symbol,
                        self.name(other),
                        self.name(witness)
                    );
                    return Err(self.disagreement(clash, [other, witness]));
                }
            }
            if witness.predates_count {
                moves.insert((way.clone(), None), (InstanceKey::Index(0), witness));
            }
        }
        Ok(moves)
    }

    fn addresses(&self, moves: Moves<'_>) -> Result<Vec<(Address, Address)>, Refusal> {
        let at = |way: &Address, key: Option<&InstanceKey>| {
            way.join(&Address(vec![Step::new(self.symbol, key.cloned())]))
        };
        let changed = moves
            .iter()
            .filter(|((_, old), (new, _))| old.as_ref() != Some(new));
        let pair = |((way, old), (new, _)): (
            &(Address, Option<InstanceKey>),
            &(InstanceKey, &Witness),
        )| {
            if old.is_some() && moves.contains_key(&(way.clone(), Some(new.clone()))) {
                let reason = format!(
                    "{} is both an old and a new address, and Terraform would move it on",
                    at(way, Some(new))
                );
                return Err(Refusal::new(
                    RefusalCode::NameTaken,
                    reason,
                    "choose keys that differ from the old ones, for example with a prefix",
                ));
            }
            Ok((at(way, old.as_ref()), at(way, Some(new))))
        };
        changed.map(pair).collect()
    }

    fn name(&self, witness: &Witness) -> String {
        let deployment = self
            .cx
            .evaluator
            .deployment(witness.instance)
            .map_or("default", |it| &it.name);
        match or_list(witness.places()) {
            places if places.contains(deployment) => places,
            places if places.is_empty() => format!("the deployment {deployment}"),
            places => format!("{places} (deployment {deployment})"),
        }
    }

    fn disagreement(&self, reason: String, parties: [&Witness; 2]) -> Refusal {
        let deployments = parties.map(|witness| self.cx.evaluator.deployment(witness.instance));
        let remedy = match deployments {
            [Some(a), Some(b)]
                if std::ptr::eq(a, b) && parties.iter().any(|it| it.state.is_some()) =>
            {
                "name each workspace in a deployment block of .tfrefit.hcl, and pass --moves script"
            }
            _ if deployments
                .iter()
                .flatten()
                .any(|it| it.kind == DeploymentKind::Bare) =>
            {
                "if the bare defaults are never deployed, --var-file or a deployment block in .tfrefit.hcl settles it; otherwise move each state on its own: tfrefit fix --moves script"
            }
            _ => "move each state on its own: tfrefit fix --moves script",
        };
        Refusal::new(RefusalCode::DeploymentsDisagree, reason, remedy)
    }
}

fn key_text(key: &InstanceKey) -> String {
    match key {
        InstanceKey::Index(index) => index.to_string(),
        InstanceKey::Key(key) => quote(key),
    }
}
