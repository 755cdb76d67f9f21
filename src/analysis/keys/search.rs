//! The search for one block's keys: what its elements are like, and what a given key makes of them.

use std::collections::BTreeSet;

use super::evidence::{InstanceCollection, KeyEvidence, KeyMap};
use super::index_uses::from_items;
use super::{Domain, KeyProblem, Order, positions, states};
use crate::analysis::Context;
use crate::analysis::dependencies::repeats_over_a_wait;
use crate::analysis::repetition::Source;
use crate::eval::{Cause, Family, Marks, Type, Value};
use crate::model::{InstanceKey, Symbol, TestRun};
use crate::syntax::{Kind, Node, SourceFile};

pub struct KeySearch<'s, 'a> {
    cx: &'s Context<'a>,
    block: Symbol<'a>,
    pub domain: Domain<'a>,
    /// What the sort of the collection rests on.
    domain_marks: Marks,
    collections: Vec<InstanceCollection>,
    /// The collection as it is for any inputs, where it is known that far.
    generic: InstanceCollection,
    in_tests: Vec<(TestRun<'a>, InstanceCollection)>,
}

/// The new keys of a block. No fix can be made of them without [`Keys::placement`], which carries all that they rest on.
pub struct Keys<'a> {
    pub(super) block: Symbol<'a>,
    pub(super) domain: Domain<'a>,
    pub(super) domain_marks: Marks,
    pub(super) evidence: Vec<KeyEvidence>,
    /// False if some instances of the module were left out, for want of their values.
    has_all_instances: bool,
    /// The keys in each instance that a test run has. `None` where they cannot be told.
    in_tests: Vec<(TestRun<'a>, Option<KeyMap>)>,
}

impl<'s, 'a> KeySearch<'s, 'a> {
    /// `keeps_map_keys` is false when the user chooses the keys, so that a map's values are the elements.
    pub fn new(
        cx: &'s Context<'a>,
        block: Symbol<'a>,
        source: &Source<'a>,
        keeps_map_keys: bool,
    ) -> Result<Self, Box<KeyProblem<'a>>> {
        let mut domain_marks = Marks::default();
        let domain = Domain::of(cx, source.basis, keeps_map_keys).add_to(&mut domain_marks);
        let collections = InstanceCollection::all(cx, source, domain)?;
        let mut in_tests = Vec::new();
        for (run, instance) in cx.evaluator.test_instances(cx.module) {
            // The engine goes on with all that an invalid variable does not lead to.
            let is_own_run = cx
                .project
                .module_run_by(run)
                .is_some_and(|module| module.folder == cx.module.folder);
            let is_held_back = run.expects_invalid_variable()
                && (!is_own_run
                    || run
                        .expected_failures()
                        .iter()
                        .any(|failed| cx.dependencies().leads_to(block, *failed)));
            if !is_held_back && let Ok(found) = InstanceCollection::of(cx, source, domain, instance)
            {
                in_tests.push((run, found));
            }
        }

        // A list and a set need different code, and a variable without a type may be given both.
        let all = collections
            .iter()
            .chain(in_tests.iter().map(|(_, found)| found));
        let families = all.filter_map(|found| cx.value_in(found.instance, domain.node).family());
        let kinds: BTreeSet<bool> = families.map(|family| family == Family::Set).collect();
        if kinds.len() > 1 {
            return Err(KeyProblem::SometimesSet.into());
        }
        let instance = cx.evaluator.generic(cx.module);
        let generic = InstanceCollection {
            instance,
            collection: domain.elements_in(cx, instance),
            is_empty_because: None,
        };
        Ok(Self {
            cx,
            block,
            domain,
            domain_marks,
            collections,
            generic,
            in_tests,
        })
    }

    fn deployed_and_tested(&self) -> impl Iterator<Item = &InstanceCollection> {
        self.collections
            .iter()
            .chain(self.in_tests.iter().map(|(_, found)| found))
    }

    fn values(&self) -> impl Iterator<Item = &Value> {
        self.deployed_and_tested()
            .chain([&self.generic])
            .map(|found| &found.collection)
    }

    /// The types of the elements, as far as anything tells them.
    pub fn element_types(&self) -> Vec<Type> {
        let mut types = Vec::new();
        for collection in self.values() {
            match collection.ty().element() {
                Some(element) => types.push(element.clone()),
                None => types.extend(collection.items().unwrap_or_default().iter().map(Value::ty)),
            }
        }
        types.retain(|ty| *ty != Type::Any);
        types
    }

