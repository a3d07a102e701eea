//! Port counters: their names, widths and meanings.

use serde::{Deserialize, Serialize};

use super::reading::Reading;
use super::time::Moment;
use super::traffic::{Measure, measure_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Group {
    Standard,
    Extended,
    Hardware,
}

impl Group {
    pub const ALL: [Self; 3] = [Self::Standard, Self::Extended, Self::Hardware];

    /// Under `ports/N`.
    pub fn directory(self) -> &'static str {
        match self {
            Self::Standard => "counters",
            Self::Extended => "counters_ext",
            Self::Hardware => "hw_counters",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CounterId {
    pub group: Group,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub id: CounterId,
    pub at: Moment,
    pub value: Reading<u64>,
}

/// Most alarming first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The signal is bad: a cable, a connector or a port.
    Signal,
    /// The port threw packets away.
    Drop,
    /// Something was lost or refused and is tried again. Healthy fabrics have some.
    Retry,
    Congestion,
    Traffic,
    Other,
}

impl Kind {
    pub fn is_error(self) -> bool {
        self <= Self::Retry
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub kind: Kind,
    /// The width of a counter that sticks when full.
    bits: Option<u32>,
    pub meaning: &'static str,
}

impl Spec {
    pub fn is_saturated(&self, value: u64) -> bool {
        match self.bits {
            // Traffic counters are 32 or 64 bits wide, and sysfs does not say which.
            Some(64) => value == u64::from(u32::MAX) || value == u64::MAX,
            Some(bits) => value == (1 << bits) - 1,
            None => false,
        }
    }
}

impl CounterId {
    pub fn new(group: Group, name: &str) -> Self {
        Self { group, name: name.to_owned() }
    }

    pub fn counts_link_downs(&self) -> bool {
        self.name == "link_downed"
    }

    pub fn spec(&self) -> Spec {
        let (kind, bits, meaning) = match (self.group, measure_of(self)) {
            (Group::Hardware, Some(measure)) => (Kind::Traffic, None, traffic(measure, true)),
            (Group::Hardware, None) => {
                let (kind, meaning) = hardware(&self.name);
                (kind, None, meaning)
            }
            (_, Some(measure)) => (Kind::Traffic, Some(64), traffic(measure, false)),
            (_, None) => standard(&self.name),
        };
        Spec { kind, bits, meaning }
    }
}

const UNDESCRIBED: &str = "Specific to this driver";

fn traffic(measure: Measure, in_bytes: bool) -> &'static str {
    match (measure, in_bytes) {
        (Measure::RxBytes, true) => "Bytes received",
        (Measure::TxBytes, true) => "Bytes sent",
        (Measure::RxBytes, false) => "Data received, in 4-byte words (Omni-Path: 8)",
        (Measure::TxBytes, false) => "Data sent, in 4-byte words (Omni-Path: 8)",
        (Measure::RxPackets, _) => "Packets received",
        (Measure::TxPackets, _) => "Packets sent",
    }
}

/// Widths are those of the PortCounters attribute (include/rdma/ib_pma.h).
#[rustfmt::skip]
fn standard(name: &str) -> (Kind, Option<u32>, &'static str) {
    let (kind, bits, meaning) = match name {
        "symbol_error" => (Kind::Signal, 16, "Bad symbols on a lane: a dirty or loose cable"),
        "link_error_recovery" => (Kind::Signal, 8, "The link retrained itself after errors"),
        "link_downed" => (Kind::Signal, 8, "The link went down: cable pulled, or far end restarted"),
        "port_rcv_errors" => (Kind::Signal, 16, "Packets that arrived damaged"),
        "local_link_integrity_errors" => (Kind::Signal, 4, "Physical errors passed the link's threshold"),
        "excessive_buffer_overrun_errors" => (Kind::Signal, 4, "The receive buffer overflowed repeatedly"),
        "port_rcv_remote_physical_errors" => (Kind::Drop, 16, "Packets damaged on another link upstream"),
        "port_rcv_switch_relay_errors" => (Kind::Drop, 16, "Packets that could not be forwarded: routing"),
        "port_xmit_discards" => (Kind::Drop, 16, "Packets not sent: link down or congested"),
        "port_xmit_constraint_errors" => (Kind::Drop, 8, "Packets not sent: wrong partition (P_Key)"),
        "port_rcv_constraint_errors" => (Kind::Drop, 8, "Packets refused: wrong partition (P_Key)"),
        "VL15_dropped" => (Kind::Retry, 16, "Management packets lost; usually harmless"),
        "port_xmit_wait" => (Kind::Congestion, 32, "Ticks spent waiting to send: congestion, no fault"),
        "unicast_rcv_packets" | "port_unicast_rcv_packets" => (Kind::Traffic, 64, "Unicast packets received"),
        "unicast_xmit_packets" | "port_unicast_xmit_packets" => (Kind::Traffic, 64, "Unicast packets sent"),
        "multicast_rcv_packets" | "port_multicast_rcv_packets" => (Kind::Traffic, 64, "Multicast packets received"),
        "multicast_xmit_packets" | "port_multicast_xmit_packets" => (Kind::Traffic, 64, "Multicast packets sent"),
        _ => return (Kind::Other, None, UNDESCRIBED),
    };
    (kind, Some(bits), meaning)
}

#[rustfmt::skip]
fn hardware(name: &str) -> (Kind, &'static str) {
    match name {
        "link_downed" => (Kind::Signal, "The link went down"),
        "rx_icrc_encapsulated" => (Kind::Signal, "RoCE packets with a bad checksum"),
        "rx_drops" | "rx_roce_discards" => (Kind::Drop, "Received packets that the adapter dropped"),
        "packet_seq_err" | "seq_err_naks_rcvd" | "rcvd_seq_err" | "sq_num_oos" => (Kind::Retry, "A peer reported a gap: sent packets were lost"),
        "out_of_sequence" | "oos_drop_count" | "out_of_seq_request" | "rq_num_oos" => (Kind::Retry, "Packets arrived out of order: some were lost"),
        "implied_nak_seq_err" => (Kind::Retry, "Part of a read response was lost"),
        "local_ack_timeout_err" | "to_retransmits" | "requester_timeout" | "sq_num_to" => (Kind::Retry, "No acknowledgement in time: loss, or a dead peer"),
        "roce_adp_retrans" | "retrans_pkts" | "tcpRetransSegs" | "completer_retry_err" => (Kind::Retry, "Packets sent again"),
        "retry_exceeded_err" | "req_transport_retries_exceeded" | "sq_num_tree" => (Kind::Retry, "Gave up resending: the peer is unreachable"),
        "rnr_nak_retry_err" | "rcvd_rnr_err" | "sq_num_rnr" => (Kind::Retry, "A peer had no receive buffer ready"),
        "out_of_buffer" | "send_rnr_err" | "rq_num_rnr" => (Kind::Retry, "The application had no receive buffer ready"),
        "np_cnp_sent" | "tx_cnp_pkts" | "cnpSent" => (Kind::Congestion, "Congestion notices sent"),
        "rp_cnp_handled" | "rx_cnp_pkts" | "cnpHandled" | "received_cnps" => (Kind::Congestion, "Congestion notices received: sending slowed"),
        "rp_cnp_ignored" | "cnpIgnored" => (Kind::Congestion, "Congestion notices ignored: control is off"),
        "np_ecn_marked_roce_packets" | "rx_ecn_marked_pkts" | "RxECNMrkd" => (Kind::Congestion, "Packets that a congested switch marked"),
        "roce_slow_restart" | "roce_slow_restart_trans" | "roce_slow_restart_cnps" => (Kind::Congestion, "Sending restarted slowly after loss"),
        "roce_adp_retrans_to" => (Kind::Other, "Adaptive retransmission timed out"),
        "duplicate_request" | "rq_num_dup" => (Kind::Other, "Requests that arrived twice"),
        "req_cqe_error" | "resp_cqe_error" | "send_err" => (Kind::Other, "Work that ended in error; also counts job exits"),
        "req_cqe_flush_error" | "resp_cqe_flush_error" | "sq_num_wrfe" | "rq_num_wrfe" => (Kind::Other, "Work cancelled when a queue pair stopped"),
        "req_remote_access_errors" | "resp_remote_access_errors" | "sq_num_rae" | "rq_num_rae" => (Kind::Other, "Memory access refused: an application's bad key"),
        "req_remote_invalid_request" | "sq_num_rire" | "rq_num_rire" => (Kind::Other, "Requests refused as invalid"),
        "resp_local_length_error" | "sq_num_lle" | "rq_num_lle" => (Kind::Other, "Messages too long for their buffer"),
        "retry_rnr_exceeded_err" | "req_rnr_retries_exceeded" | "sq_num_rree" => (Kind::Other, "Gave up waiting for a peer's receive buffer"),
        "rx_write_requests" => (Kind::Traffic, "RDMA writes received"),
        "rx_read_requests" => (Kind::Traffic, "RDMA reads received"),
        "rx_atomic_requests" => (Kind::Traffic, "Atomic operations received"),
        "rx_dct_connect" => (Kind::Traffic, "Dynamic connections accepted"),
        "rdma_sends" => (Kind::Traffic, "Send operations completed"),
        "rdma_recvs" => (Kind::Traffic, "Receive operations completed"),
        "ack_deferred" => (Kind::Other, "Acknowledgements handled later; harmless"),
        _ => (Kind::Other, UNDESCRIBED),
    }
}
