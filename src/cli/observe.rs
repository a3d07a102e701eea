//! Watches a node for a set time, as `--for` asks.

use std::time::Duration;

use super::session::{ReaderGone, Session};
use crate::analysis::findings::Criteria;
use crate::analysis::verdict::window::Window;
use crate::feed::reader::wait::Wait;
use crate::model::time::{Attention, Pace};
use crate::probe::demand::Extent;
use crate::probe::registry::Probe;
use crate::state::PATIENCE;

/// It takes this many readings to see that errors keep coming.
const FEWEST_READINGS: u64 = 3;
const LONGEST_BETWEEN_READINGS_MS: u64 = 9000;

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
    let mut look = |session: &mut Session, timeout| {
        window.look(&session.state, criteria);
        session.advance(timeout).map(|_| false)
    };
    session.wait(Wait::until(end), &mut look)?;
    let timeout = Probe::ToolSignal.spec().patience + PATIENCE;
    let last_reading = Wait { timeout, ..session.renew(end, Extent::Everything) };
    let has_reader_stopped = session.wait(last_reading, |session, timeout| {
        look(session, timeout).map(|_| session.state.has_reader_stopped)
    })?;
    if has_reader_stopped { Err(ReaderGone::Stopped) } else { Ok(()) }
}
