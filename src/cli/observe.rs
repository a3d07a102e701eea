//! Watches a node for a set time, as `--for` asks.

use std::time::Duration;

use super::session::{ReaderGone, Session};
use crate::analysis::cable::cables;
use crate::analysis::findings::Criteria;
use crate::analysis::verdict::window::Window;
use crate::model::congestion::BETWEEN_READS;
use crate::model::time::{Attention, Moment, Pace};
use crate::probe::registry::Probe;
use crate::state::{PATIENCE, State};

/// It takes this many readings to see that errors keep coming.
const FEWEST_READINGS: u64 = 3;
const LONGEST_BETWEEN_READINGS_MS: u64 = 9000;
/// A short wait after the last counters, for the other reads of the same round.
const GRACE: Duration = Duration::from_millis(100);

/// The counters are read at even steps, of which the last ends the period.
pub fn pace(period: Duration) -> Pace {
    let period = period.as_millis() as u64;
    let readings = period.div_ceil(LONGEST_BETWEEN_READINGS_MS).max(FEWEST_READINGS);
    let sample = Duration::from_millis(period.div_ceil(readings));
    let link = Pace::monitoring(Pace::DEFAULT_INTERVAL).link.min(sample);
    Pace {
        sample,
        // A rail's pace is judged second by second.
        bytes: Some(Pace::DEFAULT_INTERVAL).filter(|it| *it < sample),
        link,
        pcie: sample,
        statistics: sample,
        cabling: false,
        signal: Attention::OnAllLinks,
    }
}

pub fn for_a_time(
    session: &mut Session,
    period: Duration,
    criteria: &Criteria,
    window: &mut Window,
) -> Result<(), ReaderGone> {
    let sample = pace(period).sample;
    let end = (session.now() + period.saturating_sub(sample)).next_beat(sample);
    let is_awaited = |Session { state, .. }: &Session, now| {
        now < end + GRACE
            || now < end + PATIENCE && !are_counters_read(state, end)
            || now < end + BETWEEN_READS + PATIENCE && !are_statistics_read(state, end)
            || now < end + Probe::ToolSignal.spec().patience + PATIENCE
                && !are_signals_read(state, end)
    };
    while is_awaited(session, session.now()) {
        window.look(&session.state, criteria);
        session.advance(GRACE)?;
    }
    if session.state.now < end { Err(ReaderGone::Stopped) } else { Ok(()) }
}

fn are_counters_read(state: &State, since: Moment) -> bool {
    let mut counted = state.ports().filter(|(adapter, port)| {
        !port.counters.tracks.is_empty() && adapter.staleness(port, state.now).is_none()
    });
    state.now >= since && counted.all(|(_, port)| port.counters.read_at >= Some(since))
}

fn are_statistics_read(state: &State, since: Moment) -> bool {
    let answering = state.ports().filter(|(it, port)| it.staleness(port, state.now).is_none());
    let mut answering = answering.filter(|(_, port)| port.latest.statistics.is_ok());
    answering.all(|(_, port)| port.congestion.whole.read_at.is_none_or(|at| at >= since))
}

/// Of the sources that have been answering.
fn are_signals_read(state: &State, since: Moment) -> bool {
    let answering = cables(state).filter(|it| it.adapter.staleness(it.port, state.now).is_none());
    answering.map(|cable| cable.signal).all(|signal| {
        (signal.tool.gap.is_some() || signal.tool.read_at() >= Some(since))
            && (signal.driver.gap.is_some() || signal.driver.read_at() >= Some(since))
    })
}
