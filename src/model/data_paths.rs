//! The paths in a file's text that may lead to Terraform's own kinds of file, which its code then reads as data.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Project, Role, path};

/// The start of what reads a file or a directory.
static READ: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?-u)(file[a-z0-9]*\(|(?:source_dir|source_file|filename)\s*=)\s*").ok()
});

/// The end of a path to one of the engine's or Terragrunt's files, which code may put together in one place and read in another.
static OWN_KIND: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"\.(?:(?:tfvars|tf|tofu)(?:\.json)?|hcl|(?:tf|tofu)test\.json)""#).ok()
});

/// A path from the module to a directory, which code may read through a local or an input.
static DIRECTORY: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?-u)path\.(module|root)\)?\}((?:/\.\.)*/[\w/-]+")"#).ok());

const MAX_LINES: usize = 8;

const ENDINGS: [&str; 5] = [".tf", ".tofu", ".tfvars", ".hcl", ".json"];

const VALUE_ENDINGS: [&str; 3] = [".json", ".yaml", ".yml"];

pub(super) struct DataPath {
    /// The parts of the path that are written out.
    words: Vec<String>,
    /// The last word is the end of the path.
    has_ending: bool,
    /// It starts at `path.module`, and does not go up.
    stays_inside: bool,
}

impl DataPath {
    pub fn all_in(bytes: &[u8]) -> Vec<Self> {
        let mut found = Vec::new();
        for read in READ.iter().flat_map(|pattern| pattern.captures_iter(bytes)) {
            let is_directory = &read[1] == b"fileset(" || read[1].starts_with(b"source_dir");
            let rest = &bytes[read.get(0).map_or(0, |start| start.end())..];
            // A call may go on over several lines.
            let lines = rest
                .split(|byte| *byte == b'\n')
                .take(if read[1].ends_with(b"(") {
                    MAX_LINES
                } else {
                    1
                });
            // JSON escapes the quotes.
            let line =
                String::from_utf8_lossy(&Vec::from_iter(lines).join(&b' ')).replace("\\\"", "\"");
            found.extend(Self::of(&line, is_directory));
        }
        for directory in DIRECTORY
            .iter()
            .flat_map(|pattern| pattern.captures_iter(bytes))
        {
            let [start, rest] = [1, 2].map(|group| String::from_utf8_lossy(&directory[group]));
            let mut directory = Self::of(&format!("\"${{path.{start}}}{rest}"), true);
            // `lambda.tf` does not lie in `lambda`.
            if let Some(last) = directory.as_mut().and_then(|own| own.words.last_mut()) {
                last.push('/');
            }
            found.extend(directory);
        }
        for ending in OWN_KIND.iter().flat_map(|pattern| pattern.find_iter(bytes)) {
            let is_of_path = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_./-".contains(byte);
            let start = ending.start()
                - bytes[..ending.start()]
                    .iter()
                    .rev()
                    .take_while(is_of_path)
                    .count();
            let text = String::from_utf8_lossy(&bytes[start..ending.end()]);
            match bytes[..start].last() {
                Some(b'"' | b'}' | b'*') => found.extend(Self::of(&format!("\"{text}"), false)),
                // The letter after `%` stands for any text.
                Some(b'%') => found.extend(Self::of(&format!("\"{}", &text[1..]), false)),
                _ => {}
            }
        }
        found
    }

    fn of(line: &str, is_directory: bool) -> Option<Self> {
        let arguments = without_placeholders(arguments_in(line));
        let mut quoted: Vec<&str> = arguments.split('"').skip(1).step_by(2).collect();
        // A word in a branch, a key or a trimmed text need not be in the path, so only the pattern counts.
        let is_computed = is_directory
            && !arguments.contains("var.")
            && [" ? ", "[\"", "trim"]
                .iter()
                .any(|sign| arguments.contains(sign));
        if is_computed {
            quoted.drain(..quoted.len().saturating_sub(1));
        }
        let literal: Vec<&str> = quoted
            .iter()
            .flat_map(|text| text.split("${"))
            .map(|part| part.rsplit('}').next().unwrap_or_default())
            .collect();
        let words: Vec<&str> = literal
            .iter()
            .flat_map(|text| text.split(['/', '*']))
            .filter(|word| !matches!(*word, "" | "." | ".."))
            .collect();
        let stays_inside = arguments.contains("path.module")
            && !arguments.contains("..")
            && !arguments.contains("dirname(");
        // With no word to go by, only a start in the code's own surroundings makes it a likely read of code.
        let starts_nearby = ["path.", "local.", "\".\"", "\".."]
            .iter()
            .any(|start| arguments.contains(start))
            && !arguments.contains("var.");
        let is_open = is_directory && literal.last().is_some_and(|text| text.ends_with('*'));
        let computes_ending =
            matches!(literal[..], [.., stem, ""] if stem.ends_with('.') && !stem.ends_with(".."));
        let ending = words
            .last()
            .filter(|last| last.contains('.') && !is_open && !computes_ending);
        let may_be_code = match ending {
            Some(last) => ENDINGS.iter().any(|ending| last.ends_with(ending)),
            None if computes_ending => !words.is_empty(),
            None => is_directory && (!words.is_empty() || starts_nearby || is_computed),
        };
        may_be_code.then(|| Self {
            has_ending: ending.is_some(),
            words: words.iter().map(|word| (*word).to_owned()).collect(),
            stays_inside,
        })
    }

    fn may_name(&self, folder: &str, file: &str) -> bool {
        let ends_alike = self
            .words
            .last()
            .is_none_or(|last| !self.has_ending || file.ends_with(last));
        ends_alike
            && self.words.iter().all(|word| file.contains(word))
            && (!self.stays_inside || path::is_within(file, folder))
    }
}

/// The arguments end at the parenthesis that closes the call, or at the variables of a template.
fn arguments_in(line: &str) -> &str {
    let mut depth = 0;
    let end = line.find(|own| {
        depth += i32::from(own == '(') - i32::from(own == ')');
        depth < 0
    });
    let arguments = &line[..end.unwrap_or(line.len())];
    let variables = arguments
        .match_indices(',')
        .find(|(at, _)| arguments[at + 1..].trim_start().starts_with('{'));
    variables.map_or(arguments, |(at, _)| &arguments[..at])
}

/// The verbs of `format` stand for any text.
fn without_placeholders(arguments: &str) -> String {
    arguments.replace("%s", "${}").replace("%v", "${}")
}

impl<'a> Project<'a> {
    /// The modules whose code may read one of Terraform's own files as data, such as for its hash.
    pub fn readers_of_code(&self, file: &str) -> impl Iterator<Item = &'a str> {
        let paths = self.data_paths.get_or_init(|| {
            let mut all = Vec::new();
            for (folder, own) in self
                .module_files()
                .filter(|(_, own)| self.sources.role(own) == Role::Configuration)
            {
                let written = self.sources.written_sources(own).into_iter();
                all.extend(
                    written
                        .flat_map(|written| &written.data)
                        .map(|data| (folder, data)),
                );
            }
            all
        });
        paths
            .iter()
            .filter(move |(folder, data)| data.may_name(folder, file))
            .map(|(folder, _)| *folder)
    }

    /// Whether a var file is named among the values of another, or of a YAML or JSON file. Code may then read it as data.
    pub fn is_named_by_values(&self, file: &str) -> bool {
        let names = |text: &[u8], name: &str| String::from_utf8_lossy(text).contains(name);
        let name = path::file_name(file);
        let is_named_by = |(other, role): (&str, Role)| match role {
            Role::VarFile => self
                .sources
                .peek(other, |text| names(text, &format!("{name}\"")))
                .unwrap_or(true),
            Role::Other
                if VALUE_ENDINGS.iter().any(|ending| other.ends_with(ending))
                    && self.owner(other).is_some() =>
            {
                self.sources
                    .peek(other, |text| names(text, name))
                    .unwrap_or(true)
            }
            _ => false,
        };
        Role::of(file) == Role::VarFile && self.sources.below("").any(is_named_by)
    }
}
