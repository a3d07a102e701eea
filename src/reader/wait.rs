//! Decides when enough has been read. Every command, the monitor and the library use this module.
//!
//! Each adapter acknowledges a demand's number once it has read what the demand asks for. A wait is
//! over when all have done so, or when those that have not are too slow to wait for.

use std::time::Duration;

use crate::model::key::Key;
use crate::model::time::Moment;
use crate::probe::demand::Renewal;
use crate::probe::registry::{Probe, Probes};
use crate::state::adapter::Adapter;
use crate::state::{SILENCE_TIMEOUT, State};

/// An adapter that answers slowly gets this long for its first look.
const FIRST_LOOK_TIMEOUT: Duration = Duration::from_secs(20);
/// A slow adapter is a finding already, and health checks are commonly killed after 10 s.
const VERDICT_TIMEOUT: Duration = Duration::from_secs(5);
/// NVML may take seconds to load, and hangs on a sick GPU.
const GPU_TIMEOUT: Duration = Duration::from_secs(5);
/// A person is waiting for a key to act, or for a recording to end.
const LAST_READING_TIMEOUT: Duration = Duration::from_secs(1);
/// The reader tells the time every second, so after this long it is the reader that is late.
const READER_LATE_AFTER: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy)]
pub struct Wait {
    /// The number that the adapters are to acknowledge. Without one, only the time counts.
    pub number: Option<u32>,
    pub began: Moment,
    /// The probes of the whole node whose first answer is also waited for.
    pub probes: Probes,
    /// An adapter that says nothing for this long is no longer waited for.
    pub silence_timeout: Duration,
    /// After this long, an adapter that is known to be slow is no longer waited for.
    pub slow_timeout: Duration,
    pub timeout: Duration,
}

impl Wait {
    /// A wait that never ends, for a caller that knows by itself when it has enough.
    pub const WITHOUT_END: Self = Self {
        number: None,
        began: Moment::START,
        probes: Probes::empty(),
        silence_timeout: SILENCE_TIMEOUT,
        slow_timeout: Duration::MAX,
        timeout: Duration::MAX,
    };

    /// Waits for every value, also from an adapter that is slow.
    pub fn for_first_look(probes: Probes) -> Self {
        Self { number: Some(0), probes, timeout: FIRST_LOOK_TIMEOUT, ..Self::WITHOUT_END }
    }

    /// Waits for enough to judge each adapter.
    pub fn for_verdict(probes: Probes) -> Self {
        Self { slow_timeout: VERDICT_TIMEOUT, ..Self::for_first_look(probes - Probe::GpuLinks) }
    }

    /// Waits briefly for the adapters to read again.
    pub fn for_renewal(renewal: Renewal) -> Self {
        Self {
            number: Some(renewal.number),
            began: renewal.since,
            slow_timeout: SILENCE_TIMEOUT,
            timeout: LAST_READING_TIMEOUT,
            ..Self::WITHOUT_END
        }
    }

    pub fn until(end: Moment) -> Self {
        Self { timeout: end.since(Moment::START), ..Self::WITHOUT_END }
    }

    pub fn time_left(&self, now: Moment) -> Duration {
        self.timeout.saturating_sub(now.since(self.began))
    }

    /// `is_behind` says that updates have arrived which `state` has not had yet.
    pub fn is_over(&self, state: &State, now: Moment, is_behind: bool) -> bool {
        let state = state.widest();
        let is_answered = |number| {
            // An adapter is not blamed for silence that may be the reader's, or ours.
            let is_late = is_behind || now.since(state.now) > READER_LATE_AFTER;
            let silence_timeout = if is_late { Duration::MAX } else { self.silence_timeout };
            let lasted = now.since(self.began);
            let is_done = |adapter: &Adapter| {
                adapter.has_acknowledged(number)
                    || self.found_stuck(adapter)
                    || lasted >= silence_timeout && state.is_quiet(adapter, now, silence_timeout)
                    || lasted > self.slow_timeout
                        && (adapter.silent_since.is_some() || adapter.is_slow())
            };
            state.scan.is_some()
                && state.devices().all(is_done)
                && !state.awaits(self.probes & still_awaited(state, lasted, silence_timeout))
        };
        self.time_left(now).is_zero() || self.number.is_some_and(is_answered)
    }

