//! Decodes cable and transceiver EEPROMs: SFF-8472 (SFP), SFF-8636 (QSFP) and CMIS (QSFP-DD, OSFP).
//!
//! Offsets are the specifications' own, which run from 0 to 255 within a page.
//!
//! Only the bytes that are shown are read, since reading a latched flag clears it for the firmware
//! and for other tools. Those flags are bytes 3 to 21 in SFF-8636, bytes 8 to 11 and 134 to 153 of
//! page 11h in CMIS, and bytes 112 to 117 of an SFP's diagnostics.

use std::ops::Range;

use crate::model::cable::{LaneLight, Module, ModuleLimits, dbm};
use crate::model::reading::{Missing, Reading};
use crate::model::text::padded_field;

pub const HALF_BYTES: usize = 128;
/// This connector type says that the plug is part of the cable (SFF-8024 table 4-3).
const NO_SEPARABLE_CONNECTOR: u8 = 0x23;
/// Transmitter technologies from here on are copper, in SFF-8636 and CMIS alike.
const FIRST_COPPER_TECHNOLOGY: u8 = 0x0a;

/// One half of a page. Its 128 bytes are the most that one read may cover.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Half {
    Lower,
    Upper {
        page: u8,
    },
    /// The lower half at an SFP's second I²C address.
    Diagnostics,
}

/// The contents of one half. The bytes that were not read are zero.
struct Bytes([u8; HALF_BYTES]);

impl Bytes {
    fn at(&self, offset: usize) -> u8 {
        self.0[offset % HALF_BYTES]
    }

    fn text(&self, offsets: Range<usize>) -> Option<String> {
        padded_field(&self.0[offsets.start % HALF_BYTES..][..offsets.len()])
    }

    /// Decodes a temperature, which is stored in units of 1/256 °C.
    fn celsius(&self, offset: usize) -> f64 {
        f64::from(i16::from_be_bytes([self.at(offset), self.at(offset + 1)])) / 256.0
    }

    /// Decodes a light level, which is stored in units of 0.1 µW.
    fn milliwatts(&self, offset: usize) -> f64 {
        f64::from(u16::from_be_bytes([self.at(offset), self.at(offset + 1)])) / 10_000.0
    }

    /// Decodes the alarm limits. Each offset has the high limit, followed by the low one.
    fn limits(&self, celsius: usize, rx: usize, tx: usize) -> ModuleLimits {
        let light =
            |at| ModuleLimits::range(dbm(self.milliwatts(at + 2)), dbm(self.milliwatts(at)));
        ModuleLimits {
            celsius: ModuleLimits::range(self.celsius(celsius + 2), self.celsius(celsius)),
            rx_dbm: light(rx),
            tx_dbm: light(tx),
        }
    }
}

/// Reads the ranges of one half, each given by its first offset and the offset after its last.
type Fetch<'a> = &'a mut dyn FnMut(Half, &[(usize, usize)]) -> Reading<Bytes>;

