//! PCI vital product data (PCI Local Bus 3.0, appendix I).
//!
//! Each resource is a tag byte and a little-endian length. The name comes first, then the
//! read-only fields: two letters, a length byte and the text.

use crate::model::adapter::Vpd;
use crate::model::reading::{Missing, Reading};
use crate::model::text::padded_field;

const NAME: u8 = 0x82;
const READ_ONLY: u8 = 0x90;
const END: u8 = 0x78;
const MANAGEMENT_MARK: &str = "SMDL=SW_MNG";

/// `fetch(offset, length)` may return fewer bytes. The card answers slowly, so this asks for no
/// more than it needs, and never for the kilobytes of writable area that follow.
pub fn decode(mut fetch: impl FnMut(usize, usize) -> Reading<Vec<u8>>) -> Reading<Vpd> {
    let mut offset = 0;
    let mut resource = |wanted: u8| match fetch(offset, 3)?[..] {
        [tag, low, high] if tag == wanted => {
            let length = usize::from(u16::from_le_bytes([low, high]));
            offset += 3 + length;
            fetch(offset - length, length).map(|bytes| (bytes, length))
        }
        [] => Err(Missing::Blank),
        _ => Err(Missing::Because("not valid VPD".to_owned())),
    };
    let (name, length) = resource(NAME)?;
    let product_name = name.get(..length).and_then(padded_field);
    let mut vpd = Vpd { product_name, ..Vpd::default() };
    let (fields, _) = resource(READ_ONLY).unwrap_or_default();
    let mut rest = &fields[..];
    while let [a, b, length, tail @ ..] = rest
        && let Some((value, tail)) = tail.split_at_checked(usize::from(*length))
    {
        let value = padded_field(value);
        match &[*a, *b] {
            b"PN" => vpd.part_number = value,
            b"SN" => vpd.serial_number = value,
            b"EC" => vpd.revision = value,
            _ => vpd.switch_management |= value.is_some_and(|text| text.contains(MANAGEMENT_MARK)),
        }
        rest = tail;
    }
    Ok(vpd)
}

pub fn from_bytes(bytes: &[u8]) -> Reading<Vpd> {
    decode(|offset, length| Ok(bytes.iter().skip(offset).take(length).copied().collect()))
}

/// Encodes VPD, for the demo and for redacted captures.
pub fn encode(vpd: &Vpd) -> Vec<u8> {
    let resource =
        |tag: u8, data: &[u8]| [&[tag][..], &(data.len() as u16).to_le_bytes(), data].concat();
    let mark = vpd.switch_management.then(|| MANAGEMENT_MARK.to_owned());
    let fields = [
        ("PN", &vpd.part_number),
        ("SN", &vpd.serial_number),
        ("EC", &vpd.revision),
        ("VA", &mark),
    ];
    let field = |(key, text): (&str, &Option<String>)| {
        let text = text.as_ref()?.as_bytes();
        Some([key.as_bytes(), &[text.len().try_into().ok()?], text].concat())
    };
    let fields: Vec<_> = fields.into_iter().filter_map(field).flatten().collect();
    let name = vpd.product_name.as_deref().unwrap_or_default();
    [resource(NAME, name.as_bytes()), resource(READ_ONLY, &fields), vec![END]].concat()
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub const SAMPLE: &[u8] =
        b"\x82\x04\x00Card\x90\x21\x00PN\x04X1  SN\x03S42VA\x11MLX:SMDL=SW_MNG:1\x78";

    #[test]
    fn fields_and_the_management_mark() {
        let vpd = from_bytes(SAMPLE).unwrap();
        assert_eq!(vpd.product_name.unwrap(), "Card");
        assert_eq!(
            (vpd.part_number.unwrap(), vpd.serial_number.unwrap()),
            ("X1".into(), "S42".into())
        );
        assert!(vpd.switch_management);
    }

    #[test]
    fn a_cut_field_is_unknown_rather_than_short() {
        assert_eq!(from_bytes(&SAMPLE[..22]).unwrap().serial_number, None);
    }
}
