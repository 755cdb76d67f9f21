//! Builds a value from the events of a YAML document.

use std::collections::BTreeMap;
use std::str::Chars;

use yaml_rust2::parser::{Event, Parser};

use super::dialect::{prepare, unread};
use super::scalar::resolve;
use crate::eval::size::check_nesting;
use crate::eval::value::{Computed, invalid, unsupported};
use crate::eval::{Budget, Value};

pub(super) fn decode(text: &str, budget: &Budget) -> Computed {
    budget.spend(text.len() / 4)?;
    let text = prepare(text)?;
    let mut decoder = Decoder {
        parser: Parser::new_from_str(&text),
        anchors: BTreeMap::new(),
        budget,
    };
    if (decoder.next()?, decoder.next()?) != (Event::StreamStart, Event::DocumentStart) {
        return Err(unsupported("an empty YAML document"));
    }
    let first = decoder.next()?;
    let value = decoder.value(first, 0)?;
    match (decoder.next()?, decoder.next()?) {
        (Event::DocumentEnd, Event::StreamEnd) => Ok(value),
        (Event::DocumentEnd, Event::DocumentStart) => {
            Err(invalid("there is more than one document"))
        }
        _ => Err(unread()),
    }
}

struct Decoder<'t> {
    parser: Parser<Chars<'t>>,
    anchors: BTreeMap<usize, Value>,
    budget: &'t Budget,
}

impl Decoder<'_> {
    /// An error of this parser proves nothing, since Terraform's is more lenient in places.
    fn next(&mut self) -> Computed<Event> {
        self.budget.reserve_items(1)?;
        self.parser
            .next_token()
            .map(|(event, _)| event)
            .map_err(|_| unread())
    }

    fn value(&mut self, event: Event, depth: usize) -> Computed {
        check_nesting(depth)?;
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                (resolve(&text, style, tag.as_ref())?, anchor)
            }
            Event::SequenceStart(anchor, None) => (self.sequence(depth + 1)?, anchor),
            Event::MappingStart(anchor, None) => (self.mapping(depth + 1)?, anchor),
            Event::Alias(anchor) => {
                let value = self.anchors.get(&anchor).ok_or_else(unread)?;
                // Aliases of aliases grow exponentially.
                self.budget.weigh([value])?;
                return Ok(value.clone());
            }
            _ => return Err(unread()),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn sequence(&mut self, depth: usize) -> Computed {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(Value::tuple(items)),
                event => items.push(self.value(event, depth)?),
            }
        }
    }

    /// The later of two entries wins, even one that `<<` brings in.
    fn mapping(&mut self, depth: usize) -> Computed {
        let mut entries = BTreeMap::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd => return Ok(Value::object(entries)),
                event @ Event::Scalar(_, _, 0, None) => {
                    self.value(event, depth)?.to_text().ok_or_else(unread)?
                }
                _ => return Err(unread()),
            };
            let event = self.next()?;
            let value = self.value(event, depth)?;
            if key == "<<" {
                let merged = value
                    .entries()
                    .ok_or_else(|| unsupported("a YAML merge of several mappings"))?;
                entries.extend(merged.clone());
            } else {
                entries.insert(key, value);
            }
        }
    }
}
