//! Where a `source` with unknown parts may lead.

use super::source_address::Folders;
use super::spelling::UNKNOWN;
use super::{Module, Project, Symbol, free_variables};
use crate::syntax::{Kind, Node};

impl<'a> Project<'a> {
    /// The modules of the workspace that a call may run, if its `source` is computed.
    pub fn possible_callees(
        &'a self,
        caller: &'a Module<'a>,
        call: Symbol<'_>,
    ) -> Vec<&'a Module<'a>> {
        let Some(source) = caller
            .argument(call, "source")
            .filter(|source| source.string().is_none())
        else {
            return Vec::new();
        };
        let sources = self.possible_sources(caller, source);
        let named: Vec<Folders> = sources
            .iter()
            .filter_map(|source| {
                Folders::named_by(source, caller.folder, &self.settings.repository)
            })
            .collect();
        let folders = self
            .folders()
            .filter(|folder| named.iter().any(|named| named.hold(folder)));
        folders.filter_map(|folder| self.module(folder)).collect()
    }

    /// An unknown part is taken to lead down, unless some code that it comes from may not.
    pub(super) fn possible_sources(
        &'a self,
        module: &'a Module<'a>,
        source: Node<'a>,
    ) -> Vec<String> {
        let mut sources = module.spellings(source);
        let open: Vec<String> = sources
            .iter()
            .filter(|spelling| spelling.contains(UNKNOWN))
            .cloned()
            .collect();
        if open.is_empty() {
            return sources;
        }
        let mut behind = self.code_behind(module, source);
        behind.extend(
            source
                .descendants()
                .filter(|code| code.kind() == Kind::Call),
        );
        let may_go_up = behind.iter().any(|code| {
            code.string().is_some_and(|text| text.contains(".."))
                || code.kind() == Kind::Call && code.name().contains("file")
        });
        let may_be_empty = behind
            .iter()
            .any(|code| code.string().is_some_and(|text| text.is_empty()));
        for spelling in open {
            if may_go_up && let Some(last) = spelling.rfind(UNKNOWN) {
                sources.push(spelling[last..].to_owned());
            }
            if may_be_empty {
                sources.push(spelling.replace(UNKNOWN, ""));
            }
        }
        sources
    }

    /// All that is written for the locals and the variables that some code reads, in its module and in the callers.
    fn code_behind(&'a self, module: &'a Module<'a>, code: Node<'a>) -> Vec<Node<'a>> {
        let (mut pending, mut seen, mut found) = (vec![(module, code)], Vec::new(), Vec::new());
        while let Some((module, code)) = pending.pop() {
            for (symbol, _) in free_variables(code).filter_map(Symbol::starting_at) {
                if seen.contains(&(module.folder, symbol)) {
                    continue;
                }
                seen.push((module.folder, symbol));
                let given = self
                    .own_var_files(module)
                    .into_iter()
                    .filter_map(|file| file.root().get(symbol.name));
                let own = given
                    .chain(module.local(symbol))
                    .chain(module.argument(symbol, "default"));
                let calls = self.callers(module).calls.iter();
                let passed = calls.filter_map(|call| {
                    Some((call.caller, call.caller.argument(call.symbol, symbol.name)?))
                });
                for (holder, value) in own.map(|value| (module, value)).chain(passed) {
                    found.extend(value.descendants());
                    pending.push((holder, value));
                }
            }
        }
        found
    }
}
