//! Tests of the binary. They share one crate, so that they link once.

mod book_codemods;
mod book_examples;
mod commands;
mod evidence;
mod flow;
mod generated;
mod git;
mod language;
mod layers;
mod library;
mod limits;
mod mutations;
#[cfg(target_os = "linux")]
mod s3;
#[cfg(unix)]
mod safety;
mod samples;
#[path = "../support/mod.rs"]
mod support;
mod verify;
mod workspace;
