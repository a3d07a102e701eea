//! Netlink messages and their attributes, for any protocol.

use std::io;

use netlink_packet_core::{NLM_F_MULTIPART, NLM_F_REQUEST, NetlinkBuffer, NlaBuffer, NlasIterator};

use crate::model::reading::Reading;
use crate::model::text::padded_field;

const HEADER_BYTES: usize = 16;

#[derive(Clone, Default)]
pub struct Payload(pub Vec<u8>);

impl Payload {
    pub fn with(mut self, kind: u16, value: &[u8]) -> Self {
        self.0.extend((4 + value.len() as u16).to_ne_bytes());
        self.0.extend(kind.to_ne_bytes());
        self.0.extend(value);
        self.0.resize(self.0.len().next_multiple_of(4), 0);
        self
    }

    pub fn with_u32(self, kind: u16, value: u32) -> Self {
        self.with(kind, &value.to_ne_bytes())
    }

    pub fn into_request(self, kind: u16, flags: u16) -> Vec<u8> {
        self.into_message(kind, flags | NLM_F_REQUEST)
    }

    pub fn into_message(self, kind: u16, flags: u16) -> Vec<u8> {
        let length = (HEADER_BYTES + self.0.len()) as u32;
        [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8], &self.0]
            .concat()
    }
}

/// Hands each payload in a datagram to `on_payload`. Returns whether more datagrams follow, or the
/// kernel's errno.
pub fn replies(mut datagram: &[u8], mut on_payload: impl FnMut(&[u8])) -> Result<bool, i32> {
    while !datagram.is_empty() {
        let message = NetlinkBuffer::new(datagram).map_err(|_| libc::EBADMSG)?;
        if let libc::NLMSG_ERROR | libc::NLMSG_DONE = i32::from(message.message_type()) {
            return match message.payload().first_chunk().map(|code| i32::from_ne_bytes(*code)) {
                Some(0) | None => Ok(false),
                Some(code) => Err(code.saturating_abs()),
            };
        }
        on_payload(message.payload());
        if message.flags() & NLM_F_MULTIPART == 0 {
            return Ok(false);
        }
        let next = (message.length() as usize).next_multiple_of(4);
        datagram = datagram.get(next..).unwrap_or_default();
    }
    Ok(true)
}

/// Hands each payload of a whole reply to `on_payload`.
pub fn each_payload(reply: &[u8], on_payload: impl FnMut(&[u8])) -> Reading<()> {
    replies(reply, on_payload).map(drop).map_err(|errno| io::Error::from_raw_os_error(errno).into())
}

/// The attributes of a generic netlink reply, which follow a header of its own.
pub fn generic_attributes(reply: &[u8]) -> Reading<Vec<u8>> {
    let mut attributes = Vec::new();
    each_payload(reply, |payload| attributes = payload.get(4..).unwrap_or_default().to_vec())?;
    Ok(attributes)
}

/// A sequence of attributes. A malformed sequence counts as empty.
#[derive(Clone, Copy, Default)]
pub struct Attributes<'a>(pub &'a [u8]);

impl<'a> Attributes<'a> {
    fn all(self) -> impl Iterator<Item = NlaBuffer<'a>> {
        NlasIterator::new(self.0).into_iter().flatten()
    }

    pub fn bytes(self, kind: u16) -> Option<&'a [u8]> {
        self.all()
            .find(|attribute| attribute.kind_bare() == kind)
            .map(|attribute| attribute.value())
    }

    pub fn fixed<const N: usize>(self, kind: u16) -> Option<[u8; N]> {
        self.bytes(kind)?.try_into().ok()
    }

    pub fn u8(self, kind: u16) -> Option<u8> {
        self.fixed(kind).map(u8::from_ne_bytes)
    }

    pub fn u32(self, kind: u16) -> Option<u32> {
        self.fixed(kind).map(u32::from_ne_bytes)
    }

    pub fn u64(self, kind: u16) -> Option<u64> {
        self.fixed(kind).map(u64::from_ne_bytes)
    }

    pub fn text(self, kind: u16) -> Option<String> {
        padded_field(self.bytes(kind)?)
    }

    /// Returns the attributes that are nested in each attribute of this kind.
    pub fn nests(self, kind: u16) -> impl Iterator<Item = Self> {
        self.all()
            .filter(move |attribute| attribute.kind_bare() == kind)
            .map(|attribute| Self(attribute.value()))
    }

    /// The entries nested in the attribute `kind`.
    pub fn table(self, kind: u16) -> impl Iterator<Item = Self> {
        Self(self.bytes(kind).unwrap_or_default()).all().map(|entry| Self(entry.value()))
    }
}
