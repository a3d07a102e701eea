//! Watches a node for a set time, as `--for` asks.

use std::time::Duration;

use super::session::{ReaderGone, Session};
use crate::model::time::{Attention, Pace};
use crate::probe::demand::Extent;
use crate::probe::registry::Probe;
use crate::reader::wait::Wait;
use crate::rules::Criteria;
use crate::rules::verdict::Judge;
use crate::state::{SILENCE_TIMEOUT, State};

/// It takes this many readings to see that errors keep coming.
const MIN_READINGS: u64 = 3;
const MAX_READING_INTERVAL_MS: u64 = 9000;
/// Every new reading is judged, since a fault may last for only one of them.
const JUDGE_EVERY: Duration = Duration::from_millis(1);

/// Returns a pace that reads the counters at even steps, with the last at the end of the period.
pub fn pace(period: Duration) -> Pace {
    let period = period.as_millis() as u64;
    let readings = period.div_ceil(MAX_READING_INTERVAL_MS).max(MIN_READINGS);
    let sample = Duration::from_millis(period.div_ceil(readings));
    let link = Pace::monitoring(Pace::DEFAULT_INTERVAL).link.min(sample);
    Pace {
        sample,
        // Bytes are read every second, because a rail's throughput is judged second by second.
        bytes: Some(Pace::DEFAULT_INTERVAL).filter(|interval| *interval < sample),
        link,
        pcie: sample,
        statistics: sample,
        cabling: false,
        signal: Attention::OnAllLinks,
    }
}

/// Watches for `period`, at the pace that the session has. `after_updates` may change the state
/// before it is judged.
pub fn for_a_time(
    session: &mut Session,
    period: Duration,
    judge: &mut Judge,
    mut after_updates: impl FnMut(&mut State, &Criteria),
) -> Result<(), ReaderGone> {
    let sample = session.demand.pace.map_or(period, |pace| pace.sample);
    let end = (session.now() + period.saturating_sub(sample)).next_beat(sample);
    judge.watch(&session.state, true, JUDGE_EVERY);
    let mut look = |session: &mut Session, timeout| -> Result<_, ReaderGone> {
        let has_events = !session.advance(timeout)?.is_empty();
        after_updates(&mut session.state, &judge.criteria);
        judge.watch(&session.state, has_events, JUDGE_EVERY);
        Ok(false)
    };
    session.wait(Wait::until(end), &mut look)?;
    let timeout = Probe::ToolSignal.spec().timeout + SILENCE_TIMEOUT;
    let last_reading = Wait { timeout, ..session.renew(end, Extent::Everything) };
    let has_reader_stopped = session.wait(last_reading, |session, timeout| {
        look(session, timeout).map(|_| session.state.has_reader_stopped)
    })?;
    if has_reader_stopped { Err(ReaderGone::Stopped) } else { Ok(()) }
}
