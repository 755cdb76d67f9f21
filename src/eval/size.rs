//! Limits on one value. Values share their parts, so a small one in memory may be endless to walk;
//! each is measured as it is built, which keeps every later walk bounded.

use super::scope::Budget;
use super::types::Type;
use super::unknown::Cause;
use super::value::{Data, Value};

const MAX_PARTS: usize = 1_000_000;
const MAX_BYTES: usize = 64 << 20;
pub(super) const MAX_NESTING: usize = 400;
const BYTES_PER_STEP: usize = 32;
const STEPS_PER_NEW_ELEMENT: usize = 4;

#[derive(Default)]
struct Size {
    parts: usize,
    bytes: usize,
}

impl Size {
    fn check(&self) -> Result<(), Cause> {
        if self.parts > MAX_PARTS {
            return Err(Cause::Limit(format!("{MAX_PARTS} elements in one value")));
        }
        if self.bytes > MAX_BYTES {
            return Err(Cause::Limit(format!(
                "{} MiB of text in one value",
                MAX_BYTES >> 20
            )));
        }
        Ok(())
    }

    fn add(&mut self, value: &Value, depth: usize) -> Result<(), Cause> {
        check_nesting(depth)?;
        self.parts += 1;
        match &value.data {
            Data::Bool(_) | Data::Number(_) => {}
            Data::String(text) => self.bytes += text.len(),
            Data::Unknown(unknown) => self.add_type(&unknown.ty, depth)?,
            Data::Null(ty) => self.add_type(ty, depth)?,
            Data::List(ty, items) | Data::Set(ty, items) if items.is_empty() => {
                self.add_type(ty, depth + 1)?
            }
            Data::Map(ty, entries) if entries.is_empty() => self.add_type(ty, depth + 1)?,
            Data::Tuple(items) | Data::List(_, items) | Data::Set(_, items) => {
                items
                    .iter()
                    .try_for_each(|item| self.add(item, depth + 1))?;
            }
            Data::Object(entries) | Data::Map(_, entries) => {
                for (key, entry) in entries.iter() {
                    self.bytes += key.len();
                    self.add(entry, depth + 1)?;
                }
            }
        }
        self.check()
    }

    fn add_type(&mut self, ty: &Type, depth: usize) -> Result<(), Cause> {
        check_nesting(depth)?;
        self.check()?;
        ty.parts().try_for_each(|part| {
            self.parts += 1;
            self.add_type(part, depth + 1)
        })
    }
}

pub(super) fn check_nesting(depth: usize) -> Result<(), Cause> {
    if depth > MAX_NESTING {
        Err(Cause::Limit(format!("{MAX_NESTING} levels in one value")))
    } else {
        Ok(())
    }
}

impl Budget {
    /// Pays for a walk over the values, and fails if together they are too large for one.
    pub fn weigh<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Result<(), Cause> {
        self.spend(1)?;
        let mut size = Size::default();
        let fits = values.into_iter().try_for_each(|value| size.add(value, 0));
        self.spend(size.parts + size.bytes / BYTES_PER_STEP)?;
        fits
    }

    /// Pays for a collection that is about to be built.
    pub(super) fn reserve_items(&self, count: usize) -> Result<(), Cause> {
        Size {
            parts: count,
            bytes: 0,
        }
        .check()?;
        self.spend(count * STEPS_PER_NEW_ELEMENT)
    }

    /// Pays for a string that is about to be built.
    pub(super) fn reserve_text(&self, bytes: usize) -> Result<(), Cause> {
        Size { parts: 0, bytes }.check()?;
        self.spend(1 + bytes / BYTES_PER_STEP)
    }

    /// Pays for one more piece of a string, and appends it.
    pub(super) fn append(&self, text: &mut String, piece: &str) -> Result<(), Cause> {
        Size {
            parts: 0,
            bytes: text.len() + piece.len(),
        }
        .check()?;
        self.reserve_text(piece.len())?;
        text.push_str(piece);
        Ok(())
    }
}
