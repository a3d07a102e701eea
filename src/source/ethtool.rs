//! What `ethtool` would show: a module's EEPROM (Linux 5.13; needs CAP_NET_ADMIN), and a link's FEC,
//! bit errors, pause and reason for being down (any user).
//!
//! The numbers are those of include/uapi/linux/ethtool_netlink.h.

use std::sync::Arc;

use netlink_packet_core::NLA_F_NESTED;

use super::netlink::Family;
use super::root::Root;
use super::{ethtool_ioctl, replies};
use crate::decode::eeprom::{self, HALF_BYTES, Half};
use crate::decode::ethtool::{self, down_link, live_link};
use crate::decode::netlink::{Attributes, Payload, generic_attributes};
use crate::decode::statistics::Table;
use crate::model::cable::Module;
use crate::model::reading::{Missing, Reading};
use crate::model::signal::DriverReport;

/// Its name in a capture, its command and its flags.
type Query = (&'static str, u8, u32);

const LINK_STATE: Query = ("link-state", 6, 0);
const PAUSE: Query = ("pause", 21, 0);
const FEC: Query = ("fec", 29, WITH_STATISTICS);
const MODULE_EEPROM_GET: u8 = 31;
const HEADER: u16 = 1;
const HEADER_DEV_NAME: u16 = 2;
const HEADER_FLAGS: u16 = 3;
const WITH_STATISTICS: u32 = 4;
const OFFSET: u16 = 2;
const LENGTH: u16 = 3;
const PAGE: u16 = 4;
const I2C_ADDRESS: u16 = 6;
pub const DATA: u16 = 7;

fn header(netdev: &str, flags: u32) -> Payload {
    let name = Payload::default().with(HEADER_DEV_NAME, format!("{netdev}\0").as_bytes());
    Payload::default().with(HEADER | NLA_F_NESTED, &name.with_u32(HEADER_FLAGS, flags).0)
}

pub fn module(root: &Root, netdev: &str) -> Reading<Module> {
    let ethtool = Family::named("ethtool");
    eeprom::decode(|half, offsets| {
        let (address, page, start_of_half) = match half {
            Half::Lower => (0x50, 0, 0),
            Half::Upper { page } => (0x50, page, HALF_BYTES),
            Half::Diagnostics => (0x51, 0, 0),
        };
        let read_from = |offset: usize| {
            let request = header(netdev, 0)
                .with_u32(OFFSET, offset as u32)
                .with_u32(LENGTH, offsets.len() as u32)
                .with(PAGE, &[page])
                .with(I2C_ADDRESS, &[address]);
            let name = format_args!("ethtool/{netdev}/eeprom-{address:02x}-{page:02x}-{offset}");
            let reply = replies::get(root, name, || ethtool.ask(MODULE_EEPROM_GET, request))?;
            let reply = generic_attributes(&reply)?;
            Attributes(&reply).bytes(DATA).map(<[u8]>::to_vec).ok_or(Missing::Unsupported)
        };
        match read_from(offsets.start) {
            // A capture may hold the whole half as one reply.
            Err(Missing::Unsupported) if !root.is_host => {
                let whole = read_from(start_of_half)?;
                Ok(whole.get(offsets.start - start_of_half..).unwrap_or_default().to_vec())
            }
            bytes => bytes,
        }
    })
}

/// Empty if the driver does not answer it, as many do not.
fn ask(root: &Root, ethtool: &Family, netdev: &str, (name, command, flags): Query) -> Vec<u8> {
    let ask = || ethtool.ask(command, header(netdev, flags));
    let reply = replies::get(root, format_args!("ethtool/{netdev}/{name}"), ask);
    reply.and_then(|reply| generic_attributes(&reply)).unwrap_or_default()
}

pub fn link_pause(root: &Root, netdev: &str) -> Option<[bool; 2]> {
    ethtool::link_pause(Attributes(&ask(root, &Family::named("ethtool"), netdev, PAUSE)))
}

/// As a [`Table`].
pub fn statistics(root: &Root, netdev: &str) -> Reading<Vec<u8>> {
    let name = format_args!("ethtool/{netdev}/statistics");
    replies::get(root, name, || Ok(ethtool_ioctl::statistics(netdev)?))
}

/// IPoIB has only the driver's own statistics.
pub fn signal(
    root: &Root,
    netdev: &str,
    is_ethernet: bool,
    statistics: impl FnOnce() -> Reading<Arc<Vec<u8>>>,
) -> Reading<DriverReport> {
    let ethtool = Family::named("ethtool");
    let ask = |query| if is_ethernet { ask(root, &ethtool, netdev, query) } else { Vec::new() };
    if let Some(down) = down_link(Attributes(&ask(LINK_STATE))) {
        return Ok(down);
    }
    let (fec, statistics) = (ask(FEC), statistics());
    match live_link(Attributes(&fec), Table(statistics.as_ref().map_or(&[], |it| it))) {
        report if report == DriverReport::default() => statistics.and(Err(Missing::Unsupported)),
        report => Ok(report),
    }
}
