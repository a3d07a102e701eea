//! The Fabric view: the whole subnet, as a map of its switches or a list of its cables.

mod cables;
mod faults;
mod map;
mod plan;
mod search;
mod status;

use crate::ui::view::View;

pub const VIEW: View = View {
    title: "Fabric",
    purpose: "every switch and cable",
    lenses: &[map::LENS, cables::LENS, plan::LENS, faults::LENS],
};
/// The title of the lens that the view opens on if there is a plan.
pub const FOR_PLAN: &str = plan::LENS.title;
