//! Every counter that hcatop knows. The names are from each driver's table of statistics; those
//! that measure bytes and packets are in `traffic.rs`.

use super::id::{CounterId, Group};
use super::limit::Limit;
use super::spec::Class::{self, *};
use super::spec::CounterRole::{self, *};
use super::spec::Spec;
use super::spec::Unit::{self, Bytes, Events, Packets, Ticks, Words};
use super::spec::Width::{self, Sticks, SticksAt32Or64, Wraps};
use super::traffic::{Measure, measure_of};
use crate::model::driver::Driver::{self, *};

const fn spec(class: Class, unit: Unit, meaning: &'static str) -> Spec {
    let limit = match class {
        Signal => Limit::SIGNAL,
        LinkDown => Limit::LINK_DOWN,
        Discard | Loss | NoBuffer => Limit::SHARE,
        RetriesExceeded => Limit::ANY,
        Timeout => Limit::TIMEOUT,
        Pcie | Congestion | Traffic | Other => Limit::NONE,
    };
    Spec { class, role: None, unit, width: Wraps(64), meaning, limit }
}

impl Spec {
    const fn with_limit(self, limit: Limit) -> Self {
        Self { limit, ..self }
    }

    const fn with_role(self, role: CounterRole) -> Self {
        Self { role: Some(role), ..self }
    }

    const fn with_width(self, width: Width) -> Self {
        Self { width, ..self }
    }
}

/// The names of the two PCIe counters below, in expectation files and state files.
pub const PCIE_NAMES: [&str; 2] = ["pcie_corrected", "pcie_uncorrected"];
pub const PCIE_CORRECTED: Spec =
    spec(Pcie, Events, "PCIe errors that were corrected").with_limit(Limit::PCIE_CORRECTED);
pub const PCIE_UNCORRECTED: Spec =
    spec(Pcie, Events, "PCIe errors that were not").with_limit(Limit::PCIE_UNCORRECTED);
const UNDESCRIBED: Spec = spec(Other, Events, "Specific to this driver");

/// The counters in `counters/`. Their widths are those of the PortCounters attribute
/// (include/rdma/ib_pma.h).
#[rustfmt::skip]
pub(super) const STANDARD: &[(&[&str], Spec)] = &[
    (&["symbol_error"], spec(Signal, Events, "Bad symbols on a lane: a dirty or loose cable").with_width(Sticks(16))),
    (&["port_rcv_errors"], spec(Signal, Packets, "Packets that arrived damaged").with_width(Sticks(16))),
    (&["link_error_recovery"], spec(Signal, Events, "The link retrained itself after errors").with_width(Sticks(8)).with_limit(Limit { old_total: Some(20), ..Limit::SEVERE_SIGNAL })),
    (&["local_link_integrity_errors"], spec(Signal, Events, "Physical errors passed the link's threshold").with_width(Sticks(4)).with_limit(Limit::SEVERE_SIGNAL)),
    (&["excessive_buffer_overrun_errors"], spec(Signal, Events, "The receive buffer overflowed repeatedly").with_width(Sticks(4)).with_limit(Limit::SEVERE_SIGNAL)),
    (&["link_downed"], spec(LinkDown, Events, "The link went down: cable pulled, or far end restarted").with_width(Sticks(8))),
    (&["port_rcv_remote_physical_errors"], spec(Discard, Packets, "Packets damaged on another link upstream").with_width(Sticks(16))),
    (&["port_rcv_switch_relay_errors"], spec(Discard, Packets, "Packets that could not be forwarded: routing").with_width(Sticks(16))),
    (&["port_xmit_discards"], spec(Discard, Packets, "Packets not sent: link down or congested").with_width(Sticks(16))),
    (&["port_xmit_constraint_errors"], spec(Discard, Packets, "Packets not sent: wrong partition (P_Key)").with_role(WrongPartition).with_width(Sticks(8))),
    (&["port_rcv_constraint_errors"], spec(Discard, Packets, "Packets refused: wrong partition (P_Key)").with_role(WrongPartition).with_width(Sticks(8))),
    (&["VL15_dropped"], spec(Loss, Packets, "Management packets lost; usually harmless").with_width(Sticks(16)).with_limit(Limit::NONE)),
    (&["port_xmit_wait"], spec(Congestion, Ticks, "Ticks spent waiting to send: congestion, no fault").with_role(TransmitWait).with_width(Sticks(32))),
    (&["unicast_rcv_packets", "port_unicast_rcv_packets"], spec(Traffic, Packets, "Unicast packets received").with_width(SticksAt32Or64)),
    (&["unicast_xmit_packets", "port_unicast_xmit_packets"], spec(Traffic, Packets, "Unicast packets sent").with_width(SticksAt32Or64)),
    (&["multicast_rcv_packets", "port_multicast_rcv_packets"], spec(Traffic, Packets, "Multicast packets received").with_width(SticksAt32Or64)),
    (&["multicast_xmit_packets", "port_multicast_xmit_packets"], spec(Traffic, Packets, "Multicast packets sent").with_width(SticksAt32Or64)),
];

