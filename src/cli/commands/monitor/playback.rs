//! Plays a recording against the clock: pause, speed, stepping and jumps.

use std::time::{Duration, Instant};

use crate::cli::screen::event_loop::TimerResult;
use crate::recording::player::Player;
use crate::ui::{App, Control};

const FRAME_INTERVAL: Duration = Duration::from_millis(100);
const MAX_SPEED: u32 = 4096;

pub struct Playback {
    player: Player,
    speed: u32,
    /// The time at which playback last advanced. `None` while it is paused.
    advanced_at: Option<Instant>,
}

impl Playback {
    pub fn new(player: Player) -> Self {
        Self { player, speed: 1, advanced_at: Some(Instant::now()) }
    }

    pub fn control(&mut self, control: Control, app: &mut App) {
        let (player, state) = (&mut self.player, app.state_mut());
        let position = match control {
            Control::Pause => return self.advanced_at = self.advanced_at.xor(Some(Instant::now())),
            Control::Faster => return self.speed = (self.speed * 4).min(MAX_SPEED),
            Control::Slower => return self.speed = (self.speed / 4).max(1),
            Control::Step => player.beat(1),
            Control::StepBack => player.beat(-1),
            Control::PreviousEvent => {
                let mut times = state.timeline.newest_first().map(|event| event.at);
                times.find(|&at| at < player.position).unwrap_or_default()
            }
            Control::NextEvent => {
                player.play_to_next_event(state);
                player.position
            }
        };
        self.advanced_at = None;
        if let Err(error) = player.seek(state, position) {
            app.warning = Some(format!("Cannot go back: {error}"));
        }
    }

    pub fn run_timers(&mut self, now: Instant, app: &mut App) -> TimerResult {
        let before = app.state().now;
        if let Some(advanced_at) =
            self.advanced_at.filter(|&advanced_at| now >= advanced_at + FRAME_INTERVAL)
        {
            // A slow frame must not make the next one slower still.
            let position = self.player.position_after_break()
                + (now - advanced_at).min(4 * FRAME_INTERVAL) * self.speed;
            self.player.play_to(app.state_mut(), position);
            self.advanced_at = Some(now);
        }
        self.advanced_at = self.advanced_at.filter(|_| self.player.upcoming().is_some());
        let badge = Some(match self.advanced_at {
            Some(_) => format!("REPLAY {}x", self.speed),
            None if self.player.upcoming().is_none() => "REPLAY ended".to_owned(),
            None => format!("PAUSED {}x", self.speed),
        });
        let has_changed = app.state().now != before || app.badge != badge;
        app.badge = badge;
        TimerResult {
            has_changed,
            next: self.advanced_at.map(|advanced_at| advanced_at + FRAME_INTERVAL),
        }
    }
}
