//! The live monitor's event loop.
//!
//! This thread owns the state and blocks on one channel. Input, signals and the reader's updates
//! each block in a thread of their own, none of which is joined.

use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;

use super::args::MonitorArgs;
use super::session::{READER_DIED, Session};
use super::settings::{Origin, Settings};
use super::terminal::{self, Screen};
use super::{Answer, Outcome, neighbors, plan_file};
use crate::analysis::chime::Chime;
use crate::feed::process::{Reader, Updates};
use crate::model::demand::{Demand, Pace, Topics};
use crate::model::update::{AdapterNews, News, PortNews, Update};
use crate::ui::{App, Effect, Look, Options, Units};

const QUEUE: usize = 256;
/// Between frames that a change or a key brought on.
const SHORTEST_FRAME: Duration = Duration::from_millis(16);
/// The adapters' samples arrive together, within about this long.
const SAMPLES_GATHER: Duration = Duration::from_millis(80);
/// A file is saved in several steps.
const SAVE_SETTLES: Duration = Duration::from_millis(100);

enum Message {
    Updates(Vec<Update>),
    ReaderDied,
    Input(crossterm::event::Event),
    Signal(i32),
    PlanSaved,
}

pub fn run(settings: &Settings, args: MonitorArgs) -> Outcome {
    let criteria = args.judging.criteria()?;
    let options = Options {
        interval: settings.interval.unwrap_or(Pace::DEFAULT_INTERVAL),
        units: if args.bytes { Units::Bytes } else { Units::Bits },
        asks_neighbors: args.judging.topics().contains(Topics::NEIGHBOR),
        look: Look { color: settings.color, ascii: settings.ascii },
        badge: (settings.origin == Origin::Demo).then_some("DEMO: simulated"),
        zone: jiff::tz::TimeZone::system(),
    };
    let mut app = App::new(options, criteria);
    let demand = app.demand();
    let mut session = Session::start(settings, args.selectors, demand.clone())?;
    session.settle_or(|session| session.unmatched().is_none())?;
    session.check_selectors()?;
    let Session { state, reader, updates, .. } = session;
    app.state = state;

    let (sender, inbox) = mpsc::sync_channel(QUEUE);
    let signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGCONT])?;
    let screen = Screen::enter().context("cannot use this terminal; try `hcatop list`")?;
    listen(&sender, updates, signals);
    let plan = args.judging.plan;
    let saved = move || drop(sender.try_send(Message::PlanSaved));
    let _watcher = plan.as_deref().and_then(|path| plan_file::watch(path, saved));
    let now = Instant::now();
    let (draw_at, drawn, reload_at, has_bell) = (Some(now), now, None, args.bell);
    Monitor {
        app,
        screen,
        reader,
        demand,
        plan,
        has_bell,
        draw_at,
        drawn,
        reload_at,
        has_checked_plan: false,
    }
    .run(&inbox)
}

fn listen(sender: &SyncSender<Message>, mut updates: Updates, mut signals: Signals) {
    let [for_updates, for_input, for_signals] = [(); 3].map(|()| sender.clone());
    std::thread::spawn(move || {
        while let Ok(batch) = updates.next(None) {
            let _ = for_updates.send(Message::Updates(batch));
        }
        for_updates.send(Message::ReaderDied).ok()
    });
    std::thread::spawn(move || {
        while let Ok(event) = crossterm::event::read() {
            let _ = for_input.send(Message::Input(event));
        }
        for_input.send(Message::Signal(SIGHUP)).ok()
    });
    std::thread::spawn(move || {
        signals.forever().for_each(|it| drop(for_signals.send(Message::Signal(it))))
    });
}

struct Monitor {
    app: App,
    screen: Screen,
    reader: Reader,
    demand: Demand,
    plan: Option<PathBuf>,
    has_checked_plan: bool,
    has_bell: bool,
    draw_at: Option<Instant>,
    drawn: Instant,
    reload_at: Option<Instant>,
}

