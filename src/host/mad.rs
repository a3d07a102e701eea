//! Encodes and decodes management packets, all of them Gets. A packet with a directed route needs
//! no LID, and so no subnet manager.
//!
//! Offsets are those of `struct ib_smp` (include/rdma/ib_smi.h) and of the attributes in
//! volume 1, chapter 14 of the InfiniBand specification. Everything is big-endian.

use crate::model::cable::{Abilities, Modes};
use crate::model::fabric::{End, Lanes, NodeFirmware, NodeKind, Stage, Status};
use crate::model::ids::Guid;
use crate::model::manager::{Manager, ManagerState};
use crate::model::port_errors::{FIELDS, PortErrors};
use crate::model::port_traffic::PortTraffic;
use crate::model::rate::{Speed, Width};
use crate::model::text::padded_field;

pub const MAD_BYTES: usize = 256;
pub const DIRECTED_ROUTE_CLASS: u8 = 0x81;
pub const PERFORMANCE_CLASS: u8 = 0x04;
/// The class of Mellanox's own attributes.
pub const VENDOR_CLASS: u8 = 0x0a;
pub const MAX_HOPS: usize = 63;
const GET: u8 = 0x01;
const GET_RESPONSE: u8 = 0x81;
/// This value of LinkSpeedExtEnabled turns the extended speeds off, and is not a bit mask
/// (libibmad's dump.c).
const EXTENDED_SPEEDS_OFF: u8 = 30;

pub type Packet = [u8; MAD_BYTES];
/// The data of an attribute, or the start of a longer one.
pub type Data = [u8; 64];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Attribute {
    NodeDescription,
    NodeInfo,
    PortInfo(u8),
    /// The block of a switch's forwarding table that has this LID.
    Forwarding(u16),
    ManagerInfo,
    /// The counters of this port, which are asked for at this LID.
    PortCounters {
        lid: u16,
        port: u8,
    },
    ExtendedCounters {
        lid: u16,
        port: u8,
    },
    /// The ClassPortInfo of the performance class, which tells what counters a node has.
    CounterAbilities {
        lid: u16,
    },
    /// The vendor's GeneralInfo, which has the firmware's version.
    GeneralInfo {
        lid: u16,
    },
}

#[derive(Clone, Debug)]
pub struct Query {
    pub attribute: Attribute,
    /// The port to leave each node by. The route is empty for this node, and for a query that is
    /// sent to a LID.
    pub route: Vec<u8>,
    pub transaction: u32,
}

impl Query {
    pub fn new(attribute: Attribute, route: Vec<u8>) -> Self {
        Self { attribute, route, transaction: 0 }
    }

    pub fn lid(&self) -> Option<u16> {
        match self.attribute {
            Attribute::PortCounters { lid, .. }
            | Attribute::ExtendedCounters { lid, .. }
            | Attribute::CounterAbilities { lid }
            | Attribute::GeneralInfo { lid } => Some(lid),
            _ => None,
        }
    }

    pub fn class(&self) -> u8 {
        match self.attribute {
            Attribute::GeneralInfo { .. } => VENDOR_CLASS,
            _ if self.lid().is_some() => PERFORMANCE_CLASS,
            _ => DIRECTED_ROUTE_CLASS,
        }
    }

    pub fn encode(&self) -> [u8; MAD_BYTES] {
        let (attribute, modifier): (u16, u32) = match self.attribute {
            Attribute::NodeDescription => (0x10, 0),
            Attribute::NodeInfo => (0x11, 0),
            Attribute::PortInfo(port) => (0x15, port.into()),
            Attribute::Forwarding(lid) => (0x19, u32::from(lid) / 64),
            Attribute::ManagerInfo => (0x20, 0),
            Attribute::PortCounters { .. } => (0x12, 0),
            Attribute::ExtendedCounters { .. } => (0x1d, 0),
            Attribute::CounterAbilities { .. } => (0x01, 0),
            Attribute::GeneralInfo { .. } => (0x17, 0),
        };
        let mut mad = [0; MAD_BYTES];
        mad[..4].copy_from_slice(&[1, self.class(), 1, GET]);
        // The kernel puts its own number in the transaction id's top half.
        mad[12..16].copy_from_slice(&self.transaction.to_be_bytes());
        mad[16..18].copy_from_slice(&attribute.to_be_bytes());
        mad[20..24].copy_from_slice(&modifier.to_be_bytes());
        if let Attribute::PortCounters { port, .. } | Attribute::ExtendedCounters { port, .. } =
            self.attribute
        {
            mad[65] = port;
        } else if self.lid().is_none() {
            let route = &self.route[..self.route.len().min(MAX_HOPS)];
            mad[7] = route.len() as u8;
            // Permissive source and destination LIDs: the whole path is directed.
            mad[32..36].fill(0xff);
            mad[129..][..route.len()].copy_from_slice(route);
        }
        mad
    }

