//! Asks the node at the far end of a cable who it is, and what it has counted.

use super::device::Umad;
use super::place::plane_with_qp0;
use crate::host::mad::{self, Attribute, Data, Query};
use crate::host::replies;
use crate::host::root::Root;
use crate::host::wire::Wire;
use crate::model::cable::{Neighbor, RemotePort};
use crate::model::fabric::NodeKind;
use crate::model::ids::PortNumber;
use crate::model::port_errors::PortErrors;
use crate::model::reading::{Missing, Reading};
use crate::model::switch_chip::panel_label;
use crate::model::text::padded_field;

/// The reason why the far end gave no value.
pub enum Failure {
    /// The query was sent, and no answer came.
    Silence,
    Other(Missing),
}

impl From<Missing> for Failure {
    fn from(why: Missing) -> Self {
        Self::Other(why)
    }
}

impl From<Failure> for Missing {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Silence => {
                Self::Because("the far end did not answer; it may want a management key".to_owned())
            }
            Failure::Other(why) => why,
        }
    }
}

struct FarEndClient<'a> {
    root: &'a Root,
    own: (&'a str, PortNumber),
    /// The device and the port that have QP0.
    sender: (String, u8),
    umad: Option<Reading<Umad>>,
}

impl<'a> FarEndClient<'a> {
    fn new(root: &'a Root, device: &'a str, port: PortNumber) -> Reading<Self> {
        let (name, number) =
            plane_with_qp0(&root.dir, device, port).unwrap_or((device.to_owned(), port));
        let number = u8::try_from(number).map_err(|_| Missing::Unsupported)?;
        Ok(Self { root, own: (device, port), sender: (name, number), umad: None })
    }

    /// Asks once. A switch with a management key stays silent and raises a trap at every try.
    fn ask(
        &mut self,
        (transaction, name): (u32, &str),
        attribute: Attribute,
        is_far: bool,
    ) -> Result<Data, Failure> {
        let Self { root, own, sender: (device, port), umad } = self;
        let query =
            Query { attribute, route: is_far.then_some(*port).into_iter().collect(), transaction };
        let reply = replies::get(root, format_args!("mad/{device}/{port}/{name}"), || {
            let umad = umad.get_or_insert_with(|| Umad::open(&root.dir, own.0, own.1));
            let umad = umad.as_mut().map_err(|why| why.clone())?;
            umad.send(&query)?;
            Ok(query.without_keys(umad.receive()?.unwrap_or_default()))
        })?;
        query.answer(&reply).ok_or(Failure::Silence)
    }
}

pub fn neighbor(root: &Root, device: &str, port: PortNumber) -> Reading<Neighbor> {
    let mut client = FarEndClient::new(root, device, port)?;
    let far = mad::node_info(&client.ask((1, "node-info"), Attribute::NodeInfo, true)?);
    let name = client.ask((2, "node-description"), Attribute::NodeDescription, true).ok();
    // A plane's abilities say nothing about the width of the whole link.
    let (is_plane, own_port) = (client.sender.0 != device, client.sender.1);
    let ends = || {
        let near = client.ask((3, "own-port-info"), Attribute::PortInfo(own_port), false).ok()?;
        let far = client.ask((4, "port-info"), Attribute::PortInfo(far.entry.port), true).ok()?;
        Some([&near, &far].map(mad::abilities))
    };
    let name = name.and_then(|name| padded_field(&name));
    let mapped = root.node_names.instead_of(far.entry.node, name.as_deref().unwrap_or_default());
    Ok(Neighbor {
        name: mapped.map(str::to_owned).or(name),
        port: RemotePort::Number(far.entry.port.into()),
        guid: Some(far.entry.node),
        ends: (!is_plane).then(ends).flatten(),
        panel_label: panel_label(far.device_id, far.ports.into(), far.entry.port.into()),
    })
}

/// Reads the far port's error counters. The query goes to a LID, so it needs a subnet manager.
pub fn far_errors(root: &Root, device: &str, port: PortNumber) -> Result<PortErrors, Failure> {
    let mut client = FarEndClient::new(root, device, port)?;
    let far = mad::node_info(&client.ask((1, "node-info"), Attribute::NodeInfo, true)?);
    let with_lid = if far.kind == NodeKind::Switch { 0 } else { far.entry.port };
    let lid = mad::status(&client.ask((5, "lid"), Attribute::PortInfo(with_lid), true)?).lid;
    let counters = Attribute::PortCounters { lid, port: far.entry.port };
    match lid {
        1..0xc000 => {
            client.ask((6, "counters"), counters, false).map(|data| mad::port_errors(&data))
        }
        _ => {
            let why = "the far end has no LID; that takes a subnet manager";
            Err(Missing::Because(why.to_owned()).into())
        }
    }
}