/// `read` gets a half, and the offsets in it that are wanted.
pub fn decode(mut read: impl FnMut(Half, Range<usize>) -> Reading<Vec<u8>>) -> Reading<Module> {
    let fetch: Fetch = &mut |half, ranges| {
        let mut all = [0; HALF_BYTES];
        for &(start, end) in ranges {
            let bytes = read(half, start..end)?;
            let cut_short = || Missing::Because("the module's EEPROM is cut short".to_owned());
            let bytes = bytes.get(..end - start).ok_or_else(cut_short)?;
            all[start % HALF_BYTES..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(Bytes(all))
    };
    let head = fetch(Half::Lower, &[(0, 3)])?;
    // The identifiers are those of SFF-8024 table 4-1.
    let (form, module) = match head.at(0) {
        0x03 => ("SFP", sff8472(fetch)?),
        0x0c => ("QSFP", sff8636(&head, fetch)?),
        0x0d => ("QSFP+", sff8636(&head, fetch)?),
        0x11 => ("QSFP28", sff8636(&head, fetch)?),
        0x18 => ("QSFP-DD", cmis(&head, fetch)?),
        0x19 => ("OSFP", cmis(&head, fetch)?),
        0x1b => ("DSFP", cmis(&head, fetch)?),
        0x1e => ("QSFP", cmis(&head, fetch)?),
        0x1f => ("SFP-DD", cmis(&head, fetch)?),
        0x20 => ("SFP", cmis(&head, fetch)?),
        other => return Err(Missing::Because(format!("unknown module type {other:#04x}"))),
    };
    Ok(Module { form: form.to_owned(), ..module })
}

fn length(metres: f64) -> Option<f64> {
    (metres > 0.0).then_some(metres)
}

fn sff8472(fetch: Fetch) -> Reading<Module> {
    let lower = fetch(Half::Lower, &[(8, 93)])?;
    let is_cable = lower.at(8) & 0x0c != 0;
    // Diagnostics are implemented (bit 6), and need no external calibration (bit 4).
    let calibrated = lower.at(92) & 0x50 == 0x40;
    let live = calibrated.then(|| fetch(Half::Diagnostics, &[(0, 36), (96, 106)]).ok()).flatten();
    let light = |live: &Bytes| LaneLight {
        rx_milliwatts: Some(live.milliwatts(104)),
        tx_milliwatts: Some(live.milliwatts(102)),
    };
    Ok(Module {
        vendor: lower.text(20..36),
        part_number: lower.text(40..56),
        serial_number: lower.text(68..84),
        length_metres: length(lower.at(18).into()).filter(|_| is_cable),
        celsius: live.as_ref().map(|live| live.celsius(96)),
        lanes: live.iter().map(light).collect(),
        limits: live.map(|live| live.limits(0, 32, 24)).unwrap_or_default(),
        ..Module::default()
    })
}

fn sff8636(head: &Bytes, fetch: Fetch) -> Reading<Module> {
    let lower = fetch(Half::Lower, &[(22, 24), (34, 58)])?;
    let upper = fetch(Half::Upper { page: 0 }, &[(130, 221)])?;
    let is_copper = upper.at(147) >> 4 >= FIRST_COPPER_TECHNOLOGY;
    let is_cable = is_copper || upper.at(130) == NO_SEPARABLE_CONNECTOR;
    let measures_tx = upper.at(220) & 0x04 != 0;
    let light = |lane: usize| LaneLight {
        rx_milliwatts: Some(lower.milliwatts(34 + 2 * lane)),
        tx_milliwatts: measures_tx.then(|| lower.milliwatts(50 + 2 * lane)),
    };
    // Nothing says whether a cable has monitors; one without leaves them at zero.
    let unmonitored =
        |offsets: Range<usize>| is_cable && offsets.map(|at| lower.at(at)).max() == Some(0);
    let has_pages = head.at(2) & 0x04 == 0;
    let thresholds =
        has_pages.then(|| fetch(Half::Upper { page: 3 }, &[(128, 132), (176, 196)]).ok()).flatten();
    Ok(Module {
        limits: thresholds.map(|page| page.limits(128, 176, 192)).unwrap_or_default(),
        vendor: upper.text(148..164),
        part_number: upper.text(168..184),
        serial_number: upper.text(196..212),
        length_metres: length(upper.at(146).into()).filter(|_| is_cable),
        celsius: (!unmonitored(22..24)).then(|| lower.celsius(22)),
        lanes: (0..4).filter(|_| !is_copper && !unmonitored(34..58)).map(light).collect(),
        ..Module::default()
    })
}

fn cmis(head: &Bytes, fetch: Fetch) -> Reading<Module> {
    let upper = fetch(Half::Upper { page: 0 }, &[(129, 213)])?;
    // Flat memory has no pages beyond 0, and no monitors.
    let advertised = (head.at(2) & 0x80 == 0)
        .then(|| fetch(Half::Upper { page: 1 }, &[(159, 161)]).ok())
        .flatten();
    let has =
        |offset, bit: u8| advertised.as_ref().is_some_and(|page| page.at(offset) >> bit & 1 == 1);
    let (has_tx, has_rx) = (has(160, 1), has(160, 2));
    let measures_light = upper.at(212) < FIRST_COPPER_TECHNOLOGY && (has_tx || has_rx);
    let lanes = measures_light
        .then(|| fetch(Half::Upper { page: 0x11 }, &[(154, 170), (186, 202)]).ok())
        .flatten()
        .map(|live| {
            let present = (0..8).filter(|lane| upper.at(210) >> lane & 1 == 0);
            let light = |lane: usize| LaneLight {
                rx_milliwatts: has_rx.then(|| live.milliwatts(186 + 2 * lane)),
                tx_milliwatts: has_tx.then(|| live.milliwatts(154 + 2 * lane)),
            };
            present.map(light).collect()
        });
    let monitors = has(159, 0).then(|| fetch(Half::Lower, &[(14, 16)])).transpose()?;
    // Bytes 39 and 40 are the active firmware's version. Both are 0 in a module without firmware,
    // and both are 255 if its firmware is invalid.
    let firmware = advertised.as_ref().and_then(|_| fetch(Half::Lower, &[(39, 41)]).ok());
    let firmware = firmware.map(|lower| [lower.at(39), lower.at(40)]);
    let firmware = firmware.filter(|version| !matches!(version, [0, 0] | [255, 255]));
    let decimetres = u32::from(upper.at(202) & 0x3f) * 10u32.pow((upper.at(202) >> 6).into());
    let thresholds = advertised
        .as_ref()
        .and_then(|_| fetch(Half::Upper { page: 2 }, &[(128, 132), (176, 196)]).ok());
    Ok(Module {
        limits: thresholds.map(|page| page.limits(128, 192, 176)).unwrap_or_default(),
        vendor: upper.text(129..145),
        part_number: upper.text(148..164),
        serial_number: upper.text(166..182),
        firmware: firmware.map(|[major, minor]| format!("{major}.{minor}")),
        length_metres: length(f64::from(decimetres) / 10.0),
        celsius: monitors.map(|lower| lower.celsius(14)),
        lanes: lanes.unwrap_or_default(),
        ..Module::default()
    })
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// Decodes a dump that is laid out as by `ethtool -m raw on`.
    pub fn from_dump(dump: &[u8]) -> Reading<Module> {
        decode(|half, offsets| {
            let index = match half {
                Half::Lower => 0,
                Half::Upper { page } => 1 + usize::from(page),
                Half::Diagnostics => 2,
            };
            let half = dump.chunks(HALF_BYTES).nth(index).unwrap_or_default();
            Ok(half.iter().skip(offsets.start % HALF_BYTES).take(offsets.len()).copied().collect())
        })
    }

    #[test]
    fn no_latched_flag_is_read() {
        let page_11 = Half::Upper { page: 0x11 };
        for (form, flags, light) in [
            (0x03, vec![(Half::Diagnostics, 112..118)], (Half::Diagnostics, 104)),
            (0x11, vec![(Half::Lower, 3..22)], (Half::Lower, 34)),
            (0x19, vec![(Half::Lower, 8..12), (page_11, 134..154)], (page_11, 186)),
        ] {
            let mut read = Vec::new();
            // This module is optical, and has every page and monitor.
            let byte = |offset| match offset {
                0 => form,
                92 => 0x40,
                159 | 160 => 0x07,
                _ => 0,
            };
            let module = decode(|half, offsets| {
                read.extend(offsets.clone().map(|offset| (half, offset)));
                Ok(offsets.map(byte).collect())
            });
            assert!(module.is_ok() && read.contains(&light), "{form}");
            for (half, mut offsets) in flags {
                assert!(offsets.all(|offset| !read.contains(&(half, offset))), "{form}");
            }
        }
    }

    #[test]
    fn a_cmis_optic_has_light_on_the_lanes_that_it_supports() {
        let mut dump = vec![0; 19 * HALF_BYTES];
        let mut set = |page: usize, offset: usize, bytes: &[u8]| {
            dump[page * HALF_BYTES + offset..][..bytes.len()].copy_from_slice(bytes);
        };
        set(0, 0, &[0x19]);
        set(0, 14, &[0x2d, 0x80]);
        set(0, 39, &[46, 120]);
        set(0, 210, &[0xfc]);
        set(1, 159, &[0x01, 0x06]);
        set(0x11, 154, &[0x27, 0x10, 0x4e, 0x20]);
        set(0x11, 186, &[0x13, 0x88, 0, 0]);
        // The limits are 80 and -5 °C, 5 and 0.1 mW sent, and 1 and 0.01 mW received.
        set(2, 128, &[80, 0, 0xfb, 0]);
        set(2, 176, &[0xc3, 0x50, 0x03, 0xe8]);
        set(2, 192, &[0x27, 0x10, 0, 100]);
        let module = from_dump(&dump).unwrap();
        let ModuleLimits { celsius, rx_dbm, tx_dbm } = module.limits;
        assert_eq!(
            [celsius, rx_dbm, tx_dbm],
            [[-5.0, 80.0], [-20.0, 0.0], [-10.0, 6.99]].map(Some)
        );
        assert_eq!(
            (&*module.form, module.celsius, module.length_metres),
            ("OSFP", Some(45.5), None)
        );
        assert_eq!(module.firmware.as_deref(), Some("46.120"));
        let light = module.lanes.iter().map(|lane| (lane.rx_milliwatts, lane.tx_milliwatts));
        assert_eq!(light.collect::<Vec<_>>(), [(Some(0.5), Some(1.0)), (Some(0.0), Some(2.0))]);
    }
}
