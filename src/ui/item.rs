//! What a row can stand for: a port or an adapter, a card with no RDMA device, or a process.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use itertools::Itertools;

use crate::analysis::findings::{Finding, FindingId, Findings};
use crate::model::adapter::Role;
use crate::model::ids::{AdapterId, PciAddress, PortNumber};
use crate::model::pci::Unregistered;
use crate::model::reading::Known;
use crate::model::usage::Holder;
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::port::Port;

/// Names a row across changes of order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowKey {
    Device(AdapterId, Option<PortNumber>),
    Function(PciAddress),
    /// With a hash of the owner.
    Holder(AdapterId, u64),
}

#[derive(Clone, Copy)]
pub enum Item<'a> {
    /// With no port in the Adapters view, or if it has none.
    Device(&'a Adapter, Option<&'a Port>),
    Idle(&'a Unregistered),
    Holder(&'a Adapter, &'a Holder),
}

impl<'a> Item<'a> {
    pub fn key(self) -> RowKey {
        match self {
            Self::Device(adapter, port) => RowKey::Device(adapter.id, port.map(Port::number)),
            Self::Idle(idle) => RowKey::Function(idle.function.address),
            Self::Holder(adapter, holder) => RowKey::Holder(
                adapter.id,
                BuildHasherDefault::<DefaultHasher>::new().hash_one(&holder.owner),
            ),
        }
    }

    pub fn adapter(self) -> Option<&'a Adapter> {
        match self {
            Self::Device(adapter, _) | Self::Holder(adapter, _) => Some(adapter),
            Self::Idle(_) => None,
        }
    }

    pub fn port(self) -> Option<&'a Port> {
        match self {
            Self::Device(_, port) => port,
            Self::Idle(_) | Self::Holder(..) => None,
        }
    }

    pub fn holder(self) -> Option<&'a Holder> {
        if let Self::Holder(_, holder) = self { Some(holder) } else { None }
    }

    pub fn name(self) -> String {
        match self {
            Self::Device(adapter, Some(port)) => adapter.label(port),
            Self::Device(adapter, None) | Self::Holder(adapter, _) => adapter.name.clone(),
            Self::Idle(idle) => idle.function.address.to_string(),
        }
    }

    pub fn status(self, state: &State) -> String {
        match self {
            Self::Device(adapter, Some(port)) => adapter.describe(port, state.now),
            Self::Device(adapter, None) if adapter.error().is_some() => "Unreadable".to_owned(),
            Self::Device(..) | Self::Holder(..) => String::new(),
            Self::Idle(_) => "No RDMA device".to_owned(),
        }
    }

    pub fn model(self) -> Option<String> {
        match self {
            Self::Device(adapter, _) | Self::Holder(adapter, _) => adapter.model(),
            Self::Idle(idle) => idle.function.product.known()?.short_name(),
        }
    }

    pub fn address(self) -> Option<PciAddress> {
        match self {
            Self::Device(adapter, _) | Self::Holder(adapter, _) => adapter.identity.pci_address(),
            Self::Idle(idle) => Some(idle.function.address),
        }
    }

    pub fn parent(self) -> Option<PciAddress> {
        match self {
            Self::Device(adapter, _) => match adapter.role() {
                Role::Virtual(parent) => Some(parent),
                _ => None,
            },
            Self::Idle(idle) => idle.function.parent,
            Self::Holder(..) => None,
        }
    }

    pub fn findings(self, findings: &Findings) -> Vec<&Finding> {
        match self {
            Self::Device(adapter, port) => {
                findings.about(adapter.id, port.map(Port::number)).collect()
            }
            Self::Holder(..) => Vec::new(),
            Self::Idle(_) => {
                let name = Some(self.name());
                findings
                    .all
                    .iter()
                    .filter(|it| it.id == FindingId::NoRdmaDevice && it.subject.device == name)
                    .collect()
            }
        }
    }
}

pub fn items(state: &State, by_port: bool) -> impl Iterator<Item = Item<'_>> {
    let devices = state.devices().filter(|it| !it.ports.is_empty() || it.error().is_some());
    let devices = devices.flat_map(move |adapter| {
        let ports = adapter.ports.iter().filter(move |_| by_port).map(Some);
        ports.pad_using(1, |_| None).map(move |port| Item::Device(adapter, port))
    });
    devices.chain(state.scan.iter().flat_map(|scan| &scan.unregistered).map(Item::Idle))
}
