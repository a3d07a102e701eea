//! Hints that something changed. They only trigger a read; sysfs itself announces no new value.

use std::path::{Path, PathBuf};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use rustix::net::netlink::{KOBJECT_UEVENT, SocketAddrNetlink};
use rustix::net::{RecvFlags, bind, recv};

use super::netlink;
use crate::model::text::printable;

const KERNEL_GROUP: u32 = 1;

#[derive(Debug, PartialEq)]
pub enum Uevent {
    /// Reported by name, since a replug may be over before the next scan.
    Removed(String),
    /// Some RDMA device, netdev or PCI function came, went or was renamed.
    Other,
}

/// Blocks for as long as the kernel can be listened to and `report` returns true.
pub fn listen_for_uevents(report: impl Fn(Uevent) -> bool) -> std::io::Result<()> {
    let socket = netlink::socket(KOBJECT_UEVENT)?;
    bind(&socket, &SocketAddrNetlink::new(0, KERNEL_GROUP))?;
    let mut message = [0; 4096];
    loop {
        let event = match recv(&socket, &mut message[..], RecvFlags::empty()) {
            Ok((length, _)) => uevent(&message[..length]),
            Err(rustix::io::Errno::NOBUFS | rustix::io::Errno::INTR) => Some(Uevent::Other),
            Err(error) => return Err(error.into()),
        };
        if event.is_some_and(|event| !report(event)) {
            return Ok(());
        }
    }
}

/// `ACTION@PATH`, then `KEY=VALUE` fields, each ended by a NUL.
fn uevent(message: &[u8]) -> Option<Uevent> {
    let mut fields = message.split(|&byte| byte == 0);
    let headline = printable(fields.next()?);
    let (action, path) = headline.split_once('@')?;
    match fields.find_map(|field| field.strip_prefix(b"SUBSYSTEM="))? {
        b"infiniband" if action == "remove" => {
            Some(Uevent::Removed(path.rsplit('/').next()?.into()))
        }
        // Container hosts make and remove virtual netdevs all day.
        b"net" if path.starts_with("/devices/virtual/") => None,
        b"infiniband" | b"net" | b"pci" => Some(Uevent::Other),
        _ => None,
    }
}

/// Watches ordinary directories for writes. Where inotify is used up, polling has to do.
pub struct DirWatcher(Option<RecommendedWatcher>);

impl DirWatcher {
    pub fn new(report: impl Fn(PathBuf) + Send + 'static) -> Self {
        let handler = move |event: notify::Result<notify::Event>| {
            event.into_iter().flat_map(|event| event.paths).for_each(&report);
        };
        // The default mask would report this program's own reads.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        Self(RecommendedWatcher::new(handler, config).ok())
    }

    /// A directory that does not exist yet can be tried again later.
    pub fn watch(&mut self, dir: &Path) {
        let _ = self.0.as_mut().map(|watcher| watcher.watch(dir, RecursiveMode::NonRecursive));
    }
}
