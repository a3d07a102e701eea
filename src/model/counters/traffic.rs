//! Which counters mean bytes and packets on which driver.
//!
//! A port uses the first scheme whose counters it can read, so nothing depends on a device's name.

use super::id::{CounterId, Group};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    RxBytes,
    TxBytes,
    RxPackets,
    TxPackets,
}

impl Measure {
    pub const ALL: [Self; 4] = [Self::RxBytes, Self::TxBytes, Self::RxPackets, Self::TxPackets];
    pub const BYTES: [Self; 2] = [Self::RxBytes, Self::TxBytes];
}

/// Each measure is the sum of the counters named at its index.
type Scheme = (Group, [&'static [&'static str]; 4]);

#[rustfmt::skip]
const SCHEMES: &[Scheme] = &[
    // Old vendor kernels have these, since their standard counters are only 32 bits wide.
    (Group::Extended, [&["port_rcv_data_64"], &["port_xmit_data_64"], &["port_rcv_packets_64"], &["port_xmit_packets_64"]]),
    // mthca, mlx4, mlx5, qib and hfi1 use these names.
    (Group::Standard, [&["port_rcv_data"], &["port_xmit_data"], &["port_rcv_packets"], &["port_xmit_packets"]]),
    // efa and bnxt_re use these names.
    (Group::Hardware, [&["rx_bytes"], &["tx_bytes"], &["rx_pkts"], &["tx_pkts"]]),
    // mana counts only packets under these names.
    (Group::Hardware, [&[], &[], &["rx_packets"], &["tx_packets"]]),
    // erdma uses the first names upstream, and the second as its vendor ships it.
    (Group::Hardware, [&["rx_bytes_cnt"], &["tx_bytes_cnt"], &["rx_packets_cnt"], &["tx_packets_cnt"]]),
    (Group::Hardware, [&["hw_rx_bytes_cnt"], &["hw_tx_bytes_cnt"], &["hw_rx_packets_cnt"], &["hw_tx_packets_cnt"]]),
    // irdma and i40iw count IPv4 and IPv6 separately.
    (Group::Hardware, [&["ip4InOctets", "ip6InOctets"], &["ip4OutOctets", "ip6OutOctets"], &["ip4InPkts", "ip6InPkts"], &["ip4OutPkts", "ip6OutPkts"]]),
    // ionic counts unicast and multicast separately.
    (Group::Hardware, [&["rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes"], &["tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes"], &["rx_rdma_ucast_pkts", "rx_rdma_mcast_pkts"], &["tx_rdma_ucast_pkts", "tx_rdma_mcast_pkts"]]),
    // rxe counts no bytes.
    (Group::Hardware, [&[], &[], &["rcvd_pkts"], &["sent_pkts"]]),
];

/// The counters that add up to one measure.
#[derive(Clone, Debug, PartialEq)]
pub struct Meter {
    pub counters: Vec<CounterId>,
    /// The number of bytes or packets that one count stands for.
    pub scale: u64,
}

impl Meter {
    pub fn choose(
        measure: Measure,
        omni_path: bool,
        readable: impl Fn(&CounterId) -> bool,
    ) -> Option<Self> {
        SCHEMES.iter().find_map(|&(group, names)| {
            let names = names[measure as usize].iter();
            let counters: Vec<_> = names.map(|name| CounterId::new(group, name)).collect();
            let scale = match (measure, group) {
                (Measure::RxPackets | Measure::TxPackets, _) | (_, Group::Hardware) => 1,
                // hfi1 passes its count of 64-bit flits through.
                _ if omni_path => 8,
                // PortXmitData and PortRcvData count four-byte words, whatever the link width.
                _ => 4,
            };
            (!counters.is_empty() && counters.iter().all(&readable))
                .then_some(Self { counters, scale })
        })
    }
}

/// Returns what the counter measures, if any scheme has it.
pub fn measure_of(id: &CounterId) -> Option<Measure> {
    SCHEMES.iter().filter(|(group, _)| *group == id.group).find_map(|(_, names)| {
        Measure::ALL.into_iter().find(|&measure| names[measure as usize].contains(&&*id.name))
    })
}

/// True if a link that moved `bytes` in `span` carried traffic. The limit is 1 Mb/s, which is far
/// below any job, and far above the management packets of an idle node.
pub fn is_busy(bytes: u64, span: std::time::Duration) -> bool {
    bytes as f64 >= 125_000.0 * span.as_secs_f64()
}
