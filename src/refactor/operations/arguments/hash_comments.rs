//! `hash_comments`: starts each line comment of a file with `#`.

use crate::analysis::Context;
use crate::change::{Draft, Refusal};
use crate::refactor::{Operation, Request, Rewrites, Target};
use crate::syntax::{self, Span};

pub const OPERATION: Operation = Operation {
    name: "hash_comments",
    doc: "Starts each line comment of a file with `#`.",
    target: Target::File,
    parameters: &[],
    holes: &[],
    rewrites: Rewrites::Proved,
    run,
};

fn run<'a>(
    _: &Context<'a>,
    draft: &mut Draft<'a>,
    request: &Request<'_, 'a>,
) -> Result<(), Refusal> {
    let file = request.target.file();
    // In a file that does not parse, what looks like a comment may be part of a string.
    if file.is_json() || file.error().is_some() || !file.text().contains("//") {
        return Ok(());
    }
    let slashed = syntax::comments(file.text()).filter(|comment| comment.text.starts_with("//"));
    for (position, comment) in slashed.enumerate() {
        let slashes = comment.text.len() - comment.text.trim_start_matches('/').len();
        let marker = Span::new(comment.start, comment.start + slashes);
        if position == 0 {
            draft.at = file.locate(marker);
        }
        // A longer run is a ruler, which keeps its length.
        let hashes = "#".repeat(if slashes == 2 { 1 } else { slashes });
        draft.splice(file, comment.span(), hashes + &comment.text[slashes..]);
    }
    Ok(())
}