    /// Whether nothing shows an element that is no string.
    pub fn holds_strings(&self) -> bool {
        self.element_types().iter().all(|ty| *ty == Type::String)
    }

    /// The fields that the elements have, or else those that the block reads from them.
    pub fn fields(&self) -> BTreeSet<String> {
        let mut fields = BTreeSet::new();
        for item in self
            .values()
            .flat_map(|collection| collection.items().unwrap_or_default())
        {
            fields.extend(item.keys().unwrap_or_default());
        }
        for ty in self.element_types() {
            if let Type::Object(declared) = ty {
                fields.extend(declared.keys().cloned());
            }
        }
        if fields.is_empty() {
            let uses = from_items(self.cx.module, self.block, self.domain, "").run(self.cx);
            for read in &uses.reads {
                if uses.is_certain(read) {
                    fields.insert(read.attribute.clone());
                }
            }
        }
        fields
    }

    /// Whether the elements are known for any inputs.
    pub fn is_constant(&self) -> bool {
        self.generic.collection.items().is_some()
    }

    /// Whether the collection is there even in the instances of the module, and of its tests, where the block is off.
    pub fn is_there_when_off(&self) -> bool {
        self.deployed_and_tested()
            .all(|found| found.is_empty_because.is_none() || found.collection.items().is_some())
    }

    /// Whether all the elements have one type, so that a conditional around the collection converts none.
    pub fn is_uniform(&self) -> bool {
        let mut seen = self
            .deployed_and_tested()
            .filter(|found| found.is_empty_because.is_none() || found.collection.items().is_some());
        seen.all(|found| has_one_type(&found.collection))
    }

    /// The keys that some code over `_item`, `_index` and `_key` gives.
    pub fn keys(&self, key: &str) -> Result<Keys<'a>, Box<KeyProblem<'a>>> {
        let (cx, parsed) = (self.cx, SourceFile::expression(key));
        // Keys that hold for any inputs need no deployment to confirm them.
        let universal = self
            .generic
            .evidence(cx, self.domain, parsed.root())
            .ok()
            .filter(|found| found.keys.is_ok());
        let mut evidence = Vec::new();
        for collection in &self.collections {
            let mut own = collection.evidence(cx, self.domain, parsed.root())?;
            if let Some(universal) = &universal {
                own.keys = universal.keys.clone();
                own.marks = universal.marks.clone();
            }
            evidence.push(own);
        }
        if universal.is_none() {
            states::check_all_covered(cx, self.block, &evidence)?;
        }
        evidence = states::consult(cx, self.block, self.domain, parsed.root(), evidence)?;
        if let Some(KeyEvidence { keys: Ok(all), .. }) = &universal {
            // No deployment can declare the instances that a state has beyond these.
            for keys in evidence.iter_mut().flat_map(|found| &mut found.keys) {
                keys.retain(|old, _| all.contains_key(old));
            }
        }
        // With no state to move, keys that are unique by nature need not be known.
        let instances = evidence.len();
        let may_be_late = || {
            evidence
                .iter()
                .any(|found| found.keys.is_err() || found.marks.is_assumed())
                && self.domain.order == Order::Set
                && repeats_over_a_wait(cx.project, cx.module, self.block)
        };
        if !self.block.kind.has_state() && self.is_unique_by_nature(key) && !may_be_late() {
            evidence.retain(|found| found.keys.is_ok() && !found.marks.is_assumed());
        }
        if let Some(cause) = evidence.iter().filter_map(KeyEvidence::missing_keys).max() {
            let has_state = evidence
                .iter()
                .any(|found| found.keys.is_err() && states::has_any(cx, found));
            return Err(KeyProblem::Unknown {
                cause: cause.clone(),
                has_state,
            }
            .into());
        }
        positions::follow_edits(cx, self.block, self.domain, parsed.root(), &mut evidence)?;
        Ok(Keys {
            block: self.block,
            domain: self.domain,
            domain_marks: self.domain_marks.clone(),
            has_all_instances: evidence.len() == instances,
            in_tests: self.keys_in_tests(parsed.root())?,
            evidence,
        })
    }

