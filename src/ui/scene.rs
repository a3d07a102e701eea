//! What a frame is drawn from.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use ratatui::style::Style;

use super::controls::Controls;
use super::health::Health;
use super::item::Item;
use super::options::{Mode, Options};
use super::rows::Row;
use super::spot::Spot;
use super::theme::{self, PLAIN};
use crate::fabric::rules::Survey;
use crate::model::walk::Walk;
use crate::report::gaps::NotChecked;
use crate::rules::cabling::Cabling;
use crate::rules::causes::Cause;
use crate::rules::gap::Gap;
use crate::rules::link::dead_rails;
use crate::rules::verdict::Caller;
use crate::rules::{self, Criteria, Finding, FindingId, Findings, Severity};
use crate::state::State;
use crate::state::walked::Walked;

pub struct Scene<'a> {
    pub state: &'a State,
    pub criteria: &'a Criteria,
    pub findings: &'a Findings,
    /// The checks that could not be made. [`Self::not_checked`] computes them on first use, because
    /// few frames need them.
    pub gaps: &'a OnceCell<Vec<Gap>>,
    /// The findings, grouped by cause, with the worst first.
    pub causes: &'a [Cause<'a>],
    /// How many links have each health.
    pub healths: BTreeMap<Health, usize>,
    pub cabling: Cabling<'a>,
    /// The fabric and its judgement. This is `None` outside the Fabric view.
    pub fabric: Option<(&'a Walked, &'a Survey)>,
    /// The walk of the fabric that is in progress.
    pub walk: Option<&'a Walk>,
    pub rows: &'a [Row<'a>],
    pub selected: usize,
    /// The rows of the Fabric view, and the index of the one under the cursor.
    pub spots: &'a [Spot],
    pub cursor: usize,
    pub controls: &'a Controls,
    pub options: &'a Options,
    pub is_frozen: bool,
    pub badge: Option<&'a str>,
    pub notice: Option<&'a str>,
    pub warning: Option<&'a str>,
}

impl<'a> Scene<'a> {
    pub fn selected_item(&self) -> Option<Item<'a>> {
        self.rows.get(self.selected).map(|row| row.item)
    }

    pub fn selected_spot(&self) -> Option<Spot> {
        self.spots.get(self.cursor).copied()
    }

    pub fn health(&self, item: Item) -> Health {
        Health::of(item, self.state, self.findings)
    }

    /// Returns the symbol of the row's health, or the critical symbol if an Active port has a
    /// critical fault.
    pub fn symbol(&self, item: Item) -> (&'static str, Style) {
        let worst = || {
            item.findings(self.state, self.findings).iter().map(|finding| finding.severity).max()
        };
        match self.health(item) {
            Health::Degraded if worst() == Some(Severity::Critical) => {
                theme::of_severity(Severity::Critical)
            }
            health => health.symbol(),
        }
    }

    /// Returns the causes that are faults, with the worst first.
    pub fn faults(&self) -> impl Iterator<Item = &'a Cause<'a>> + use<'a> {
        self.causes.iter().take_while(|cause| cause.is_fault())
    }

    pub fn not_checked(&self) -> &'a [Gap] {
        self.gaps.get_or_init(|| rules::gaps(self.state, self.criteria))
    }

    pub fn caller(&self) -> Caller {
        match self.options.mode {
            Mode::Live => Caller::Monitor,
            Mode::Replay => Caller::Player,
            Mode::Following => Caller::Watcher,
        }
    }

    /// Returns the first thing that the site's expectations or plan ask for, and that cannot be
    /// checked.
    pub fn first_required_gap(&self) -> Option<NotChecked> {
        let Criteria { expectations, plan, .. } = self.criteria;
        let is_of_fabric = self.walk.is_some() || self.state.walked.is_some();
        let has_requirements = expectations.is_some() || (plan.is_some() && !is_of_fabric);
        if !has_requirements {
            return None;
        }
        self.not_checked()
            .iter()
            .find(|gap| gap.is_required)
            .map(|gap| NotChecked::of(gap, self.caller()))
    }

    /// Returns whether there is no fault, no required check is missing, and no port's state is
    /// unknown or still changing.
    pub fn is_all_well(&self) -> bool {
        self.faults().next().is_none()
            && self.healths.contains_key(&Health::Up)
            && self.healths.keys().all(|health| matches!(health, Health::Up | Health::Unused))
            && self.state.devices().all(|adapter| adapter.is_settled)
            && self.first_required_gap().is_none()
            && !dead_rails::await_their_cards(self.state)
    }

    pub fn causes_of(&self, item: Item) -> impl Iterator<Item = &'a Cause<'a>> + use<'a> {
        let of_row = item.findings(self.state, self.findings);
        self.causes.iter().filter(move |cause| {
            cause
                .findings()
                .any(|of_cause| of_row.iter().any(|finding| std::ptr::eq(*finding, of_cause)))
        })
    }

    /// Returns the style for a value that the findings in `ids` are about. The value is highlighted
    /// if the row has one of them as a fault.
    pub fn mark(&self, item: Item, ids: &[FindingId]) -> Style {
        self.mark_if(item, |finding| ids.contains(&finding.id))
    }

    /// Returns the highlight for the row's worst finding that `is_relevant` accepts.
    pub fn mark_if(&self, item: Item, is_relevant: impl Fn(&Finding) -> bool) -> Style {
        let worst = item
            .findings(self.state, self.findings)
            .into_iter()
            .find(|finding| is_relevant(finding));
        worst.map_or(PLAIN, |finding| theme::mark_of(finding.severity))
    }

    /// Returns the time of day from which errors are counted.
    pub fn baseline(&self) -> String {
        let State { baseline, now, .. } = *self.state;
        let format = if now.since(baseline).as_secs() < 12 * 3600 { "%T" } else { "%F %T" };
        self.options.zone.to_datetime(self.state.wall_time(baseline)).strftime(format).to_string()
    }
}
