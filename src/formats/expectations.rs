//! Parses and checks the expectation files in which users say what a good node looks like.

use super::toml_file;
use crate::model::expectation::{Expectations, ExpectedGpuDirect};
use crate::model::psid;
use crate::model::text::{count, printable};

pub fn parse(bytes: &[u8]) -> Result<Expectations, String> {
    let mut expectations: Expectations = toml_file::parse(bytes, Expectations::SCHEMA)
        .map_err(|why| format!("{why}; `hcatop check --learn` prints a sample"))?;
    let Expectations { adapters, error_limits, limits, max_paused_percent, .. } = &expectations;
    if adapters.is_empty()
        && error_limits.is_empty()
        && limits.is_empty()
        && expectations.firmware.is_empty()
        && expectations.gpudirect == ExpectedGpuDirect::default()
        && max_paused_percent.is_none()
    {
        return Err(
            "it expects nothing; `hcatop check --learn` writes one to start from".to_owned()
        );
    }
    if expectations.fixed_names && adapters.iter().all(|group| group.names.is_empty()) {
        return Err("it has fixed_names, but lists no names; add them to [[adapters]]".to_owned());
    }
    for (number, group) in (1..).zip(&mut expectations.adapters) {
        let (names, addresses) = (group.names.len(), group.pci_addresses.len());
        if names > 0 && addresses > 0 && names != addresses {
            return Err(format!(
                "[[adapters]] number {number} has {} and {addresses} in pci_addresses; \
                 give one for each name, or delete pci_addresses",
                count(names, "name")
            ));
        }
        let of_adapter =
            [&mut group.model, &mut group.board_id, &mut group.fw_ver, &mut group.fw_min];
        let of_ports = group.ports.iter_mut().map(|port| &mut port.link_layer);
        for text in of_adapter.into_iter().chain(of_ports).flatten().chain(&mut group.names) {
            *text = printable(text.trim().as_bytes());
        }
    }
    let firmware = std::mem::take(&mut expectations.firmware).into_iter();
    expectations.firmware = firmware.map(|(psid, least)| (psid.trim().to_owned(), least)).collect();
    if let Some(key) = expectations.firmware.keys().find(|key| !psid::is_well_formed(key)) {
        return Err(format!(
            "\"{}\" under [firmware] is not a PSID; copy the card's from `hcatop list`, \
             such as MT_0000000838",
            printable(key.as_bytes())
        ));
    }
    expectations
        .gpudirect
        .peer_module
        .iter_mut()
        .for_each(|name| *name = printable(name.trim().as_bytes()));
    Ok(expectations)
}
