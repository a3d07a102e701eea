//! Reads all that one verdict needs, and keeps the record. `check`, `metrics` and `report`
//! all do this.

use std::time::Duration;

use super::files::record;
use super::flags::{Selectors, values};
use super::observe;
use super::output::note;
use super::session::{FirstLook, ReaderGone, Session};
use super::settings::{Origin, Settings};
use crate::host::root::{LinkTool, Root};
use crate::model::driver::Driver;
use crate::model::link::BondMember;
use crate::model::reading::Missing;
use crate::model::roce::congestion::{BETWEEN_READS, Quantity};
use crate::model::time::{Attention, Moment, Pace};
use crate::probe::demand::{Demand, Extent, Extras};
use crate::probe::kernel::logs::saved::SavedLog;
use crate::probe::registry::{Probe, Probes};
use crate::reader::wait::Wait;
use crate::record::follower::WRITE_EVERY;
use crate::record::keeper::{Keeper, Step};
use crate::rules::gap::{Gap, Reason};
use crate::rules::node::cable::cables;
use crate::rules::node::likeness::DevicePort;
use crate::rules::verdict::{Caller, Judge, Looks, Verdict};
use crate::rules::{Criteria, Findings, counted_ports, idle_links};
use crate::state::lasting::RECENT;
use crate::state::{SILENCE_TIMEOUT, State};

/// This is the shortest time in which a driver's statistics can be read twice.
pub const USUAL_WATCH: Duration = BETWEEN_READS;

#[derive(Clone, Copy, PartialEq)]
pub enum Watch {
    Never,
    /// The node is watched briefly, unless the record has a fresh reading to compare with.
    IfNeeded,
    For(Duration),
}

#[derive(clap::Args)]
pub struct WatchArgs {
    /// Watch for this long, and count any fault in that time; 0 is one look [default: 2s, unless the record is fresh]
    #[arg(long = "for", value_name = "TIME", value_parser = values::period_or_zero)]
    pub period: Option<Duration>,
}

/// An archive holds one moment, so watching it tells nothing.
fn is_archive(settings: &Settings) -> bool {
    settings.origin == Origin::Tree && settings.root.dir.place_on_disk().is_none()
}

pub struct Examination<'a> {
    judge: Judge,
    keeper: &'a mut Keeper,
    pub watch: Watch,
    /// What the command reads beyond what the verdict needs.
    pub other_probes: Probes,
    pub first_look: FirstLook,
    pub acknowledges: bool,
    /// The file of `--kernel-log`, if the command has read it already. A pipe cannot be read twice.
    pub saved_log: Option<&'a mut SavedLog>,
}

pub struct Examined {
    pub state: State,
    pub verdict: Verdict,
    /// Why the record that the user has named could not be kept.
    pub unsaved: Option<Gap>,
}

impl<'a> Examination<'a> {
    pub fn new(
        settings: &Settings,
        criteria: Criteria,
        WatchArgs { period }: WatchArgs,
        keeper: &'a mut Keeper,
    ) -> Self {
        let watch = match period {
            Some(Duration::ZERO) => Watch::Never,
            Some(period) => Watch::For(period),
            None if is_archive(settings) => Watch::Never,
            None => Watch::IfNeeded,
        };
        let criteria = Criteria { is_about_a_period: matches!(watch, Watch::For(_)), ..criteria };
        let caller = if is_archive(settings) { Caller::Capture } else { Caller::Check };
        Self {
            judge: Judge::new(criteria, caller),
            keeper,
            watch,
            other_probes: Probes::empty(),
            first_look: FirstLook::Whole,
            acknowledges: false,
            saved_log: None,
        }
    }

