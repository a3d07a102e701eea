//! A machine, its adapters and their ports.

use std::path::{Path, PathBuf};

use crate::host::adapter_dirs::AdapterDirs;
use crate::host::root::{Root, RootError};
use crate::host::{adapter, node, pci};
use crate::model::adapter::Identity;
use crate::model::ids::PciAddress;
use crate::model::link;
use crate::model::reading::Missing;
use crate::probe::link::reader::{Depth, LinkReader};

/// Why a question could not be answered.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The path given to [`Node::open`] holds no node.
    #[error("cannot open {}: {reason}", path.display())]
    #[non_exhaustive]
    Root {
        /// The path as it was given.
        path: PathBuf,
        /// The reason, for a person to read.
        reason: String,
    },
    /// Nothing has this name or address.
    #[error("there is no device {0}")]
    NoSuchDevice(String),
    /// The device is listed, but has no port that can be read.
    #[error("cannot read {device}: {reason}")]
    #[non_exhaustive]
    Unreadable {
        /// The device's name.
        device: String,
        /// The reason, for a person to read.
        reason: String,
    },
    /// No thread could be started to read on.
    #[error("cannot start a thread; check `ulimit -u`")]
    NoThread,
}

/// What an adapter is. An attribute that is absent or unreadable is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AdapterInfo {
    /// The RDMA device's name: `mlx5_0`.
    pub name: String,
    /// The firmware version: `16.27.1016`.
    pub fw_ver: Option<String>,
    /// The chip: `MT4119`.
    pub hca_type: Option<String>,
    /// The hardware revision: `0x0`.
    pub hw_rev: Option<String>,
    /// On Mellanox cards, the PSID: `MT_0000000010`.
    pub board_id: Option<String>,
    /// The node GUID.
    pub node_guid: Option<u64>,
    /// The system image GUID.
    pub sys_image_guid: Option<u64>,
    /// The node description, with control characters spelled out.
    pub node_desc: Option<String>,
    /// The card's short name: `ConnectX-5`.
    pub short_name: Option<String>,
    /// The PCI address: `0000:3b:00.0`.
    pub pci_address: Option<String>,
}

/// A port's logical state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PortState {
    /// There is no link.
    Down,
    /// The link is up, and no subnet manager has configured it.
    Init,
    /// The subnet manager has begun to configure the port.
    Armed,
    /// The port carries traffic.
    Active,
    /// Any other state.
    Other,
}

/// A port at the moment that it was read. What is absent or unreadable is `None`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PortInfo {
    /// The port's number. An adapter's ports count from 1, and a switch has port 0.
    pub number: u32,
    /// The logical state.
    pub state: Option<PortState>,
    /// The physical state as the kernel spells it: `LinkUp`, `Polling`.
    pub phys_state: Option<String>,
    /// The link layer, which is `InfiniBand` or `Ethernet`.
    pub link_layer: Option<String>,
    /// The link's rate, or `None` while the link is down. On Ethernet it is the netdev's speed.
    pub rate_gbps: Option<f64>,
    /// The base LID, if the link is up and has been assigned one.
    pub lid: Option<u32>,
    /// The subnet manager's LID, if the link is up and has been given one.
    pub sm_lid: Option<u32>,
    /// The port's netdevs. The one that carries the port's own link comes first.
    pub netdevs: Vec<String>,
}

/// A machine's adapters. Every call reads afresh.
///
/// [`counters`](Self::counters) and [`check`](Self::check) read on threads of their own, and return
/// even if an adapter is stuck; a thread that is stuck with it stays until the driver answers. The
/// others read on the calling thread.
#[derive(Clone)]
pub struct Node(pub(super) Root);

impl Node {
    /// Opens the running machine.
    pub fn host() -> Self {
        Self(Root::host())
    }

