//! What a probe is given to read: an adapter, or one of its ports.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::host::adapter_dirs::AdapterDirs;
use crate::host::ethtool;
use crate::host::nldev::Nldev;
use crate::host::root::Root;
use crate::host::tree::Dir;
use crate::model::adapter::{Identity, PortIdentity};
use crate::model::pcie::PciDetails;
use crate::model::reading::{Missing, Reading};
use crate::model::select::Selection;

#[derive(Clone)]
pub struct AdapterTarget {
    pub root: Arc<Root>,
    pub selection: Arc<Selection>,
    pub name: String,
    pub dirs: AdapterDirs,
    pub identity: Identity,
    pub nldev: Option<Arc<Nldev>>,
    /// A port is faster than the PCIe link, so the card may have a second link that is not selected.
    pub may_have_other_half: bool,
    /// The first good reading of the PCI details. It is kept because only the route changes, and
    /// finding the slot takes a read of every slot.
    pub first_pci_details: OnceLock<PciDetails>,
}

pub struct PortTarget {
    pub adapter: Arc<AdapterTarget>,
    pub info: PortIdentity,
    /// The statistics of each netdev, which are kept for one round.
    statistics: Mutex<HashMap<String, Reading<Arc<Vec<u8>>>>>,
    /// The failure, once the far end has not answered for its counters. They are then no longer
    /// asked for.
    far_silence: Mutex<Option<Missing>>,
}

impl PortTarget {
    pub fn new(adapter: Arc<AdapterTarget>, info: PortIdentity) -> Self {
        Self { adapter, info, statistics: Mutex::default(), far_silence: Mutex::default() }
    }

    pub fn dir(&self) -> Dir {
        self.adapter.dirs.port(self.info.number)
    }

    /// Returns what `ethtool -S` would show. The driver is asked once for all the probes of a
    /// round.
    pub fn statistics(&self, netdev: &str) -> Reading<Arc<Vec<u8>>> {
        let mut kept = self.statistics.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || ethtool::statistics(&self.adapter.root, netdev).map(Arc::new);
        kept.entry(netdev.to_owned()).or_insert_with(read).clone()
    }

    /// Locks `far_silence`, so that the far end is asked one thing at a time.
    pub fn turn_on_the_wire(&self) -> MutexGuard<'_, Option<Missing>> {
        self.far_silence.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn end_round(&self) {
        self.statistics.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}
