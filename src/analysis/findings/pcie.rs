//! Findings about the PCIe route to an adapter.
//!
//! Each hop is judged against the lower maximum of its two ends, so a fast card in a slower slot
//! is no downgrade. Virtual functions have no link of their own.

use super::{FindingId as Id, Findings, Severity};
use crate::model::pci::Route;
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::ladder::STABLE_AFTER;

pub fn judge(state: &State, findings: &mut Findings) {
    for adapter in state.adapters().filter(|it| it.is_physical() && it.gone_since.is_none()) {
        if let Some(route) = adapter.route() {
            downgrades(adapter, route, findings);
            too_narrow(adapter, route, findings);
        }
        if let Some(rise) = adapter.aer_rise.filter(|rise| state.now.since(rise.at) < STABLE_AFTER)
        {
            findings.add(
                (
                    Id::PcieErrors,
                    if rise.uncorrected > 0 { Severity::Critical } else { Severity::Warning },
                ),
                adapter,
                format!(
                    "PCIe errors are rising at {}: +{} corrected, +{} uncorrected.",
                    rise.address, rise.corrected, rise.uncorrected
                ),
                "Reseat the card and its riser; see `dmesg | grep AER`.",
            );
        }
    }
}

fn downgrades(adapter: &Adapter, route: &Route, findings: &mut Findings) {
    for hop in route.hops().into_iter().filter(|hop| hop.is_downgraded()) {
        let (Some(current), Some(possible)) = (hop.current(), hop.possible()) else { continue };
        let address = hop.lower.address;
        let which = if address == route.endpoint.address {
            "The card's PCIe link".to_owned()
        } else {
            format!("The PCIe link above {address}")
        };
        findings.add(
            (Id::PcieDowngraded, Severity::Warning),
            adapter,
            format!("{which} runs {current}; both ends support {possible}."),
            format!("Reseat the card and its riser; see `lspci -vvs {address}`."),
        );
    }
}

fn too_narrow(adapter: &Adapter, route: &Route, findings: &mut Findings) {
    let hops = route.hops();
    let links = hops.iter().filter_map(|hop| Some((hop.current()?, hop.lower.address)));
    let Some((link, address)) = links.min_by_key(|(link, _)| link.bandwidth()) else { return };
    for port in &adapter.ports {
        if let Ok(rate) = port.rate()
            && link.bandwidth() < rate.usable()
        {
            findings.add(
                (Id::PcieTooNarrow, Severity::Warning),
                (adapter, port),
                format!(
                    "PCIe {link} at {address} carries {:.0} Gb/s, less than the port's {:.0} Gb/s.",
                    link.bandwidth().gbps(),
                    rate.usable().gbps()
                ),
                "Move the card to a wider or faster slot.",
            );
        }
    }
}
