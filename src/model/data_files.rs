//! The files that code reads as data, with `file` and `fileset`.

use super::{Sources, path};
use crate::eval::{Cause, Marks, Origin, Trust};
use crate::syntax;

impl Sources {
    /// A pipeline may write or decrypt a file before it plans, so neither its absence nor its ciphertext tells anything.
    pub fn data_file(&self, path: &str) -> Result<(Vec<u8>, Marks), Cause> {
        let Ok(bytes) = self.peek(path, <[u8]>::to_vec) else {
            return Err(Cause::Outside(format!("the missing file {path}")));
        };
        if syntax::is_encrypted(&bytes)
            || std::str::from_utf8(&bytes).is_ok_and(syntax::has_ciphertext)
        {
            return Err(Cause::Outside(format!("the encrypted file {path}")));
        }
        let origin = Origin {
            place: path.to_owned(),
            subject: path.to_owned(),
            trust: Trust::Evidence,
        };
        Ok((bytes, origin.into()))
    }

    /// Every file below a folder, relative to it. A folder whose files are not known stands for them, and ends in a slash.
    pub fn data_folder(&self, folder: &str) -> Vec<String> {
        let mut files: Vec<String> = self
            .below(folder)
            .map(|(file, _)| path::relative(folder, file))
            .collect();
        let start = path::child(folder, "");
        let unlisted = self.unlisted.iter().map(|unlisted| format!("{unlisted}/"));
        for entry in self.passed_over.iter().cloned().chain(unlisted) {
            files.extend(
                entry
                    .strip_prefix(&start)
                    .filter(|rest| !rest.is_empty())
                    .map(str::to_owned),
            );
        }
        files
    }
}
