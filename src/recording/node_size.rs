//! Limits the node that a recording describes, since a small file could describe one that fills the
//! memory.

use std::collections::{HashMap, HashSet};

use crate::model::counters::CounterId;
use crate::model::ids::{AdapterId, PortNumber};
use crate::probe::update::{AdapterNews, News, PortNews};

/// This is eight times the virtual functions of eight full cards. A device without ports counts as
/// one port.
const MAX_PORTS: usize = 8192;
const MAX_COUNTERS: usize = 32 * MAX_PORTS;

#[derive(Default)]
struct AdapterSize {
    ports: usize,
    counters: HashSet<(PortNumber, CounterId)>,
}

/// Counts the ports and counters of the adapters that are present.
#[derive(Default)]
pub struct NodeSize {
    adapters: HashMap<AdapterId, AdapterSize>,
    ports: usize,
    counters: usize,
}

impl NodeSize {
    /// Counts what `news` adds, and returns whether the node is still within the limits.
    pub fn admits(&mut self, news: &News) -> bool {
        let News::Adapter(id, news) = news else { return true };
        let mut adapter = self.adapters.remove(id).unwrap_or_default();
        self.ports -= adapter.ports;
        self.counters -= adapter.counters.len();
        match news {
            AdapterNews::Gone => return true,
            AdapterNews::Identity(identity) => adapter.ports = identity.ports.len(),
            AdapterNews::Port(port, PortNews::Counters(samples)) => {
                adapter.counters.extend(samples.iter().map(|sample| (*port, sample.id.clone())));
            }
            _ => {}
        }
        adapter.ports = adapter.ports.max(1);
        self.ports += adapter.ports;
        self.counters += adapter.counters.len();
        self.adapters.insert(*id, adapter);
        self.ports <= MAX_PORTS && self.counters <= MAX_COUNTERS
    }
}
