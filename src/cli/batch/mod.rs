//! `fix` on a fleet of repositories, a few at a time. One that fails does not stop the others.

mod flags;
mod repository;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

pub use flags::BatchFlags;
use flags::{Entry, ReportFile};
use indicatif::{ProgressBar, ProgressStyle};
use repository::Done;
pub use repository::Task;
use serde_json::{Value as Json, json};

use super::flags::Format;
use super::session::Exit;
use crate::engine;
use crate::host::{Error, Result};
use crate::report::json;
use crate::report::migration::{self, Migration, Status, html, markdown};

/// The most repositories that are in memory at once.
const AT_ONCE: usize = 4;

impl Task<'_> {
    pub fn run(&self, paths: &[std::path::PathBuf]) -> Result<Exit> {
        let entries = self.flags.entries(&self.session.origin, paths)?;
        if entries.len() > 1 && !self.options.states.is_empty() {
            return Err(Error::new(
                "--state belongs to one root, so it does not go with several repositories",
            ));
        }
        let reports = self.flags.reports(&self.session.origin)?;
        let (console, effect) = (self.session.console, self.delivery.effect());
        let is_fleet = entries.len() != 1 || self.flags.lists_repositories();
        let (mut fleet, mut documents, mut printed) = (Vec::new(), Vec::new(), Ok(()));
        self.in_order(&entries, is_fleet, |done| {
            // Output that cannot be written must not leave the fleet half migrated and unreported.
            printed = printed.clone().and(self.print(&done, is_fleet));
            documents.extend(
                done.documents
                    .into_iter()
                    .map(|it| (done.migration.name.clone(), it)),
            );
            fleet.push(done.migration);
        });
        for report in reports {
            let (file, text) = match report {
                ReportFile::Markdown(file) => (file, markdown::render(&fleet, effect)),
                ReportFile::Html(file) => (file, html::render(&fleet, effect)),
            };
            std::fs::write(&file, text).map_err(Error::io("write", &file))?;
        }
        match self.delivery.format {
            Format::Json => console.print(json::render(&document(&fleet, documents)))?,
            Format::Text if is_fleet => {
                self.say(&format!("\n{}\n", migration::fleet_summary(&fleet, effect)))?
            }
            Format::Text => {}
        }
        printed.map(|()| {
            if fleet.iter().any(|it| it.status() == Status::Failed) {
                Exit::Error
            } else {
                Exit::Success
            }
        })
    }

    /// Hands each result to `take` in the order of the entries. The workers have pools of their own, since
    /// one pool would start another repository whenever a thread had to wait.
    fn in_order(&self, entries: &[Entry], is_fleet: bool, mut take: impl FnMut(Done)) {
        let (threads, next) = (rayon::current_num_threads(), AtomicUsize::new(0));
        let progress = if is_fleet {
            progress_bar(entries.len())
        } else {
            ProgressBar::hidden()
        };
        let (sender, results) = mpsc::channel();
        let work = |sender: mpsc::Sender<_>| {
            let positions = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for (position, entry) in
                positions.map_while(|position| Some((position, entries.get(position)?)))
            {
                progress.set_message(entry.name.escape_debug().to_string());
                let done = catch_unwind(AssertUnwindSafe(|| self.migrate(entry, is_fleet)));
                progress.inc(1);
                let _ = sender.send((position, done.unwrap_or_else(|_| Done::crashed(entry))));
            }
        };
        std::thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, threads.min(AT_ONCE).min(entries.len())) {
                scope.spawn(|| engine::in_pool(Some(threads), || work(sender)));
            }
            let (mut waiting, mut due) = (BTreeMap::new(), 0);
            for (position, done) in results {
                waiting.insert(position, done);
                while let Some(done) = waiting.remove(&due) {
                    progress.suspend(|| take(done));
                    due += 1;
                }
            }
        });
        progress.finish_and_clear();
    }

    fn print(&self, done: &Done, is_fleet: bool) -> Result<()> {
        if self.delivery.format == Format::Json {
            return Ok(());
        }
        self.session.console.print(&done.patch)?;
        if is_fleet {
            return self.say(&migration::lines(&done.migration));
        }
        self.say(&(done.text.clone() + &migration::closing_line(&done.migration)))?;
        done.error
            .iter()
            .for_each(|error| _ = self.session.console.error(error));
        Ok(())
    }

    /// Standard output is for the patch, if there is one.
    fn say(&self, text: &str) -> Result<()> {
        if !self.delivery.diff {
            return self.session.console.print(text);
        }
        self.session.console.eprint(text);
        Ok(())
    }
}

/// It draws only on a terminal.
fn progress_bar(length: usize) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{bar:30} {pos}/{len} repositories, {eta} left  {wide_msg}");
    ProgressBar::new(length as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// One workspace's JSON, with the repository on each finding and error, and a list of the repositories.
fn document(fleet: &[Migration], mut documents: Vec<(String, Json)>) -> Json {
    let mut all = |list: &str| {
        let items = documents.iter_mut().flat_map(|(name, document)| {
            let mut items = document[list]
                .as_array_mut()
                .map(std::mem::take)
                .unwrap_or_default();
            items
                .iter_mut()
                .for_each(|item| item["repository"] = name.as_str().into());
            items
        });
        items.collect::<Json>()
    };
    let repositories: Json = fleet.iter().map(migration::json).collect();
    json!({ "version": 1, "findings": all("findings"), "errors": all("errors"), "repositories": repositories })
}