/// The netdev's counters, from Documentation/ABI/testing/sysfs-class-net and
/// sysfs-class-net-statistics.
#[rustfmt::skip]
pub(super) const NETDEV: &[(&[&str], Spec)] = &[
    (&["rx_crc_errors"], spec(Signal, Packets, "Frames that arrived damaged")),
    (&["tx_carrier_errors"], spec(Signal, Packets, "Frames not sent: the carrier was lost")),
    (&["carrier_down_count"], spec(LinkDown, Events, "The link went down, or the interface was set down").with_width(Wraps(32))),
    (&["carrier_changes"], spec(LinkDown, Events, "The link went down or came up").with_width(Wraps(32)).with_limit(Limit { old_total: Some(40), ..Limit::LINK_DOWN })),
];

type Names = &'static [(Driver, &'static str)];

/// The counters in `hw_counters/`. Each row has one meaning, and each driver's names for it.
#[rustfmt::skip]
pub(super) const HARDWARE: &[(Names, Spec)] = &[
    (&[(Mlx5, "rx_icrc_encapsulated"), (Irdma, "CRC errors")], spec(Signal, Packets, "RoCE packets with a bad checksum")),
    (&[(BnxtRe, "rx_roce_errors")], spec(Signal, Packets, "Packets that arrived damaged")),
    (&[(Rxe, "link_downed")], spec(LinkDown, Events, "The link went down")),
    (&[(Efa, "rx_drops"), (BnxtRe, "rx_roce_discards"), (Irdma, "ip4InDiscards"), (Irdma, "ip6InDiscards")], spec(Discard, Packets, "Received packets that the adapter dropped")),
    (&[(BnxtRe, "tx_roce_discards"), (BnxtRe, "tx_roce_errors")], spec(Discard, Packets, "Packets that the adapter could not send")),
    (&[(Ionic, "rx_rdma_mtu_discard_pkts")], spec(Discard, Packets, "Packets dropped as longer than the MTU")),
    (&[(Mlx5, "req_transport_retries_exceeded"), (Mlx4, "sq_num_tree"), (BnxtRe, "max_retry_exceeded"), (Efa, "unresponsive_remote_events"), (Mana, "requester_retries_exceeded"), (Ionic, "req_tx_retry_excd_err"), (Rxe, "retry_exceeded_err")], spec(RetriesExceeded, Events, "Gave up resending: the peer is unreachable")),
    (&[(BnxtRe, "unrecoverable_err")], spec(RetriesExceeded, Events, "A connection ended in an error")),
    (&[(Mlx5, "local_ack_timeout_err"), (Mlx4, "sq_num_to"), (BnxtRe, "to_retransmits"), (Irdma, "RTO"), (Efa, "retrans_timeout_events"), (Mana, "requester_timeout"), (Ionic, "tx_rdma_ack_timeout")], spec(Timeout, Events, "No acknowledgement in time: loss, or a dead peer")),
    (&[(Efa, "impaired_remote_conn_events")], spec(Timeout, Events, "A connection was slowed down after timeouts")),
    (&[(Mlx5, "packet_seq_err"), (Mlx4, "sq_num_oos"), (BnxtRe, "seq_err_naks_rcvd"), (Irdma, "Nak Sequence Error"), (Mana, "requester_oos_nak"), (Ionic, "req_rx_pkt_seq_err"), (Rxe, "rcvd_seq_err")], spec(Loss, Packets, "A peer reported a gap: sent packets were lost")),
    (&[(Mlx5, "out_of_sequence"), (Mlx4, "rq_num_oos"), (BnxtRe, "oos_drop_count"), (Mana, "responder_oos"), (Ionic, "resp_rx_outouf_seq"), (Ionic, "resp_tx_pkt_seq_err"), (Rxe, "out_of_seq_request")], spec(Loss, Packets, "Packets arrived out of order: some were lost")),
    (&[(Mlx5, "implied_nak_seq_err"), (BnxtRe, "missing_resp"), (Irdma, "Nak Sequence Error Implied"), (Mana, "requester_implicit_nak"), (Ionic, "req_rx_impl_nak_seq_err")], spec(Loss, Packets, "Part of a read response was lost")),
    (&[(Mlx5, "roce_adp_retrans"), (Irdma, "RetransSegs"), (Irdma, "tcpRetransSegs"), (Efa, "retrans_pkts"), (Ionic, "tx_rdma_retx_pkts"), (Rxe, "completer_retry_err")], spec(Loss, Packets, "Packets sent again")),
    (&[(Mlx5, "rnr_nak_retry_err"), (Mlx4, "sq_num_rnr"), (BnxtRe, "rnr_naks_rcvd"), (Irdma, "RNR received"), (Mana, "requester_rnr_nak"), (Ionic, "req_rx_rnr_retry_err"), (Rxe, "rcvd_rnr_err")], spec(NoBuffer, Packets, "A peer had no receive buffer ready")),
    (&[(Mlx5, "out_of_buffer"), (Mlx4, "rq_num_rnr"), (BnxtRe, "rx_out_of_buffer"), (Irdma, "RNR sent"), (Mana, "responder_rnr_nak"), (Ionic, "resp_rx_outof_buf"), (Ionic, "resp_tx_rnr_retry_err"), (Rxe, "send_rnr_err")], spec(NoBuffer, Packets, "The application had no receive buffer ready")),
    (&[(Mlx5, "req_rnr_retries_exceeded"), (Mlx4, "sq_num_rree"), (Mana, "requester_rnr_nak_retries_exceeded"), (Rxe, "retry_rnr_exceeded_err")], spec(NoBuffer, Events, "Gave up waiting for a peer's receive buffer").with_limit(Limit::ANY)),
    (&[(Mlx5, "np_cnp_sent"), (BnxtRe, "tx_cnp_pkts"), (Irdma, "cnpSent"), (Ionic, "tx_rdma_cnp_pkts")], spec(Congestion, Packets, "Congestion notices sent").with_role(NoticesSent)),
    (&[(Mlx5, "rp_cnp_handled"), (BnxtRe, "rx_cnp_pkts"), (Irdma, "cnpHandled"), (Mana, "received_cnps"), (Ionic, "rx_rdma_cnp_pkts")], spec(Congestion, Packets, "Congestion notices received: sending slowed").with_role(NoticesReceived)),
    (&[(Mlx5, "rp_cnp_ignored"), (Irdma, "cnpIgnored")], spec(Congestion, Packets, "Congestion notices ignored: control is off")),
    (&[(Mlx5, "np_ecn_marked_roce_packets"), (BnxtRe, "rx_ecn_marked_pkts"), (Irdma, "RxECNMrkd"), (Ionic, "rx_rdma_ecn_pkts")], spec(Congestion, Packets, "Packets that a congested switch marked").with_role(MarkedPackets)),
    (&[(Mlx5, "roce_slow_restart"), (Mlx5, "roce_slow_restart_trans"), (Mlx5, "roce_slow_restart_cnps")], spec(Congestion, Events, "Sending restarted slowly after loss")),
    (&[(Mlx5, "rx_write_requests")], spec(Traffic, Events, "RDMA writes received")),
    (&[(Mlx5, "rx_read_requests")], spec(Traffic, Events, "RDMA reads received")),
    (&[(Mlx5, "rx_atomic_requests")], spec(Traffic, Events, "Atomic operations received")),
    (&[(Mlx5, "rx_dct_connect")], spec(Traffic, Events, "Dynamic connections accepted")),
    (&[(Rxe, "rdma_sends")], spec(Traffic, Events, "Send operations completed")),
    (&[(Rxe, "rdma_recvs")], spec(Traffic, Events, "Receive operations completed")),
    (&[(Mlx5, "roce_adp_retrans_to")], spec(Other, Events, "Adaptive retransmission timed out")),
    (&[(Mlx5, "duplicate_request"), (Mlx4, "rq_num_dup"), (BnxtRe, "dup_req"), (Mana, "responder_dup_request"), (Ionic, "resp_rx_dup_request"), (Rxe, "duplicate_request")], spec(Other, Events, "Requests that arrived twice")),
    (&[(Mlx5, "req_cqe_error"), (Mlx5, "resp_cqe_error"), (Ionic, "req_rx_cqe_err"), (Ionic, "resp_rx_cqe_err"), (Rxe, "send_err")], spec(Other, Events, "Work that ended in error; also counts job exits")),
    (&[(Mlx5, "req_cqe_flush_error"), (Mlx5, "resp_cqe_flush_error"), (Mlx4, "sq_num_wrfe"), (Mlx4, "rq_num_wrfe"), (Ionic, "req_rx_cqe_flush"), (Ionic, "resp_rx_cqe_flush")], spec(Other, Events, "Work cancelled when a queue pair stopped")),
    (&[(Mlx5, "req_remote_access_errors"), (Mlx5, "resp_remote_access_errors"), (Mlx4, "sq_num_rae"), (Mlx4, "rq_num_rae")], spec(Other, Events, "Memory access refused: an application's bad key")),
    (&[(Mlx5, "req_remote_invalid_request"), (Mlx4, "sq_num_rire"), (Mlx4, "rq_num_rire")], spec(Other, Events, "Requests refused as invalid")),
    (&[(Mlx5, "resp_local_length_error"), (Mlx4, "sq_num_lle"), (Mlx4, "rq_num_lle")], spec(Other, Events, "Messages too long for their buffer")),
    (&[(Rxe, "ack_deferred")], spec(Other, Events, "Acknowledgements handled later; harmless")),
];

