//! The monitor: draws frames, and says what must be read for them.

mod input;

use std::cell::OnceCell;
use std::time::Duration;

use enumset::enum_set;
use itertools::Itertools;
use ratatui::buffer::Buffer;

use super::controls::{Controls, Options, Overlay};
use super::health::Health;
use super::item::{Item, RowKey, links};
use super::keymap::Control;
use super::layout::Layout;
use super::scene::Scene;
use super::view::Lens;
use super::views::{FOR_CABLING, FOR_FABRIC, VIEWS};
use super::{details, frame, rows};
use crate::fabric::rules::Survey;
use crate::model::adapter::Role;
use crate::model::time::Moment;
use crate::model::walk::Walk;
use crate::probe::demand::{Demand, Focus};
use crate::probe::registry::{Probe, Probes};
use crate::probe::update::Update;
use crate::rules::gap::Gap;
use crate::rules::verdict::Looks;
use crate::rules::{Criteria, Findings, causes};
use crate::state::State;
use crate::state::event::Event;
use crate::state::walked::Walked;

/// Beyond what the findings need. The signal's two are read rarely until someone looks.
const ALWAYS_READ: Probes =
    enum_set!(Probe::Traffic | Probe::Firmware | Probe::DriverSignal | Probe::ToolSignal);
const MOST_FUNCTIONS_FOLLOWED: usize = 8;
const NOTICE_LASTS: Duration = Duration::from_secs(3);

/// What the app needs done to the terminal or the process.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Quit,
    Suspend,
    Repaint,
    CaptureMouse(bool),
    Record,
    Play(Control),
    /// Errors from before the key must be read first, or they would count as new.
    ResetAfterReading(Reset),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reset {
    Zero,
    Acknowledge,
}

pub struct App {
    state: State,
    criteria: Criteria,
    /// Of what is shown, until that changes. A key is answered without judging every port again.
    findings: OnceCell<Findings>,
    /// What those findings do not cover.
    gaps: OnceCell<Vec<Gap>>,
    /// The same for the fabric, with the revision that it is of.
    survey: Option<(u64, Survey)>,
    walk: Option<Walk>,
    /// Queries a second, for the next walk.
    walk_rate: u32,
    /// Stays on screen until its cause is gone.
    pub warning: Option<String>,
    /// What the feed is doing: recording, paused.
    pub badge: Option<String>,
    notice: Option<(Moment, String)>,
    /// What is shown while the screen is frozen. Sampling goes on behind it.
    frozen: Option<State>,
    /// Until then, the cursor follows the worst fault.
    has_had_input: bool,
    options: Options,
    controls: Controls,
    layout: Layout,
}

