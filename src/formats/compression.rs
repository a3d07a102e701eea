//! Tells a compressed file by its first bytes, so that it can be unpacked or refused by name.

use std::io::{self, BufRead, BufReader};

use flate2::bufread::MultiGzDecoder;
use strum::Display;

#[derive(Clone, Copy, Debug, Display, PartialEq)]
#[strum(serialize_all = "lowercase")]
pub enum Compression {
    Gzip,
    Xz,
    Zstd,
    Bzip2,
    Lz4,
    Lzma,
    Lzip,
    Lzop,
    Zip,
    #[strum(to_string = "7z")]
    SevenZip,
    Compress,
}

/// Each signature is the one that file(1) knows the format by.
const SIGNATURES: [(&[u8], Compression); 11] = [
    (b"\x1f\x8b", Compression::Gzip),
    (b"\xfd7zXZ\0", Compression::Xz),
    (b"\x28\xb5\x2f\xfd", Compression::Zstd),
    (b"BZh", Compression::Bzip2),
    (b"\x04\x22\x4d\x18", Compression::Lz4),
    (b"\x5d\0\0", Compression::Lzma),
    (b"LZIP", Compression::Lzip),
    (b"\x89LZO", Compression::Lzop),
    (b"PK\x03\x04", Compression::Zip),
    (b"7z\xbc\xaf\x27\x1c", Compression::SevenZip),
    (b"\x1f\x9d", Compression::Compress),
];

#[derive(Debug, thiserror::Error)]
#[error("it is compressed with {0}, which hcatop does not read here; unpack it first")]
pub struct Compressed(pub Compression);

impl Compression {
    pub fn of(start: &[u8]) -> Option<Self> {
        let known = SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature));
        known.map(|&(_, compression)| compression)
    }
}

/// Fails if a file that begins with `start` is compressed in any way.
pub fn expect_plain(start: &[u8]) -> Result<(), Compressed> {
    Compression::of(start).map_or(Ok(()), |compression| Err(Compressed(compression)))
}

/// Unpacks gzip, and refuses every other compression.
pub fn unzipped(mut input: impl BufRead + Send + 'static) -> io::Result<Box<dyn BufRead + Send>> {
    match Compression::of(input.fill_buf()?) {
        None => Ok(Box::new(input)),
        Some(Compression::Gzip) => Ok(Box::new(BufReader::new(MultiGzDecoder::new(input)))),
        Some(other) => Err(io::Error::other(Compressed(other))),
    }
}
