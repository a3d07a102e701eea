//! Tracks the node's adapters through hot-plug and renames, with a job for each that is present.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::adapter::{AdapterSampler, Notice};
use super::context::Context;
use super::finder::Finder;
use super::pool::{JobId, WorkerPool};
use crate::host::changes::DirWatcher;
use crate::host::nldev::{self, DeviceIndex};
use crate::host::node::ListedDevice;
use crate::host::pci;
use crate::host::tree::descriptor_share;
use crate::model::ids::{AdapterId, Guid};
use crate::probe::demand::Demand;
use crate::probe::registry::Probe;
use crate::probe::update::{AdapterNews, News};

/// This many devices are remembered after they have gone, which is more than the state shows.
const MAX_GONE: usize = 512;

/// What an adapter is known by when it returns, or under another name.
#[derive(PartialEq)]
enum DeviceKey {
    Parent(PathBuf),
    Guid(Guid),
    Name(String),
}

struct Entry {
    key: DeviceKey,
    listed: ListedDevice,
    index: Option<DeviceIndex>,
    /// The adapter's job, or `None` while the adapter is gone.
    job: Option<JobId>,
    /// The folder of the adapter's ports, if writes to their files can be watched.
    watched: Option<PathBuf>,
}

pub struct DeviceTable {
    pub pool: WorkerPool<AdapterSampler>,
    context: Arc<Context>,
    finder: Arc<Finder>,
    demand: Arc<Demand>,
    entries: BTreeMap<AdapterId, Entry>,
    next_id: u32,
}

impl DeviceTable {
    pub fn new(
        context: Arc<Context>,
        finder: Arc<Finder>,
        demand: Arc<Demand>,
    ) -> std::io::Result<Self> {
        let pool =
            WorkerPool::start(context.clock, Arc::clone(&context.outbox), descriptor_share())?;
        Ok(Self { pool, context, finder, demand, entries: BTreeMap::new(), next_id: 0 })
    }

    pub fn demand(&self) -> &Arc<Demand> {
        &self.demand
    }

    /// Notifies only the jobs whose demand changes, so moving the selection wakes two jobs at most.
    pub fn set_demand(&mut self, demand: Arc<Demand>) {
        let former = std::mem::replace(&mut self.demand, demand);
        for (_, job) in self.present().filter(|&(id, _)| !former.asks_alike(&self.demand, id)) {
            self.pool.notify(job, Notice::Demand(Arc::clone(&self.demand)));
        }
    }

    pub fn notify_all(&self, notice: &Notice) {
        self.present().for_each(|(_, job)| self.pool.notify(job, notice.clone()));
    }

    /// Notifies the adapter that a written file belongs to. Returns whether there is one.
    pub fn notify_owner_of(&self, file: &Path) -> bool {
        let owns = |entry: &&Entry| entry.watched.as_ref().is_some_and(|dir| file.starts_with(dir));
        let owner = self.entries.values().filter(owns).find_map(|entry| entry.job);
        owner.inspect(|&job| self.pool.notify(job, Notice::FileWritten)).is_some()
    }

    pub fn remove(&mut self, name: &str) {
        self.mark_gone(|entry| entry.listed.entry.name == name);
    }

    pub fn is_empty(&self) -> bool {
        self.present().next().is_none()
    }

    fn present(&self) -> impl Iterator<Item = (AdapterId, JobId)> {
        self.entries.iter().filter_map(|(id, entry)| Some((*id, entry.job?)))
    }

    fn mark_gone(&mut self, is_gone: impl Fn(&Entry) -> bool) {
        for (&id, entry) in self.entries.iter_mut().filter(|(_, entry)| is_gone(entry)) {
            if let Some(job) = entry.job.take() {
                self.pool.remove(job);
                self.context.tell(News::Adapter(id, AdapterNews::Gone));
            }
        }
        // A card that returns should be known again, so it is the last to be forgotten.
        let gone = self.entries.iter().filter(|(_, entry)| entry.job.is_none());
        let gone = gone.map(|(id, entry)| (matches!(entry.key, DeviceKey::Parent(_)), *id));
        for (_, id) in gone.sorted().rev().skip(MAX_GONE) {
            self.entries.remove(&id);
        }
    }