    /// Returns the reply that a node would send with this data, which starts at byte 64.
    pub fn reply_with(&self, data: &[u8]) -> Packet {
        let mut reply = self.encode();
        reply[3] = GET_RESPONSE;
        reply[64..][..data.len()].copy_from_slice(data);
        reply
    }

    /// Blanks the management key, which is a secret. The key is in the header, and at the start of
    /// PortInfo.
    pub fn without_keys(&self, mut reply: Vec<u8>) -> Vec<u8> {
        let of_port = matches!(self.attribute, Attribute::PortInfo(_)).then_some(64..72);
        for key in [Some(24..32), of_port].into_iter().flatten() {
            reply.get_mut(key).unwrap_or_default().fill(0);
        }
        reply
    }

    /// Whether `packet` is this query's reply, or the query itself, which the kernel returns if no
    /// reply came.
    pub fn is_meant_by(&self, packet: &[u8]) -> bool {
        packet.get(12..16) == Some(&self.transaction.to_be_bytes())
    }

    /// The attribute's data, if `reply` is a successful answer to this query.
    pub fn answer(&self, reply: &[u8]) -> Option<Data> {
        let (header, rest) = reply.split_first_chunk::<64>()?;
        // The status word's top bit only gives the direction.
        let status = u16::from_be_bytes([header[4], header[5]]) & 0x7fff;
        let answers = is_reply(reply) && header[12..18] == self.encode()[12..18];
        (answers && status == 0).then(|| rest.first_chunk().copied())?
    }
}

pub fn is_reply(packet: &[u8]) -> bool {
    packet.get(3) == Some(&GET_RESPONSE)
}

fn bytes_at<const N: usize>(data: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| data[offset + index])
}

pub struct NodeInfo {
    pub kind: NodeKind,
    pub ports: u8,
    pub device_id: u16,
    pub port_guid: Guid,
    /// The port that the query arrived on.
    pub entry: End,
}

pub fn node_info(data: &Data) -> NodeInfo {
    let guid = |offset| Guid(u64::from_be_bytes(bytes_at(data, offset)));
    NodeInfo {
        kind: match data[2] {
            2 => NodeKind::Switch,
            3 => NodeKind::Router,
            _ => NodeKind::Adapter,
        },
        ports: data[3].max(data[36]),
        device_id: u16::from_be_bytes(bytes_at(data, 30)),
        port_guid: guid(20),
        entry: End { node: guid(12), port: data[36] },
    }
}

/// Decodes a port's status from PortInfo. Only a vendor's attribute shows FDR10, so FDR10 reads as
/// QDR.
pub fn status(data: &Data) -> Status {
    let stages = [Stage::Unknown, Stage::Down, Stage::Init, Stage::Armed, Stage::Active];
    let stage = *stages.get(usize::from(data[32] & 0xf)).unwrap_or(&Stage::Active);
    let is_up = !matches!(stage, Stage::Unknown | Stage::Down);
    let active = modes(data[31], data[35] >> 4, data[62] >> 4, data[56] & 0x20 != 0);
    let lanes = active.widths.first().zip(active.speeds.last()).filter(|_| is_up);
    Status {
        stage,
        lanes: lanes.map(|(&width, speed)| Lanes { width, speed: speed.clone() }),
        enabled: is_up.then(|| abilities(data).enabled),
        lid: u16::from_be_bytes(bytes_at(data, 16)),
        lmc: data[34] & 7,
        has_manager: data[23] & 0x02 != 0,
        master_lid: u16::from_be_bytes(bytes_at(data, 18)),
        key_violations: is_up
            .then(|| [44, 46, 48].map(|offset| u16::from_be_bytes(bytes_at(data, offset)))),
    }
}

/// Decodes SMInfo.
pub fn manager(data: &Data) -> Manager {
    let state = match data[20] & 0xf {
        1 => ManagerState::Discovering,
        2 => ManagerState::Standby,
        3 => ManagerState::Master,
        _ => ManagerState::Inactive,
    };
    Manager { state, priority: Some(data[20] >> 4) }
}

