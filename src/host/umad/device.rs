//! Sends and receives management packets through an open umad device.
//!
//! The layouts are those of include/uapi/rdma/ib_user_mad.h. Every call goes through libc, where
//! a fabric simulator can stand in for the device. `issmN` is never opened: that would advertise
//! a subnet manager.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::time::Duration;

use super::place::{find, plane_with_qp0};
use crate::host::mad::{DIRECTED_ROUTE_CLASS, MAD_BYTES, Query};
use crate::host::tree::Dir;
use crate::host::wire::Wire;
use crate::model::ids::PortNumber;
use crate::model::reading::{Missing, Reading};

const TIMEOUT: Duration = Duration::from_millis(400);
const ENABLE_PKEY: libc::Ioctl = libc::_IO(0x1b, 3);
const REGISTER_AGENT: libc::Ioctl = libc::_IOWR::<[u32; 7]>(0x1b, 1);
/// The Q_Key of queue pair 1, which is the same on every port.
const QUEUE_KEY: u32 = 0x8001_0000;
const PERMISSIVE_LID: u16 = 0xffff;

struct Device {
    file: File,
    header_bytes: usize,
}

pub struct Umad {
    /// The first device has queue pair 0, and the last has queue pair 1. They are two devices only
    /// on a multi-plane port.
    devices: Vec<Device>,
    /// The agent of each class, which is registered when it is first needed.
    agents: HashMap<u8, u32>,
    /// The index of the device that sent last. Only one kind of query is in flight at a time.
    last_used: usize,
}

impl Device {
    #[expect(unsafe_code, reason = "an ioctl")]
    fn open(root: &Dir, device: &str, port: PortNumber) -> Reading<Self> {
        let path = format!("/dev/infiniband/{}", find(root, device, port)?);
        let file =
            File::options().read(true).write(true).open(&path).map_err(
                |error| match Missing::from(error) {
                    Missing::Denied => Missing::Because(format!(
                        "asking needs root, or read and write access to {path}"
                    )),
                    Missing::Unsupported => {
                        Missing::Because(format!("{path} is missing; a container must be given it"))
                    }
                    why => cannot_send(why),
                },
            )?;
        // The kernel logs a complaint about the shorter header, and ibsim knows no other.
        let is_real = file.metadata().is_ok();
        // SAFETY: this request takes no argument.
        let has_pkey = is_real && unsafe { libc::ioctl(file.as_raw_fd(), ENABLE_PKEY, 0) } == 0;
        Ok(Self { file, header_bytes: if has_pkey { 64 } else { 56 } })
    }

    #[expect(unsafe_code, reason = "an ioctl")]
    fn register(&self, queue_pair: u8, class: u8) -> io::Result<u32> {
        // The request holds the agent's id, an empty method mask, then the queue pair, the class
        // and its version.
        let mut request = [0u32; 7];
        request[5] = u32::from_ne_bytes([queue_pair, class, 1, 0]);
        // SAFETY: `request` has the size that the request number encodes, and outlives the call.
        match unsafe { libc::ioctl(self.file.as_raw_fd(), REGISTER_AGENT, request.as_mut_ptr()) } {
            0 => Ok(request[0]),
            _ => Err(io::Error::last_os_error()),
        }
    }

    #[expect(unsafe_code, reason = "rustix would bypass libc")]
    fn has_reply(&self) -> bool {
        let mut device =
            libc::pollfd { fd: self.file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: `device` is the one entry that the call is told of.
        unsafe { libc::poll(&mut device, 1, 2 * TIMEOUT.as_millis() as i32) == 1 }
    }
}

fn cannot_send(why: Missing) -> Missing {
    Missing::Because(format!("this port cannot send management packets ({why})"))
}

impl Umad {
    pub fn open(root: &Dir, device: &str, port: PortNumber) -> Reading<Self> {
        let devices = match plane_with_qp0(root, device, port) {
            None => vec![Device::open(root, device, port)?],
            // If the port's own device cannot be opened, only the counters cannot be read.
            Some((smi, plane)) => [Device::open(root, &smi, plane)?]
                .into_iter()
                .chain(Device::open(root, device, port))
                .collect(),
        };
        let agent = devices[0]
            .register(0, DIRECTED_ROUTE_CLASS)
            .map_err(|error| cannot_send(error.into()))?;
        Ok(Self { devices, agents: HashMap::from([(DIRECTED_ROUTE_CLASS, agent)]), last_used: 0 })
    }
}

impl Wire for Umad {
    fn send(&mut self, query: &Query) -> io::Result<()> {
        let uses_qp1 = query.lid().is_some();
        self.last_used = if uses_qp1 { self.devices.len() - 1 } else { 0 };
        let device = &self.devices[self.last_used];
        let agent = match self.agents.entry(query.class()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(device.register(1, query.class())?),
        };
        let mut packet = vec![0; device.header_bytes];
        packet[..4].copy_from_slice(&agent.to_ne_bytes());
        packet[8..12].copy_from_slice(&(TIMEOUT.as_millis() as u32).to_ne_bytes());
        if uses_qp1 {
            packet[20..28].copy_from_slice(&[1, QUEUE_KEY].map(u32::to_be_bytes).concat());
        }
        packet[28..30].copy_from_slice(&query.lid().unwrap_or(PERMISSIVE_LID).to_be_bytes());
        packet.extend(query.encode());
        (&device.file).write_all(&packet)
    }

    fn receive(&mut self) -> io::Result<Option<Vec<u8>>> {
        let device = &self.devices[self.last_used];
        if !device.has_reply() {
            return Ok(None);
        }
        let mut packet = vec![0; device.header_bytes + MAD_BYTES];
        let length = (&device.file).read(&mut packet)?;
        Ok(Some(packet.get(device.header_bytes..length).unwrap_or_default().to_vec()))
    }
}