    /// `check_selectors` runs once the adapters and the record have been read.
    pub fn run(
        mut self,
        settings: &Settings,
        selectors: Selectors,
        check_selectors: impl FnOnce(&Session, &Criteria) -> anyhow::Result<()>,
    ) -> anyhow::Result<Examined> {
        let (demand, log) = (self.demand(), self.saved_log.take());
        let mut session = Session::start_for_verdict(settings, selectors, demand, log)?;
        let mut read = session.first_look(self.first_look).map(drop);
        if read.is_ok() {
            self.keeper.update(&mut session.state, &self.judge.criteria, Step::Read);
            check_selectors(&session, &self.judge.criteria)?;
            session.print_notes(settings);
            read = self.read_on(&mut session);
        }
        session.reader.stop();
        let mut state = session.state;
        // If only a lost card was selected, what is left after its acknowledgement is the node.
        if self.acknowledges && state.devices().next().is_none() {
            state = state.whole.take().map_or(state, |whole| *whole);
        }
        // Findings from before the reader stopped still count.
        read.unwrap_or_else(|gone| {
            note(gone);
            state.has_reader_stopped = true;
        });
        record::print_notes(self.keeper);
        let gaps = self.keeper.gap().into_iter().chain(self.link_tool_gaps(&settings.root, &state));
        let gaps = gaps.chain(match self.watch {
            Watch::For(period) => idle_links(&state, period),
            Watch::Never | Watch::IfNeeded => Vec::new(),
        });
        let verdict = self.judge.conclude(&state, gaps.collect::<Vec<_>>());
        Ok(Examined { state, verdict, unsaved: self.keeper.gap().filter(|gap| gap.is_required) })
    }

    /// True if the link tool is run again and again, and not only once.
    fn follows_the_signal(&self) -> bool {
        self.judge.criteria.covers_signal && matches!(self.watch, Watch::For(_))
    }

    fn demand(&self) -> Demand {
        let criteria = &self.judge.criteria;
        let probes = criteria.probes(Looks::Several)
            | self.other_probes
            | Probe::Traffic.only_if(self.watch != Watch::Never)
            | Probe::FarErrors.only_if(criteria.covers_far_ends);
        let pace = match self.watch {
            Watch::Never => None,
            Watch::IfNeeded => Some(observe::pace(USUAL_WATCH)),
            Watch::For(period) => Some(observe::pace(period)),
        };
        match self.follows_the_signal() {
            true => Demand { pace, ..Demand::once(probes) },
            false => Demand {
                pace: pace.map(|pace| Pace { signal: Attention::Unasked, ..pace }),
                is_open: true,
                ..Demand::once(probes - Probe::ToolSignal)
            },
        }
    }

    fn read_on(&mut self, session: &mut Session) -> Result<(), ReaderGone> {
        // While the first look waited for a stuck adapter, the others were being watched.
        let began = session.state.last_settled;
        self.read_signals(session)?;
        self.keeper.update(&mut session.state, &self.judge.criteria, Step::Write);
        if self.acknowledges {
            self.acknowledge(&mut session.state);
        }
        let period = match self.watch {
            Watch::For(period) => period,
            Watch::IfNeeded
                if counted_ports(&session.state).any(|port| lacks_comparison(port, began)) =>
            {
                USUAL_WATCH.saturating_sub(session.now().since(began))
            }
            _ => return Ok(()),
        };
        let (keeper, mut written_at) = (&mut self.keeper, session.now());
        let watched = observe::for_a_time(session, period, &mut self.judge, |state, criteria| {
            if state.now.since(written_at) >= WRITE_EVERY {
                written_at = state.now;
                keeper.update(state, criteria, Step::Write);
            }
        });
        self.keeper.update(&mut session.state, &self.judge.criteria, Step::Write);
        watched
    }

