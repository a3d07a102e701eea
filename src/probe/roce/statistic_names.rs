//! Pause, discards and traffic by priority, from what `ethtool -S` shows.
//!
//! The names are those of mlx5/en_stats.c, bnxt_ethtool.c, ice_ethtool.c and ionic_stats.c. No two
//! of these drivers give one name different meanings, so the driver need not be known.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::iproduct;

use crate::host::ethtool::table::Table;
use crate::model::cable::Direction;
use crate::model::roce::congestion::Quantity::{self, *};
use crate::model::roce::congestion::{Counts, Statistic, Statistics};
use crate::model::roce::lossless::Priority;

/// `D` stands for `rx` or `tx`, and `N` for a priority. Names that share a statistic are added up.
const NAMES: &[(&str, Quantity)] = &[
    // mlx5
    ("D_prioN_bytes", Bytes),
    ("D_prioN_packets", Packets),
    ("D_prioN_pause", PauseFrames),
    ("D_prioN_pause_duration", PausedMicroseconds),
    ("D_global_pause", PauseFrames),
    ("D_global_pause_duration", PausedMicroseconds),
    ("D_prioN_discards", Discards),
    ("D_prioN_buf_discard", BufferDiscards),
    ("D_prioN_cong_discard", CongestionDiscards),
    ("D_discards_phy", Discards),
    ("D_prioN_marked", Marks),
    ("D_vport_rdma_unicast_bytes", RdmaBytes),
    ("D_vport_rdma_multicast_bytes", RdmaBytes),
    ("D_vport_unicast_bytes", PlainBytes),
    ("D_pause_storm_warning_events", StormWarnings),
    ("D_pause_storm_error_events", StormErrors),
    ("outbound_pci_stalled_rd_events", StalledReadSeconds),
    ("outbound_pci_stalled_wr_events", StalledWriteSeconds),
    // bnxt_en
    ("D_bytes_priN", Bytes),
    ("D_packets_priN", Packets),
    ("D_pfc_ena_frames_priN", PauseFrames),
    ("pfc_priN_D_duration_us", PausedMicroseconds),
    ("D_pause_frames", PauseFrames),
    ("D_stat_discard", Discards),
    // ice. Its XON frames end a pause, and are not counted.
    ("D_priority_N_xoff.nic", PauseFrames),
    ("link_xoff_D.nic", PauseFrames),
    ("D_dropped.nic", Discards),
    // ionic
    ("frames_D_pri_N", Packets),
    ("D_pripause_N_1us_count", PausedMicroseconds),
    ("frames_D_pause", PauseFrames),
    ("frames_D_pripause", PauseFrames),
    ("D_pause_1us_count", PausedMicroseconds),
    ("frames_D_dropped", Discards),
];

static KNOWN: LazyLock<HashMap<Vec<u8>, Statistic>> = LazyLock::new(|| {
    let all = iproduct!(NAMES, Direction::BOTH, Priority::each());
    let spelled = all.map(|(&(pattern, quantity), direction, priority)| {
        let name = pattern.replace('D', direction.rx_or_tx()).replace('N', &priority.to_string());
        let direction = if pattern.contains('D') { direction } else { Direction::Out };
        (name.into(), quantity.of(direction, pattern.contains('N').then_some(priority)))
    });
    spelled.collect()
});

pub fn congestion(table: Table) -> Statistics {
    let mut counts = Counts::new();
    for (statistic, value) in
        table.entries().filter_map(|(name, count)| Some((KNOWN.get(name)?, count)))
    {
        let count = counts.entry(*statistic).or_default();
        *count = count.saturating_add(value);
    }
    if table.get("rx_bytes_cos0").is_some() {
        count_queues_once(table, &mut counts);
    }
    // Some firmware lists traffic by priority, and counts none however busy the port is.
    let is_traffic = |statistic: &Statistic| matches!(statistic.quantity, Bytes | Packets);
    if counts.iter().all(|(statistic, count)| !is_traffic(statistic) || *count == 0)
        && table.get("rx_bytes").is_some_and(|bytes| bytes > 0)
    {
        counts.retain(|statistic, _| !is_traffic(statistic));
    }
    let is_listed =
        |priority: &Priority| counts.contains_key(&PauseFrames.of(Direction::In, Some(*priority)));
    let stalled = |name| table.get(name).map(|percent| percent.min(100) as u8);
    Statistics {
        // mlx5 lists pause only for the priorities that have PFC.
        pfc: table.get("rx_prio0_bytes").map(|_| Priority::each().filter(is_listed).collect()),
        stalled_percent: ["outbound_pci_stalled_rd", "outbound_pci_stalled_wr"].map(stalled),
        counts,
    }
}

