//! Decodes amdgpu's `gpu_metrics`: `struct gpu_metrics_v1_4` to `v1_8` of kgd_pp_interface.h.

use crate::model::gpu::links::{GpuLinks, Interconnect, LinkError, PcieTraffic};
use crate::model::reading::{Missing, Reading};

const XGMI_LINKS: usize = 8;
const KILOBYTE: u64 = 1024;
/// The bytes per second in one unit of PCIe bandwidth. The header says that the unit is GB/s, but
/// the values, and amd-smi, say Mb/s.
const PCIE_UNIT: f64 = 1e6 / 8.0;

pub fn links(table: &[u8]) -> Reading<GpuLinks> {
    // These are the offsets of `pcie_bandwidth_acc` and `xgmi_read_data_acc`.
    let (pcie, xgmi) = match *table {
        [_, _, 1, 4, ..] => (64, 104),
        [_, _, 1, 5, ..] => (128, 176),
        [_, _, 1, 6, ..] => (80, 128),
        [_, _, 1, 7 | 8, ..] => (88, 136),
        [_, _, format, content, ..] => {
            let why = format!("hcatop knows no link counters in gpu_metrics {format}.{content}");
            return Err(Missing::Because(why));
        }
        _ => return Err(Missing::Blank),
    };
    // The driver sets every bit of a field whose value it does not know.
    let field = |at: usize| {
        let value = u64::from_le_bytes(*table.get(at..)?.first_chunk()?);
        (value != u64::MAX).then_some(value)
    };
    let sum = |first: usize| {
        let links = (0..XGMI_LINKS).filter_map(|link| field(first + link * 8));
        links.reduce(u64::saturating_add)?.checked_mul(KILOBYTE)
    };
    let bytes = sum(xgmi).zip(sum(xgmi + XGMI_LINKS * 8));
    let errors = [(LinkError::PcieReplays, pcie + 24), (LinkError::PcieRecoveries, pcie + 16)];
    Ok(GpuLinks {
        bytes: bytes.map(|bytes| (Interconnect::Xgmi, bytes.into())),
        pcie: field(pcie + 8).map(|rate| PcieTraffic::BothWays(rate as f64 * PCIE_UNIT)),
        errors: errors.into_iter().filter_map(|(error, at)| Some((error, field(at)?))).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Builds a `gpu_metrics_v1_4` from its fields in order, each given as a size and values.
    fn version_1_4(xgmi_read: [u64; 8]) -> Vec<u8> {
        let mut table = vec![0x20, 0x01, 1, 4];
        let mut add = |size: usize, values: &[u64]| {
            table.resize(table.len().next_multiple_of(size), 0);
            table.extend(values.iter().flat_map(|value| value.to_le_bytes()[..size].to_vec()));
        };
        add(2, &[0; 3 + 1 + 2 + 4]); // Temperatures, power, activity.
        add(8, &[0; 2]); // Energy, clock.
        add(4, &[0; 2]); // Throttling, locks.
        add(2, &[16, 320, 16, 32]); // Widths and speeds.
        add(4, &[0; 2]); // Activity.
        add(8, &[0, 80_000, 3, 7, 0]); // PCIe: sum, now, recoveries, replays, rollovers.
        add(8, &xgmi_read);
        add(8, &[10; 8]);
        table
    }

    #[test]
    fn links_are_summed_and_unknown_ones_left_out() {
        let links = links(&version_1_4([u64::MAX, 1, 2, 3, 4, 5, 6, 7])).unwrap();
        assert_eq!(links.bytes, Some((Interconnect::Xgmi, [28 * 1024, 80 * 1024])));
        assert_eq!(links.pcie, Some(PcieTraffic::BothWays(10e9)));
        assert_eq!(links.errors, [(LinkError::PcieReplays, 7), (LinkError::PcieRecoveries, 3)]);
    }

    #[test]
    fn a_table_that_is_short_or_of_another_version_gives_no_figures() {
        let mut table = version_1_4([1; 8]);
        assert_eq!(links(&table[..60]), Ok(GpuLinks::default()));
        table[3] = 3;
        assert!(links(&table).unwrap_err().to_string().contains("gpu_metrics 1.3"));
    }
}
