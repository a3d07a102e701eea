//! Finds out what a device is, and which of its ports the selectors take.

use std::sync::Arc;
use std::time::Duration;

use super::context::Context;
use super::finder::Finder;
use super::plan::Device;
use super::pool::Report;
use super::schedule::Timer;
use crate::host::adapter_dirs::AdapterDirs;
use crate::host::node::ListedDevice;
use crate::host::{adapter, pci};
use crate::model::adapter::{Identity, Role};
use crate::model::ids::AdapterId;
use crate::probe::demand::Demand;
use crate::probe::spec::{DeviceKind, RARE};
use crate::probe::update::AdapterNews;

/// The pause between tries to identify a device. A device may be listed a moment before its ports
/// are.
const RETRY_PERIOD: Duration = Duration::from_secs(1);

pub struct Identifier {
    pub name: String,
    pub dirs: AdapterDirs,
    /// True if no selector takes the device, and it is read only to compare others with.
    pub is_peer: bool,
    id: AdapterId,
    context: Arc<Context>,
    finder: Arc<Finder>,
    timer: Timer,
}

impl Identifier {
    pub fn new(
        (context, finder): (Arc<Context>, Arc<Finder>),
        id: AdapterId,
        listed: &ListedDevice,
    ) -> Self {
        let (name, dirs) = (listed.entry.name.clone(), AdapterDirs::locate(listed.dir()));
        Self { name, dirs, is_peer: false, id, context, finder, timer: Timer::default() }
    }

    pub fn start_afresh(&mut self) {
        self.relocate();
        self.timer.make_due();
    }

    /// Finds the folders again, since they may have been located in the middle of a rename.
    fn relocate(&mut self) {
        self.dirs = AdapterDirs::locate(self.dirs.class.clone());
    }

    /// Returns the identity, with only the ports that are selected. Returns `None` if no read is
    /// due, or if the read fails.
    pub fn read(
        &mut self,
        demand: &Demand,
        is_awaited: bool,
        report: &mut Report,
    ) -> Option<Identity> {
        let period = if is_awaited { RETRY_PERIOD } else { RARE * 2 };
        if !self.timer.take_if_due(self.context.clock.now(), period) {
            return None;
        }
        let (selection, name) = (&self.context.selection, &self.name);
        let read = if demand.is_outline { adapter::outline } else { adapter::identity };
        let identity = read(&self.dirs);
        let matches = self.finder.matches((self.id, name), &self.dirs, identity.as_ref().ok());
        let mut identity = match identity {
            Ok(identity) => Identity { matches, ..identity },
            Err(why)
                if !matches.is_empty()
                    || selection.wants(|selector| selector.matches_name(name)) =>
            {
                log::warn!("{name}: cannot be identified ({why}); retrying in {period:?}");
                self.relocate();
                report.push(AdapterNews::Unreadable(why));
                return None;
            }
            Err(_) => Identity::default(),
        };
        let whole =
            (selection.compares && identity.role == Role::Physical).then(|| identity.clone());
        let dropped = match demand.judges_links() && self.is_of_a_selected_link(&identity) {
            true => Vec::new(),
            false => selection.narrow(name, &mut identity),
        };
        let wholly = identity.ports.is_empty();
        let peer = whole.filter(|_| wholly && !dropped.is_empty());
        self.is_peer = peer.is_some();
        if is_awaited && (wholly || !dropped.is_empty()) {
            let ports: Vec<_> = dropped.iter().map(|port| port.describe(name)).collect();
            ports.iter().for_each(|port| log::info!("{port}: skipped: not selected"));
            let is_physical = identity.role == Role::Physical;
            let is_compared = self.is_peer;
            report.push(AdapterNews::Unselected { ports, wholly, is_physical, is_compared });
        }
        Some(peer.unwrap_or(identity))
    }

    /// A link and its planes are judged together, whichever of them a selector takes.
    fn is_of_a_selected_link(&self, own: &Identity) -> bool {
        let selection = &self.context.selection;
        let is_taken = |name: &str, device: &Identity| {
            let mut ports = device.ports.iter();
            ports.any(|port| selection.wants(|selector| selector.matches_port(name, device, port)))
        };
        if is_taken(&self.name, own) {
            return own.is_smi;
        }
        let folder = self.dirs.device.join("infiniband");
        let is_selected = |name: &str| {
            let dirs = AdapterDirs::locate(folder.join(name));
            let other = adapter::identity(&dirs).ok().filter(|other| own.is_smi || other.is_smi);
            other.is_some_and(|other| {
                is_taken(name, &Identity { matches: self.finder.look_at(&dirs, &other), ..other })
            })
        };
        let others = folder.list().unwrap_or_default().into_iter().map(|entry| entry.name);
        others
            .filter(|name| *name != self.name && !selection.excludes(name, None))
            .any(|name| is_selected(&name))
    }

    /// Decides the device's kind. `manages_switch` is passed in, since only the VPD tells it.
    pub fn classify(&self, identity: &Identity, demand: &Demand, manages_switch: bool) -> Device {
        let selectors = &self.context.selection.selectors;
        let stands_alone = matches!(identity.role, Role::Virtual(parent)
            if demand.pace.is_some()
                && (selectors.iter().any(|selector| selector.names(&self.name, identity))
                    || !pci::has_rdma_device(&self.context.root.dir, parent)));
        let kind = match identity.role {
            Role::Virtual(_) if stands_alone || !selectors.is_empty() => DeviceKind::Virtual,
            Role::Virtual(_) => DeviceKind::UnjudgedVirtual,
            _ if identity.is_smi => DeviceKind::Smi,
            Role::Physical if !manages_switch => DeviceKind::Physical,
            _ => DeviceKind::SwitchManagement,
        };
        Device { id: self.id, kind: Some(kind), stands_alone, is_new: true, is_peer: self.is_peer }
    }
}
