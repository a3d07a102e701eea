//! The live grid of `fleet`. It keeps every node streaming, and reconnects to nodes that stop.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::bail;
use crossterm::event::Event;
use ratatui::buffer::Buffer;

use super::nodes::{Fleet, record_flags};
use crate::cli::answer::Outcome;
use crate::cli::files::firmware_data;
use crate::cli::files::user_files;
use crate::cli::flags::VerdictArgs;
use crate::cli::screen::event_loop::{EventLoop, Mailbox, Program, TimerResult};
use crate::cli::settings::Settings;
use crate::fleet::clush::{Clush, Stream, ended_node};
use crate::fleet::remote::Remote;
use crate::formats::lines::{Line, labelled};
use crate::ui::{Effect, FleetApp, Mode, Options};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(2);
const LINK_POLL: &str = "250ms";
/// The time between checks for nodes that have stopped sending.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// A frame waits this long after a change, so that it can show several changes.
const CHANGE_BATCH_DELAY: Duration = Duration::from_millis(50);

enum Message {
    Line(u32, Stream, Option<Line>),
    FileSaved,
}

pub fn run(settings: &Settings, fleet: Fleet, judging: VerdictArgs) -> Outcome {
    let interval = settings.interval.unwrap_or(DEFAULT_INTERVAL);
    let asks_neighbors = judging.covers_far_ends();
    let options = Options {
        interval,
        asks_neighbors,
        mode: Mode::Following,
        firmware_data: firmware_data::or_built_in(settings),
        ..settings.screen_options()
    };
    // clush reports the end of a command only if it fails, so the command ends with `exit 1`.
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
    let nodes = fleet.nodes.iter().map(|name| fleet.remote(name, now)).collect();
    let mut grid = Grid {
        settings,
        app: FleetApp::new(options, judging.criteria(settings)?, nodes),
        node_indexes: fleet.nodes.into_iter().zip(0..).collect(),
        options: fleet.options,
        command,
        judging,
        mailbox: events.mailbox(),
        running: HashMap::new(),
        last_connection: 0,
        next_check: now,
        clush_message: None,
        is_file_saved: false,
    };
    events.run(&mut grid)
}

struct Grid<'a> {
    settings: &'a Settings,
    app: FleetApp,
    node_indexes: HashMap<String, usize>,
    options: Vec<String>,
    command: String,
    judging: VerdictArgs,
    mailbox: Mailbox<Message>,
    running: HashMap<u32, Clush>,
    last_connection: u32,
    next_check: Instant,
    /// The last message from clush that was not about one node.
    clush_message: Option<String>,
    is_file_saved: bool,
}

impl Grid<'_> {
    /// Starts one clush for all the nodes that are due for a connection.
    fn connect(&mut self, now: Instant) {
        let nodes = self.app.nodes.iter_mut();
        let mut due: Vec<_> = nodes.filter(|node| node.wants_connection(now)).collect();
        if due.is_empty() {
            return;
        }
        self.last_connection += 1;
        let (id, mailbox) = (self.last_connection, self.mailbox.clone());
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
                node.note_error(error.to_string().as_bytes());
                node.disconnect(now);
            }),
        }
    }

    fn node(&mut self, name: &str, connection: u32) -> Option<&mut Remote> {
        self.app
            .nodes
            .get_mut(*self.node_indexes.get(name)?)
            .filter(|node| node.connection == Some(connection))
    }

    /// Passes a line from clush to its node. Returns whether more than a sample changed.
    fn handle_line(&mut self, id: u32, stream: Stream, line: &Line) -> bool {
        let now = Instant::now();
        let (label, text) = labelled(&line.bytes).unwrap_or_default();
        let ended = ended_node(line).filter(|_| stream == Stream::Errors).map(|(name, _)| name);
        match (self.node(ended.unwrap_or(label), id), stream) {
            (Some(node), _) if ended.is_some() => node.disconnect(now),
            (Some(node), Stream::Output) => return node.receive(text, line.is_too_long, now),
            (Some(node), Stream::Errors) => node.note_error(text),
            (None, _) => {
                self.clush_message = Some(String::from_utf8_lossy(&line.bytes).into_owned())
            }
        }
        ended.is_some()
    }
}

impl Program for Grid<'_> {
    type Message = Message;

    fn draw(&mut self, buffer: &mut Buffer) {
        self.app.draw(Instant::now(), buffer);
    }

    fn input(&mut self, event: &Event) -> Option<Effect> {
        self.app.handle(event)
    }

    fn receive(&mut self, message: Message) -> anyhow::Result<Duration> {
        match message {
            Message::Line(id, stream, Some(line)) if self.handle_line(id, stream, &line) => {
                return Ok(CHANGE_BATCH_DELAY);
            }
            Message::Line(id, Stream::Errors, None) => {
                let never_started =
                    |node: &Remote| node.connection == Some(id) && node.revision == 0;
                let unstarted = self.app.nodes.iter().filter(|node| never_started(node)).count();
                if let Some(words) = &self.clush_message
                    && unstarted == self.node_indexes.len()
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
        // The next periodic check draws a frame, so this message needs none of its own.
        Ok(2 * CHECK_INTERVAL)
    }

    fn run_timers(&mut self, now: Instant) -> TimerResult {
        let has_changed = now >= self.next_check;
        if has_changed {
            // After Ctrl-Z it was this process that was stopped, and the nodes' lines are still to
            // be read.
            if now < self.next_check + CHECK_INTERVAL {
                self.app.nodes.iter_mut().for_each(|node| node.look_for_silence(now));
            }
            self.next_check = now + CHECK_INTERVAL;
            self.connect(now);
            if std::mem::take(&mut self.is_file_saved) {
                self.app.set_criteria(
                    self.judging
                        .criteria(self.settings)
                        .map_err(|error| error.root_cause().to_string()),
                );
            }
        }
        TimerResult { has_changed, next: Some(self.next_check) }
    }
}
