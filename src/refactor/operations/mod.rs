//! Every operation, in a file or a folder of its own. None of them uses another.

pub(super) mod addresses;
mod arguments;
mod repairs;

use super::Operation;

pub const ALL: &[&Operation] = &[
    &addresses::add_moves::OPERATION,
    &addresses::check_move::OPERATION,
    &addresses::drop_count::OPERATION,
    &addresses::merge::OPERATION,
    &addresses::move_into::OPERATION,
    &addresses::rekey::OPERATION,
    &addresses::rename::OPERATION,
    &arguments::block_to_argument::OPERATION,
    &arguments::drop_field::OPERATION,
    &arguments::end_experiment::OPERATION,
    &arguments::extract::OPERATION,
    &arguments::hash_comments::OPERATION,
    &arguments::inline::OPERATION,
    &arguments::lift_defaults::OPERATION,
    &arguments::remove::OPERATION,
    &arguments::rename_argument::OPERATION,
    &arguments::set::OPERATION,
    &arguments::unquote::OPERATION,
    &repairs::add_instance_key::OPERATION,
    &repairs::check_values::OPERATION,
    &repairs::fit_shape::ATTRIBUTE,
    &repairs::fit_shape::FOR_EACH,
    &repairs::fit_shape::INPUTS,
    &repairs::pass_template_variables::OPERATION,
    &repairs::repair_syntax::FILE,
    &repairs::repair_syntax::TEMPLATE,
];
