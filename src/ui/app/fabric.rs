//! What the monitor does in the Fabric view: its cursor, the rows that are opened, and the bell.

use std::sync::Arc;

use super::App;
use crate::model::fabric::End;
use crate::model::walk::Attention;
use crate::rules::bell::Bell;
use crate::state::event::{Change, Event};
use crate::ui::controls::Opened;
use crate::ui::spot::{self, Spot};
use crate::ui::views::{FOR_FABRIC, FOR_PLAN, VIEWS, first_of_interest};

impl App {
    pub(super) fn show_fabric(&mut self) {
        let view = VIEWS.iter().position(|view| view.title == FOR_FABRIC).unwrap_or(0);
        let for_plan = VIEWS[view].lenses.iter().position(|lens| lens.title == FOR_PLAN);
        self.show_lens(view, for_plan.filter(|_| self.criteria.plan.is_some()).unwrap_or(0));
    }

    /// Returns the bell for these events. While the fabric is walked, its cables decide. They
    /// include this node's own, which would otherwise ring twice.
    pub fn bell(&mut self, events: &[Event]) -> Option<Bell> {
        let Some(walked) =
            self.state.walked.as_ref().filter(|walked| walked.is_whole() && self.walk.is_some())
        else {
            return Bell::of(&self.state, events);
        };
        events.iter().find(|event| matches!(event.change, Change::Cabled(_)))?;
        Some(self.surveys.of(walked, &self.criteria).bell(walked))
    }

    /// Returns the rows of the Fabric view, and none in another view. It brings the survey up to
    /// date.
    pub(super) fn spots(&mut self) -> Arc<[Spot]> {
        let Some(list) = self.lens().spots else { return Arc::default() };
        let state = self.frozen.as_ref().unwrap_or(&self.state);
        self.surveys.rows(state, &self.criteria, &self.controls, list)
    }

    pub(super) fn select_spot(&mut self, steps: isize) {
        let spots = self.spots();
        let index = spot::index_of(&spots, self.controls.cursor).saturating_add_signed(steps);
        self.controls.cursor = spots.get(index).or(spots.last()).copied();
    }

    pub(super) fn open_spot(&mut self) {
        let spots = self.spots();
        let selected = spots.get(spot::index_of(&spots, self.controls.cursor));
        let Some(&spot @ (Spot::Switch(_) | Spot::Port(_) | Spot::Finding(_))) = selected else {
            return;
        };
        let controls = &mut self.controls;
        controls.cursor =
            self.surveys.latest().and_then(|survey| first_of_interest(spot, survey, controls));
        controls.opened.push(Opened {
            spot,
            sort: controls.sort,
            is_reversed: std::mem::take(&mut controls.is_reversed),
            filter: std::mem::take(&mut controls.filter),
            shows_only_faults: std::mem::take(&mut controls.shows_only_faults),
        });
        self.controls.sort = self.lens().sorts[0];
        (self.layout.first_row, self.layout.scroll) = (0, 0);
    }

    /// Goes back to the list that the open row is in. Returns false if no row is open.
    pub(super) fn close_spot(&mut self) -> bool {
        let controls = &mut self.controls;
        let Some(opened) = controls.opened.pop() else { return false };
        (controls.cursor, controls.sort, controls.is_reversed) =
            (Some(opened.spot), opened.sort, opened.is_reversed);
        (controls.filter, controls.shows_only_faults) = (opened.filter, opened.shows_only_faults);
        true
    }

    pub(super) fn open_neighbour(&mut self, steps: isize) {
        self.close_spot();
        self.select_spot(steps);
        self.open_spot();
    }

    /// Returns what is shown of the fabric, for the walk to read first.
    pub(super) fn attention(&self) -> Attention {
        let open = match self.controls.opened_spot() {
            Some(Spot::Switch(node)) => Some(End { node, port: 0 }),
            Some(Spot::Port(end)) => Some(end),
            _ => None,
        };
        Attention { is_on_traffic: self.lens().shows_fabric_traffic, open }
    }
}
