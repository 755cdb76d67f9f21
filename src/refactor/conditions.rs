//! Writes the switches of a block as conditions.

use crate::analysis::repetition::{OnWhen, Switch};
use crate::change::layout;
use crate::syntax::Precedence;

/// The code that is true while a switch is on.
pub fn of_switch(switch: Switch<'_>) -> String {
    let code = layout::code_of(switch.condition);
    match switch.on_when {
        OnWhen::True => code,
        OnWhen::False => layout::negate(&code),
        OnWhen::Evaluates => format!("can({code})"),
    }
}

/// The code that is true while all of them are on. `None` if there are none.
pub fn of_all(switches: &[Switch<'_>]) -> Option<String> {
    let (innermost, outer) = switches.split_last()?;
    let mut condition = of_switch(*innermost);
    let mut may_fail = innermost.may_fail();
    for &switch in outer.iter().rev() {
        let own = of_switch(switch);
        // Older engines evaluate both sides of `&&`.
        condition = if switch.protects() || may_fail {
            format!(
                "{} ? {condition} : false",
                layout::fit(&own, Precedence::Or)
            )
        } else {
            format!(
                "{} && {}",
                layout::fit(&own, Precedence::And),
                layout::fit(&condition, Precedence::And)
            )
        };
        may_fail |= switch.may_fail();
    }
    Some(condition)
}
