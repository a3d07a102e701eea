//! The monitor: one screen, fed by a live reader or by a recording.

mod live;
mod playback;

use std::io;
use std::time::{Duration, Instant};

use anyhow::bail;
use crossterm::event::Event;
use ratatui::buffer::Buffer;

use self::live::Live;
use self::playback::Playback;
use super::neighbors;
use crate::cli::answer::Outcome;
use crate::cli::files::firmware_data;
use crate::cli::files::record::RecordArgs;
use crate::cli::files::user_files;
use crate::cli::flags::{Selectors, VerdictArgs};
use crate::cli::screen::event_loop::{EventLoop, Program, TimerResult};
use crate::cli::screen::terminal;
use crate::cli::session::{FirstLook, Session};
use crate::cli::settings::Settings;
use crate::probe::update::Update;
use crate::reader::process::Ended;
use crate::record::follower::Follower;
use crate::recording::player::{Opener, Player};
use crate::state::{READER_SILENCE_TIMEOUT, SILENCE_TIMEOUT};
use crate::ui::{App, Effect, Mode, Options, Units};

/// The samples of one round arrive within about this long, for every [`DEVICES_PER_BATCH`] devices.
const SAMPLE_BATCH_DELAY: Duration = Duration::from_millis(80);
const DEVICES_PER_BATCH: usize = 256;
/// Editors save a file in several steps, so a reload waits this long.
const RELOAD_DELAY: Duration = Duration::from_millis(100);

#[derive(clap::Args, Default)]
pub struct MonitorArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    #[command(flatten)]
    pub judging: VerdictArgs,
    #[command(flatten)]
    pub record: RecordArgs,
    /// Ring once when a link comes up, twice when one goes down or degrades
    #[arg(long)]
    pub bell: bool,
    /// Show throughput in bytes rather than bits
    #[arg(long)]
    pub bytes: bool,
    /// Show throughput in bits, whatever the settings say
    #[arg(long, conflicts_with = "bytes")]
    pub bits: bool,
}

enum Message {
    Updates(Vec<Update>),
    ReaderEnded(Ended),
    StreamEnded,
    FileSaved,
}

enum Feed {
    Live(Box<Live>),
    Playback(Box<Playback>),
    /// A recording that arrives through a pipe, and can only be followed.
    Stream,
}

/// Sets up the screen for a command that opens on one view, once the ports are known.
pub type Prepare = Box<dyn FnOnce(&mut App) -> anyhow::Result<()>>;

pub fn open(settings: &Settings, args: MonitorArgs, prepare: Option<Prepare>) -> Outcome {
    let mut options = settings.screen_options();
    options.firmware_data = firmware_data::or_built_in(settings);
    options.units = match (args.bits, args.bytes) {
        (true, _) => Units::Bits,
        (_, true) => Units::Bytes,
        _ => options.units,
    };
    options.asks_neighbors = prepare.is_none() && args.judging.covers_far_ends();
    let mut app = App::new(options, args.judging.criteria(settings)?);
    let demand = app.demand();
    // A command that opens one view, such as `fabric`, gives no verdict about this node.
    let keeper = prepare.is_none().then(|| args.record.open(settings)).transpose()?;
    let mut session = match keeper {
        Some(_) => Session::start_for_verdict(settings, args.selectors, demand.clone(), None)?,
        None => Session::start(settings, args.selectors, demand.clone())?,
    };
    session.first_look(if prepare.is_some() {
        FirstLook::ThenFollow
    } else {
        FirstLook::Selectors
    })?;
    session.check_selectors()?;
    let Session { state, reader, mut updates, .. } = session;
    *app.state_mut() = state;
    prepare.map_or(Ok(()), |prepare| prepare(&mut app))?;
    let events = EventLoop::new();
    let mailbox = events.mailbox();
    std::thread::spawn(move || {
        let ended = loop {
            match updates.next(None) {
                Ok(batch) => mailbox.post(Message::Updates(batch)),
                Err(ended) => break ended,
            }
        };
        mailbox.post(Message::ReaderEnded(ended));
    });
    let live = Live::new(reader, demand, settings.origin, keeper.map(Follower::new));
    let feed = Feed::Live(Box::new(live));
    show(settings, events, app, feed, args.judging, args.bell)
}

