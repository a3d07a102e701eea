//! devlink's replies about a card's firmware and health. The numbers are those of
//! include/uapi/linux/devlink.h.

use jiff::Timestamp;

use crate::host::netlink::message::{Attributes, each_payload};
use crate::model::adapter::{FirmwareVersions, HealthReporter};
use crate::model::reading::Reading;
use crate::model::text::padded_field;

pub const BUS_NAME: u16 = 1;
pub const DEVICE_NAME: u16 = 2;
pub const REPORTER: u16 = 114;
pub const REPORTER_NAME: u16 = 115;
pub const REPORTER_STATE: u16 = 116;
pub const ERRORS: u16 = 117;
pub const RECOVERIES: u16 = 118;
const DUMP_NANOSECONDS: u16 = 137;
/// This is the VPD's `SN`. mlx5 fills the attribute for the device's serial number with other text.
const BOARD_SERIAL_NUMBER: u16 = 146;
pub const RUNNING: u16 = 101;
pub const STORED: u16 = 102;
pub const NAME: u16 = 103;
pub const VALUE: u16 = 104;
/// What drivers call the version of the whole firmware.
const VERSION_NAMES: [&str; 3] = ["fw.version", "fw", "fw.bundle_id"];
/// mlx5 lists these versions when its query has failed.
const PLACEHOLDERS: [&str; 2] = ["0.0.0000", "255.255.65535"];

pub fn firmware(reply: Attributes) -> Option<FirmwareVersions> {
    let version = |kind, name| {
        let entry = reply.nests(kind).find(|entry| entry.text(NAME).as_deref() == Some(name))?;
        entry.text(VALUE).filter(|version| !PLACEHOLDERS.contains(&&**version))
    };
    VERSION_NAMES.into_iter().find_map(|name| {
        Some(FirmwareVersions {
            running: version(RUNNING, name)?,
            stored: version(STORED, name)?,
            board_serial: reply.bytes(BOARD_SERIAL_NUMBER).and_then(padded_field),
        })
    })
}

/// Decodes the health reporters of one device. Kernels before 6.6 list those of every device,
/// whichever was asked for.
pub fn reporters(reply: &[u8], device: &str) -> Reading<Vec<HealthReporter>> {
    let reporter = |fields: Attributes| {
        let dumped = fields
            .u64(DUMP_NANOSECONDS)
            .map(|nanoseconds| Timestamp::from_nanosecond(nanoseconds.into()));
        Some(HealthReporter {
            name: fields.text(REPORTER_NAME)?,
            is_in_error: fields.u8(REPORTER_STATE)? != 0,
            errors: fields.u64(ERRORS)?,
            recoveries: fields.u64(RECOVERIES)?,
            first_error: dumped.and_then(Result::ok),
        })
    };
    let mut all = Vec::new();
    each_payload(reply, |payload| {
        let entry = Attributes(payload.get(4..).unwrap_or_default());
        if entry.text(DEVICE_NAME).as_deref() == Some(device) {
            all.extend(entry.nests(REPORTER).filter_map(reporter));
        }
    })?;
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::netlink::message::Payload;

    #[test]
    fn only_a_real_stored_version_of_the_same_part_is_pending() {
        let pending = |stored_name: &str, stored: &str| {
            let entry = |name: &str, value: &str| {
                Payload::default().with(NAME, name.as_bytes()).with(VALUE, value.as_bytes()).0
            };
            let reply = Payload::default().with(RUNNING, &entry("fw.version", "28.39.1002"));
            let reply = reply.with(STORED, &entry(stored_name, stored));
            Some(firmware(Attributes(&reply.0))?.pending()?.to_owned())
        };
        assert_eq!(pending("fw.version", "28.43.1014").as_deref(), Some("28.43.1014"));
        assert_eq!(pending("fw.version", "28.39.1002"), None);
        assert_eq!(pending("fw.version", "255.255.65535"), None);
        assert_eq!(pending("fw.undi", "14.32.17"), None);
    }
}
