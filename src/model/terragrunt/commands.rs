//! The command lines of a unit: the flags that it adds to the engine's, and its hooks.

use super::Unit;
use crate::model::spelling::UNKNOWN;
use crate::syntax::{Location, Node};

/// Words that may name blocks of the unit's module.
pub(in crate::model) struct CommandLine {
    words: Vec<String>,
    pub at: Location,
}

impl CommandLine {
    /// Whether it has an address with this name, or asks the engine for an output of this name.
    pub fn mentions(&self, name: &str) -> bool {
        let is_separator = |own: char| !own.is_alphanumeric() && !"_-./".contains(own);
        let parts = Vec::from_iter(self.words.iter().flat_map(|word| word.split(is_separator)));
        let has_address = parts
            .iter()
            .any(|part| !part.contains('/') && part.split('.').skip(1).any(|step| step == name));
        has_address || parts.contains(&"output") && parts.contains(&name)
    }
}

impl<'a> Unit<'a> {
    pub(in crate::model) fn command_lines(&self) -> Vec<CommandLine> {
        let mut lines = Vec::new();
        for (reader, block) in self.extra_arguments() {
            lines.extend(block.get("arguments").map(|code| CommandLine {
                words: reader.words(code),
                at: block.heading(),
            }));
        }
        for hook in self.hooks() {
            lines.push(CommandLine {
                words: self.words_of(hook, "execute"),
                at: hook.heading(),
            });
        }
        lines
    }

    /// Where it confines the engine to a part of the module.
    pub fn targeting(&self) -> Option<Location> {
        for (reader, block) in self.extra_arguments() {
            let words = block
                .get("arguments")
                .map(|code| reader.words(code))
                .unwrap_or_default();
            let environment = block.get("env_vars").map_or("", Node::text);
            let is_passed = |flag: &&str| {
                words.iter().any(|word| word.starts_with(flag))
                    || environment.contains("TF_CLI_ARGS") && environment.contains(flag)
            };
            if ["-target", "-exclude"].iter().any(is_passed) {
                return Some(block.heading());
            }
        }
        None
    }

    /// A hook that runs ahead of a plan, and whose command names a file with this ending.
    pub(in crate::model) fn hook_that_handles(&self, ending: &str) -> Option<Location> {
        let names_file = |word: &String| {
            word.split([' ', ';', '"', '\''])
                .any(|part| part.trim_end_matches(".json").ends_with(ending))
        };
        for hook in self.hooks() {
            let is_early = |command: &String| match command.as_str() {
                "plan" | "apply" => hook.name() == "before_hook",
                other => {
                    other.starts_with("init")
                        || other == "terragrunt-read-config"
                        || other.contains(UNKNOWN)
                }
            };
            let words = self.words_of(hook, "execute");
            if words.iter().any(names_file)
                && words.first().is_some_and(|program| program != "tflint")
                && self.words_of(hook, "commands").iter().any(is_early)
            {
                return Some(hook.heading());
            }
        }
        None
    }

    fn hooks(&self) -> impl Iterator<Item = Node<'a>> {
        let settings = self
            .files()
            .flat_map(|file| file.root().blocks("terraform"));
        settings
            .flat_map(Node::items)
            .filter(|item| item.name().ends_with("_hook"))
    }

    fn words_of(&self, hook: Node<'a>, argument: &str) -> Vec<String> {
        hook.get(argument)
            .map(|code| self.reader(hook.file()).words(code))
            .unwrap_or_default()
    }
}