/// Opens the monitor on a recording. One that comes through a pipe can be read only once, so it is
/// followed as it arrives.
pub fn replay(
    settings: &Settings,
    opener: Opener,
    is_piped: bool,
    judging: VerdictArgs,
) -> Outcome {
    let events = EventLoop::new();
    let (feed, header, state) = if is_piped {
        let (excerpt, mailbox) = (opener()?, events.mailbox());
        let (header, state) = (excerpt.header().clone(), excerpt.state());
        std::thread::spawn(move || {
            excerpt.for_each(|update| mailbox.post(Message::Updates(vec![update])));
            mailbox.post(Message::StreamEnded);
        });
        (Feed::Stream, header, state)
    } else {
        let (player, state) = Player::open(opener)?;
        let header = player.header.clone();
        (Feed::Playback(Box::new(Playback::new(player))), header, state)
    };
    let mode = if matches!(feed, Feed::Stream) { Mode::Following } else { Mode::Replay };
    let options = Options {
        interval: header.interval(),
        mode,
        is_simulated: header.simulated,
        firmware_data: firmware_data::or_built_in(settings),
        ..settings.screen_options()
    };
    let mut app = App::new(options, judging.criteria(settings)?);
    *app.state_mut() = state;
    show(settings, events, app, feed, judging, false)
}

fn show(
    settings: &Settings,
    events: EventLoop<Message>,
    app: App,
    feed: Feed,
    judging: VerdictArgs,
    has_bell: bool,
) -> Outcome {
    let _watchers = user_files::watch_all(&judging, || {
        let mailbox = events.mailbox();
        move || mailbox.post(Message::FileSaved)
    });
    let mut monitor = Monitor {
        settings,
        app,
        feed,
        judging,
        has_bell,
        has_checked_plan: false,
        reload_at: None,
        judge_at: None,
        heard: Some(Instant::now()),
    };
    let outcome = events.run(&mut monitor);
    if let Feed::Live(live) = &mut monitor.feed {
        live.finish_node_record(&monitor.app);
    }
    outcome
}

struct Monitor<'a> {
    settings: &'a Settings,
    app: App,
    feed: Feed,
    judging: VerdictArgs,
    has_bell: bool,
    has_checked_plan: bool,
    reload_at: Option<Instant>,
    /// The time at which the samples that have arrived will be judged.
    judge_at: Option<Instant>,
    /// The time of the feed's last message. `None` once its silence is shown, or it has ended.
    heard: Option<Instant>,
}

impl Program for Monitor<'_> {
    type Message = Message;

    fn draw(&mut self, buffer: &mut Buffer) {
        self.app.draw(buffer);
        if let Feed::Live(live) = &mut self.feed {
            live.demand(&self.app);
        }
    }

    fn input(&mut self, event: &Event) -> Option<Effect> {
        match (self.app.handle(event)?, &mut self.feed) {
            (Effect::Record, Feed::Live(live)) => live.toggle_recording(&mut self.app),
            (Effect::ResetAfterReading(reset), Feed::Live(live)) => live.reset(reset, &self.app),
            (Effect::Play(control), Feed::Playback(playback)) => {
                playback.control(control, &mut self.app)
            }
            (effect, _) => return Some(effect),
        }
        None
    }

    fn receive(&mut self, message: Message) -> anyhow::Result<Duration> {
        match message {
            Message::Updates(updates) => {
                let mut timeout = self.apply(updates);
                if let Feed::Live(live) = &mut self.feed {
                    live.compare_errors_soon(&self.app);
                    live.close_recording_if_complete(&mut self.app);
                    if live.finish_resets(&mut self.app) | live.keep_node_record(&mut self.app) {
                        timeout = Duration::ZERO;
                    }
                }
                return Ok(timeout);
            }
            Message::ReaderEnded(ended) => bail!(ended),
            Message::StreamEnded => (self.app.badge, self.heard) = (Some("ENDED".to_owned()), None),
            Message::FileSaved => self.reload_at = Some(Instant::now() + RELOAD_DELAY),
        }
        Ok(Duration::ZERO)
    }

    fn prepare_to_quit(&mut self) -> bool {
        let Feed::Live(live) = &mut self.feed else { return false };
        live.stop_recording(&mut self.app)
    }

    fn run_timers(&mut self, now: Instant) -> TimerResult {
        let mut result = match &mut self.feed {
            Feed::Playback(playback) => playback.run_timers(now, &mut self.app),
            _ => self.look_for_silence(now),
        };
        if self.reload_at.take_if(|at| *at <= now).is_some() {
            self.reload();
            result.has_changed = true;
        }
        if self.judge_at.take_if(|at| *at <= now).is_some() {
            self.app.judge_samples();
            result.has_changed = true;
        }
        let next = [result.next, self.reload_at, self.judge_at].into_iter().flatten().min();
        TimerResult { next, ..result }
    }
}

