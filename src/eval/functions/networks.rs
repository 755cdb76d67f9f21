//! Functions on CIDR prefixes.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use bigdecimal::ToPrimitive;
use ipnet::IpNet;

use super::Parameter::{Number, Text};
use super::arguments::{Arguments, list, string};
use super::{Function, Returns, function};
use crate::eval::Type;
use crate::eval::value::{Computed, Stop, invalid, unsupported};

pub(super) const FUNCTIONS: &[Function] = &[
    function("cidrhost", &[Text, Number], Returns::String, cidrhost),
    function("cidrnetmask", &[Text], Returns::String, cidrnetmask),
    function(
        "cidrsubnet",
        &[Text, Number, Number],
        Returns::String,
        cidrsubnet,
    ),
    function("cidrsubnets", &[Text], Returns::Strings, cidrsubnets).rest(Number),
];

const MAX_EXTENSION: i64 = 32;

/// Terraform treats such an address as IPv4 in some steps and as IPv6 in others.
fn mapped() -> Stop {
    unsupported("an IPv4 address inside an IPv6 one")
}

fn parse(text: &str) -> Computed<IpNet> {
    let malformed = || invalid("the string is not a CIDR prefix");
    let (address, length) = text.split_once('/').ok_or_else(malformed)?;
    let is_padded = |part: &str, width: usize| part.len() > width && part.starts_with('0');
    let Ok(address) = address.parse::<IpAddr>() else {
        let has_padding = address.split(':').any(|group| {
            is_padded(group, 4)
                || (group.contains('.') && group.split('.').any(|part| is_padded(part, 1)))
        });
        return Err(if has_padding {
            unsupported("an address with leading zeros")
        } else {
            malformed()
        });
    };
    if address.to_canonical() != address {
        return Err(mapped());
    }
    let length = length
        .parse()
        .ok()
        .filter(|_| !length.starts_with('+'))
        .ok_or_else(malformed)?;
    Ok(IpNet::new(address, length)
        .map_err(|_| malformed())?
        .trunc())
}

fn host_bits(network: IpNet) -> u32 {
    u32::from(network.max_prefix_len() - network.prefix_len())
}

/// The largest number that fits in so many bits.
fn largest(bits: u32) -> u128 {
    u128::MAX.checked_shr(128 - bits).unwrap_or(0)
}

/// `offset` must lie within the network.
fn address_at(network: IpNet, offset: u128) -> Computed<IpAddr> {
    let address = match network.addr() {
        IpAddr::V4(first) => IpAddr::from(Ipv4Addr::from_bits(first.to_bits() | offset as u32)),
        IpAddr::V6(first) => IpAddr::from(Ipv6Addr::from_bits(first.to_bits() | offset)),
    };
    if address.to_canonical() == address {
        Ok(address)
    } else {
        Err(mapped())
    }
}

fn subnet_at(network: IpNet, offset: u128, new_bits: u32) -> Computed {
    string(format!(
        "{}/{}",
        address_at(network, offset)?,
        u32::from(network.prefix_len()) + new_bits
    ))
}

/// Terraform takes larger numbers too, but checks only their low bits.
fn ordinal(call: &Arguments<'_, '_>, position: usize) -> Computed<i64> {
    call.number(position)?
        .to_i64()
        .ok_or_else(|| unsupported("a host or subnet number this large"))?;
    call.integer(position)
}

/// How many host bits are left after the prefix grows by `new_bits`.
fn bits_left(network: IpNet, new_bits: i64) -> Computed<u32> {
    let new_bits = u16::try_from(new_bits).map_err(|_| unsupported("this number of new bits"))?;
    host_bits(network)
        .checked_sub(new_bits.into())
        .ok_or_else(|| invalid("the prefix cannot grow that much"))
}

fn cidrhost(call: &Arguments<'_, '_>) -> Computed {
    let (network, number) = (parse(call.text(0)?)?, ordinal(call, 1)?);
    let (last, distance) = (
        largest(host_bits(network)),
        u128::from(number.unsigned_abs()),
    );
    let offset = if number < 0 {
        last.checked_sub(distance - 1)
    } else {
        Some(distance)
    };
    let offset = offset
        .filter(|offset| *offset <= last)
        .ok_or_else(|| invalid("there is no such host"))?;
    string(address_at(network, offset)?.to_string())
}

fn cidrnetmask(call: &Arguments<'_, '_>) -> Computed {
    match parse(call.text(0)?)? {
        IpNet::V4(network) => string(network.netmask().to_string()),
        IpNet::V6(_) => Err(invalid("only IPv4 has netmasks")),
    }
}

fn cidrsubnet(call: &Arguments<'_, '_>) -> Computed {
    let network = parse(call.text(0)?)?;
    let left = bits_left(network, call.integer(1)?)?;
    let new_bits = host_bits(network) - left;
    let number =
        u128::try_from(ordinal(call, 2)?).map_err(|_| unsupported("a negative subnet number"))?;
    if number > largest(new_bits) {
        return Err(invalid("there is no such subnet"));
    }
    subnet_at(network, number.checked_shl(left).unwrap_or(0), new_bits)
}

fn cidrsubnets(call: &Arguments<'_, '_>) -> Computed {
    let network = parse(call.text(0)?)?;
    // Terraform starts from the subnet before the first, and here that wraps around.
    if network.addr().is_unspecified() {
        return Err(unsupported("subnets from the zero address"));
    }
    let mut subnets = Vec::new();
    let mut free = 0_u128;
    for position in 1..call.values.len() {
        let new_bits = call.integer(position)?;
        if !(1..=MAX_EXTENSION).contains(&new_bits) {
            return Err(invalid(format!(
                "a prefix must grow by 1 to {MAX_EXTENSION} bits"
            )));
        }
        let size = 1 << bits_left(network, new_bits)?;
        let offset = free.next_multiple_of(size);
        if offset > largest(host_bits(network)) {
            return Err(invalid("the subnets do not fit"));
        }
        subnets.push(subnet_at(network, offset, new_bits as u32)?);
        free = offset + size;
    }
    Ok(list(Type::String, subnets))
}