fn look_up(id: &CounterId, driver: Option<Driver>) -> Spec {
    if let Some(measure) = measure_of(id) {
        return traffic_spec(measure, id.group);
    }
    let name = id.name.as_str();
    let by_name = |rows: &[(&[&str], Spec)]| {
        rows.iter().find(|(names, _)| names.contains(&name)).map(|(_, spec)| *spec)
    };
    let found = match id.group {
        Group::Standard if driver == Some(BnxtRe) => {
            by_name(STANDARD).map(|usual| bnxt_spec(name, usual))
        }
        Group::Standard | Group::Extended => by_name(STANDARD),
        Group::Netdev => by_name(NETDEV),
        Group::Hardware => HARDWARE.iter().find_map(|(names, spec)| {
            let (owner, _) = names.iter().find(|(_, listed)| *listed == name)?;
            Some(spec.with_width(hardware_width(*owner)))
        }),
    };
    found.unwrap_or(UNDESCRIBED)
}

pub(super) fn hardware_width(driver: Driver) -> Width {
    Wraps(if matches!(driver, Mlx4 | Mlx5) { 32 } else { 64 })
}

/// `bnxt_re_assign_pma_port_counters` fills `counters/` with the low bits of its own counters.
fn bnxt_spec(name: &str, usual: Spec) -> Spec {
    let Sticks(bits) = usual.width else { return usual };
    match name {
        // `rx_roce_discards` has the whole number, and is judged.
        "port_rcv_constraint_errors" => Spec {
            meaning: "Received packets that the adapter dropped, cut to 8 bits",
            role: None,
            ..usual.with_width(Wraps(bits)).with_limit(Limit::NONE)
        },
        _ => usual.with_width(Wraps(bits)),
    }
}

