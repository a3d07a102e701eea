//! Refuses rows whose host and device have changed places, as when a file with other columns and no
//! header was joined to a plan. Such a row would pass for another host's, and its cable would go
//! unchecked.

use std::collections::HashMap;

use super::format::PlanError;
use crate::model::cable::shortened;
use crate::model::ids::PciAddress;
use crate::model::plan::{NearEnd, PlannedCable};
use crate::model::text::printable;

/// The names of RDMA devices start with these, followed by a number. No host has such a name.
const DEVICE_PREFIXES: [&str; 12] = [
    "mlx4_",
    "mlx5_",
    "mlx5_bond_",
    "hfi1_",
    "bnxt_re",
    "bnxt_re_bond",
    "irdma",
    "ionic_",
    "efa_",
    "ibp",
    "rocep",
    "rdmap",
];
/// The names of netdevs start with these, but a host may be called `ib1` too.
const NETDEV_PREFIXES: [&str; 7] = ["ib", "ibs", "eth", "eno", "ens", "enp", "bond"];

/// Picks a name from a row's line, host and device.
type Column = for<'a> fn((u64, &'a str, &'a str)) -> &'a str;

fn has_prefix_and_number(prefixes: &[&str], name: &str) -> bool {
    let mut rests = prefixes.iter().filter_map(|prefix| name.strip_prefix(prefix));
    rests.any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn is_device(name: &str) -> bool {
    has_prefix_and_number(&DEVICE_PREFIXES, name) || PciAddress::parse(name).is_some()
}

/// Returns whether the name, in lower case, is like that of an RDMA device or a netdev.
pub fn is_device_or_netdev(name: &str) -> bool {
    is_device(name) || has_prefix_and_number(&NETDEV_PREFIXES, name)
}

fn without_domain(host: &str) -> &str {
    host.split_once('.').map_or(host, |(short, _)| short)
}

pub fn refuse(cables: &[PlannedCable]) -> Result<(), PlanError> {
    let rows = || {
        cables.iter().filter_map(|cable| match &cable.near {
            NearEnd::Named { host, device, .. } => Some((cable.line, &**host, &**device)),
            _ => None,
        })
    };
    let unusual = || rows().filter(|(.., device)| !is_device_or_netdev(device));
    if unusual().next().is_none() {
        return Ok(());
    }
    // A site may give its devices any names, so the other rows must tell which is which.
    let first_swapped = |in_other_column: Column, in_own_row: Column| {
        let mut first_lines = HashMap::new();
        for row in rows() {
            first_lines.entry(in_other_column(row)).or_insert(row.0);
        }
        unusual().find(|&row @ (line, host, _)| {
            // Of two rows that disagree, the later is from the file that was joined, unless the
            // earlier has a netdev for its host.
            let is_evidence = |other_line: &u64| {
                *other_line < line || has_prefix_and_number(&NETDEV_PREFIXES, host)
            };
            is_device(host) || first_lines.get(in_own_row(row)).is_some_and(is_evidence)
        })
    };
    let device_is_a_host =
        first_swapped(|(_, host, _)| without_domain(host), |(.., device)| without_domain(device));
    let host_is_a_device = first_swapped(|(.., device)| device, |(_, host, _)| host);
    let swapped = device_is_a_host.into_iter().chain(host_is_a_device).min();
    swapped.map_or(Ok(()), |(line, host, device)| {
        let (host, device) = (shortened(host), shortened(device));
        let problem = format!(
            "the host is {host} and the device is {device}, which look swapped; \
             swap them back, or give such rows a header of their own"
        );
        Err(PlanError::Line(line, printable(problem.as_bytes())))
    })
}