    /// Gives each listed device an entry and a job. Returns whether anything changed.
    pub fn reconcile(
        &mut self,
        listing: &[&ListedDevice],
        mut watcher: Option<&mut DirWatcher>,
    ) -> bool {
        let indexes = if listing.is_empty() { HashMap::new() } else { self.netlink_indexes() };
        let by_name: HashMap<_, _> =
            listing.iter().map(|listed| (&*listed.entry.name, *listed)).collect();
        // A new index under an old name is a replug that no event told of.
        let is_unchanged = |entry: &Entry| {
            let name = &*entry.listed.entry.name;
            by_name.get(name) == Some(&&entry.listed)
                && entry.index.zip(indexes.get(name)).is_none_or(|(old, new)| old == *new)
        };
        let running = self.entries.values().filter(|entry| entry.job.is_some());
        let (kept, lost): (Vec<_>, Vec<_>) = running.partition(|entry| is_unchanged(entry));
        let kept: HashSet<_> = kept.iter().map(|entry| entry.listed.entry.name.clone()).collect();
        let changed = !lost.is_empty() || kept.len() < listing.len();

        let is_vacant = |entry: &Entry| entry.job.is_none() || !is_unchanged(entry);
        let mut vacant: Vec<_> =
            self.entries.iter().filter(|(_, entry)| is_vacant(entry)).map(|(id, _)| *id).collect();
        for &listed in listing.iter().filter(|listed| !kept.contains(&listed.entry.name)) {
            let (key, index) = (self.key(listed), indexes.get(&listed.entry.name).copied());
            // An smi device has its parent's key.
            let alike = vacant.iter().positions(|id| self.entries[id].key == key);
            let former = alike.min_by_key(|&position| {
                self.entries[&vacant[position]].listed.entry != listed.entry
            });
            let watched = watcher.as_deref_mut().and_then(|watcher| watch(listed, watcher));
            let entry = Entry { key, listed: listed.clone(), index, job: None, watched };
            self.start_job(former.map(|former| vacant.remove(former)), entry);
        }
        self.mark_gone(|entry| !is_unchanged(entry));
        changed
    }

    fn netlink_indexes(&self) -> HashMap<String, DeviceIndex> {
        let (root, probes) = (&self.context.root, self.demand.probes);
        let is_wanted = !probes.is_disjoint(Probe::Link | Probe::AllCounters | Probe::Holders);
        match is_wanted && root.is_host && root.has_netlink() {
            true => nldev::device_indexes().unwrap_or_default(),
            false => HashMap::new(),
        }
    }

    fn key(&self, listed: &ListedDevice) -> DeviceKey {
        // A single look needs no keys, and must touch no device that it was not asked about.
        let guid = || {
            let dir = self.demand.pace.map(|_| listed.dir())?;
            dir.read("node_guid", Guid::parse).ok().filter(|guid| guid.0 != 0).map(DeviceKey::Guid)
        };
        let name = || DeviceKey::Name(listed.entry.name.clone());
        listed.parent().map(DeviceKey::Parent).or_else(guid).unwrap_or_else(name)
    }

    /// Starts a job in `entry`, which replaces the one at `former` or is added.
    fn start_job(&mut self, former: Option<AdapterId>, mut entry: Entry) {
        let id = former.unwrap_or(AdapterId(self.next_id));
        self.next_id += u32::from(former.is_none());
        if let Some(Entry { job: Some(job), index, .. }) = self.entries.get(&id) {
            self.pool.remove(*job);
            if index.zip(entry.index).is_some_and(|(old, new)| old != new) {
                self.context.tell(News::Adapter(id, AdapterNews::Gone));
            }
        }
        self.context.tell(News::Adapter(id, AdapterNews::Found(entry.listed.entry.name.clone())));
        let shared = (Arc::clone(&self.context), Arc::clone(&self.finder));
        let sampler =
            AdapterSampler::new(shared, id, &entry.listed, entry.index, Arc::clone(&self.demand));
        entry.job = Some(self.pool.add(id, sampler));
        self.entries.insert(id, entry);
    }
}

/// Watches the ports of a device that is made of ordinary files, and returns where they are.
/// Virtual functions are only polled, as there may be hundreds and a user has only so many watches.
fn watch(listed: &ListedDevice, watcher: &mut DirWatcher) -> Option<PathBuf> {
    let is_virtual = |(_, function): pci::Function| function.link("physfn").is_some();
    let dir = Some(listed.dir()).filter(|dir| !dir.is_sysfs())?;
    let ports = (!pci::function_of(&dir).is_some_and(is_virtual)).then(|| dir.join("ports"))?;
    let watched = ports.watchable()?;
    for port in ports.list().unwrap_or_default() {
        ports.enter(&port).watchable().inspect(|folder| watcher.watch(folder));
    }
    Some(watched)
}
