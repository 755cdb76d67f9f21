//! `csvdecode`. Terraform rejects stray quotes and keeps a byte order mark, unlike most CSV readers.

use std::collections::BTreeSet;

use super::Parameter::Text;
use super::arguments::{Arguments, attribute_name, list};
use super::{Function, Returns, function};
use crate::eval::value::{Computed, invalid};
use crate::eval::{Budget, Family, Type, Value};

pub(super) const FUNCTIONS: &[Function] = &[function(
    "csvdecode",
    &[Text],
    Returns::Shaped(|_| Family::List.into()),
    csvdecode,
)];

fn csvdecode(call: &Arguments<'_, '_>) -> Computed {
    let text = call.text(0)?;
    let text = text
        .strip_suffix('\r')
        .unwrap_or(text)
        .replace("\r\n", "\n");
    let mut reader = Reader {
        rest: &text,
        budget: call.budget(),
    };
    let header = reader
        .record()?
        .ok_or_else(|| invalid("there is no header line"))?;
    let header = header
        .into_iter()
        .map(attribute_name)
        .collect::<Computed<Vec<_>>>()?;
    if header.iter().collect::<BTreeSet<_>>().len() < header.len() {
        return Err(invalid("two columns have the same name"));
    }
    let mut rows = Vec::new();
    while let Some(fields) = reader.record()? {
        if fields.len() != header.len() {
            return Err(invalid("a line has the wrong number of fields"));
        }
        call.budget()
            .reserve_text(header.iter().map(String::len).sum())?;
        rows.push(Value::object(
            header
                .iter()
                .cloned()
                .zip(fields.iter().map(|field| field.as_str().into())),
        ));
    }
    Ok(list(
        Type::object(header.into_iter().map(|name| (name, Type::String))),
        rows,
    ))
}

struct Reader<'t> {
    rest: &'t str,
    budget: &'t Budget,
}

impl Reader<'_> {
    fn record(&mut self) -> Computed<Option<Vec<String>>> {
        self.rest = self.rest.trim_start_matches('\n');
        if self.rest.is_empty() {
            return Ok(None);
        }
        let mut fields = vec![self.field()?];
        while self.take(',') {
            fields.push(self.field()?);
        }
        if self.rest.is_empty() || self.take('\n') {
            Ok(Some(fields))
        } else {
            Err(invalid("a quote is stray"))
        }
    }

    fn field(&mut self) -> Computed<String> {
        self.budget.reserve_items(1)?;
        if !self.take('"') {
            let (field, rest) = self
                .rest
                .split_at(self.rest.find([',', '\n', '"']).unwrap_or(self.rest.len()));
            self.rest = rest;
            return Ok(field.to_owned());
        }
        let mut field = String::new();
        loop {
            let (piece, rest) = self
                .rest
                .split_once('"')
                .ok_or_else(|| invalid("a quote is not closed"))?;
            field.push_str(piece);
            self.rest = rest;
            if !self.take('"') {
                return Ok(field);
            }
            field.push('"');
        }
    }

    fn take(&mut self, character: char) -> bool {
        self.rest
            .strip_prefix(character)
            .inspect(|rest| self.rest = rest)
            .is_some()
    }
}
