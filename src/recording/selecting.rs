//! Applies selectors to a recording, as the reader would have applied them to the node.

use std::collections::HashMap;

use itertools::Itertools;

use super::RecordingError;
use crate::model::ids::AdapterId;
use crate::model::key::{Key, Match};
use crate::model::reading::Known;
use crate::model::select::{Selection, Selector};
use crate::model::text::choices;
use crate::probe::update::{AdapterNews, News};
use crate::rules::node::topology::Topology;
use crate::state::State;
use crate::state::adapter::Adapter;

pub struct Selecting {
    selection: Selection,
    names: HashMap<AdapterId, String>,
    /// The keys that selected each device at the excerpt's start, by the device's name.
    keys: HashMap<String, Vec<Match>>,
}

impl Selecting {
    pub fn new(selectors: Vec<Selector>) -> Self {
        let selection = Selection { selectors, ..Selection::default() };
        Self { selection, names: HashMap::new(), keys: HashMap::new() }
    }

    pub fn selectors(&self) -> &[Selector] {
        &self.selection.selectors
    }

    /// Notes the keys of the devices in `state`, and fails if a selector matches nothing there.
    pub fn settle_on(&mut self, state: &State) -> Result<(), RecordingError> {
        self.keys = keys(state);
        let is_matched = |selector: &Selector| {
            let mut idle = state.unregistered();
            idle.any(|idle| selector.matches_function(&idle.function))
                || state.ports().any(|(adapter, port)| {
                    let mut identity = adapter.identity.clone();
                    identity.matches = self.keys.get(&adapter.name).cloned().unwrap_or_default();
                    selector.matches_port(&adapter.name, &identity, &port.info)
                })
        };
        let Some(selector) = self.selection.selectors.iter().find(|selector| !is_matched(selector))
        else {
            return Ok(());
        };
        let names = state.ports().map(|(adapter, port)| port.info.describe(&adapter.name));
        let names = choices(names.collect(), ", and more");
        Err(RecordingError::NoMatch { selector: selector.text.clone(), names })
    }

    /// Takes out of `news` what is not selected.
    pub fn narrow(&mut self, news: &mut News) {
        match news {
            News::Scanned(scan) => scan.unregistered.retain(|idle| {
                self.selection.wants(|selector| selector.matches_function(&idle.function))
            }),
            News::Adapter(id, AdapterNews::Found(name)) => {
                drop(self.names.insert(*id, name.clone()))
            }
            News::Adapter(id, AdapterNews::Gone) => drop(self.names.remove(id)),
            News::Adapter(id, news) => {
                let (AdapterNews::Identity(identity), Some(name)) =
                    (&mut *news, self.names.get(id))
                else {
                    return;
                };
                identity.matches = self.keys.get(name).cloned().unwrap_or_default();
                let dropped = self.selection.narrow(name, identity);
                if identity.ports.is_empty() {
                    let ports = dropped.iter().map(|port| port.describe(name)).collect();
                    *news = AdapterNews::Unselected {
                        ports,
                        wholly: true,
                        is_physical: true,
                        is_compared: false,
                    };
                }
            }
            _ => {}
        }
    }
}

/// Returns the serial numbers, slots, LIDs and GPUs that select each device.
fn keys(state: &State) -> HashMap<String, Vec<Match>> {
    let keys_of = |adapter: &Adapter| {
        let serial = adapter.latest.vpd.known().and_then(|vpd| vpd.serial_number.as_deref());
        let slot = adapter.latest.pci.known().and_then(|pci| pci.slot.clone());
        let of_card = serial.map(Key::serial).into_iter().chain(slot.map(Key::Slot));
        let lids = adapter.ports.iter().filter(|port| port.link.is_up()).filter_map(|port| {
            Some(Match { key: Key::Lid(port.link.lid.known()?.0), port: Some(port.number()) })
        });
        (
            adapter.name.clone(),
            of_card.map(|key| Match { key, port: None }).chain(lids).collect_vec(),
        )
    };
    let (mut all, topology): (HashMap<_, _>, _) =
        (state.adapters().map(keys_of).collect(), Topology::of(state));
    for gpu in &topology.gpus {
        let key = gpu.gpu_number().map(Key::Gpu);
        for adapter in topology.nearest_adapters(gpu) {
            all.entry(adapter.label.clone())
                .or_default()
                .extend(key.clone().map(|key| Match { key, port: None }));
        }
    }
    all
}
