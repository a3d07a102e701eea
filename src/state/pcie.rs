//! The error counters of each function on an adapter's PCIe route.

use std::collections::BTreeMap;

use super::counters::counter::Counter;
use super::counters::rises::PacketMark;
use crate::model::counters::{PCIE_CORRECTED, PCIE_UNCORRECTED};
use crate::model::ids::PciAddress;
use crate::model::pcie::Route;
use crate::model::time::{Moment, Pace};

/// Each function's counters are in the order of `PCIE_NAMES`.
#[derive(Clone, Default)]
pub struct PcieErrors(pub BTreeMap<PciAddress, [Counter; 2]>);

impl PcieErrors {
    pub fn note(&mut self, at: Moment, route: &Route) {
        let last_look = Moment::from_millis(at.millis() - Pace::PCIE.as_millis() as i64);
        for node in route.nodes() {
            let Some(totals) = node.aer else { continue };
            let counters = self.0.entry(node.address);
            let counters = counters.or_insert([PCIE_CORRECTED, PCIE_UNCORRECTED].map(Counter::new));
            for (counter, total) in counters.iter_mut().zip(<[u64; 2]>::from(totals)) {
                // A recording leaves out the readings that showed no change.
                if let Some(old) = counter.value().filter(|_| counter.read_at() < Some(last_look)) {
                    counter.note(last_look, old, true, PacketMark::default());
                }
                counter.note(at, total, true, PacketMark::default());
            }
        }
    }

    pub fn forget_until(&mut self, end: Moment) {
        self.0.values_mut().flatten().for_each(|counter| counter.forget_until(end));
    }
}
