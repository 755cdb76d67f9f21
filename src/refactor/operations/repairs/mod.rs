//! Operations on code that does not plan.

pub mod add_instance_key;
pub mod check_values;
pub mod fit_shape;
pub mod pass_template_variables;
pub mod repair_syntax;
