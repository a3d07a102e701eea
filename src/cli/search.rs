//! Tracks the reader's search for selectors such as `lid:17` or `slot:5`, and explains why one
//! matches nothing.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::model::key::{Key, KeyKind, Labels, Lookup};
use crate::model::select::Selector;
use crate::model::text::choices;
use crate::state::State;

#[derive(Default)]
pub struct Search {
    sought: Vec<Key>,
    gpus: Vec<u32>,
    devices: BTreeMap<String, Labels>,
}

impl Search {
    pub fn apply(&mut self, lookup: &Lookup) {
        match lookup.clone() {
            Lookup::Sought { keys, gpus } => (self.sought, self.gpus) = (keys, gpus),
            Lookup::Read(name, labels) => _ = self.devices.insert(name, labels),
        }
    }

    /// Returns the selector's key, unless the selector turned out to be a name.
    pub fn key<'a>(&self, selector: &'a Selector) -> Option<&'a Key> {
        selector.key.as_ref().filter(|key| self.sought.contains(key))
    }

    pub fn has_found(&self, selector: &Selector) -> bool {
        let mut matches = self.devices.values().flat_map(|labels| &labels.matches);
        matches.any(|found| Some(&found.key) == selector.key.as_ref())
    }

    /// Returns true if the selector can never match, however long the command waits.
    pub fn is_hopeless(&self, selector: &Selector) -> bool {
        self.key(selector).is_some_and(|key| match key {
            Key::Malformed(_) => true,
            Key::Gpu(number) => !self.gpus.contains(number),
            _ => false,
        })
    }

    /// Lists the values of the key's kind that do exist, and the devices whose value could not be
    /// read.
    pub fn explain(&self, key: &Key, state: &State) -> String {
        let kind = key.kind();
        let (example, noun, none) = match kind {
            KeyKind::Serial => ("serial:MT2314X01234", "serial number", None),
            KeyKind::Lid => ("lid:17 or lid:0x11", "LID", Some("No port that is up has a LID.")),
            KeyKind::Slot => ("slot:5", "slot", Some("No adapter is in a slot that has a name.")),
            KeyKind::Gpu => ("gpu:3", "GPU", Some("There is no GPU on the PCI bus.")),
            KeyKind::Address => {
                ("10.0.3.7", "IPv4 address", Some("No port here has an IPv4 address."))
            }
        };
        let hint = match key {
            Key::Malformed(_) => Some(format!("Write it as {example}.")),
            Key::Address(address) => Some(format!(
                "If it is another node's, `hcatop fleet -w NODES {address}` finds that node."
            )),
            Key::Gpu(number) if self.gpus.contains(number) => {
                return format!(
                    "No RDMA device is known to be nearest to GPU{number}: see `hcatop topo`."
                );
            }
            _ => None,
        };
        let there_are = match self.values(kind) {
            values if values.is_empty() => none.map(str::to_owned),
            values if kind == KeyKind::Address => Some(format!("This node has: {}.", list(values))),
            values => Some(format!("The {noun}s are: {}.", list(values))),
        };
        let unread = self.devices.iter().flat_map(|(name, labels)| {
            let of_kind = labels.unread.iter().filter(|(unread_kind, _)| *unread_kind == kind);
            of_kind.map(move |(_, why)| (why.to_string(), name.clone()))
        });
        let silent = state
            .devices()
            .filter(|adapter| adapter.silent_since.is_some() && adapter.ports.is_empty());
        let unread =
            unread.chain(silent.map(|adapter| ("no answer".to_owned(), adapter.name.clone())));
        let unread =
            unread.into_group_map().into_iter().sorted().map(|(why, names)| {
                format!("The {noun} of {} could not be read: {why}.", list(names))
            });
        hint.into_iter().chain(there_are).chain(unread).join(" ")
    }

    /// Returns the existing values of this kind, such as "17 (mlx5_0)" or a GPU's number.
    fn values(&self, kind: KeyKind) -> Vec<String> {
        if kind == KeyKind::Gpu {
            return self.gpus.iter().map(u32::to_string).collect();
        }
        let owned = self.devices.iter().flat_map(|(name, labels)| {
            labels.own.iter().filter(|key| key.kind() == kind).filter_map(move |key| match key {
                Key::Serial(text) | Key::Slot(text) => Some((text.clone(), name)),
                Key::Lid(lid) => Some((lid.to_string(), name)),
                Key::Address(address) => address.is_ipv4().then(|| (address.to_string(), name)),
                Key::Gpu(_) | Key::Malformed(_) => None,
            })
        });
        // A card may have a hundred virtual functions, so its first device stands for it.
        let first = owned.into_grouping_map().min_by(|_, a, b| natord::compare(a, b));
        first.into_iter().map(|(value, name)| format!("{value} ({name})")).collect()
    }
}

fn list(items: Vec<String>) -> String {
    choices(items, ", and more")
}
