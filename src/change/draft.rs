//! A fix in the making. Edits nest: make the inner ones first, and [`Draft::code`] carries them outwards.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use super::codes::RefusalCode;
use super::finding::{Assumed, Claim, Edit, Fix, Refusal};
use super::state::Pending;
use super::{comments, layout};
use crate::analysis::{Context, Proven, Recorder};
use crate::eval::{Marks, Origin, Trust};
use crate::model::{Assumption, Engine, Feature, Module, Project, Support, Symbol, UnseenCaller};
use crate::syntax::{self, Dialect, Kind, Location, Node, SourceFile, Span, TokenKind};

#[derive(Clone)]
pub struct Draft<'a> {
    pub(super) project: &'a Project<'a>,
    /// What the finding points at, and says. An operation that knows better than its rule may change them.
    pub at: Location,
    pub message: Option<String>,
    splices: BTreeMap<&'a str, (&'a Arc<SourceFile>, BTreeMap<Span, String>)>,
    /// Where an edit was made inside one that had already replaced its text.
    collision: Option<Location>,
    /// The names that have been given to new loop variables, each with its loop.
    pub(super) loop_names: Vec<(Node<'a>, String)>,
    pub(super) pending: Vec<Pending<'a>>,
    /// A file or a folder that cannot be read, and may call a module whose callers the fix relies on.
    unreadable_caller: Option<&'a str>,
    pub(super) fix: Fix,
}

impl<'a> Draft<'a> {
    pub fn new(project: &'a Project<'a>, at: Location) -> Self {
        let (splices, pending, fix) = Default::default();
        Self {
            project,
            at,
            message: None,
            splices,
            collision: None,
            loop_names: Vec::new(),
            unreadable_caller: None,
            pending,
            fix,
        }
    }

    fn within(&self, file: &SourceFile, span: Span) -> impl Iterator<Item = (&Span, &String)> {
        let splices = self.splices.get(file.path()).into_iter();
        let inside = splices
            .flat_map(move |(_, splices)| splices.range(Span::at(span.start)..Span::at(span.end)));
        inside.filter(move |(inner, _)| span.contains(**inner) && span.overlaps(**inner))
    }

    /// A stretch of a file with the edits made in it so far.
    pub fn text(&self, file: &SourceFile, span: Span) -> String {
        let (mut text, mut at) = (String::new(), span.start);
        for (inner, replacement) in self.within(file, span) {
            text.extend([&file.text()[at..inner.start], replacement]);
            at = inner.end;
        }
        text + &file.text()[at..span.end]
    }

    /// A node as HCL, with the edits made in it so far, ready to be put inside other code.
    pub fn code(&self, node: Node<'_>) -> String {
        let text = self.text(node.file(), node.span());
        if node.is_embedded() {
            return syntax::unescape_json(&text).into_owned();
        }
        if node.is_json() && node.kind().is_expression() {
            return layout::json_as_hcl(node, &|inner| self.code(inner));
        }
        if node.ends_in_heredoc() && node.kind().is_expression() {
            text + "\n"
        } else {
            text
        }
    }

    /// Whether an edit has already replaced this node, or code around it.
    pub fn is_replaced(&self, node: Node<'_>) -> bool {
        self.covering(node.file(), node.span()).is_some()
    }

    fn covering(&self, file: &SourceFile, span: Span) -> Option<Span> {
        let (_, splices) = self.splices.get(file.path())?;
        let (nearest, _) = splices
            .range(..Span::new(span.start, usize::MAX))
            .next_back()?;
        Some(*nearest).filter(|outer| outer.contains(span) && outer.overlaps(span))
    }

    /// Puts text in place of a span, and of the edits made inside it. Insertions at one point add up.
    pub fn splice(&mut self, file: &'a Arc<SourceFile>, span: Span, text: impl Into<String>) {
        if self.covering(file, span).is_some_and(|outer| outer != span) {
            self.collision.get_or_insert(file.locate(span));
            return;
        }
        let swallowed: Vec<Span> = self.within(file, span).map(|(inner, _)| *inner).collect();
        let (_, splices) = self
            .splices
            .entry(file.path())
            .or_insert_with(|| (file, BTreeMap::new()));
        for inner in &swallowed {
            splices.remove(inner);
        }
        splices.entry(span).or_default().push_str(&text.into());
    }