#[derive(Clone, Copy)]
pub struct CounterAbilities {
    /// True if the node has PortCountersExtended.
    pub has_traffic: bool,
    /// True if that attribute also holds the errors, in 64 bits each.
    pub has_wide_errors: bool,
    pub has_wait: bool,
}

/// Decodes the capability masks of ClassPortInfo, whose bits are those of rdma-core's iba_types.h.
pub fn counter_abilities(data: &Data) -> CounterAbilities {
    let mask = u16::from_be_bytes(bytes_at(data, 2));
    let has_traffic = mask & 0x0600 != 0;
    let has_wide_errors = has_traffic && data[7] & 0x40 != 0;
    CounterAbilities { has_traffic, has_wide_errors, has_wait: mask & 0x1000 != 0 }
}

/// Decodes the first of the counters in PortCountersExtended.
pub fn port_traffic(data: &Data) -> PortTraffic {
    PortTraffic([8, 16, 24, 32].map(|offset| u64::from_be_bytes(bytes_at(data, offset))))
}

/// Decodes the errors in PortCountersExtended. They start at byte 72 of the attribute, in the order
/// that PortCounters has them.
pub fn wide_port_errors(reply: &Packet) -> PortErrors {
    PortErrors(std::array::from_fn(|index| {
        u64::from_be_bytes(bytes_at(reply, 64 + 72 + 8 * index))
    }))
}

/// Decodes GeneralInfo, as rdma-core's vendstat.c lays it out. Another maker may use the attribute
/// for something else, so the reply must repeat the node's device id.
pub fn firmware(reply: &Packet, device_id: u16) -> Option<NodeFirmware> {
    let [major, minor, build] =
        match [100, 104, 108].map(|offset| u32::from_be_bytes(bytes_at(reply, offset))) {
            // The oldest chips have only a byte for each number.
            [0, 0, 0] => bytes_at(reply, 65).map(u32::from),
            numbers => numbers,
        };
    (u16::from_be_bytes(bytes_at(reply, 34)) == device_id && major > 0).then(|| NodeFirmware {
        psid: padded_field(&reply[80..96]),
        version: format!("{major}.{minor}.{build:04}"),
    })
}

/// Looks up a LID in a block of the forwarding table, where 255 stands for no route.
pub fn exit_port(data: &Data, lid: u16) -> Option<u8> {
    Some(data[usize::from(lid % 64)]).filter(|port| *port != u8::MAX)
}

pub fn port_errors(data: &Data) -> PortErrors {
    let field = |(_, bit, width): (_, usize, usize)| {
        u64::from_be_bytes(bytes_at(data, bit / 8)) << (bit % 8) >> (64 - width)
    };
    PortErrors(FIELDS.map(field))
}

/// Decodes the supported and enabled widths and speeds from PortInfo.
pub fn abilities(data: &Data) -> Abilities {
    let (widths, speeds, extended) = (data[30], data[32] >> 4, data[62] & 0xf);
    let has_xdr = data[56] & 0x08 != 0;
    let is_extended = data[63] & 0x1f != EXTENDED_SPEEDS_OFF;
    Abilities {
        supported: modes(widths, speeds, extended, has_xdr),
        // In each of these fields, all ones stand for whatever is supported. 0 is "no change",
        // which tells nothing, and so must not show that the link could do better.
        enabled: modes(
            data[29] & widths,
            data[35] & speeds,
            if is_extended { data[63] & extended } else { 0 },
            is_extended && has_xdr && data[56] & 0x01 != 0,
        ),
    }
}