    /// A test that passes today must get usable keys too, unless it expects its values to be rejected.
    fn keys_in_tests(
        &self,
        key: Node<'_>,
    ) -> Result<Vec<(TestRun<'a>, Option<KeyMap>)>, Box<KeyProblem<'a>>> {
        let mut all = Vec::new();
        for (run, collection) in &self.in_tests {
            let keys = match collection.evidence(self.cx, self.domain, key) {
                _ if collection.is_empty_because.is_some() => {
                    continue;
                }
                Ok(found)
                    if found.keys.is_err()
                        && let Some(problem) = repeated_code(*run) =>
                {
                    return Err(KeyProblem::InTest(run.block, problem).into());
                }
                Ok(found) => found.keys.ok(),
                Err(problem)
                    if matches!(
                        *problem,
                        KeyProblem::Duplicate { .. }
                            | KeyProblem::Unusable { .. }
                            | KeyProblem::SensitiveKey
                            | KeyProblem::Unknown {
                                cause: Cause::Apply(_),
                                ..
                            }
                    ) =>
                {
                    return Err(KeyProblem::InTest(run.block, problem).into());
                }
                Err(_) => None,
            };
            all.push((*run, keys));
        }
        Ok(all)
    }

    fn is_unique_by_nature(&self, key: &str) -> bool {
        key == "_item"
            && (self.domain.order == Order::Keys
                || self.domain.order == Order::Set && self.holds_strings())
    }
}

fn has_one_type(collection: &Value) -> bool {
    match (collection.family(), collection.items()) {
        (Some(Family::List), _) => true,
        (_, Some(items)) => items
            .iter()
            .all(|item| item.ty() == items[0].ty() && !item.ty().has_any()),
        _ => collection.is_null(),
    }
}

impl Keys<'_> {
    /// Whether some instance of the module has no instances of the block.
    pub fn may_be_empty(&self) -> bool {
        self.evidence.iter().any(|found| {
            found.is_empty_because.is_some() || found.keys.as_ref().is_ok_and(KeyMap::is_empty)
        })
    }

    /// Each old key with its new one, once for each instance of the module that has it.
    pub fn pairs(&self) -> impl Iterator<Item = (&InstanceKey, &String)> {
        self.evidence.iter().flat_map(|found| &found.keys).flatten()
    }

    /// The key that an old one gets in every deployment and every test that has it.
    pub fn literal_key(&self, old: &InstanceKey) -> Option<InstanceKey> {
        let deployed = self.evidence.iter().flat_map(|found| &found.keys);
        let tested = self.in_tests.iter().flat_map(|(_, keys)| keys);
        agreed_key(deployed.chain(tested), old).filter(|_| self.has_all_instances)
    }

    /// The same in the runs that some code of a test file applies to.
    pub fn literal_key_in_test(&self, code: Node<'_>, old: &InstanceKey) -> Option<InstanceKey> {
        let is_reached = |run: &TestRun<'_>| match TestRun::around(code) {
            Some(own) => run.block.encloses(own.block),
            None => {
                run.block.file().root().encloses(code) || code.file().path().contains(".tfmock.")
            }
        };
        let mut tested = Vec::new();
        for (_, keys) in self.in_tests.iter().filter(|(run, _)| is_reached(run)) {
            tested.push(keys.as_ref()?);
        }
        if tested.iter().all(|keys| !keys.contains_key(old)) {
            return self.literal_key(old);
        }
        agreed_key(tested.into_iter(), old)
    }
}

fn agreed_key<'k>(
    maps: impl Iterator<Item = &'k KeyMap>,
    old: &InstanceKey,
) -> Option<InstanceKey> {
    let mut keys = maps.filter_map(|keys| keys.get(old));
    let first = keys.next()?;
    keys.all(|other| other == first)
        .then(|| InstanceKey::Key(first.clone()))
}

/// Two elements of a run's list that are written alike are equal, even where their value is not known.
fn repeated_code<'a>(run: TestRun<'a>) -> Option<Box<KeyProblem<'a>>> {
    for list in run
        .variables()
        .map(Node::value)
        .filter(|value| value.kind() == Kind::Tuple)
    {
        for (second, element) in list.children().enumerate() {
            if let Some(first) = list
                .children()
                .take(second)
                .position(|earlier| earlier.same_code(element))
            {
                let instances = [first, second].map(InstanceKey::Index);
                return Some(
                    KeyProblem::Duplicate {
                        key: element.text().to_owned(),
                        instances,
                    }
                    .into(),
                );
            }
        }
    }
    None
}
