//! The paths in a file's text that may lead to Terraform's own kinds of file, which its code then reads as data.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Project, Role, path};

/// The rest of a line that reads a file or a directory.
static READ: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?-u)(file[a-z0-9]*\(|(?:source_dir|source_file|filename)\s*=)\s*([^\n]*)").ok()
});

/// The end of a path to configuration or a var file, which code may put together in one place and read in another.
static OWN_KIND: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"\.(?:tfvars|tf|tofu)(?:\.json)?""#).ok());

const ENDINGS: [&str; 5] = [".tf", ".tofu", ".tfvars", ".hcl", ".json"];

pub(super) struct DataPath {
    /// The parts of the path that are written out.
    words: Vec<String>,
    /// It starts at `path.module`, and does not go up.
    stays_inside: bool,
}

impl DataPath {
    pub fn all_in(bytes: &[u8]) -> Vec<Self> {
        let mut found = Vec::new();
        for read in READ.iter().flat_map(|pattern| pattern.captures_iter(bytes)) {
            let is_directory = &read[1] == b"fileset(" || read[1].starts_with(b"source_dir");
            found.extend(Self::of(&String::from_utf8_lossy(&read[2]), is_directory));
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
        // The arguments end at a parenthesis that closes the call, or at the variables of a template.
        let arguments = line.split(')').next()?.split(", {").next()?;
        let quoted = arguments.split('"').skip(1).step_by(2);
        let literal = quoted
            .flat_map(|text| text.split("${"))
            .map(|part| part.rsplit('}').next().unwrap_or_default());
        let words: Vec<&str> = literal
            .flat_map(|text| text.split(['/', '*']))
            .filter(|word| !matches!(*word, "" | "." | ".."))
            .collect();
        let is_own_directory = is_directory && words.is_empty() && arguments.contains("local.");
        let stays_inside =
            (arguments.contains("path.module") || is_own_directory) && !arguments.contains("..");
        let may_be_code = match words.last() {
            Some(last) if last.contains('.') => ENDINGS.iter().any(|ending| last.ends_with(ending)),
            Some(_) => is_directory,
            None => is_directory && stays_inside && !arguments.contains("var."),
        };
        may_be_code.then(|| Self {
            words: words.into_iter().map(str::to_owned).collect(),
            stays_inside,
        })
    }

    fn may_name(&self, folder: &str, file: &str) -> bool {
        let ends_alike = self
            .words
            .last()
            .is_none_or(|last| !last.contains('.') || file.ends_with(last));
        ends_alike
            && self.words.iter().all(|word| file.contains(word))
            && (!self.stays_inside || path::is_within(file, folder))
    }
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
}
