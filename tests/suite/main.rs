//! Tests of the binary. They share one crate, so that they link once.

mod fixtures;
mod layers;
mod support;
