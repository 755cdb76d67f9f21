//! Base64, character sets and URL escapes.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig};

use super::Parameter::Text;
use super::arguments::{Arguments, string};
use super::{Function, Returns, function};
use crate::eval::value::{Computed, invalid, unsupported};

pub(super) const FUNCTIONS: &[Function] = &[
    function("base64decode", &[Text], Returns::String, |call| {
        utf8(from_base64(call.text(0)?)?)
    }),
    function("base64encode", &[Text], Returns::String, |call| {
        string(to_base64(call.text(0)?.as_bytes()))
    }),
    function(
        "textdecodebase64",
        &[Text, Text],
        Returns::String,
        textdecodebase64,
    ),
    function(
        "textencodebase64",
        &[Text, Text],
        Returns::String,
        textencodebase64,
    ),
    function("urlencode", &[Text], Returns::String, urlencode),
];

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

pub(super) fn to_base64(bytes: &[u8]) -> String {
    BASE64.encode(bytes)
}

fn from_base64(text: &str) -> Computed<Vec<u8>> {
    BASE64
        .decode(text.replace(['\r', '\n'], ""))
        .map_err(|_| invalid("the string is not Base64"))
}

pub(super) fn utf8(bytes: Vec<u8>) -> Computed {
    string(String::from_utf8(bytes).map_err(|_| invalid("the content is not UTF-8"))?)
}

#[derive(Clone, Copy)]
enum Charset {
    Utf8,
    Utf16Little,
    Utf16Big,
    Latin1,
}

impl Charset {
    fn named(name: &str) -> Computed<Self> {
        match name.to_ascii_uppercase().as_str() {
            "UTF-8" => Ok(Self::Utf8),
            "UTF-16LE" => Ok(Self::Utf16Little),
            "UTF-16BE" => Ok(Self::Utf16Big),
            "ISO-8859-1" => Ok(Self::Latin1),
            _ => Err(unsupported("this character encoding")),
        }
    }

    fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Utf8 => Some(text.into()),
            Self::Utf16Little => Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            Self::Utf16Big => Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            Self::Latin1 => text
                .chars()
                .map(|character| u8::try_from(character).ok())
                .collect(),
        }
    }

    fn decode(self, bytes: Vec<u8>) -> Option<String> {
        let utf16 = |unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
            (pairs, []) => char::decode_utf16(pairs.iter().copied().map(unit))
                .map(Result::ok)
                .collect(),
            _ => None,
        };
        match self {
            Self::Utf8 => String::from_utf8(bytes).ok(),
            Self::Utf16Little => utf16(u16::from_le_bytes),
            Self::Utf16Big => utf16(u16::from_be_bytes),
            Self::Latin1 => Some(bytes.into_iter().map(char::from).collect()),
        }
    }
}

fn textencodebase64(call: &Arguments<'_, '_>) -> Computed {
    let bytes = Charset::named(call.text(1)?)?.encode(call.text(0)?);
    string(to_base64(&bytes.ok_or_else(|| {
        invalid("the encoding lacks one of the characters")
    })?))
}

/// Terraform tells a failure by the replacement character, even where the text really holds one.
fn textdecodebase64(call: &Arguments<'_, '_>) -> Computed {
    let text = Charset::named(call.text(1)?)?.decode(from_base64(call.text(0)?)?);
    let text = text.filter(|text| !text.contains(char::REPLACEMENT_CHARACTER));
    string(text.ok_or_else(|| invalid("the content is not in this encoding"))?)
}

fn urlencode(call: &Arguments<'_, '_>) -> Computed {
    let mut encoded = String::new();
    for byte in call.text(0)?.bytes() {
        match byte {
            b' ' => encoded.push('+'),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => {
                encoded.push(byte.into())
            }
            _ => encoded.push_str(&format!("%{byte:02X}")),
        }
    }
    string(encoded)
}