    /// Puts HCL in place of a part of a node, with JSON's escapes if the node needs them.
    pub fn splice_in(&mut self, node: Node<'a>, span: Span, code: &str) {
        self.splice(
            node.file(),
            span,
            if node.is_embedded() {
                syntax::escape_json(code)
            } else {
                code.to_owned()
            },
        );
    }

    /// Puts an expression in place of another, with the parentheses that its place needs.
    pub fn replace(&mut self, node: Node<'a>, code: &str) {
        if node.is_json() {
            return self.splice(node.file(), node.span(), layout::hcl_as_json(code));
        }
        let interpolation = node
            .parent()
            .filter(|parent| parent.kind() == Kind::Interpolation);
        match interpolation.and_then(|outer| Some((outer, layout::as_template_text(code, outer)?)))
        {
            Some((interpolation, text)) => {
                self.splice_in(interpolation, interpolation.span(), &text)
            }
            None => self.splice_in(node, node.span(), &layout::fit_in_place(code, node)),
        }
    }

    /// Changes a name, a label or a key, and keeps its quotes.
    pub fn rename(&mut self, name: Node<'a>, new: &str) {
        // Inside a JSON string, a quote has a backslash before it.
        let quotes = name.text().len() - name.text().trim_start_matches(['"', '\\']).len();
        self.splice(
            name.file(),
            Span::new(name.span().start + quotes, name.span().end - quotes),
            new,
        );
    }

    /// Takes an attribute or an index off the code that it is applied to.
    pub fn remove_step(&mut self, step: Node<'a>) {
        if let Some(target) = step.target() {
            self.splice(
                step.file(),
                Span::new(target.span().end, step.span().end),
                "",
            );
        }
    }

    /// Adds blocks at the end of a file, and creates it if need be.
    pub fn append(&mut self, path: String, blocks: String) {
        self.fix.additions.push((path, blocks));
    }

    /// Declares that the fix changes what a symbol is, or every reference to it.
    pub fn writes(&mut self, module: &Module<'_>, symbol: Symbol<'_>) {
        self.fix.writes.insert(claim(module, symbol));
    }

    /// Declares that the fix is right only while a symbol that it does not edit stays what it is.
    pub fn reads(&mut self, module: &Module<'_>, symbol: Symbol<'_>) {
        self.fix.reads.insert(claim(module, symbol));
    }

    /// Declares that no other fix may add to or take from this block or object in the same pass.
    pub fn reserves(&mut self, node: Node<'_>) {
        self.fix.writes.insert(Claim {
            folder: node.file().path().to_owned(),
            name: node.span().start.to_string(),
        });
    }

    /// Says whether the fix is to be refused if it changes anything but addresses.
    pub fn keeps_the_plan(&mut self, keeps: bool) {
        self.fix.keeps_the_plan = keeps;
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.fix.notes.insert(note.into());
    }

    pub fn assume(&mut self, assumption: Assumption, reason: impl Into<String>) {
        self.fix.assumptions.insert(Assumed {
            assumption,
            reason: reason.into(),
        });
    }

    /// Takes on the assumption that a module has no callers but those that are seen, if it may have others.
    /// The reason goes on with a description of the module.
    pub fn assume_callers(&mut self, module: &Module<'a>, reason: impl Display) {
        let Some(caller) = self.project.unseen_caller(module) else {
            return;
        };
        if let UnseenCaller::Unreadable(path) = caller {
            self.unreadable_caller = Some(path);
        }
        self.assume(Assumption::Callers, format!("{reason} {caller}"));
    }

    /// Gives the answer of an analysis, and takes on the assumptions that it rests on.
    pub fn rely_on<T>(&mut self, proven: Proven<T>) -> T {
        proven.record_in(self)
    }

    /// The same for an answer that only makes the fix nicer. `None` if the user has not made its assumptions.
    pub fn rely_if_granted<T>(&mut self, cx: &Context<'a>, proven: Proven<T>) -> Option<T> {
        cx.is_granted(proven.marks()).then(|| self.rely_on(proven))
    }

    /// Names a source of the keys.
    pub fn cites(&mut self, place: impl Into<String>) {
        self.fix.evidence.insert(place.into());
    }

