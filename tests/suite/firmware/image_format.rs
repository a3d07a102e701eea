//! Builds the smallest firmware image that the real mstflint accepts. It holds no code.
//!
//! This is the format that mstflint calls FS3, as its mlxfwops/lib/fs3_ops.cpp reads it.

const BOOT_CODE: usize = 0x38;
const CONTENTS: usize = 0x1000;
const IMAGE_INFO: usize = 0x2000;
const MANUFACTURING_INFO: usize = 0x3000;
const SECTION_BYTES: usize = 0x400;
const CONNECTX_4: u32 = 0x209;

fn big_endian(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

fn crc(bytes: &[u8]) -> u32 {
    let bits =
        bytes.iter().chain(&[0, 0]).flat_map(|byte| (0..8).rev().map(move |bit| byte >> bit & 1));
    let step =
        |crc: u16, bit| (crc << 1 | u16::from(bit)) ^ if crc >> 15 == 1 { 0x100b } else { 0 };
    (!bits.fold(0xffff, step)).into()
}

fn with_crc(words: [u32; 7]) -> Vec<u8> {
    let bytes = big_endian(&words);
    [bytes.clone(), big_endian(&[crc(&bytes)])].concat()
}

pub fn image(psid: &str, [chip, branch, build]: [u16; 3]) -> Vec<u8> {
    let mut image = vec![0; 0x4000];
    let fields = [
        (0, big_endian(&[0x4d54_4657, 0x8cdf_d000, 0xdead_9270, 0x4154_beef])),
        // This byte is the version of the format.
        (0x24, vec![3]),
        (BOOT_CODE, with_crc([0, 4, 0, 0, 0, 0, 0])),
        (IMAGE_INFO + 4, [chip, 0, branch, build].map(u16::to_be_bytes).concat()),
        (IMAGE_INFO + 0x24, psid.into()),
        (IMAGE_INFO + 0x118, big_endian(&[CONNECTX_4])),
        (MANUFACTURING_INFO, psid.into()),
        (MANUFACTURING_INFO + 0x1c, vec![1]),
    ];
    for (offset, bytes) in fields {
        image[offset..][..bytes.len()].copy_from_slice(&bytes);
    }
    let entry = |kind: u32, offset: usize| {
        let checksum = crc(&image[offset..][..SECTION_BYTES]);
        with_crc([kind << 24 | SECTION_BYTES as u32, 0, 0, 0, 0, 1 << 31 | offset as u32, checksum])
    };
    let header = with_crc([0x4954_4f43, 0x0408_1516, 0x2342_cafa, 0xbaca_fe00, 0, 0, 0]);
    let contents =
        [header, entry(0x10, IMAGE_INFO), entry(0xe0, MANUFACTURING_INFO), vec![0xff; 32]];
    image[CONTENTS..][..4 * 32].copy_from_slice(&contents.concat());
    image
}
