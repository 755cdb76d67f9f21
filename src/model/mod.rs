//! Terraform's view of the files: modules, declarations, references, callers and deployments.
//! It reads through [`Storage`], and knows neither the disk nor edits.

mod address;
mod assumption;
pub mod attributes;
mod backend;
mod baseline;
mod callers;
mod cli_arguments;
mod companions;
mod computed_sources;
mod constants;
mod copied_code;
mod data_files;
mod data_paths;
mod declaration;
mod deployment;
mod module;
mod moved;
mod passed;
pub mod secret_lines;
mod source_address;
mod spelling;
mod unseen_callers;
mod var_files;
mod written_sources;

pub mod path;
mod plan;
mod possible_calls;
mod project;
mod providers;
mod reference;
mod role;
mod scope;
pub mod script;
mod secrets;
mod settings;
mod sharing;
mod sources;
mod state;
mod stored;
mod stray_var_files;
mod symbol;
mod terragrunt;
mod test_mentions;
mod test_run;
mod uses;
mod version;

pub use address::{Address, InstanceKey, Step};
pub use assumption::Assumption;
pub use baseline::{Baseline, Committed};
pub use cli_arguments::CliArguments;
pub use declaration::{
    constant_bool, decides_addresses, first_word, implied_provider, provider_of_function,
};
pub use deployment::{Deployment, DeploymentKind, Input, Root};
pub use module::{IGNORE_DEPRECATIONS, META_ARGUMENTS, Module, Repetition, merged_items};
pub use moved::Move;
pub use passed::{Passed, PassedValues};
pub use plan::{Plan, PlannedMove};
pub use project::Project;
pub use providers::{ProviderConfig, ProviderName};
pub use reference::{Reference, Usage, is_static, trigger_around};
pub use role::{Role, block_name, is_auto_loaded, is_for_backend, is_override};
pub use scope::{
    Binder, binder_of, builtin_uses, free_variables, is_builtin, is_builtin_field, lookup,
    may_fail, may_fail_unseen, runs_on_destroy,
};
pub use secrets::is_secret;
pub use settings::{DeclaredDeployment, Engine, MoveStyle, Repository, Settings, VariableFlag};
pub use sources::{Sources, Storage};
pub use state::{Instances, State, stored_attribute};
pub use symbol::{Symbol, SymbolKind};
pub use terragrunt::Unit;
pub use test_run::TestRun;
pub use unseen_callers::UnseenCaller;
pub use version::{Feature, LOCK_FILE, Support, Version, allows, provider_allows};
