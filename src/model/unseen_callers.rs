//! The callers that a module may have beside those whose calls can be followed.

use std::{fmt, iter};

use super::backend::backend;
use super::possible_calls::PossibleCall;
use super::test_mentions::has_step;
use super::{Assumption, Module, Project, Symbol, SymbolKind, Usage, path};
use crate::syntax::Location;

/// Callers in these folders show how a module is used, and are not its real users.
const SHOWCASES: [&str; 4] = ["examples", "test", "tests", "wrappers"];

/// Why a module may have a caller whose values are not known. It displays as a description of the module.
#[derive(Clone, Debug)]
pub enum UnseenCaller {
    Published,
    /// A source that may name it, in a call that cannot be followed.
    Source(Location),
    /// A file or a folder whose content is not known.
    Unreadable(String),
}

impl<'a> Project<'a> {
    /// `None` if the workspace shows every call of a module.
    pub fn unseen_caller(&'a self, module: &Module<'a>) -> Option<&'a UnseenCaller> {
        let find = || {
            if self.is_published(module) {
                return Some(UnseenCaller::Published);
            }
            let call = self.possible_calls_of(module).next();
            call.map(|call| call.caller.clone())
                .or_else(|| self.contested_call(module))
        };
        self.entry(module).unseen_caller.get_or_init(find).as_ref()
    }

    /// The same, less a possible caller that the user has ruled out.
    pub fn has_unseen_caller(&'a self, module: &Module<'a>) -> bool {
        match self.unseen_caller(module) {
            Some(UnseenCaller::Published) => true,
            Some(_) => !self.settings.assumptions.contains(&Assumption::Callers),
            None => false,
        }
    }

    /// The directories of the modules with a computed source that may be a path to a module.
    pub fn possible_callers_of(&'a self, module: &Module<'a>) -> Vec<&'a str> {
        let calls = self
            .possible_calls_of(module)
            .filter_map(|call| match &call.caller {
                UnseenCaller::Source(at) => Some((call.from?, at)),
                _ => None,
            });
        // An address of this repository leads to another revision.
        let is_address = |at: &Location| {
            ["git::", "://", "git@", "github.com/"]
                .iter()
                .any(|sign| at.file.text()[at.span.range()].contains(sign))
        };
        calls
            .filter(|(_, at)| !is_address(at))
            .map(|(caller, _)| caller)
            .collect()
    }

    /// An `import` or a test above a call that cannot be followed, whose address may lead to one of a module's blocks.
    pub(super) fn address_in_possible_caller(
        &'a self,
        module: &'a Module<'a>,
        symbol: Symbol<'_>,
    ) -> Option<Location> {
        if !symbol.kind.has_state() || self.settings.assumptions.contains(&Assumption::Callers) {
            return None;
        }
        let callees = self.with_outer_modules(module).into_iter();
        for call in callees.flat_map(|callee| self.possible_calls_of(callee)) {
            for caller in call
                .from
                .and_then(|folder| self.module(folder))
                .into_iter()
                .flat_map(|from| self.with_outer_modules(from))
            {
                for reference in caller.reference_index().values().flatten() {
                    if matches!(reference.usage, Usage::ImportTarget | Usage::TestTarget)
                        && let Some(address) =
                            iter::successors(Some(reference.node), |node| node.next_step()).last()
                        && Symbol::named_by(reference.node)
                            .is_some_and(|first| first.kind == SymbolKind::Module)
                        && has_step(address, symbol)
                    {
                        return Some(address.location());
                    }
                }
            }
        }
        None
    }

    pub(super) fn may_reach(&'a self, call: &PossibleCall<'a>, module: &Module<'a>) -> bool {
        if !call.callees.hold(module.folder) || call.from == Some(module.folder) {
            return false;
        }
        if !call.callees.is_vague() {
            return true;
        }
        // What cannot be read in a module's own folder may also be its var files or its tests.
        if let UnseenCaller::Unreadable(path) = &call.caller
            && !self.sources.contains(path)
            && self.owner(path) == Some(module.folder)
        {
            return true;
        }
        let is_root = if call.callees.is_anywhere() {
            self.is_plainly_a_root(module)
        } else {
            backend(module).is_some_and(|backend| backend.items().next().is_some())
                && self.callers(module).calls.is_empty()
        };
        !is_root && !self.is_above(module, call.from)
    }

    /// Whether a module leads to another by its calls, and so cannot be called from there.
    fn is_above(&'a self, module: &Module<'a>, other: Option<&str>) -> bool {
        let Some(other) = other.and_then(|folder| self.module(folder)) else {
            return false;
        };
        self.ancestry(other)
            .iter()
            .any(|(caller, _)| caller.folder == module.folder)
    }

    /// A call whose `.tofu` form names this module, while its `.tf` form names another.
    fn contested_call(&'a self, module: &Module<'a>) -> Option<UnseenCaller> {
        self.callers(module)
            .contested
            .clone()
            .map(UnseenCaller::Source)
    }

    /// Whether a module is meant for callers outside the workspace.
    fn is_published(&'a self, module: &Module<'a>) -> bool {
        for folder in path::upwards(module.folder) {
            if is_showcase_of(module.folder, folder) {
                continue;
            }
            if self
                .settings
                .published
                .iter()
                .any(|published| published == folder)
            {
                return true;
            }
            if self
                .module(folder)
                .is_some_and(|outer| self.has_only_showcases(outer))
                && (folder == module.folder || !self.is_deployed(module))
            {
                return true;
            }
        }
        false
    }

    fn has_only_showcases(&'a self, module: &Module<'a>) -> bool {
        let calls = &self.callers(module).calls;
        !calls.is_empty()
            && calls
                .iter()
                .all(|call| is_showcase_of(call.caller.folder, module.folder))
            && !self.is_deployed(module)
    }
}

fn is_showcase_of(folder: &str, module: &str) -> bool {
    path::relative(module, folder)
        .split('/')
        .any(|part| SHOWCASES.contains(&part))
}

impl fmt::Display for UnseenCaller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Published => {
                f.write_str("a published module, whose other callers cannot be seen")
            }
            Self::Source(at) => write!(
                f,
                "a module that {at} may also call, in a way that cannot be followed"
            ),
            Self::Unreadable(path) => write!(
                f,
                "a module that may also be called from {}, which cannot be read",
                path::display(path)
            ),
        }
    }
}
