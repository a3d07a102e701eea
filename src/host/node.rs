//! The node as a whole: which RDMA devices it has, and why it has none.

use std::path::PathBuf;
use std::sync::OnceLock;

use super::root::Root;
use super::tree::{Dir, Entry};
use crate::model::ids::PciAddress;
use crate::model::kernel::SPARK_HOTPLUG_DEVICE;
use crate::model::reading::{Missing, Reading};
use crate::model::scan::Absence;

/// An entry of `sys/class/infiniband`. Creating one reads nothing from the device.
#[derive(Clone)]
pub struct ListedDevice {
    pub entry: Entry,
    class: Dir,
    /// The entry's target, or `None` if the entry is a plain directory, as in a copied tree.
    link: Option<PathBuf>,
    dir: OnceLock<Dir>,
}

impl PartialEq for ListedDevice {
    fn eq(&self, other: &Self) -> bool {
        (&self.entry, &self.link) == (&other.entry, &other.link)
    }
}

impl ListedDevice {
    pub fn dir(&self) -> Dir {
        self.dir.get_or_init(|| self.class.join(&self.entry.raw)).clone()
    }

    /// Returns the path of the hardware that the device sits on. A rename or a replug leaves it the
    /// same.
    pub fn parent(&self) -> Option<PathBuf> {
        let parent = self.link.as_deref()?.parent()?.parent()?;
        self.linked_address().map(|_| parent.to_owned())
    }

    fn linked_address(&self) -> Option<PciAddress> {
        self.link.as_ref()?.iter().rev().find_map(|name| PciAddress::parse(name.to_str()?))
    }

    pub fn pci_address(&self) -> Option<PciAddress> {
        self.linked_address()
            .or_else(|| Some(super::pci::function_of(&self.dir().real().join("device").real())?.0))
    }
}

/// Returns the id that differs from one boot to the next. If a host's `/sys` is mounted elsewhere,
/// the running kernel's id is used.
pub fn boot_id(root: &Root) -> Option<String> {
    const PATH: &str = "proc/sys/kernel/random/boot_id";
    root.dir.text(PATH).ok().or_else(|| root.dir.is_sysfs().then(|| Dir::host().text(PATH).ok())?)
}

/// Lists the RDMA devices in natural order. A node without `sys/class/infiniband` has none.
pub fn list(root: &Root) -> Reading<Vec<ListedDevice>> {
    let class = root.class();
    let entries = match class.list() {
        Err(Missing::Unsupported) => Vec::new(),
        entries => entries?,
    };
    // A link that cannot be read was removed or renamed a moment ago.
    let listed = |entry: Entry| {
        Some(ListedDevice {
            link: if entry.is_link { Some(class.link(&entry.raw)?) } else { None },
            entry,
            class: class.clone(),
            dir: OnceLock::new(),
        })
    };
    Ok(entries.into_iter().filter_map(listed).collect())
}

pub fn is_container(root: &Root) -> bool {
    let marks =
        [".dockerenv", "run/.containerenv", "run/systemd/container", ".singularity.d/labels.json"];
    root.is_host
        && (marks.iter().any(|mark| root.dir.bytes(mark).is_ok())
            || std::env::var_os("KUBERNETES_SERVICE_HOST").is_some())
}

/// Says why a node has no devices, when the PCI bus has no unregistered adapter either.
pub fn absence(root: &Root) -> Absence {
    let hotplug =
        format!("sys/devices/platform/{SPARK_HOTPLUG_DEVICE}/pcie_hotplug/hotplug_enabled");
    match root.dir.join("sys/bus/pci/devices").list() {
        _ if root.dir.text(&hotplug).is_ok_and(|enabled| enabled == "1") => Absence::SwitchedOff,
        _ if is_container(root) => Absence::Container,
        Ok(_) => Absence::NoHardware,
        Err(_) => Absence::NoEvidence,
    }
}
