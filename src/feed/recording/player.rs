//! Plays a recording into a state, forwards or from the start again. It holds one update at a time.

use std::fs::File;
use std::io::Seek;
use std::iter::Peekable;
use std::time::Duration;

use super::Header;
use super::reader::{Recording, RecordingError};
use crate::model::time::Moment;
use crate::state::State;

/// Samples arrive a little after each beat; a position this far past the beat has them all.
const SETTLING: Duration = Duration::from_millis(50);

impl Header {
    pub fn interval(&self) -> Duration {
        Duration::from_millis(self.interval_ms.clamp(10, 3_600_000))
    }

    pub fn state(&self) -> State {
        let mut state = State::new(self.host.clone());
        state.is_partial = self.partial;
        state
    }
}

pub struct Player {
    pub header: Header,
    pub position: Moment,
    file: File,
    updates: Peekable<Recording>,
}

impl Player {
    /// The state is that of the first sample.
    pub fn open(mut file: File) -> Result<(Self, State), RecordingError> {
        file.rewind()?;
        let recording = Recording::open(file.try_clone()?)?;
        let (header, mut updates) = (recording.header.clone(), recording.peekable());
        let position = updates.peek().map_or(Moment::START, |first| first.at);
        let (mut state, mut player) = (header.state(), Self { header, position, file, updates });
        player.play_to(&mut state, position + SETTLING);
        Ok((player, state))
    }

    /// When the next update is. `None` at the end.
    pub fn upcoming(&mut self) -> Option<Moment> {
        self.updates.peek().map(|update| update.at)
    }

    pub fn play_to(&mut self, state: &mut State, position: Moment) {
        while let Some(update) = self.updates.next_if(|update| update.at <= position) {
            state.apply(update);
        }
        self.position = if self.upcoming().is_some() { position } else { state.now };
    }

    /// Going back reads the file again from its start.
    pub fn seek(&mut self, state: &mut State, position: Moment) -> Result<(), RecordingError> {
        if position < self.position {
            (*self, *state) = Self::open(self.file.try_clone()?)?;
        }
        self.play_to(state, position.max(self.position));
        Ok(())
    }

    /// Just past the beat that is `beats` away.
    pub fn beat(&self, beats: i64) -> Moment {
        let interval = self.header.interval().as_millis() as i64;
        Moment::from_millis((self.position.millis() / interval + beats) * interval) + SETTLING
    }

    pub fn play_to_next_event(&mut self, state: &mut State) {
        for update in self.updates.by_ref() {
            if state.apply(update).iter().any(|event| !event.change.is_first_sight()) {
                break;
            }
        }
        self.play_to(state, state.now);
    }
}