fn modes(widths: u8, speeds: u8, extended_speeds: u8, xdr: bool) -> Modes {
    fn set_in<T>(mask: u8, by_bit: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        (0..8).zip(by_bit).filter(move |(bit, _)| mask >> bit & 1 == 1).map(|(_, mode)| mode)
    }
    Modes {
        widths: set_in(widths, [1, 4, 8, 12, 2].map(Width)).collect(),
        speeds: set_in(speeds, [Speed::Sdr, Speed::Ddr, Speed::Qdr])
            .chain(set_in(extended_speeds, [Speed::Fdr, Speed::Edr, Speed::Hdr, Speed::Ndr]))
            .chain(xdr.then_some(Speed::Xdr))
            .collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cable::{Neighbor, RemotePort};

    #[test]
    fn an_hdr_port_held_to_edr() {
        let mut data = [0; 64];
        (data[29], data[30], data[32], data[35], data[62], data[63]) = (2, 19, 0x14, 0x11, 0x27, 3);
        let Abilities { supported, enabled } = abilities(&data);
        assert_eq!(supported.widths, [1, 4, 2].map(Width));
        assert_eq!(supported.speeds, [Speed::Sdr, Speed::Fdr, Speed::Edr, Speed::Hdr]);
        assert_eq!((enabled.widths, enabled.speeds.last()), (vec![Width(4)], Some(&Speed::Edr)));
    }

    /// Decodes these enabled fields for a port that supports 1X and 4X, and SDR to EDR.
    fn enabled(widths: u8, speeds: u8, extended: u8) -> Modes {
        let mut data = [0; 64];
        (data[30], data[32], data[62]) = (3, 0x74, 0x03);
        (data[29], data[35], data[63]) = (widths, 0x40 | speeds, extended);
        abilities(&data).enabled
    }

    #[test]
    fn the_special_values_of_the_enabled_fields_are_no_sets_of_bits() {
        use Speed::*;
        assert_eq!(enabled(2, 7, 30).speeds, [Sdr, Ddr, Qdr]);
        assert_eq!(enabled(2, 7, 2).speeds, [Sdr, Ddr, Qdr, Edr]);
        let all = Modes { widths: vec![Width(1), Width(4)], speeds: vec![Sdr, Ddr, Qdr, Fdr, Edr] };
        assert_eq!(enabled(255, 15, 31), all);
        assert_eq!(enabled(0, 0, 0), Modes { widths: vec![], speeds: vec![] });
    }

    #[test]
    fn a_port_held_at_qdr_has_no_faster_speed_in_common_with_its_peer() {
        let mut free = [0; 64];
        (free[29], free[30], free[32], free[35]) = (2, 3, 0x74, 0x47);
        (free[56], free[62], free[63]) = (0x09, 0x0f, 0x0f);
        let best = |extended| {
            let mut far = free;
            far[63] = extended;
            let (port, ends) = (RemotePort::Number(1), Some([&free, &far].map(abilities)));
            Neighbor { name: None, port, guid: None, ends, panel_label: None }
                .common(true)
                .unwrap()
                .1
        };
        assert_eq!([30, 31].map(best), [Speed::Qdr, Speed::Xdr]);
    }

    /// The first bits are those in libibmad's fields.c.
    #[test]
    fn extended_counters_are_where_libibmad_has_them() {
        let mut data = [0; 192];
        for (bit, value) in [(64, 1), (128, 2), (576, 3), (960, 1 << 40), (1344, 1 << 50)] {
            data[bit / 8..][..8].copy_from_slice(&u64::to_be_bytes(value));
        }
        let query = Query::new(Attribute::ExtendedCounters { lid: 5, port: 7 }, Vec::new());
        assert_eq!([1, 3, 17, 65].map(|byte| query.encode()[byte]), [0x04, GET, 0x1d, 7]);
        let reply = query.reply_with(&data);
        assert_eq!(port_traffic(&query.answer(&reply).unwrap()).0, [1, 2, 0, 0]);
        let counted: Vec<_> =
            wide_port_errors(&reply).named().filter(|(_, total)| *total > 0).collect();
        assert_eq!(
            counted,
            [("symbol_error", 3), ("port_xmit_discards", 1 << 40), ("port_xmit_wait", 1 << 50)]
        );
    }

    #[test]
    fn a_kept_reply_has_no_management_key() {
        let query = Query { attribute: Attribute::PortInfo(1), route: Vec::new(), transaction: 1 };
        let mut reply = query.reply_with(&[0x55; 64]);
        reply[24..32].fill(0x55);
        let kept = query.without_keys(reply.to_vec());
        assert_eq!([&kept[24..32], &kept[64..72], &kept[72..80]], [[0; 8], [0; 8], [0x55; 8]]);
    }

    #[test]
    fn only_a_successful_reply_to_the_same_query_answers_it() {
        let query = Query { attribute: Attribute::NodeInfo, route: vec![1], transaction: 7 };
        let mut reply = query.encode();
        assert_eq!(query.answer(&reply), None);
        (reply[3], reply[4]) = (GET_RESPONSE, 0x80);
        assert_eq!(query.answer(&reply), Some([0; 64]));
        assert_eq!(Query { transaction: 8, ..query.clone() }.answer(&reply), None);
        reply[5] = 0x1c;
        assert_eq!(query.answer(&reply), None);
    }
}
