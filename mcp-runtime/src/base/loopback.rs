//! Which hosts are this machine.

use std::net::IpAddr;

pub(crate) fn address_in(name: &str) -> Option<IpAddr> {
    match name.strip_prefix('[') {
        Some(rest) => rest.strip_suffix(']')?.parse().ok().map(IpAddr::V6),
        None => name.parse().ok().map(IpAddr::V4),
    }
}

pub(crate) fn names_loopback(name: &str) -> bool {
    name.eq_ignore_ascii_case("localhost") || address_in(name).is_some_and(is_loopback)
}

pub(crate) fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}
