//! Judges all that happens to the map's entries, once the whole flow is known.

use super::field_search::{Doubt, FieldSearch};
use crate::analysis::flow::types::{self, Effect};
use crate::analysis::flow::{Carrier, Escape, Holder, How, Key, Read, Uses, functions};
use crate::change::{Refusal, RefusalCode};
use crate::model::{self, Module, Symbol, SymbolKind};
use crate::syntax::{Kind, Node};

impl<'a> FieldSearch<'_, 'a> {
    /// The obstacle that says most: a field that differs makes all the others moot.
    pub fn verdict(&mut self, uses: &Uses<'a>) -> Result<(), Refusal> {
        self.proofs.push(uses.proof_of_keys());
        for holder in &uses.holders {
            self.judge_holder(holder);
        }
        for escape in &uses.escapes {
            self.judge_escape(escape);
        }
        for join in &uses.joins {
            // The joins of the map itself were traced.
            if functions::converts(join.node) && !join.carrier.is_map() {
                self.unify(join.module, join.node, &join.parts, &join.carrier);
            }
        }
        for read in self.reads(uses) {
            if read.key == Key::Lost {
                let reason = format!(
                    "the whole object is passed on without its key, and `{}` is read there",
                    self.field
                );
                let remedy = "pass the key along with the object, read it there, and run again";
                self.refusals.push(
                    Refusal::new(RefusalCode::ValueEscapes, reason, remedy)
                        .at(read.node, "no key is at hand here"),
                );
            }
        }
        self.settle_doubts(uses);
        match self
            .refusals
            .iter()
            .min_by_key(|refusal| rank(refusal.code))
        {
            Some(refusal) => Err(refusal.clone()),
            None => Ok(()),
        }
    }

    /// The code that gives the field, and must come to give the key.
    pub fn reads<'u>(&self, uses: &'u Uses<'a>) -> Vec<&'u Read<'a>> {
        uses.reads
            .iter()
            .filter(|read| {
                read.attribute == self.field
                    && !uses.is_past_escape(read)
                    && !model::is_static(read.node)
            })
            .collect()
    }

    fn judge_holder(&mut self, holder: &Holder<'a>) {
        let Holder { module, symbol, .. } = *holder;
        if !matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Output) {
            return;
        }
        self.proofs.push(self.cx.has_all_callers(module, symbol));
        for (whole, effect) in types::effects(module, symbol, &holder.carrier.path, self.field) {
            self.judge_type(holder, whole, effect);
        }
        if symbol.kind == SymbolKind::Variable && holder.carrier.is_object() {
            self.drop_from_other_values(module, symbol);
        }
    }

    fn judge_type(&mut self, holder: &Holder<'a>, whole: Node<'a>, effect: Effect<'a>) {
        let (field, symbol) = (self.field, holder.symbol);
        match effect {
            Effect::Keeps => {}
            Effect::Converts { ty, entry } if matches!(ty.text(), "string" | "any") => {
                let Some(entry) = entry else { return };
                if self.search.is_traced(&holder.carrier)
                    && let Some(default) = filling_default(entry)
                {
                    self.refuse_opaque(default);
                }
                self.removals.push(entry);
            }
            Effect::Converts { ty, .. } => {
                let reason = format!("`{field}` is not a string in {symbol}, and a key always is");
                let refusal =
                    Refusal::new(RefusalCode::NameDiffers, reason, "make this change by hand");
                self.refusals.push(refusal.at(ty, "its type"));
            }
            Effect::Discards | Effect::Observes => {
                let reason = format!(
                    "the type of {symbol} converts each whole object, so dropping `{field}` could change the other fields"
                );
                let remedy = "spell the type out as map(object({ ... })), and run again";
                self.refusals.push(
                    Refusal::new(RefusalCode::ValueEscapes, reason, remedy).at(whole, "this type"),
                );
            }
        }
    }

    /// A variable that takes one entry will no longer ask for the field, so its other callers need not give it.
    fn drop_from_other_values(&mut self, module: &'a Module<'a>, variable: Symbol<'a>) {
        let project = self.cx.project;
        let given = project.given_values(module, variable).unwrap_or_default();
        for value in given
            .into_iter()
            .map(|(_, value)| value)
            .chain(module.own_values(variable))
        {
            if value.unwrapped().kind() == Kind::Object && project.readers_of(value).is_empty() {
                self.removals.extend(value.unwrapped().entry(self.field));
            }
        }
    }

    fn judge_escape(&mut self, escape: &Escape<'a>) {
        let value = escape.value;
        match &escape.how {
            How::Merged | How::Discarded => {}
            How::Function(call) if self.asks_for_another_field(*call) => {}
            How::Function(call) => {
                self.refuse_escape(*call, &format!("is passed to {}()", call.name()))
            }
            How::Whole => self.refuse_escape(value, "is used as one value"),
            How::Compared(comparison) => self.refuse_escape(*comparison, "is compared"),
            How::ComputedName(step) => self.refuse_escape(*step, "is indexed by a computed name"),
            How::Iterated => self.refuse_escape(value, "is iterated over"),
            How::Argument(argument) => {
                self.refuse_escape(value, &format!("is the value of `{}`", argument.name()))
            }
            How::OtherModule(call) => self.refuse_escape(
                value,
                &format!("is passed to {call}, whose code cannot be read here"),
            ),
            How::RootOutput => self.refuse_escape(value, "is an output"),
            How::TooFar => self.refuse_escape(value, "is nested too deeply to follow"),
            How::Unreadable(place) => self.refusals.push(place.clone().into()),
        }
    }

    /// `contains(keys(entry), "other")`
    fn asks_for_another_field(&self, call: Node<'a>) -> bool {
        let Some([_, asked]) = call.consumer().and_then(|outer| outer.call("contains")) else {
            return false;
        };
        call.name() == "keys" && asked.string().is_some_and(|name| name != self.field)
    }

    fn settle_doubts(&mut self, uses: &Uses<'a>) {
        let doubts = std::mem::take(&mut self.doubts);
        let unified = doubts.iter().find_map(|doubt| match doubt {
            Doubt::Unified(at) => Some(*at),
            _ => None,
        });
        for doubt in doubts {
            match (doubt, unified) {
                (Doubt::Untraced(code, wanted), _)
                    if !uses
                        .carriers_at(code)
                        .any(|carrier| carrier.is_like(&wanted)) =>
                {
                    self.refuse_opaque(code)
                }
                // Entries that keep the field no longer have the type of those that lose it.
                (Doubt::Kept(module, part), Some(at))
                    if uses.carriers_at(part).next().is_none()
                        && !self.lacks_field(module, part) =>
                {
                    self.refuse_escape(at, "is converted to one type with others")
                }
                _ => {}
            }
        }
    }
}

fn rank(code: RefusalCode) -> u8 {
    match code {
        RefusalCode::NameDiffers => 0,
        RefusalCode::NoValues => 2,
        _ => 1,
    }
}

/// The default of an `optional` around a type's field, if it may bring entries of its own.
fn filling_default(field: Node<'_>) -> Option<Node<'_>> {
    let mut defaults = field
        .ancestors()
        .filter_map(|outer| outer.call("optional"))
        .map(|[_, default]| default);
    defaults.find(|default| !Carrier::map_at(&[]).is_vacant(*default))
}
