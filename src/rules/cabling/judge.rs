//! Finds the port that each planned cable starts from, and says whether the cable is right.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use strum::Display;

use crate::model::cable::{Neighbor, RemotePort, is_factory_description};
use crate::model::ids::{Guid, PortNumber};
use crate::model::plan::{FarEnd, NearEnd, PlannedCable};
use crate::model::reading::Missing;

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Right,
    Wrong,
    Missing,
    Unverified,
}

impl Verdict {
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Wrong | Self::Missing)
    }
}

/// Why a cable could not be verified.
#[derive(Clone, Copy)]
pub enum Doubt<'a> {
    FarEndUnknown(&'a Missing),
    FarEndSilent,
    BehindSilentNode,
    UnknownPortName,
    OtherAdapterName,
    SharedDescription,
}

impl fmt::Display for Doubt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FarEndUnknown(why) => return why.fmt(f),
            Self::FarEndSilent => "the far end does not answer",
            Self::BehindSilentNode => "it may be behind a node that does not answer",
            Self::UnknownPortName => {
                "the plan must give the switch port's number, as ibnetdiscover prints it"
            }
            Self::OtherAdapterName => "the adapter that is there does not go by the plan's name",
            Self::SharedDescription => "its GUID has changed, and several have its description",
        })
    }
}

#[derive(Clone, Copy)]
pub struct Judged<'a, Port> {
    pub cable: &'a PlannedCable,
    /// The port that stands for the cable, if any does.
    pub port: Option<Port>,
    pub verdict: Verdict,
    /// Only an unverified cable has a doubt.
    pub doubt: Option<Doubt<'a>>,
}

/// Where the near end of a planned cable is.
#[derive(Clone, Copy)]
pub enum Place<Port> {
    At(Port),
    /// The planned GUID is not there, and the description fits several ports or several planned
    /// cables.
    Ambiguous,
    Absent,
}

/// What a port leads to.
#[expect(clippy::large_enum_variant, reason = "a link is compared at once, and never stored")]
pub enum Link<'a> {
    Down,
    To(Cow<'a, Neighbor>),
    Unknown(Doubt<'a>),
}

/// The ports that are held to a plan: those of one node, or those of a whole fabric.
pub trait Site<'a> {
    type Port: Copy;

    fn port_named(&self, host: &str, device: &str, number: PortNumber) -> Option<Self::Port>;

    fn port_with_guid(&self, guid: Guid, number: PortNumber) -> Option<Self::Port>;

    fn ports_described(&self, description: &str, number: PortNumber) -> Vec<Self::Port>;

    fn guid(&self, port: Self::Port) -> Option<Guid>;

    fn link(&self, port: Self::Port) -> Link<'a>;

    /// Looks further for a cable whose near end is absent or down. Returns the port that stands for
    /// the cable, and the reason why the cable may be there after all.
    fn search(
        &self,
        cable: &PlannedCable,
        near: Place<Self::Port>,
    ) -> (Option<Self::Port>, Option<Doubt<'a>>);
}

pub fn judge<'a, S: Site<'a>>(
    site: &S,
    cables: Vec<&'a PlannedCable>,
) -> impl Iterator<Item = Judged<'a, S::Port>> {
    let discovered = || {
        cables.iter().filter_map(|&cable| match &cable.near {
            NearEnd::Discovered { port_guid, node_desc, port } => {
                Some((*port_guid, (&**node_desc, *port)))
            }
            NearEnd::Named { .. } => None,
        })
    };
    let planned = Planned {
        guids: discovered().map(|(guid, _)| guid).collect(),
        shared_descriptions: discovered().map(|(_, described)| described).duplicates().collect(),
    };
    cables.into_iter().map(move |cable| {
        let near = planned.locate(site, &cable.near);
        let port = if let Place::At(port) = near { Some(port) } else { None };
        let (port, found) = match port.map_or(Link::Down, |port| site.link(port)) {
            Link::To(actual) => (port, compare(&cable.far, &actual)),
            Link::Unknown(doubt) => (port, Err(doubt)),
            Link::Down => {
                let (port, doubt) = site.search(cable, near);
                (port, doubt.map_or(Ok(Verdict::Missing), Err))
            }
        };
        Judged { cable, port, verdict: found.unwrap_or(Verdict::Unverified), doubt: found.err() }
    })
}

/// The near ends that ibnetdiscover has put in the plan.
struct Planned<'a> {
    guids: HashSet<Guid>,
    shared_descriptions: HashSet<(&'a str, PortNumber)>,
}

impl Planned<'_> {
    fn locate<'a, S: Site<'a>>(&self, site: &S, near: &NearEnd) -> Place<S::Port> {
        match near {
            NearEnd::Named { host, device, port } => {
                site.port_named(host, device, *port).map_or(Place::Absent, Place::At)
            }
            NearEnd::Discovered { port_guid, node_desc, port } => site
                .port_with_guid(*port_guid, *port)
                .map_or_else(|| self.replacement(site, node_desc, *port), Place::At),
        }
    }

    /// A card or a switch that was replaced has a new GUID, and keeps its description.
    fn replacement<'a, S: Site<'a>>(
        &self,
        site: &S,
        description: &str,
        number: PortNumber,
    ) -> Place<S::Port> {
        if is_factory_description(description) {
            return Place::Absent;
        }
        if self.shared_descriptions.contains(&(description, number)) {
            return Place::Ambiguous;
        }
        // When a card is lost, the next card takes its name. That card is no replacement.
        let is_new = |port| site.guid(port).is_none_or(|guid| !self.guids.contains(&guid));
        match site.ports_described(description, number)[..] {
            [port] if is_new(port) => Place::At(port),
            [] | [_] => Place::Absent,
            _ => Place::Ambiguous,
        }
    }
}

fn compare(planned: &FarEnd, actual: &Neighbor) -> Result<Verdict, Doubt<'static>> {
    if planned.matches(actual) {
        return Ok(Verdict::Right);
    }
    // An Ethernet switch tells the name of its port. An InfiniBand switch tells only the number,
    // so a name can be checked only if it has the form of those on the front panel.
    let is_comparable = match (&planned.port, &actual.panel_label) {
        (RemotePort::Number(_), _) => true,
        (RemotePort::Name(_), None) => actual.guid.is_none(),
        (RemotePort::Name(name), Some(label)) => {
            !planned.is_on_switch_of(actual) || without_digits(name).eq(without_digits(label))
        }
    };
    is_comparable.then_some(Verdict::Wrong).ok_or(Doubt::UnknownPortName)
}

fn without_digits(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !c.is_ascii_digit())
}
