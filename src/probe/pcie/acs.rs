//! Reads a bridge's access control services (ACS) from PCIe extended configuration space.

const FIRST_CAPABILITY: usize = 0x100;
const ACS: u32 = 0x0d;
/// The bits for request redirect, completion redirect and egress control, which
/// drivers/pci/p2pdma.c tests.
const REDIRECTS: u32 = 0x04 | 0x08 | 0x20;
/// The search stops after this many capabilities, so that it ends even if the list forms a loop.
const MAX_CAPABILITIES: usize = 480;

/// Whether a bridge sends peer-to-peer traffic up to the root complex. `word` reads four bytes.
pub fn redirects(word: impl Fn(usize) -> Option<u32>) -> Option<bool> {
    let mut offset = FIRST_CAPABILITY;
    for _ in 0..MAX_CAPABILITIES {
        let header = word(offset).filter(|&header| header != u32::MAX)?;
        if header & 0xffff == ACS {
            // The control register is the upper half of the word after the header.
            return Some(word(offset + 4)? >> 16 & REDIRECTS != 0);
        }
        offset = (header >> 20) as usize & !3;
        if offset < FIRST_CAPABILITY {
            return Some(false);
        }
    }
    None
}
