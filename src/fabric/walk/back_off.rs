//! When to ask again what did not answer.

use std::time::Duration;

use crate::model::time::Moment;

const FIRST_WAIT: Duration = Duration::from_secs(2);
/// A node that wants a key may report each try to the manager, so the tries become rare.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// The wait doubles with each try. The default is due at once.
#[derive(Clone, Copy, Default)]
pub struct BackOff {
    wait: Duration,
    next_try: Moment,
}

impl BackOff {
    pub fn after_silence(now: Moment) -> Self {
        let mut back_off = Self::default();
        back_off.postpone(now);
        back_off
    }

    pub fn is_due(&self, now: Moment) -> bool {
        now >= self.next_try
    }

    pub fn postpone(&mut self, now: Moment) {
        self.wait = (2 * self.wait).clamp(FIRST_WAIT, LONGEST_WAIT);
        self.next_try = now + self.wait;
    }

    pub fn make_due(&mut self) {
        self.next_try = Moment::START;
    }
}
