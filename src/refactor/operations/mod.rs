//! Every operation, in a file or a folder of its own.

pub mod add_instance_key;
mod add_moves;
mod block_to_argument;
pub mod check_move;
pub mod check_values;
mod drop_count;
pub mod drop_field;
pub mod end_experiment;
mod extract;
pub mod fit_shape;
mod hash_comments;
mod inline;
mod lift_defaults;
pub mod merge;
pub mod move_into;
pub mod pass_template_variables;
pub mod rekey;
mod remove;
pub mod rename;
mod rename_argument;
pub mod repair_syntax;
mod set;
mod unquote;

use super::operation::Operation;

pub const ALL: &[&Operation] = &[
    &add_instance_key::OPERATION,
    &check_values::OPERATION,
    &end_experiment::OPERATION,
    &fit_shape::ATTRIBUTE,
    &fit_shape::INPUTS,
    &pass_template_variables::OPERATION,
    &repair_syntax::FILE,
    &repair_syntax::TEMPLATE,
    &add_moves::OPERATION,
    &check_move::OPERATION,
    &drop_field::OPERATION,
    &merge::OPERATION,
    &move_into::OPERATION,
    &rename::OPERATION,
    &block_to_argument::OPERATION,
    &drop_count::OPERATION,
    &extract::OPERATION,
    &hash_comments::OPERATION,
    &inline::OPERATION,
    &lift_defaults::OPERATION,
    &rekey::OPERATION,
    &remove::OPERATION,
    &rename_argument::OPERATION,
    &set::OPERATION,
    &unquote::OPERATION,
];

#[cfg(test)]
mod tests {
    #[test]
    fn the_language_reference_names_every_operation() {
        let page = include_str!("../../../book/src/codemod-language.md");
        for name in super::ALL.iter().map(|operation| operation.name) {
            assert!(
                page.contains(&format!("`{name}`")) || page.contains(&format!("`{name} {{")),
                "{name}"
            );
        }
    }
}