    /// Checks that the engines which run a module take something that the fix writes.
    pub fn requires(&mut self, module: &'a Module<'a>, feature: &Feature) -> Result<(), Refusal> {
        let need = |engine| {
            feature
                .floor(engine)
                .map(|floor| format!("{} need {engine} {floor}", feature.name))
        };
        match self.project.support(module, feature) {
            Support::Full => Ok(()),
            Support::Partial(engine, place) => {
                self.note(format!(
                    "{}, and required_version at {place} also allows older versions",
                    need(engine).unwrap_or_default()
                ));
                Ok(())
            }
            Support::Missing(engine, place) => {
                let refusal = match need(engine) {
                    Some(need) => Refusal::new(
                        RefusalCode::OldVersion,
                        format!("{need}, which required_version rules out"),
                        "raise required_version",
                    ),
                    None => Refusal::new(
                        RefusalCode::OldVersion,
                        format!(
                            "{}, and {engine} rejects them",
                            need(Engine::OpenTofu).unwrap_or_default()
                        ),
                        "if only OpenTofu runs this code, pass --engine opentofu",
                    ),
                };
                Err(place.into_iter().fold(refusal, |refusal, place| {
                    refusal.located(place, "allowed versions")
                }))
            }
        }
    }

    fn changes(&self) -> impl Iterator<Item = Edit> {
        let all = self
            .splices
            .values()
            .flat_map(|(file, splices)| splices.iter().map(move |splice| (*file, splice)));
        let real = all.filter(|(file, (span, text))| file.text()[span.range()] != ***text);
        real.map(|(file, (span, text))| Edit {
            at: file.locate(*span),
            text: text.clone(),
        })
    }

    /// The edits so far, to try them out.
    pub fn preview(&self) -> Fix {
        Fix {
            edits: self.changes().collect(),
            additions: self.fix.additions.clone(),
            ..Fix::default()
        }
    }

    /// Whether the fix would change nothing.
    pub fn is_idle(&self) -> bool {
        self.changes().next().is_none() && self.pending.is_empty() && self.fix.additions.is_empty()
    }

    fn note_emptied_files(&mut self) {
        let thinned = self
            .splices
            .values()
            .filter(|(_, splices)| splices.values().all(String::is_empty));
        let is_emptied = |file: &SourceFile| {
            self.text(file, Span::new(0, file.text().len()))
                .trim()
                .is_empty()
        };
        let is_refilled = |path: &str| {
            self.fix.additions.iter().any(|it| it.0 == path)
                || self.fix.state.iter().any(|it| it.path == path)
        };
        let emptied = thinned.filter(|(file, _)| is_emptied(file) && !is_refilled(file.path()));
        let notes: Vec<String> = emptied
            .map(|(file, _)| format!("{} is left empty", file.path()))
            .collect();
        self.fix.notes.extend(notes);
    }

    /// Checks the fix as a whole. One that rests on an assumption which the user has not made is refused.
    pub fn finish(mut self, cx: &Context<'a>) -> Result<Arc<Fix>, Refusal> {
        self.settle_state(cx)?;
        self.note_emptied_files();
        self.fix.edits = comments::rescue(self.changes().collect(), &self.fix.additions);
        let overlap = self.fix.edits.windows(2).find(|pair| {
            pair[0].at.path() == pair[1].at.path() && pair[0].span().overlaps(pair[1].span())
        });
        if let Some(place) = self
            .collision
            .take()
            .or_else(|| overlap.map(|pair| pair[1].at.clone()))
        {
            let refusal = Refusal::new(
                RefusalCode::InvalidResult,
                "two parts of the fix edit the same code",
                "make this change by hand",
            );
            return Err(refusal.located(place, "edited twice"));
        }
        self.fix.reads.extend(
            self.fix
                .edits
                .iter()
                .flat_map(|edit| names_in(self.project, edit)),
        );
        self.fix
            .paths()
            .into_iter()
            .try_for_each(|path| check_editable(self.project, path))?;
        let added = self.fix.additions.iter().map(|(path, _)| path);
        for path in added.chain(self.fix.state.iter().map(|change| &change.path)) {
            if let Some(place) = self.project.replacement_of(path) {
                let reason = format!(
                    "the fix has to add to {path}, which Terragrunt replaces with a file of a unit"
                );
                let refusal = Refusal::new(
                    RefusalCode::UnreadableFile,
                    reason,
                    "give that file another name, and run again",
                );
                return Err(refusal.located(place, "takes its place"));
            }
        }
        // One reason for each assumption is enough.
        let mut missing: BTreeMap<&str, &str> = BTreeMap::new();
        for Assumed { assumption, reason } in &self.fix.assumptions {
            if !self.project.settings.assumptions.contains(assumption) {
                missing.entry(assumption.name()).or_insert(reason);
            }
        }
        if missing.is_empty() {
            return Ok(Arc::new(self.fix));
        }
        let (names, reasons): (Vec<&str>, Vec<&str>) = missing.into_iter().unzip();
        let remedy = format!("if that is no concern, pass --assume {}", names.join(","));
        let refusal = match self.unreadable_caller {
            Some(path) if names.contains(&Assumption::Callers.name()) => {
                let remedy = format!("make {path} readable, or {remedy}");
                Refusal::new(RefusalCode::UnreadableFile, reasons.join("; "), remedy)
            }
            _ => Refusal::new(RefusalCode::NeedsAssumption, reasons.join("; "), remedy),
        };
        Err(Refusal {
            ready: Some(Arc::new(self.fix)),
            ..refusal
        })
    }
}

