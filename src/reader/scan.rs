//! Lists the node's devices, and looks on the PCI bus for cards that have none.

use std::collections::HashSet;
use std::sync::Arc;

use super::context::Context;
use super::devices::DeviceTable;
use super::finder::Finder;
use super::schedule::Timer;
use crate::host::changes::DirWatcher;
use crate::host::node::{self, ListedDevice};
use crate::model::ids::PciAddress;
use crate::model::scan::{Absence, Scan};
use crate::probe::pcie::bus::{self, Search};
use crate::probe::registry::Probe;
use crate::probe::update::News;

pub struct Scanner {
    context: Arc<Context>,
    finder: Arc<Finder>,
    last: Option<Scan>,
    pub bus_timer: Timer,
    /// The functions that the last search of the bus found to be neither adapters nor GPUs.
    pub unrelated: HashSet<PciAddress>,
}

impl Scanner {
    pub fn new(context: Arc<Context>, finder: Arc<Finder>) -> Self {
        Self { context, finder, last: None, bus_timer: Timer::default(), unrelated: HashSet::new() }
    }

    /// Brings `devices` up to date, and sends the rest of the scan if it has changed.
    pub fn scan(&mut self, devices: &mut DeviceTable, watcher: Option<&mut DirWatcher>) {
        let (Context { root, selection, clock, .. }, demand) =
            (&*self.context, Arc::clone(devices.demand()));
        let listing = node::list(root);
        let all = listing.as_deref().unwrap_or_default();
        let is_excluded = |listed: &&ListedDevice| {
            !selection.excluded.is_empty()
                && selection.excludes(&listed.entry.name, listed.pci_address())
        };
        let (excluded, included): (Vec<_>, Vec<_>) = all.iter().partition(is_excluded);
        let names: Vec<_> = included.iter().map(|listed| &*listed.entry.name).collect();
        let named = demand.pace.is_none().then(|| selection.exact_names(&names)).flatten();
        let is_named = |listed: &ListedDevice| {
            named.as_ref().is_none_or(|named| named.contains(&&*listed.entry.name))
        };
        let may_have_planes = |listed: &ListedDevice| {
            let mut siblings = included
                .iter()
                .filter(|other| other.parent().is_some() && other.parent() == listed.parent());
            demand.judges_links() && siblings.any(|other| is_named(other))
        };
        let is_wanted = |listed: &&ListedDevice| is_named(listed) || may_have_planes(listed);
        let (wanted, passed_over): (Vec<_>, Vec<_>) = included.iter().copied().partition(is_wanted);
        if devices.reconcile(&wanted, watcher) {
            self.bus_timer.make_due();
        }

        let mut scan = self.last.clone().unwrap_or_default();
        let wants_bus = demand.probes.contains(Probe::Unregistered) && named.is_none();
        let is_due = match demand.period_of(Probe::Unregistered) {
            Some(period) => self.bus_timer.take_if_due(clock.now(), period),
            None => self.bus_timer.take_once(clock.now()),
        };
        if is_due && (wants_bus || all.is_empty()) {
            Search { unregistered: scan.unregistered, unrelated: self.unrelated } =
                self.search_bus(all);
        }
        scan.passed_over = passed_over.iter().map(|listed| listed.entry.name.clone()).collect();
        scan.excluded = excluded.iter().map(|listed| listed.entry.name.clone()).collect();
        scan.absence = included.is_empty().then(|| match &listing {
            Err(why) => Absence::ClassUnreadable(why.clone()),
            Ok(all) if !all.is_empty() => Absence::AllExcluded,
            Ok(_) if !scan.unregistered.is_empty() => Absence::DriverNotLoaded,
            Ok(_) => node::absence(root),
        });
        if self.last.as_ref() != Some(&scan) {
            scan.excluded.iter().for_each(|name| log::info!("{name}: skipped: excluded"));
            scan.passed_over.iter().for_each(|name| log::info!("{name}: skipped: not selected"));
            self.context.tell(News::Scanned(scan.clone()));
            self.last = Some(scan);
        }
    }

    fn search_bus(&self, listed: &[ListedDevice]) -> Search {
        let Context { root, selection, .. } = &*self.context;
        let registered: HashSet<_> = listed.iter().filter_map(ListedDevice::pci_address).collect();
        let mut search = bus::search(root, &registered);
        search.unregistered.retain(|card| {
            !selection.excludes("", Some(card.function.address))
                && (self.finder.takes(card)
                    || selection.wants(|selector| selector.matches_function(&card.function)))
        });
        search
    }
}
