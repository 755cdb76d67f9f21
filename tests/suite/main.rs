//! Tests of the binary. They share one crate, so that they link once.

mod book_codemods;
mod fixtures;
mod layers;
#[cfg(target_os = "linux")]
mod s3;
mod support;