impl Recorder for Draft<'_> {
    fn record(&mut self, marks: &Marks) {
        for Origin {
            subject,
            place,
            trust,
        } in marks.origins()
        {
            let reason = match trust {
                Trust::Evidence => continue,
                Trust::Default => format!(
                    "only a default or a sample gives {subject} ({place}), and a pipeline may pass another value"
                ),
                Trust::Callers => {
                    if let Some(module) = self.project.module_of(place) {
                        self.assume_callers(module, format!("{subject} ({place}) is an input of"));
                    }
                    continue;
                }
                Trust::Argument => format!(
                    "the provider may report {subject} ({place}) in another form than it is written"
                ),
            };
            if let Some(assumption) = Assumption::behind(*trust) {
                self.assume(assumption, reason);
            }
        }
    }
}

fn claim(module: &Module<'_>, symbol: Symbol<'_>) -> Claim {
    let written = symbol.to_string();
    let name = written
        .rmatch_indices('.')
        .nth(1)
        .map_or(&*written, |(dot, _)| &written[dot + 1..]);
    Claim {
        folder: module.folder.to_owned(),
        name: name.to_owned(),
    }
}

fn check_editable<'a>(project: &'a Project<'a>, path: &str) -> Result<(), Refusal> {
    if let Some(place) = project.copier_of(path) {
        let reason = format!(
            "the fix has to edit {path}, whose text other code reads, so it is no module of its own"
        );
        let refusal = Refusal::new(
            RefusalCode::NotEquivalent,
            reason,
            "make this change by hand",
        );
        return Err(refusal.located(place, "read here"));
    }
    let fault = match project.sources.file(path) {
        Some(file) if file.is_encrypted() => Some("it is encrypted"),
        Some(file) if !file.is_exact() => Some("it cannot be read"),
        _ => None,
    };
    let obstacle = project.sources.storage().protection(path).or(fault);
    let Some(obstacle) = obstacle else {
        return Ok(());
    };
    let reason = format!("the fix has to edit {path}, but {obstacle}");
    Err(Refusal::new(
        RefusalCode::UnreadableFile,
        reason,
        "make that file editable, and run tfrefit fix on its folder",
    ))
}

/// Each `a.b` in the old and the new text of an edit. That covers every symbol, and a few more do no harm.
fn names_in(project: &Project<'_>, edit: &Edit) -> Vec<Claim> {
    let folder = project.owner(edit.at.path()).unwrap_or_default();
    let mut names = Vec::new();
    for text in [&edit.at.file.text()[edit.span().range()], &edit.text] {
        let tokens: Vec<_> = syntax::lex(text, Dialect::Hcl).collect();
        let pairs = tokens
            .windows(3)
            .filter(|three| three[1].is(".") && three[0].kind == TokenKind::Identifier);
        names.extend(pairs.map(|three| Claim {
            folder: folder.to_owned(),
            name: format!("{}.{}", three[0].text, three[2].text),
        }));
    }
    names
}
