//! Decodes amdgpu's `gpu_metrics`: `struct gpu_metrics_v1_4` to `v1_9` of kgd_pp_interface.h.

use crate::model::gpu::links::{GpuLinks, Interconnect, LinkError, PcieTraffic};
use crate::model::reading::{Missing, Reading};

const XGMI_LINKS: usize = 8;
const KILOBYTE: u64 = 1024;
/// The bytes per second in one unit of PCIe bandwidth. The header says that the unit is GB/s, but
/// the values, and amd-smi, say Mb/s.
const PCIE_UNIT: f64 = 1e6 / 8.0;
/// The values of `enum amdgpu_metrics_attr_id`.
const PCIE_BANDWIDTH: u64 = 23;
const PCIE_RECOVERIES: u64 = 24;
const PCIE_REPLAYS: u64 = 25;
const XGMI_READ: u64 = 29;
const XGMI_WRITTEN: u64 = 30;

/// A counter's values in the table, each of `size` bytes.
#[derive(Clone, Copy)]
struct Field<'a> {
    id: u64,
    size: usize,
    bytes: &'a [u8],
}

impl Field<'_> {
    /// Adds up the values. The driver sets every bit of a value that it does not know.
    fn sum(self) -> Option<u64> {
        let known = self
            .bytes
            .chunks_exact(self.size)
            .filter(|value| value.iter().any(|&byte| byte != 0xff));
        let number =
            |value: &[u8]| value.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        known.map(number).reduce(u64::saturating_add)
    }
}

/// Returns the fields of a table up to version 1.8, given the offsets of `pcie_bandwidth_acc` and
/// `xgmi_read_data_acc`.
fn fixed_fields(table: &[u8], pcie: usize, xgmi: usize) -> Vec<Field<'_>> {
    let places = [
        (PCIE_BANDWIDTH, pcie + 8, 1),
        (PCIE_RECOVERIES, pcie + 16, 1),
        (PCIE_REPLAYS, pcie + 24, 1),
        (XGMI_READ, xgmi, XGMI_LINKS),
        (XGMI_WRITTEN, xgmi + XGMI_LINKS * 8, XGMI_LINKS),
    ];
    let field = |(id, at, count): (u64, usize, usize)| {
        Some(Field { id, size: 8, bytes: table.get(at..at + count * 8)? })
    };
    places.into_iter().filter_map(field).collect()
}

/// Returns the fields of a table that describes itself. After the header and the number of fields,
/// each has a word of 64 bits with its type, id and number of values, and then the values. Nothing
/// is padded.
fn described_fields(table: &[u8]) -> Vec<Field<'_>> {
    let count =
        table.get(4..).and_then(<[u8]>::first_chunk).map_or(0, |&count| u32::from_le_bytes(count));
    let mut rest = table.get(8..).unwrap_or_default();
    let next = || {
        let (word, values) = rest.split_first_chunk()?;
        let word = u64::from_le_bytes(*word);
        // The types are an unsigned and a signed one of each size.
        let size = *[1, 2, 4, 8].get((word >> 20 & 0xf) as usize / 2)?;
        let (bytes, after) = values.split_at_checked(size * (word & 0x3ff) as usize)?;
        rest = after;
        Some(Field { id: word >> 10 & 0x3ff, size, bytes })
    };
    std::iter::from_fn(next).take(count as usize).collect()
}

pub fn links(table: &[u8]) -> Reading<GpuLinks> {
    let fields = match *table {
        [_, _, 1, 4, ..] => fixed_fields(table, 64, 104),
        [_, _, 1, 5, ..] => fixed_fields(table, 128, 176),
        [_, _, 1, 6, ..] => fixed_fields(table, 80, 128),
        [_, _, 1, 7 | 8, ..] => fixed_fields(table, 88, 136),
        [_, _, 1, 9, ..] => described_fields(table),
        [_, _, format, content, ..] => {
            let why = format!("hcatop knows no link counters in gpu_metrics {format}.{content}");
            return Err(Missing::Because(why));
        }
        _ => return Err(Missing::Blank),
    };
    let value = |id| fields.iter().find(|field| field.id == id)?.sum();
    let bytes_of = |id| value(id)?.checked_mul(KILOBYTE);
    let bytes = bytes_of(XGMI_READ).zip(bytes_of(XGMI_WRITTEN));
    let errors =
        [(LinkError::PcieReplays, PCIE_REPLAYS), (LinkError::PcieRecoveries, PCIE_RECOVERIES)];
    Ok(GpuLinks {
        bytes: bytes.map(|bytes| (Interconnect::Xgmi, bytes.into())),
        pcie: value(PCIE_BANDWIDTH).map(|rate| PcieTraffic::BothWays(rate as f64 * PCIE_UNIT)),
        errors: errors.into_iter().filter_map(|(error, id)| Some((error, value(id)?))).collect(),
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