impl Monitor {
    fn run(mut self, inbox: &Receiver<Message>) -> Outcome {
        loop {
            let now = Instant::now();
            if self.reload_at.take_if(|at| *at <= now).is_some() {
                self.reload_plan();
            }
            // A frame that cannot be written means that the terminal has hung up.
            if self.draw_at.take_if(|at| *at <= now).is_some() && self.draw().is_err() {
                return Ok(Answer::Yes);
            }
            let wake = self.draw_at.into_iter().chain(self.reload_at).min();
            let first = match wake {
                Some(wake) => inbox.recv_timeout(wake.saturating_duration_since(Instant::now())),
                None => inbox.recv().map_err(|_| RecvTimeoutError::Disconnected),
            };
            for message in first.into_iter().chain(inbox.try_iter().take(QUEUE)) {
                if !self.handle(message)? {
                    return Ok(Answer::Yes);
                }
            }
        }
    }

    /// Returns whether to go on.
    fn handle(&mut self, message: Message) -> anyhow::Result<bool> {
        let effect = match message {
            Message::Updates(updates) => {
                self.apply(updates);
                return Ok(true);
            }
            Message::ReaderDied => bail!(READER_DIED),
            Message::PlanSaved => {
                self.reload_at = Some(Instant::now() + SAVE_SETTLES);
                return Ok(true);
            }
            Message::Input(event) => self.app.handle(&event),
            Message::Signal(SIGTSTP) => Some(Effect::Suspend),
            Message::Signal(SIGCONT) => Some(Effect::Repaint),
            Message::Signal(_) => Some(Effect::Quit),
        };
        match effect {
            Some(Effect::Quit) => return Ok(false),
            Some(Effect::Suspend) => self.screen.suspend()?,
            Some(Effect::Repaint) => self.screen.take_over()?,
            Some(Effect::CaptureMouse(is_on)) => self.screen.capture_mouse(is_on)?,
            None => {}
        }
        self.draw_by(self.drawn + SHORTEST_FRAME);
        Ok(true)
    }

    fn apply(&mut self, updates: Vec<Update>) {
        let is_routine = updates.iter().all(|update| {
            matches!(
                update.news,
                News::Clock(_)
                    | News::Adapter(
                        _,
                        AdapterNews::Port(_, PortNews::Counters(_)) | AdapterNews::Sensors(_)
                    )
            )
        });
        let state = &mut self.app.state;
        let events: Vec<_> = updates.into_iter().flat_map(|update| state.apply(update)).collect();
        if let Some(chime) = self.has_bell.then(|| Chime::of(state, &events)).flatten() {
            terminal::ring(chime, io::stdout());
        }
        self.draw_by(match is_routine && events.is_empty() {
            true => Instant::now() + SAMPLES_GATHER.min(self.app.interval() / 2),
            false => self.drawn + SHORTEST_FRAME,
        });
        if !self.has_checked_plan && self.app.state.is_settled(self.app.state.now, Duration::MAX) {
            self.has_checked_plan = true;
            self.check_plan();
        }
    }

    fn draw_by(&mut self, at: Instant) {
        self.draw_at = Some(self.draw_at.map_or(at, |sooner| sooner.min(at)));
    }

    fn draw(&mut self) -> io::Result<()> {
        self.screen.draw(|frame| self.app.draw(frame.buffer_mut()))?;
        self.drawn = Instant::now();
        let demand = self.app.demand();
        if demand != self.demand {
            self.reader.demand(&demand);
            self.demand = demand;
        }
        Ok(())
    }

    /// A plan that is broken halfway through an edit leaves the last good one in force.
    fn reload_plan(&mut self) {
        match self.plan.as_deref().map(plan_file::load) {
            Some(Ok(plan)) => {
                self.app.criteria.plan = Some(plan);
                self.app.announce("Plan reloaded.");
                self.check_plan();
            }
            Some(Err(error)) => {
                self.app.warning =
                    Some(format!("Keeping the last good plan: {}", error.root_cause()))
            }
            None => {}
        }
        self.draw_by(Instant::now());
    }

    fn check_plan(&mut self) {
        let App { state, criteria, warning, .. } = &mut self.app;
        let is_foreign = criteria.plan.is_some() && criteria.cabling(state).is_empty();
        *warning = is_foreign.then(|| neighbors::names_no_port(state));
    }
}
