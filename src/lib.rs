//! Refactors Terraform and OpenTofu code with codemods. It changes no byte that it need not, and writes the
//! `moved` blocks, so that the plan shows only moves.
//!
//! Open a [`Workspace`], load [`Codemods`], and `check` or `fix`. Nothing reaches the disk before
//! [`Report::write`].
//!
//! ```
//! use tfrefit::{Options, Selection, Workspace};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path();
//! std::fs::write(
//!     folder.join("main.tf"),
//!     r#"
//!     locals {
//!       users = ["ada"]
//!     }
//!
//!     resource "terraform_data" "user" {
//!       count = length(local.users)
//!       input = local.users[count.index]
//!     }
//!     "#,
//! )?;
//!
//! let workspace = Workspace::open(folder, &Options::default())?;
//! let codemods = workspace.codemods(&Selection::default().only("count-to-for-each"))?;
//! workspace.fix(&codemods)?.write()?;
//!
//! let moves = std::fs::read_to_string(folder.join("moved.tf"))?;
//! assert!(moves.contains(r#"to   = terraform_data.user["ada"]"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod analysis;
mod api;
mod change;
mod cli;
mod codemod;
mod engine;
mod eval;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod host;
mod instance;
mod model;
mod refactor;
mod report;
mod syntax;

pub use api::{Codemods, FileChange, Finding, Fix, Options, Refusal, Report, Selection, Workspace};
pub use change::RefusalCode;
#[doc(hidden)]
pub use cli::run_command_line;
pub use host::Error;
pub use model::{Engine, MoveStyle};
