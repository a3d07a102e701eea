//! Asks the node at the far end of a cable who it is, through `/dev/infiniband/umadN`.
//!
//! The layouts are those of include/uapi/rdma/ib_user_mad.h. Every call goes through libc, where
//! a fabric simulator can stand in for the device. `issmN` is never opened: that would advertise
//! a subnet manager.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;

use super::tree::Dir;
use crate::decode::attribute::plain;
use crate::decode::mad::{self, Attribute, DIRECTED_ROUTE_CLASS, Data, Query};
use crate::model::cable::{Neighbor, RemotePort};
use crate::model::ids::PortNumber;
use crate::model::reading::{Missing, Reading};
use crate::model::text::padded_field;

const TIMEOUT_MS: u32 = 400;
const ENABLE_PKEY: libc::Ioctl = libc::_IO(0x1b, 3);
const REGISTER_AGENT: libc::Ioctl = libc::_IOWR::<[u32; 7]>(0x1b, 1);

pub fn neighbor(root: &Dir, device: &str, port: PortNumber) -> Reading<Neighbor> {
    let path = format!("/dev/infiniband/{}", find(root, device, port)?);
    let mut agent = Agent::register(&path).map_err(|error| {
        Missing::Because(match Missing::from(error) {
            Missing::Denied => format!("asking needs root, or read and write access to {path}"),
            Missing::Unsupported => format!("{path} is missing; a container must be given it"),
            why => format!("this port cannot send management packets ({why})"),
        })
    })?;
    let through = Some(u8::try_from(port).map_err(|_| Missing::Unsupported)?);
    let (guid, far_port) = mad::node_and_port(&agent.ask(Attribute::NodeInfo, through)?);
    let name = agent.ask(Attribute::NodeDescription, through).ok();
    let ends = [(port, None), (far_port, through)]
        .map(|(port, through)| agent.ask(Attribute::PortInfo(port), through).ok());
    Ok(Neighbor {
        name: name.and_then(|name| padded_field(&name)),
        port: RemotePort::Number(far_port),
        guid: Some(guid),
        ends: ends[0].zip(ends[1]).map(|(near, far)| [&near, &far].map(mad::abilities)),
    })
}

fn find(root: &Dir, device: &str, port: PortNumber) -> Reading<String> {
    let class = root.join("sys/class/infiniband_mad");
    let entries = class.list().map_err(|_| {
        Missing::Because("the ib_umad module is not loaded: modprobe ib_umad".to_owned())
    })?;
    let is_ours = |name: &String| {
        let dir = class.join(name);
        name.starts_with("umad")
            && dir.text("ibdev").as_deref() == Ok(device)
            && dir.read("port", plain) == Ok(port)
    };
    let found = entries.into_iter().map(|entry| entry.name).find(is_ours);
    found.ok_or_else(|| {
        Missing::Because("this port has no umad device; is ib_umad loaded?".to_owned())
    })
}

struct Agent {
    file: File,
    id: u32,
    header_bytes: usize,
    transaction: u32,
}

impl Agent {
    #[expect(unsafe_code, reason = "ioctls")]
    fn register(path: &str) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        // The kernel logs a complaint about the shorter header, and ibsim knows no other.
        let is_real = file.metadata().is_ok();
        // SAFETY: this request takes no argument.
        let has_pkey = is_real && unsafe { libc::ioctl(file.as_raw_fd(), ENABLE_PKEY, 0) } == 0;
        // The agent's id, an empty method mask, then queue pair 0, the class and its version.
        let mut request = [0u32; 7];
        request[5] = u32::from_ne_bytes([0, DIRECTED_ROUTE_CLASS, 1, 0]);
        // SAFETY: `request` has the size that the request number encodes, and outlives the call.
        if unsafe { libc::ioctl(file.as_raw_fd(), REGISTER_AGENT, request.as_mut_ptr()) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Self {
            file,
            id: request[0],
            header_bytes: if has_pkey { 64 } else { 56 },
            transaction: 0,
        })
    }

    #[expect(unsafe_code, reason = "rustix would bypass libc")]
    fn has_reply(&self) -> bool {
        let mut device =
            libc::pollfd { fd: self.file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: `device` is the one entry that the call is told of.
        unsafe { libc::poll(&mut device, 1, 2 * TIMEOUT_MS as i32) == 1 }
    }

    /// Asks once. A switch with a management key stays silent and raises a trap at every try.
    fn ask(&mut self, attribute: Attribute, through: Option<u8>) -> Reading<Data> {
        self.transaction += 1;
        let query = Query { attribute, through, transaction: self.transaction };
        let mut packet = vec![0; self.header_bytes];
        packet[..4].copy_from_slice(&self.id.to_ne_bytes());
        packet[8..12].copy_from_slice(&TIMEOUT_MS.to_ne_bytes());
        // The permissive LID.
        packet[28..30].fill(0xff);
        packet.extend(query.encode());
        self.file.write_all(&packet)?;
        // The kernel answers a timeout too, by returning the query.
        let length = if self.has_reply() { self.file.read(&mut packet)? } else { 0 };
        let reply = packet.get(self.header_bytes..length).unwrap_or_default();
        query.answer(reply).ok_or_else(|| {
            Missing::Because("the far end did not answer; it may want a management key".to_owned())
        })
    }
}