    /// True if the adapter was stuck before this wait began, so that it has had its time already.
    fn found_stuck(&self, adapter: &Adapter) -> bool {
        adapter.silent_since.is_some_and(|since| self.began.since(since) >= SILENCE_TIMEOUT)
    }
}

/// The probes of the whole node that are worth waiting for after this long.
fn still_awaited(state: &State, lasted: Duration, silence_timeout: Duration) -> Probes {
    // Resolving `gpu:N` may have used up the time, and the answer needs the GPUs.
    let names_a_gpu =
        state.selectors.iter().any(|selector| matches!(selector.key, Some(Key::Gpu(_))));
    Probe::Nvlink
        | Probe::KernelLog.only_if(lasted < silence_timeout)
        | Probe::Gpus.only_if(lasted < silence_timeout || names_a_gpu)
        | Probe::GpuLinks.only_if(lasted < GPU_TIMEOUT)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ids::AdapterId;
    use crate::model::scan::Scan;
    use crate::probe::demand::Extent;
    use crate::probe::update::{AdapterNews, News, Update};

    fn at(millis: i64) -> Moment {
        Moment::from_millis(millis)
    }

    fn tell(state: &mut State, millis: i64, adapter: u32, news: AdapterNews) {
        state.apply(Update::new(at(millis), News::Adapter(AdapterId(adapter), news)));
    }

    /// Two adapters have been found, and the first has been read.
    fn half_read() -> State {
        let mut state = State::default();
        (0..2).for_each(|id| tell(&mut state, 0, id, AdapterNews::Found(format!("mlx5_{id}"))));
        state.apply(Update::new(at(0), News::Scanned(Scan::default())));
        tell(&mut state, 10, 0, AdapterNews::Settled(0));
        state
    }

    #[test]
    fn an_answer_to_an_earlier_demand_ends_no_later_wait() {
        let mut state = half_read();
        let first = Wait::for_first_look(Probes::empty());
        let second = Wait::for_renewal(Renewal::default().next(at(20), Extent::Errors));
        assert!(!first.is_over(&state, at(20), false));
        tell(&mut state, 30, 1, AdapterNews::Settled(0));
        tell(&mut state, 30, 0, AdapterNews::Settled(1));
        assert!(first.is_over(&state, at(30), false) && !second.is_over(&state, at(30), false));
        tell(&mut state, 40, 1, AdapterNews::Settled(1));
        assert!(second.is_over(&state, at(40), false));
    }

    #[test]
    fn a_stuck_adapter_is_waited_for_only_once() {
        let is_over_at_once = |silent_since| {
            let mut state = half_read();
            tell(&mut state, 2100, 1, AdapterNews::Silent(at(silent_since)));
            tell(&mut state, 2110, 0, AdapterNews::Settled(1));
            let wait = Wait::for_renewal(Renewal::default().next(at(2100), Extent::Errors));
            wait.is_over(&state, at(2110), false)
        };
        assert!(is_over_at_once(0));
        assert!(!is_over_at_once(1500));
    }

    #[test]
    fn silence_ends_a_wait_only_if_it_is_the_adapters() {
        let (mut state, wait) = (half_read(), Wait::for_first_look(Probes::empty()));
        assert!(!wait.is_over(&state, at(3000), false));
        state.apply(Update::new(at(3000), News::Tick));
        assert!(!wait.is_over(&state, at(3000), true));
        assert!(wait.is_over(&state, at(3000), false));
        assert!(wait.is_over(&half_read(), at(20_000), true));
    }
}
