//! The loop of a full-screen program.
//!
//! This thread owns the state and blocks on one bounded channel. Input, signals and the program's
//! sources each block in a thread of their own, none of which is joined. A frame is drawn when
//! something changed, never on a timer alone.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use crossterm::event::Event;
use ratatui::buffer::Buffer;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;

use super::terminal::Screen;
use crate::cli::answer::{Answer, Outcome};
use crate::model::text::without_errno;
use crate::ui::Effect;

const QUEUE_LENGTH: usize = 256;
const QUIT_TIMEOUT: Duration = Duration::from_secs(1);
/// The shortest time between frames. A frame that answers a key does not wait for it.
const MIN_FRAME_INTERVAL: Duration = Duration::from_millis(16);

pub trait Program {
    type Message: Send + 'static;

    fn draw(&mut self, buffer: &mut Buffer);

    fn input(&mut self, event: &Event) -> Option<Effect>;

    /// Handles a message. Returns how long the next frame may wait for further messages.
    fn receive(&mut self, message: Self::Message) -> anyhow::Result<Duration>;

    /// Does what is due, and returns when to be called again.
    fn run_timers(&mut self, now: Instant) -> TimerResult;

    /// Prepares the program to quit. Returns whether it needs another message first.
    fn prepare_to_quit(&mut self) -> bool {
        false
    }
}

#[derive(Default)]
pub struct TimerResult {
    pub has_changed: bool,
    pub next: Option<Instant>,
}

enum Message<M> {
    Own(M),
    Input(Event),
    Signal(i32),
}

pub struct Mailbox<M>(SyncSender<Message<M>>);

impl<M> Clone for Mailbox<M> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<M> Mailbox<M> {
    /// Blocks while the queue is full.
    pub fn post(&self, message: M) {
        let _ = self.0.send(Message::Own(message));
    }
}

pub struct EventLoop<M> {
    sender: SyncSender<Message<M>>,
    inbox: Receiver<Message<M>>,
}

impl<M: Send + 'static> EventLoop<M> {
    pub fn new() -> Self {
        let (sender, inbox) = mpsc::sync_channel(QUEUE_LENGTH);
        Self { sender, inbox }
    }

    pub fn mailbox(&self) -> Mailbox<M> {
        Mailbox(self.sender.clone())
    }

    pub fn run(self, program: &mut impl Program<Message = M>) -> Outcome {
        let signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGCONT])?;
        let mut screen = Screen::enter().map_err(|error| {
            anyhow!(
                "cannot use this terminal: {}; try `hcatop list`",
                without_errno(&error.to_string())
            )
        })?;
        self.listen(signals);
        // The first update often arrives within one frame's time, so the first frame waits for it.
        let (mut not_before, mut draw_at) =
            (Instant::now(), Some(Instant::now() + MIN_FRAME_INTERVAL));
        loop {
            let now = Instant::now();
            let result = program.run_timers(now);
            if result.has_changed || draw_at.is_some_and(|at| at <= now) {
                // A frame that cannot be written means that the terminal has hung up.
                if screen.draw(|buffer| program.draw(buffer)).is_err() {
                    return Ok(Answer::Yes);
                }
                (not_before, draw_at) = (Instant::now() + MIN_FRAME_INTERVAL, None);
            }
            let first = match draw_at.into_iter().chain(result.next).min() {
                Some(wake) => {
                    self.inbox.recv_timeout(wake.saturating_duration_since(Instant::now())).ok()
                }
                None => self.inbox.recv().ok(),
            };
            for message in first.into_iter().chain(self.inbox.try_iter().take(QUEUE_LENGTH)) {
                // Keys that come faster than frames are drawn gather in the queue.
                if matches!(message, Message::Input(Event::Key(_))) {
                    not_before = now;
                }
                let (effect, timeout) = match message {
                    Message::Own(message) => (None, program.receive(message)?),
                    Message::Input(event) => (program.input(&event), Duration::ZERO),
                    Message::Signal(SIGTSTP) => (Some(Effect::Suspend), Duration::ZERO),
                    Message::Signal(SIGCONT) => (Some(Effect::Repaint), Duration::ZERO),
                    Message::Signal(_) => (Some(Effect::Quit), Duration::ZERO),
                };
                match effect {
                    Some(Effect::Quit) => return self.quit(program),
                    Some(Effect::Suspend) => screen.suspend()?,
                    Some(Effect::Repaint) => screen.take_over()?,
                    Some(Effect::Copy(text)) => screen.copy(&text)?,
                    Some(Effect::CaptureMouse(is_on)) => screen.capture_mouse(is_on)?,
                    Some(Effect::Record | Effect::Play(_) | Effect::ResetAfterReading(_))
                    | None => {}
                }
                let due = (Instant::now() + timeout).max(not_before);
                draw_at = Some(draw_at.map_or(due, |sooner| sooner.min(due)));
            }
        }
    }

    /// Lets the program finish its work before it quits. A further key or signal ends the wait.
    fn quit(&self, program: &mut impl Program<Message = M>) -> Outcome {
        while program.prepare_to_quit()
            && let Ok(Message::Own(message)) = self.inbox.recv_timeout(QUIT_TIMEOUT)
        {
            program.receive(message)?;
        }
        Ok(Answer::Yes)
    }

    fn listen(&self, mut signals: Signals) {
        let [for_input, for_signals] = [self.sender.clone(), self.sender.clone()];
        std::thread::spawn(move || {
            while let Ok(event) = crossterm::event::read() {
                let _ = for_input.send(Message::Input(event));
            }
            for_input.send(Message::Signal(SIGHUP)).ok();
        });
        std::thread::spawn(move || {
            signals.forever().for_each(|signal| drop(for_signals.send(Message::Signal(signal))))
        });
    }
}
