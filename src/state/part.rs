//! How a port relates to a link, since several ports can share one cable.

use crate::model::ids::{AdapterId, PortNumber};

pub type PortKey = (AdapterId, PortNumber);

/// The part that a port plays in a cable's link.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Part {
    #[default]
    Link,
    /// The port is the same link as this other one, reached through another of the card's PCIe
    /// links, as with Socket Direct.
    Half(PortKey),
    Plane(PortKey),
}
