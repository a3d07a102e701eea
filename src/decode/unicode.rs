//! Text as Windows programs save it: after a byte order mark, and often as UTF-16.
//!
//! The crates that read this bring the tables of every other encoding, some 170 kB.

use std::io::{self, BufRead, BufReader, Read};

pub const UTF_8_MARK: &[u8] = b"\xef\xbb\xbf";
const UNITS_AT_A_TIME: u64 = 4096;

/// What cannot be decoded becomes U+FFFD.
pub fn text(bytes: &[u8]) -> String {
    let mut utf8 = Vec::new();
    // A read of memory cannot fail.
    let _ = as_utf8(bytes).and_then(|mut input| input.read_to_end(&mut utf8));
    String::from_utf8(utf8)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// Without the mark. Input that has none passes unchanged.
pub fn as_utf8<'a>(mut input: impl BufRead + 'a) -> io::Result<Box<dyn BufRead + 'a>> {
    // A pipe may give the mark in pieces.
    let mut start = Vec::new();
    input.by_ref().take(UTF_8_MARK.len() as u64).read_to_end(&mut start)?;
    let (mark, unit): (_, Option<Unit>) = match start[..] {
        [0xff, 0xfe, ..] => (2, Some(u16::from_le_bytes)),
        [0xfe, 0xff, ..] => (2, Some(u16::from_be_bytes)),
        _ if start == UTF_8_MARK => (start.len(), None),
        _ => (0, None),
    };
    let input = Box::new(io::Cursor::new(start.split_off(mark)).chain(input));
    Ok(match unit {
        Some(unit) => Box::new(BufReader::new(Utf16 { input, unit, ready: Default::default() })),
        None => input,
    })
}

type Unit = fn([u8; 2]) -> u16;

struct Utf16<'a> {
    input: Box<dyn BufRead + 'a>,
    unit: Unit,
    ready: io::Cursor<String>,
}

impl Utf16<'_> {
    fn decode_more(&mut self) -> io::Result<String> {
        let mut bytes = Vec::new();
        self.input.by_ref().take(2 * UNITS_AT_A_TIME).read_to_end(&mut bytes)?;
        // RFC 2781, section 2.2: these units are the first half of a character.
        let is_half = |last: &[u8; 2]| (0xd800..0xdc00).contains(&(self.unit)(*last));
        if bytes.last_chunk().is_some_and(is_half) {
            self.input.by_ref().take(2).read_to_end(&mut bytes)?;
        }
        let (pairs, rest) = bytes.as_chunks();
        let units = pairs.iter().map(|pair| (self.unit)(*pair));
        let cut_short = rest.first().map(|_| char::REPLACEMENT_CHARACTER);
        let letters = char::decode_utf16(units).map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER));
        Ok(letters.chain(cut_short).collect())
    }
}

impl Read for Utf16<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.fill_buf()?.is_empty() {
            self.ready = io::Cursor::new(self.decode_more()?);
        }
        self.ready.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_examples_of_rfc_2781_are_read() {
        assert_eq!(text(b"\xfe\xff\xd8\x08\xdf\x45\x00\x3d\x00\x52\x00\x61"), "\u{12345}=Ra");
        assert_eq!(text(b"\xff\xfe\x08\xd8\x45\xdf\x3d\x00\x52\x00\x61\x00"), "\u{12345}=Ra");
    }

    #[test]
    fn a_character_may_lie_across_two_reads() {
        let long = format!("a{}", "\u{12345}".repeat(UNITS_AT_A_TIME as usize));
        let bytes = [0xfeff].into_iter().chain(long.encode_utf16()).flat_map(u16::to_le_bytes);
        let bytes = Vec::from_iter(bytes);
        let trickle = BufReader::with_capacity(1, &*bytes);
        assert_eq!(io::read_to_string(as_utf8(trickle).unwrap()).unwrap(), long);
    }

    #[test]
    fn damage_is_marked_and_the_rest_is_kept() {
        assert_eq!(text(b"\xff\xfe\x08\xd8a\0b"), "\u{fffd}a\u{fffd}");
        assert_eq!(text(b"\xef\xbb\xbfcaf\xe9!"), "caf\u{fffd}!");
        assert_eq!([text(b""), text(b"a")], ["", "a"]);
    }
}