    /// Opens a directory that holds `sys/`, or a `.tar`, `.tar.gz` or `.tar.xz` with one at any
    /// depth. Links never lead out of it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let failed = |why: RootError| Error::Root { path: path.into(), reason: why.to_string() };
        Root::open(path).map(Self).map_err(failed)
    }

    /// Opens the simulated node of `hcatop --demo`.
    pub fn demo() -> Self {
        Self(crate::demo::root(Default::default(), None))
    }

    /// Returns the RDMA devices' names in natural order (`mlx5_2` before `mlx5_10`). The list is
    /// empty if there are none.
    pub fn device_names(&self) -> Vec<String> {
        node::list(&self.0)
            .unwrap_or_default()
            .into_iter()
            .map(|listed| listed.entry.name)
            .collect()
    }

    /// An adapter's identity. This makes no call to its driver.
    pub fn adapter(&self, name: &str) -> Result<AdapterInfo, Error> {
        let (_, identity) = self.identify(name)?;
        Ok(AdapterInfo {
            name: name.to_owned(),
            pci_address: identity.pci_address().map(|address| address.to_string()),
            fw_ver: identity.fw_ver.ok(),
            hca_type: identity.hca_type.ok(),
            hw_rev: identity.hw_rev.ok(),
            board_id: identity.board_id.ok(),
            node_guid: identity.node_guid.ok().map(|guid| guid.0),
            sys_image_guid: identity.sys_image_guid.ok().map(|guid| guid.0),
            node_desc: identity.node_desc.ok(),
            short_name: identity.model,
        })
    }

    /// An adapter's ports, in order. This asks its firmware, and blocks for as long as that does.
    pub fn ports(&self, name: &str) -> Result<Vec<PortInfo>, Error> {
        let (dirs, identity) = self.identify(name)?;
        let ports = identity.ports.into_iter().map(|info| {
            let mut reader = LinkReader::new(dirs.port(info.number));
            reader.follow_netdev(&dirs, &info);
            let depth = Depth { addresses: true, netdev: true, thorough: true };
            reader.read(&info, None, depth);
            let link = reader.last;
            let [lid, sm_lid] = [&link.lid, &link.sm_lid]
                .map(|lid| lid.clone().ok().filter(|lid| link.is_up() && lid.is_assigned()));
            PortInfo {
                number: info.number,
                state: link.state().map(|state| match state {
                    link::PortState::Down => PortState::Down,
                    link::PortState::Init => PortState::Init,
                    link::PortState::Armed => PortState::Armed,
                    link::PortState::Active => PortState::Active,
                    link::PortState::Other => PortState::Other,
                }),
                rate_gbps: link.true_rate(info.is_ethernet()).ok().map(|rate| rate.nominal.gbps()),
                lid: lid.map(|lid| lid.0),
                sm_lid: sm_lid.map(|lid| lid.0),
                phys_state: link.phys_state.ok().map(|state| state.name),
                link_layer: info.link_layer.ok().map(|layer| layer.to_string()),
                netdevs: info.netdevs,
            }
        });
        Ok(ports.collect())
    }

    /// The model as `lspci -nn` words it, of a device given by name or by PCI address. An address
    /// needs no RDMA device. The model is `None` if the device has no PCI identity.
    pub fn model(&self, device: &str) -> Result<Option<String>, Error> {
        Ok(self
            .function(device)?
            .and_then(|function| Some(pci::identity(&function).product.ok()?.to_string())))
    }

    /// An adapter's netdevs, in natural order.
    pub fn netdevs(&self, name: &str) -> Result<Vec<String>, Error> {
        Ok(self.identify(name)?.1.netdevs)
    }

    pub(super) fn function(&self, device: &str) -> Result<Option<pci::Function>, Error> {
        let Some(address) = PciAddress::parse(device) else { return Ok(self.locate(device)?.pci) };
        let dir = self.0.dir.join(format!("sys/bus/pci/devices/{address}"));
        let of_adapter = || {
            let mut functions =
                self.device_names().into_iter().filter_map(|name| self.locate(&name).ok()?.pci);
            functions.find(|(found, _)| *found == address)
        };
        let function = dir.list().ok().map(|_| (address, dir.real())).or_else(of_adapter);
        function.map(Some).ok_or_else(|| Error::NoSuchDevice(device.to_owned()))
    }

    fn locate(&self, name: &str) -> Result<AdapterDirs, Error> {
        let listed = node::list(&self.0)
            .unwrap_or_default()
            .into_iter()
            .find(|listed| listed.entry.name == name);
        let listed = listed.ok_or_else(|| Error::NoSuchDevice(name.to_owned()))?;
        Ok(AdapterDirs::locate(listed.dir()))
    }

    pub(super) fn identify(&self, name: &str) -> Result<(AdapterDirs, Identity), Error> {
        let dirs = self.locate(name)?;
        let unreadable =
            |why: Missing| Error::Unreadable { device: name.into(), reason: why.to_string() };
        let identity = adapter::identity(&dirs).map_err(unreadable)?;
        Ok((dirs, identity))
    }
}
