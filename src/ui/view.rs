//! What a view states about itself. Its tab, digit key, help, sort choices and probes follow.

use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::item::{self, Item};
use super::keymap::Action;
use super::layout::Layout;
use super::scene::Scene;
use super::sort::Sort;
use crate::model::time::Pace;
use crate::probe::registry::Probes;
use crate::rules::Findings;
use crate::state::State;

pub struct View {
    /// On its tab.
    pub title: &'static str,
    /// In the help.
    pub purpose: &'static str,
    /// At least one. The view opens on the first.
    pub lenses: &'static [Lens],
}

pub type Draw = for<'a> fn(&'a Scene<'a>, &mut Layout, Rect, &mut Buffer);

/// One way to show a view.
pub struct Lens {
    /// Shown only if the view has several lenses.
    pub title: &'static str,
    /// Beside the titles of the lenses: the scale, or the time that is covered.
    pub caption: fn(&Scene, &Layout) -> String,
    /// What its rows stand for, in the order of their names.
    pub items: for<'a> fn(&'a State, &'a Findings) -> Vec<Item<'a>>,
    /// If not, it is a page that the arrows scroll.
    pub is_list: bool,
    /// The first is the order of the names.
    pub sorts: &'static [Sort],
    /// The keys that the bottom bar offers, beyond those for moving and sorting.
    pub hints: &'static [Action],
    /// Read while it is shown, beyond what the findings need.
    pub probes: Probes,
    /// Read for the selected row alone.
    pub selected_probes: Probes,
    pub pace: fn(Duration) -> Pace,
    pub draw: Draw,
}

impl Lens {
    /// A list of the ports that needs nothing more read.
    pub const fn new(draw: Draw) -> Self {
        Self {
            title: "",
            caption: |_, _| String::new(),
            items: |state, findings| item::items(state, findings, true).collect(),
            is_list: true,
            sorts: &[Sort::NAME],
            hints: &[Action::Filter],
            probes: Probes::empty(),
            selected_probes: Probes::empty(),
            pace: Pace::monitoring,
            draw,
        }
    }
}
