//! ethtool's replies about a link's signal.
//!
//! The numbers are those of include/uapi/linux/{ethtool,ethtool_netlink}.h.

use crate::host::ethtool::table::Table;
use crate::host::netlink::message::Attributes;
use crate::model::signal::{DriverReport, Fec, FecCode};

const LINK: u16 = 2;
const LINK_STATE: u16 = 5;
const LINK_SUBSTATE: u16 = 6;
const FEC_ACTIVE: u16 = 4;
const FEC_STATISTICS: u16 = 5;
const UNCORRECTABLE_BLOCKS: u16 = 3;
const CORRECTED_BITS: u16 = 4;

/// Returns `None` unless the link is down.
pub fn down_link(link_state: Attributes) -> Option<DriverReport> {
    let substate = link_state.u8(LINK_SUBSTATE).unwrap_or(0);
    let down_reason = link_state.u8(LINK_STATE).map(|state| [state, substate]);
    (link_state.u8(LINK)? == 0).then(|| DriverReport { down_reason, ..DriverReport::default() })
}

pub fn live_link(fec: Attributes, statistics: Table) -> DriverReport {
    let statistic = |name: &str| statistics.get(name);
    // The total comes first, then each lane's.
    let standard = |kind| {
        let numbers = fec.nests(FEC_STATISTICS).next()?.bytes(kind)?;
        numbers.first_chunk().copied().map(u64::from_ne_bytes)
    };
    let code = fec.u32(FEC_ACTIVE).and_then(|link_mode| match link_mode {
        49 => Some(FecCode::Off),
        50 => Some(FecCode::ReedSolomon(None)),
        51 => Some(FecCode::FireCode),
        74 => Some(FecCode::LowLatency),
        _ => None,
    });
    let corrected = statistic("rx_corrected_bits_phy").or_else(|| statistic("rx_corrected_bits"));
    let uncorrectable = statistic("rx_fec_uncorrectable_blocks");
    DriverReport {
        fec: code.map(|code| Fec { code, retransmits: false }),
        corrected_bits: corrected.or_else(|| standard(CORRECTED_BITS)),
        uncorrectable_blocks: uncorrectable.or_else(|| standard(UNCORRECTABLE_BLOCKS)),
        symbol_errors: statistic("rx_pcs_symbol_err_phy"),
        received_bits: statistic("rx_bits_phy"),
        lane_errors: (0..8)
            .map_while(|lane| statistic(&format!("rx_err_lane_{lane}_phy")))
            .collect(),
        down_reason: None,
    }
}
