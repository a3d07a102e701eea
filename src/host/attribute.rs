//! Parses the text of sysfs attributes. Each parser gets trimmed, printable text.

use std::str::FromStr;

use crate::model::ids::Lid;
use crate::model::link::Coded;
use crate::model::pcie::PcieSpeed;
use crate::model::rate::{Bandwidth, Rate, Speed, Width};
use crate::model::reading::{Missing, Reading};
use crate::model::text::printable;

const QUOTED_CHARS: usize = 40;

pub fn parse<T>(bytes: &[u8], parser: impl FnOnce(&str) -> Option<T>) -> Reading<T> {
    match bytes.trim_ascii() {
        b"" => Err(Missing::Blank),
        // Old kernels put this text in a counter that the driver does not keep.
        b"N/A (no PMA)" => Err(Missing::Unsupported),
        bytes => {
            let text = printable(bytes);
            parser(&text)
                .ok_or_else(|| Missing::Malformed(text.chars().take(QUOTED_CHARS).collect()))
        }
    }
}

pub fn text(text: &str) -> Option<String> {
    Some(text.to_owned())
}

pub fn plain<T: FromStr>(text: &str) -> Option<T> {
    text.parse().ok()
}

/// Parses a decimal number, or a hexadecimal one such as `0x2f`.
pub fn number<T: TryFrom<u64>>(text: &str) -> Option<T> {
    let value = text.strip_prefix("0x").map_or(text.parse(), |hex| u64::from_str_radix(hex, 16));
    value.ok()?.try_into().ok()
}

pub fn lid(text: &str) -> Option<Lid> {
    number(text).map(Lid)
}

/// Parses a code and its name, such as `4: ACTIVE`.
pub fn coded(text: &str) -> Option<Coded> {
    let (code, name) = text.split_once(':')?;
    Some(Coded { code: code.parse().ok()?, name: name.trim().to_owned() })
}

/// Parses a port's rate, such as `100 Gb/sec (4X EDR)`.
pub fn rate(text: &str) -> Option<Rate> {
    let (gbps, lanes) = text.split_once(" Gb/sec")?;
    let gbps: f64 = gbps.parse().ok().filter(|gbps| (0.001..1e6).contains(gbps))?;
    let nominal = Bandwidth((gbps * 1000.0).round() as u32);
    let mut words = lanes.trim_matches([' ', '(', ')']).split_whitespace();
    let width = words.next().and_then(|word| word.strip_suffix('X')?.parse().ok()).map(Width);
    // Old kernels print no name for SDR, whose lanes run at 2.5 Gb/s.
    let is_sdr = width.is_some_and(|width| nominal.0 == 2500 * u32::from(width.0));
    let speed = words.next().and_then(plain).or(is_sdr.then_some(Speed::Sdr));
    Some(Rate { nominal, width, speed })
}

/// Parses a netdev's `speed`. An unknown speed is -1, which may be printed as an unsigned number.
pub fn netdev_speed(text: &str) -> Option<Bandwidth> {
    plain(text).filter(|mbps| ![0, u32::from(u16::MAX), u32::MAX].contains(mbps)).map(Bandwidth)
}

/// Parses a PCIe speed, such as `8.0 GT/s PCIe` or `8 GT/s`.
pub fn pcie_speed(text: &str) -> Option<PcieSpeed> {
    let gigatransfers: f64 = text.split_once(" GT/s")?.0.parse().ok()?;
    (1.0..1000.0).contains(&gigatransfers).then_some(PcieSpeed((gigatransfers * 10.0) as u16))
}

/// Returns the value on the line that starts with `key`, as in `uevent` and `aer_dev_*`.
pub fn keyed(bytes: &[u8], key: &str) -> Option<String> {
    let mut lines = bytes.split(|&byte| byte == b'\n');
    lines
        .find_map(|line| line.strip_prefix(key.as_bytes()))
        .map(|rest| printable(rest.trim_ascii()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_of_old_and_new_kernels() {
        for (text, mbps, lanes) in [
            ("100 Gb/sec (4X EDR)", 100_000, "4X EDR"),
            ("2.5 Gb/sec (1X SDR)", 2500, "1X SDR"),
            ("40 Gb/sec (4X FDR10)", 40_000, "4X FDR10"),
            ("10 Gb/sec (4X)", 10_000, "4X SDR"),
            ("8.5 Gb/sec (4X)", 8500, "4X"),
            ("1600 Gb/sec (4X GDR)", 1_600_000, "4X GDR"),
        ] {
            let rate = rate(text).unwrap();
            assert_eq!((rate.nominal.0, &*rate.lanes()), (mbps, lanes));
        }
        assert_eq!(["NaN Gb/sec", "0 GB/sec", "rate"].map(rate), [None, None, None]);
    }

    #[test]
    fn a_value_that_is_not_there_says_why() {
        let read = |bytes| parse(bytes, plain::<u64>);
        assert_eq!(read(b"N/A (no PMA)\n"), Err(Missing::Unsupported));
        assert_eq!(read(b"\n"), Err(Missing::Blank));
        assert_eq!(read(b"-1\x1b"), Err(Missing::Malformed(r"-1\x1b".into())));
    }
}