fn traffic_spec(measure: Measure, group: Group) -> Spec {
    let (unit, meaning) = match (measure, group) {
        (Measure::RxBytes, Group::Hardware) => (Bytes, "Bytes received"),
        (Measure::TxBytes, Group::Hardware) => (Bytes, "Bytes sent"),
        (Measure::RxBytes, _) => (Words, "Data received, in 4-byte words (Omni-Path: 8)"),
        (Measure::TxBytes, _) => (Words, "Data sent, in 4-byte words (Omni-Path: 8)"),
        (Measure::RxPackets, _) => (Packets, "Packets received"),
        (Measure::TxPackets, _) => (Packets, "Packets sent"),
    };
    let width = if group == Group::Hardware { Wraps(64) } else { SticksAt32Or64 };
    spec(Traffic, unit, meaning).with_width(width)
}

impl CounterId {
    pub fn new(group: Group, name: &str) -> Self {
        Self { group, name: name.to_owned() }
    }

    /// Finds the error counter with this name, in whichever group has it.
    pub fn of_error(name: &str) -> Option<Self> {
        let mut ids = Group::ALL.into_iter().map(|group| Self::new(group, name));
        ids.find(|id| id.spec().class.is_error())
    }

    pub fn names_of(class: Class) -> impl Iterator<Item = &'static str> {
        let shared = STANDARD.iter().chain(NETDEV).filter(move |(_, spec)| spec.class == class);
        let hardware = HARDWARE.iter().filter(move |(_, spec)| spec.class == class);
        let hardware = hardware.flat_map(|(names, _)| names.iter().map(|(_, name)| name));
        shared.flat_map(|(names, _)| *names).chain(hardware).copied()
    }

    /// Returns what the counter's name means on most drivers.
    pub fn spec(&self) -> Spec {
        self.spec_on(None)
    }

    pub fn spec_on(&self, driver: Option<Driver>) -> Spec {
        look_up(self, driver)
    }

    /// Whether a port of this driver has the counter, provided that nothing hides it.
    pub fn is_kept_by(&self, driver: Driver) -> bool {
        let is_listed =
            HARDWARE.iter().any(|(names, _)| names.contains(&(driver, self.name.as_str())));
        is_listed || self.group == Group::Standard && driver.has_standard_counters()
    }

    /// How many link downs a rise of this counter stands for.
    pub fn link_downs(&self, rise: u64) -> u64 {
        if self.name == "carrier_changes" { rise / 2 } else { rise }
    }
}
