//! Holds cables to a plan.
//!
//! There is one judge. A fabric gives it every cable of the plan, and a node gives it its own.

mod judge;
mod node;
mod printed;
mod unread;

pub use self::judge::{Doubt, Judged, Link, Place, Site, Verdict, action_for_rate, judge, locate};
pub use self::node::{Cabling, OwnCable};
pub use self::unread::unread_parts;
