//! The reader's only source of time.

#[cfg(test)]
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use crate::model::time::Moment;

#[derive(Clone, Copy)]
pub enum Clock {
    Monotonic(Instant),
    /// A clock whose time and processor time move only when a test moves them.
    #[cfg(test)]
    Manual(&'static Mutex<(Moment, Duration)>),
}

impl Clock {
    pub fn start() -> Self {
        Self::Monotonic(Instant::now())
    }

    pub fn now(self) -> Moment {
        match self {
            Self::Monotonic(start) => Moment::START + start.elapsed(),
            #[cfg(test)]
            Self::Manual(times) => times.lock().unwrap().0,
        }
    }

    /// Returns the processor time that all threads of this process have used.
    pub fn cpu_used(self) -> Duration {
        match self {
            Self::Monotonic(_) => {
                clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
            }
            #[cfg(test)]
            Self::Manual(times) => times.lock().unwrap().1,
        }
    }
}

#[cfg(test)]
impl Clock {
    pub fn manual() -> Self {
        Self::Manual(Box::leak(Box::default()))
    }

    pub fn advance(self, by: Duration) {
        self.spend(by, Duration::ZERO);
    }

    pub fn spend(self, time: Duration, cpu: Duration) {
        let Self::Manual(times) = self else { panic!("a real clock") };
        let mut times = times.lock().unwrap();
        *times = (times.0 + time, times.1 + cpu);
    }
}
