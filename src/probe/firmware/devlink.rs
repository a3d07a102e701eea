//! Asks for what `devlink dev info` and `devlink health` would show. Any user may ask.
//!
//! The numbers are those of include/uapi/linux/devlink.h. No other command is ever sent: the one
//! that fetches a reporter's dump makes the firmware write one.

use super::devlink_reply::{self, BUS_NAME, DEVICE_NAME};
use crate::host::netlink::message::{Attributes, Payload, generic_attributes};
use crate::host::netlink::socket::Family;
use crate::host::replies;
use crate::host::root::Root;
use crate::host::tree::Dir;
use crate::model::adapter::{FirmwareVersions, HealthReporter};
use crate::model::ids::PciAddress;
use crate::model::reading::{Missing, Reading};

const INFO_GET: u8 = 51;
const HEALTH_REPORTER_GET: u8 = 52;
/// mlx5 keeps `tx` and `rx` under this auxiliary device, followed by a number.
const ETHERNET_DEVICE: &str = "mlx5_core.eth.";

fn request(bus: &str, device: &str) -> Payload {
    let request = Payload::default().with(BUS_NAME, format!("{bus}\0").as_bytes());
    request.with(DEVICE_NAME, format!("{device}\0").as_bytes())
}

pub fn firmware(root: &Root, address: PciAddress) -> Reading<FirmwareVersions> {
    let ask = || Family::named("devlink").ask(INFO_GET, request("pci", &address.to_string()));
    match generic_attributes(&replies::get(root, format_args!("devlink/{address}/info"), ask)?) {
        // The card's driver has no devlink.
        Err(Missing::Failed(libc::ENODEV)) => Err(Missing::Unsupported),
        reply => devlink_reply::firmware(Attributes(&reply?)).ok_or(Missing::Unsupported),
    }
}

pub fn health(root: &Root, (address, dir): &(PciAddress, Dir)) -> Reading<Vec<HealthReporter>> {
    let family = Family::named("devlink");
    let of_device = |bus, device: &str| {
        let ask = || family.list(HEALTH_REPORTER_GET, request(bus, device));
        let reply = replies::get(root, format_args!("devlink/{device}/health"), ask);
        match reply.and_then(|reply| devlink_reply::reporters(&reply, device)) {
            Err(Missing::Unsupported | Missing::Failed(libc::ENODEV)) => Ok(Vec::new()),
            reporters => reporters,
        }
    };
    let mut all = of_device("pci", &address.to_string())?;
    if all.is_empty() {
        return Err(Missing::Unsupported);
    }
    for entry in dir.list()?.iter().filter(|entry| entry.name.starts_with(ETHERNET_DEVICE)) {
        all.extend(of_device("auxiliary", &entry.name)?);
    }
    Ok(all)
}
