//! A netlink socket that asks the kernel and reads its replies.

use std::cell::OnceCell;
use std::io;
use std::os::fd::OwnedFd;

use rustix::buffer::spare_capacity;
use rustix::net::{self, AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType};

use super::message::{self, Attributes, Payload, generic_attributes};
use crate::model::reading::{Missing, Reading};

/// The most that the kernel puts in one datagram of a dump.
const DATAGRAM_BYTES: usize = 32 << 10;

// These numbers are those of include/uapi/linux/genetlink.h.
const CONTROLLER: u16 = 0x10;
const GET_FAMILY: u8 = 3;
const FAMILY_ID: u16 = 1;
const FAMILY_NAME: u16 = 2;

pub fn socket(protocol: Option<Protocol>) -> io::Result<OwnedFd> {
    let (family, flags) = (AddressFamily::NETLINK, SocketFlags::CLOEXEC);
    Ok(net::socket_with(family, SocketType::RAW, flags, protocol)?)
}

pub struct Netlink(OwnedFd);

impl Netlink {
    pub fn open(protocol: Protocol) -> io::Result<Self> {
        socket(Some(protocol)).map(Self)
    }

    pub fn routing() -> io::Result<Self> {
        socket(None).map(Self)
    }

    /// The kernel does the work inside this call, so it blocks for as long as the driver does.
    /// Returns all the messages of the reply, an error message too.
    pub fn ask(&self, (kind, flags): (u16, u16), payload: Payload) -> io::Result<Vec<u8>> {
        net::send(&self.0, &payload.into_request(kind, flags), SendFlags::empty())?;
        let mut reply = Vec::new();
        loop {
            let start = reply.len();
            reply.reserve(DATAGRAM_BYTES);
            net::recv(&self.0, spare_capacity(&mut reply), RecvFlags::empty())?;
            if message::replies(&reply[start..], |_| {}) != Ok(true) {
                return Ok(reply);
            }
        }
    }
}

/// A family of generic netlink, such as ethtool. It connects when it is first asked.
pub struct Family {
    name: &'static str,
    /// The socket, and the number that the family has on this host.
    connection: OnceCell<Reading<(Netlink, u16)>>,
}

impl Family {
    pub fn named(name: &'static str) -> Self {
        Self { name, connection: OnceCell::new() }
    }

    pub fn ask(&self, command: u8, attributes: Payload) -> Reading<Vec<u8>> {
        self.send(command, 0, attributes)
    }

    /// Sends a command that is answered with one message for each object.
    pub fn list(&self, command: u8, attributes: Payload) -> Reading<Vec<u8>> {
        self.send(command, libc::NLM_F_DUMP as u16, attributes)
    }

    fn send(&self, command: u8, flags: u16, attributes: Payload) -> Reading<Vec<u8>> {
        let connection = self.connection.get_or_init(|| self.connect());
        let (socket, family) = connection.as_ref().map_err(Missing::clone)?;
        Ok(socket.ask((*family, flags), request(command, attributes))?)
    }

    fn connect(&self) -> Reading<(Netlink, u16)> {
        let socket = Netlink::open(net::netlink::GENERIC)?;
        let name = Payload::default().with(FAMILY_NAME, format!("{}\0", self.name).as_bytes());
        let reply = generic_attributes(&socket.ask((CONTROLLER, 0), request(GET_FAMILY, name))?)?;
        let number = Attributes(&reply).fixed(FAMILY_ID).ok_or(Missing::Unsupported)?;
        Ok((socket, u16::from_ne_bytes(number)))
    }
}

/// Generic netlink's own header is the command, a version and padding.
fn request(command: u8, attributes: Payload) -> Payload {
    Payload([&[command, 1, 0, 0][..], &attributes.0].concat())
}
