//! The live grid: keeps every node streaming, and tries again those that stop.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::bail;
use crossterm::event::Event;
use ratatui::buffer::Buffer;

use super::nodes::{Fleet, record_flags};
use crate::cli::answer::Outcome;
use crate::cli::files::user_files;
use crate::cli::flags::VerdictArgs;
use crate::cli::screen::event_loop::{EventLoop, Mailbox, Program, TimerResult};
use crate::cli::settings::Settings;
use crate::fleet::clush::{Clush, Stream};
use crate::fleet::remote::Remote;
use crate::formats::lines::{Line, labelled};
use crate::ui::{Effect, FleetApp, Mode, Options};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(2);
const LINK_POLL: &str = "250ms";
/// How often to look for nodes that have stopped sending.
const ROUND: Duration = Duration::from_secs(1);
const CHANGES_GATHER: Duration = Duration::from_millis(50);

enum Message {
    Line(u32, Stream, Option<Line>),
    FileSaved,
}

pub fn run(settings: &Settings, fleet: Fleet, judging: VerdictArgs) -> Outcome {
    let interval = settings.interval.unwrap_or(DEFAULT_INTERVAL);
    let asks_neighbors = judging.covers_far_ends();
    let options =
        Options { interval, asks_neighbors, mode: Mode::Following, ..settings.screen_options() };
    // clush tells of a command's end only if it fails.
    let command = format!(
        "{} record - -i {} --poll {LINK_POLL}{}; exit 1",
        fleet.hcatop,
        interval.as_secs_f64(),
        record_flags(&judging)
    );
    let (events, now) = (EventLoop::new(), Instant::now());
    let _watchers = user_files::watch_all(&judging, || {
        let mailbox = events.mailbox();
        move || mailbox.post(Message::FileSaved)
    });
    let nodes = fleet.nodes.iter().map(|name| Remote::new(name.clone(), now)).collect();
    let mut grid = Grid {
        app: FleetApp::new(options, judging.criteria()?, nodes),
        places: fleet.nodes.into_iter().zip(0..).collect(),
        options: fleet.options,
        command,
        judging,
        mailbox: events.mailbox(),
        running: HashMap::new(),
        started: 0,
        next_round: now,
        own_words: None,
        is_file_saved: false,
    };
    events.run(&mut grid)
}

struct Grid {
    app: FleetApp,
    places: HashMap<String, usize>,
    options: Vec<String>,
    command: String,
    judging: VerdictArgs,
    mailbox: Mailbox<Message>,
    running: HashMap<u32, Clush>,
    started: u32,
    next_round: Instant,
    /// The last thing that clush said about no node in particular.
    own_words: Option<String>,
    is_file_saved: bool,
}

impl Grid {
    /// All the nodes that are due share one clush.
    fn connect(&mut self, now: Instant) {
        let nodes = self.app.nodes.iter_mut();
        let mut due: Vec<_> = nodes.filter(|node| node.wants_connection(now)).collect();
        if due.is_empty() {
            return;
        }
        self.started += 1;
        let (id, mailbox) = (self.started, self.mailbox.clone());
        let deliver = move |stream, line| mailbox.post(Message::Line(id, stream, line));
        match Clush::start(
            due.iter().map(|node| &*node.state.host),
            &self.options,
            &self.command,
            deliver,
        ) {
            Ok(clush) => {
                self.running.insert(id, clush);
                due.iter_mut().for_each(|node| node.connection = Some(id));
            }
            Err(error) => due.iter_mut().for_each(|node| {
                node.remark(error.to_string().as_bytes());
                node.disconnect(now);
            }),
        }
    }

    fn node(&mut self, name: &str, connection: u32) -> Option<&mut Remote> {
        self.app
            .nodes
            .get_mut(*self.places.get(name)?)
            .filter(|node| node.connection == Some(connection))
    }

    /// Returns whether the line brought more than a sample.
    fn take(&mut self, id: u32, stream: Stream, line: &Line) -> bool {
        let now = Instant::now();
        let (label, text) = labelled(&line.bytes).unwrap_or_default();
        // "clush: node07: exited with exit code 255"
        let ended = labelled(text)
            .filter(|_| label == "clush" && stream == Stream::Errors)
            .map(|(name, _)| name);
        match (self.node(ended.unwrap_or(label), id), stream) {
            (Some(node), _) if ended.is_some() => node.disconnect(now),
            (Some(node), Stream::Output) => return node.receive(text, line.is_too_long, now),
            (Some(node), Stream::Errors) => node.remark(text),
            (None, _) => self.own_words = Some(String::from_utf8_lossy(&line.bytes).into_owned()),
        }
        ended.is_some()
    }
}

impl Program for Grid {
    type Message = Message;

    fn draw(&mut self, buffer: &mut Buffer) {
        self.app.draw(Instant::now(), buffer);
    }

    fn input(&mut self, event: &Event) -> Option<Effect> {
        self.app.handle(event)
    }

    fn receive(&mut self, message: Message) -> anyhow::Result<Duration> {
        match message {
            Message::Line(id, stream, Some(line)) if self.take(id, stream, &line) => {
                return Ok(CHANGES_GATHER);
            }
            Message::Line(id, Stream::Errors, None) => {
                let left = || self.app.nodes.iter().filter(|node| node.connection == Some(id));
                if let Some(words) = self
                    .own_words
                    .as_ref()
                    .filter(|_| left().filter(|it| it.revision == 0).count() == self.places.len())
                {
                    bail!(super::nodes::not_run(words));
                }
                self.running.remove(&id);
                let left = self.app.nodes.iter_mut().filter(|node| node.connection == Some(id));
                left.for_each(|node| node.disconnect(Instant::now()));
            }
            Message::FileSaved => self.is_file_saved = true,
            Message::Line(..) => {}
        }
        // The next round draws it.
        Ok(2 * ROUND)
    }

    fn run_timers(&mut self, now: Instant) -> TimerResult {
        let has_changed = now >= self.next_round;
        if has_changed {
            // After Ctrl-Z it was this process that was stopped, and the nodes' lines are still to
            // be read.
            if now < self.next_round + ROUND {
                self.app.nodes.iter_mut().for_each(|node| node.look_for_silence(now));
            }
            self.next_round = now + ROUND;
            self.connect(now);
            if std::mem::take(&mut self.is_file_saved) {
                self.app.set_criteria(
                    self.judging.criteria().map_err(|error| error.root_cause().to_string()),
                );
            }
        }
        TimerResult { has_changed, next: Some(self.next_round) }
    }
}