/// bnxt_en counts by queue, and repeats a queue's traffic for each priority that uses it. Only one
/// of those priorities keeps the traffic here, and gets the queue's discards too. It is one that
/// has paused, or else the lowest.
fn count_queues_once(table: Table, counts: &mut Counts) {
    for (direction, queue) in iproduct!(Direction::BOTH, 0..8) {
        let of_queue = |what| table.get(&format!("{}_{what}_cos{queue}", direction.rx_or_tx()));
        let Some(bytes) = of_queue("bytes").filter(|&bytes| bytes > 0) else { continue };
        let is_user =
            |priority: &Priority| counts.get(&Bytes.of(direction, Some(*priority))) == Some(&bytes);
        let mut users: Vec<_> = Priority::each().filter(is_user).collect();
        let has_paused = |priority| {
            Direction::BOTH
                .iter()
                .any(|&way| counts.get(&PauseFrames.of(way, Some(priority))) > Some(&0))
        };
        users.sort_by_key(|&priority| !has_paused(priority));
        let Some((&first, others)) = users.split_first() else { continue };
        counts.extend(
            of_queue("discard_packets").map(|count| (Discards.of(direction, Some(first)), count)),
        );
        for (quantity, &other) in iproduct!([Bytes, Packets], others) {
            counts.remove(&quantity.of(direction, Some(other)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::ethtool::table::encode;
    use crate::model::roce::congestion::by_name;
    use crate::model::roce::lossless::Priorities;

    fn decoded(entries: &[(&str, u64)]) -> String {
        let counts = by_name(&congestion(Table(&encode(entries))).counts);
        itertools::join(counts.iter().map(|(name, count)| format!("{name}={count}")), " ")
    }

    #[test]
    fn ionic_counts_frames_and_microseconds() {
        let entries = [
            ("frames_tx_pri_3", 9),
            ("rx_pripause_3_1us_count", 70),
            ("frames_rx_pripause", 4),
            ("frames_rx_pause", 1),
            ("frames_rx_dropped", 2),
            ("rx_dropped", 99),
        ];
        assert_eq!(
            decoded(&entries),
            "rx_discards=2 rx_pause_frames=5 rx_prio3_paused_microseconds=70 tx_prio3_packets=9"
        );
    }

    #[test]
    fn a_queue_that_priorities_share_is_counted_once() {
        let entries = [
            ("rx_bytes_cos0", 500),
            ("rx_discard_packets_cos0", 7),
            ("rx_bytes_cos4", 90),
            ("rx_bytes_pri0", 90),
            ("rx_bytes_pri1", 90),
            ("rx_bytes_pri2", 500),
            ("rx_bytes_pri3", 500),
            ("tx_pfc_ena_frames_pri3", 1),
        ];
        assert_eq!(
            decoded(&entries),
            "rx_prio0_bytes=90 rx_prio3_bytes=500 rx_prio3_discards=7 tx_prio3_pause_frames=1"
        );
    }

    #[test]
    fn only_mlx5_shows_pfc_by_its_names() {
        let pfc = |entries: &[(&str, u64)]| congestion(Table(&encode(entries))).pfc;
        assert_eq!(pfc(&[("rx_prio0_bytes", 1), ("rx_prio3_pause", 0)]), Some(Priorities(8)));
        assert_eq!(pfc(&[("rx_prio0_bytes", 1), ("rx_global_pause", 0)]), Some(Priorities(0)));
        assert_eq!(pfc(&[("rx_bytes_pri0", 1), ("rx_pfc_ena_frames_pri3", 0)]), None);
    }
}
