//! `yamldecode` and `yamlencode`.

mod decode;
mod dialect;
mod encode;
mod scalar;

use super::Parameter::{Nullable, Text};
use super::{Function, Returns, function};

pub(super) const FUNCTIONS: &[Function] = &[
    function("yamldecode", &[Text], Returns::Anything, |call| {
        decode::decode(call.text(0)?, call.budget())
    }),
    function("yamlencode", &[Nullable], Returns::String, |call| {
        encode::encode(&call.values[0], call.budget())
    }),
];