impl App {
    pub fn new(options: Options, criteria: Criteria) -> Self {
        let view = VIEWS
            .iter()
            .position(|it| criteria.plan.is_some() && it.title == FOR_CABLING)
            .unwrap_or(0);
        let (state, warning, notice, frozen, has_had_input, layout) = Default::default();
        let controls = Controls { view, ..Controls::default() };
        Self {
            state,
            criteria,
            findings: OnceCell::new(),
            gaps: OnceCell::new(),
            survey: None,
            walk: None,
            walk_rate: Walk::USUAL_PER_SECOND,
            warning,
            badge: None,
            notice,
            frozen,
            has_had_input,
            options,
            controls,
            layout,
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn state_mut(&mut self) -> &mut State {
        self.judge_anew();
        &mut self.state
    }

    /// Returns the events, and whether these were only routine samples. Those keep the findings
    /// that there are until [`Self::judge_anew`], so that no key waits for every port to be judged.
    pub fn apply(&mut self, updates: Vec<Update>) -> (Vec<Event>, bool) {
        let is_routine = updates.iter().all(|update| update.news.is_routine());
        let events = updates.into_iter().flat_map(|update| self.state.apply(update)).collect_vec();
        let is_routine = is_routine && events.is_empty();
        if !is_routine {
            self.judge_anew();
        }
        (events, is_routine)
    }

    pub fn judge_anew(&mut self) {
        (self.findings, self.gaps) = Default::default();
    }

    pub fn criteria(&self) -> &Criteria {
        &self.criteria
    }

    pub fn set_criteria(&mut self, criteria: Criteria) {
        (self.criteria, self.survey) = (criteria, None);
        self.judge_anew();
    }

    /// Shows a fabric that is being walked, or one that was saved.
    pub fn open_fabric(&mut self, walk: Option<Walk>, saved: Option<Walked>) {
        self.walk_rate = walk.as_ref().map_or(self.walk_rate, |walk| walk.most_per_second);
        (self.walk, self.state.walked) = (walk, saved);
        self.show(VIEWS.iter().position(|view| view.title == FOR_FABRIC).unwrap_or(0));
    }

    pub fn is_for_fabric(&self) -> bool {
        self.walk.is_some() || self.state.walked.is_some()
    }

    pub fn interval(&self) -> Duration {
        self.options.interval
    }

    pub(super) fn options(&self) -> &Options {
        &self.options
    }

    /// Whether Esc has nothing to back out of.
    pub(super) fn has_nothing_open(&self) -> bool {
        self.controls.overlay.is_none()
            && self.controls.filter.is_empty()
            && !self.controls.is_typing
    }

    /// For another node's state.
    pub(super) fn start_afresh(&mut self) {
        self.controls.selected_at = Moment::START;
        (self.frozen, self.controls.selected, self.has_had_input) = (None, None, false);
    }

    pub fn announce(&mut self, notice: impl Into<String>) {
        self.notice = Some((self.state.now + NOTICE_LASTS, notice.into()));
    }

    pub fn draw(&mut self, buffer: &mut Buffer) {
        let state = self.frozen.as_ref().unwrap_or(&self.state);
        let findings = self.findings.get_or_init(|| Findings::of(state, &self.criteria));
        let rows =
            rows::rows((self.lens().items)(state, findings), state, findings, &self.controls);
        let causes = causes::group(&findings.all, state, |_| true);
        if !self.has_had_input || self.controls.selected.is_none() {
            let mut faults = causes.iter().filter(|cause| cause.is_fault());
            let worst = faults.find_map(|cause| rows::row_about(cause, &rows, state, findings));
            let is_unknown = |item: &Item| {
                item.adapter().is_some_and(|it| it.is_settled)
                    && Health::of(*item, state, findings) == Health::Unknown
            };
            let unknown = || rows.iter().map(|row| row.item).find(is_unknown).map(Item::key);
            let worst = worst.or_else(|| unknown().filter(|_| !state.has_reader_stopped));
            let first = rows.first().filter(|_| self.has_had_input).map(|row| row.item.key());
            self.controls.selected = worst.or(self.controls.selected).or(first);
        }
        let healths = links(state, findings).map(|item| Health::of(item, state, findings)).counts();
        let selected = rows::selected_index(&rows, self.controls.selected);
        let walked =
            state.walked.as_ref().filter(|_| VIEWS[self.controls.view].title == FOR_FABRIC);
        if let Some(walked) =
            walked.filter(|it| self.survey.as_ref().is_none_or(|kept| kept.0 != it.revision))
        {
            self.survey = Some((walked.revision, Survey::of(walked, &self.criteria)));
        }
        let notice = self.notice.as_ref().filter(|(until, _)| self.state.now < *until);
        let scene = Scene {
            state,
            criteria: &self.criteria,
            findings,
            gaps: &self.gaps,
            causes: &causes,
            healths: healths.into_iter().collect(),
            cabling: self.criteria.cabling(state),
            fabric: walked.zip(self.survey.as_ref().map(|(_, survey)| survey)),
            walk: self.walk.as_ref(),
            rows: &rows,
            selected,
            controls: &self.controls,
            options: &self.options,
            is_frozen: self.frozen.is_some(),
            badge: self.badge.as_deref(),
            notice: notice.map(|(_, text)| text.as_str()),
            warning: self.warning.as_deref(),
        };
        frame::draw(&scene, self.lens(), &mut self.layout, buffer);
        self.options.look.apply(buffer);
    }

    /// What must be read to keep the last frame current.
    pub fn demand(&self) -> Demand {
        let lens = self.lens();
        // A key turns the questions to the far ends on and off.
        let mut probes =
            (self.criteria.probes(Looks::Continuous) - Probe::Neighbor) | ALWAYS_READ | lens.probes;
        probes |= Probe::Neighbor.only_if(self.options.asks_neighbors);
        let pace = (lens.pace)(self.options.interval);
        let pace = if self.criteria.covers_signal { pace.watching_signals() } else { pace };
        let in_details = self.controls.overlay == Some(Overlay::Details);
        let focused = match self.layout.selected {
            Some(RowKey::Device(_, Some(_))) if in_details => {
                details::PROBES | Probe::FarErrors.only_if(self.options.asks_neighbors)
            }
            _ => lens.selected_probes,
        };
        let focus = match self.layout.selected {
            Some(RowKey::Device(adapter, port)) => Some(Focus { adapter, port, probes: focused }),
            Some(RowKey::Member(adapter, port, _)) => Some(Focus {
                adapter,
                port: Some(port),
                probes: Probe::MemberModules | Probe::ToolSignal.only_if(in_details),
            }),
            _ => None,
        };
        // A parent's row shows its functions' traffic, and a few cost little.
        // Until a device has been read, it may be one of them.
        let functions = self.state.devices().filter(|it| {
            matches!(it.role(), Role::Virtual(_)) || !it.is_settled && it.ports.is_empty()
        });
        let has_many = self.state.scan.is_none() || functions.count() > MOST_FUNCTIONS_FOLLOWED;
        let shown_functions = has_many.then(|| self.layout.shown_functions.clone());
        Demand { focus, shown_functions, walk: self.walk.clone(), ..Demand::paced(probes, pace) }
    }

    fn lens(&self) -> &'static Lens {
        &VIEWS[self.controls.view].lenses[self.controls.lens]
    }
}
