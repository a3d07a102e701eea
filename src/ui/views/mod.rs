//! The list of all views. CONTRIBUTING.md walks through adding one.

mod adapters;
mod bring_up;
mod fabric;
mod findings;
mod ports;
mod processes;
mod topology;

pub use self::fabric::{FOR_PLAN, first_of_interest, lens_of_opened};
use super::view::View;

/// All views, in the order of their tabs and digit keys.
pub const VIEWS: &[View] = &[
    ports::VIEW,
    bring_up::VIEW,
    adapters::VIEW,
    topology::VIEW,
    processes::VIEW,
    findings::VIEW,
    fabric::VIEW,
];

/// The title of the view that the monitor starts in if it has a cabling plan.
pub const FOR_CABLING: &str = bring_up::VIEW.title;
/// The title of the view whose tab shows the number of faults.
pub const FOR_FAULTS: &str = findings::VIEW.title;
pub const FOR_FABRIC: &str = fabric::VIEW.title;