impl Monitor<'_> {
    fn look_for_silence(&mut self, now: Instant) -> TimerResult {
        // After Ctrl-Z it was this process that was stopped, and the updates are still to be read.
        if self
            .heard
            .is_some_and(|heard| now > heard + READER_SILENCE_TIMEOUT + Duration::from_secs(1))
        {
            self.heard = Some(now);
        }
        let has_changed =
            self.heard.take_if(|heard| now >= *heard + READER_SILENCE_TIMEOUT).is_some();
        if has_changed {
            self.app.state_mut().has_reader_stopped = true;
        }
        TimerResult { has_changed, next: self.heard.map(|heard| heard + READER_SILENCE_TIMEOUT) }
    }

    fn apply(&mut self, updates: Vec<Update>) -> Duration {
        self.heard = Some(Instant::now());
        if let Feed::Live(live) = &mut self.feed {
            live.record(&updates, &mut self.app);
        }
        let (events, is_routine) = self.app.apply(updates);
        if let Some(bell) = self.has_bell.then(|| self.app.bell(&events)).flatten() {
            terminal::ring(bell, io::stdout());
        }
        let state = self.app.state();
        // During the start, one frame can show the first readings of many adapters.
        let may_wait = is_routine || !state.is_settled(state.now, SILENCE_TIMEOUT);
        let batches = state.device_count().div_ceil(DEVICES_PER_BATCH).max(1) as u32;
        let batch_delay = (SAMPLE_BATCH_DELAY * batches).min(self.app.interval() / 2);
        self.judge_at = is_routine.then(|| self.judge_at.unwrap_or(Instant::now() + batch_delay));
        if !self.has_checked_plan
            && self.judging.plan.is_some()
            && state.is_settled(state.now, Duration::MAX)
        {
            self.has_checked_plan = true;
            self.check_plan();
        }
        if may_wait { batch_delay } else { Duration::ZERO }
    }

    /// Loads the plan and the expectation file again. If one is broken, as it may be halfway
    /// through an edit, the last good version stays in force.
    fn reload(&mut self) {
        let what = if self.judging.expect.is_some() { "file" } else { "plan" };
        match self.judging.criteria(self.settings) {
            Ok(criteria) => {
                self.app.set_criteria(criteria);
                self.app.announce(format!("Reloaded the {what}."));
                self.check_plan();
            }
            Err(error) => {
                self.app.warning =
                    Some(format!("Keeping the last good {what}: {}", error.root_cause()))
            }
        }
    }

    fn check_plan(&mut self) {
        let (state, criteria) = (self.app.state(), self.app.criteria());
        let names_no_local_port = criteria.plan.is_some()
            && !self.app.is_for_fabric()
            && criteria.cabling(state).is_empty();
        self.app.warning = names_no_local_port.then(|| neighbors::names_no_port(state));
    }
}