    /// Clears what the record holds, and says what that was.
    fn acknowledge(&mut self, state: &mut State) {
        let criteria = &self.judge.criteria;
        let faults = |state: &State| {
            let all = Findings::of(state, criteria).all.into_iter();
            all.filter(|finding| finding.severity.is_fault()).collect::<Vec<_>>()
        };
        let mut cleared = faults(state);
        self.keeper.update(state, criteria, Step::Acknowledge);
        let left = faults(state);
        cleared
            .retain(|old| !left.iter().any(|new| new.id == old.id && new.subject == old.subject));
        for fault in &cleared {
            note(format_args!(
                "cleared {}: {} [{}]",
                fault.subject.label(),
                fault.message,
                fault.id
            ));
        }
        if cleared.is_empty() {
            note("there was nothing to clear");
        }
    }

    /// Reads each link's module, and its report from the link tool if that is due.
    fn read_signals(&self, session: &mut Session) -> Result<(), ReaderGone> {
        if self.follows_the_signal() {
            return Ok(());
        }
        let (state, is_requested) = (&session.state, self.judge.criteria.covers_signal);
        let reads =
            signal_reads(state, |port| is_requested || self.keeper.is_link_tool_due(state, port));
        let wait = ask_for_signals(session, reads);
        session.wait(wait, |session, timeout| session.advance(timeout).map(|_| false)).map(drop)
    }

    /// Unasked, the signal's gaps are minor. These stand for them where the link tool could work.
    fn link_tool_gaps(&self, root: &Root, state: &State) -> Vec<Gap> {
        let could_work = match root.link_tool {
            LinkTool::Usual => root.is_host,
            LinkTool::Named(_) => true,
            LinkTool::Off => false,
        };
        let up = cables(state)
            .filter(|cable| cable.is_up() && cable.adapter.driver() == Some(Driver::Mlx5));
        let up: Vec<_> = up
            .filter(|_| could_work && !self.judge.criteria.covers_signal)
            .map(|cable| (cable.label(), cable))
            .collect();
        Gap::of_each("signal quality", &up, |cable| match cable.signal.tool.gap.clone()? {
            Missing::NoAnswer => None,
            why => Some(Reason::other(why)),
        })
    }
}

/// Returns what to read of each link: its module, and the link tool's report if that is due.
pub fn signal_reads(state: &State, is_tool_due: impl Fn(DevicePort) -> bool) -> Extras {
    let ports = state.ports().filter(|(adapter, port)| {
        adapter.is_physical()
            && !adapter.is_dormant(port)
            && adapter.staleness(port, state.now).is_none()
    });
    let reads = ports.map(|member @ (adapter, port)| {
        // The kernel logs errors for each read of an empty cage.
        let is_plugged = port.link.is_up() && !port.link.members.iter().any(BondMember::is_down);
        let modules = Probe::Module.only_if(is_plugged) | Probe::MemberModules.only_if(is_plugged);
        (adapter.id, port.number(), modules | Probe::ToolSignal.only_if(is_tool_due(member)))
    });
    reads.collect()
}

/// Sends `reads` to the reader, and returns the wait for them. The next demand lacks them again.
pub fn ask_for_signals(session: &mut Session, reads: Extras) -> Wait {
    session.demand.extras = reads;
    let timeout = Probe::ToolSignal.spec().timeout + SILENCE_TIMEOUT;
    let wait = Wait { timeout, ..session.renew(session.now(), Extent::Nothing) };
    session.demand.extras.clear();
    wait
}

/// True if the port is up, and only a second reading can tell whether its errors rise now.
fn lacks_comparison((_, port): DevicePort, now: Moment) -> bool {
    let has_counters = port.counters.errors().next().is_some();
    let is_fresh = port.compared_with.is_some_and(|time| now.since(time) < RECENT);
    // Two runs that follow each other closely give no rate of pause.
    let pause = &port.congestion.whole;
    let mut risen = pause.kept().iter().flat_map(|period| period.amount.keys());
    let is_pause_unjudged = !pause.has_rates()
        && risen.any(|statistic| statistic.quantity == Quantity::PausedMicroseconds);
    port.link.is_up()
        && ((has_counters || pause.last().is_some()) && !is_fresh || is_pause_unjudged)
}
