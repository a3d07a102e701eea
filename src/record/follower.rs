//! Keeps the record for a program that runs on, such as the monitor or the exporter.
//!
//! The files are read and written on another thread, since a home folder may be on a slow server.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, SystemTime};

use super::keeper::{Keeper, Step};
use crate::model::time::Moment;
use crate::rules::Criteria;
use crate::state::{SILENCE_TIMEOUT, State};

/// The state keeps every fault for longer than this, so none is missed.
pub const WRITE_EVERY: Duration = Duration::from_secs(60);
/// What another run has written shows within this time.
const LOOK_EVERY: Duration = Duration::from_secs(2);
const LAST_WRITE_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Follower {
    pub keeper: Keeper,
    running: Option<Receiver<Keeper>>,
    written_at: Option<Moment>,
    looked_at: Moment,
    last_changes: [Option<SystemTime>; 2],
}

impl Follower {
    pub fn new(keeper: Keeper) -> Self {
        Self {
            keeper,
            running: None,
            written_at: None,
            looked_at: Moment::START,
            last_changes: [None; 2],
        }
    }

    /// Call this whenever the state has had updates. Returns whether the state was changed.
    pub fn poll(&mut self, state: &mut State, criteria: &Criteria) -> bool {
        match self.running.as_ref().map(Receiver::try_recv) {
            Some(Ok(keeper)) => {
                (self.keeper, self.running) = (keeper, None);
                self.keeper.recall(state);
                return true;
            }
            Some(Err(TryRecvError::Empty)) => {}
            Some(Err(TryRecvError::Disconnected)) => self.running = None,
            None => {
                if let Some(step) = self.next_step(state) {
                    self.start(state, criteria, step);
                }
            }
        }
        false
    }

    fn next_step(&mut self, state: &State) -> Option<Step> {
        let now = state.now;
        let is_due = match self.written_at {
            Some(at) => now.since(at) >= WRITE_EVERY,
            None => state.widest().is_settled(now, SILENCE_TIMEOUT),
        };
        if is_due {
            self.written_at = Some(now);
            return Some(Step::Write);
        }
        self.written_at.filter(|_| now.since(self.looked_at) >= LOOK_EVERY)?;
        let changes = self.keeper.places.last_shared_changes();
        self.looked_at = now;
        (std::mem::replace(&mut self.last_changes, changes) != changes).then_some(Step::Read)
    }

    fn start(&mut self, state: &State, criteria: &Criteria, step: Step) {
        let (mut keeper, mut state, criteria) =
            (self.keeper.clone(), state.clone(), criteria.clone());
        let (sender, result) = mpsc::channel();
        let _ = std::thread::Builder::new().spawn(move || {
            keeper.update(&mut state, &criteria, step);
            sender.send(keeper).is_ok()
        });
        self.running = Some(result);
    }

    /// Writes the record once more, and waits briefly for that.
    pub fn finish(&mut self, state: &State, criteria: &Criteria) {
        if self.written_at.is_some() && self.keeper.places.own.is_some() {
            self.start(state, criteria, Step::Write);
            let _ = self.running.take().map(|result| result.recv_timeout(LAST_WRITE_TIMEOUT));
        }
    }
}
