//! The times that an adapter was away, stuck or failing, and came back.

use std::time::Duration;

use super::steps::STABLE_AFTER;
use crate::model::time::Moment;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Gone,
    Silent,
    Failing,
}

/// All the outages of one cause since the adapter was last stable.
#[derive(Clone, Copy, Debug)]
pub struct Outage {
    pub cause: Cause,
    pub times: u64,
    pub longest: Duration,
    pub first_began: Moment,
    pub last_ended: Moment,
}

#[derive(Clone, Default)]
pub struct Outages(Vec<Outage>);

impl Outages {
    pub fn ended(&mut self, cause: Cause, began: Moment, at: Moment) {
        self.0.retain(|outage| at.since(outage.last_ended) < STABLE_AFTER);
        let lasted = at.since(began);
        match self.0.iter_mut().find(|outage| outage.cause == cause) {
            Some(known) => {
                // The ports of one adapter fail together.
                known.times += u64::from(began >= known.last_ended);
                (known.longest, known.last_ended) = (known.longest.max(lasted), at);
            }
            None => self.0.push(Outage {
                cause,
                times: 1,
                longest: lasted,
                first_began: began,
                last_ended: at,
            }),
        }
    }

    pub fn forget_until(&mut self, end: Moment) {
        self.0.retain(|outage| outage.last_ended > end);
    }

    pub fn recent(&self, now: Moment) -> impl Iterator<Item = &Outage> {
        self.0.iter().filter(move |outage| now.since(outage.last_ended) < STABLE_AFTER)
    }
}
