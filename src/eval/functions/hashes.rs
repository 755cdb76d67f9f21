//! Hashes of strings and of files.

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::Parameter::Text;
use super::arguments::{Arguments, string};
use super::encoding::to_base64;
use super::files::read;
use super::{Function, Returns, function};
use crate::eval::value::{Computed, unsupported};

pub(super) const FUNCTIONS: &[Function] = &[
    function("base64sha256", &[Text], Returns::String, |call| {
        of_text::<Sha256>(call, to_base64)
    }),
    function("base64sha512", &[Text], Returns::String, |call| {
        of_text::<Sha512>(call, to_base64)
    }),
    function("filebase64sha256", &[Text], Returns::String, |call| {
        of_file::<Sha256>(call, to_base64)
    }),
    function("filebase64sha512", &[Text], Returns::String, |call| {
        of_file::<Sha512>(call, to_base64)
    }),
    function("filemd5", &[Text], Returns::String, |call| {
        of_file::<Md5>(call, to_hex)
    }),
    function("filesha1", &[Text], Returns::String, |call| {
        of_file::<Sha1>(call, to_hex)
    }),
    function("filesha256", &[Text], Returns::String, |call| {
        of_file::<Sha256>(call, to_hex)
    }),
    function("filesha512", &[Text], Returns::String, |call| {
        of_file::<Sha512>(call, to_hex)
    }),
    function("md5", &[Text], Returns::String, |call| {
        of_text::<Md5>(call, to_hex)
    }),
    function("sha1", &[Text], Returns::String, |call| {
        of_text::<Sha1>(call, to_hex)
    }),
    function("sha256", &[Text], Returns::String, |call| {
        of_text::<Sha256>(call, to_hex)
    }),
    function("sha512", &[Text], Returns::String, |call| {
        of_text::<Sha512>(call, to_hex)
    }),
    function("uuidv5", &[Text, Text], Returns::String, uuidv5),
];

fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn of_text<D: Digest>(call: &Arguments<'_, '_>, spell: fn(&[u8]) -> String) -> Computed {
    string(spell(&D::digest(call.text(0)?)))
}

fn of_file<D: Digest>(call: &Arguments<'_, '_>, spell: fn(&[u8]) -> String) -> Computed {
    read(call, |bytes| string(spell(&D::digest(bytes))))
}

fn uuidv5(call: &Arguments<'_, '_>) -> Computed {
    let namespace = match call.text(0)? {
        "dns" => "6ba7b810-9dad-11d1-80b4-00c04fd430c8",
        "url" => "6ba7b811-9dad-11d1-80b4-00c04fd430c8",
        "oid" => "6ba7b812-9dad-11d1-80b4-00c04fd430c8",
        "x500" => "6ba7b814-9dad-11d1-80b4-00c04fd430c8",
        other => other,
    };
    let namespace = parse_uuid(namespace).ok_or_else(|| unsupported("this namespace of uuidv5"))?;
    let mut hash = Sha1::new()
        .chain_update(namespace.to_be_bytes())
        .chain_update(call.text(1)?)
        .finalize();
    // The version and the variant.
    hash[6] = hash[6] & 0x0F | 0x50;
    hash[8] = hash[8] & 0x3F | 0x80;
    string(
        [0..4, 4..6, 6..8, 8..10, 10..16]
            .map(|group| to_hex(&hash[group]))
            .join("-"),
    )
}

fn parse_uuid(text: &str) -> Option<u128> {
    let is_uuid = text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && !text.starts_with('+');
    u128::from_str_radix(&text.replace('-', ""), 16)
        .ok()
        .filter(|_| is_uuid)
}
