//! One message in rustc's layout: a title, excerpts and notes. It never shows a line of a var file.

use std::sync::Arc;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::Palette;
use crate::engine::Suggestion;
use crate::model::secret_lines::{may_hold_secret, may_quote_secret, sensitive_defaults};
use crate::syntax::{Location, Node};

pub(super) struct Message<'a> {
    pub level: Level<'a>,
    pub title: &'a str,
    /// The first is the main one.
    pub places: Vec<(&'a Location, &'a str)>,
    /// Comes first below the excerpts.
    pub cause: Option<&'a str>,
    /// Each with its heading, such as `help`, or none.
    pub notes: Vec<(Option<&'static str>, String)>,
}

impl<'a> Message<'a> {
    pub fn new(level: Level<'a>, title: &'a str, at: Option<&'a Location>) -> Self {
        Self {
            level,
            title,
            places: Vec::from_iter(at.map(|at| (at, ""))),
            cause: None,
            notes: Vec::new(),
        }
    }

    pub fn render(self, palette: Palette) -> String {
        let mut group = Group::with_title(self.level.primary_title(self.title));
        let mut notes = Vec::from_iter(self.cause.map(|cause| (None, cause.to_owned())));
        let mut shown: Vec<Vec<(AnnotationKind, &Location, &str)>> = Vec::new();
        for (position, &(at, label)) in self.places.iter().enumerate() {
            let kind = if position == 0 {
                AnnotationKind::Primary
            } else {
                AnnotationKind::Context
            };
            if can_show(at) {
                match shown
                    .iter_mut()
                    .find(|places| Arc::ptr_eq(&places[0].1.file, &at.file))
                {
                    Some(places) => places.push((kind, at, label)),
                    None => shown.push(vec![(kind, at, label)]),
                }
            } else if position > 0 {
                notes.push((None, format!("{at}: {label}")));
            } else {
                let origin = Origin::path(at.path());
                let is_placed = !at.file.text().is_empty();
                group = group.element(if is_placed {
                    origin.line(at.line()).char_column(at.column())
                } else {
                    origin
                });
                notes.extend((!label.is_empty()).then(|| (None, label.to_owned())));
            }
        }
        group = group.elements(shown.iter().map(|places| snippet(places)));
        notes.extend(self.notes);
        let note = |(heading, text): (Option<&'static str>, String)| {
            Level::NOTE.with_name(heading).message(text)
        };
        let renderer = if palette == Palette::Colored {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        renderer.render(&[group.elements(notes.into_iter().map(note))]) + "\n\n"
    }
}

pub(super) fn can_show(at: &Location) -> bool {
    !at.file.text().is_empty() && !may_hold_secret(at)
}

/// The same for a suggestion, whose text may hold a secret in a new spelling.
pub(super) fn may_suggest_secret(
    Suggestion {
        file, lines, text, ..
    }: &Suggestion,
) -> bool {
    let overlaps = |default: Node<'_>| {
        file.line(default.span().start) <= *lines.end()
            && *lines.start() <= file.line(default.span().end)
    };
    may_quote_secret(file, text) || sensitive_defaults(file).any(overlaps)
}

/// The places are in one file. Each is marked on its first line only.
fn snippet<'a>(places: &[(AnnotationKind, &'a Location, &'a str)]) -> Snippet<'a, Annotation<'a>> {
    let file = &places[0].1.file;
    let starts = || places.iter().map(|(_, at, _)| at.span.start);
    let first = file.line_start(starts().min().unwrap_or(0));
    let first = first
        + if file.text()[first..].starts_with('\u{FEFF}') {
            '\u{FEFF}'.len_utf8()
        } else {
            0
        };
    let last = file.line_end(starts().max().unwrap_or(0)).max(first);
    let annotations = places.iter().map(|&(kind, at, label)| {
        let inside =
            |offset: usize| offset.min(file.line_end(at.span.start)).clamp(first, last) - first;
        kind.span(inside(at.span.start)..inside(at.span.end))
            .label((!label.is_empty()).then_some(label))
    });
    Snippet::source(&file.text()[first..last])
        .line_start(file.line(first))
        .path(file.path())
        .annotations(annotations)
}
