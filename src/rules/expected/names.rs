//! Findings about adapters whose names are not where an expectation file has them.
//!
//! The kernel numbers cards as they answer, so a reboot can swap two names. Nothing is broken by
//! that, but a job that is given `mlx5_0` then gets another rail.

use super::matching::ExpectedSlot;
use crate::model::expectation::Expectations;
use crate::model::finding::FindingId as Id;
use crate::model::ids::PciAddress;
use crate::rules::finding::Severity;
use crate::rules::finding::list::Findings;

const ACTION: &str = "Check the settings that name it, such as NCCL_IB_HCA. \
    A udev rule with `rdma_rename` keeps each name in its slot.";

pub fn judge(slots: &[ExpectedSlot], expectations: &Expectations, findings: &mut Findings) {
    let is_fixed = expectations.fixed_names;
    let is_listed = |name: &str| {
        let mut names = expectations.adapters.iter().flat_map(|group| &group.names);
        names.any(|listed| listed.eq_ignore_ascii_case(name))
    };
    for slot in slots {
        let Some((adapter, name)) = slot.adapter.zip(slot.name) else { continue };
        let (address, is_renamed) =
            (adapter.identity.pci_address(), !slot.is_called(&adapter.name));
        let has_moved = match is_fixed {
            true => is_renamed || slot.address.zip(address).is_some_and(|(a, b)| a != b),
            // A node whose names are all different is just set up in another way.
            false => is_renamed && slot.is_by_address && is_listed(&adapter.name),
        };
        if !has_moved {
            continue;
        }
        let at = |address: Option<PciAddress>| {
            address.map_or(String::new(), |address| format!(" at {}", address.short()))
        };
        let (here, there) = (at(address), at(slot.address));
        let message = format!("It is {}{here}; expected {name}{there}.", adapter.name);
        (findings.add((Id::NameMoved, Severity::warning_if(is_fixed)), adapter, message, ACTION))
            .with("address", address.map(|address| address.to_string()))
            .with("expected_name", name)
            .with("expected_address", slot.address.map(|address| address.to_string()));
    }
}
