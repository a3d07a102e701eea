//! Reads a module's EEPROM through ethtool's netlink, which needs Linux 5.13 and CAP_NET_ADMIN.
//!
//! The numbers are those of include/uapi/linux/ethtool_netlink.h.

use super::eeprom::{self, HALF_BYTES, Half};
use crate::host::ethtool::header;
use crate::host::netlink::message::{Attributes, generic_attributes};
use crate::host::netlink::socket::Family;
use crate::host::replies;
use crate::host::root::Root;
use crate::model::cable::Module;
use crate::model::reading::{Missing, Reading};

const MODULE_EEPROM_GET: u8 = 31;
const OFFSET: u16 = 2;
const LENGTH: u16 = 3;
const PAGE: u16 = 4;
const I2C_ADDRESS: u16 = 6;
pub const DATA: u16 = 7;

pub fn read(root: &Root, netdev: &str) -> Reading<Module> {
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
